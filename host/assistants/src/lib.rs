//! What Cordon knows about each coding assistant. No other crate names one.

mod calls;
pub mod chat;
mod claude;
mod codex;
mod command_hooks;
pub mod content;
pub mod headless;
mod json;
mod opencode;
mod patch;
mod pi;
pub mod plain;
mod plugin;
mod protected;
pub mod setup;
pub mod transcript;
pub mod workspace;

use std::path::Path;

use cordon_policy::text;
use cordon_protocol::Error;
use cordon_protocol::automation::wait::AgentStatus;
use cordon_protocol::hook::{Event, Outcome, Session};
use serde_json::Value;

pub use crate::protected::protections;

pub const ALL: [&dyn Assistant; 4] = [&claude::Claude, &codex::Codex, &opencode::Opencode, &pi::Pi];

/// Translates between one assistant's hooks and Cordon's.
pub trait Assistant:
    setup::Setup
    + transcript::Transcribed
    + plain::TextCompletion
    + headless::Unattended
    + chat::Chatting
    + workspace::Containerized
    + Sync
{
    /// Also the name of its program.
    fn name(&self) -> &'static str;

    fn title(&self) -> &'static str;

    /// Whether it can put a question about this payload to the user.
    fn can_ask(&self, payload: &Value) -> bool;

    /// How much context it is given for one event, in UTF-16 units.
    fn context_limit(&self) -> usize;

    /// Whether a call goes ahead unless this payload is answered, so that no answer must mean no.
    fn awaits_verdict(&self, payload: &Value) -> bool;

    /// A patch gives an event for each file, and an event that Cordon doesn't have gives none.
    fn read(&self, payload: &Value, user: &Path) -> Result<(Session, Vec<Event>), Error>;

    /// What it is doing once this event has happened. None if the event changes nothing.
    fn status(&self, payload: &Value) -> Option<AgentStatus>;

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

fn session(assistant: &dyn Assistant, id: &Value, directory: &str) -> Session {
    Session {
        assistant: assistant.name(),
        id: optional(id),
        directory: directory.into(),
        context_limit: assistant.context_limit(),
    }
}

fn required<'a>(object: &'a Value, field: &str) -> Result<&'a str, Error> {
    object[field].as_str().ok_or_else(|| Error::invalid(format!("the hook's payload has no `{field}`")))
}

fn optional(field: &Value) -> String {
    field.as_str().unwrap_or_default().into()
}
