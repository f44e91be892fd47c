//! Hooks that are commands, as Claude Code's and Codex's plugins have them, and what they are given and give back.

use std::fmt;
use std::time::Duration;

use cordon_policy::HookEvent;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Object;
use crate::hook::Answer;

/// The longest that an assistant waits for a script hook. It is also Claude Code's default.
pub const MAX_TIME: Duration = Duration::from_secs(600);

/// Claude Code's default at a prompt, where the user is waiting.
const PROMPT_TIME: Duration = Duration::from_secs(30);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ScriptHook {
    pub event: ScriptEvent,
    pub matcher: Matcher,
    /// A permission rule, such as `Bash(git push:*)`, that a tool call must also fit.
    pub condition: Option<String>,
    pub program: Program,
    /// In milliseconds.
    pub timeout: Option<u64>,
    pub timing: Timing,
    /// Whether a failure stops the call, which otherwise goes on.
    pub blocks_on_failure: bool,
}

/// Those of Claude Code's events that every assistant has, under its names for them.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ScriptEvent {
    SessionStart,
    SessionEnd,
    UserPromptSubmit,
    PreToolUse,
    PostToolUse,
    PostToolUseFailure,
    Stop,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ScriptMatcher")]
pub enum Matcher {
    Any,
    Names(Vec<String>),
    /// A regular expression, which may match any part of a name.
    Pattern(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ScriptProgram")]
pub enum Program {
    Shell(String),
    /// A program and its arguments, which no shell reads.
    Words(Vec<String>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "ScriptTiming")]
pub enum Timing {
    /// The assistant waits for its answer.
    Awaited,
    /// It runs in the background, and its answer comes with a later event.
    Background,
    /// The same, but the turn doesn't end before it does, so that its objection can have the assistant go on.
    Rewaking,
}

/// One of an assistant's events, as Claude Code would give it to a hook.
#[derive(Debug, Clone, PartialEq)]
pub struct ScriptInputs {
    pub event: ScriptEvent,
    /// A patch has one for each file.
    pub payloads: Vec<Object>,
    /// Another form of the event, for a hook whose matcher passes over all the others.
    pub fallback: Option<Object>,
}

/// What script hooks said about one event.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ScriptAnswers {
    pub answers: Vec<Answer>,
    /// Texts for the user, each under its extension's name.
    pub notices: Vec<String>,
    /// Why a hook ends the turn.
    pub halt: Option<String>,
}

impl ScriptHook {
    /// How long its author lets it run.
    pub fn time(&self) -> Duration {
        let default = if self.event == ScriptEvent::UserPromptSubmit { PROMPT_TIME } else { MAX_TIME };
        self.timeout.map_or(default, Duration::from_millis)
    }
}

impl ScriptEvent {
    pub const ALL: [Self; 7] = [
        Self::SessionStart,
        Self::SessionEnd,
        Self::UserPromptSubmit,
        Self::PreToolUse,
        Self::PostToolUse,
        Self::PostToolUseFailure,
        Self::Stop,
    ];

    /// The event that must be granted for it.
    pub fn kind(self) -> HookEvent {
        match self {
            Self::SessionStart => HookEvent::SessionStart,
            Self::SessionEnd => HookEvent::SessionEnd,
            Self::UserPromptSubmit => HookEvent::PromptSubmit,
            Self::PreToolUse => HookEvent::ToolBefore,
            Self::PostToolUse | Self::PostToolUseFailure => HookEvent::ToolAfter,
            Self::Stop => HookEvent::TurnEnd,
        }
    }

    /// The payload's field that a matcher is tried on. Without one, a matcher is ignored.
    pub fn matched_field(self) -> Option<&'static str> {
        match self {
            Self::SessionStart => Some("source"),
            Self::SessionEnd => Some("reason"),
            Self::PreToolUse | Self::PostToolUse | Self::PostToolUseFailure => Some("tool_name"),
            Self::UserPromptSubmit | Self::Stop => None,
        }
    }

    pub fn is_about_a_tool(self) -> bool {
        matches!(self.kind(), HookEvent::ToolBefore | HookEvent::ToolAfter)
    }
}

impl ScriptAnswers {
    pub fn extend(&mut self, other: Self) {
        self.answers.extend(other.answers);
        self.notices.extend(other.notices);
        self.halt = self.halt.take().or(other.halt);
    }
}

impl fmt::Display for ScriptEvent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}

impl fmt::Display for Matcher {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Any => Ok(()),
            Self::Names(names) => f.write_str(&names.join("|")),
            Self::Pattern(pattern) => f.write_str(pattern),
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Shell(line) => f.write_str(line),
            Self::Words(words) => f.write_str(&words.join(" ")),
        }
    }
}
