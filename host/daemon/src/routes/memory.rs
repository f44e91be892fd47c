use std::sync::Arc;

use axum::Json;
use cordon_inference::Asker;
use cordon_policy::Caller;
use cordon_protocol::memory::{Compiled, Consolidated, Learning, Note, Search, Shelf, Stats};
use cordon_protocol::project::{NoteQuery, NoteText};

use super::{App, Body, Named, Query, Reply, Who, blocking};

fn asker(caller: &Caller) -> Asker {
    Asker::own(Arc::new(caller.into()))
}

pub async fn search(daemon: App, caller: Who, Body(search): Body<Search>) -> Reply<Vec<Note>> {
    blocking(move || daemon.memory.search(&caller, &search)).await
}

pub async fn stats(daemon: App) -> Reply<Stats> {
    blocking(move || Ok(Stats { waiting: daemon.conversations.waiting()?, ..daemon.memory.stats()? })).await
}

pub async fn learnings(daemon: App, Query(shelf): Query<Shelf>) -> Reply<Vec<Learning>> {
    blocking(move || Ok(daemon.memory.learnings(shelf)?)).await
}

pub async fn forget(daemon: App, Named(id): Named<String>) -> Reply<()> {
    blocking(move || daemon.memory.forget(&id)).await
}

pub async fn restore(daemon: App, Named(id): Named<String>) -> Reply<()> {
    blocking(move || daemon.memory.restore(&id)).await
}

pub async fn assess(daemon: App, caller: Who) -> Reply<Vec<Learning>> {
    Ok(Json(daemon.memory.assess(&asker(&caller)).await?))
}

pub async fn consolidate(daemon: App, caller: Who) -> Reply<Consolidated> {
    Ok(Json(daemon.memory.consolidate(&asker(&caller)).await?))
}

pub async fn compile(daemon: App, caller: Who) -> Reply<Compiled> {
    Ok(Json(daemon.memory.compile(&asker(&caller)).await?))
}

pub async fn read_note(daemon: App, Query(note): Query<NoteQuery>) -> Reply<NoteText> {
    blocking(move || Ok(NoteText { text: daemon.memory.read_note(&note.id)? })).await
}

pub async fn delete_note(daemon: App, Query(note): Query<NoteQuery>) -> Reply<()> {
    blocking(move || daemon.memory.delete_note(&note.id)).await
}
