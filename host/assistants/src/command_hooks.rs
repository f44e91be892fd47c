//! Claude Code and Codex, which run a command for each event and share its format.

use std::path::Path;

use cordon_protocol::Error;
use cordon_protocol::hook::{Action, Event, Outcome, Session, ToolCall};
use serde_json::{Value, json};

use crate::{Assistant, patch};

pub const CLAUDE: CommandHooks = CommandHooks { name: "claude", can_ask: true };

/// Codex counts `ask` as a failed hook, and runs the command.
pub const CODEX: CommandHooks = CommandHooks { name: "codex", can_ask: false };

pub struct CommandHooks {
    name: &'static str,
    can_ask: bool,
}

impl Assistant for CommandHooks {
    fn name(&self) -> &'static str {
        self.name
    }

    fn can_ask(&self) -> bool {
        self.can_ask
    }

    fn context_limit(&self) -> usize {
        10_000
    }

    fn awaits_verdict(&self, payload: &Value) -> bool {
        payload["hook_event_name"].as_str().is_none_or(|event| event == "PreToolUse")
    }

    fn read(&self, payload: &Value) -> Result<(Session, Vec<Event>), Error> {
        let optional = |field: &str| payload[field].as_str().unwrap_or_default().to_owned();
        let session = Session {
            assistant: self.name,
            id: optional("session_id"),
            directory: required(payload, "cwd")?.into(),
        };
        let after = |output: &Value, failed| -> Result<Vec<Event>, Error> {
            let output =
                output.as_str().or(output["stdout"].as_str()).map_or_else(|| output.to_string(), Into::into);
            Ok(calls(payload, &session)?
                .map(|call| Event::ToolAfter { call, output: output.clone(), failed })
                .collect())
        };
        let events = match required(payload, "hook_event_name")? {
            "SessionStart" => vec![Event::SessionStart { reason: optional("source") }],
            "SessionEnd" => vec![Event::SessionEnd { reason: optional("reason") }],
            "UserPromptSubmit" => vec![Event::PromptSubmit { prompt: optional("prompt") }],
            "PreToolUse" => calls(payload, &session)?.map(Event::ToolBefore).collect(),
            "PostToolUse" => after(&payload["tool_response"], false)?,
            "PostToolUseFailure" => after(&payload["error"], true)?,
            _ => Vec::new(),
        };
        Ok((session, events))
    }

    fn write(&self, payload: &Value, outcome: &Outcome) -> String {
        let event = &payload["hook_event_name"];
        // Codex ignores a denial that has any other key.
        let decision = |decision: &str, reason: &str| json!({ "hookEventName": event, "permissionDecision": decision, "permissionDecisionReason": reason });
        let answer = match outcome {
            Outcome::Pass => return String::new(),
            Outcome::Context(text) => json!({ "hookEventName": event, "additionalContext": text }),
            Outcome::Ask(reason) => decision("ask", reason),
            Outcome::Deny(reason) => decision("deny", reason),
        };
        json!({ "hookSpecificOutput": answer }).to_string()
    }
}

fn required<'a>(object: &'a Value, field: &str) -> Result<&'a str, Error> {
    object[field].as_str().ok_or_else(|| Error::invalid(format!("the hook's payload has no `{field}`")))
}

fn calls(payload: &Value, session: &Session) -> Result<impl Iterator<Item = ToolCall>, Error> {
    let (name, input) = (required(payload, "tool_name")?, &payload["tool_input"]);
    let absolute = |path: &str| Path::new(&session.directory).join(path).to_string_lossy().into_owned();
    let actions = match name {
        "Bash" => vec![Action::Shell {
            command: required(input, "command")?.into(),
            directory: session.directory.clone(),
        }],
        "Read" => vec![Action::Read(absolute(required(input, "file_path")?))],
        "Grep" | "view_image" => vec![Action::Read(absolute(input["path"].as_str().unwrap_or(".")))],
        "Write" | "Edit" | "MultiEdit" => vec![Action::Write(absolute(required(input, "file_path")?))],
        "NotebookEdit" => vec![Action::Write(absolute(required(input, "notebook_path")?))],
        "apply_patch" => patch::actions(required(input, "command")?, absolute),
        _ => vec![Action::Other(input.to_string())],
    };
    Ok(actions.into_iter().map(move |action| ToolCall { name: name.into(), action }))
}
