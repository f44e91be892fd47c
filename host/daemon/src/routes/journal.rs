use axum::Extension;
use axum::extract::State;
use cordon_policy::Caller;
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::undo::{JournalEntry, Undo, UndoRequest};

use super::{App, Body, Reply, blocking};

pub async fn list(State(daemon): App, Extension(caller): Extension<Caller>) -> Reply<Vec<JournalEntry>> {
    blocking(move || Ok(daemon.disk.entries(caller.project.as_ref().map(|project| &*project.checkout)))).await
}

pub async fn undo(
    State(daemon): App,
    Extension(caller): Extension<Caller>,
    Body(request): Body<UndoRequest>,
) -> Reply<Undo> {
    blocking(move || {
        let undo = daemon.disk.undo(&request, caller.project.as_ref().map(|project| &*project.checkout))?;
        if let Some(entry) = &undo.recorded_as {
            daemon.audit.record_now(Entry::new(
                Kind::Change,
                &caller,
                format!("undid {}, as {entry}", undo.entry.id),
            ));
        }
        Ok(undo)
    })
    .await
}
