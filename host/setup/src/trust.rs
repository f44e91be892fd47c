//! Getting an assistant to run hooks that it otherwise skips. That takes the place of the user's own review, so
//! it needs their consent.

use anyhow::{Context, Result, ensure};
use cordon_assistants::setup::{HookTrust, Trust};

use crate::Setup;
use crate::connection::Connection;
use crate::plan::Plan;
use crate::shared_settings::SharedSettings;

/// An installation that may be skipping Cordon's hooks.
pub struct Untrusted {
    pub name: &'static str,
    pub title: &'static str,
    /// The command in the assistant by which the user trusts hooks.
    pub by_hand: &'static str,
    /// Whether it had the trust until Cordon changed its own hooks, so that the consent stands.
    pub had_trust: bool,
    connection: usize,
    trust: &'static dyn HookTrust,
}

impl Setup {
    pub(crate) fn with_trust(&self) -> Vec<Connection> {
        let is_trusted = |connection: &Connection| {
            let trust = connection.adapter().ok()?.hook_trust()?;
            let settings = SharedSettings::read(connection, &self.home).ok()?.values();
            let hashes = trust.recorded(&connection.site(&self.home), &settings);
            Some(!hashes.is_empty() && !hashes.contains(&None))
        };
        let connections = self.ledger.connections.iter();
        connections.filter(|connection| is_trusted(connection) == Some(true)).cloned().collect()
    }

    /// The installations whose settings don't record trust. `unless_ours` also counts those whose trust Cordon
    /// didn't record itself.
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
                let name = adapter.name();
                let title = adapter.title();
                let by_hand = trust.by_hand();
                let had_trust = self.had_trust.iter().any(|earlier| earlier.is_same(connection));
                found.push(Untrusted { name, title, by_hand, had_trust, connection: index, trust });
            }
        }
        Ok(found)
    }

    /// Cordon's hooks, as the assistant's own program sees them.
    pub fn hooks_of(&self, untrusted: &Untrusted) -> Result<Vec<Trust>> {
        let site = self.ledger.connections[untrusted.connection].site(&self.home);
        let title = untrusted.title;
        let hooks =
            untrusted.trust.ask(&site).with_context(|| format!("can't ask {title} about its hooks"))?;
        ensure!(
            !hooks.is_empty(),
            "{title} doesn't list Cordon's hooks; `cordon doctor` looks for the cause"
        );
        Ok(hooks)
    }

    pub fn trust(&self, untrusted: &Untrusted, hooks: &[Trust]) -> Result<Plan> {
        let mut plan = Plan::new(&self.home, &self.ledger);
        let connection = &self.ledger.connections[untrusted.connection];
        SharedSettings::read(connection, &self.home)?
            .edit(&mut plan, connection, |values| untrusted.trust.grant(values, hooks))?;
        plan.ledger.connections[untrusted.connection].trusted =
            hooks.iter().map(|hook| hook.hash.clone()).collect();
        Ok(plan)
    }
}
