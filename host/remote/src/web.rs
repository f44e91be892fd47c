//! One HTTP request through `cordon-egress`, with its redirects.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use bytes::Bytes;
use cordon_egress::{Failure, Reply, Scrubber, Sender};
use cordon_policy::{Destination, Gate, Refusal, SecretName, text};
use cordon_protocol::secret::Secret;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use parking_lot::Mutex;
use serde_json::Value;
use url::{Position, Url};

use crate::Remote;
use crate::fault::{Fault, Result};

/// Servers redirect once, to add or drop a slash, so a longer chain is a loop.
const MAX_REDIRECTS: usize = 5;
/// An error's body is read only to quote its start or to find a JSON-RPC error in it.
const MAX_ERROR_BODY: usize = 64 << 10;
const ERROR_BODY_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Option<Bytes>,
}

impl Request {
    pub fn new(method: Method, url: &Url, accept: &'static str) -> Self {
        let headers = HeaderMap::from_iter([(header::ACCEPT, HeaderValue::from_static(accept))]);
        Self { method, url: url.clone(), headers, body: None }
    }

    pub fn with_body(mut self, content_type: &'static str, body: impl Into<Bytes>) -> Self {
        self.headers.insert(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
        self.body = Some(body.into());
        self
    }
}

/// Nothing in it is scrubbed yet. Whole messages are scrubbed later, with the tokens that are known by then.
pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub host: String,
    body: Reply,
}

/// Follows redirects only within the origin, since the request may carry credentials.
pub async fn send(
    remote: &Remote,
    gate: &Gate,
    secrets: &BTreeMap<SecretName, Secret>,
    mut request: Request,
) -> Result<Response> {
    for _ in 0..=MAX_REDIRECTS {
        let response = send_once(remote, gate, secrets, request.clone()).await?;
        let location = response.header(header::LOCATION).and_then(|location| request.url.join(location).ok());
        match location.filter(|_| matches!(response.status.as_u16(), 301 | 302 | 307 | 308)) {
            None => return Ok(response),
            Some(target) if is_same_origin(&target, &request.url) => request.url = target,
            Some(target) => {
                let target = text::line(&target.origin().ascii_serialization(), 300);
                let cause = format!("{} redirects to {target}, which is another origin", response.host);
                return Err(Fault::new(cause).advise("if the server has moved, install it from its new URL"));
            }
        }
    }
    Err(Fault::new(format!("{} redirects in a loop", host_of(&request.url))).advise("check the server's URL"))
}

async fn send_once(
    remote: &Remote,
    gate: &Gate,
    secrets: &BTreeMap<SecretName, Secret>,
    request: Request,
) -> Result<Response> {
    let host = host_of(&request.url);
    let target = with_literal_loopback(&request.url);
    let mut outgoing = http::Request::new(request.body.map(Into::into));
    *outgoing.method_mut() = request.method;
    *outgoing.uri_mut() = target.as_str().parse().map_err(|_| explain(Failure::BadUrl, &host, None))?;
    *outgoing.headers_mut() = request.headers;
    if let (true, Ok(named)) = (target != request.url, HeaderValue::try_from(&host)) {
        outgoing.headers_mut().insert(header::HOST, named);
    }

    let last_refusal = Mutex::new(None);
    let refused = |refusal: Refusal| {
        *last_refusal.lock() = Some(refusal.clone());
        (remote.refused)(refusal);
    };
    let scrubber = Scrubber::new(std::iter::empty());
    let sender =
        Sender { gate, secrets, scrubber: &scrubber, daemon_port: remote.daemon_port, refused: &refused };
    let sent = sender.send(&remote.clients, outgoing).await;
    let (head, body) =
        sent.map_err(|failure| explain(failure, &host, last_refusal.lock().take()))?.into_parts();
    Ok(Response { status: head.status, headers: head.headers, host, body })
}

fn explain(failure: Failure, host: &str, refusal: Option<Refusal>) -> Fault {
    match failure {
        Failure::Refused => {
            Fault::new(refusal.map_or("the request was refused".into(), |why| why.to_string()))
        }
        Failure::BadUrl => Fault::new(format!("the URL at {host} is not a valid http or https URL")),
        Failure::NoClient => Fault::new("can't set up HTTP").advise("the daemon's log says why"),
        Failure::Certificate(cause) => Fault::new(format!("can't make a secure connection to {cause}"))
            .advise("check the URL's scheme, and that the system trusts the server's certificate"),
        Failure::NoAddress(cause) => {
            Fault::new(format!("can't find {cause}")).advise("check the URL and your network")
        }
        Failure::Connection { was_made: false, cause } => Fault::new(format!("can't connect to {cause}"))
            .advise("check the URL, and that the server is running"),
        Failure::Connection { was_made: true, cause } => {
            Fault::new(format!("lost the connection to {cause}"))
                .advise("the server may have acted on the request, so check before you try again")
        }
    }
}

impl Response {
    pub fn header(&self, name: impl header::AsHeaderName) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn is_event_stream(&self) -> bool {
        let media_type = self.header(header::CONTENT_TYPE).and_then(|value| value.split(';').next());
        self.status.is_success()
            && media_type.is_some_and(|name| name.trim().eq_ignore_ascii_case("text/event-stream"))
    }

    /// The next piece of the body, or none at its end.
    pub async fn next(&mut self) -> Result<Option<Bytes>> {
        self.body.next().await.map_err(|error| {
            let cause = format!("{}: {:#}", self.host, anyhow::Error::from(error.without_url()));
            explain(Failure::Connection { was_made: true, cause }, &self.host, None)
        })
    }

    /// Gives none if the body is longer than `limit`.
    pub async fn text(&mut self, limit: usize) -> Result<Option<String>> {
        let mut body = Vec::new();
        while let Some(piece) = self.next().await? {
            if body.len() + piece.len() > limit {
                return Ok(None);
            }
            body.extend_from_slice(&piece);
        }
        Ok(Some(String::from_utf8_lossy(&body).into_owned()))
    }

    /// The start of a failure's body. One that is endless, stalls or breaks off doesn't hide the failure itself.
    pub async fn error_text(&mut self) -> String {
        let mut body = Vec::new();
        let read = async {
            while let (true, Ok(Some(piece))) = (body.len() < MAX_ERROR_BODY, self.next().await) {
                body.extend_from_slice(&piece);
            }
        };
        let _ = tokio::time::timeout(ERROR_BODY_PATIENCE, read).await;
        String::from_utf8_lossy(&body).into_owned()
    }
}

/// A colon and what a scrubbed body says, or nothing if it says nothing.
pub fn last_words(body: &str) -> String {
    let json: Value = serde_json::from_str(body).unwrap_or_default();
    let fields = ["/error/message", "/error_description", "/message", "/error"];
    let words = fields.iter().find_map(|field| json.pointer(field)?.as_str()).unwrap_or(body);
    if words.trim().is_empty() { String::new() } else { format!(": {}", text::line(words.trim(), 300)) }
}

pub async fn within<T>(patience: Duration, url: &Url, work: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::time::timeout(patience, work).await.unwrap_or_else(|_| {
        let cause = format!("{} did not answer within {}s", host_of(url), patience.as_secs());
        Err(Fault::new(cause).advise("try again later"))
    })
}

pub fn host_of(url: &Url) -> String {
    url[Position::BeforeHost..Position::AfterPort].to_owned()
}

/// The gate opens this machine only to a literal address, but servers on it commonly call themselves `localhost`.
fn with_literal_loopback(url: &Url) -> Url {
    let mut url = url.clone();
    if url.host_str() == Some("localhost") {
        let _ = url.set_ip_host(Ipv4Addr::LOCALHOST.into());
    }
    url
}

/// Where a request to this URL goes. None unless it is an `http` or `https` URL.
pub fn destination_of(url: &Url) -> Option<Destination> {
    Destination::of(&with_literal_loopback(url))
}

pub fn is_same_origin(one: &Url, other: &Url) -> bool {
    destination_of(one).is_some_and(|destination| Some(destination) == destination_of(other))
}

pub fn is_loopback(destination: &Destination) -> bool {
    destination.literal().is_some_and(|address| address.is_loopback())
}
