//! A package that waits for the owner's consent, and what installing it would make of the set.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use cordon_policy::{Capability, EnvName, ExtensionName, Limit};
use cordon_protocol::package::Package;
use cordon_protocol::server::Server;
use cordon_protocol::{Error, Result};
use cordon_store::{Consent, Identity};

use crate::built_in;
use crate::change::add_grants;
use crate::extension::InstalledExtension;
use crate::extensions_file::{ExtensionEntry, Release};
use crate::installed_set::InstalledSet;
use crate::lock::Lock;
use crate::package::PackageLease;

pub struct Candidate {
    pub identity: Identity,
    pub release: Release,
    pub package: Arc<Package>,
    pub replaces: Option<ExtensionName>,
    pub limits: BTreeMap<Limit, String>,
    /// The signer that stays pinned, whoever signed this package.
    pub trusted: Option<String>,
    /// The values that the owner gave its variables, each of which it is granted.
    pub variables: BTreeMap<EnvName, String>,
    /// A project to which it is to be kept.
    pub project: Option<String>,
    /// As [`cordon_protocol::install::InstallRequest::on_hold`].
    pub on_hold: bool,
    /// It has these if it has MCP servers that have just been fetched.
    pub server: Option<ServerTerms>,
    /// Each keeps the package's file, or a server's folder, from being swept.
    pub leases: Vec<PackageLease>,
}

pub struct ServerTerms {
    pub locks: Vec<Lock>,
    /// The folder from which it is installed, in whose project it is tried.
    pub directory: Option<PathBuf>,
    pub skip_scan: bool,
}

impl Candidate {
    pub fn new(identity: Identity, release: Release, package: Arc<Package>, lease: PackageLease) -> Self {
        Self {
            identity,
            release,
            package,
            replaces: None,
            limits: BTreeMap::new(),
            trusted: None,
            variables: BTreeMap::new(),
            project: None,
            on_hold: false,
            server: None,
            leases: vec![lease],
        }
    }

    pub fn server_mut(&mut self, member: Option<&str>) -> Option<&mut Server> {
        Arc::make_mut(&mut self.package).server_mut(member)
    }

    /// The extension that installing it would give, with the grants, settings and limits of the one that it replaces.
    pub fn preview(&self, set: &InstalledSet) -> Result<InstalledExtension> {
        self.preview_with(set, &[])
    }

    /// The same, with these grants besides.
    pub fn preview_with(&self, set: &InstalledSet, grants: &[Capability]) -> Result<InstalledExtension> {
        check_name(set, &self.identity)?;
        let name = self.identity.name.clone();
        let earlier = set.extensions.get(&name);
        let mut entry = match earlier {
            Some(earlier) => ExtensionEntry { release: self.release.clone(), ..earlier.entry.clone() },
            None => ExtensionEntry::new(self.identity.source.clone(), self.release.clone()),
        };
        if let Some(earlier) = earlier.filter(|earlier| earlier.digest() != self.release.digest) {
            entry.trusted =
                self.trusted.clone().filter(|trusted| Some(trusted) != self.release.signer.as_ref());
            if earlier.consent.is_some() {
                entry.previous = Some(earlier.entry.release.clone());
            }
        }
        entry.replaces = self.replaces.clone();
        entry.enabled &= !self.on_hold;
        entry.asks |= self.on_hold;
        entry.limits.set_all(&self.limits)?;
        entry.projects.extend(self.project.clone().filter(|project| !entry.projects.contains(project)));
        let mut consent = Consent {
            package: Arc::clone(&self.package),
            grants: earlier.map(|earlier| earlier.grants.clone()).unwrap_or_default(),
            replaces: self.replaces.clone(),
        };
        let given = self.variables.keys().cloned().map(Capability::Env);
        add_grants(&mut entry, &mut consent, &Vec::from_iter(given.chain(grants.iter().cloned())));
        let mut variables = earlier.map(|earlier| earlier.variables.clone()).unwrap_or_default();
        variables.extend(self.variables.clone());
        let extension = InstalledExtension {
            variables,
            pre_approved: earlier.map(|earlier| earlier.pre_approved.clone()).unwrap_or_default(),
            ..InstalledExtension::new(name, entry, Some(consent), &set.secrets)
        };
        check_replacement(set, &extension)?;
        check_tool_names(set, &extension)?;
        Ok(extension)
    }
}

pub fn check_name(set: &InstalledSet, identity: &Identity) -> Result<()> {
    match set.extensions.get(&identity.name) {
        Some(other) if other.identity != *identity => Err(Error::conflict(format!(
            "`{0}` is already installed from {1}\n  choose another name with --name, or first run: cordon ext remove {0}",
            identity.name, other.identity.source
        ))),
        _ => Ok(()),
    }
}

/// A replacement that lacked the built-in's tool or events would only switch it off.
fn check_replacement(set: &InstalledSet, extension: &InstalledExtension) -> Result<()> {
    let name = extension.name();
    let Some(replaced) = extension.replaces() else {
        return match built_in::named(name.as_str()) {
            Ok(_) => Err(Error::conflict(format!(
                "`{name}` is a built-in's name\n  choose another with --name, or take its place with --replace {name}"
            ))),
            Err(_) => Ok(()),
        };
    };
    let refuse =
        |why: String| Err(Error::invalid(format!("{name} can't replace {replaced}, since it {why}")));
    if let Some(tool) = built_in::tool_of(replaced).filter(|tool| tool.index_in(extension).is_none()) {
        return refuse(format!("has no tool `{}`", tool.export));
    }
    let is_handled = |event| extension.subscriptions().iter().any(|hook| hook.event == event);
    let mut events = built_in::named(replaced.as_str())?.subscriptions().iter().map(|hook| hook.event);
    if let Some(event) = events.find(|event| !is_handled(*event)) {
        return refuse(format!("doesn't handle {event}"));
    }
    match set.extensions.values().find(|other| other.name() != name && other.replaces() == Some(replaced)) {
        Some(other) => Err(Error::conflict(format!(
            "{0} already replaces {replaced}\n  first run: cordon ext remove {0}",
            other.name()
        ))),
        None => Ok(()),
    }
}

fn check_tool_names(set: &InstalledSet, extension: &InstalledExtension) -> Result<()> {
    for tool in extension.offered_tools().map(|tool| &tool.name) {
        let owner = match set.owner_of(tool.as_str()) {
            Some(other) if other.name() != extension.name() => other.name().as_str(),
            _ if built_in::TOOLS.iter().any(|built_in| built_in.name == tool.as_str()) => "Cordon's",
            _ => continue,
        };
        return Err(Error::conflict(format!(
            "its tool `{tool}` would clash with one of {owner}\n  install it under another name with --name"
        )));
    }
    Ok(())
}
