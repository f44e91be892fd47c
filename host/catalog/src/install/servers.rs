//! Staging an MCP server.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, anyhow, bail, ensure};
use cordon_home::files;
use cordon_policy::{Capability, ExtensionName, text};
use cordon_protocol::install::{StageRequest, Staged};
use cordon_protocol::package::{Package, Part};
use cordon_protocol::server::Launch;
use cordon_protocol::skill::Review;
use cordon_protocol::{Digest, Error, Result};
use cordon_store::Identity;

use super::candidate::{Candidate, ServerTerms, check_name};
use super::host::{TrialFailure, Tried};
use super::installer::{Installer, new_id};
use super::server_package::Plan;
use super::trials::as_install_advice;
use crate::extension::InstalledExtension;
use crate::extensions_file::{Release, ServerRelease};
use crate::installed_set::InstalledSet;
use crate::origin::Origin;
use crate::origin::server::ServerOrigin;
use crate::servers::{Resolve, Unchanged, Workshop, arguments, name_for, pins};

/// Why a server is staged.
#[derive(Clone, Copy)]
pub(super) enum Purpose<'a> {
    Install,
    /// Nothing is fetched if the version is still this extension's.
    Update(&'a InstalledExtension),
    /// The very files that its entry lists are wanted.
    Restore(&'a InstalledExtension),
}

/// A server whose files are in place.
struct Prepared {
    candidate: Candidate,
    notes: Vec<String>,
    has_dependencies: bool,
}

impl Installer {
    pub(super) async fn stage_server(
        self: &Arc<Self>,
        origin: &ServerOrigin,
        request: StageRequest,
        purpose: Purpose<'_>,
    ) -> Result<Staged> {
        match (Box::pin(self.try_to_stage(origin, request, purpose)).await, purpose) {
            (Err(error), Purpose::Update(extension)) if error.is::<Unchanged>() => {
                self.stage_as_it_is(extension)
            }
            (Err(error), _) => Err(match error.downcast::<Error>() {
                Ok(error) => error,
                Err(error) => Error::invalid(format!("can't install {origin}: {error:#}")),
            }),
            (Ok(staged), _) => Ok(staged),
        }
    }

    async fn try_to_stage(
        &self,
        origin: &ServerOrigin,
        mut request: StageRequest,
        purpose: Purpose<'_>,
    ) -> anyhow::Result<Staged> {
        ensure!(request.signer.is_none(), "an MCP server has no signature\n  pin it with --digest");
        ensure!(request.replace.is_none(), "an MCP server can't take a built-in's place");
        let set = self.catalog.installed()?.require_readable()?;
        request.arguments =
            arguments::to_store(&request.arguments, request.directory.as_deref(), &mut request.variables);
        let (resolve, installed) = match purpose {
            Purpose::Install => (Resolve::Newest, None),
            Purpose::Update(old) if old.consent.is_none() => (Resolve::Newest, None),
            Purpose::Update(_) if matches!(origin, ServerOrigin::Program(_) | ServerOrigin::Remote(_)) => {
                bail!(Unchanged)
            }
            Purpose::Update(old) => (Resolve::Newest, old.entry.release.version.as_deref()),
            Purpose::Restore(listed) => (set.lock_of(listed)?.map_or(Resolve::Newest, Resolve::Locked), None),
        };
        let mut prepared = self.prepare(&set, origin, &request, resolve, installed).await?;
        let mut tried = self.try_without_grants(&set, &prepared.candidate).await;
        if tried.as_ref().is_err_and(TrialFailure::may_be_broken)
            && prepared.has_dependencies
            && matches!(resolve, Resolve::Newest)
            && let Ok(mut older) = self.prepare(&set, origin, &request, Resolve::AsOfRelease, None).await
            && older.candidate.release.digest != prepared.candidate.release.digest
            && let Ok(worked) = self.try_without_grants(&set, &older.candidate).await
        {
            older
                .notes
                .push("it fails with the newest of its dependencies, so it has those of its release".into());
            prepared = older;
            tried = Ok(worked);
        }

        let Prepared { mut candidate, notes, .. } = prepared;
        let digest = candidate.release.digest;
        if let Some(expected) = request.digest.filter(|expected| *expected != digest) {
            bail!(
                "its digest is {digest}, and not {expected}\n  it has changed; if you trust what is there now, install that"
            );
        }
        let asks_for_more = !request.expected_grants.is_empty()
            || candidate
                .preview(&set)?
                .describe()
                .capabilities
                .iter()
                .any(|state| state.capability.is_for_programs());
        let earlier = set
            .extensions
            .get(&candidate.identity.name)
            .and_then(|earlier| earlier.server()?.approved.clone());
        let name = candidate.identity.name.clone();
        let server = candidate.server_mut(None).context("it has no server")?;
        let mut review = Review { notes, ..Review::default() };
        match tried {
            Ok(Tried { runs_in, why, offer }) => {
                if !request.skip_scan {
                    crate::skills::check_findings(&name, &offer.findings)?;
                    review.findings = offer.findings.clone();
                }
                review.diff = earlier.map(|earlier| pins::diff(Some(&earlier), &offer)).unwrap_or_default();
                server.runs_in = runs_in;
                server.why = why;
                server.approve(offer);
            }
            Err(failure) if asks_for_more => {
                server.approved = earlier;
                if !failure.was_refused {
                    review.notes.push(format!(
                        "with nothing granted, {}",
                        failure.cause.lines().next().unwrap_or_default()
                    ));
                }
                review.notes.push("its tools will be known once it has run with its grants".into());
            }
            Err(failure) => {
                let notes: String = review.notes.iter().map(|note| format!("\nnote: {note}")).collect();
                bail!(as_install_advice(&name, &failure.cause) + &notes)
            }
        }
        Ok(self.hold(candidate, Some(review))?)
    }

    /// Installs the server's files in a folder of their own, and describes it.
    async fn prepare(
        &self,
        set: &InstalledSet,
        origin: &ServerOrigin,
        request: &StageRequest,
        resolve: Resolve<'_>,
        installed: Option<&str>,
    ) -> anyhow::Result<Prepared> {
        let home = &self.catalog.home;
        let whole_origin = Origin::Server(origin.clone());
        let source = whole_origin.stored_source(home);
        let mut alike = set.extensions.values().filter(|other| other.identity.source == source);
        let earlier = alike.find(|other| request.name.as_ref().is_none_or(|name| name == other.name()));
        let earlier_release = earlier.and_then(|earlier| earlier.entry.release.server.as_ref());
        // An interpreter is the source of many servers, which only their arguments tell apart.
        let keeps_arguments =
            request.arguments.is_empty() && (request.name.is_some() || !source.starts_with("exec:"));
        let arguments =
            earlier_release.filter(|_| keeps_arguments).map_or(&request.arguments, |old| &old.arguments);

        let folder = Digest::of(format!("{} {source} {:?}", new_id(), request.name));
        let lease = self.catalog.packages.lease(folder);
        let tree = self.catalog.server_folder(folder).join(crate::SERVER_TREE);
        files::create_private_folder(&tree)?;
        let environment = request.environment.as_ref();
        let workshop = Workshop { home, host: &*self.host, tree, environment, resolve, installed };
        let mut fetched = workshop.fetch(origin, arguments).await?;

        let name = request.name.clone().or(fetched.profile.name.clone()).or_else(|| default_name(origin));
        let name = name
            .ok_or_else(|| anyhow!("it has no name that an extension can have\n  choose one with --name"))?;
        name.check_third_party()?;
        let identity = Identity { name, source };
        check_name(set, &identity)?;
        let earlier = set.extensions.get(&identity.name);
        let runtime = request.runtime.or_else(|| earlier?.entry.release.server.as_ref()?.runtime);
        let headers = earlier_release
            .filter(|_| request.headers.is_empty())
            .map_or(&request.headers, |old| &old.headers);
        match &mut fetched.launch {
            Launch::Remote { headers: sent, .. } => sent.extend(headers.clone()),
            _ => ensure!(headers.is_empty(), "only a remote server takes headers"),
        }
        let pinned = ServerRelease {
            arguments: arguments.clone(),
            headers: headers.clone(),
            runtime,
            lock: fetched.lock.digest(),
        };
        let release = Release {
            digest: Digest::of(serde_json::to_vec(&(&identity.source, &fetched.version, &pinned))?),
            version: fetched.version.as_deref().map(|version| text::line(version, 64)),
            reference: origin.reference(),
            revision: None,
            signer: None,
            pin: None,
            tree: None,
            server: Some(pinned.clone()),
            plugin: None,
        };
        let mut limits = if earlier.is_some() { BTreeMap::new() } else { fetched.profile.limits.clone() };
        limits.extend(request.limits.clone());
        let terms = ServerTerms {
            locks: vec![std::mem::take(&mut fetched.lock)],
            directory: request.directory.clone(),
            skip_scan: request.skip_scan,
        };
        let mut notes = std::mem::take(&mut fetched.notes);
        let has_dependencies = fetched.has_dependencies;
        let is_grantable =
            |grant: &Capability| self.catalog.grantable(vec![grant.clone()], self.host.protections()).is_ok();
        let plan =
            Plan { name: &identity.name, pinned: &pinned, request, set, home, is_grantable: &is_grantable };
        let (manifest, server) = plan.describe(fetched, folder, &mut notes)?;
        let package =
            Arc::new(Package { manifest: Some(manifest), parts: vec![Part::Server(server.into())] });
        let candidate = Candidate {
            limits,
            server: Some(terms),
            variables: request.variables.clone(),
            project: self.project_of(request)?,
            ..Candidate::new(identity, release, package, lease)
        };
        Ok(Prepared { candidate, notes, has_dependencies })
    }
}

fn default_name(origin: &ServerOrigin) -> Option<ExtensionName> {
    match origin {
        ServerOrigin::Npm { package, .. } => name_for(package),
        ServerOrigin::Remote(_) => {
            let host = Origin::Server(origin.clone()).base_name();
            let is_address = !host.contains(char::is_alphabetic) || !host.contains('.');
            name_for(if is_address { "remote" } else { host.rsplit_once('.')?.0 })
        }
        _ => name_for(&Origin::Server(origin.clone()).base_name()),
    }
}
