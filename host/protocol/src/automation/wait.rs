//! Waiting for a pane's output, or for the assistant in it.

use std::fmt;
use std::str::FromStr;

use cordon_policy::{Invalid, serde_as_text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Endpoint, Handle};

pub const DEFAULT_TIMEOUT_MS: u64 = 60_000;

/// It has a `handle` or a `target`.
#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Wait {
    /// A send, whose output alone counts.
    pub handle: Option<Handle>,
    /// In place of a handle, to wait on a pane.
    pub target: Option<Endpoint>,
    /// With a target, where to start; `screen` counts the last 200 lines too. Without it, at the last send if
    /// there was one, and else as `screen`.
    pub since: Option<Since>,
    /// A regular expression in Rust's syntax, in which ^ and $ match at each line.
    #[serde(rename = "match")]
    pub pattern: Option<String>,
    /// 60000 by default. After a timeout you can wait again.
    #[schemars(range(min = 1, max = 86_400_000))]
    pub timeout_ms: Option<u64>,
    /// How long a silence ends a wait with no `match`, where the pane is no shell. 800 by default.
    #[schemars(range(min = 1, max = 86_400_000))]
    pub quiet_ms: Option<u64>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Since {
    Screen,
    Now,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Matched,
    /// The shell is back at its prompt.
    Finished,
    Quiet,
    TimedOut,
    /// The pane is still there, and its program has ended.
    ProgramExited,
    PaneGone,
    ServerGone,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Waited {
    pub outcome: Outcome,
    pub matched: Option<String>,
    pub exit_status: Option<i32>,
    /// The end of what was printed, without escape sequences or the echo of the send.
    pub output: String,
    pub truncated: bool,
    /// Some output was never seen, so a match may have been missed.
    pub gap: bool,
}

/// What an assistant is doing. Of several in a session, the latest in this order counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum AgentStatus {
    Unknown,
    Idle,
    Done,
    Working,
    Blocked,
}

impl AgentStatus {
    const ALL: [Self; 5] = [Self::Blocked, Self::Working, Self::Done, Self::Idle, Self::Unknown];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Unknown => "unknown",
            Self::Idle => "idle",
            Self::Done => "done",
            Self::Working => "working",
            Self::Blocked => "blocked",
        }
    }
}

impl FromStr for AgentStatus {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        let found = Self::ALL.into_iter().find(|status| status.as_str() == name);
        found.ok_or_else(|| Invalid(format!("the statuses are {}", Self::ALL.map(Self::as_str).join(", "))))
    }
}

impl fmt::Display for AgentStatus {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

serde_as_text!(AgentStatus, "enum": AgentStatus::ALL.map(AgentStatus::as_str));

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "AgentStatusRequest")]
pub struct StatusWait {
    /// A session's name, or else a pane as `cordon send` takes it.
    pub session: String,
    pub status: AgentStatus,
    /// 60000 by default, and at most a day.
    pub timeout_ms: Option<u64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AgentStatusWaited")]
pub struct StatusWaited {
    pub session: String,
    /// As it was last seen.
    pub status: AgentStatus,
    /// False if the time ran out.
    pub ok: bool,
}
