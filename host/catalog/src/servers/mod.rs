//! Installs an MCP server's files, and finds out how it starts and what it needs. Nothing of it runs on the host.

pub mod arguments;
mod bundle;
mod declared;
mod description;
mod npm;
pub mod pins;
mod profile;
mod program;
mod pypi;
mod workshop;

use anyhow::Result;
use cordon_protocol::server::Launch;

pub use self::profile::{Profile, name_for};
pub use self::workshop::{Lock, Resolve, Unchanged, Workshop};
use crate::origin::server::ServerOrigin;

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
    fn new(launch: Launch) -> Self {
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

    fn remote(url: &str, headers: std::collections::BTreeMap<String, String>) -> Self {
        // No name reaches loopback, and this is what the owner means by it.
        let url =
            url.replacen("://localhost:", "://127.0.0.1:", 1).replacen("://localhost/", "://127.0.0.1/", 1);
        Self::new(Launch::Remote { url, headers })
    }
}

impl Workshop<'_> {
    /// `arguments` are the owner's, among which `exec:` may find its script.
    pub async fn fetch(&self, origin: &ServerOrigin, arguments: &[String]) -> Result<Fetched> {
        match origin {
            ServerOrigin::Npm { package, version } => npm::install(self, package, version.as_deref()).await,
            ServerOrigin::PyPi { package, version } => pypi::install(self, package, version.as_deref()).await,
            ServerOrigin::Program(program) => program::find(self, program, arguments),
            ServerOrigin::Remote(url) => Ok(Fetched::remote(url, Default::default())),
            ServerOrigin::Bundle(file) => bundle::install(self, file, None).await,
            ServerOrigin::Description(file) => description::install(self, file).await,
        }
    }
}
