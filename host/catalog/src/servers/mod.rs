//! Installs an MCP server's files, and finds out how it starts and what it needs. Nothing of it runs on the host.

pub mod arguments;
mod bundle;
mod declared;
mod description;
pub mod entry;
mod fetched;
mod in_plugin;
mod launchers;
mod npm;
pub mod pins;
mod profile;
mod program;
mod published;
mod pypi;
mod server_json;
mod workshop;

use anyhow::Result;

pub use self::declared::secrets_named_in;
pub use self::fetched::Fetched;
pub use self::launchers::source_of_command;
pub use self::profile::{Profile, name_for, names_token};
pub use self::workshop::{Resolve, Unchanged, Workshop};
use crate::origin::server::ServerOrigin;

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
