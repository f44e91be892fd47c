//! What a job needs to use its network: where its name server is, and whom to trust.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cordon_container_entry::protocol::Target;
use cordon_egress::proxy::{self, Network};

use crate::environment::install_file;
use crate::job::Bind;

pub const RESOLVER_FILE: &str = "/etc/resolv.conf";

/// Without a search list, a refused name isn't tried again with the host's domains after it.
const RESOLVER: &str = "nameserver 127.0.0.1\nsearch .\n";

const TRUST_FILE: &str = "/cordon/trust.pem";

/// Where systems keep their list of authorities.
const TRUST_STORES: [&str; 3] =
    ["/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/cert.pem"];

/// Many programs and packages bring their own list of authorities, and would miss a company's or the proxy's.
const TRUST_VARIABLES: [&str; 11] = [
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "AWS_CA_BUNDLE",
    "HTTPLIB2_CA_CERTS",
    "CARGO_HTTP_CAINFO",
    "DENO_CERT",
    "NIX_SSL_CERT_FILE",
];

pub struct NetworkFiles {
    pub binds: Vec<Bind>,
    pub variables: Vec<(String, String)>,
}

impl NetworkFiles {
    /// `has_system_folders` says whether the container has the host's `/etc`, or else an image's.
    pub fn install(cache: &Path, network: &Network, has_system_folders: bool) -> Result<Self> {
        let install = |name: &str, content: &str, at: &str| {
            let from = cache.join("network").join(name);
            install_file(&from, content.as_bytes(), 0o644).map(|()| Bind {
                from,
                at: at.into(),
                writable: false,
            })
        };
        let mut binds = vec![install("resolv.conf", RESOLVER, RESOLVER_FILE)?];
        let system_store = TRUST_STORES.into_iter().find(|store| Path::new(store).is_file());
        // The daemon's own requests trust that file in place of the system's list.
        let chosen_store = std::env::var_os("SSL_CERT_FILE").map(PathBuf::from).filter(|file| file.is_file());
        let trusted = if network.gate.ports().is_empty() {
            // Node.js reads the list as it starts, which would slow a job that reaches no host.
            None
        } else if network.ends_tls() || chosen_store.is_some() {
            let store = chosen_store.or(system_store.map(Into::into));
            let roots = store.and_then(|store| fs::read(store).ok()).unwrap_or_default();
            let list = certificates_in(&String::from_utf8_lossy(&roots)) + &proxy::authority_certificate();
            binds.push(install("trust.pem", &list, TRUST_FILE)?);
            Some(TRUST_FILE)
        } else {
            system_store.filter(|_| has_system_folders)
        };
        let variables =
            trusted.into_iter().flat_map(|file| TRUST_VARIABLES.map(|name| (name.into(), file.into())));
        Ok(Self { binds, variables: variables.collect() })
    }
}

/// Leaves out all else that a PEM file may hold, such as a key.
fn certificates_in(pem: &str) -> String {
    const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
    const END: &str = "-----END CERTIFICATE-----";
    let contents = pem.split(BEGIN).skip(1).filter_map(|rest| Some(rest.split_once(END)?.0));
    contents.map(|content| format!("{BEGIN}{content}{END}\n")).collect()
}

/// The proxy's word for what the container says of a connection.
pub fn target_of(target: Target) -> proxy::Target {
    match target {
        Target::Proxy => proxy::Target::Proxy,
        Target::Address(address) => proxy::Target::Address(address),
        Target::NameServer => proxy::Target::NameServer,
    }
}
