//! Adds a plugin's MCP servers to its package. One that can't be installed or started is left out and named.

use std::sync::Arc;

use anyhow::{Context, bail};
use cordon_home::files;
use cordon_policy::{Capability, ExtensionName, text};
use cordon_protocol::install::StageRequest;
use cordon_protocol::manifest::Manifest;
use cordon_protocol::package::{Package, Part};
use cordon_protocol::plugin::{Plugin, PluginServer};
use cordon_protocol::server::{PER_SESSION, RunsIn};
use cordon_protocol::skill::Review;
use cordon_protocol::{Digest, Object, Result};
use cordon_skills::plugin::definition::Definition;
use cordon_skills::slug;
use cordon_skills::tree::Tree;

use super::candidate::{Candidate, ServerTerms};
use super::host::{TrialFailure, Tried};
use super::installer::{Installer, new_id};
use super::server_package::Plan;
use crate::extensions_file::{PinnedServer, PluginRelease, ServerRelease};
use crate::installed_set::InstalledSet;
use crate::lock::Lock;
use crate::package::PackageLease;
use crate::servers::entry::{self, InPlugin, Listed};
use crate::servers::{Resolve, Workshop, pins};

/// More would take minutes to install, and no user could weigh their grants.
const MAX_SERVERS: usize = 32;

pub struct Servers<'a> {
    pub installer: &'a Installer,
    pub set: &'a InstalledSet,
    pub defined: &'a Definition,
    pub files: &'a Tree,
    pub request: &'a StageRequest,
    pub restored: Option<&'a PluginRelease>,
}

/// A server whose files are in place.
struct Prepared {
    member: PluginServer,
    /// What it would have as an extension of its own.
    manifest: Manifest,
    limits: std::collections::BTreeMap<cordon_policy::Limit, String>,
    version: Option<String>,
    lock: Lock,
    has_dependencies: bool,
    notes: Vec<String>,
    lease: PackageLease,
}

impl Servers<'_> {
    pub async fn add_to(&self, candidate: &mut Candidate, review: &mut Review) -> Result<()> {
        let mut locks = Vec::new();
        for (number, (key, entry)) in self.defined.servers.iter().enumerate() {
            let shown = text::line(key, 64);
            let installing = async {
                anyhow::ensure!(number < MAX_SERVERS, "a plugin may have {MAX_SERVERS} servers");
                self.install(candidate, key, entry, review).await
            };
            let Prepared { member, manifest, limits, version, lock, notes, lease, .. } =
                match Box::pin(installing).await {
                    Ok(prepared) => prepared,
                    // A sync must give the very same plugin, and an update must not take a working server away.
                    Err(error) if self.had(candidate, key) => {
                        return Err(error.context(format!("its server {shown}")).into());
                    }
                    Err(error) => {
                        plugin_in(candidate).left_out.push(format!("its server {shown}: {error:#}"));
                        continue;
                    }
                };
            review.notes.extend(notes.into_iter().map(|note| format!("its server {shown}: {note}")));
            if !self.set.extensions.contains_key(&candidate.identity.name) {
                candidate.limits.extend(limits);
            }
            let pinned = lock.digest().map(|lock| (key.clone(), PinnedServer { version, lock }));
            candidate.release.plugin.iter_mut().for_each(|release| release.servers.extend(pinned.clone()));
            candidate.leases.push(lease);
            locks.push(lock);
            plugin_in(candidate).servers.insert(key.clone(), member);
            if let Some(whole) = &mut Arc::make_mut(&mut candidate.package).manifest {
                let reasons = manifest.capabilities.into_iter();
                reasons.for_each(|(asked, reason)| {
                    _ = whole.capabilities.entry(asked).or_insert(format!("for its server {shown}: {reason}"))
                });
                // All its servers are a session's own if one must be.
                let settings = manifest.settings.into_iter();
                whole.settings.extend(
                    settings
                        .filter(|(key, value)| value == PER_SESSION || !whole.settings.contains_key(key))
                        .collect::<Vec<_>>(),
                );
            }
        }
        let StageRequest { directory, skip_scan, .. } = self.request;
        candidate.server = (!locks.is_empty()).then(|| ServerTerms {
            locks,
            directory: directory.clone(),
            skip_scan: *skip_scan,
        });
        Ok(())
    }

    fn had(&self, candidate: &Candidate, key: &str) -> bool {
        let earlier = self.set.extensions.get(&candidate.identity.name).and_then(|earlier| earlier.plugin());
        earlier.is_some_and(|earlier| earlier.servers.contains_key(key))
            || self.restored.is_some_and(|release| release.servers.contains_key(key))
    }

    async fn install(
        &self,
        candidate: &Candidate,
        key: &str,
        entry: &Object,
        review: &mut Review,
    ) -> anyhow::Result<Prepared> {
        let name = &candidate.identity.name;
        let pinned = self.restored.and_then(|release| release.servers.get(key));
        let resolve = pinned
            .map(|pinned| self.set.lock(pinned.lock, name))
            .transpose()?
            .map_or(Resolve::Newest, Resolve::Locked);
        let version = pinned.and_then(|pinned| pinned.version.as_deref());
        let in_plugin =
            InPlugin { entry, files: self.files, user_config: &self.defined.user_config, version };
        let label = self.label(name, key)?;
        let mut prepared = self.prepare(&label, &in_plugin, resolve).await?;
        // With nothing granted, a remote server can't be reached.
        if prepared.member.server.runs_in == RunsIn::Remote {
            return Ok(prepared);
        }
        let mut tried = self.try_alone(candidate, key, &prepared).await;
        if tried.as_ref().is_err_and(TrialFailure::may_be_broken)
            && prepared.has_dependencies
            && pinned.is_none()
            && let Ok(older) = self.prepare(&label, &in_plugin, Resolve::AsOfRelease).await
            && let Ok(worked) = self.try_alone(candidate, key, &older).await
        {
            prepared = older;
            tried = Ok(worked);
        }
        match tried {
            Ok(Tried { runs_in, why, offer }) => {
                if !self.request.skip_scan {
                    crate::skills::check_findings(&label, &offer.findings)?;
                    review.findings.extend(offer.findings.clone());
                }
                let earlier =
                    self.set.servers.iter().find(|old| (old.name(), old.member()) == (name, Some(key)));
                let earlier = earlier.and_then(|earlier| earlier.server()?.approved.as_ref());
                review.diff.extend(earlier.map(|earlier| pins::diff(Some(earlier), &offer)));
                let server = &mut prepared.member.server;
                (server.runs_in, server.why) = (runs_in, why);
                server.approve(offer);
            }
            Err(_) if prepared.manifest.capabilities.keys().any(Capability::is_for_programs) => {
                prepared.notes.push("its tools will be known once it has run with its grants".into());
            }
            Err(failure) => bail!(failure.cause),
        }
        Ok(prepared)
    }

    /// A plugin's only server has the plugin's name.
    fn label(&self, plugin: &ExtensionName, key: &str) -> anyhow::Result<ExtensionName> {
        let is_only = self.defined.servers.len() == 1;
        let both = || format!("{plugin}-{}", slug(key)).parse().or_else(|_| slug(key).parse());
        let label: ExtensionName =
            if is_only { plugin.clone() } else { both().context("its name can't start a tool's")? };
        label.check_third_party()?;
        Ok(label)
    }

    async fn prepare(
        &self,
        label: &ExtensionName,
        server: &InPlugin<'_>,
        resolve: Resolve<'_>,
    ) -> anyhow::Result<Prepared> {
        let Installer { catalog, host, .. } = self.installer;
        let folder = Digest::of(format!("{} {label}", new_id()));
        let lease = catalog.packages.lease(folder);
        let tree = catalog.server_folder(folder).join(crate::SERVER_TREE);
        files::create_private_folder(&tree)?;
        let environment = self.request.environment.as_ref();
        let workshop =
            Workshop { home: &catalog.home, host: &**host, tree, environment, resolve, installed: None };
        let Listed { mut fetched, arguments, source } = entry::install(&workshop, server).await?;

        let lock = std::mem::take(&mut fetched.lock);
        let mut notes = std::mem::take(&mut fetched.notes);
        let (version, limits, has_dependencies) =
            (fetched.version.clone(), fetched.profile.limits.clone(), fetched.has_dependencies);
        let plan = Plan {
            name: label,
            pinned: &ServerRelease { arguments, headers: Default::default(), runtime: None, lock: None },
            request: self.request,
            set: self.set,
            home: &catalog.home,
            is_grantable: &|grant| catalog.grantable(vec![grant.clone()], host.protections()).is_ok(),
        };
        let (manifest, server) = plan.describe(fetched, folder, &mut notes)?;
        let member = PluginServer { label: label.clone(), source: text::line(&source, 300), server };
        Ok(Prepared { member, manifest, limits, version, lock, has_dependencies, notes, lease })
    }

    async fn try_alone(
        &self,
        whole: &Candidate,
        key: &str,
        prepared: &Prepared,
    ) -> Result<Tried, TrialFailure> {
        let plugin = whole.package.plugin().context("it is no plugin")?;
        let plugin = Plugin { servers: [(key.into(), prepared.member.clone())].into(), ..plugin.clone() };
        let package =
            Package { manifest: Some(prepared.manifest.clone()), parts: vec![Part::Plugin(plugin.into())] };
        let alone = Candidate {
            limits: prepared.limits.clone(),
            variables: whole.variables.clone(),
            ..Candidate::new(
                whole.identity.clone(),
                whole.release.clone(),
                Arc::new(package),
                Arc::clone(&prepared.lease),
            )
        };
        self.installer.try_without_grants(self.set, &alone).await
    }
}

fn plugin_in(candidate: &mut Candidate) -> &mut Plugin {
    let mut parts = Arc::make_mut(&mut candidate.package).parts.iter_mut();
    parts
        .find_map(|part| if let Part::Plugin(plugin) = part { Some(&mut **plugin) } else { None })
        .expect("it was made as a plugin")
}
