//! What Cordon knows about each coding assistant. No other crate names one.

mod command_hooks;
mod patch;
mod protected;

use cordon_policy::text;
use cordon_protocol::Error;
use cordon_protocol::hook::{Event, Outcome, Session};
use serde_json::Value;

pub use crate::protected::protections;

const ALL: [&dyn Assistant; 2] = [&command_hooks::CLAUDE, &command_hooks::CODEX];

/// Translates between one assistant's hooks and Cordon's.
pub trait Assistant: Sync {
    fn name(&self) -> &'static str;

    /// Whether it can put a question to the user.
    fn can_ask(&self) -> bool;

    /// How much context arrives whole, in UTF-16 units.
    fn context_limit(&self) -> usize;

    /// Whether a call goes ahead unless this payload is answered, so that no answer must mean no.
    fn awaits_verdict(&self, payload: &Value) -> bool;

    /// A patch gives an event for each file, and an event that Cordon doesn't have gives none.
    fn read(&self, payload: &Value) -> Result<(Session, Vec<Event>), Error>;

    /// What the hook prints. For a pass that is nothing: some assistants take any answer as an approval.
    fn write(&self, payload: &Value, outcome: &Outcome) -> String;
}

pub fn named(name: &str) -> Result<&'static dyn Assistant, Error> {
    ALL.into_iter().find(|assistant| assistant.name() == name).ok_or_else(|| {
        Error::not_found(format!(
            "there is no assistant `{}`; there are {}",
            text::line(name, 40),
            ALL.map(Assistant::name).join(", ")
        ))
    })
}
