//! Codex's hooks can't ask. In a chat it asks about every command and patch anyway, so there the hook lets a held
//! call go on to that question, with a warning by which the dialogue knows not to answer it unseen.

use cordon_protocol::chat::Mode;
use cordon_protocol::hook::{Decision, Outcome};
use serde_json::{Value, json};

use super::TOOLS;
use crate::chat::gate::{self, Effect};
use crate::command_hooks;

pub const MODE: &str = "CORDON_CHAT";

/// Starts the warning.
pub const HELD: &str = "[held] ";

/// Adds `cordon_chat` to the payload.
pub const HOOK_WRAPPER: &str = include_str!("../../plugins/codex-hook.sh");

pub fn variables(mode: Mode, directory: &str) -> Vec<(String, String)> {
    let mode = if mode == Mode::Plan { "plan" } else { "work" };
    vec![(MODE.into(), mode.into()), ("CORDON_CHAT_FOLDER".into(), directory.into())]
}

pub fn will_ask(payload: &Value) -> bool {
    let has_rules = &payload["cordon_chat"]["has_rules"];
    match payload["tool_name"].as_str() {
        Some("Bash") => *has_rules == false,
        Some("apply_patch") => has_rules.is_boolean(),
        _ => false,
    }
}

pub fn write(payload: &Value, decision: &Decision) -> String {
    // A command that one of Codex's rules allows never reaches the dialogue.
    let evades_plan = payload["cordon_chat"] == json!({ "mode": "plan", "has_rules": true })
        && payload["hook_event_name"] == "PreToolUse"
        && payload["tool_name"] == "Bash"
        && Effect::of(&TOOLS, &[], "Bash", &payload["tool_input"]) == Effect::Change;
    let mut decision = decision.clone();
    match decision.outcome.clone() {
        Outcome::Ask(reason) if will_ask(payload) => {
            let lines: Vec<_> = [format!("{HELD}{reason}")].into_iter().chain(decision.notice).collect();
            decision = Decision { outcome: Outcome::Pass, notice: Some(lines.join("\n")) };
        }
        Outcome::Pass | Outcome::Context(_) if evades_plan => {
            decision.outcome = Outcome::Deny(gate::ONLY_PLANNING.into());
        }
        // Before a call, Codex takes no order to end the turn.
        Outcome::Halt(reason) if payload["hook_event_name"] == "PreToolUse" => {
            decision.outcome = Outcome::Deny(reason);
        }
        _ => {}
    }
    command_hooks::write(payload, &decision)
}
