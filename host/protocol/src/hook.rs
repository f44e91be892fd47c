//! An assistant's events in the one form that hooks see, and what comes of them.

use std::time::Duration;

use cordon_policy::{ExtensionName, HookEvent};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How long the hook command waits for the daemon before it denies a call, and before it lets another event go.
pub const VERDICT_PATIENCE: Duration = Duration::from_secs(25);
pub const PATIENCE: Duration = Duration::from_secs(10);

/// While script hooks run, the daemon breaks its silence this often.
pub const HEARTBEAT: Duration = Duration::from_secs(2);

/// How many times in a row hooks can have an assistant go on when it is about to stop. As in Claude Code, a tool
/// call ends the row.
pub const MAX_CONTINUATIONS: u32 = 8;

/// The id of the session in which `cordon doctor` sends its events. Each is answered with a [`ProbeReport`].
pub const PROBE_SESSION: &str = "cordon-doctor";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ProbeReport {
    /// The state folder of the daemon that answered.
    pub reached: String,
    /// Why a harmless command would be held or stopped.
    pub objections: Vec<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Session {
    pub assistant: &'static str,
    pub id: String,
    pub directory: String,
    /// In UTF-16 units, for all hooks' answers to one event.
    pub context_limit: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    SessionStart { reason: String },
    SessionEnd { reason: String },
    PromptSubmit { prompt: String },
    ToolBefore(ToolCall),
    ToolAfter { call: ToolCall, output: String, failed: bool },
    TurnEnd(TurnEnd),
}

/// The assistant is about to stop.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct TurnEnd {
    /// The last thing that it said.
    pub message: String,
    /// How many times hooks have had it go on since the prompt.
    pub continued: u32,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ToolCall {
    /// The assistant's name for the tool.
    pub name: String,
    pub action: Action,
}

/// Paths are absolute.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Action {
    Shell {
        command: String,
        directory: String,
    },
    Read(String),
    Write(String),
    Delete(String),
    /// With the tool's arguments as JSON.
    Other(String),
}

impl Event {
    pub fn kind(&self) -> HookEvent {
        match self {
            Self::SessionStart { .. } => HookEvent::SessionStart,
            Self::SessionEnd { .. } => HookEvent::SessionEnd,
            Self::PromptSubmit { .. } => HookEvent::PromptSubmit,
            Self::ToolBefore(_) => HookEvent::ToolBefore,
            Self::ToolAfter { .. } => HookEvent::ToolAfter,
            Self::TurnEnd(_) => HookEvent::TurnEnd,
        }
    }

    /// A turn's end as an adapter reads it. The daemon keeps the count.
    pub fn turn_end(message: String) -> Self {
        Self::TurnEnd(TurnEnd { message, continued: 0 })
    }

    pub fn call(&self) -> Option<&ToolCall> {
        match self {
            Self::ToolBefore(call) | Self::ToolAfter { call, .. } => Some(call),
            _ => None,
        }
    }
}

impl Action {
    /// Its kind, and the command, path or arguments.
    pub fn parts(&self) -> (&'static str, &str) {
        match self {
            Self::Shell { command, .. } => ("shell", command),
            Self::Read(path) => ("read", path),
            Self::Write(path) => ("write", path),
            Self::Delete(path) => ("delete", path),
            Self::Other(arguments) => ("other", arguments),
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Subscription {
    pub event: HookEvent,
    pub matcher: Option<String>,
}

/// One of two hook commands that share an event, since their assistant limits the context from each.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Share {
    Components,
    Scripts,
}

impl Share {
    pub const ALL: [Self; 2] = [Self::Components, Self::Scripts];

    /// The hook command takes this as its last argument but one.
    pub const FLAG: &str = "--only";

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Components => "components",
            Self::Scripts => "scripts",
        }
    }
}

/// From the mildest.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Allow,
    Ask,
    Deny,
}

/// What one hook said, unless it passed. With [`Verdict::Allow`], the text is context for the model.
#[derive(Debug, Clone, PartialEq)]
pub struct Answer {
    pub extension: ExtensionName,
    pub is_built_in: bool,
    /// Whether it is a built-in, or takes the place of one.
    pub comes_first: bool,
    /// Whether the hook gave no answer of its own. The text then says why.
    pub has_failed: bool,
    pub verdict: Verdict,
    pub text: String,
}

/// What all hooks' answers come to.
#[derive(Debug, Clone, PartialEq)]
pub enum Outcome {
    Pass,
    Context(String),
    Ask(String),
    /// Stops a call, keeps a prompt from the model, or has an assistant go on that is about to stop.
    Deny(String),
    /// Ends the turn, with a reason for the user.
    Halt(String),
}

/// All that an assistant is told about one event.
#[derive(Debug, Clone, PartialEq)]
pub struct Decision {
    pub outcome: Outcome,
    /// Text for the user, which the model doesn't get.
    pub notice: Option<String>,
}

impl From<Outcome> for Decision {
    fn from(outcome: Outcome) -> Self {
        Self { outcome, notice: None }
    }
}

/// What the hook command prints for its assistant.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reply {
    pub output: String,
    /// Why the call was denied, or needs the user's approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub objection: Option<String>,
}

/// Set for an assistant that does a step of a workflow or of the optimise loop. It names a file, to which the hook
/// command adds each [`Refused`] call as a line. A step's conversation is not remembered.
pub const STEP_VARIABLE: &str = "CORDON_STEP";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Refused {
    pub is_edit: bool,
    /// The command, the path or the tool.
    pub target: String,
    pub why: String,
}

impl Refused {
    pub fn new(call: &ToolCall, why: &str) -> Self {
        let target = if matches!(call.action, Action::Other(_)) { &call.name } else { call.action.parts().1 };
        Self {
            is_edit: matches!(call.action, Action::Write(_) | Action::Delete(_)),
            target: target.chars().take(200).collect(),
            why: why.lines().next().unwrap_or_default().into(),
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct CheckRequest {
    pub command: String,
    pub directory: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Check {
    pub verdict: Verdict,
    pub rule: Option<String>,
    pub reason: Option<String>,
}

/// What an agent is about to type into a host pane.
#[derive(Debug, Clone)]
pub struct Typed {
    /// Each shell command that it may come to.
    pub readings: Vec<String>,
    pub directory: String,
    /// It has keys that edit a shell's line, so it may come to another.
    pub is_opaque: bool,
}

/// A made-up event, for one extension's hook alone.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Trial {
    /// `shell`, `read`, `write`, `delete`, `prompt`, `turn-end`, `session-start` or `session-end`.
    pub kind: String,
    /// The command, path, prompt, last message or reason.
    pub text: String,
    /// What a tool call printed, which makes the event `tool.after`. For `session-end`, what the user had said.
    #[serde(default)]
    pub output: Option<String>,
    /// For `turn-end`, how many times hooks have had the assistant go on since the prompt.
    #[serde(default)]
    pub continued: u32,
}

/// What the guard judges by.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rules {
    pub rules: Vec<Rule>,
    /// Which of the user's own rules are not in use, and why.
    pub fault: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    /// `deny`, `ask` or `alert`.
    pub level: String,
    pub about: String,
    pub enabled: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RuleChange {
    pub enabled: bool,
}

/// A call that waits for `cordon approve`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Held {
    pub directory: String,
    pub summary: String,
}
