//! One HTTP request of a component's, or of a program's to a secret's host. Redirects go back to the guest, so each hop meets the gate.

use bytes::Bytes;
use cordon_policy::{Destination, Gate, Refusal};
use http::{Method, Request, Response, header};
use http_body_util::BodyExt;
use url::Url;

use crate::address::Unreachable;
use crate::clients::cause;
use crate::swap::{NotSwapped, Swap};
use crate::{Clients, Scrubber, Secrets, secrets};

/// An extension, as far as its requests are concerned.
pub struct Sender<'a> {
    pub gate: &'a Gate,
    /// The gate decides which are sent.
    pub secrets: &'a Secrets,
    pub scrubber: &'a Scrubber,
    pub daemon_port: u16,
    /// Hears each refusal, also of a secret that the request then goes without.
    pub refused: &'a (dyn Fn(Refusal) + Sync),
}

/// The last three come with the destination and the cause, for the log.
#[derive(Debug)]
pub enum Failure {
    BadUrl,
    Refused,
    NoClient,
    Certificate(String),
    NoAddress(String),
    Connection { was_made: bool, cause: String },
}

/// A reply's body with its secrets masked, and without trailers.
pub struct Reply {
    body: Option<reqwest::Body>,
    /// The end of what has arrived, which the next piece may complete to a secret.
    held: Vec<u8>,
    scrubber: Scrubber,
}

impl Sender<'_> {
    pub async fn send(
        &self,
        clients: &Clients,
        request: Request<Option<reqwest::Body>>,
    ) -> Result<Response<Reply>, Failure> {
        let (mut head, mut body) = request.into_parts();
        // The gate and the client must read the same host, so both take it from this one parsed URL.
        let mut url = Url::parse(&head.uri.to_string()).map_err(|_| Failure::BadUrl)?;
        let destination = Destination::of(&url).ok_or(Failure::BadUrl)?;
        let reach = self.gate.host(&destination, self.daemon_port).map_err(|refusal| self.refuse(refusal))?;
        if head.method == Method::CONNECT || head.method == Method::TRACE {
            let tried = format!("send {} to {destination}", head.method);
            return Err(self.refuse(self.gate.refuse(&tried, "no grant allows CONNECT or TRACE")));
        }
        let mut has_secret = false;
        if let Some(mut swap) = Swap::at(&destination, self.gate, self.secrets) {
            body = swap.request(&mut url, &mut head.headers, body).await.map_err(|error| match error {
                NotSwapped::Refused(refusal) => self.refuse(refusal),
                other => Failure::Connection { was_made: true, cause: format!("{destination}: {other}") },
            })?;
            has_secret = swap.has_swapped;
        }
        has_secret |= secrets::add(self, &destination, &mut head.headers);
        // The host may have kept a secret from an earlier request.
        if secrets::is_bound(self.gate, self.secrets, &destination) {
            secrets::ask_for_whole_plain_reply(&mut head.headers);
        }

        let barred = |unreachable: Option<&Unreachable>| match unreachable? {
            Unreachable::Barred(address) => {
                Some(self.refuse(self.gate.address(&destination, reach, *address).err()?))
            }
            Unreachable::Unresolved(_) => None,
        };
        let client = clients.choose(&url, &head.uri, reach).await;
        let client = client.map_err(|error| barred(error.downcast_ref()).unwrap_or(Failure::NoClient))?;
        let mut outgoing = reqwest::Request::new(head.method, url);
        *outgoing.headers_mut() = head.headers;
        *outgoing.body_mut() = body;
        let response = client.execute(outgoing).await;
        let response = response
            .map_err(|error| barred(cause(&error)).unwrap_or_else(|| failure(&destination, error)))?;

        let (mut head, body) = Response::from(response).into_parts();
        if has_secret
            && head.headers.get_all(header::CONTENT_ENCODING).iter().any(|coding| coding != "identity")
        {
            let why = "the reply is compressed, so it can't be checked for the secret";
            return Err(self.refuse(self.gate.refuse(&format!("read a reply from {destination}"), why)));
        }
        secrets::scrub_headers(self.scrubber, &mut head.headers);
        Ok(Response::from_parts(
            head,
            Reply { body: Some(body), held: Vec::new(), scrubber: self.scrubber.clone() },
        ))
    }

    fn refuse(&self, refusal: Refusal) -> Failure {
        (self.refused)(refusal);
        Failure::Refused
    }
}

fn failure(destination: &Destination, error: reqwest::Error) -> Failure {
    let is_certificate = cause::<rustls::Error>(&error).is_some();
    let has_no_address = cause::<Unreachable>(&error).is_some();
    let was_made = !error.is_connect();
    let cause = format!("{destination}: {:#}", anyhow::Error::from(error.without_url()));
    match (is_certificate, has_no_address) {
        (true, _) => Failure::Certificate(cause),
        (_, true) => Failure::NoAddress(cause),
        _ => Failure::Connection { was_made, cause },
    }
}

impl Reply {
    /// Waits for the next piece from the server, and gives what is safe to pass on by then, which may be nothing.
    /// Gives none at the end.
    pub async fn next(&mut self) -> reqwest::Result<Option<Bytes>> {
        let Some(body) = &mut self.body else { return Ok(None) };
        let Some(frame) = body.frame().await.transpose()? else {
            self.body = None;
            return Ok(Some(std::mem::take(&mut self.held).into()));
        };
        let data = frame.into_data().unwrap_or_default();
        if self.scrubber.is_idle() {
            return Ok(Some(data));
        }
        self.held.extend_from_slice(&data);
        self.scrubber.bytes(&mut self.held);
        let rest = self.held.split_off(self.held.len() - self.scrubber.undecided(&self.held));
        Ok(Some(std::mem::replace(&mut self.held, rest).into()))
    }
}
