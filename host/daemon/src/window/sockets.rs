//! The bridge's socket and the events', and what all of the window's have in common.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use cordon_protocol::window::{Event, FromWindow};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::PROTOCOLS;
use crate::Daemon;
use crate::routes::App;

const MAX_FRAME: usize = 8 << 20;

/// A busy log is announced no more often.
const AUDIT_EVERY: Duration = Duration::from_millis(200);

/// The socket ends with the daemon, and when the owner's token changes.
pub fn accept<F: Future<Output = Option<()>> + Send + 'static>(
    daemon: Arc<Daemon>,
    upgrade: WebSocketUpgrade,
    serve: impl FnOnce(Arc<Daemon>, WebSocket) -> F + Send + 'static,
) -> Response {
    let stopping = daemon.stopping.clone();
    let rotation = daemon.tokens.rotation();
    let upgrade = upgrade.protocols(PROTOCOLS).max_message_size(MAX_FRAME).read_buffer_size(8 << 10);
    upgrade.on_upgrade(async move |socket| {
        tokio::select! {
            _ = serve(daemon, socket) => {}
            () = stopping.cancelled() => {}
            () = rotation => {}
        }
    })
}

pub fn frame(message: &impl Serialize) -> Message {
    Message::text(serde_json::to_string(message).unwrap_or_default())
}

/// None for a frame that is malformed, or isn't text.
pub fn parse<T: DeserializeOwned>(message: &Message) -> Option<T> {
    let Message::Text(text) = message else { return None };
    serde_json::from_slice(&cordon_policy::text::without_lone_surrogates(text.as_bytes())).ok()
}

pub async fn bridge(daemon: App, upgrade: WebSocketUpgrade) -> Response {
    accept(daemon.0, upgrade, async |daemon, mut socket| {
        let FromWindow::Hello { client_id } = parse(&socket.recv().await?.ok()?)? else { return None };
        let mut connection = daemon.bridge.connect(client_id)?;
        loop {
            tokio::select! {
                message = connection.next() => socket.send(frame(&message?)).await.ok()?,
                message = socket.recv() => parse(&message?.ok()?).into_iter().for_each(|message| connection.hear(message)),
            }
        }
    })
}

pub async fn events(daemon: App, upgrade: WebSocketUpgrade) -> Response {
    accept(daemon.0, upgrade, async |daemon, mut socket| {
        let mut events = daemon.channels.events();
        let mut audited = daemon.audit.subscribe();
        let mut quiet_until = tokio::time::Instant::now();
        socket.send(frame(&Event::Ready)).await.ok()?;
        loop {
            let logged = async {
                tokio::time::sleep_until(quiet_until).await;
                audited.changed().await
            };
            tokio::select! {
                event = events.recv() => socket.send(frame(&event.ok()?)).await.ok()?,
                _ = logged => {
                    quiet_until = tokio::time::Instant::now() + AUDIT_EVERY;
                    socket.send(frame(&Event::Audit)).await.ok()?;
                }
                message = socket.recv() => drop(message?.ok()?),
            }
        }
    })
}
