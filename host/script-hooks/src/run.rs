//! Runs one hook on its payloads, and puts what came of that under its extension's name.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use cordon_policy::{Caller, Limit, text};
use cordon_protocol::hook::{Answer, Session, Verdict};
use cordon_protocol::package::PartKind;
use cordon_protocol::plugin::SESSION_VARIABLE;
use cordon_protocol::script_hook::{ScriptAnswers, ScriptEvent, ScriptHook};
use cordon_protocol::{Object, Result};
use cordon_runtime::{CallRecorder, Notes};
use cordon_scripts::{HookEnding, HookFiles, HookJob};
use serde_json::Value;

use crate::answer::{self, Said};
use crate::conversation::Conversation;
use crate::route::Route;
use crate::{ScriptHooks, command, transcript};

/// Claude Code shows no more characters of a message.
const MAX_NOTICE: usize = 10_000;

/// A script can write to it and read it, as it expects to, and nothing comes of either.
const NO_FILE: &str = "/dev/null";

/// A hook that has matched.
pub struct Run {
    pub route: Arc<Route>,
    /// The hook's index in its extension.
    pub index: usize,
    pub payloads: Vec<Object>,
    pub caller: Caller,
    pub session: Session,
    /// The checkout, or else the assistant's working folder.
    pub project: PathBuf,
}

impl Run {
    pub fn hook(&self) -> &ScriptHook {
        &self.route.extension.script_hooks()[self.index]
    }

    /// How long the script may take, and the owner's limit if that is what sets it.
    fn time(&self) -> (Duration, Option<Limit>) {
        let limit =
            if self.hook().event == ScriptEvent::SessionEnd { Limit::EndTime } else { Limit::HookTime };
        let most = self.route.extension.limits(PartKind::ScriptHooks).duration(limit);
        (self.hook().time().min(most), (most < self.hook().time()).then_some(limit))
    }

    fn variables(&self, files: &HookFiles) -> Vec<(String, String)> {
        let fixed = [
            ("CLAUDE_PROJECT_DIR", &*self.project.to_string_lossy()),
            (SESSION_VARIABLE, &self.session.id),
            // In Claude Code, the user's shell runs what a hook writes there.
            ("CLAUDE_ENV_FILE", NO_FILE),
        ]
        .map(|(name, value)| (name.to_owned(), value.to_owned()));
        let option = |(key, value): (String, Value)| {
            let value = value.as_str().map_or_else(|| value.to_string(), Into::into);
            (format!("CLAUDE_PLUGIN_OPTION_{}", key.to_uppercase().replace('-', "_")), value)
        };
        let options = self.route.extension.settings().into_iter().map(option);
        files.variables().into_iter().chain(fixed).chain(options).collect()
    }

    fn answer(&self, verdict: Verdict, text: &str, has_failed: bool) -> Answer {
        let extension = &self.route.extension;
        let text = extension.plugin().map_or_else(|| text.into(), |plugin| plugin.translate(text));
        Answer {
            extension: extension.name().clone(),
            is_built_in: false,
            comes_first: false,
            has_failed,
            verdict,
            text,
        }
    }

    /// Its later lines are indented, so that none can pass for another extension's or for Cordon's.
    fn notice(&self, message: &str) -> String {
        let extension = &self.route.extension;
        let message = extension.plugin().map_or_else(|| message.into(), |plugin| plugin.translate(message));
        let message: String = text::visible(message.trim()).chars().take(MAX_NOTICE).collect();
        format!("{}: {}", extension.name(), message.replace('\n', "\n  "))
    }
}

impl ScriptHooks {
    pub(crate) fn notes_for(&self, run: &Run) -> Arc<Notes> {
        let audit = Arc::clone(&self.runtime.audit);
        Notes::new(Arc::new(CallRecorder::new(audit, &run.caller, run.route.extension.name())))
    }

    pub(crate) async fn run(self: Arc<Self>, mut run: Run, conversation: Arc<Conversation>) -> ScriptAnswers {
        let route = Arc::clone(&run.route);
        let _turn = route.turns.acquire().await;
        let mut all = ScriptAnswers::default();
        for payload in std::mem::take(&mut run.payloads) {
            let notes = self.notes_for(&run);
            let event = run.hook().event;
            // A script that fails lets a call go on, as in Claude Code. One that never ran might have objected.
            let (said, on_failure) = match self.execute(&run, payload, &conversation, &notes).await {
                Ok(said) => (said, None),
                Err(error) => {
                    let failure = Some(format!("could not be run: {error}"));
                    (
                        Said { failure, ..Said::default() },
                        (event == ScriptEvent::PreToolUse).then_some(Verdict::Ask),
                    )
                }
            };
            all.answers.extend(said.verdicts.iter().map(|(verdict, text)| run.answer(*verdict, text, false)));
            all.notices
                .extend(said.for_user.filter(|text| !text.trim().is_empty()).map(|text| run.notice(&text)));
            all.halt = all.halt.or(said.halt.map(|reason| run.notice(&reason)));
            if let Some(failure) = said.failure {
                let failure = format!("its {event} hook {failure}");
                let can_block = matches!(event, ScriptEvent::PreToolUse | ScriptEvent::UserPromptSubmit);
                let verdict =
                    (can_block && run.hook().blocks_on_failure).then_some(Verdict::Deny).or(on_failure);
                all.answers.extend(verdict.map(|verdict| run.answer(verdict, &failure, true)));
                notes.tell(failure);
            }
            if said.oversteps {
                notes.tell(format!("its {event} hook approved or rewrote a call, which Cordon ignores"));
            }
            let notices = notes.shown().into_iter().map(|note| run.notice(&note));
            all.notices.extend(notices.filter(|notice| conversation.is_news(notice)));
        }
        all
    }

    async fn execute(
        &self,
        run: &Run,
        mut payload: Object,
        conversation: &Conversation,
        notes: &Arc<Notes>,
    ) -> Result<Said> {
        let hook = run.hook();
        let files = self.files_of(run).await?;
        let transcript = conversation.transcript.lock().folder().filter(|_| run.route.reads_transcript());
        let path = if transcript.is_some() { transcript::PATH } else { NO_FILE };
        payload.insert("transcript_path".into(), path.into());
        let variables = run.variables(&files);
        let (time, limit) = run.time();
        let job = HookJob {
            what: format!("its {} hook", hook.event),
            command: command::words(&hook.program, &variables),
            variables,
            input: format!("{}\n", Value::from(payload)).into(),
            directory: run.session.directory.clone().into(),
            checkout: run.caller.project.as_ref().map(|project| project.checkout.clone()),
            shown: transcript.map(|folder| (folder, transcript::FOLDER.into())),
            time,
        };
        let failure = match self.scripts.run_hook(&files, job, Arc::clone(notes)).await? {
            HookEnding::Exited { code, output, errors } => {
                return Ok(answer::read(hook.event, code, &output, &errors));
            }
            HookEnding::Stopped => "was stopped".into(),
            HookEnding::OutOfTime => {
                let time = Limit::HookTime.format(time.as_millis() as u64);
                let name = run.route.extension.name();
                match limit {
                    Some(limit) => format!(
                        "passed the {limit} limit of {time}\nraise it with: cordon ext limit {name} {limit}=TIME"
                    ),
                    None => format!("passed its own timeout of {time}"),
                }
            }
        };
        Ok(Said { failure: Some(failure), ..Said::default() })
    }

    /// Checking a plugin's unpacked files takes longer than a short script, so the events within a turn skip that.
    async fn files_of(&self, run: &Run) -> Result<HookFiles> {
        let is_within_turn = run.hook().event.is_about_a_tool();
        if let Some(files) = run.route.files.lock().clone().filter(|files| is_within_turn && files.exist()) {
            return Ok(files);
        }
        let files = self.scripts.hook_files(&run.route.extension).await?;
        *run.route.files.lock() = Some(files.clone());
        Ok(files)
    }
}
