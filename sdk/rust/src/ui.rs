//! Arranges the user's window, in the caller's project. Needs the `ui` capability.
//!
//! No step may add, close or touch a terminal or a chat. A `read_only` tool can only look.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::__private::bindings::cordon::ext::ui;
use crate::Result;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct State {
    /// Rises whenever a window connects, leaves or changes.
    pub version: u64,
    /// The first is the one that steps go to.
    pub clients: Vec<Window>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Window {
    pub client_id: String,
    pub focused: bool,
    /// As in `2026-03-04T08:30:00Z`.
    pub connected_at: String,
    pub focused_at: Option<String>,
    /// None unless it shows a channel of this project.
    pub state: Option<Shown>,
}

/// It has only the channel while that loads.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Shown {
    pub channel_id: String,
    /// The open one.
    pub tab: String,
    pub tabs: Vec<String>,
    pub canvas: bool,
    /// Those of the open tab.
    pub panes: Vec<Pane>,
    pub maximized: Option<String>,
    /// `learn`, `explain` or `shell`.
    pub side: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Pane {
    pub id: String,
    pub panel: String,
    pub open_mode: Option<String>,
    /// Of a terminal: `connecting`, `running`, `completed` or `failed`.
    pub status: Option<String>,
    /// Whether a terminal has just printed.
    pub busy: bool,
}

/// Those that an extension may add.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Panel {
    Editor,
    FileTree,
    Git,
    Audit,
    Extensions,
    Memory,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    #[default]
    Horizontal,
    Vertical,
}

/// `Before` is left or above.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Before,
    #[default]
    After,
}

/// A `pane` or `next_to` is an id, a panel for the first such pane, or `$n` for step n's pane, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub enum Step<'a> {
    SelectChannel { channel_id: &'a str },
    SetTab { tab: &'a str },
    CreateTab { tab: Option<&'a str>, canvas: bool },
    RenameTab { tab: &'a str, name: &'a str },
    RemoveTab { tab: &'a str },
    AddPane { panel: Panel, next_to: Option<&'a str>, direction: Direction, side: Side },
    ReplacePane { pane: &'a str, panel: Panel },
    RemovePane { pane: &'a str },
    MaximizePane { pane: &'a str },
    RestorePane,
    OpenFile { path: &'a str, line: Option<u32> },
}

impl Step<'_> {
    /// At the tab's right edge.
    pub fn add_pane(panel: Panel) -> Self {
        Self::AddPane { panel, next_to: None, direction: Direction::Horizontal, side: Side::After }
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ran {
    pub client_id: String,
    /// The first is a `select_channel`'s, whether or not the steps began with one.
    pub results: Vec<StepResult>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct StepResult {
    pub op: String,
    pub ok: bool,
    pub error: Option<String>,
    pub pane: Option<String>,
    pub tab: Option<String>,
}

/// What `downcast_ref` finds in this module's errors.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    Denied,
    /// No window is open, or the project has no channel.
    Unavailable(String),
    /// A step is malformed, and none has run.
    Invalid(String),
    /// A step failed or the window closed. What was done until then stays done.
    Failed(String, Ran),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(match self {
            // Cordon adds the cause, and the line that mends it, to the result.
            Self::Denied => "the use of the window was refused",
            Self::Unavailable(message) | Self::Invalid(message) | Self::Failed(message, _) => message,
        })
    }
}

impl std::error::Error for Error {}

fn explain(error: ui::Error) -> Error {
    match error {
        ui::Error::Denied(_) => Error::Denied,
        ui::Error::Unavailable(message) => Error::Unavailable(message),
        ui::Error::Invalid(message) => Error::Invalid(message),
    }
}

pub fn state() -> Result<State> {
    Ok(serde_json::from_str(&ui::state().map_err(explain)?)?)
}

/// Takes [`Step`]s, or their JSON values. They run in the project's channel, unless the first selects another.
pub fn run(steps: &[impl Serialize]) -> Result<Ran> {
    #[derive(Deserialize)]
    struct Reply {
        #[serde(flatten)]
        ran: Ran,
        error: Option<String>,
    }

    let reply = ui::run(&serde_json::to_string(steps)?).map_err(explain)?;
    let Reply { ran, error } = serde_json::from_str(&reply)?;
    let failed = ran.results.iter().find(|step| !step.ok);
    let why = failed.map(|step| format!("{} failed: {}", step.op, step.error.as_deref().unwrap_or_default()));
    match error.or(why) {
        Some(message) => Err(Error::Failed(message, ran).into()),
        None => Ok(ran),
    }
}
