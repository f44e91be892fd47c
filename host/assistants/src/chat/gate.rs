//! What each mode lets a call do. The assistants' own modes differ, and a project's settings can loosen them.

use cordon_protocol::chat::Mode;
use serde_json::Value;

use super::{reading, text};
use crate::calls::{Does, Tools};

/// For the model.
pub const ONLY_PLANNING: &str = "This conversation is in plan mode, so nothing may be changed. Read files, or use \
    plain commands such as ls, cat, grep and git log without redirections or substitutions, and propose a plan.";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    Nothing,
    /// A write, or a command that is not known to only read.
    Change,
    /// That of another program's tool, which only the user can judge.
    Unknown,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ruling {
    Allow,
    Ask,
    Refuse,
}

impl Effect {
    /// `harmless` names the assistant's other tools that change nothing.
    pub fn of(tools: &Tools, harmless: &[&str], tool: &str, input: &Value) -> Self {
        match tools.does(tool) {
            Some(Does::Shell(command, _)) if tool.eq_ignore_ascii_case("bash") => {
                Self::of_command(text(&input[command]))
            }
            Some(Does::Read(_) | Does::Search(_)) => Self::Nothing,
            Some(_) => Self::Change,
            None if harmless.contains(&tool) => Self::Nothing,
            None => Self::Unknown,
        }
    }

    pub fn of_command(command: &str) -> Self {
        if reading::only_reads(command) { Self::Nothing } else { Self::Change }
    }
}

/// `is_held` is whether the guard wants the user asked.
pub fn rule(mode: Mode, effect: Effect, is_held: bool) -> Ruling {
    match (mode, effect) {
        (Mode::Plan, Effect::Change) => Ruling::Refuse,
        (Mode::Auto, _) | (_, Effect::Nothing) if !is_held => Ruling::Allow,
        _ => Ruling::Ask,
    }
}
