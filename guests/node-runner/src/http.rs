//! Requests, over `wasi:http`. Nothing here blocks: the layer's event loop advances each exchange in turn.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;

use rquickjs::convert::List;
use rquickjs::{Ctx, IntoJs, Object, Result, Value};
use wasip2::http::outgoing_handler;
use wasip2::http::types::{
    ErrorCode, Fields, FutureIncomingResponse, IncomingBody, Method, OutgoingBody, OutgoingRequest, Scheme,
};
use wasip2::io::poll::Pollable;
use wasip2::io::streams::{InputStream, OutputStream, StreamError};

use crate::ahead::require_run;
use crate::bindings::{Bytes, CHUNK, define, slice, throw};

/// WASI's name for an error.
type Failure = &'static str;

const MALFORMED: Failure = "HTTP-request-URI-invalid";

/// WASI wants a stream dropped before its body, so fields are in that order.
enum Exchange {
    Asking { upload: Option<Upload>, response: FutureIncomingResponse },
    Reading { stream: InputStream, _body: IncomingBody },
}

struct Upload {
    stream: OutputStream,
    body: OutgoingBody,
    bytes: Vec<u8>,
    sent: usize,
}

enum Progress {
    None,
    Head { status: u16, headers: Vec<(String, Vec<u8>)> },
    Data(Vec<u8>),
    End,
}

thread_local! {
    static EXCHANGES: RefCell<BTreeMap<u32, Exchange>> = const { RefCell::new(BTreeMap::new()) };
    static LAST_ID: Cell<u32> = const { Cell::new(0) };
}

pub fn install<'js>(_: &Ctx<'js>, system: &Object<'js>) -> Result<()> {
    define(system, "startExchange", start)?;
    define(system, "advanceExchange", advance)?;
    define(system, "endExchange", |id: u32| drop(EXCHANGES.with_borrow_mut(|all| all.remove(&id))))
}

pub fn subscribe_to_all() -> Vec<Pollable> {
    EXCHANGES.with_borrow(|all| {
        let mut awaited = Vec::new();
        for exchange in all.values() {
            match exchange {
                Exchange::Asking { upload, response } => {
                    awaited.push(response.subscribe());
                    awaited.extend(upload.as_ref().map(|upload| upload.stream.subscribe()));
                }
                Exchange::Reading { stream, .. } => awaited.push(stream.subscribe()),
            }
        }
        awaited
    })
}

fn start<'js>(ctx: Ctx<'js>, outgoing: Object<'js>) -> Result<u32> {
    require_run();
    let text = |name: &str| outgoing.get::<_, String>(name);
    let headers: Vec<List<(String, String)>> = outgoing.get("headers")?;
    // A header's characters are its bytes.
    let headers: Vec<_> = headers
        .into_iter()
        .map(|List((name, value))| (name, value.chars().map(|c| c as u8).collect()))
        .collect();
    let request = OutgoingRequest::new(Fields::from_list(&headers).map_err(|_| throw(&ctx, MALFORMED))?);
    let scheme = if text("protocol")? == "https:" { Scheme::Https } else { Scheme::Http };
    request
        .set_method(&Method::Other(text("method")?))
        .and(request.set_scheme(Some(&scheme)))
        .and(request.set_authority(Some(&text("host")?)))
        .and(request.set_path_with_query(Some(&text("path")?)))
        .map_err(|()| throw(&ctx, MALFORMED))?;
    let upload = outgoing.get::<_, Option<Bytes>>("body")?.map(|bytes| {
        let body = request.body().expect("it is taken once");
        Upload { stream: body.write().expect("it is taken once"), body, bytes: slice(&bytes).into(), sent: 0 }
    });
    let response = outgoing_handler::handle(request, None).map_err(|code| throw(&ctx, name_of(&code)))?;
    let id = LAST_ID.get().wrapping_add(1);
    LAST_ID.set(id);
    EXCHANGES.with_borrow_mut(|all| all.insert(id, Exchange::Asking { upload, response }));
    Ok(id)
}

/// Gives the reply's head, then its chunks, and then `null`. While there is nothing new it gives `undefined`.
fn advance<'js>(ctx: Ctx<'js>, id: u32) -> Result<Value<'js>> {
    let progress =
        EXCHANGES.with_borrow_mut(|all| all.get_mut(&id).map_or(Ok(Progress::End), Exchange::advance));
    match progress.map_err(|failure| throw(&ctx, failure))? {
        Progress::None => Ok(Value::new_undefined(ctx)),
        Progress::End => Ok(Value::new_null(ctx)),
        Progress::Data(bytes) => Bytes::new_copy(ctx.clone(), bytes)?.into_js(&ctx),
        Progress::Head { status, headers } => {
            let as_text = |(name, value): (String, Vec<u8>)| {
                List((name, value.into_iter().map(char::from).collect::<String>()))
            };
            let head = Object::new(ctx)?;
            head.set("status", status)?;
            head.set("headers", headers.into_iter().map(as_text).collect::<Vec<_>>())?;
            Ok(head.into())
        }
    }
}

impl Exchange {
    fn advance(&mut self) -> std::result::Result<Progress, Failure> {
        match self {
            Self::Asking { upload, response } => {
                *upload = upload.take().and_then(Upload::advance);
                let Some(Ok(response)) = response.get() else { return Ok(Progress::None) };
                let response = response.map_err(|code| name_of(&code))?;
                let head =
                    Progress::Head { status: response.status(), headers: response.headers().entries() };
                let body = response.consume().expect("it is taken once");
                *self = Self::Reading { stream: body.stream().expect("it is taken once"), _body: body };
                Ok(head)
            }
            Self::Reading { stream, .. } => match stream.read(CHUNK) {
                Ok(bytes) if bytes.is_empty() => Ok(Progress::None),
                Ok(bytes) => Ok(Progress::Data(bytes)),
                Err(StreamError::Closed) => Ok(Progress::End),
                Err(StreamError::LastOperationFailed(_)) => Err("connection-terminated"),
            },
        }
    }
}

impl Upload {
    /// Gives itself back while there is more to send. If the host takes no more, the response says why.
    fn advance(mut self) -> Option<Self> {
        while self.sent < self.bytes.len() {
            let room = self.stream.check_write().ok()?.min((self.bytes.len() - self.sent) as u64) as usize;
            if room == 0 {
                return Some(self);
            }
            self.stream.write(&self.bytes[self.sent..][..room]).ok()?;
            self.sent += room;
        }
        drop(self.stream);
        let _ = OutgoingBody::finish(self.body, None);
        None
    }
}

fn name_of(code: &ErrorCode) -> Failure {
    match code {
        ErrorCode::HttpRequestDenied => "HTTP-request-denied",
        ErrorCode::HttpRequestUriInvalid => MALFORMED,
        ErrorCode::DestinationNotFound => "destination-not-found",
        ErrorCode::ConnectionRefused => "connection-refused",
        ErrorCode::TlsCertificateError => "TLS-certificate-error",
        _ => "connection-terminated",
    }
}
