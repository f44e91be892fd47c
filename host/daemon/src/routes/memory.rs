use std::sync::Arc;

use axum::extract::State;
use axum::{Extension, Json};
use cordon_inference::Asker;
use cordon_policy::Caller;
use cordon_protocol::Error;
use cordon_protocol::memory::{Compiled, Consolidated, Learning, Note, Search, Shelf, Stats};
use cordon_protocol::project::{NoteQuery, NoteText};

use super::{App, Body, Named, Query, Reply, blocking};

fn asker(caller: &Caller) -> Asker {
    Asker::own(Arc::new(caller.into()))
}

pub async fn search(
    State(daemon): App,
    Extension(caller): Extension<Caller>,
    Body(search): Body<Search>,
) -> Reply<Vec<Note>> {
    blocking(move || daemon.memory.search(&caller, &search)).await
}

pub async fn stats(State(daemon): App) -> Reply<Stats> {
    blocking(move || Ok(Stats { waiting: daemon.conversations.waiting()?, ..daemon.memory.stats()? })).await
}

pub async fn learnings(State(daemon): App, Query(shelf): Query<Shelf>) -> Reply<Vec<Learning>> {
    blocking(move || Ok(daemon.memory.learnings(shelf)?)).await
}

pub async fn forget(State(daemon): App, Named(id): Named<String>) -> Reply<()> {
    blocking(move || daemon.memory.forget(&id)).await
}

pub async fn restore(State(daemon): App, Named(id): Named<String>) -> Reply<()> {
    blocking(move || daemon.memory.restore(&id)).await
}

pub async fn assess(State(daemon): App, Extension(caller): Extension<Caller>) -> Reply<Vec<Learning>> {
    Ok(Json(daemon.memory.assess(&asker(&caller)).await.map_err(Error::from)?))
}

pub async fn consolidate(State(daemon): App, Extension(caller): Extension<Caller>) -> Reply<Consolidated> {
    Ok(Json(daemon.memory.consolidate(&asker(&caller)).await.map_err(Error::from)?))
}

pub async fn compile(State(daemon): App, Extension(caller): Extension<Caller>) -> Reply<Compiled> {
    Ok(Json(daemon.memory.compile(&asker(&caller)).await.map_err(Error::from)?))
}

pub async fn read_note(State(daemon): App, Query(note): Query<NoteQuery>) -> Reply<NoteText> {
    blocking(move || Ok(NoteText { text: daemon.memory.read_note(&note.id)? })).await
}

pub async fn delete_note(State(daemon): App, Query(note): Query<NoteQuery>) -> Reply<()> {
    blocking(move || daemon.memory.delete_note(&note.id)).await
}
