//! What only the window uses: its page, its sign-in and its sockets.

mod page;
mod sign_in;
mod sockets;
mod terminal;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, Request};
use axum::middleware::{Next, from_fn};
use axum::response::{Redirect, Response};
use axum::routing::{get, post};

pub use self::sign_in::Links;
use crate::routes::Failed;
use crate::{Daemon, auth};

/// A WebSocket's subprotocols. The second is the original's.
pub const PROTOCOLS: [&str; 2] = ["cordon", "loop"];

pub fn owner_router() -> Router<Arc<Daemon>> {
    Router::new()
        .route("/api/window/links", post(sign_in::make_link))
        .route("/api/ws/ui", get(sockets::bridge))
        .route("/api/ws/events", get(sockets::events))
        .route("/api/ws/terminal", get(terminal::open))
}

/// These need no token, and hold nothing of the user's.
pub fn public_router() -> Router<Arc<Daemon>> {
    let check_origin = async |request: Request, next: Next| -> Result<Response, Failed> {
        auth::check_origin(request.headers())?;
        Ok(next.run(request).await)
    };
    Router::new()
        .route("/window", get(async || Redirect::temporary("/window/")))
        .route("/window/", get(page::index))
        .route("/window/session", post(sign_in::sign_in))
        .route("/window/{name}", get(page::asset))
        .route_layer(DefaultBodyLimit::max(1024))
        .route_layer(from_fn(check_origin))
}
