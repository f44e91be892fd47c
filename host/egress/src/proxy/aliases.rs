//! A program may know a granted host by another name or address than the grant does.

use std::net::IpAddr;

use anyhow::{Context, Result};
use cordon_policy::is_loopback_name;
use url::{Host, Url};

use super::Proxy;
use super::name_server::Names;

impl Proxy {
    /// Gives the URL with the host that the program means. The gate has yet to decide on that one.
    pub(super) fn resolve_alias(&self, asked: &Url) -> Result<Url> {
        let host = asked.host_str().unwrap_or_default();
        let with_host = |host: &str| {
            let mut url = asked.clone();
            url.set_host(Some(host)).ok().map(|()| url)
        };
        let others = match asked.host() {
            Some(Host::Ipv4(address)) if Names::is_stand_in(address) => {
                let url = self.names.name_at(address).and_then(|name| with_host(&name));
                return url.with_context(|| format!("{address} stands for no name; look the name up again"));
            }
            _ if is_loopback_name(host) => vec!["127.0.0.1".into(), "[::1]".into()],
            Some(Host::Ipv4(address)) => names_in_hosts_file(address.into()),
            Some(Host::Ipv6(address)) => names_in_hosts_file(address.into()),
            _ => Vec::new(),
        };
        // No grant leads to this machine by name, although `web` covers every name.
        let itself = (host != "localhost").then(|| asked.clone());
        let candidates: Vec<_> =
            itself.into_iter().chain(others.iter().filter_map(|host| with_host(host))).collect();
        let bound = candidates.iter().find(|url| self.network.has_secret_for(url));
        let granted = bound.or_else(|| candidates.iter().find(|url| self.network.allows(url)));
        Ok(granted.or(candidates.first()).unwrap_or(asked).clone())
    }
}

/// A container has the host's `/etc/hosts`, so its programs never ask the name server for what is listed there.
fn names_in_hosts_file(address: IpAddr) -> Vec<String> {
    let listed = std::fs::read_to_string("/etc/hosts").unwrap_or_default();
    let mut names = Vec::new();
    for line in listed.lines() {
        let mut words = line.split('#').next().unwrap_or_default().split_whitespace();
        if words.next().and_then(|word| word.parse().ok()) == Some(address) {
            names.extend(words.map(String::from));
        }
    }
    names
}
