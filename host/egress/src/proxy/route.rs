//! Takes each connection to its host: through a tunnel, or request by request if a secret is bound to the host.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Context, Result};
use cordon_policy::{Destination, Refusal};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;
use url::Url;

use super::connect::{self, Route};
use super::{Proxy, Stream, head};

/// How long a connection that leads nowhere stays open for the program to speak. The `fetch` of Node.js 20 waits for ever
/// on one that is closed before it has.
const FIRST_BYTES: Duration = Duration::from_secs(2);

impl Proxy {
    pub(super) async fn answer_as_proxy(&self, mut client: BufReader<impl Stream>) -> Result<()> {
        let asked = async {
            let head = head::read(&mut client).await?;
            let request = head::ProxyRequest::parse(&head)?;
            anyhow::Ok((self.resolve_alias(&request.url)?, request, head))
        };
        let (url, request, head) = match asked.await {
            Ok(asked) => asked,
            Err(error) => return self.fail(client, error).await,
        };
        let Some(forwarded) = request.head_for_server(&url) else {
            return self.answer_connect(client, &request.url, url).await;
        };
        // The program sends this request in the clear, so it can be searched for an unset secret's placeholder too.
        let may_have_placeholder =
            self.network.has_secret_for(&url) || self.network.unset_secrets().next().is_some();
        if may_have_placeholder || url.scheme() == "https" {
            let (rest, to_client) = tokio::io::split(client);
            let from_the_start = tokio::io::join(std::io::Cursor::new(head).chain(rest), to_client);
            return self.serve_requests(from_the_start, None).await;
        }
        match connect::to(&url, &self.network, Route::Web).await {
            Ok(mut server) => {
                server.write_all(&forwarded).await?;
                relay(client, server).await
            }
            Err(error) => self.fail(client, error).await,
        }
    }

    async fn answer_connect(&self, mut client: BufReader<impl Stream>, asked: &Url, url: Url) -> Result<()> {
        const OPENED: &[u8] = b"HTTP/1.1 200 OK\r\n\r\n";
        if self.network.has_secret_for(&url) {
            client.write_all(OPENED).await?;
            return self.intercept(client, asked, url).await;
        }
        match self.open_tunnel(&url, Route::Web).await {
            Ok(server) => {
                client.write_all(OPENED).await?;
                relay(client, server).await
            }
            Err(error) => self.fail(client, error).await,
        }
    }

    /// Nothing is known of the protocol, so a failure can only close the connection.
    pub(super) async fn answer_as_host(
        &self,
        address: SocketAddr,
        mut client: BufReader<impl Stream>,
    ) -> Result<()> {
        let asked =
            head::tunnel_url(&SocketAddr::new(address.ip().to_canonical(), address.port()).to_string())?;
        let url = self.resolve_alias(&asked)?;
        if self.network.has_secret_for(&url) {
            return self.intercept(client, &asked, url).await;
        }
        let route = if matches!(address.port(), 80 | 443) { Route::Web } else { Route::Direct };
        match self.open_tunnel(&url, route).await {
            Ok(server) => relay(client, server).await,
            Err(error) => {
                if let Ok(refusal) = error.downcast() {
                    (self.network.refused)(refusal);
                }
                tokio::time::timeout(FIRST_BYTES, client.fill_buf()).await??;
                Ok(())
            }
        }
    }

    /// A secret that isn't set has no host, so no TLS is ended for it and its placeholder passes unseen. It is noted when
    /// the program reaches a host that a grant names, since that host will refuse the placeholder.
    async fn open_tunnel(&self, url: &Url, route: Route) -> Result<TcpStream> {
        let network = &self.network;
        let destination = Destination::of(url).context("it names no host")?;
        if network.gate.hosts().any(|host| host.covers(&destination)) {
            network.unset_secrets().for_each(|refusal| drop((network.refused)(refusal)));
        }
        connect::to(url, network, route).await
    }

    async fn fail(&self, mut client: impl Stream, error: anyhow::Error) -> Result<()> {
        let status = if error.is::<Refusal>() { "403 Forbidden" } else { "502 Bad Gateway" };
        let body =
            error.downcast::<Refusal>().map_or_else(|error| format!("{error:#}"), &*self.network.refused)
                + "\n";
        let head =
            format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
        Ok(client.write_all((head + &body).as_bytes()).await?)
    }
}

async fn relay(mut client: impl Stream, mut server: TcpStream) -> Result<()> {
    tokio::io::copy_bidirectional(&mut client, &mut server).await?;
    Ok(())
}
