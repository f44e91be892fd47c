use axum::extract::State;
use axum::{Extension, Json};
use cordon_policy::Caller;
use cordon_protocol::hook::{self, Check, CheckRequest, Held, RuleChange, Rules};
use serde_json::Value;

use super::{App, Body, Named, Reply, blocking};
use crate::panes::InPane;

pub async fn handle(
    State(daemon): App,
    Extension(caller): Extension<Caller>,
    Named(assistant): Named<String>,
    InPane(pane): InPane,
    Body(payload): Body<Value>,
) -> Reply<hook::Reply> {
    let (reply, status) =
        daemon.hooks.handle(&caller, cordon_assistants::named(&assistant)?, &payload).await?;
    pane.zip(status).iter().for_each(|(pane, status)| daemon.panes.publish(pane, *status));
    Ok(Json(reply))
}

pub async fn check(
    State(daemon): App,
    Extension(caller): Extension<Caller>,
    Body(request): Body<CheckRequest>,
) -> Reply<Check> {
    Ok(Json(daemon.hooks.check(&caller, request).await?))
}

pub async fn set_rule(
    State(daemon): App,
    Named(rule): Named<String>,
    Body(change): Body<RuleChange>,
) -> Reply<()> {
    Ok(Json(daemon.hooks.set_rule(&rule, change.enabled).await?))
}

pub async fn rules(State(daemon): App) -> Reply<Rules> {
    Ok(Json(daemon.hooks.rules().await?))
}

pub async fn approve(State(daemon): App, Named(id): Named<String>) -> Reply<Held> {
    blocking(move || daemon.hooks.approve(&id)).await
}
