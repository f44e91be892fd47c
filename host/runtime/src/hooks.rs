//! Shows an event to every hook that subscribed to it and was granted it.

use std::path::Path;
use std::sync::Arc;

use anyhow::anyhow;
use cordon_catalog::built_in::{self, GUARD, SESSION_END};
use cordon_files::Snapshot;
use cordon_policy::{Caller, ExtensionName, HookEvent, text};
use cordon_protocol::hook::{Action, Answer, Event, Session, ToolCall, Trial, TurnEnd, Verdict};
use cordon_protocol::transcript::{self, CallContext, Conversation, Ending};
use cordon_protocol::{Error, Result};
use cordon_sandbox::{HookCall, HookFailure, Observer};
use futures::future::join_all;

use crate::executor::ComponentExecutor;
use crate::recorder::CallRecorder;
use crate::runtime::Runtime;
use crate::table::HookRoute;

/// How many characters of a fault in `extensions.json` are passed on. A fault may quote the file.
const MAX_FAULT: usize = 600;

/// The least context that any assistant takes.
const TRIAL_CONTEXT: usize = 10_000;
const TRIAL_KINDS: &str = "shell, read, write, delete, prompt, turn-end, session-start and session-end";

/// One event, as each hook is shown it.
struct Delivery<'a> {
    context: &'a Arc<CallContext>,
    session: &'a Session,
    event: &'a Event,
    /// Without one, what a hook asks the journal to keep is found but not kept.
    snapshot: Option<&'a Arc<Snapshot>>,
}

impl Runtime {
    /// Gives the answers of the hooks that didn't pass, built-ins first. The hooks run side by side.
    pub async fn dispatch(
        &self,
        caller: &Caller,
        session: &Session,
        event: &Event,
        snapshot: Option<&Arc<Snapshot>>,
    ) -> Result<Vec<Answer>> {
        let table = self.table()?;
        let delivery = Delivery { context: &Arc::new(caller.into()), session, event, snapshot };
        let is_offered = |hook: &&HookRoute| hook.executor.extension.is_offered_in(caller.project.as_ref());
        let mut answers = self.run_hooks(table.hooks.iter().filter(is_offered), &delivery).await;
        if let Some(fault) = &table.set.fault
            && matches!(event, Event::SessionStart { .. } | Event::ToolBefore(_))
        {
            let fault = text::line(&fault.message, MAX_FAULT);
            answers.push(Answer {
                extension: GUARD.parse()?,
                is_built_in: true,
                comes_first: true,
                has_failed: false,
                verdict: Verdict::Allow,
                text: format!("[extensions] Tell the user that Cordon {fault}"),
            });
        }
        Ok(answers)
    }

    /// Runs the hook that keeps a conversation's summary. It has failed unless it passes or gives context.
    pub async fn summarize(
        &self,
        context: &Arc<CallContext>,
        session: &Session,
        event: &Event,
    ) -> Result<()> {
        let table = self.table()?;
        let original = built_in::named(SESSION_END)?;
        let hook = table.executor(table.set.replacement_of(original).unwrap_or(original));
        match self.ask_hook(&hook, &Delivery { context, session, event, snapshot: None }).await {
            Ok(None | Some((Verdict::Allow, _))) => Ok(()),
            Ok(Some((_, why))) | Err(HookFailure { why, .. }) => Err(anyhow!(why).into()),
        }
    }

    /// Shows a conversation's end to every other hook. Nobody hears their answers.
    pub async fn announce_end(
        &self,
        context: &Arc<CallContext>,
        session: &Session,
        event: &Event,
    ) -> Result<()> {
        let table = self.table()?;
        let project = context.caller.project.as_ref();
        let hooks = table.hooks.iter().filter(|hook| hook.executor.extension.is_offered_in(project));
        let others = hooks.filter(|hook| hook.role.as_ref().is_none_or(|role| role.as_str() != SESSION_END));
        self.run_hooks(others, &Delivery { context, session, event, snapshot: None }).await;
        Ok(())
    }

    /// What one hook says of a made-up event in the caller's project. None is a pass.
    pub async fn try_hook(
        &self,
        caller: &Caller,
        name: &ExtensionName,
        trial: Trial,
    ) -> Result<Option<Answer>> {
        let table = self.table()?;
        let hook = HookRoute { executor: table.executor(table.set.get(name)?), role: None };
        let folder = caller.project.as_ref().map_or(&self.catalog.home.user, |project| &project.checkout);
        let event = &made_up_event(trial.clone(), folder)?;
        let directory = folder.to_string_lossy().into();
        let session =
            &Session { assistant: "test", id: "test".into(), directory, context_limit: TRIAL_CONTEXT };
        let said = trial.output.map(|text| transcript::Entry { kind: "user".into(), text });
        let ending = matches!(event, Event::SessionEnd { .. }).then(|| Ending {
            assistant: session.assistant,
            id: session.id.clone(),
            time: jiff::Timestamp::now(),
            conversation: Conversation { entries: Vec::from_iter(said), omitted: 0 },
            has_model: true,
        });
        let context = &Arc::new(CallContext { caller: caller.clone(), ending });
        let delivery = Delivery { context, session, event, snapshot: None };
        Ok(self.run_hooks([&hook].into_iter(), &delivery).await.pop())
    }

    async fn run_hooks(
        &self,
        hooks: impl Iterator<Item = &HookRoute>,
        delivery: &Delivery<'_>,
    ) -> Vec<Answer> {
        let mut running = Vec::new();
        for hook in hooks {
            if hook.executor.wants(delivery.event) {
                running.push(self.run_hook(hook, delivery));
            }
        }
        join_all(running).await.into_iter().flatten().collect()
    }

    async fn run_hook(&self, hook: &HookRoute, delivery: &Delivery<'_>) -> Option<Answer> {
        let answered = self.ask_hook(&hook.executor, delivery).await;
        let has_failed = answered.is_err();
        let is_before_tool = delivery.event.kind() == HookEvent::ToolBefore;
        // A hook that failed might have objected. No other event than `tool.before` is worth holding up a turn for.
        let on_failure = if is_before_tool { Verdict::Ask } else { Verdict::Allow };
        let (verdict, text) = match answered {
            Ok(answer) => answer?,
            Err(HookFailure { why, rollback: Some(rollback) }) => (on_failure, format!("{why}\n{rollback}")),
            Err(HookFailure { why, rollback: None }) => is_before_tool.then_some((on_failure, why))?,
        };
        let extension = &hook.executor.extension;
        Some(Answer {
            extension: extension.name().clone(),
            is_built_in: extension.is_built_in,
            comes_first: hook.role.is_some(),
            has_failed,
            verdict,
            text,
        })
    }

    async fn ask_hook(
        &self,
        hook: &ComponentExecutor,
        delivery: &Delivery<'_>,
    ) -> Result<Option<(Verdict, String)>, HookFailure> {
        let Delivery { context, session, event, snapshot } = *delivery;
        let name = hook.extension.name();
        let recorder = Arc::new(CallRecorder::new(Arc::clone(&self.audit), &context.caller, name));
        let snapshot = matches!(event, Event::ToolBefore(_))
            .then(|| snapshot.cloned().unwrap_or_else(|| self.disk.dry_snapshot(&context.caller)));
        let call =
            HookCall { session, event, snapshot, context: Arc::clone(context), observer: recorder.clone() };
        let answered = match self.programs.get(hook.extension.digest()).await {
            Ok(program) => self.sandbox.handle(hook.guest(&self.store), program, call).await,
            Err(error) => Err(format!("can't load {name}: {error:#}").into()),
        };
        answered.inspect_err(|failure| recorder.log(format!("{}: {}", event.kind(), failure.why)))
    }
}

fn made_up_event(trial: Trial, folder: &Path) -> Result<Event> {
    let path = folder.join(&trial.text).to_string_lossy().into_owned();
    let call = |action| {
        let call = ToolCall { name: trial.kind.clone(), action };
        match trial.output.clone() {
            Some(output) => Event::ToolAfter { call, output, failed: false },
            None => Event::ToolBefore(call),
        }
    };
    Ok(match trial.kind.as_str() {
        "shell" => call(Action::Shell { command: trial.text, directory: folder.to_string_lossy().into() }),
        "read" => call(Action::Read(path)),
        "write" => call(Action::Write(path)),
        "delete" => call(Action::Delete(path)),
        "prompt" => Event::PromptSubmit { prompt: trial.text },
        "turn-end" => Event::TurnEnd(TurnEnd { message: trial.text, continued: trial.continued }),
        "session-start" => Event::SessionStart { reason: trial.text },
        "session-end" => Event::SessionEnd { reason: trial.text },
        _ => return Err(Error::invalid(format!("the kinds are {TRIAL_KINDS}"))),
    })
}
