use axum::Json;
use cordon_protocol::hook::{self, Check, CheckRequest, Held, RuleChange, Rules};
use serde_json::Value;

use super::{App, Body, Named, Reply, Who, blocking};
use crate::panes::InPane;

pub async fn handle(
    daemon: App,
    caller: Who,
    Named(assistant): Named<String>,
    InPane(pane): InPane,
    Body(payload): Body<Value>,
) -> Reply<hook::Reply> {
    let (reply, status) =
        daemon.hooks.handle(&caller, cordon_assistants::named(&assistant)?, &payload).await?;
    pane.zip(status).iter().for_each(|(pane, status)| daemon.panes.publish(pane, *status));
    Ok(Json(reply))
}

pub async fn check(daemon: App, caller: Who, Body(request): Body<CheckRequest>) -> Reply<Check> {
    Ok(Json(daemon.hooks.check(&caller, request).await?))
}

pub async fn set_rule(daemon: App, Named(rule): Named<String>, Body(change): Body<RuleChange>) -> Reply<()> {
    Ok(Json(daemon.hooks.set_rule(&rule, change.enabled).await?))
}

pub async fn rules(daemon: App) -> Reply<Rules> {
    Ok(Json(daemon.hooks.rules().await?))
}

pub async fn approve(daemon: App, Named(id): Named<String>) -> Reply<Held> {
    blocking(move || daemon.hooks.approve(&id)).await
}
