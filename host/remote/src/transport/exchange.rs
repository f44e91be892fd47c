//! One request's POST, and its reply as JSON or as a stream.

use http::{HeaderValue, Method, StatusCode};

use super::Transport;
use super::session::{SESSION_ID, Session};
use crate::fault::{Fault, Result};
use crate::message::{Incoming, Outgoing};
use crate::web::{self, Request, Response};

pub const HEADER_MISMATCH: i64 = -32020;
const METHOD_NOT_FOUND: i64 = -32601;
/// The errors by which a client knows a stateless server: a header mismatch, a missing capability, an unsupported revision.
const STATELESS_ERRORS: [i64; 3] = [HEADER_MISMATCH, -32021, -32022];

pub enum Outcome {
    Answered {
        response: Incoming,
        session_id: Option<HeaderValue>,
    },
    /// The response will come on the server's own stream.
    Accepted,
    /// The server did not act on the request, because it no longer knows the session.
    SessionExpired(Fault),
    /// The URL takes no such POST, as with a server on the older transport.
    NotStreamable(Fault),
}

impl Outcome {
    /// For a caller that has no other way left to try.
    pub fn into_response(self) -> Result<Option<Incoming>> {
        match self {
            Self::Answered { response, .. } => Ok(Some(response)),
            Self::Accepted => Ok(None),
            Self::SessionExpired(fault) | Self::NotStreamable(fault) => Err(fault),
        }
    }
}

impl Transport {
    pub(super) fn post(&self, message: &Outgoing, session: &Session) -> Request {
        let url = session.sse_endpoint.as_ref().unwrap_or(&self.endpoint.remote.url);
        let mut post = Request::new(Method::POST, url, "application/json, text/event-stream")
            .with_body("application/json", message.text.clone());
        post.headers.extend(session.headers());
        post.headers.extend(self.tool_headers.lock().mirror(message));
        post
    }

    /// Writes the messages that come before the response, and leaves the response to the caller.
    pub(super) async fn exchange(&self, request: &Outgoing, session: &Session) -> Result<Outcome> {
        let mut reply = self.endpoint.send(self.post(request, session)).await?;
        if !reply.status.is_success() {
            return self.read_failure(request, session, reply).await;
        }
        if reply.status == StatusCode::ACCEPTED || session.sse_endpoint.is_some() {
            // Only a connection that was read to its end can serve another request.
            reply.error_text().await;
            return Ok(Outcome::Accepted);
        }
        let session_id = reply.headers.get(SESSION_ID).cloned();
        let response = if reply.is_event_stream() {
            // The stream of `initialize` is resumed in the session that it has just begun.
            let session = Session { id: session.id.clone().or(session_id.clone()), ..session.clone() };
            self.await_response(request, &session, reply).await?
        } else {
            self.read_json(request, reply).await?
        };
        Ok(Outcome::Answered { response, session_id })
    }

    async fn read_json(&self, request: &Outgoing, mut reply: Response) -> Result<Incoming> {
        let remote = &self.endpoint.remote;
        let body = reply.text(remote.max_message()).await?.ok_or_else(|| remote.message_too_large())?;
        let (mut responses, others): (Vec<_>, Vec<_>) =
            Incoming::parse_batch(&body).into_iter().partition(|message| message.answers(request));
        let Some(response) = responses.pop() else {
            let words = web::last_words(&self.endpoint.scrub(body));
            return Err(Fault::new(format!(
                "{} sent no MCP response to {}{words}",
                reply.host,
                request.method()
            ))
            .advise("check that the URL is the server's MCP endpoint, which often ends in /mcp or /sse"));
        };
        for message in others {
            self.write(message.text).await;
        }
        Ok(response)
    }

    async fn read_failure(
        &self,
        request: &Outgoing,
        session: &Session,
        mut reply: Response,
    ) -> Result<Outcome> {
        let body = reply.error_text().await;
        let message = Incoming::parse(&body);
        let code = message.error_code();
        let status = reply.status.as_u16();
        // The specification asks for a 404. Servers that follow the TypeScript SDK's examples send a 400 that names the session.
        let is_expired = session.id.is_some()
            && (status == 404 && code != Some(METHOD_NOT_FOUND)
                || status == 400 && body.to_lowercase().contains("session"));
        if is_expired {
            return Ok(Outcome::SessionExpired(self.endpoint.rejected(&reply, body)));
        }
        if code.is_some() && message.answers(request) {
            return Ok(Outcome::Answered { response: message, session_id: None });
        }
        if code.is_some_and(|code| STATELESS_ERRORS.contains(&code)) {
            // An error in the headers is found before the body is read, so it may lack the request's id.
            let response = serde_json::json!({ "jsonrpc": "2.0", "id": request.request_id(), "error": message.json()["error"] });
            return Ok(Outcome::Answered {
                response: Incoming::parse(&response.to_string()),
                session_id: None,
            });
        }
        let fault = self.endpoint.rejected(&reply, body);
        if matches!(status, 400 | 404 | 405) { Ok(Outcome::NotStreamable(fault)) } else { Err(fault) }
    }
}
