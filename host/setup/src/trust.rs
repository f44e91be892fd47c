//! Getting an assistant to run hooks that it otherwise skips. That takes the place of the user's own review, so
//! it needs their consent.

use anyhow::{Context, Result, ensure};
use cordon_assistants::setup::{HookTrust, Trust};

use crate::Setup;
use crate::plan::Plan;
use crate::shared_settings::SharedSettings;

/// An installation that may be skipping Cordon's hooks.
pub struct Untrusted {
    pub name: &'static str,
    pub title: &'static str,
    /// The command in the assistant by which the user trusts hooks.
    pub by_hand: &'static str,
    connection: usize,
    trust: &'static dyn HookTrust,
}

impl Setup {
    /// Goes by the settings alone. `unless_ours` also counts those whose trust Cordon didn't record itself.
    pub fn untrusted(&self, unless_ours: bool) -> Result<Vec<Untrusted>> {
        let mut found = Vec::new();
        for (index, connection) in self.ledger.connections.iter().enumerate() {
            let adapter = connection.adapter()?;
            let Some(trust) = adapter.hook_trust() else { continue };
            let settings = SharedSettings::read(connection, &self.home)?.values();
            let is_good = |hash: &Option<String>| {
                hash.as_ref().is_some_and(|hash| !unless_ours || connection.trusted.contains(hash))
            };
            if !trust.recorded(&connection.site(&self.home), &settings).iter().all(is_good) {
                let (name, title, by_hand) = (adapter.name(), adapter.title(), trust.by_hand());
                found.push(Untrusted { name, title, by_hand, connection: index, trust });
            }
        }
        Ok(found)
    }

    /// Cordon's hooks, as the assistant's own program sees them.
    pub fn hooks_of(&self, untrusted: &Untrusted) -> Result<Vec<Trust>> {
        let site = self.ledger.connections[untrusted.connection].site(&self.home);
        let hooks = untrusted
            .trust
            .ask(&site)
            .with_context(|| format!("can't ask {} about its hooks", untrusted.title))?;
        ensure!(
            !hooks.is_empty(),
            "{} doesn't list Cordon's hooks; `cordon doctor` looks for the cause",
            untrusted.title
        );
        Ok(hooks)
    }

    pub fn trust(&self, untrusted: &Untrusted, hooks: &[Trust]) -> Result<Plan> {
        let (mut plan, connection) =
            (Plan::new(&self.home, &self.ledger), &self.ledger.connections[untrusted.connection]);
        SharedSettings::read(connection, &self.home)?
            .edit(&mut plan, connection, |values| untrusted.trust.grant(values, hooks))?;
        plan.ledger.connections[untrusted.connection].trusted =
            hooks.iter().map(|hook| hook.hash.clone()).collect();
        Ok(plan)
    }
}
