//! HTTP clients that connect only to addresses within a reach.

use std::error::Error;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::Result;
use cordon_policy::Reach;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Client, ClientBuilder, redirect};
use url::{Host, Url};

use crate::address;

/// Long enough for a run of calls to share a connection.
const IDLE_CONNECTION: Duration = Duration::from_secs(30);

/// Each is made on first need, since reading the system's trust store takes milliseconds.
#[derive(Default)]
pub struct Clients {
    /// One for each reach, so that a connection made under a wide grant is never reused under a narrow one.
    direct: [OnceLock<Client>; 3],
    proxied: OnceLock<Client>,
}

/// Whatever makes a TLS client of its own calls this first.
pub fn choose_tls_provider() {
    // It fails only when a provider is already there.
    let _ = tls_provider().install_default();
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds in seconds with any C compiler"
)]
pub(crate) fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}

/// A client with the system's trust store and proxy settings.
pub fn http_client() -> ClientBuilder {
    choose_tls_provider();
    Client::builder().user_agent(cordon_protocol::PRODUCT).pool_idle_timeout(IDLE_CONNECTION)
}

impl Clients {
    pub(crate) async fn choose(&self, url: &Url, uri: &http::Uri, reach: Reach) -> Result<&Client> {
        if address::system_proxy(uri, reach).is_none() {
            return made(&self.direct[reach as usize], || {
                http_client().no_proxy().dns_resolver(Arc::new(Within(reach)))
            });
        }
        if let Some(Host::Domain(name)) = url.host() {
            address::check_for_proxy(&format!("{name}:0"), reach).await?;
        }
        made(&self.proxied, http_client)
    }
}

fn made(cell: &OnceLock<Client>, builder: impl FnOnce() -> ClientBuilder) -> Result<&Client> {
    if let Some(client) = cell.get() {
        return Ok(client);
    }
    let built = builder().redirect(redirect::Policy::none()).pool_max_idle_per_host(4).build();
    let client = built.inspect_err(|error| tracing::error!("can't set up HTTP: {error:?}"))?;
    Ok(cell.get_or_init(|| client))
}

/// Filters the very addresses that the connection is then made to, so a name can't change in between.
struct Within(Reach);

impl Resolve for Within {
    fn resolve(&self, name: Name) -> Resolving {
        let reach = self.0;
        Box::pin(async move {
            Ok(Box::new(address::admitted(&format!("{}:0", name.as_str()), reach).await?.into_iter())
                as Addrs)
        })
    }
}

/// Looks through an error's causes, and through the I/O errors that hide theirs.
pub fn cause<'a, T: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a T> {
    let wrapped = || error.downcast_ref::<std::io::Error>()?.get_ref().map(|inner| inner as &dyn Error);
    error.downcast_ref().or_else(|| cause(wrapped().or(error.source())?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_name_for_this_machine_is_barred_when_connecting() {
        let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        server.set_nonblocking(true).unwrap();
        let url = format!("http://localhost:{}/", server.local_addr().unwrap().port());
        for reach in [Reach::Public, Reach::Private] {
            let client = http_client().no_proxy().dns_resolver(Arc::new(Within(reach))).build().unwrap();
            let error = client.get(&url).send().await.unwrap_err();
            assert!(
                matches!(cause(&error), Some(address::Unreachable::Barred(address)) if address.is_loopback())
            );
        }
        assert!(server.accept().is_err(), "a connection was made");
    }
}
