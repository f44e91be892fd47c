//! Streamable HTTP, at `/mcp`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use futures::future::BoxFuture;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::streamable_http_server::{SessionId, SessionManager};
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use tokio_util::sync::DropGuard;

use super::Server;
use crate::Daemon;
use crate::routes::MAX_REQUEST;
use crate::tokens::Bearer;

/// An assistant may sit idle over lunch, and not all of them start a new session when theirs has ended.
const IDLE_SESSION: Duration = Duration::from_secs(12 * 3600);

/// The most sessions that one token may have. Many clients never close theirs.
const MAX_SESSIONS: usize = 128;

const SESSION_HEADER: &str = "mcp-session-id";
const VERSION_HEADER: &str = "mcp-protocol-version";

pub fn route(daemon: &Arc<Daemon>) -> impl Fn(Request) -> BoxFuture<'static, Response> + Clone + use<> {
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(IDLE_SESSION);
    // `Host` and `Origin` were checked with the token, as for every route.
    let config = StreamableHttpServerConfig::default()
        .with_max_request_body_bytes(MAX_REQUEST)
        .disable_allowed_hosts();

    let stopping = daemon.stopping.clone();
    let streams = config.cancellation_token.clone();
    let closing = streams.clone().drop_guard();
    tokio::spawn(streams.clone().run_until_cancelled_owned(async move {
        stopping.cancelled().await;
        tokio::time::sleep(crate::GRACE + Duration::from_millis(100)).await;
        streams.cancel();
    }));
    let daemon = daemon.clone();
    let sessions = Arc::new(sessions);
    let service =
        StreamableHttpService::new(move || Ok(Server::new(daemon.clone(), None)), sessions.clone(), config);
    let endpoint = Arc::new(Endpoint { service, sessions, held: Mutex::default(), _closing: closing });
    move |request| Box::pin(endpoint.clone().handle(request))
}

struct Endpoint {
    service: StreamableHttpService<Server, LocalSessionManager>,
    sessions: Arc<LocalSessionManager>,
    /// Each token's sessions, with the one used last at the end.
    held: Mutex<BTreeMap<Bearer, Vec<SessionId>>>,
    /// A workspace has an endpoint of its own, whose sessions end with it.
    _closing: DropGuard,
}

impl Endpoint {
    async fn handle(self: Arc<Self>, request: Request) -> Response {
        let Some(bearer) = request.extensions().get::<Bearer>().cloned() else {
            return StatusCode::UNAUTHORIZED.into_response();
        };
        let session =
            |headers: &HeaderMap| Some(SessionId::from(headers.get(SESSION_HEADER)?.to_str().ok()?));
        let named = session(request.headers());
        // Revision 2026-07-28 has no sessions, and ignores the header.
        let version = request.headers().get(VERSION_HEADER);
        let is_stateless = version.is_some_and(|version| version.as_bytes() >= b"2026-07-28".as_slice());
        if let Some(named) = named.as_ref().filter(|_| !is_stateless) {
            let mut held = self.held.lock();
            let sessions = held.entry(bearer.clone()).or_default();
            let Some(index) = sessions.iter().position(|session| session == named) else {
                return (StatusCode::NOT_FOUND, "there is no such session; initialize again").into_response();
            };
            sessions[index..].rotate_left(1);
        }
        let response = self.service.handle(request).await.into_response();
        if let Some(new) = session(response.headers()).filter(|new| named.as_ref() != Some(new)) {
            let oldest = {
                let mut held = self.held.lock();
                let sessions = held.entry(bearer).or_default();
                sessions.push(new);
                (sessions.len() > MAX_SESSIONS).then(|| sessions.remove(0))
            };
            if let Some(oldest) = oldest {
                let _ = self.sessions.close_session(&oldest).await;
            }
        }
        response
    }
}
