//! The HTTP+SSE transport of 2024-11-05. The server sends all on one stream, whose first event says where to POST.

use std::time::Duration;

use super::Transport;
use super::session::Session;
use super::streams::ServerStream;
use crate::events::EventStream;
use crate::fault::{Fault, Result};
use crate::web;

/// Such a server names its endpoint at once. Any other stream at the URL may stay silent for ever.
const ENDPOINT_PATIENCE: Duration = Duration::from_secs(10);

impl Transport {
    /// Gives none if the server doesn't speak this transport.
    pub(super) async fn open_sse_session(&self) -> Result<Option<Session>> {
        let Ok(found) = tokio::time::timeout(ENDPOINT_PATIENCE, self.find_endpoint()).await else {
            return Ok(None);
        };
        let Some((endpoint, events)) = found? else { return Ok(None) };
        let remote = &self.endpoint.remote;
        let endpoint =
            remote.url.join(endpoint.trim()).ok().filter(|url| web::is_same_origin(url, &remote.url));
        if endpoint.is_none() {
            return Err(Fault::new(format!("{} wants its messages sent to another origin", remote.host()))
                .advise("Cordon sends them only to the origin that was installed"));
        }
        let _ = self.streams.send(ServerStream::Sse(Box::new(events)));
        Ok(Some(Session { sse_endpoint: endpoint, ..Session::default() }))
    }

    async fn find_endpoint(&self) -> Result<Option<(String, EventStream)>> {
        let reply = self.endpoint.send(self.stream_request()).await?;
        if !reply.is_event_stream() {
            return Ok(None);
        }
        let mut events = self.events(reply);
        while let Ok(event) = events.next().await {
            if event.name == "endpoint" {
                return Ok(Some((event.data, events)));
            }
        }
        Ok(None)
    }
}
