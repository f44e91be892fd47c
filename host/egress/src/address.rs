//! Looks a name up, and admits only the addresses within a reach.

use std::net::{IpAddr, SocketAddr};
use std::sync::LazyLock;

use cordon_policy::Reach;
use hyper_util::client::proxy::matcher::{Intercept, Matcher};

static SYSTEM_PROXIES: LazyLock<Matcher> = LazyLock::new(Matcher::from_system);

#[derive(Debug, thiserror::Error)]
pub enum Unreachable {
    #[error("{0} is out of reach")]
    Barred(IpAddr),
    #[error("the name has no address")]
    Unresolved(#[source] Option<std::io::Error>),
}

/// The user's own proxy for a URL. Nothing for this machine goes through one.
pub fn system_proxy(uri: &http::Uri, reach: Reach) -> Option<Intercept> {
    SYSTEM_PROXIES.intercept(uri).filter(|_| reach != Reach::Loopback)
}

/// The addresses to connect to. Using these very ones leaves the name no time to change.
pub async fn admitted(authority: &str, reach: Reach) -> Result<Vec<SocketAddr>, Unreachable> {
    let found =
        tokio::net::lookup_host(authority).await.map_err(|error| Unreachable::Unresolved(Some(error)))?;
    let (admitted, barred): (Vec<_>, Vec<_>) = found.partition(|address| reach.admits(address.ip()));
    match (admitted.is_empty(), barred.first()) {
        (false, _) => Ok(admitted),
        (true, Some(address)) => Err(Unreachable::Barred(address.ip())),
        (true, None) => Err(Unreachable::Unresolved(None)),
    }
}

/// A proxy does its own look-up, and may pick any address. Ours can only refuse early, and often fails behind one.
pub async fn check_for_proxy(authority: &str, reach: Reach) -> Result<(), Unreachable> {
    let mut found = tokio::net::lookup_host(authority).await.into_iter().flatten();
    found
        .find(|address| !reach.admits(address.ip()))
        .map_or(Ok(()), |barred| Err(Unreachable::Barred(barred.ip())))
}
