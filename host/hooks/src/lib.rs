//! Turns an assistant's event into one verdict: the strictest of all hooks' answers.

mod answers;
mod approvals;
mod context;
mod rules;
mod scripts;
mod security_log;
mod snapshots;
mod turns;

use std::sync::Arc;

use cordon_assistants::Assistant;
use cordon_files::{Disk, Snapshot};
use cordon_home::Home;
use cordon_policy::Caller;
use cordon_protocol::Result;
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::automation::wait::AgentStatus;
use cordon_protocol::hook::{
    Action, Answer, Check, CheckRequest, Decision, Event, Outcome, PROBE_SESSION, ProbeReport, Reply,
    Session, Share, ToolCall, Typed, Verdict,
};
use cordon_protocol::script_hook::ScriptAnswers;
use cordon_runtime::Runtime;
use cordon_store::{AuditLog, Redactor, Store};
use parking_lot::Mutex;
use serde_json::Value;

use crate::approvals::approval;
pub use crate::scripts::{Request, ScriptRunner};
use crate::security_log::{SecurityLog, logged_part};

/// Hears of each conversation whose hooks reach Cordon.
pub trait SessionObserver: Send + Sync {
    /// Called for every event but a conversation's end, before any hook sees the event.
    fn saw(&self, caller: &Caller, session: &Session, event: &Event);

    /// Called when a conversation ends. It may wait for the disk, but assistants wait only a second or two.
    fn ended(
        &self,
        caller: &Caller,
        assistant: &dyn Assistant,
        session: &Session,
        reason: &str,
        payload: &Value,
    ) -> Result<()>;
}

pub struct Hooks {
    home: Home,
    runtime: Arc<Runtime>,
    disk: Arc<Disk>,
    store: Arc<Store>,
    audit: Arc<AuditLog>,
    observer: Box<dyn SessionObserver>,
    scripts: Box<dyn ScriptRunner>,
    running_calls: snapshots::RunningCalls,
    continuations: turns::Continuations,
    security_log: SecurityLog,
    /// Held while a rule is switched in `config.json`.
    editing: Mutex<()>,
}

impl Hooks {
    pub fn new(
        runtime: Arc<Runtime>,
        store: Arc<Store>,
        observer: Box<dyn SessionObserver>,
        scripts: Box<dyn ScriptRunner>,
    ) -> Arc<Self> {
        let home = runtime.catalog.home.clone();
        Arc::new(Self {
            security_log: SecurityLog::open(&home, &store),
            disk: Arc::clone(&runtime.disk),
            audit: Arc::clone(&runtime.audit),
            running_calls: Default::default(),
            continuations: Default::default(),
            editing: Mutex::default(),
            home,
            runtime,
            store,
            observer,
            scripts,
        })
    }

    /// Answers an assistant's payload. Also gives what the assistant is doing after this event, if the event shows it.
    pub async fn handle(self: &Arc<Self>, request: Request<'_>) -> Result<(Reply, Option<AgentStatus>)> {
        let Request { caller, assistant, payload, .. } = request;
        let (session, mut events) = assistant.read(payload, &self.home.user)?;
        let is_harmless = |call: &ToolCall| call.action.parts() == ("shell", "true");
        if session.id == PROBE_SESSION && events.iter().filter_map(Event::call).all(is_harmless) {
            return Ok((self.answer_probe(caller, &session, &events).await?, None));
        }
        self.continuations.count(&session, &mut events);
        self.note_ended_calls(&session, &events).await;
        let snapshot = self.snapshot(caller, &events);
        let (answers, of_scripts) = tokio::try_join!(
            self.ask_components(request, &session, &events, snapshot.as_ref()),
            self.ask_scripts(request, &session, &events),
        )?;
        let decision = self.combine(request, &session, &events, answers, of_scripts)?;
        let snapshot = snapshot.filter(|_| !matches!(decision.outcome, Outcome::Deny(_) | Outcome::Halt(_)));
        if let Some(kept) = snapshot.and_then(|snapshot| self.commit(&snapshot, &session, &events)) {
            self.await_end(kept, &session, &events);
        }
        let status = match (&decision.outcome, events.first()) {
            (Outcome::Ask(_), _) => Some(AgentStatus::Blocked),
            (Outcome::Deny(_), Some(Event::TurnEnd(_))) => Some(AgentStatus::Working),
            (Outcome::Deny(_), Some(Event::PromptSubmit { .. })) | (Outcome::Halt(_), _) => {
                Some(AgentStatus::Done)
            }
            _ => assistant.status(payload),
        };
        let output = assistant.write(payload, &decision);
        let objection = match decision.outcome {
            Outcome::Ask(why) | Outcome::Deny(why) | Outcome::Halt(why) => Some(why),
            Outcome::Pass | Outcome::Context(_) => None,
        };
        Ok((Reply { output, objection }, status))
    }

    async fn ask_components(
        &self,
        Request { caller, assistant, payload, share, .. }: Request<'_>,
        session: &Session,
        events: &[Event],
        snapshot: Option<&Arc<Snapshot>>,
    ) -> Result<Vec<(Answer, Option<ToolCall>)>> {
        let mut answers = Vec::new();
        for event in events.iter().filter(|_| share != Some(Share::Scripts)) {
            if let Event::SessionEnd { reason } = event {
                tokio::task::block_in_place(|| {
                    self.observer.ended(caller, assistant, session, reason, payload)
                })?;
                continue;
            }
            self.observer.saw(caller, session, event);
            answers.extend(self.ask(caller, session, event, snapshot).await?);
        }
        Ok(answers)
    }

    /// What all hooks' answers to one payload come to.
    fn combine(
        &self,
        Request { caller, assistant, payload, .. }: Request<'_>,
        session: &Session,
        events: &[Event],
        mut answers: Vec<(Answer, Option<ToolCall>)>,
        of_scripts: ScriptAnswers,
    ) -> Result<Decision> {
        let ScriptAnswers { answers: of_scripts, mut notices, halt } = of_scripts;
        let event = events.first();
        let limit = match event {
            Some(Event::SessionStart { .. }) if !of_scripts.is_empty() => {
                assistant.descriptor().start_context_limit
            }
            _ => session.context_limit,
        };
        answers.extend(of_scripts.into_iter().map(|answer| (answer, event.and_then(Event::call).cloned())));
        let all: Vec<&Answer> = answers.iter().map(|(answer, _)| answer).collect();
        let outcome = match event {
            _ if let Some(reason) = halt => {
                self.continuations.forget(session);
                Outcome::Halt(reason)
            }
            Some(Event::TurnEnd(_)) => {
                let Decision { outcome, notice } = self.continuations.decide(session, &all);
                notices.extend(notice);
                outcome
            }
            _ if answers.is_empty() => Outcome::Pass,
            Some(Event::PromptSubmit { prompt }) => self.decide_prompt(caller, session, prompt, &all),
            Some(Event::ToolBefore(_)) => tokio::task::block_in_place(|| {
                self.decide(caller, assistant.can_ask(payload), session, events, &answers)
            })?,
            // Nothing is left to stop at another event, so an objection there is only something for the model to read.
            _ => context::join(all.into_iter(), limit),
        };
        Ok(Decision { outcome, notice: (!notices.is_empty()).then(|| notices.join("\n")) })
    }

    /// Each hook's answer to an event, with the call that it is about.
    async fn ask(
        &self,
        caller: &Caller,
        session: &Session,
        event: &Event,
        snapshot: Option<&Arc<Snapshot>>,
    ) -> Result<Vec<(Answer, Option<ToolCall>)>> {
        let answers = self.runtime.dispatch(caller, session, event, snapshot).await?;
        Ok(answers.into_iter().map(|answer| (answer, event.call().cloned())).collect())
    }

    /// Only `tool.before` goes on to the hooks, since they may act on any other event.
    async fn answer_probe(&self, caller: &Caller, session: &Session, events: &[Event]) -> Result<Reply> {
        let mut report =
            ProbeReport { reached: self.home.state.to_string_lossy().into(), objections: Vec::new() };
        for event in events.iter().filter(|event| matches!(event, Event::ToolBefore(_))) {
            let answers = self.runtime.dispatch(caller, session, event, None).await?;
            let objecting = answers.iter().filter(|answer| answer.verdict > Verdict::Allow);
            report.objections.extend(objecting.map(answers::objection));
        }
        Ok(Reply { output: serde_json::to_string(&report).map_err(anyhow::Error::from)?, objection: None })
    }

    fn decide(
        &self,
        caller: &Caller,
        can_ask: bool,
        session: &Session,
        events: &[Event],
        answers: &[(Answer, Option<ToolCall>)],
    ) -> Result<Outcome> {
        let redactor = self.redactor();
        let is_logged = |answer: &Answer| answer.is_built_in || answer.verdict > Verdict::Allow;
        for (answer, call) in answers.iter().filter(|(answer, _)| is_logged(answer)) {
            call.iter().for_each(|call| self.security_log.write(session, call, answer, &redactor));
        }
        let all = answers.iter().map(|(answer, _)| answer);
        let strictest = answers::strictest(all.clone());
        let Some(strictest) = strictest.filter(|answer| answer.verdict > Verdict::Allow) else {
            return Ok(context::join(all, session.context_limit));
        };
        let message = answers::explain(strictest);
        let outcome = match strictest.verdict {
            Verdict::Ask if can_ask => Outcome::Ask(message),
            Verdict::Ask => match self.hold(session, events)? {
                Some(id) => Outcome::Deny(format!("{message}\n{}", approval(&id))),
                None => return Ok(Outcome::Pass),
            },
            _ => Outcome::Deny(message),
        };
        let targets: Vec<&str> =
            events.iter().filter_map(Event::call).map(|call| call.action.parts().1).collect();
        self.record_refusal(caller, strictest, &targets.join("\n"));
        Ok(outcome)
    }

    /// A reason may quote a secret that can be told only from the text which was refused.
    fn record_refusal(&self, caller: &Caller, answer: &Answer, refused: &str) {
        let (rule, reason) = answers::rule_and_reason(answer);
        let [_, reason] = self.redactor().redact_together([logged_part(refused), &reason]);
        self.audit.record(Entry {
            extension: Some(answer.extension.clone()),
            ..Entry::new(Kind::Refusal, caller, format!("{rule}: {reason}"))
        });
    }

    /// A verdict must not depend on the database, so if that fails, secrets are found by patterns alone.
    fn redactor(&self) -> Redactor {
        self.store.redactor().unwrap_or_default()
    }

    /// Why an agent may not type this into a host pane, or none if it may. A question is held for `cordon approve`.
    pub async fn judge_typed(
        self: &Arc<Self>,
        caller: &Caller,
        Typed { readings, directory, is_opaque }: Typed,
    ) -> Result<Option<String>> {
        let session = own_session("pane", &directory);
        let event = |command| shell_event("tmux_execute", command, directory.clone());
        let events: Vec<_> = readings.into_iter().map(event).collect();
        let mut answers = Vec::new();
        let snapshot = self.snapshot(caller, &events);
        for event in &events {
            answers.extend(self.ask(caller, &session, event, snapshot.as_ref()).await?);
        }
        let decide = || -> Result<_> {
            let is_held = is_opaque && answers.iter().all(|(answer, _)| answer.verdict == Verdict::Allow);
            Ok(match self.decide(caller, false, &session, &events, &answers)? {
                Outcome::Ask(objection) | Outcome::Deny(objection) => Some(objection),
                _ if is_held => self.hold(&session, &events)?.map(|id| {
                    format!("These keys edit the shell's line, so Cordon can't tell which command would run. Send the whole command instead.\n{}", approval(&id))
                }),
                _ => None,
            })
        };
        let objection =
            if answers.is_empty() && !is_opaque { None } else { tokio::task::block_in_place(decide)? };
        // Nothing tells when a pane's command ends.
        if let Some(snapshot) = snapshot.filter(|_| objection.is_none()) {
            self.commit(&snapshot, &session, &events);
        }
        Ok(objection)
    }

    /// What would come of a command. Nothing is held or logged.
    pub async fn check(&self, caller: &Caller, request: CheckRequest) -> Result<Check> {
        let CheckRequest { command, directory } = request;
        let session = own_session("check", &directory);
        let event = shell_event("shell", command, directory);
        let answers = self.runtime.dispatch(caller, &session, &event, None).await?;
        let strictest = answers::strictest(answers.iter());
        let (rule, reason) = strictest.map(answers::rule_and_reason).unzip();
        Ok(Check { verdict: strictest.map_or(Verdict::Allow, |answer| answer.verdict), rule, reason })
    }
}

fn shell_event(tool: &str, command: String, directory: String) -> Event {
    Event::ToolBefore(ToolCall { name: tool.into(), action: Action::Shell { command, directory } })
}

/// The session of a command that comes from no assistant's hook.
fn own_session(id: &str, directory: &str) -> Session {
    Session { assistant: "cordon", id: id.into(), directory: directory.into(), context_limit: 0 }
}
