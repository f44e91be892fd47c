//! The bridge, by which scripts and agents drive a window.

mod step;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::step::{MAX_LINES, Op, Panel, SideView, Step, TypedCommand};
use crate::Object;

pub const COMMANDS_ROUTE: &str = "/api/ui/commands";
pub const STATE_ROUTE: &str = "/api/ui/state";

/// An empty string counts as absent.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Command {
    pub client_id: Option<String>,
    pub timeout: Option<String>,
    /// Not [`Step`]s: one that is wrong fails in its turn, after those before it have run.
    pub steps: Vec<Value>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Ran {
    pub client_id: String,
    /// Up to the first that failed.
    pub results: Vec<StepResult>,
    /// The window itself failed, closed or took too long.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Ran {
    /// Why it did not run to its end.
    pub fn failure(&self) -> Option<String> {
        let (number, failed) = (self.results.len(), self.results.last().filter(|last| !last.ok));
        self.error.clone().or(failed.map(|step| {
            format!(
                "step {number}, {}, failed: {}",
                step.op,
                step.error.as_deref().unwrap_or("no reason was given")
            )
        }))
    }
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StepResult {
    pub op: String,
    pub ok: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pane: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tab: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub output: Option<String>,
    /// For a wait with a pattern.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub matched: Option<bool>,
    /// Whether the terminal's program has ended.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub ended: bool,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StateQuery {
    pub after: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "UiState")]
pub struct State {
    /// Changes whenever a window connects, leaves or reports. It starts again with the daemon.
    pub version: u64,
    /// The first is the one that a command goes to.
    pub clients: Vec<Client>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "UiWindow")]
pub struct Client {
    pub client_id: String,
    pub focused: bool,
    /// In RFC 3339, as is `focused_at`.
    #[schemars(with = "String")]
    pub connected_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub focused_at: Option<Timestamp>,
    /// As the window reported it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub state: Option<Object>,
}
