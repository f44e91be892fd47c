//! A container's only way out. A program comes to the HTTP proxy that its variables name, or looks a name up and connects
//! as it would anywhere. Either way the gate is asked about the host and about each address, and the connection leads to
//! the one address that was allowed, whatever is then sent on it. Only for a secret's host are the requests read.

mod aliases;
mod authority;
mod connect;
mod head;
mod intercept;
mod name_server;
mod route;

use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cordon_policy::{Destination, Gate, Refusal};
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::task::JoinSet;
use url::Url;

pub use self::authority::authority_certificate;
use self::name_server::Names;
use crate::{Scrubber, Secrets, secrets};

/// A browser alone keeps up to half as many open.
pub const MAX_CONNECTIONS: usize = 256;

/// What a container may reach.
#[derive(Clone)]
pub struct Network {
    pub gate: Gate,
    pub secrets: Secrets,
    pub daemon_port: u16,
    /// Hears each refusal, and gives what the program is told.
    pub refused: Arc<dyn Fn(Refusal) -> String + Send + Sync>,
}

/// What a program meant to reach with a connection.
pub enum Target {
    Proxy,
    Address(SocketAddr),
    /// The connection carries one DNS query, and then its answer.
    NameServer,
}

trait Stream: AsyncRead + AsyncWrite + Unpin + Send + 'static {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send + 'static> Stream for T {}

struct Proxy {
    network: Network,
    names: Names,
    /// Made for the first request to a secret's host.
    scrubber: OnceLock<Scrubber>,
}

impl Network {
    /// The variables in which the container's programs find their placeholders.
    pub fn placeholder_variables(&self) -> Vec<(String, String)> {
        crate::placeholder_variables(&self.gate, &self.secrets)
    }

    /// Whether the proxy may end TLS, so that programs have to trust the [`authority_certificate`].
    pub fn ends_tls(&self) -> bool {
        self.secrets.keys().any(|name| self.gate.holds_secret(name))
    }

    fn allows(&self, url: &Url) -> bool {
        Destination::of(url).is_some_and(|destination| self.gate.host(&destination, self.daemon_port).is_ok())
    }

    fn has_secret_for(&self, url: &Url) -> bool {
        let is_bound = |destination| secrets::is_bound(&self.gate, &self.secrets, &destination);
        self.allows(url) && Destination::of(url).is_some_and(is_bound)
    }

    fn unset_secrets(&self) -> impl Iterator<Item = Refusal> {
        let unset = self.gate.secret_variables().filter(|(name, _)| !self.secrets.contains_key(*name));
        unset.map(|(name, _)| secrets::not_set(&self.gate, name))
    }
}

/// Answers each connection that `accept` gives, until the future is dropped.
pub async fn serve<C, F>(network: Network, mut accept: impl FnMut() -> F) -> std::convert::Infallible
where
    C: AsyncRead + AsyncWrite + Unpin + Send + 'static,
    F: Future<Output = std::io::Result<(Target, C)>>,
{
    let proxy = Arc::new(Proxy { network, names: Names::default(), scrubber: OnceLock::new() });
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let Ok((target, client)) = accept().await else {
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let proxy = Arc::clone(&proxy);
        let client: BufReader<Box<dyn Stream>> = BufReader::new(Box::new(client));
        connections.spawn(async move {
            match target {
                Target::Proxy => proxy.answer_as_proxy(client).await,
                Target::Address(address) => proxy.answer_as_host(address, client).await,
                Target::NameServer => proxy.answer_as_name_server(client).await,
            }
        });
    }
}
