//! A server's trial runs: one with nothing granted before the owner is asked, and one with its grants.

use std::sync::Arc;

use anyhow::anyhow;
use cordon_policy::{Capability, ExtensionName};
use cordon_protocol::{Error, Result};
use futures::future::join_all;

use super::candidate::Candidate;
use super::host::{Trial, TrialFailure, Tried};
use super::installer::Installer;
use crate::extension::InstalledExtension;
use crate::installed_set::InstalledSet;

impl Installer {
    /// The candidate has one server. That has variables, since many don't start without them. It has nowhere to send them.
    pub(super) async fn try_without_grants(
        &self,
        set: &InstalledSet,
        candidate: &Candidate,
    ) -> Result<Tried, TrialFailure> {
        let whole = candidate.preview(set).map_err(|error| TrialFailure::from(anyhow::Error::from(error)))?;
        let mut extension = whole.members().pop().unwrap_or(whole);
        let asked =
            extension.manifest().into_iter().flat_map(|manifest| manifest.capabilities.keys().cloned());
        let grants = asked.chain(extension.grants.clone());
        extension.grants = grants
            .filter(|grant| matches!(grant, Capability::Env(_) | Capability::SecretVariable(..)))
            .collect();
        extension.secrets.clear();
        extension.variables = candidate.variables.clone();
        self.host
            .try_server(Trial { extension: Arc::new(extension), project: None, has_consent: false })
            .await
    }

    /// Runs the servers that the owner has agreed to, and pins what they list. Gives a note on each that can't list
    /// anything yet. A plugin is installed even if one fails, since it has other parts.
    pub(super) async fn try_with_grants(
        &self,
        candidate: &mut Candidate,
        grants: &[Capability],
    ) -> Result<Vec<String>> {
        let Some(terms) = &candidate.server else { return Ok(Vec::new()) };
        let set = self.catalog.installed()?;
        let grants = self.catalog.grantable(grants.to_vec(), self.host.protections())?;
        let whole = candidate.preview_with(&set, &grants)?;
        let mut servers = if whole.server().is_some() { vec![whole] } else { whole.members() };
        let is_listed = |extension: &InstalledExtension| {
            extension.server().is_some_and(|server| server.approved.is_some() && !server.why.is_empty())
        };
        servers.retain(|extension| !is_listed(extension) || !extension.grants.is_empty());
        let user = &self.catalog.home.user;
        let project = terms.directory.as_deref().and_then(|folder| cordon_home::project::find(folder, user));
        let skip_scan = terms.skip_scan;
        let trials = servers.iter().map(|extension| {
            let extension = Arc::new(extension.clone());
            self.host.try_server(Trial { extension, project: project.clone(), has_consent: true })
        });
        let mut notes = Vec::new();
        for (extension, tried) in servers.iter().zip(join_all(trials).await) {
            match (tried, extension.member()) {
                (Ok(tried), _) => record(&set, candidate, extension, tried, skip_scan)?,
                (Err(failure), Some(key)) => {
                    notes.push(format!("its server {key} can't start yet: {}", failure.cause))
                }
                (Err(failure), None)
                    if failure.needs_login
                        || failure.has_exited && !extension.missing_values().is_empty() =>
                {
                    notes.push(format!("it can't start yet: {}", failure.cause));
                }
                (Err(failure), None) => {
                    let cause = as_install_advice(extension.name(), &failure.cause);
                    return Err(Error::invalid(format!("nothing was installed, since {cause}")));
                }
            }
        }
        Ok(notes)
    }
}

fn record(
    set: &InstalledSet,
    candidate: &mut Candidate,
    extension: &InstalledExtension,
    Tried { runs_in, why, offer }: Tried,
    skip_scan: bool,
) -> Result<()> {
    let earlier = set.server_like(extension).and_then(|earlier| earlier.server()?.approved.as_ref());
    if earlier.is_none() && !skip_scan {
        crate::skills::check_findings(extension.name(), &offer.findings)?;
    }
    let server = candidate.server_mut(extension.member()).ok_or_else(|| anyhow!("it has no server"))?;
    server.runs_in = runs_in;
    server.why = why;
    match earlier {
        Some(earlier) => server.record_update(offer, earlier),
        None => server.approve(offer),
    }
    Ok(())
}

/// Puts flags in the place of commands that only work on an installed extension.
pub fn as_install_advice(name: &ExtensionName, cause: &str) -> String {
    let cause = cause.replace(&format!("cordon ext grant {name} "), "--grant ");
    cause.replace(&format!("cordon ext limit {name} "), "--limit ")
}
