//! The files that hooks keep before a tool call, and the journal's note of how the call left them.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use cordon_files::{Snapshot, SnapshotId};
use cordon_policy::{Caller, text};
use cordon_protocol::hook::{Action, Event, Session, ToolCall};
use parking_lot::Mutex;

use crate::Hooks;
use crate::security_log::logged_part;

/// A call that the user refuses never ends, so only the newest are waited for.
const MAX_RUNNING: usize = 256;

/// The assistant waits this long for the note, which takes longer only on a mount that doesn't answer.
const PATIENCE: Duration = Duration::from_secs(2);

/// The most characters in a journal entry's description.
const MAX_DESCRIPTION: usize = 300;

/// The calls whose files were kept, and whose ends have not been heard of.
#[derive(Default)]
pub struct RunningCalls(Mutex<VecDeque<RunningCall>>);

struct RunningCall {
    session: String,
    /// The tool call. A patch counts as several calls, and this is the first.
    call: ToolCall,
    snapshot: SnapshotId,
    /// Whether its files have been looked at since, because its conversation went on.
    is_noted: bool,
}

impl Hooks {
    /// Starts the snapshot that all events of one tool call share.
    pub(crate) fn snapshot(&self, caller: &Caller, events: &[Event]) -> Option<Arc<Snapshot>> {
        matches!(events.first(), Some(Event::ToolBefore(_))).then(|| self.disk.snapshot(caller))
    }

    /// Makes what was kept for a call an entry of the journal, since the call may now run.
    pub(crate) fn commit(
        &self,
        snapshot: &Snapshot,
        session: &Session,
        events: &[Event],
    ) -> Option<SnapshotId> {
        let call = events.first()?.call()?;
        let words = || match &call.action {
            Action::Shell { command, .. } => self.redactor().redact(logged_part(command)),
            Action::Write(path) | Action::Delete(path) if events.len() == 1 => {
                let inside = Path::new(path).strip_prefix(&session.directory).unwrap_or(Path::new(path));
                format!("{} {}", call.name, inside.display())
            }
            _ => call.name.clone(),
        };
        snapshot.commit(|| text::line(&words(), MAX_DESCRIPTION))
    }

    pub(crate) fn await_end(&self, snapshot: SnapshotId, session: &Session, events: &[Event]) {
        let Some(call) = events.first().and_then(Event::call) else { return };
        let mut running = self.running_calls.0.lock();
        if running.len() == MAX_RUNNING {
            running.pop_front();
        }
        let session = session.id.clone();
        running.push_back(RunningCall { session, call: call.clone(), snapshot, is_noted: false });
    }

    /// Notes how calls have left their files. Any event of a conversation is a sign that its earlier calls are over,
    /// as they are when the user refused or interrupted one. A call's own end may still follow, and then that counts.
    pub(crate) async fn note_ended_calls(&self, session: &Session, events: &[Event]) {
        let mut ended = Vec::new();
        self.running_calls.0.lock().retain_mut(|running| {
            if running.session != session.id {
                return true;
            }
            let (is_its_end, is_repeated) = match events.first() {
                Some(Event::ToolAfter { call, .. }) => (*call == running.call, false),
                Some(Event::ToolBefore(call)) => (false, *call == running.call),
                _ => (false, false),
            };
            ended.extend((is_its_end || !running.is_noted).then_some(running.snapshot));
            running.is_noted = true;
            !is_its_end && !is_repeated
        });
        if !ended.is_empty() {
            let disk = Arc::clone(&self.disk);
            let note = move || ended.into_iter().for_each(|snapshot| disk.note_end_of_call(snapshot));
            let _ = tokio::time::timeout(PATIENCE, tokio::task::spawn_blocking(note)).await;
        }
    }
}
