//! The HTTP routes. Each is a thin face of one operation.

mod audit;
pub mod automation;
mod channels;
mod chats;
mod daemon;
mod extensions;
mod hooks;
mod installs;
mod journal;
mod logins;
mod memory;
mod secrets;
mod skills;
mod tools;
mod ui;

use std::sync::Arc;

use axum::extract::{DefaultBodyLimit, FromRequest, FromRequestParts, Request};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{any, delete, get, post, put};
use axum::{Json, Router};
use cordon_policy::Caller;
use cordon_protocol::daemon::handover;
use cordon_protocol::extension::INSTALLED_SET_ROUTE;
use cordon_protocol::ui::{COMMANDS_ROUTE, STATE_ROUTE};
use cordon_protocol::undo::{JOURNAL_ROUTE, UNDO_ROUTE};
use cordon_protocol::{Error, ErrorBody, ErrorCode};
use futures::StreamExt;
use http::request::Parts;
use http::{StatusCode, header};
use serde::de::DeserializeOwned;

use crate::{Daemon, auth, mcp, window};

/// The most bytes that one request may have, by any transport.
pub const MAX_REQUEST: usize = 32 << 20;

pub type App = axum::extract::State<Arc<Daemon>>;
/// Whom `auth` found the request to be from.
pub type Who = axum::Extension<Caller>;
pub type Reply<T> = Result<Json<T>, Failed>;

pub fn router(daemon: &Arc<Daemon>) -> Router {
    let for_owner = Router::new()
        .route("/api/extensions", get(extensions::list))
        .route(
            "/api/extensions/{name}",
            get(extensions::inspect).patch(extensions::change).delete(extensions::remove),
        )
        .route("/api/extensions/{name}/rollback", post(extensions::roll_back))
        .route("/api/extensions/{name}/changes", post(extensions::changes))
        .route(
            "/api/extensions/{name}/login",
            post(logins::begin).put(logins::finish).delete(logins::log_out),
        )
        .route("/api/extensions/{name}/wanted", get(extensions::wanted))
        .route("/api/extensions/{name}/trial", post(extensions::try_hook))
        .route(INSTALLED_SET_ROUTE, get(extensions::status))
        .route("/api/skills/sync", post(skills::sync))
        .route("/api/skills/set-up", post(skills::set_up))
        .route("/api/skills/{name}/scripts", get(skills::placements))
        .route("/api/containers/probe", post(skills::probe))
        .route("/api/secrets", get(secrets::list))
        .route("/api/secrets/{name}", put(secrets::set).delete(secrets::remove))
        .route("/api/tokens", post(daemon::token))
        .route("/api/built-ins", get(extensions::built_ins))
        .route("/api/guard/rules", get(hooks::rules))
        .route("/api/guard/rules/{rule}", put(hooks::set_rule))
        .route("/api/approvals/{id}", post(hooks::approve))
        .route("/api/memory/search", post(memory::search))
        .route("/api/memory/stats", get(memory::stats))
        .route("/api/memory/learnings", get(memory::learnings))
        .route("/api/memory/learnings/{id}", delete(memory::forget))
        .route("/api/memory/learnings/{id}/restore", post(memory::restore))
        .route("/api/memory/assess", post(memory::assess))
        .route("/api/memory/consolidate", post(memory::consolidate))
        .route("/api/memory/compile", post(memory::compile))
        .route("/api/memory/notes", get(memory::read_note).delete(memory::delete_note))
        .route(JOURNAL_ROUTE, get(journal::list))
        .route(UNDO_ROUTE, post(journal::undo))
        .route("/api/audit", get(audit::read))
        .merge(installs::router())
        .merge(channels::router())
        .merge(chats::router())
        .merge(window::owner_router())
        .route_layer(from_fn(auth::owner_only));
    let for_agents = Router::new()
        .route("/api/tools", get(tools::list))
        .route("/api/tools/{name}", post(tools::call))
        .route("/api/skills/{name}/run", post(skills::run))
        .route("/api/skills/{name}/stop", post(skills::stop))
        .route("/api/hooks/{assistant}", post(hooks::handle))
        .route("/api/guard/check", post(hooks::check))
        .route(COMMANDS_ROUTE, post(ui::run))
        .route(STATE_ROUTE, get(ui::state))
        .route(handover::ROUTE, post(mcp::stdio::accept))
        .route("/mcp", any(mcp::http::route(daemon)));
    let for_any_version = Router::new()
        .route("/api/daemon/stop", post(daemon::stop).route_layer(from_fn(auth::owner_only)))
        .route("/api/status", get(daemon::status))
        .route(handover::RESUME_ROUTE, post(mcp::stdio::accept));
    for_owner
        .merge(for_agents)
        .merge(automation::router())
        .fallback(async || Failed(Error::not_found("there is no such route")))
        .layer(from_fn(auth::same_version))
        .merge(for_any_version)
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn(read_whole))
        .layer(from_fn_with_state(daemon.clone(), auth::authenticate))
        .layer(from_fn(automation::reshape))
        .layer(from_fn(ui::reshape))
        .merge(window::public_router())
        .with_state(daemon.clone())
}

/// An oversized body is read to its end too, and dropped, so that the client gets its error and keeps its connection.
async fn read_whole(request: Request, next: Next) -> Result<Response, Failed> {
    let (head, body) = request.into_parts();
    let mut pieces = body.into_data_stream();
    let mut kept = Vec::new();
    let mut size = 0;
    while let Some(piece) = pieces.next().await {
        let piece = piece.map_err(|error| Error::invalid(format!("the request broke off: {error}")))?;
        size += piece.len();
        if size <= MAX_REQUEST {
            kept.extend_from_slice(&piece);
        }
    }
    if size > MAX_REQUEST {
        return Err(Error::new(ErrorCode::TooLarge, "a request may have at most 32MiB").into());
    }
    Ok(next.run(Request::from_parts(head, kept.into())).await)
}

/// Runs an operation that waits for the disk. It goes on to its end even if the client leaves.
async fn blocking<T: Send + 'static>(
    operation: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Reply<T> {
    Ok(Json(cordon_catalog::blocking(operation).await?))
}

pub struct Failed(Error);

impl<E: Into<Error>> From<E> for Failed {
    fn from(error: E) -> Self {
        Self(error.into())
    }
}

impl IntoResponse for Failed {
    fn into_response(self) -> Response {
        let status = match self.0.code {
            ErrorCode::Invalid => StatusCode::BAD_REQUEST,
            ErrorCode::Unauthorized => StatusCode::UNAUTHORIZED,
            ErrorCode::Forbidden => StatusCode::FORBIDDEN,
            ErrorCode::NotFound => StatusCode::NOT_FOUND,
            ErrorCode::Conflict | ErrorCode::Version => StatusCode::CONFLICT,
            ErrorCode::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            ErrorCode::Internal => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let challenge =
            (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (status, challenge, axum::Extension(self.0.clone()), Json(ErrorBody { error: self.0 }))
            .into_response()
    }
}

/// A JSON body, whatever its declared type. This and the next two fail as every route does.
pub struct Body<T>(pub T);

/// The variable part of the path.
struct Named<T>(T);

pub struct Query<T>(pub T);

impl<S: Sync + Send, T: DeserializeOwned> FromRequest<S> for Body<T> {
    type Rejection = Failed;

    async fn from_request(request: Request, state: &S) -> Result<Self, Failed> {
        let bytes = bytes::Bytes::from_request(request, state).await;
        let bytes = bytes.map_err(|rejection| Error::invalid(rejection.body_text()))?;
        let value = serde_json::from_slice(if bytes.is_empty() { b"{}" } else { &bytes });
        Ok(Self(value.map_err(|error| Error::invalid(format!("can't read the request: {error}")))?))
    }
}

impl<S: Sync + Send, T: DeserializeOwned + Send> FromRequestParts<S> for Named<T> {
    type Rejection = Failed;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Failed> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        Ok(Self(path.map_err(|rejection| Error::invalid(rejection.body_text()))?.0))
    }
}

impl<S: Sync + Send, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = Failed;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Failed> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        Ok(Self(query.map_err(|rejection| Error::invalid(rejection.body_text()))?.0))
    }
}
