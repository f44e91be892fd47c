//! A container's only way out: an HTTP proxy that asks the gate about each host and address. A connection leads to
//! the one address that was allowed, whatever is then sent on it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use cordon_policy::{Destination, Gate, Refusal};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use url::Url;

use crate::Secrets;
use crate::address::{self, Unreachable};

pub const MAX_CONNECTIONS: usize = 128;
const MAX_HEAD: u64 = 64 << 10;
const CONNECT_PATIENCE: Duration = Duration::from_secs(30);

/// What a container may reach.
#[derive(Clone)]
pub struct Network {
    pub gate: Gate,
    pub secrets: Secrets,
    pub daemon_port: u16,
    /// Hears each refusal, and gives what the program is told.
    pub refused: Arc<dyn Fn(Refusal) -> String + Send + Sync>,
}

impl Network {
    /// The variables in which the container's programs find their placeholders.
    pub fn placeholder_variables(&self) -> Vec<(String, String)> {
        crate::placeholder_variables(&self.gate, &self.secrets)
    }
}

/// Answers each connection that `accept` gives, until the future is dropped.
pub async fn serve<C, F>(network: Network, mut accept: impl FnMut() -> F) -> std::convert::Infallible
where
    C: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    F: Future<Output = std::io::Result<C>>,
{
    let network = Arc::new(network);
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        match accept().await {
            Ok(client) => drop(connections.spawn(answer(client, Arc::clone(&network)))),
            Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
        }
    }
}

async fn answer(client: impl AsyncRead + AsyncWrite + Unpin, network: Arc<Network>) -> Result<()> {
    let mut client = BufReader::new(client);
    let opened = async {
        let (url, forwarded) = parse(&read_head(&mut client).await?)?;
        let server = tokio::time::timeout(CONNECT_PATIENCE, connect(&url, &network)).await;
        anyhow::Ok((server.context("it didn't answer in time")??, forwarded))
    };
    let mut server = match opened.await {
        Ok((server, None)) => client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.map(|()| server)?,
        Ok((mut server, Some(head))) => server.write_all(&head).await.map(|()| server)?,
        Err(error) => {
            let status = if error.is::<Refusal>() { "403 Forbidden" } else { "502 Bad Gateway" };
            let body =
                error.downcast::<Refusal>().map_or_else(|error| format!("{error:#}"), &*network.refused)
                    + "\n";
            let head =
                format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
            return Ok(client.write_all((head + &body).as_bytes()).await?);
        }
    };
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}

async fn read_head(stream: &mut BufReader<impl AsyncRead + Unpin>) -> Result<Vec<u8>> {
    let (mut head, mut stream) = (Vec::new(), stream.take(MAX_HEAD));
    while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
        ensure!(
            stream.read_until(b'\n', &mut head).await? > 0,
            "this is an HTTP proxy, and it got no complete HTTP request"
        );
    }
    Ok(head)
}

/// Where it goes, and unless it asks for a tunnel, the head to send there.
fn parse(head: &[u8]) -> Result<(Url, Option<Vec<u8>>)> {
    let mut headers = [httparse::EMPTY_HEADER; 100];
    let mut request = httparse::Request::new(&mut headers);
    request.parse(head)?;
    let (method, target) = request.method.zip(request.path).context("the request is cut short")?;
    if method == "CONNECT" {
        return Ok((Url::parse(&format!("https://{target}"))?, None));
    }
    let url = Url::parse(target)
        .ok()
        .filter(|url| url.scheme() == "http")
        .context("only an http: URL can be forwarded")?;
    let (host, path) = (
        &url[url::Position::BeforeHost..url::Position::AfterPort],
        &url[url::Position::BeforePath..url::Position::AfterQuery],
    );
    let mut head = format!("{method} {path} HTTP/1.1\r\nhost: {host}\r\nconnection: close\r\n").into_bytes();
    for header in request.headers.iter() {
        let name = header.name.to_ascii_lowercase();
        if !["host", "connection", "keep-alive"].contains(&name.as_str()) && !name.starts_with("proxy-") {
            head.extend([name.as_bytes(), b": ", header.value, b"\r\n"].concat());
        }
    }
    head.extend(b"\r\n");
    Ok((url, Some(head)))
}

async fn connect(url: &Url, Network { gate, daemon_port, .. }: &Network) -> Result<TcpStream> {
    let destination = Destination::of(url).context("it names no host")?;
    let reach = gate.host(&destination, *daemon_port)?;
    let authority = format!("{}:{}", url.host_str().unwrap_or_default(), destination.port);
    let explain = |unreachable| match unreachable {
        Unreachable::Barred(address) if let Err(refusal) = gate.address(&destination, reach, address) => {
            refusal.into()
        }
        _ => anyhow!("{authority} has no address"),
    };
    let Some(proxy) = address::system_proxy(&format!("{}://{authority}", url.scheme()).parse()?, reach)
    else {
        let admitted = address::admitted(&authority, reach).await.map_err(explain)?;
        return TcpStream::connect(admitted.as_slice())
            .await
            .with_context(|| format!("can't connect to {authority}"));
    };
    address::check_for_proxy(&authority, reach).await.map_err(explain)?;
    ensure!(
        proxy.uri().scheme_str() == Some("http"),
        "the system's proxy can be used only if it is an http: one"
    );
    let address =
        format!("{}:{}", proxy.uri().host().unwrap_or_default(), proxy.uri().port_u16().unwrap_or(80));
    let login = proxy
        .basic_auth()
        .and_then(|login| login.to_str().ok())
        .map(|login| format!("proxy-authorization: {login}\r\n"));
    // One byte at a time, so that nothing past its answer is taken from the stream.
    let mut server = BufReader::with_capacity(
        1,
        TcpStream::connect(address).await.context("can't reach the system's proxy")?,
    );
    server
        .write_all(
            format!("CONNECT {authority} HTTP/1.1\r\nhost: {authority}\r\n{}\r\n", login.unwrap_or_default())
                .as_bytes(),
        )
        .await?;
    match read_head(&mut server).await?.get(8..10) {
        Some(b" 2") => Ok(server.into_inner()),
        _ => Err(anyhow!("the system's proxy refused {authority}")),
    }
}
