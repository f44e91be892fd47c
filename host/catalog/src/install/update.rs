//! Stages listed extensions again from their origins: the newest for an update, or the very one for a sync.

use std::sync::Arc;

use anyhow::Context;
use cordon_policy::Capability;
use cordon_protocol::extension::{CapabilityState, Extension};
use cordon_protocol::install::{Credentials, Proposal, StageRequest, Staged, SyncRequest, UpdateRequest};
use cordon_protocol::{Error, Result};
use cordon_skills::discover::{is_within, parent_of};

use super::candidate::Candidate;
use super::installer::Installer;
use super::servers::Purpose;
use super::skill_package::repack;
use super::stage::Incoming;
use crate::catalog::blocking;
use crate::extension::InstalledExtension;
use crate::fetch::download::{Download, FilesDownload};
use crate::origin::Origin;
use crate::origin::stored::Version;

impl Installer {
    /// An extension that can't be updated stays as it is, and stops no other.
    pub async fn stage_updates(self: &Arc<Self>, request: UpdateRequest) -> Result<Proposal> {
        let set = self.catalog.installed()?.require_readable()?;
        let chosen: Vec<_> = match (&request.name, request.only_skills) {
            (Some(name), _) if request.only_plugins => vec![set.get_plugin(name)?],
            (None, _) if request.only_plugins => set.plugins().collect(),
            (Some(name), true) => vec![set.get_skill(name)?],
            (Some(name), false) => vec![set.get(name)?],
            (None, true) => set.skills().collect(),
            (None, false) => set.extensions.values().collect(),
        };
        let mut refetcher = Refetcher::new(self, request.credentials, Version::Newest);
        let mut proposal = Proposal::default();
        let mut unchanged = Vec::new();
        let options =
            StageRequest { signer: request.signer, skip_scan: request.skip_scan, ..StageRequest::default() };
        for old in chosen {
            match refetcher.stage(old, options.clone()).await {
                Ok(new) if is_same(old, &new) => {
                    unchanged.push(new.id);
                    proposal.up_to_date.push(old.name().clone());
                }
                Ok(new) => proposal.staged.push(without_declined(old, new)),
                Err(error) => proposal.failures.push(format!("{} is as it was: {error}", old.name())),
            }
        }
        self.discard_async(unchanged).await;
        Ok(Proposal { notes: refetcher.warnings(), ..proposal })
    }

    /// Stages all that `extensions.json` lists and the owner has not agreed to on this machine.
    pub async fn stage_missing(self: &Arc<Self>, request: SyncRequest) -> Result<Proposal> {
        let set = self.catalog.installed()?.require_readable()?;
        let mut refetcher = Refetcher::new(self, request.credentials, Version::Listed);
        let mut proposal = Proposal::default();
        for extension in set.extensions.values() {
            let listed = &extension.entry;
            let staged = if extension.consent.is_none() || extension.replaces() != listed.replaces.as_ref() {
                refetcher.restore(extension, request.skip_scan).await
            } else if listed.grants.iter().any(|grant| !extension.grants.contains(grant)) {
                self.stage_as_it_is(extension)
            } else {
                continue;
            };
            let name = extension.name();
            match staged {
                Ok(staged) => proposal.staged.push(asking_for(&listed.grants, staged)),
                Err(error) => proposal.failures.push(format!("{name} was not installed: {error}")),
            }
        }
        self.discard_async(Vec::new()).await;
        Ok(Proposal { notes: refetcher.warnings(), ..proposal })
    }

    /// Stages an extension that is here already, so that the owner can agree to more grants.
    pub(super) fn stage_as_it_is(&self, extension: &InstalledExtension) -> Result<Staged> {
        let package = Arc::clone(&extension.require_consent()?.package);
        let lease = self.catalog.packages.lease(extension.digest());
        let candidate = Candidate {
            replaces: extension.replaces().cloned(),
            ..Candidate::new(extension.identity.clone(), extension.entry.release.clone(), package, lease)
        };
        self.hold(candidate, None)
    }
}

fn is_same(old: &InstalledExtension, Staged { extension: new, .. }: &Staged) -> bool {
    let servers = |extension: &Extension| {
        let servers = extension.plugin.iter().flat_map(|plugin| plugin.servers.values());
        servers.map(|server| server.source.clone()).collect::<Vec<_>>()
    };
    old.consent.is_some()
        && old.digest() == new.digest
        && servers(&old.describe()) == servers(new)
        && old.entry.release.signer == new.signer
}

/// What the owner has declined or revoked is not asked for again, so that `--yes` can't bring it back.
fn without_declined(old: &InstalledExtension, mut new: Staged) -> Staged {
    let was_asked =
        |capability: &Capability| old.manifest().is_some_and(|old| old.capabilities.contains_key(capability));
    new.extension.capabilities.retain(|state| state.granted || !was_asked(&state.capability));
    new
}

/// In a sync the owner is asked about the grants that the file lists, and not about those that the manifest would like.
fn asking_for(grants: &[Capability], mut staged: Staged) -> Staged {
    let state = |capability: &Capability| {
        let known =
            staged.extension.capabilities.iter().find(|state| state.capability == *capability).cloned();
        known.unwrap_or(CapabilityState { capability: capability.clone(), reason: None, granted: false })
    };
    staged.extension.capabilities = grants.iter().map(state).collect();
    Staged { suggested: Vec::new(), ..staged }
}

/// Fetches each source of skills once, however many came from it.
struct Refetcher<'a> {
    installer: &'a Arc<Installer>,
    credentials: Credentials,
    version: Version,
    sources: Vec<(Origin, Arc<FilesDownload>)>,
}

impl<'a> Refetcher<'a> {
    fn new(installer: &'a Arc<Installer>, credentials: Credentials, version: Version) -> Self {
        Self { installer, credentials, version, sources: Vec::new() }
    }

    /// Stages the very package, or the very files, that the entry lists.
    async fn restore(&mut self, extension: &InstalledExtension, skip_scan: bool) -> Result<Staged> {
        let release = &extension.entry.release;
        let options = StageRequest {
            digest: release.pin.is_none().then_some(release.digest),
            replace: extension.entry.replaces.clone(),
            skip_scan,
            ..StageRequest::default()
        };
        let staged = self.stage(extension, options).await?;
        let Extension { skill, plugin, .. } = &staged.extension;
        let tree = skill.as_ref().map(|skill| skill.tree).or(plugin.as_ref().map(|plugin| plugin.tree));
        if release.pin.is_some() && release.tree != tree {
            self.installer.discard_async(vec![staged.id]).await;
            return Err(Error::conflict(format!(
                "its files have another digest than extensions.json lists\n  to take them as they are, run: {}",
                extension.install_line()
            )));
        }
        Ok(staged)
    }

    async fn stage(&mut self, extension: &InstalledExtension, options: StageRequest) -> Result<Staged> {
        let name = extension.name().clone();
        let home = &self.installer.catalog.home;
        let origin = Origin::of_entry(&extension.entry, self.version, home)?;
        if matches!(&origin, Origin::File(path) | Origin::Folder(path) if !path.exists()) {
            return Err(Error::not_found(format!(
                "its source {} is not on this machine\n  copy it there, or run: cordon ext remove {name}",
                extension.identity.source
            )));
        }
        // A bundled example is part of Cordon, and each release has only its own build of it.
        let digest = options.digest.filter(|_| !matches!(origin, Origin::Bundled(_)));
        let options = StageRequest { name: Some(name.clone()), digest, ..options };
        if let Origin::Server(server) = &origin {
            let purpose = match self.version {
                Version::Newest => Purpose::Update(extension),
                Version::Listed => Purpose::Restore(extension),
            };
            let environment = self.credentials.environment.clone();
            return self
                .installer
                .stage_server(server, StageRequest { environment, ..options }, purpose)
                .await;
        }
        let origin = self.installer.with_publisher(origin, extension, &self.credentials).await?;
        let origin = self.narrowed(origin, extension)?;
        let files = match self.sources.iter().find(|(known, _)| *known == origin) {
            Some((_, files)) => Arc::clone(files),
            None => match self.installer.download(&origin, &self.credentials, &options).await? {
                Download::Files(files) => {
                    Arc::clone(&self.sources.push_mut((origin.clone(), Arc::new(files))).1)
                }
                Download::Package(package) => {
                    let incoming = Incoming::of_package(&origin, origin.stored_source(home), package);
                    return self.installer.stage_incoming(incoming, options).await;
                }
            },
        };
        if extension.entry.release.plugin.is_some() {
            let staging = self.installer.restage_plugin(
                extension,
                (&origin, files),
                self.version,
                &options,
                &self.credentials,
            );
            return Box::pin(staging).await;
        }
        let pin = extension.entry.release.pin.clone().context("its entry has no pin")?;
        let listed = extension.entry.release.tree.filter(|_| self.version == Version::Listed);
        let incoming = blocking(move || Ok(repack(&files, &origin, pin, &name, listed)?)).await?;
        self.installer.stage_incoming(incoming, options).await
    }

    /// Names the folder that has all that is installed from a repository, so that no other submodule is fetched.
    fn narrowed(&self, origin: Origin, extension: &InstalledExtension) -> Result<Origin> {
        let (Origin::Git { url, reference, .. }, Some(own)) = (origin.clone(), &extension.entry.release.pin)
        else {
            return Ok(origin);
        };
        let set = self.installer.catalog.installed()?;
        let mut folder = own.path.as_str();
        for pin in set.extensions.values().flat_map(|other| &other.entry.release.pin) {
            while pin.from == own.from && !is_within(&pin.path, folder) {
                folder = parent_of(folder);
            }
        }
        Ok(Origin::Git { url, reference, path: folder.into() })
    }

    fn warnings(&self) -> Vec<String> {
        self.sources.iter().flat_map(|(_, files)| files.warnings.clone()).collect()
    }
}
