//! Writes what happens during a call to the audit log.

use std::sync::Arc;
use std::time::Instant;

use cordon_policy::{Caller, ExtensionName, Refusal, ToolName};
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::tool::Progress;
use cordon_sandbox::Observer;
use cordon_store::AuditLog;

pub type ProgressSink = Box<dyn Fn(Progress) + Send + Sync>;

pub struct CallRecorder {
    audit: Option<Arc<AuditLog>>,
    /// Says who called what, in each of the call's entries.
    template: Entry,
    progress: Option<ProgressSink>,
}

#[derive(Debug, Clone, Copy)]
pub enum CallOutcome {
    Ok,
    /// The tool or script reported a failure.
    Error,
    /// It never ran, because of its arguments.
    Invalid,
    /// It crashed, passed a limit or could not be started.
    Stopped,
    Cancelled,
}

impl CallRecorder {
    pub fn new(audit: Arc<AuditLog>, caller: &Caller, extension: &ExtensionName) -> Self {
        Self { audit: Some(audit), ..Self::silent(caller, extension) }
    }

    /// Writes nothing, since code that nobody has agreed to doesn't get to write to the audit log.
    pub fn silent(caller: &Caller, extension: &ExtensionName) -> Self {
        let template = Entry { extension: Some(extension.clone()), ..Entry::new(Kind::Call, caller, "") };
        Self { audit: None, template, progress: None }
    }

    pub fn for_tool(self, tool: &ToolName, progress: Option<ProgressSink>) -> Self {
        Self { template: Entry { tool: Some(tool.clone()), ..self.template }, progress, ..self }
    }

    fn entry(&self, kind: Kind, message: String) -> Entry {
        Entry { kind, message, time: jiff::Timestamp::now(), ..self.template.clone() }
    }

    pub(crate) fn record(&self, kind: Kind, message: String) {
        self.write(self.entry(kind, message));
    }

    fn write(&self, entry: Entry) {
        if let Some(audit) = &self.audit {
            audit.record(entry);
        }
    }

    pub fn start(self: &Arc<Self>) -> RunningCall {
        RunningCall { recorder: Arc::clone(self), start: Instant::now(), outcome: CallOutcome::Cancelled }
    }
}

impl Observer for CallRecorder {
    fn log(&self, line: String) {
        self.record(Kind::Log, line);
    }

    fn refusal(&self, refusal: &Refusal) {
        self.record(Kind::Refusal, refusal.to_string());
    }

    fn progress(&self, progress: Progress) {
        if let Some(sink) = &self.progress {
            sink(progress);
        }
    }
}

/// Records the call when it is dropped, so that a cancelled one is in the log too.
pub struct RunningCall {
    recorder: Arc<CallRecorder>,
    start: Instant,
    pub outcome: CallOutcome,
}

impl Drop for RunningCall {
    fn drop(&mut self) {
        let outcome = match self.outcome {
            CallOutcome::Ok => "ok",
            CallOutcome::Error => "error",
            CallOutcome::Invalid => "invalid",
            CallOutcome::Stopped => "stopped",
            CallOutcome::Cancelled => "cancelled",
        };
        let micros = Some(self.start.elapsed().as_micros() as u64);
        self.recorder.write(Entry { micros, ..self.recorder.entry(Kind::Call, outcome.into()) });
    }
}

/// Hears nothing. Nobody has agreed to a staged component, so it doesn't get to write to the audit log.
pub struct NoObserver;

impl Observer for NoObserver {
    fn log(&self, _: String) {}
    fn refusal(&self, _: &Refusal) {}
    fn progress(&self, _: Progress) {}
}
