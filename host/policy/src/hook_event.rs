//! The events that a hook can be granted.

use std::fmt;
use std::str::FromStr;

use crate::{Invalid, serde_as_text, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HookEvent {
    SessionStart,
    SessionEnd,
    PromptSubmit,
    ToolBefore,
    ToolAfter,
    TurnEnd,
}

impl HookEvent {
    const ALL: [Self; 6] = [
        Self::SessionStart,
        Self::SessionEnd,
        Self::PromptSubmit,
        Self::ToolBefore,
        Self::ToolAfter,
        Self::TurnEnd,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::SessionStart => "session.start",
            Self::SessionEnd => "session.end",
            Self::PromptSubmit => "prompt.submit",
            Self::ToolBefore => "tool.before",
            Self::ToolAfter => "tool.after",
            Self::TurnEnd => "turn.end",
        }
    }

    pub(crate) fn gives(self) -> &'static str {
        match self {
            Self::SessionStart => "see each conversation start, and add to what the model reads",
            Self::SessionEnd => "see each conversation end",
            Self::PromptSubmit => "see every prompt that you send, and add to it or keep it from the model",
            Self::ToolBefore => "see every command and file change before it happens, and hold or stop it",
            Self::ToolAfter => "see every command and file change with its output, and add to that",
            Self::TurnEnd => "see the last message of each turn, and have the assistant go on working",
        }
    }
}

impl FromStr for HookEvent {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        Self::ALL.into_iter().find(|event| event.as_str() == name).ok_or_else(|| {
            let names = Self::ALL.map(Self::as_str);
            Invalid(format!(
                "there is no such event{}; the events are {}",
                text::did_you_mean(name, names),
                names.join(", ")
            ))
        })
    }
}

impl fmt::Display for HookEvent {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

serde_as_text!(HookEvent);
