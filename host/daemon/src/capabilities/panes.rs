//! The `panes` capability: an extension's requests, as the pane service and a container take them.

use cordon_catalog::Catalog;
use cordon_home::project;
use cordon_panes::{Launch, OwnPane, Panes};
use cordon_policy::{Caller, Capability, Opener, Principal};
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::automation::wait::{Outcome, Waited};
use cordon_protocol::automation::{Fault, MAX_TEXT};
use cordon_sandbox::capabilities::panes::{self as wit, Answer, Error, OwnPanes, User};

use super::Adapter;
use crate::contained::ExtensionPane;

fn opener(User { profile, checkout }: User) -> Opener {
    Opener {
        name: profile.gate.extension().clone(),
        source: profile.source.clone(),
        checkout: checkout.map(Into::into),
    }
}

fn other(fault: Fault) -> Error {
    Error::Other(fault.reason)
}

fn describe(record: &cordon_panes::Record, running: bool) -> wit::Pane {
    wit::Pane { id: record.lifetime.to_string(), title: record.title.clone(), running }
}

fn holds_all(held: &[Capability], needed: &[Capability]) -> bool {
    needed.iter().all(|grant| held.contains(grant))
}

impl Adapter {
    /// Leaves out a pane that has a grant which has since been revoked, since that is about to be closed.
    async fn all(&self, user: User<'_>) -> Result<Vec<OwnPane>, Error> {
        let mut panes = self.panes.opened_by(&opener(user)).await.map_err(other)?;
        panes.retain(|pane| holds_all(user.profile.gate.grants(), &pane.record.grants));
        Ok(panes)
    }

    async fn one(&self, user: User<'_>, id: &str) -> Result<OwnPane, Error> {
        let found = self.all(user).await?.into_iter().find(|pane| pane.record.lifetime.to_string() == id);
        found.ok_or_else(|| {
            Error::NotFound(format!("{} has no such pane in this project", user.profile.gate.extension()))
        })
    }

    fn caller(&self, user: User) -> Caller {
        Caller {
            is_confined: true,
            principal: Principal::Agent,
            project: user.checkout.map(|checkout| project::of_checkout(checkout, self.machine.home())),
        }
    }

    fn note(&self, user: User, message: String) {
        let extension = Some(user.profile.gate.extension().clone());
        self.audit.record(Entry { extension, ..Entry::new(Kind::Pane, &self.caller(user), message) });
    }
}

impl OwnPanes for Adapter {
    fn open<'a>(&'a self, user: User<'a>, command: Vec<String>, title: String) -> Answer<'a, wit::Pane> {
        Box::pin(async move {
            let size: usize = command.iter().map(|word| word.len() + 1).sum();
            if size > MAX_TEXT * 4 || command.iter().any(|word| word.contains('\0')) {
                return Err(Error::Other("a command may have at most 64 KiB, and no NUL".into()));
            }
            let caller = self.caller(user);
            let is_shell = command.is_empty();
            let strict = ExtensionPane::of(user.profile, caller.clone(), command, &*self.machine);
            let launch = Launch {
                instructions: serde_json::to_vec(&strict).map_err(|error| Error::Other(error.to_string()))?,
                grants: user.profile.gate.grants().into(),
                opener: Some(opener(user)),
                project: caller.project,
                title,
                is_shell,
            };
            let (record, _) = self.panes.open(launch).await.map_err(other)?;
            self.note(user, format!("opened {}", record.title));
            Ok(describe(&record, true))
        })
    }

    fn list<'a>(&'a self, user: User<'a>) -> Answer<'a, Vec<wit::Pane>> {
        Box::pin(async move {
            Ok(self.all(user).await?.iter().map(|pane| describe(&pane.record, pane.is_running)).collect())
        })
    }

    fn read<'a>(&'a self, user: User<'a>, id: String) -> Answer<'a, String> {
        Box::pin(async move { self.one(user, &id).await?.read().await.map_err(other) })
    }

    fn send<'a>(&'a self, user: User<'a>, id: String, text: String, enter: bool) -> Answer<'a, bool> {
        Box::pin(async move {
            let pane = self.one(user, &id).await?;
            let submitted = pane.send(&text, enter).await.map_err(other)?;
            self.note(user, format!("typed {} bytes into {}", text.len(), pane.record.title));
            Ok(submitted)
        })
    }

    fn wait<'a>(
        &'a self,
        user: User<'a>,
        id: String,
        pattern: Option<String>,
        timeout_ms: u32,
    ) -> Answer<'a, wit::Waited> {
        Box::pin(async move {
            let pane = self.one(user, &id).await?;
            let Waited { outcome, matched, output, exit_status, .. } =
                pane.wait(pattern.as_deref(), timeout_ms.into()).await.map_err(other)?;
            let outcome = match outcome {
                Outcome::Matched => wit::Outcome::Matched,
                Outcome::Finished | Outcome::Quiet => wit::Outcome::Finished,
                Outcome::TimedOut => wit::Outcome::TimedOut,
                Outcome::ProgramExited | Outcome::PaneGone | Outcome::ServerGone => wit::Outcome::Ended,
            };
            Ok(wit::Waited { outcome, matched, output, exit_status })
        })
    }

    fn close<'a>(&'a self, user: User<'a>, id: String) -> Answer<'a, ()> {
        Box::pin(async move { self.panes.close_own(self.one(user, &id).await?).await.map_err(other) })
    }
}

/// Closes the panes of any extension that is removed or disabled, or loses a grant that they have. It never returns.
pub async fn keep_within_grants(catalog: &Catalog, panes: &Panes) {
    let mut changes = catalog.changes();
    loop {
        if panes.records().iter().any(|record| record.opener.is_some())
            && let Ok(installed) = catalog.installed()
        {
            let may_stay = |record: &cordon_panes::Record| {
                let Some(opener) = &record.opener else { return true };
                installed.extensions.get(&opener.name).is_some_and(|extension| {
                    extension.is_enabled()
                        && extension.identity.source == opener.source
                        && holds_all(&extension.grants, &record.grants)
                })
            };
            if let Err(fault) = panes.close_unless(may_stay).await {
                tracing::warn!("can't close an extension's panes: {fault}");
            }
        }
        tokio::select! {
            _ = changes.changed() => {}
            // A call that began before a change may still open one.
            () = panes.opening() => {}
        }
    }
}
