use std::sync::Arc;

use axum::Json;
use axum::response::{IntoResponse, Response};
use cordon_hooks::Request;
use cordon_protocol::hook::{self, Check, CheckRequest, Held, RuleChange, Rules, Share};
use futures::future::{BoxFuture, FutureExt};
use http::header::CONTENT_TYPE;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::Notify;

use super::{App, Body, Failed, Named, Query, Reply, Who, blocking};
use crate::panes::InPane;

#[derive(Deserialize)]
pub struct HookQuery {
    only: Option<Share>,
}

pub async fn handle(
    daemon: App,
    caller: Who,
    Named(assistant): Named<String>,
    Query(query): Query<HookQuery>,
    InPane(pane): InPane,
    Body(payload): Body<Value>,
) -> Result<Response, Failed> {
    let assistant = cordon_assistants::named(&assistant)?;
    let heartbeat = Arc::new(Notify::new());
    let beating = Arc::clone(&heartbeat);
    let answer = async move {
        let still_running = &|| beating.notify_one();
        let request =
            Request { caller: &caller, assistant, payload: &payload, share: query.only, still_running };
        let (reply, status) = daemon.hooks.handle(request).await?;
        pane.zip(status).iter().for_each(|(pane, status)| daemon.panes.publish(pane, *status));
        Ok(reply)
    };
    let mut answer = answer.boxed();
    tokio::select! {
        biased;
        reply = &mut answer => return Ok(Json(reply?).into_response()),
        () = heartbeat.notified() => {}
    }
    Ok(with_heartbeats(answer, heartbeat))
}

/// Sends a space at each heartbeat, which JSON allows before a value. A failure can only break the answer off by then.
fn with_heartbeats(
    answer: BoxFuture<'static, cordon_protocol::Result<hook::Reply>>,
    heartbeat: Arc<Notify>,
) -> Response {
    let pieces = futures::stream::unfold(Some((answer, heartbeat)), async |waiting| {
        let (mut answer, heartbeat) = waiting?;
        let reply = tokio::select! {
            reply = &mut answer => Some(reply),
            () = heartbeat.notified() => None,
        };
        let Some(reply) = reply else { return Some((Ok(b" ".to_vec()), Some((answer, heartbeat)))) };
        let json = reply.map_err(anyhow::Error::from).and_then(|reply| Ok(serde_json::to_vec(&reply)?));
        Some((json.inspect_err(|error| tracing::error!("can't answer a hook: {error:#}")), None))
    });
    ([(CONTENT_TYPE, "application/json")], axum::body::Body::from_stream(pieces)).into_response()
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
