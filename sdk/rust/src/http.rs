//! A blocking HTTP client. Needs a `net` or `net-private` capability for each host.
//!
//! There is nothing to do for a secret: Cordon adds its header to requests for the host that it is bound to.

use std::io::{Read, Write};

use ::http::Uri;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde::de::DeserializeOwned;
use wasip2::http::outgoing_handler;
use wasip2::http::types::{ErrorCode, Fields, Method, OutgoingBody, OutgoingRequest, Scheme};

use crate::{Context, Result, anyhow, bail};

const MAX_REDIRECTS: usize = 10;
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, Vec<u8>)>,
    body: Option<Vec<u8>>,
}

pub struct Response {
    pub status: u16,
    /// With names in lower case.
    pub headers: Vec<(String, Vec<u8>)>,
    pub body: Vec<u8>,
}

pub fn get(url: impl Into<String>) -> Request {
    Request::new("GET", url)
}

pub fn post(url: impl Into<String>) -> Request {
    Request::new("POST", url)
}

/// Text as one part of a path or query, whatever characters it has.
pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

impl Request {
    pub fn new(method: &str, url: impl Into<String>) -> Self {
        Self { method: method.to_uppercase(), url: url.into(), headers: Vec::new(), body: None }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_lowercase(), value.into()));
        self
    }

    pub fn query(mut self, name: &str, value: impl ToString) -> Self {
        let separator = if self.url.contains('?') { '&' } else { '?' };
        self.url += &format!("{separator}{}={}", escape(name), escape(&value.to_string()));
        self
    }

    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: Some(body.into()), ..self }
    }

    pub fn json(self, body: &impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(serde_json::to_vec(body)?))
    }

    /// Follows redirects, each of which needs its own grant. Any status is a response, not an error.
    pub fn send(mut self) -> Result<Response> {
        for _ in 0..=MAX_REDIRECTS {
            let url: Uri = self.url.parse().with_context(|| format!("`{}` is not a URL", self.url))?;
            let response = self
                .send_once(&url)
                .with_context(|| format!("can't reach {}", url.host().unwrap_or(&self.url)))?;
            let (301..=303 | 307 | 308, Some(location)) = (response.status, response.header("location"))
            else {
                return Ok(response);
            };
            self.url = resolve(&url, location);
            if self
                .url
                .parse::<Uri>()
                .is_ok_and(|next| (next.scheme(), next.authority()) != (url.scheme(), url.authority()))
            {
                self.headers.retain(|(name, _)| name != "authorization" && name != "cookie");
            }
            if response.status == 303 && self.method != "HEAD"
                || response.status < 303 && self.method == "POST"
            {
                (self.method, self.body) = ("GET".into(), None);
                self.headers.retain(|(name, _)| name != "content-type");
            }
        }
        bail!("there were more than {MAX_REDIRECTS} redirects")
    }

    fn send_once(&self, url: &Uri) -> Result<Response> {
        let mut headers = self.headers.clone();
        headers.retain(|(name, _)| name != "content-length");
        headers.extend(self.body.iter().map(|body| ("content-length".into(), body.len().to_string().into())));
        let request = OutgoingRequest::new(
            Fields::from_list(&headers).map_err(|error| anyhow!("a header is refused: {error}"))?,
        );
        let scheme = match url.scheme_str() {
            Some("https") => Scheme::Https,
            Some("http") => Scheme::Http,
            _ => bail!("the URL must start with https:// or http://"),
        };
        (request.set_method(&Method::Other(self.method.clone())))
            .and(request.set_scheme(Some(&scheme)))
            .and(request.set_authority(url.authority().map(|authority| authority.as_str())))
            .and(request.set_path_with_query(url.path_and_query().map(|path| path.as_str())))
            .map_err(|()| anyhow!("the method or URL is malformed"))?;

        let outgoing = self.body.as_ref().map(|bytes| (request.body().expect("it is taken once"), bytes));
        let pending = outgoing_handler::handle(request, None).map_err(explain)?;
        if let Some((body, bytes)) = outgoing {
            // If this fails, the response says why.
            let _ = body.write().expect("it is taken once").write_all(bytes);
            let _ = OutgoingBody::finish(body, None);
        }
        pending.subscribe().block();
        let incoming = pending.get().expect("it is ready").expect("it is taken once").map_err(explain)?;
        let headers = incoming
            .headers()
            .entries()
            .into_iter()
            .map(|(name, value)| (name.to_lowercase(), value))
            .collect();
        let (content, mut body) = (incoming.consume().expect("it is taken once"), Vec::new());
        content.stream().expect("it is taken once").read_to_end(&mut body).context("the reply broke off")?;
        Ok(Response { status: incoming.status(), headers, body })
    }
}

impl Response {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .iter()
            .find(|(own, _)| own.eq_ignore_ascii_case(name))
            .and_then(|(_, value)| str::from_utf8(value).ok())
    }

    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into()
    }

    pub fn json<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_slice(&self.body).context("the reply is not the JSON that was expected")
    }
}

fn resolve(base: &Uri, location: &str) -> String {
    let (scheme, authority) =
        (base.scheme_str().unwrap_or_default(), base.authority().map_or("", |own| own.as_str()));
    match location {
        _ if location.parse::<Uri>().is_ok_and(|url| url.scheme().is_some()) => location.into(),
        _ if location.starts_with("//") => format!("{scheme}:{location}"),
        _ if location.starts_with('/') => format!("{scheme}://{authority}{location}"),
        _ if location.starts_with('?') => format!("{scheme}://{authority}{}{location}", base.path()),
        _ => {
            format!("{scheme}://{authority}{}/{location}", base.path().rsplit_once('/').unwrap_or_default().0)
        }
    }
}

fn explain(code: ErrorCode) -> crate::Error {
    match code {
        ErrorCode::HttpRequestDenied => anyhow!("the sandbox refused the request"),
        ErrorCode::DestinationNotFound => anyhow!("the name has no address"),
        ErrorCode::ConnectionRefused => anyhow!("the connection was refused"),
        ErrorCode::TlsCertificateError => anyhow!("its certificate was not accepted"),
        other => anyhow!("{other}"),
    }
}
