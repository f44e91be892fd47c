//! Calls that are held where nobody can be asked, until the owner lets one through.

use cordon_policy::text;
use cordon_protocol::audit::Entry;
use cordon_protocol::hook::{Event, Held, Session, ToolCall};
use cordon_protocol::{Digest, Error};

use crate::security_log::logged_part;
use crate::{Hooks, Result};

impl Hooks {
    /// Holds a call and gives its id, or none if the owner has approved exactly this call in this folder.
    pub(crate) fn hold(&self, session: &Session, events: &[Event]) -> Result<Option<String>> {
        let calls: Vec<&ToolCall> = events.iter().filter_map(Event::call).collect();
        let digest =
            Digest::of(serde_json::to_vec(&(&session.directory, &calls)).map_err(anyhow::Error::from)?);
        let actions = calls.iter().map(|call| call.action.parts());
        let summary: Vec<_> = actions.map(|(kind, target)| format!("{kind} {target}")).collect();
        let held = Held {
            directory: text::line(&session.directory, 500),
            summary: text::line(&self.redactor().redact(logged_part(&summary.join("; "))), 2000),
        };
        Ok(self.store.hold_unless_approved(&digest.hex(), &held)?)
    }

    pub fn approve(&self, id: &str) -> Result<Held> {
        let held = self.store.approve(id)?;
        let held = held
            .ok_or_else(|| Error::not_found("no call is held under that id\n  a call is held for an hour, so have the assistant make it again"))?;
        let note = format!("approved once, in {}: {}", held.directory, held.summary);
        self.audit.record_now(Entry::change(None, note));
        Ok(held)
    }
}

pub fn approval(id: &str) -> String {
    format!("The user can let it through once with: cordon approve {id}\nThen make the same call again.")
}
