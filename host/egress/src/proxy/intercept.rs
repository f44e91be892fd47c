//! Stands in for a secret's host. Each of the program's requests is then sent as a component's is.

use std::convert::Infallible;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use bytes::Bytes;
use cordon_policy::is_loopback_name;
use http::header::{CONTENT_LENGTH, CONTENT_TYPE, EXPECT, HeaderMap, TRANSFER_ENCODING, UPGRADE};
use http::{Request, Response, StatusCode, Uri};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Body, Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio_rustls::TlsAcceptor;
use url::Url;

use super::{Network, Proxy, Stream, authority, head};
use crate::secrets::CONNECTION_HEADERS;
use crate::{Clients, Failure, Reply, Scrubber, Sender};

/// The first byte of a TLS handshake, with which no HTTP request starts.
const HANDSHAKE: u8 = 22;

static CLIENTS: LazyLock<Clients> = LazyLock::new(Clients::default);

type Answer = Response<UnsyncBoxBody<Bytes, reqwest::Error>>;

impl Proxy {
    /// `asked` is the host as the program knows it, and `url` as the gate does.
    pub(super) async fn intercept(
        &self,
        mut client: BufReader<impl Stream>,
        asked: &Url,
        url: Url,
    ) -> Result<()> {
        let host = url.host_str().context("it names no host")?;
        let port = url.port_or_known_default().context("it names no port")?;
        if client.fill_buf().await?.first() != Some(&HANDSHAKE) {
            return self.serve_requests(client, Some(format!("http://{host}:{port}"))).await;
        }
        let mut names = vec![host.trim_end_matches('.'), asked.host_str().unwrap_or(host)];
        if is_loopback_name(host) {
            names.extend(["localhost", "127.0.0.1", "::1"]);
        }
        let names = names.into_iter().map(|name| name.trim_matches(['[', ']']).to_owned());
        let client = TlsAcceptor::from(authority::server_for(names.collect())?).accept(client).await?;
        self.serve_requests(client, Some(format!("https://{host}:{port}"))).await
    }

    /// All requests go to `origin`, whatever host they name, so that a secret reaches no other site at the same address.
    /// Without an origin, each request has a whole URL, as one to a proxy does.
    pub(super) async fn serve_requests(&self, client: impl Stream, origin: Option<String>) -> Result<()> {
        let origin = origin.as_deref();
        let service =
            service_fn(|request| async move { Ok::<_, Infallible>(self.exchange(request, origin).await) });
        Ok(http1::Builder::new()
            .auto_date_header(false)
            .serve_connection(TokioIo::new(client), service)
            .await?)
    }

    async fn exchange(&self, request: Request<Incoming>, origin: Option<&str>) -> Answer {
        let Network { gate, secrets, daemon_port, refused } = &self.network;
        let (mut head, body) = request.into_parts();
        head.uri = match self.whole_uri(&head.uri, origin) {
            Ok(uri) => uri,
            Err(error) => return explain(StatusCode::BAD_REQUEST, format!("{error:#}")),
        };
        if head
            .headers
            .get(UPGRADE)
            .is_some_and(|protocol| protocol.as_bytes().eq_ignore_ascii_case(b"websocket"))
        {
            let tried = format!("open a WebSocket to {}", head.uri.host().unwrap_or_default());
            let why = "its messages can't be checked for the secret; give the value with `env:` instead";
            return explain(StatusCode::FORBIDDEN, refused(gate.refuse(&tried, why)));
        }
        remove_connection_headers(&mut head.headers);
        head.headers.remove(EXPECT);

        let held = secrets.iter().filter(|(name, _)| gate.holds_secret(name));
        let scrubber = self.scrubber.get_or_init(|| Scrubber::new(held.map(|(_, secret)| &*secret.value)));
        let last_refusal = Mutex::new(String::new());
        let refused = &|refusal| *last_refusal.lock() = refused(refusal);
        let sender = Sender { gate, secrets, scrubber, daemon_port: *daemon_port, refused };
        let body = (!body.is_end_stream()).then(|| reqwest::Body::wrap(body));
        match sender.send(&CLIENTS, Request::from_parts(head, body)).await {
            Ok(response) => pass_on(response),
            Err(Failure::Refused) => explain(StatusCode::FORBIDDEN, last_refusal.lock().clone()),
            Err(Failure::BadUrl) => explain(StatusCode::BAD_REQUEST, "the URL is not valid".into()),
            Err(Failure::NoClient) => explain(StatusCode::BAD_GATEWAY, "Cordon can't set up HTTP".into()),
            Err(
                Failure::Certificate(cause) | Failure::NoAddress(cause) | Failure::Connection { cause, .. },
            ) => explain(StatusCode::BAD_GATEWAY, scrubber.text(cause)),
        }
    }

    fn whole_uri(&self, target: &Uri, origin: Option<&str>) -> Result<Uri> {
        let Some(origin) = origin else {
            return Ok(self.resolve_alias(&head::forwarded_url(&target.to_string())?)?.as_str().parse()?);
        };
        let path = target.path_and_query().map(|path| path.as_str()).filter(|path| path.starts_with('/'));
        Ok(format!("{origin}{}", path.context("the request has no path")?).parse()?)
    }
}

fn remove_connection_headers(headers: &mut HeaderMap) {
    if headers.contains_key(TRANSFER_ENCODING) {
        headers.remove(CONTENT_LENGTH);
    }
    for name in CONNECTION_HEADERS {
        headers.remove(name);
    }
}

/// Only the status, the headers and the body are passed on. The server's words after the status aren't scrubbed.
fn pass_on(response: Response<Reply>) -> Answer {
    let (head, reply) = response.into_parts();
    let frames = futures::stream::try_unfold(reply, |mut reply| async move {
        Ok(reply.next().await?.map(|data| (Frame::data(data), reply)))
    });
    let mut answer = Response::new(StreamBody::new(frames).boxed_unsync());
    *answer.status_mut() = head.status;
    *answer.headers_mut() = head.headers;
    remove_connection_headers(answer.headers_mut());
    answer
}

fn explain(status: StatusCode, why: String) -> Answer {
    let body = Full::from(why + "\n").map_err(|never| match never {}).boxed_unsync();
    let answer =
        Response::builder().status(status).header(CONTENT_TYPE, "text/plain; charset=utf-8").body(body);
    answer.expect("the status and the header are valid")
}
