//! What a job needs to use its network: where its name server is, and whom to trust.

use std::path::Path;

use anyhow::Result;
use cordon_container_entry::protocol::Target;
use cordon_egress::proxy::{self, Network};

use crate::environment::install_file;
use crate::job::Bind;
use crate::trust;

pub const RESOLVER_FILE: &str = "/etc/resolv.conf";

/// Without a search list, a refused name isn't tried again with the host's domains after it.
const RESOLVER: &str = "nameserver 127.0.0.1\nsearch .\n";

const TRUSTED_FILE: &str = "/cordon/trust/all.pem";
const ADDITIONS_FILE: &str = "/cordon/trust/added.pem";

#[derive(Default)]
pub struct NetworkFiles {
    pub binds: Vec<Bind>,
    pub variables: Vec<(String, String)>,
}

impl NetworkFiles {
    /// `has_system_folders` says whether the container has the host's `/etc`, or else an image's.
    pub fn install(cache: &Path, network: &Network, has_system_folders: bool) -> Result<Self> {
        // The lists differ between these two kinds of job, which must not replace each other's.
        let folder = cache.join(if network.ends_tls() { "network-with-secrets" } else { "network" });
        let mut files = Self::default();
        files.add(&folder, RESOLVER_FILE, RESOLVER)?;
        if network.gate.ports().is_empty() {
            return Ok(files);
        }
        let list = match trust::whole_list(network) {
            Some(list) => files.add(&folder, TRUSTED_FILE, &list).map(|()| Some(TRUSTED_FILE))?,
            None => trust::system_list().filter(|_| has_system_folders),
        };
        if let Some(list) = list {
            files.variables.extend(trust::LIST_VARIABLES.map(|name| (name.into(), list.into())));
        }
        if let Some(additions) = trust::additions(network) {
            files.add(&folder, ADDITIONS_FILE, &additions)?;
            files.variables.push((trust::ADDITIONS_VARIABLE.into(), ADDITIONS_FILE.into()));
        }
        Ok(files)
    }

    fn add(&mut self, folder: &Path, at: &str, content: &str) -> Result<()> {
        let from = folder.join(Path::new(at).file_name().unwrap_or_default());
        install_file(&from, content.as_bytes(), 0o644)?;
        self.binds.push(Bind { from, at: at.into(), writable: false });
        Ok(())
    }
}

/// The proxy's word for what the container says of a connection.
pub fn target_of(target: Target) -> proxy::Target {
    match target {
        Target::Proxy => proxy::Target::Proxy,
        Target::Address(address) => proxy::Target::Address(address),
        Target::NameServer => proxy::Target::NameServer,
    }
}
