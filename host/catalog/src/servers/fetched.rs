//! What fetching a server gives.

use std::collections::BTreeMap;

use cordon_protocol::server::Launch;

use super::profile::Profile;
use crate::lock::Lock;

/// A server whose files are in the workshop's tree.
pub struct Fetched {
    pub launch: Launch,
    pub version: Option<String>,
    pub description: String,
    /// What pins its files. It is empty if it has none of its own.
    pub lock: Lock,
    /// Whether its dependencies came from a registry, and so could be resolved in another way.
    pub has_dependencies: bool,
    pub profile: Profile,
    /// What the owner should know before they agree.
    pub notes: Vec<String>,
}

impl Fetched {
    pub(super) fn new(launch: Launch) -> Self {
        Self {
            launch,
            version: None,
            description: String::new(),
            lock: Lock::default(),
            has_dependencies: false,
            profile: Profile::default(),
            notes: Vec::new(),
        }
    }

    pub(super) fn remote(url: &str, headers: BTreeMap<String, String>) -> Self {
        // No name reaches loopback, and this is what the owner means by it.
        let url =
            url.replacen("://localhost:", "://127.0.0.1:", 1).replacen("://localhost/", "://127.0.0.1/", 1);
        Self::new(Launch::Remote { url, headers })
    }
}
