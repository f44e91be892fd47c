//! Remote MCP servers. [`relay`] makes one look like a server on standard input and output, and [`Logins`] keeps its OAuth login.
//!
//! A message passes `relay`, which reads the lines, `transport`, which knows MCP's HTTP, `endpoint`, which adds the
//! credentials, and `web`, which sends it through `cordon-egress`.

mod endpoint;
mod events;
mod fault;
mod message;
mod oauth;
mod relay;
#[cfg(test)]
mod tests;
mod transport;
mod web;

use std::collections::BTreeMap;
use std::sync::Arc;

use cordon_egress::Clients;
use cordon_policy::{Gate, Limit, Limits, Refusal, SecretName};
use cordon_protocol::secret::Secret;
use cordon_store::Identity;
use http::HeaderMap;
use url::Url;

pub use crate::fault::{Fault, LOGIN_REQUIRED, REQUEST_FAILED};
pub use crate::oauth::Logins;
pub use crate::relay::relay;

/// A remote server, with what its extension was granted.
#[derive(Clone)]
pub struct Remote {
    pub url: Url,
    /// These go with each request to the server, and with none to its authorization server.
    pub headers: HeaderMap,
    /// Whose login is used.
    pub identity: Identity,
    pub gate: Gate,
    /// The gate decides which are sent.
    pub secrets: BTreeMap<SecretName, Secret>,
    pub daemon_port: u16,
    /// `result` bounds each message from the server.
    pub limits: Limits,
    /// Hears each refusal, for the audit log.
    pub refused: Arc<dyn Fn(Refusal) + Send + Sync>,
    pub clients: Arc<Clients>,
    pub logins: Arc<Logins>,
}

impl Remote {
    /// What messages call the server. The rest of its URL is left out, because some services put a key there.
    fn host(&self) -> String {
        web::host_of(&self.url)
    }

    fn max_message(&self) -> usize {
        self.limits.get(Limit::Result) as usize
    }

    fn message_too_large(&self) -> Fault {
        let refusal =
            Refusal::over_limit(&self.identity.name, "send a large message", Limit::Result, &self.limits);
        (self.refused)(refusal.clone());
        Fault::new(refusal.to_string())
    }
}
