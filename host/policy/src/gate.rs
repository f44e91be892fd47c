//! The one place that decides what an extension may do.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::path::Path;

use crate::files::Closed;
use crate::net::{LOOPBACK_BY_NAME, WEB_PORTS};
use crate::{
    Access, Capability, Destination, EnvName, ExtensionName, FileFacts, FileScope, HostList, HostPattern,
    Invalid, PathGrant, Reach, Refusal, SecretName, text,
};

/// An extension with what it was granted.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gate {
    extension: ExtensionName,
    grants: Vec<Capability>,
}

impl Gate {
    pub fn new(extension: ExtensionName, grants: Vec<Capability>) -> Self {
        Self { extension, grants }
    }

    pub fn extension(&self) -> &ExtensionName {
        &self.extension
    }

    pub fn grants(&self) -> &[Capability] {
        &self.grants
    }

    /// Each granted path, and whether it may be written.
    pub fn paths(&self) -> impl Iterator<Item = (&PathGrant, bool)> {
        self.grants.iter().filter_map(|grant| match grant {
            Capability::Read(path) => Some((path, false)),
            Capability::Write(path) => Some((path, true)),
            _ => None,
        })
    }

    /// The hosts that its grants name.
    pub fn hosts(&self) -> impl Iterator<Item = &HostPattern> {
        self.grants.iter().filter_map(|grant| match grant {
            Capability::Net(host) | Capability::NetPrivate(host) => Some(host),
            _ => None,
        })
    }

    /// Each port at which it may reach some host.
    pub fn ports(&self) -> BTreeSet<u16> {
        let ports = self.grants.iter().flat_map(|grant| match grant {
            Capability::Net(host) | Capability::NetPrivate(host) => host.ports(),
            Capability::Web => WEB_PORTS.into(),
            Capability::Packages => vec![443],
            _ => Vec::new(),
        });
        ports.collect()
    }

    /// For a capability that is either held or not, such as `kv`.
    pub fn require(&self, capability: Capability, tried: &str) -> Result<(), Refusal> {
        let is_implied =
            capability == Capability::MemoryRead && self.grants.contains(&Capability::MemoryReadAll);
        if is_implied || self.grants.contains(&capability) {
            return Ok(());
        }
        Err(Refusal::ungranted(&self.extension, tried, capability))
    }

    /// For what no grant allows.
    pub fn refuse(&self, tried: &str, why: &str) -> Refusal {
        Refusal::explained(&self.extension, tried, why)
    }

    pub fn shows_variable(&self, name: &EnvName) -> bool {
        self.grants.iter().any(|grant| matches!(grant, Capability::Env(granted) if granted == name))
    }

    /// Whether it may use the secret, in a header or through a placeholder.
    pub fn holds_secret(&self, name: &SecretName) -> bool {
        self.grants.iter().any(|grant| grant.secret() == Some(name))
    }

    /// Each variable that holds a placeholder, with the secret that it stands for.
    pub fn secret_variables(&self) -> impl Iterator<Item = (&SecretName, &EnvName)> {
        self.grants.iter().filter_map(|grant| match grant {
            Capability::SecretVariable(name, variable) => Some((name, variable)),
            _ => None,
        })
    }

    /// The command that sets a secret. It names the host if the extension may reach only one.
    pub fn secret_set_line(&self, name: &SecretName) -> String {
        let mut hosts = self.hosts().filter(|host| !host.is_wildcard());
        let host = hosts.next().filter(|_| hosts.next().is_none()).map_or("HOST".into(), ToString::to_string);
        format!("cordon secret set {name} --host {}", text::shell_word(&host))
    }

    /// Whether a secret that the owner bound to `bound` goes with a request to `destination`.
    pub fn sends_secret(&self, name: &SecretName, bound: &HostList, destination: &Destination) -> bool {
        let is_loopback = destination.literal().is_some_and(|address| address.is_loopback());
        self.holds_secret(name) && bound.covers(destination) && (destination.tls || is_loopback)
    }

    pub fn file(
        &self,
        scope: &FileScope,
        access: Access,
        path: &Path,
        facts: FileFacts,
    ) -> Result<(), Refusal> {
        let Err(closed) = scope.check(access, path, facts) else { return Ok(()) };
        let writes = access >= Access::Write;
        let verb = match access {
            Access::Stat | Access::Read => "read",
            Access::Write | Access::Replace => "write",
            Access::Move => "move or remove",
        };
        let mut tried = format!("{verb} {}", path.display());
        let needed = match closed {
            Closed::Always(why) => return Err(self.refuse(&tried, &why)),
            Closed::GitData => {
                self.require(Capability::Git, &tried)?;
                // Committing a file would otherwise be a way to a project that can't be read.
                return self.file(scope, Access::Read, path, facts);
            }
            Closed::Ungranted(needed) => PathGrant::naming(&needed, scope.checkout.as_deref()),
        };
        if scope.checkout.is_none() && self.paths().any(|(path, _)| path.is_in_project()) {
            tried += " (the caller has no project; the home folder, or one above it, is never a project)";
        }
        Err(match needed {
            Some(path) if writes => Refusal::ungranted(&self.extension, &tried, Capability::Write(path)),
            Some(path) => Refusal::ungranted(&self.extension, &tried, Capability::Read(path)),
            None => self.refuse(&tried, "no grant can name that path"),
        })
    }

    /// Decides on a request before its name is looked up, since a look-up alone can carry data out.
    /// Gives the most private network that the name may turn out to be on.
    pub fn host(&self, destination: &Destination, daemon_port: u16) -> Result<Reach, Refusal> {
        let literal = destination.literal().map(Reach::of);
        let is_loopback = literal == Some(Some(Reach::Loopback));
        if is_loopback && destination.port == daemon_port {
            return Err(self.refuse(&format!("reach {destination}"), "no grant reaches Cordon's own port"));
        }
        let granted = self.grants.iter().filter_map(|grant| match grant {
            Capability::Net(host) if host.covers(destination) => Some(Reach::Public),
            Capability::Web if WEB_PORTS.contains(&destination.port) => Some(Reach::Public),
            Capability::Packages if destination.is_registry() => Some(Reach::Public),
            Capability::NetPrivate(host) if host.covers(destination) => {
                Some(if is_loopback { Reach::Loopback } else { Reach::Private })
            }
            _ => None,
        });
        match (granted.max(), destination.literal()) {
            (Some(reach), Some(address)) => self.address(destination, reach, address).map(|()| reach),
            (Some(reach), None) => Ok(reach),
            (None, _) => Err(self.unreachable(destination, literal.flatten().unwrap_or(Reach::Public))),
        }
    }

    /// Decides on a program's look-up of a name, which comes before it says a port.
    pub fn name(&self, name: &str) -> Result<(), Refusal> {
        let Some(usual) = Destination::named(name, 443) else {
            return Err(self.refuse(&format!("look up {name}"), "that is not a host's name"));
        };
        let mut destinations = self.ports().into_iter().filter_map(|port| Destination::named(name, port));
        // Only a literal address can be the daemon's, so its port doesn't matter here.
        if destinations.any(|destination| self.host(&destination, 0).is_ok()) {
            return Ok(());
        }
        Err(self.unreachable(&usual, Reach::Public))
    }

    /// Decides on an address that the destination resolved to, given what [`Gate::host`] answered.
    pub fn address(&self, destination: &Destination, granted: Reach, address: IpAddr) -> Result<(), Refusal> {
        let why = match Reach::of(address) {
            _ if granted.admits(address) => return Ok(()),
            Some(Reach::Loopback) => LOOPBACK_BY_NAME,
            Some(reach) => return Err(self.unreachable(destination, reach)),
            None => "no grant reaches link-local, metadata, multicast or unspecified addresses",
        };
        Err(self.refuse(&format!("reach {destination} at {address}"), why))
    }

    fn unreachable(&self, destination: &Destination, needed: Reach) -> Refusal {
        let tried = format!("reach {destination}");
        if needed == Reach::Public && destination.is_registry() {
            return Refusal::ungranted(&self.extension, &tried, Capability::Packages);
        }
        let kind = if needed == Reach::Public { "net" } else { "net-private" };
        match format!("{kind}:{destination}").parse() {
            Ok(capability) => Refusal::ungranted(&self.extension, &tried, capability),
            Err(Invalid(why)) => self.refuse(&tried, &why),
        }
    }

    /// Refuses a capability that could never be used, so that the owner isn't left thinking that it works.
    pub fn check_grantable(capability: &Capability, scope: &FileScope) -> Result<(), Invalid> {
        let (path, access) = match capability {
            Capability::Read(path) => (path, Access::Read),
            Capability::Write(path) => (path, Access::Write),
            _ => return Ok(()),
        };
        let Some(granted) = path.locate(&scope.home, scope.checkout.as_deref(), true) else { return Ok(()) };
        let path = match access == Access::Write && scope.holds_home(&granted.base) {
            true => granted.base,
            false => granted.wildcards.iter().fold(granted.base, |path, name| path.join(name)),
        };
        // A plugin's state file is open where a folder of its name would not be.
        match [FileFacts::of_folder(), FileFacts::default()].map(|facts| scope.check(access, &path, facts)) {
            [Err(Closed::Always(why)), Err(Closed::Always(_))] => {
                Err(Invalid(format!("`{capability}` can't be granted: {why}")))
            }
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests;
