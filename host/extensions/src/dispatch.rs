//! Shows an event to every hook that subscribed to it and was granted it.

use std::sync::Arc;

use cordon_files::Snapshot;
use cordon_policy::{Caller, Capability, ExtensionName, HookEvent, text};
use cordon_protocol::Error;
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::hook::{Action, Answer, Event, Session, Subscription, ToolCall, Trial, Verdict};
use cordon_protocol::transcript::{self, Conversation, Ending, Occasion};
use cordon_sandbox::{HookCall, HookFailure, Observer};
use regex::{Regex, RegexBuilder};

use crate::built_in::{GUARD, SESSION_END};
use crate::call::Witness;
use crate::installed::InstalledExtension;
use crate::{Extensions, Result};

/// Far more than a list of tool names needs.
const MATCHER_MEMORY: usize = 256 << 10;

/// In characters. A fault may quote the file.
const MAX_FAULT: usize = 600;

/// The least that any assistant takes.
const TRIAL_CONTEXT: usize = 10_000;

/// A matcher must match the whole name.
pub fn compile_matcher(matcher: &str) -> Result<Regex, regex::Error> {
    Regex::new(matcher)?;
    RegexBuilder::new(&format!("^(?:{matcher})$")).size_limit(MATCHER_MEMORY).build()
}

impl Extensions {
    /// The answers of those that didn't pass, built-ins first. They run side by side.
    /// Without a `snapshot`, what a hook asks the journal to keep is found but not kept.
    pub async fn dispatch(
        &self,
        caller: &Caller,
        session: &Session,
        event: &Event,
        snapshot: Option<&Arc<Snapshot>>,
    ) -> Result<Vec<Answer>> {
        let (installed, occasion) = (self.installed()?, &Arc::new(caller.into()));
        let built_ins = self.built_ins().await?.iter();
        let first: Vec<_> = built_ins
            .map(|own| installed.replacement_of(own).map_or((own, true), |other| (other, false)))
            .collect();
        let is_first =
            |hook: &Arc<InstalledExtension>| first.iter().any(|(first, _)| Arc::ptr_eq(first, hook));
        let others = installed.extensions.values().filter(|hook| hook.record.wish.enabled && !is_first(hook));
        let all = first.iter().copied().chain(others.map(|hook| (hook, false)));
        let asked = all.filter(|(hook, _)| hook.wants(event)).map(async |(hook, is_built_in)| {
            let (verdict, text) = self.run_hook(hook, occasion, session, event, snapshot).await?;
            Some(Answer {
                extension: hook.name().clone(),
                is_built_in,
                comes_first: is_first(hook),
                verdict,
                text,
            })
        });
        let answers = futures::future::join_all(asked.collect::<Vec<_>>()).await.into_iter().flatten();
        let is_heard = matches!(event, Event::SessionStart { .. } | Event::ToolBefore(_));
        let remark = installed.fault.as_ref().filter(|_| is_heard).map(|fault| Answer {
            extension: GUARD.parse().expect("it is a valid name"),
            is_built_in: true,
            comes_first: true,
            verdict: Verdict::Allow,
            text: format!("[extensions] Tell the user that Cordon {}", text::line(&fault.message, MAX_FAULT)),
        });
        Ok(answers.chain(remark).collect())
    }

    /// Runs the hook that keeps a conversation's summary. It has failed unless it passes or gives context.
    pub async fn summarize(&self, occasion: &Arc<Occasion>, session: &Session, event: &Event) -> Result<()> {
        let (installed, own) = (self.installed()?, self.built_in(SESSION_END).await?);
        match self
            .ask_hook(installed.replacement_of(own).unwrap_or(own), occasion, session, event, None)
            .await
        {
            Ok(None | Some((Verdict::Allow, _))) => Ok(()),
            Ok(Some((_, why))) | Err(HookFailure { why, .. }) => Err(anyhow::anyhow!(why).into()),
        }
    }

    /// Shows a conversation's end to every other hook. Nobody hears their answers.
    pub async fn announce_end(
        &self,
        occasion: &Arc<Occasion>,
        session: &Session,
        event: &Event,
    ) -> Result<()> {
        let installed = self.installed()?;
        let keeper = installed.replacement_of(self.built_in(SESSION_END).await?).map(|keeper| keeper.name());
        let others = installed
            .extensions
            .values()
            .filter(|hook| hook.record.wish.enabled && Some(hook.name()) != keeper && hook.wants(event));
        futures::future::join_all(
            others.map(|hook| self.run_hook(hook, occasion, session, event, None)).collect::<Vec<_>>(),
        )
        .await;
        Ok(())
    }

    /// What one hook says of a made-up event in the caller's project. None is a pass.
    pub async fn try_hook(
        &self,
        caller: &Caller,
        name: &ExtensionName,
        trial: Trial,
    ) -> Result<Option<(Verdict, String)>> {
        let folder = caller.project.as_ref().map_or(&self.home.user, |project| &project.checkout);
        let (directory, path) =
            (folder.to_string_lossy().into_owned(), folder.join(&trial.text).to_string_lossy().into_owned());
        let call = |action| {
            let call = ToolCall { name: trial.kind.clone(), action };
            match trial.output.clone() {
                Some(output) => Event::ToolAfter { call, output, failed: false },
                None => Event::ToolBefore(call),
            }
        };
        let event = match trial.kind.as_str() {
            "shell" => call(Action::Shell { command: trial.text, directory: directory.clone() }),
            "read" => call(Action::Read(path)),
            "write" => call(Action::Write(path)),
            "delete" => call(Action::Delete(path)),
            "prompt" => Event::PromptSubmit { prompt: trial.text },
            "session-start" => Event::SessionStart { reason: trial.text },
            "session-end" => Event::SessionEnd { reason: trial.text },
            _ => {
                return Err(Error::invalid(
                    "the kinds are shell, read, write, delete, prompt, session-start and session-end",
                ));
            }
        };
        let session =
            Session { assistant: "test", id: "test".into(), directory, context_limit: TRIAL_CONTEXT };
        let hook = self.installed()?.get(name)?.clone();
        let said = trial.output.map(|text| transcript::Entry { kind: "user".into(), text });
        let ending = matches!(event, Event::SessionEnd { .. }).then(|| Ending {
            assistant: session.assistant,
            id: session.id.clone(),
            time: jiff::Timestamp::now(),
            conversation: Conversation { entries: Vec::from_iter(said), omitted: 0 },
            has_model: true,
        });
        let occasion = Arc::new(Occasion { caller: caller.clone(), ending });
        Ok(if hook.wants(&event) {
            self.run_hook(&hook, &occasion, &session, &event, None).await
        } else {
            None
        })
    }

    async fn run_hook(
        &self,
        hook: &InstalledExtension,
        occasion: &Arc<Occasion>,
        session: &Session,
        event: &Event,
        snapshot: Option<&Arc<Snapshot>>,
    ) -> Option<(Verdict, String)> {
        self.ask_hook(hook, occasion, session, event, snapshot).await.unwrap_or_else(
            |HookFailure { why, rollback }| {
                let told = rollback.as_ref().map_or(why.clone(), |rollback| format!("{why}\n{rollback}"));
                // It might have objected. No other event is worth holding up a turn for.
                match event.kind() {
                    HookEvent::ToolBefore => Some((Verdict::Ask, format!("[hook-failed] {told}"))),
                    _ => rollback.map(|_| (Verdict::Allow, told)),
                }
            },
        )
    }

    async fn ask_hook(
        &self,
        hook: &InstalledExtension,
        occasion: &Arc<Occasion>,
        session: &Session,
        event: &Event,
        snapshot: Option<&Arc<Snapshot>>,
    ) -> Result<Option<(Verdict, String)>, HookFailure> {
        let template =
            Entry { extension: Some(hook.name().clone()), ..Entry::new(Kind::Log, &occasion.caller, "") };
        let witness = Arc::new(Witness { audit: self.audit.clone(), template, progress: None });
        let snapshot = matches!(event, Event::ToolBefore(_))
            .then(|| snapshot.cloned().unwrap_or_else(|| self.disk.dry_snapshot(&occasion.caller)));
        let call =
            HookCall { session, event, snapshot, occasion: occasion.clone(), observer: witness.clone() };
        let answered = match self.programs.get(&hook.record.wish.digest).await {
            Ok(program) => self.sandbox.handle(hook.guest(&self.store), program, call).await,
            Err(error) => Err(format!("can't load {}: {error:#}", hook.name()).into()),
        };
        answered.inspect_err(|failure| witness.log(format!("{}: {}", event.kind(), failure.why)))
    }
}

impl InstalledExtension {
    fn wants(&self, event: &Event) -> bool {
        if !self.grants.contains(&Capability::Hook(event.kind())) {
            return false;
        }
        let compile =
            |own: &Subscription| own.matcher.as_deref().and_then(|matcher| compile_matcher(matcher).ok());
        let matchers = self.matchers.get_or_init(|| self.subscriptions().iter().map(compile).collect());
        self.subscriptions().iter().zip(matchers).any(|(own, matcher)| {
            let tool = matcher.as_ref().zip(event.call());
            own.event == event.kind()
                && tool.is_none_or(|(matcher, call)| {
                    matcher.is_match(call.action.parts().0) || matcher.is_match(&call.name)
                })
        })
    }
}
