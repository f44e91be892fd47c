//! MCP over HTTP, in its three forms: stateless since 2026-07-28, with sessions before that, and the older HTTP+SSE.

mod exchange;
mod headers;
mod session;
mod sse;
mod stateless;
mod streams;

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::mpsc;

use self::headers::ToolHeaders;
use self::session::{Session, Setup};
use self::streams::ServerStream;
use crate::endpoint::Endpoint;
use crate::fault::Result;
use crate::message::{Incoming, Outgoing};
use crate::web;

/// A server only acknowledges a notification or a response, which takes no work. Requests have the client's own time limit.
const ACKNOWLEDGEMENT_PATIENCE: Duration = Duration::from_secs(30);

pub struct Transport {
    endpoint: Endpoint,
    output: mpsc::Sender<String>,
    /// Tells `listen` which stream carries the messages that belong to no request.
    streams: mpsc::UnboundedSender<ServerStream>,
    session: Mutex<Arc<Session>>,
    setup: Mutex<Setup>,
    /// Held while an expired session is replaced, so that requests that fail together share the new one.
    renewal: tokio::sync::Mutex<()>,
    tool_headers: Mutex<ToolHeaders>,
}

impl Transport {
    pub fn new(
        endpoint: Endpoint,
        output: mpsc::Sender<String>,
    ) -> (Self, mpsc::UnboundedReceiver<ServerStream>) {
        let (streams, receiver) = mpsc::unbounded_channel();
        let transport = Self {
            endpoint,
            output,
            streams,
            session: Mutex::default(),
            setup: Mutex::default(),
            renewal: tokio::sync::Mutex::default(),
            tool_headers: Mutex::default(),
        };
        (transport, receiver)
    }

    /// Sends one message, and writes what comes of it.
    pub async fn send(&self, message: &Outgoing) {
        let Some(id) = message.request_id() else {
            if let Err(fault) = self.notify(message, &self.session()).await {
                let fault = self.endpoint.scrub(fault.message);
                tracing::debug!("{} did not take a message: {fault}", self.endpoint.remote.identity.name);
            }
            return;
        };
        match self.request(message).await {
            Ok(Some(response)) => self.write(response.text).await,
            Ok(None) => {}
            Err(fault) => self.write(fault.as_response_to(id)).await,
        }
    }

    /// Gives none if the response will come on the server's own stream.
    async fn request(&self, request: &Outgoing) -> Result<Option<Incoming>> {
        if request.stateless_version().is_some() {
            self.request_statelessly(request).await
        } else if request.method() == "initialize" {
            self.initialize(request).await
        } else {
            self.request_in_session(request).await
        }
    }

    /// Sends a notification or a response.
    async fn notify(&self, message: &Outgoing, session: &Arc<Session>) -> Result<()> {
        let acknowledged = async {
            let mut response = self.endpoint.send(self.post(message, session)).await?;
            let body = response.error_text().await;
            if response.status.is_success() { Ok(()) } else { Err(self.endpoint.rejected(&response, body)) }
        };
        web::within(ACKNOWLEDGEMENT_PATIENCE, &self.endpoint.remote.url, acknowledged).await?;
        if message.method() == "notifications/initialized" && session.sse_endpoint.is_none() {
            let _ = self.streams.send(ServerStream::Standalone(Arc::clone(session)));
        }
        Ok(())
    }

    fn session(&self) -> Arc<Session> {
        Arc::clone(&self.session.lock())
    }

    /// All that reaches the client passes here, and so is scrubbed.
    async fn write(&self, line: String) {
        // It fails only when the writer has, which ends the relay.
        let _ = self.output.send(self.endpoint.scrub(line)).await;
    }
}
