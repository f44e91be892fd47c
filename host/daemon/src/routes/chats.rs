use std::sync::Arc;

use axum::routing::{delete, get, post};
use axum::{Json, Router};
use cordon_protocol::channel::ChannelId;
use cordon_protocol::chat::{
    Answer, Decision, Explanation, History, Learned, Message, OfTurn, Page, Proposal, Say,
};

use super::{App, Body, Named, Query, Reply, blocking};
use crate::Daemon;

type Id = Named<ChannelId>;
type Numbered = Named<(ChannelId, i64)>;

pub fn router() -> Router<Arc<Daemon>> {
    Router::new()
        .route("/api/channels/{id}/messages", get(history).post(say))
        .route("/api/channels/{id}/messages/{number}", delete(unqueue))
        .route("/api/channels/{id}/messages/{number}/answer", post(answer))
        .route("/api/channels/{id}/stop", post(stop))
        .route("/api/channels/{id}/restart", post(restart))
        .route("/api/channels/{id}/explanations", get(explanations).post(explain))
        .route("/api/channels/{id}/proposals", get(learned).post(learn))
        .route("/api/channels/{id}/proposals/{number}", post(decide))
}

async fn history(daemon: App, Named(id): Id, Query(page): Query<Page>) -> Reply<History> {
    blocking(move || daemon.channels.history(id, page)).await
}

async fn say(daemon: App, Named(id): Id, Body(say): Body<Say>) -> Reply<Message> {
    blocking(move || daemon.channels.say(id, say.text, None)).await
}

async fn unqueue(daemon: App, Named((id, number)): Numbered) -> Reply<()> {
    blocking(move || daemon.channels.unqueue(id, number)).await
}

async fn answer(daemon: App, Named((id, number)): Numbered, Body(answer): Body<Answer>) -> Reply<()> {
    Ok(Json(daemon.channels.answer(id, number, answer).await?))
}

async fn stop(daemon: App, Named(id): Id) -> Reply<()> {
    Ok(Json(daemon.channels.stop(id).await?))
}

async fn restart(daemon: App, Named(id): Id) -> Reply<()> {
    Ok(Json(daemon.channels.restart(id).await?))
}

async fn explanations(daemon: App, Named(id): Id) -> Reply<Vec<Explanation>> {
    blocking(move || daemon.channels.explanations(id)).await
}

async fn explain(daemon: App, Named(id): Id, Body(of): Body<OfTurn>) -> Reply<Vec<Explanation>> {
    blocking(move || daemon.channels.explain(id, of)).await
}

async fn learned(daemon: App, Named(id): Id) -> Reply<Learned> {
    blocking(move || daemon.channels.learned(id)).await
}

async fn learn(daemon: App, Named(id): Id, Body(of): Body<OfTurn>) -> Reply<Learned> {
    blocking(move || daemon.channels.start_learning(id, of)).await
}

async fn decide(
    daemon: App,
    Named((id, number)): Numbered,
    Body(decision): Body<Decision>,
) -> Reply<Proposal> {
    Ok(Json(daemon.channels.decide(id, number, decision).await?))
}
