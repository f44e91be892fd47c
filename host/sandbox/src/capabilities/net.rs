//! `net` and `net-private`: outgoing `wasi:http`.

use std::sync::Arc;
use std::time::Duration;

use cordon_egress::Failure;
use http::{Request, Response};
use http_body::{Body, Frame};
use http_body_util::{BodyDataStream, BodyExt, StreamBody};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use wasmtime::component::Linker;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use crate::Shared;
use crate::instance::State;
use crate::meter::{CurrentMeter, Meter};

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
        let sender = cordon_egress::Sender {
            gate: &profile.gate,
            secrets: &profile.secrets,
            scrubber: &profile.scrubber,
            daemon_port: self.shared.machine.daemon_port(),
            refused: &|refusal| self.meter.refuse(refusal),
        };
        let request = request.map(|body| {
            (!body.is_end_stream()).then(|| reqwest::Body::wrap_stream(BodyDataStream::new(body)))
        });
        let RequestOptions { first_byte_timeout, connect_timeout, between_bytes_timeout, .. } = self.options;
        let patience =
            first_byte_timeout.map(|first| first.saturating_add(connect_timeout.unwrap_or_default()));
        let response = within(patience, sender.send(&self.shared.clients, request)).await?;
        let (head, reply) = response.map_err(|failure| self.code_for(failure))?.into_parts();
        // The turn is held for as long as the body is.
        let frames = futures::stream::try_unfold((reply, turn), move |(mut reply, turn)| async move {
            loop {
                match within(between_bytes_timeout, reply.next())
                    .await?
                    .map_err(|_| Error::HttpResponseIncomplete)?
                {
                    Some(data) if data.is_empty() => {}
                    data => return Ok(data.map(|data| (Frame::data(data), (reply, turn)))),
                }
            }
        });
        Ok(Response::from_parts(head, StreamBody::new(frames).boxed_unsync()))
    }

    /// WASI's codes leave out the cause, so that goes in the log.
    fn code_for(&self, failure: Failure) -> Error {
        let (code, cause) = match failure {
            Failure::BadUrl => return Error::HttpRequestUriInvalid,
            Failure::Refused => return Error::HttpRequestDenied,
            Failure::NoClient => return Error::ConfigurationError,
            Failure::Certificate(cause) => (Error::TlsCertificateError, cause),
            Failure::NoAddress(cause) => (Error::DestinationNotFound, cause),
            Failure::Connection { was_made: false, cause } => (Error::ConnectionRefused, cause),
            Failure::Connection { cause, .. } => (Error::ConnectionTerminated, cause),
        };
        self.meter.log.lock().keep(&self.meter, "net", &cause);
        code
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
