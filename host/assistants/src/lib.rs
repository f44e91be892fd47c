//! What Cordon knows about each coding assistant. No other crate names one.

mod calls;
pub mod chat;
mod claude;
pub mod claude_shape;
mod codex;
mod command_hooks;
pub mod content;
pub mod headless;
pub mod inventory;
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
use cordon_protocol::hook::{Decision, Event, Session};
use serde_json::Value;

pub use crate::protected::protections;

pub const ALL: [&dyn Assistant; 4] = [&claude::Claude, &codex::Codex, &opencode::Opencode, &pi::Pi];

/// The fixed facts about an assistant.
pub struct Descriptor {
    name: &'static str,
    title: &'static str,
    /// The variable that moves its folder.
    pub folder_variable: &'static str,
    tools: &'static calls::Tools,
    /// How much context it is given for one event, in UTF-16 units.
    context_limit: usize,
    /// The same at a start for which script hooks have context too, which must not take the place of the user's own.
    pub start_context_limit: usize,
    /// The model for a user who has named none.
    pub cheap_model: Option<&'static str>,
    /// What it can do in a headless run, for the user to agree to.
    pub allowance: &'static str,
    /// Where it signs in and asks its model, as `net` grants name them.
    pub vendor_hosts: &'static [&'static str],
    /// The files that hold its login, by their paths in its home. All workspaces share them.
    pub login_files: &'static [&'static str],
    /// What the user does in a `docker-agent` pane to sign in, as the end of a sentence.
    how_to_sign_in: &'static str,
    /// The variables that are set to 1 for every process in a workspace.
    workspace_switches: &'static [&'static str],
    /// Files that a workspace's new home starts with, by their paths in its folder. If it has the first, it gets none.
    pub first_files: &'static [(&'static str, &'static str)],
    /// A shell script that a workspace runs in place of the hook, and which ends in the function `hook`.
    pub hook_wrapper: Option<&'static str>,
}

/// Translates between one assistant's hooks and Cordon's. The defaults are for hooks in the format of `command_hooks`.
pub trait Assistant:
    setup::Setup
    + inventory::Inventoried
    + transcript::Transcribed
    + claude_shape::ClaudeShaped
    + plain::TextCompletion
    + headless::Unattended
    + chat::Chatting
    + workspace::Containerized
    + Sync
{
    fn descriptor(&self) -> &'static Descriptor;

    /// Also the name of its program.
    fn name(&self) -> &'static str {
        self.descriptor().name
    }

    fn title(&self) -> &'static str {
        self.descriptor().title
    }

    /// The variables for every process in a workspace.
    fn workspace_variables(&self) -> Vec<(String, String)> {
        self.descriptor().workspace_switches.iter().map(|name| (name.to_string(), "1".into())).collect()
    }

    /// Whether it can put a question about this payload to the user.
    fn can_ask(&self, payload: &Value) -> bool;

    /// Whether a call goes ahead unless this payload is answered, so that no answer must mean no.
    fn awaits_verdict(&self, payload: &Value) -> bool {
        payload["hook_event_name"].as_str().is_none_or(|event| event == "PreToolUse")
    }

    /// A patch gives an event for each file, and an event that Cordon doesn't have gives none.
    fn read(&self, payload: &Value, user: &Path) -> Result<(Session, Vec<Event>), Error> {
        command_hooks::read(self.descriptor(), payload, user)
    }

    /// What it is doing once this event has happened. None if the event changes nothing.
    fn status(&self, payload: &Value) -> Option<AgentStatus> {
        command_hooks::status(payload)
    }

    /// What the hook prints. For a pass that is nothing: some assistants take any answer as an approval.
    fn write(&self, payload: &Value, decision: &Decision) -> String {
        command_hooks::write(payload, decision)
    }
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

impl Descriptor {
    fn session(&self, id: &Value, directory: &str) -> Session {
        let Self { name, context_limit, .. } = *self;
        Session { assistant: name, id: optional(id), directory: directory.into(), context_limit }
    }
}

fn required<'a>(object: &'a Value, field: &str) -> Result<&'a str, Error> {
    object[field].as_str().ok_or_else(|| Error::invalid(format!("the hook's payload has no `{field}`")))
}

fn optional(field: &Value) -> String {
    field.as_str().unwrap_or_default().into()
}
