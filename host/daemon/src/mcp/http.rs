//! Streamable HTTP, at `/mcp`.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use futures::future::BoxFuture;
use rmcp::transport::streamable_http_server::session::local::LocalSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::Server;
use crate::Daemon;
use crate::routes::MAX_REQUEST;

/// An assistant may sit idle over lunch, and not all of them start a new session when theirs has ended.
const IDLE_SESSION: Duration = Duration::from_secs(12 * 3600);

pub fn route(daemon: &Arc<Daemon>) -> impl Fn(Request) -> BoxFuture<'static, Response> + Clone + use<> {
    let mut sessions = LocalSessionManager::default();
    sessions.session_config.keep_alive = Some(IDLE_SESSION);
    // `Host` and `Origin` were checked with the token, as for every route.
    let config = StreamableHttpServerConfig::default()
        .with_max_request_body_bytes(MAX_REQUEST)
        .disable_allowed_hosts();

    let (stopping, streams) = (daemon.stopping.clone(), config.cancellation_token.clone());
    tokio::spawn(async move {
        stopping.cancelled().await;
        tokio::time::sleep(crate::GRACE + Duration::from_millis(100)).await;
        streams.cancel();
    });
    let daemon = daemon.clone();
    let service =
        StreamableHttpService::new(move || Ok(Server::new(daemon.clone(), None)), Arc::new(sessions), config);
    move |request| {
        let service = service.clone();
        Box::pin(async move { service.handle(request).await.into_response() })
    }
}
