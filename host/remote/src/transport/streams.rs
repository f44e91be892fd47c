//! Reads the server's streams, and resumes one that breaks off.

use std::sync::Arc;
use std::time::Duration;

use http::{HeaderValue, Method};
use tokio::sync::mpsc;

use super::Transport;
use super::session::Session;
use crate::events::{End, EventStream};
use crate::fault::{Fault, LOGIN_REQUIRED, Result};
use crate::message::{Incoming, Outgoing};
use crate::web::{Request, Response};

/// The wait before reconnecting, unless the server names one. The TypeScript SDK waits as long.
const USUAL_RETRY: Duration = Duration::from_secs(1);
/// A server that names no wait at all must not make Cordon spin.
const SHORTEST_RETRY: Duration = Duration::from_millis(50);
/// After this many failures in a row to resume a request's stream, the caller is better served by an error.
const RESUME_ATTEMPTS: u32 = 3;
/// The standalone stream is tried for as long as the session lasts, with waits that double this many times.
const MAX_DOUBLINGS: u32 = 6;

/// A stream of the messages that belong to no request.
pub enum ServerStream {
    Standalone(Arc<Session>),
    /// On the older transport it carries the responses too, and the session ends with it.
    Sse(Box<EventStream>),
}

/// How far a stream has been read.
#[derive(Default)]
struct Cursor {
    last_event_id: Option<HeaderValue>,
    retry: Option<Duration>,
}

impl Cursor {
    async fn wait(&self, failures: u32) {
        let retry = self.retry.unwrap_or(USUAL_RETRY).max(SHORTEST_RETRY);
        tokio::time::sleep(retry.saturating_mul(1 << failures.min(MAX_DOUBLINGS))).await;
    }
}

impl Transport {
    /// Follows the latest of the streams. Returns only when the session can't go on.
    pub async fn listen(&self, mut streams: mpsc::UnboundedReceiver<ServerStream>) -> Fault {
        let mut current = None;
        loop {
            current = tokio::select! {
                next = streams.recv() => next,
                Some(fault) = self.follow(current.take()) => return fault,
            };
        }
    }

    async fn follow(&self, stream: Option<ServerStream>) -> Option<Fault> {
        match stream? {
            ServerStream::Standalone(session) => {
                self.follow_standalone(&session).await;
                None
            }
            ServerStream::Sse(mut events) => {
                let end = self.pass_on(&mut events, &mut Cursor::default(), None).await.err()?;
                Some(self.fault_for(end))
            }
        }
    }

    async fn follow_standalone(&self, session: &Session) {
        let mut cursor = Cursor::default();
        let mut failures = 0;
        loop {
            match self.open_stream(session, &cursor).await {
                Ok(reply) if reply.is_event_stream() => {
                    failures = 0;
                    if let Err(End::Flooded) = self.pass_on(&mut self.events(reply), &mut cursor, None).await
                    {
                        // Resuming would bring the same message again.
                        cursor.last_event_id = None;
                        failures = MAX_DOUBLINGS;
                    }
                }
                // A 409 means that the server has not yet seen the last connection close.
                Ok(reply) if matches!(reply.status.as_u16(), 408 | 409 | 429 | 500..) => failures += 1,
                // The server may have forgotten the event, and still offer the stream.
                Ok(_) if cursor.last_event_id.take().is_some() => failures += 1,
                // The server offers no such stream, or the session has expired and the next request will replace it.
                Ok(_) => return,
                Err(fault) if fault.code == LOGIN_REQUIRED => return,
                Err(_) => failures += 1,
            }
            cursor.wait(failures).await;
        }
    }

    /// Reads a request's stream up to its response. The request is never sent again, since it may have had its effect.
    pub(super) async fn await_response(
        &self,
        request: &Outgoing,
        session: &Session,
        reply: Response,
    ) -> Result<Incoming> {
        let mut cursor = Cursor::default();
        let mut events = self.events(reply);
        loop {
            let end = match self.pass_on(&mut events, &mut cursor, Some(request)).await {
                Ok(response) => {
                    events.finish();
                    return Ok(response);
                }
                Err(end) => end,
            };
            let can_resume = cursor.last_event_id.is_some() && request.stateless_version().is_none();
            if !can_resume || matches!(end, End::Flooded) {
                return Err(self.fault_for(end));
            }
            events = self.resume(session, &cursor).await.ok_or_else(|| self.fault_for(end))?;
        }
    }

    async fn resume(&self, session: &Session, cursor: &Cursor) -> Option<EventStream> {
        for failures in 0..RESUME_ATTEMPTS {
            cursor.wait(failures).await;
            match self.open_stream(session, cursor).await {
                Ok(reply) if reply.is_event_stream() => return Some(self.events(reply)),
                Ok(reply) if matches!(reply.status.as_u16(), 400 | 404 | 405) => break,
                _ => {}
            }
        }
        None
    }

    /// Writes the stream's messages, until the response to `request` comes or the stream ends.
    async fn pass_on(
        &self,
        events: &mut EventStream,
        cursor: &mut Cursor,
        request: Option<&Outgoing>,
    ) -> std::result::Result<Incoming, End> {
        loop {
            let event = events.next().await?;
            cursor.retry = event.retry.or(cursor.retry);
            if let Some(id) = &event.id {
                cursor.last_event_id = HeaderValue::try_from(id).ok().filter(|id| !id.is_empty());
            }
            if !event.is_message() {
                continue;
            }
            for message in Incoming::parse_batch(&event.data) {
                if request.is_some_and(|request| message.answers(request)) {
                    return Ok(message);
                }
                self.write(message.text).await;
            }
        }
    }

    async fn open_stream(&self, session: &Session, cursor: &Cursor) -> Result<Response> {
        let mut request = self.stream_request();
        request.headers.extend(session.headers());
        if let Some(id) = &cursor.last_event_id {
            request.headers.insert("last-event-id", id.clone());
        }
        self.endpoint.send(request).await
    }

    pub(super) fn stream_request(&self) -> Request {
        Request::new(Method::GET, &self.endpoint.remote.url, "text/event-stream")
    }

    pub(super) fn events(&self, reply: Response) -> EventStream {
        EventStream::new(reply, self.endpoint.remote.max_message())
    }

    fn fault_for(&self, end: End) -> Fault {
        let remote = &self.endpoint.remote;
        match end {
            End::Broken(fault) => fault,
            End::Flooded => remote.message_too_large(),
            End::Closed => Fault::new(format!("{} closed its stream before it answered", remote.host()))
                .advise("the server may have acted on the request, so check before you try again"),
        }
    }
}
