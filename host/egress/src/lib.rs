//! All that leaves an extension for the network: a component's requests, and a container's connections to its proxy.
//! Both meet the gate for the host and again for each address.

mod address;
mod clients;
mod placeholder;
pub mod proxy;
mod request;
mod scrub;
mod secrets;
mod spelling;
mod swap;

pub use crate::clients::{Clients, choose_tls_provider, http_client};
pub use crate::placeholder::placeholder_variables;
pub use crate::request::{Failure, Reply, Sender};
pub use crate::scrub::Scrubber;
pub use crate::secrets::{Secrets, secret_header};
