//! The format that Claude Code and Codex share, in which each event runs a command.

pub mod settings;

use std::path::Path;

use cordon_protocol::Error;
use cordon_protocol::automation::wait::AgentStatus;
use cordon_protocol::hook::{Decision, Event, Outcome, Session};
use serde_json::{Value, json};

use crate::json::text_of;
use crate::{Descriptor, optional, required};

/// Past this, both show the model only a part, and the path of a file.
pub const CONTEXT_LIMIT: usize = 10_000;

pub fn read(assistant: &Descriptor, payload: &Value, user: &Path) -> Result<(Session, Vec<Event>), Error> {
    let directory = required(payload, "cwd")?;
    let tools = assistant.tools;
    let calls = || tools.calls(required(payload, "tool_name")?, &payload["tool_input"], directory, user);
    let events = match required(payload, "hook_event_name")? {
        "SessionStart" => vec![Event::SessionStart { reason: optional(&payload["source"]) }],
        "SessionEnd" => vec![Event::SessionEnd { reason: optional(&payload["reason"]) }],
        "UserPromptSubmit" => vec![Event::PromptSubmit { prompt: optional(&payload["prompt"]) }],
        "PreToolUse" => calls()?.before(),
        "PostToolUse" => calls()?.after(&output(&payload["tool_response"]), false),
        "PostToolUseFailure" => calls()?.after(&output(&payload["error"]), true),
        "Stop" => vec![Event::turn_end(optional(&payload["last_assistant_message"]))],
        _ => Vec::new(),
    };
    Ok((assistant.session(&payload["session_id"], directory), events))
}

pub fn status(payload: &Value) -> Option<AgentStatus> {
    Some(match payload["hook_event_name"].as_str()? {
        "SessionStart" if payload["source"] != "compact" => AgentStatus::Idle,
        "PermissionRequest" => AgentStatus::Blocked,
        "PreToolUse"
            if ["AskUserQuestion", "request_user_input"].iter().any(|asks| payload["tool_name"] == *asks) =>
        {
            AgentStatus::Blocked
        }
        "UserPromptSubmit" | "PreToolUse" | "PostToolUse" | "PostToolUseFailure" => AgentStatus::Working,
        "Stop" => AgentStatus::Done,
        _ => return None,
    })
}

fn output(response: &Value) -> String {
    match response {
        Value::String(text) => text.clone(),
        Value::Array(_) => text_of(response),
        _ if response["stdout"].is_string() => optional(&response["stdout"]) + &optional(&response["stderr"]),
        _ if response["content"].is_array() => text_of(&response["content"]),
        _ => response.to_string(),
    }
}

pub fn write(payload: &Value, Decision { outcome, notice }: &Decision) -> String {
    let event = &payload["hook_event_name"];
    let is_before_tool = event == "PreToolUse";
    // Codex ignores a denial that has any other key.
    let permission = |decision: &str, reason: &str| {
        let answer = json!({ "hookEventName": event, "permissionDecision": decision, "permissionDecisionReason": reason });
        json!({ "hookSpecificOutput": answer })
    };
    let mut answer = match outcome {
        Outcome::Pass if notice.is_none() => return String::new(),
        Outcome::Pass => json!({}),
        Outcome::Context(text) => {
            json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": text } })
        }
        Outcome::Ask(reason) => permission("ask", reason),
        Outcome::Deny(reason) | Outcome::Halt(reason) if is_before_tool => permission("deny", reason),
        Outcome::Deny(reason) => json!({ "decision": "block", "reason": reason }),
        Outcome::Halt(_) => json!({}),
    };
    if let Outcome::Halt(reason) = outcome {
        answer["continue"] = false.into();
        answer["stopReason"] = reason.as_str().into();
    }
    if let Some(notice) = notice {
        answer["systemMessage"] = notice.as_str().into();
    }
    answer.to_string()
}
