//! Starts a server only to learn where it can run and what it offers.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use cordon_catalog::{InstalledExtension, Trial, TrialFailure, Tried, blocking};
use cordon_policy::{Caller, ExtensionName, Principal, Project, text};
use cordon_protocol::server::{Offer, RunsIn};
use cordon_protocol::{Error, Result};
use futures::future::join_all;

use crate::instance::Failure;
use crate::launch::Purpose;
use crate::pool::Servers;

impl Servers {
    /// A Node.js server is tried in WASM first, unless its place is settled.
    pub async fn try_server(self: &Arc<Self>, trial: Trial) -> Result<Tried, TrialFailure> {
        let server = trial.extension.require_server().map_err(anyhow::Error::from)?;
        let mut place = (server.runs_in, server.why.clone());
        if server.placed.is_none_or(|placed| placed == RunsIn::Wasm) {
            let failure = match self.try_in_wasm(&trial).await {
                Ok(offer) => {
                    let why = server.placed.map_or("Cordon provides all that it imports".into(), |_| place.1);
                    return Ok(Tried { runs_in: RunsIn::Wasm, why, offer });
                }
                Err(failure) => failure,
            };
            let obstacle = match &failure.lacked {
                Some(what) => format!("it {what}"),
                None => format!("it failed in WASM: {}", text::line(&failure.why, 400)),
            };
            let is_stuck =
                trial.extension.is_kept_in_wasm() || self.scripts.containers.check().await.is_err();
            match (is_stuck, &failure.lacked) {
                (true, Some(_)) => {
                    let lack =
                        self.scripts.containers.check().await.err().map(|lack| format!("and {lack:#}"));
                    let remedy = lack.unwrap_or("  install it with --runtime container".into());
                    return Err(anyhow::anyhow!("it can't run in WASM, since {obstacle}\n{remedy}").into());
                }
                (true, None) => return Err(reported(&failure)),
                (false, _) => place = (RunsIn::Container, obstacle),
            }
        }
        let (runs_in, why) = place;
        let offer = self.try_in(&trial, runs_in).await.map_err(|failure| reported(&failure))?;
        Ok(Tried { runs_in, why, offer })
    }

    /// Has an extension's servers list their tools again, and records them. It fails if none can.
    pub async fn list_all_again(
        self: &Arc<Self>,
        name: &ExtensionName,
        project: Option<Project>,
    ) -> Result<()> {
        let servers = self.runtime.catalog.installed()?.servers_of(name)?;
        let listed =
            join_all(servers.into_iter().map(|server| self.list_again(server, project.clone()))).await;
        listed.into_iter().reduce(Result::or).unwrap_or(Ok(()))
    }

    pub(crate) async fn list_again(
        self: &Arc<Self>,
        extension: Arc<InstalledExtension>,
        project: Option<Project>,
    ) -> Result<()> {
        let server = extension.require_server()?;
        let trial = Trial { extension: Arc::clone(&extension), project, has_consent: true };
        let Tried { runs_in, why, offer } = match server.newest() {
            Some(_) => {
                let offer = self
                    .try_in(&trial, server.runs_in)
                    .await
                    .map_err(|failure| Error::conflict(failure.why.clone()))?;
                Tried { runs_in: server.runs_in, why: server.why.clone(), offer }
            }
            None => self.try_server(trial).await.map_err(|failure| Error::conflict(failure.cause))?,
        };
        let has_moved = (runs_in, &why) != (server.runs_in, &server.why);
        let catalog = Arc::clone(&self.runtime.catalog);
        blocking(move || {
            if has_moved {
                catalog.move_server(&extension, runs_in, why)?;
            }
            catalog.record_offer(&extension, offer)
        })
        .await
    }

    /// Lists the servers that were installed before they could start, if they now have all their values. Gives why not.
    pub async fn list_waiting(
        self: &Arc<Self>,
        is_concerned: impl Fn(&InstalledExtension) -> bool,
    ) -> Vec<String> {
        let Ok(set) = self.runtime.catalog.installed() else { return Vec::new() };
        let is_waiting = |extension: &&Arc<InstalledExtension>| {
            // A plugin's missing value may be another part's.
            extension.is_enabled()
                && extension.server().is_some_and(|server| server.newest().is_none())
                && (extension.missing_values().is_empty() || extension.member().is_some())
                && is_concerned(extension)
        };
        let mut failures = Vec::new();
        for extension in set.servers.iter().filter(is_waiting).cloned().collect::<Vec<_>>() {
            failures.extend(self.list_again(extension, None).await.err().map(|error| error.message));
        }
        failures
    }

    async fn try_in_wasm(self: &Arc<Self>, trial: &Trial) -> Result<Offer, Arc<Failure>> {
        match self.build_for_wasm(&trial.extension).await {
            Ok(Ok(())) => self.try_in(trial, RunsIn::Wasm).await,
            Ok(Err(what)) => Err(Arc::new(Failure { lacked: Some(what), ..Failure::default() })),
            Err(error) => Err(failed(error)),
        }
    }

    /// Many servers exit if a token is missing, and list the same tools with any. So they get stand-ins then.
    async fn try_in(self: &Arc<Self>, trial: &Trial, runs_in: RunsIn) -> Result<Offer, Arc<Failure>> {
        let extension = Arc::new(trial.extension.with_server_in(runs_in));
        match self.try_once(&extension, trial, false).await {
            Err(failure)
                if failure.has_exited
                    && failure.lacked.is_none()
                    && !extension.missing_values().is_empty() =>
            {
                self.try_once(&extension, trial, true).await.map_err(|_| failure)
            }
            tried => tried,
        }
    }

    async fn try_once(
        self: &Arc<Self>,
        extension: &Arc<InstalledExtension>,
        trial: &Trial,
        has_stand_ins: bool,
    ) -> Result<Offer, Arc<Failure>> {
        let caller =
            Caller { principal: Principal::Owner, project: trial.project.clone(), is_confined: false };
        let purpose = Purpose::Trial { has_consent: trial.has_consent, has_stand_ins };
        let server = self.start(Arc::clone(extension), &caller, None, purpose).map_err(failed)?;
        let instance = Arc::clone(&server.0);
        // If this future is dropped, the server ends with its last use.
        instance.retire();
        let greeting = instance.ready().await?;
        let list = async {
            // Some servers add tools once they have heard that the client is ready.
            let mut listing = instance.list_pinned(greeting).await?;
            if instance.has_changed.swap(false, Ordering::Relaxed) {
                listing = instance.list_pinned(greeting).await?;
            }
            (listing.resources, listing.templates) = instance.list_resources(greeting).await;
            Ok(listing)
        };
        let limit = instance.start_limit();
        let listed = tokio::time::timeout(instance.limits.duration(limit), list).await;
        let listing = match listed {
            Ok(Ok(listing)) => Some(listing),
            Ok(Err(error)) => {
                instance.halt(instance.failed_to_start(&error));
                None
            }
            Err(_) => {
                instance
                    .halt_because(instance.over_limit("keep starting without answering `tools/list`", limit));
                None
            }
        };
        instance.stop.cancel();
        let failure = instance.ended().await;
        drop(server);
        let listing = listing.filter(|_| failure.lacked.is_none()).ok_or(failure)?;
        let name = extension.label().clone();
        blocking(move || Ok(listing.admit(&name)?)).await.map_err(|error| failed(error.into()))
    }
}

fn failed(error: anyhow::Error) -> Arc<Failure> {
    Arc::new(Failure { why: format!("{error:#}"), ..Failure::default() })
}

fn reported(failure: &Failure) -> TrialFailure {
    TrialFailure {
        cause: failure.why.clone(),
        has_exited: failure.has_exited,
        was_refused: failure.was_refused_a_host,
        needs_login: failure.needs_login,
    }
}
