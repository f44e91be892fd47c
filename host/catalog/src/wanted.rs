//! The grants that would lift an extension's recent refusals.

use cordon_policy::{Capability, ExtensionName, Protection, Refusal};
use cordon_protocol::Result;
use cordon_protocol::audit::{Kind, Query};
use cordon_protocol::server::Wanted;

use crate::catalog::Catalog;

const REFUSALS_READ: u32 = 1000;
const RECENT: jiff::SignedDuration = jiff::SignedDuration::from_hours(7 * 24);

impl Catalog {
    /// With the newest first. `protections` are this machine's protected paths, which no grant may name.
    pub fn wanted(&self, name: &ExtensionName, protections: Vec<Protection>) -> Result<Vec<Wanted>> {
        let set = self.installed()?;
        let extension = set.get(name)?;
        self.audit.flush();
        let of_kind = |kind| {
            let query = Query {
                extension: Some(name.clone()),
                kind: Some(kind),
                limit: Some(REFUSALS_READ),
                ..Query::default()
            };
            self.audit.read(&query)
        };
        // What an earlier extension of this name was refused is not this one's concern.
        let removed = of_kind(Kind::Change)?.into_iter().filter(|entry| entry.message.starts_with("removed"));
        let since = removed.map(|entry| entry.time).chain([jiff::Timestamp::now() - RECENT]).max();
        let mut refusals = of_kind(Kind::Refusal)?;
        refusals.retain(|entry| Some(entry.time) > since);
        refusals.sort_by_key(|entry| std::cmp::Reverse(entry.id));

        let mut wanted: Vec<Wanted> = Vec::new();
        for (tried, capability) in refusals.iter().filter_map(|entry| Refusal::grant_in(name, &entry.message))
        {
            let capability = capability.portable(&self.home.user);
            match wanted.iter_mut().find(|known| known.capability == capability) {
                Some(known) => known.times += 1,
                None => wanted.push(Wanted { capability, tried: tried.into(), times: 1 }),
            }
        }
        // A server is installed whole, so it only asks a registry whether it has an update.
        let is_for_updates = |capability: &Capability| {
            extension.servers().next().is_some()
                && extension.scripts().is_empty()
                && *capability == Capability::Packages
        };
        wanted.retain(|Wanted { capability, .. }| {
            !extension.grants.contains(capability)
                && !is_for_updates(capability)
                && self.grantable(vec![capability.clone()], protections.clone()).is_ok()
        });
        Ok(wanted)
    }
}
