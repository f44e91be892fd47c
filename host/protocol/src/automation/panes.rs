//! Finding a pane by name, adding a tmux server, and opening a pane in a container.

use std::path::PathBuf;

use cordon_policy::Capability;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Endpoint;

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Find {
    pub target: String,
}

/// What runs in a pane's foreground.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// An assistant.
    Agent,
    /// A shell.
    Idle,
    Busy,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "FoundPane")]
pub struct Found {
    pub endpoint: Endpoint,
    pub pane_id: String,
    pub name: Option<String>,
    pub title: Option<String>,
    pub role: Option<String>,
    pub class: Class,
    pub is_working: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ServerChange {
    /// A socket's path, or for a removal a server's id. Without it, the caller's server or else the default one.
    pub socket: Option<PathBuf>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Server {
    pub server_id: String,
    pub socket: PathBuf,
    /// Whether agents reach its host panes.
    pub added: bool,
    pub running: bool,
    /// `stock-hooks` or `unavailable`.
    pub observation: String,
    pub native_observation: String,
}

/// A pane in a workspace container, in the caller's project.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Open {
    /// A shell if it is empty.
    pub command: Vec<String>,
    pub title: Option<String>,
    pub grants: Vec<Capability>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Opened {
    pub endpoint: Endpoint,
    pub title: String,
    /// The command that shows it in a terminal.
    pub attach: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Close {
    pub target: Endpoint,
}
