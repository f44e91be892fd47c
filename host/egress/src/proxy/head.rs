//! The head of a request to an HTTP proxy.

use anyhow::{Context, Result, ensure};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader};
use url::{Position, Url};

const MAX_HEAD: u64 = 64 << 10;

pub struct ProxyRequest {
    pub url: Url,
    method: String,
    /// The lines of the headers that are meant for the server.
    headers: Vec<u8>,
}

pub async fn read(stream: &mut BufReader<impl AsyncRead + Unpin>) -> Result<Vec<u8>> {
    let mut head = Vec::new();
    let mut stream = stream.take(MAX_HEAD);
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        ensure!(
            stream.read_until(b'\n', &mut head).await? > 0,
            "this is an HTTP proxy, and it got no complete HTTP request"
        );
    }
    Ok(head)
}

/// A tunnel has no scheme. This one lets a grant without a port cover both of its usual ports.
pub fn tunnel_url(authority: &str) -> Result<Url> {
    let scheme = if authority.ends_with(":80") { "http" } else { "https" };
    Ok(Url::parse(&format!("{scheme}://{authority}"))?)
}

impl ProxyRequest {
    pub fn parse(head: &[u8]) -> Result<Self> {
        let mut headers = [httparse::EMPTY_HEADER; 100];
        let mut request = httparse::Request::new(&mut headers);
        request.parse(head)?;
        let (method, target) = request.method.zip(request.path).context("the request is cut short")?;
        let url = if method == "CONNECT" { tunnel_url(target)? } else { forwarded_url(target)? };
        let mut headers = Vec::new();
        for header in request.headers.iter() {
            let name = header.name.to_ascii_lowercase();
            if !["host", "connection", "keep-alive"].contains(&name.as_str()) && !name.starts_with("proxy-") {
                headers.extend([name.as_bytes(), b": ", header.value, b"\r\n"].concat());
            }
        }
        Ok(Self { url, method: method.into(), headers })
    }

    /// None if it asks for a tunnel.
    pub fn head_for_server(&self, url: &Url) -> Option<Vec<u8>> {
        let Self { method, headers, .. } = self;
        let host = &url[Position::BeforeHost..Position::AfterPort];
        let path = &url[Position::BeforePath..Position::AfterQuery];
        let start = format!("{method} {path} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n");
        (method != "CONNECT").then(|| [start.as_bytes(), headers, b"\r\n"].concat())
    }
}

/// Some libraries hand a proxy an `https:` URL and leave the TLS to it, where others ask for a tunnel.
pub fn forwarded_url(target: &str) -> Result<Url> {
    let url = Url::parse(target).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    url.context("only an http: or https: URL can be forwarded")
}
