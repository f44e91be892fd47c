//! Pane automation. Its failures have a shape of their own.

use std::convert::Infallible;
use std::sync::Arc;

use axum::extract::{FromRequest, Request};
use axum::middleware::{Next, from_fn};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use cordon_protocol::automation::events::{Poll, Polled, Resume};
use cordon_protocol::automation::panes::{Close, Find, Found, Open, Opened, Server, ServerChange};
use cordon_protocol::automation::wait::{StatusWait, StatusWaited, Wait, Waited};
use cordon_protocol::automation::*;
use cordon_protocol::{Error, ErrorCode};
use futures::StreamExt;
use http::{HeaderValue, StatusCode, header};
use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::{App, Named, Query};
use crate::panes::Asker;
use crate::{Daemon, auth};

const ESCAPED: &AsciiSet = &CONTROLS.add(b'%');
const MAX_REASON: usize = 2000;

type Reply<T> = Result<Json<T>, Refused>;

pub fn router() -> Router<Arc<Daemon>> {
    let for_owner = Router::new()
        .route("/servers", get(servers).post(add_server).delete(remove_server))
        .route("/servers/any", get(async |daemon: App| Json(daemon.panes.has_added_server())))
        .route("/open", post(open))
        .route("/close", post(close))
        .route_layer(from_fn(auth::owner_only));
    let operations = Router::new()
        .route("/panes", get(panes))
        .route("/source", get(source))
        .route("/find", post(find))
        .route("/reserve", post(reserve))
        .route("/execute", post(execute))
        .route("/operations/{generation}/{id}", get(status))
        .route("/wait", post(wait))
        .route("/wait/agent-status", post(wait_for_status))
        .route("/interactions", post(interactions));
    Router::new()
        .nest(BASE, operations.merge(for_owner))
        .route("/api/v1/tmux-servers/{server}/{generation}/interaction-events", get(events))
}

/// Gives the failures that all routes share this shape too.
pub async fn reshape(request: Request, next: Next) -> Response {
    if !request.uri().path().starts_with("/api/v1/") {
        return next.run(request).await;
    }
    let mut response = next.run(request).await;
    if let Some(Error { code, message }) =
        response.extensions_mut().remove().filter(|error: &Error| error.code != ErrorCode::Version)
    {
        let code = match code {
            ErrorCode::Unauthorized | ErrorCode::Forbidden => Code::OwnerRequired,
            ErrorCode::Invalid | ErrorCode::TooLarge | ErrorCode::NotFound => Code::InvalidRequest,
            _ => Code::ServerUnavailable,
        };
        response = Refused(code.because(message)).into_response();
    }
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

pub struct Refused(Fault);

impl From<Fault> for Refused {
    fn from(fault: Fault) -> Self {
        Self(fault)
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            Code::OwnerRequired => StatusCode::UNAUTHORIZED,
            Code::InvalidRequest => StatusCode::BAD_REQUEST,
            Code::InvalidTarget | Code::InvalidSource | Code::OperationUnavailable => StatusCode::CONFLICT,
            Code::Capacity => StatusCode::TOO_MANY_REQUESTS,
            Code::ServerUnavailable | Code::ResponseUnconfirmed => StatusCode::SERVICE_UNAVAILABLE,
        };
        let reason = &self.0.reason[..self.0.reason.floor_char_boundary(MAX_REASON)];
        let reason = utf8_percent_encode(reason, ESCAPED).to_string();
        (status, [(REASON_HEADER, reason)], Json(FaultBody { error: self.0 })).into_response()
    }
}

struct Body<T>(T);

impl<S: Sync + Send, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Refused;

    async fn from_request(request: Request, state: &S) -> Result<Self, Refused> {
        let bytes = bytes::Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|rejection| Code::InvalidRequest.because(rejection.body_text()))?;
        Ok(Self(parse(if bytes.is_empty() { b"{}" } else { &bytes })?))
    }
}

async fn panes(daemon: App, Asker(asker): Asker) -> Reply<Discovery> {
    Ok(Json(daemon.panes.discover(&asker).await?))
}

async fn source(daemon: App, Asker(asker): Asker) -> Reply<Source> {
    Ok(Json(Source { source: daemon.panes.source(&asker).await? }))
}

async fn find(daemon: App, Asker(asker): Asker, Body(Find { target }): Body<Find>) -> Reply<Found> {
    Ok(Json(daemon.panes.find(&asker, &target).await?))
}

async fn reserve(
    daemon: App,
    Asker(asker): Asker,
    Body(request): Body<Reserve>,
) -> Result<impl IntoResponse, Refused> {
    let handle = daemon.panes.reserve(&asker, &request.intent, request.origin).await?;
    Ok((StatusCode::CREATED, Json(Reserved { version: Version, handle })))
}

async fn execute(daemon: App, Asker(asker): Asker, Body(request): Body<Execute>) -> Reply<Executed> {
    Ok(Json(daemon.panes.execute(&asker, request, daemon.guard()).await?))
}

async fn status(daemon: App, Named((generation, operation_id)): Named<(Uuid, Uuid)>) -> Reply<Status> {
    Ok(Json(daemon.panes.status(Handle { generation, operation_id })?))
}

async fn wait(daemon: App, Asker(asker): Asker, Body(request): Body<Wait>) -> Reply<Waited> {
    Ok(Json(daemon.until_stopped(daemon.panes.wait(&asker, request)).await?))
}

async fn wait_for_status(
    daemon: App,
    Asker(asker): Asker,
    Body(request): Body<StatusWait>,
) -> Reply<StatusWaited> {
    Ok(Json(daemon.until_stopped(daemon.panes.wait_for_status(&asker, request)).await?))
}

async fn interactions(daemon: App, Asker(asker): Asker, Body(request): Body<Poll>) -> Reply<Polled> {
    Ok(Json(daemon.until_stopped(daemon.panes.poll(&asker, request)).await?))
}

#[derive(Deserialize)]
struct After {
    #[serde(default)]
    after: u64,
}

async fn events(
    daemon: App,
    Asker(asker): Asker,
    Named((server_id, generation)): Named<(String, Uuid)>,
    Query(After { after }): Query<After>,
) -> Result<impl IntoResponse, Refused> {
    let resume = Resume { server: ServerScope { server_id, generation }, cursor: after };
    let subscription = daemon.panes.subscribe(&asker, resume).await?;
    let frames = futures::stream::unfold(subscription, async |mut subscription| {
        let event = Event::default().json_data(subscription.next().await?).ok()?;
        Some((Ok::<_, Infallible>(event), subscription))
    });
    Ok(Sse::new(frames.take_until(daemon.stopping.clone().cancelled_owned()))
        .keep_alive(KeepAlive::default()))
}

async fn servers(daemon: App, Asker(asker): Asker) -> Reply<Vec<Server>> {
    Ok(Json(daemon.panes.list_servers(&asker).await?))
}

async fn add_server(daemon: App, Asker(asker): Asker, Body(change): Body<ServerChange>) -> Reply<Server> {
    Ok(Json(daemon.panes.add_server(&asker, change.socket).await?))
}

async fn remove_server(
    daemon: App,
    Asker(asker): Asker,
    Body(change): Body<ServerChange>,
) -> Reply<ServerChange> {
    Ok(Json(ServerChange { socket: Some(daemon.panes.remove_server(&asker, change.socket).await?) }))
}

async fn open(daemon: App, Asker(asker): Asker, Body(request): Body<Open>) -> Reply<Opened> {
    let opening = tokio::spawn(async move { daemon.channels.open_workspace(&asker.caller, request).await });
    Ok(Json(opening.await.map_err(|error| Fault::from(anyhow::Error::from(error)))??))
}

async fn close(daemon: App, Asker(asker): Asker, Body(Close { target }): Body<Close>) -> Reply<()> {
    Ok(Json(daemon.panes.close(&asker, &target).await?))
}
