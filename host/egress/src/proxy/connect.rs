//! Opens a connection to a host, if the gate allows the host and its address.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use cordon_policy::Destination;
use hyper_util::client::proxy::matcher::Intercept;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use url::Url;

use super::{Network, head};
use crate::address::{self, Unreachable};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// Through the user's own proxy, if there is one.
    Web,
    /// Past that proxy, as a database's client goes outside a container.
    Direct,
}

pub async fn to(url: &Url, network: &Network, route: Route) -> Result<TcpStream> {
    let server = tokio::time::timeout(PATIENCE, open(url, network, route)).await;
    let server = server.context("it didn't answer in time")??;
    // The program has already decided how to bundle its bytes, and waiting again would only delay them.
    server.set_nodelay(true)?;
    Ok(server)
}

async fn open(url: &Url, Network { gate, daemon_port, .. }: &Network, route: Route) -> Result<TcpStream> {
    let destination = Destination::of(url).context("it names no host")?;
    let reach = gate.host(&destination, *daemon_port)?;
    let authority = format!("{}:{}", url.host_str().unwrap_or_default(), destination.port);
    let explain = |unreachable| match unreachable {
        Unreachable::Barred(address) if let Err(refusal) = gate.address(&destination, reach, address) => {
            refusal.into()
        }
        _ => anyhow!("{authority} has no address"),
    };
    let proxy = address::system_proxy(&format!("{}://{authority}", url.scheme()).parse()?, reach);
    if let Some(proxy) = proxy.filter(|_| route == Route::Web) {
        address::check_for_proxy(&authority, reach).await.map_err(explain)?;
        return through(&proxy, &authority).await;
    }
    let admitted = address::admitted(&authority, reach).await.map_err(explain)?;
    TcpStream::connect(admitted.as_slice()).await.with_context(|| format!("can't connect to {authority}"))
}

async fn through(proxy: &Intercept, authority: &str) -> Result<TcpStream> {
    let uri = proxy.uri();
    ensure!(uri.scheme_str() == Some("http"), "the system's proxy can be used only if it is an http: one");
    let address = format!("{}:{}", uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(80));
    let login = proxy.basic_auth().and_then(|login| login.to_str().ok());
    let login = login.map(|login| format!("proxy-authorization: {login}\r\n")).unwrap_or_default();
    let server = TcpStream::connect(address).await.context("can't reach the system's proxy")?;
    // One byte at a time, so that nothing past its answer is taken from the stream.
    let mut server = BufReader::with_capacity(1, server);
    server
        .write_all(format!("CONNECT {authority} HTTP/1.1\r\nhost: {authority}\r\n{login}\r\n").as_bytes())
        .await?;
    match head::read(&mut server).await?.get(8..10) {
        Some(b" 2") => Ok(server.into_inner()),
        _ => Err(anyhow!("the system's proxy refused {authority}")),
    }
}
