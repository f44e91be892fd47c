use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::undo::{JournalEntry, Undo, UndoRequest};

use super::{App, Body, Reply, Who, blocking};

pub async fn list(daemon: App, caller: Who) -> Reply<Vec<JournalEntry>> {
    blocking(move || Ok(daemon.disk.entries(caller.project.as_ref().map(|project| &*project.checkout)))).await
}

pub async fn undo(daemon: App, caller: Who, Body(request): Body<UndoRequest>) -> Reply<Undo> {
    blocking(move || {
        let undo = daemon.disk.undo(&request, caller.project.as_ref().map(|project| &*project.checkout))?;
        if let Some(entry) = &undo.recorded_as {
            let message = format!("undid {}, as {entry}", undo.entry.id);
            daemon.audit.record_now(Entry::new(Kind::Change, &caller, message));
        }
        Ok(undo)
    })
    .await
}
