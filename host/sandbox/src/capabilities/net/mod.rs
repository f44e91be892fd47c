//! `net` and `net-private`: outgoing `wasi:http`. Redirects go back to the guest, so each hop meets the gate.

mod clients;
mod secrets;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use cordon_policy::{Destination, Refusal};
use http::{Method, Request, Response, header};
use http_body::{Body, Frame};
use http_body_util::{BodyDataStream, BodyExt, StreamBody};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use url::Url;
use wasmtime::component::Linker;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use self::clients::Barred;
pub use self::clients::{Clients, http_client};
pub use self::secrets::secret_header;
use crate::Shared;
use crate::instance::State;
use crate::meter::{CurrentMeter, Meter};
use crate::scrub::Scrubber;

/// For each instance. Every one holds a socket and buffers outside the guest's memory limit.
const REQUESTS_AT_ONCE: usize = 16;

type Done = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)
}

pub struct Sender {
    shared: Arc<Shared>,
    meter: CurrentMeter,
    /// Made on the first request, since most calls send none.
    turns: Option<Arc<Semaphore>>,
}

impl Sender {
    pub fn new(shared: Arc<Shared>, meter: CurrentMeter) -> Self {
        Self { shared, meter, turns: None }
    }
}

impl WasiHttpHooks for Sender {
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _: Done,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Done), Error>> + Send> {
        let turns = self.turns.get_or_insert_with(|| Arc::new(Semaphore::new(REQUESTS_AT_ONCE))).clone();
        let exchange = Exchange {
            shared: self.shared.clone(),
            meter: self.meter.get(),
            options: options.unwrap_or_default(),
        };
        Box::new(async move {
            let turn = turns.acquire_owned().await.map_err(|_| Error::ConnectionLimitReached)?;
            Ok((exchange.run(request, turn).await?, Box::new(async { Ok(()) }) as Done))
        })
    }
}

struct Exchange {
    shared: Arc<Shared>,
    meter: Arc<Meter>,
    options: RequestOptions,
}

impl Exchange {
    async fn run(
        &self,
        request: Request<WasiBody>,
        turn: OwnedSemaphorePermit,
    ) -> Result<Response<WasiBody>, Error> {
        let profile = &self.meter.profile;
        let (mut head, body) = request.into_parts();
        // The gate and the client must read the same host, so both take it from this one parsed URL.
        let url = Url::parse(&head.uri.to_string()).map_err(|_| Error::HttpRequestUriInvalid)?;
        let destination = Destination::of(&url).ok_or(Error::HttpRequestUriInvalid)?;
        let reach =
            profile.gate.host(&destination, self.shared.machine.daemon_port()).map_err(|r| self.refuse(r))?;
        if head.method == Method::CONNECT || head.method == Method::TRACE {
            let tried = format!("send {} to {destination}", head.method);
            return Err(self.refuse(profile.gate.refuse(&tried, "no grant allows CONNECT or TRACE")));
        }
        let has_secret = secrets::add(&self.meter, &destination, &mut head.headers);

        let barred = |Barred(address)| profile.gate.address(&destination, reach, address).err();
        let client = self.shared.clients.choose(&url, &head.uri, reach).await.map_err(|error| {
            error
                .downcast()
                .ok()
                .and_then(barred)
                .map_or(Error::ConfigurationError, |refusal| self.refuse(refusal))
        })?;
        let mut outgoing = reqwest::Request::new(head.method, url);
        *outgoing.headers_mut() = head.headers;
        *outgoing.body_mut() =
            (!body.is_end_stream()).then(|| reqwest::Body::wrap_stream(BodyDataStream::new(body)));
        let patience = self
            .options
            .first_byte_timeout
            .map(|first| first.saturating_add(self.options.connect_timeout.unwrap_or_default()));
        let response = within(patience, client.execute(outgoing)).await?.map_err(|error| {
            match clients::cause::<Barred>(&error).copied().and_then(barred) {
                Some(refusal) => self.refuse(refusal),
                None => self.failed(&destination, error),
            }
        })?;

        let (mut head, body) = Response::from(response).into_parts();
        if has_secret
            && head.headers.get_all(header::CONTENT_ENCODING).iter().any(|coding| coding != "identity")
        {
            let why = "the reply is compressed, so it can't be checked for the secret";
            return Err(self.refuse(profile.gate.refuse(&format!("read a reply from {destination}"), why)));
        }
        secrets::scrub_headers(&profile.scrubber, &mut head.headers);
        let reply = Reply {
            body: Some(body),
            held: Vec::new(),
            scrubber: profile.scrubber.clone(),
            patience: self.options.between_bytes_timeout,
            _turn: turn,
        };
        let frames = futures::stream::try_unfold(reply, |mut reply| async move {
            Ok(reply.next().await?.map(|data| (Frame::data(data), reply)))
        });
        Ok(Response::from_parts(head, StreamBody::new(frames).boxed_unsync()))
    }

    fn refuse(&self, refusal: Refusal) -> Error {
        self.meter.refuse(refusal);
        Error::HttpRequestDenied
    }

    /// WASI's codes leave out the cause, so that goes in the log.
    fn failed(&self, destination: &Destination, error: reqwest::Error) -> Error {
        let code = if clients::cause::<rustls::Error>(&error).is_some() {
            Error::TlsCertificateError
        } else if clients::cause::<clients::Unresolved>(&error).is_some() {
            Error::DestinationNotFound
        } else if error.is_connect() {
            Error::ConnectionRefused
        } else {
            Error::ConnectionTerminated
        };
        let cause = anyhow::Error::from(error.without_url());
        self.meter.log.lock().keep(&self.meter, "net", &format!("{destination}: {cause:#}"));
        code
    }
}

/// A reply's body on its way to the guest, without trailers.
struct Reply {
    body: Option<reqwest::Body>,
    /// The end of what has arrived, which the next piece may complete to a secret. It is held back whatever
    /// it contains, or the timing would tell a guest when it had guessed a secret's start.
    held: Vec<u8>,
    scrubber: Scrubber,
    patience: Option<Duration>,
    _turn: OwnedSemaphorePermit,
}

impl Reply {
    async fn next(&mut self) -> Result<Option<Bytes>, Error> {
        while let Some(body) = &mut self.body {
            let Some(frame) = within(self.patience, body.frame()).await? else {
                self.body = None;
                break;
            };
            let Ok(data) = frame.map_err(|_| Error::HttpResponseIncomplete)?.into_data() else { continue };
            if self.scrubber.is_idle() {
                return Ok(Some(data));
            }
            self.held.extend_from_slice(&data);
            self.scrubber.bytes(&mut self.held);
            if let Some(safe @ 1..) = self.held.len().checked_sub(self.scrubber.overlap()) {
                let rest = self.held.split_off(safe);
                return Ok(Some(std::mem::replace(&mut self.held, rest).into()));
            }
        }
        Ok((!self.held.is_empty()).then(|| std::mem::take(&mut self.held).into()))
    }
}

async fn within<T>(patience: Option<Duration>, work: impl Future<Output = T>) -> Result<T, Error> {
    match patience {
        Some(patience) => {
            tokio::time::timeout(patience, work).await.map_err(|_| Error::ConnectionReadTimeout)
        }
        None => Ok(work.await),
    }
}
