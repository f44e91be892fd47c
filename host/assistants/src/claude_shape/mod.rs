//! Gives any assistant's events and transcript the shape of Claude Code's, which script hooks are written for.

mod records;
mod tools;

use std::path::Path;

use cordon_protocol::Object;
use cordon_protocol::hook::{Event, Session};
use cordon_protocol::script_hook::{ScriptEvent, ScriptInputs};
use serde_json::{Value, json};

pub use self::records::ClaudeRecords;
use self::tools::{Call, Rename};
use crate::json::text;
use crate::{Assistant, claude, codex, opencode, pi};

/// A payload's fields that are Cordon's own, or name a file of the host's.
const WITHHELD: [&str; 3] = ["cordon_chat", "transcript_path", "agent_transcript_path"];

/// A tool call as an assistant reports it.
pub struct OwnCall<'a> {
    name: &'a Value,
    input: &'a Value,
    id: &'a Value,
}

/// The defaults are for an assistant whose payloads are in Claude Code's format.
pub trait ClaudeShaped: ClaudeRecords {
    /// Its tools that Claude Code has under other names.
    fn renames(&self) -> &'static [Rename];

    /// The fields that a script hook gets as they are.
    fn own_fields(&self, payload: &Value) -> Object {
        let fields = payload.as_object().into_iter().flatten();
        let passed_on = fields.filter(|(key, _)| !WITHHELD.contains(&key.as_str()));
        passed_on.map(|(key, value)| (key.clone(), value.clone())).collect()
    }

    fn own_call<'a>(&self, payload: &'a Value) -> OwnCall<'a> {
        OwnCall { name: &payload["tool_name"], input: &payload["tool_input"], id: &payload["tool_use_id"] }
    }

    /// Whether a resumed conversation still holds what hooks said at its start.
    fn keeps_start_context(&self) -> bool {
        true
    }

    /// How the names of Cordon's tools start.
    fn cordon_prefix(&self) -> &'static str {
        tools::CORDON_PREFIX
    }
}

/// Whose conversation it is, and where its relative paths start.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub assistant: &'a dyn Assistant,
    pub session: &'a Session,
    pub user: &'a Path,
}

impl Origin<'_> {
    /// `event` is the first of those that the payload was read as.
    pub fn inputs(&self, payload: &Value, event: &Event) -> ScriptInputs {
        let script_event = script_event(event);
        let mut common = self.assistant.own_fields(payload);
        common.insert("session_id".into(), self.session.id.as_str().into());
        common.insert("cwd".into(), self.session.directory.as_str().into());
        common.insert("hook_event_name".into(), script_event.to_string().into());
        let with = |fields: Value| -> Object {
            common.clone().into_iter().chain(fields.as_object().cloned().unwrap_or_default()).collect()
        };
        let (payloads, fallback) = match event {
            Event::SessionStart { reason } => {
                let source = match reason.as_str() {
                    "new" => "clear",
                    "fork" | "reload" if !self.assistant.keeps_start_context() => "resume",
                    reason => reason,
                };
                // Claude Code says `compact` when a conversation goes on without its start context.
                let has_lost_context = source == "resume" && !self.assistant.keeps_start_context();
                let compacted = has_lost_context.then(|| with(json!({ "source": "compact" })));
                (vec![with(json!({ "source": source }))], compacted)
            }
            Event::SessionEnd { reason } => (vec![with(json!({ "reason": reason }))], None),
            Event::PromptSubmit { prompt } => (vec![with(json!({ "prompt": prompt }))], None),
            Event::TurnEnd(ending) => {
                let is_active = ending.continued > 0 || payload["stop_hook_active"] == true;
                let fields =
                    json!({ "stop_hook_active": is_active, "last_assistant_message": ending.message });
                (vec![with(fields)], None)
            }
            Event::ToolBefore(_) | Event::ToolAfter { .. } => {
                let OwnCall { name, input, id } = self.assistant.own_call(payload);
                let own = Call { name: text(name).into(), input: input.clone() };
                let calls = self.calls(&own);
                let is_renamed = calls.iter().all(|call| call.name != own.name);
                let fields_of = |call: &Call| {
                    let fields =
                        json!({ "tool_name": call.name, "tool_input": call.input, "tool_use_id": id });
                    let mut fields = with(fields);
                    add_result(&mut fields, call, event);
                    fields
                };
                // A hook that was written for this assistant names the tool as it does.
                (calls.iter().map(fields_of).collect(), is_renamed.then(|| fields_of(&own)))
            }
        };
        ScriptInputs { event: script_event, payloads, fallback }
    }
}

pub fn script_event(event: &Event) -> ScriptEvent {
    match event {
        Event::SessionStart { .. } => ScriptEvent::SessionStart,
        Event::SessionEnd { .. } => ScriptEvent::SessionEnd,
        Event::PromptSubmit { .. } => ScriptEvent::UserPromptSubmit,
        Event::ToolBefore(_) => ScriptEvent::PreToolUse,
        Event::ToolAfter { failed: false, .. } => ScriptEvent::PostToolUse,
        Event::ToolAfter { failed: true, .. } => ScriptEvent::PostToolUseFailure,
        Event::TurnEnd(_) => ScriptEvent::Stop,
    }
}

/// A result that is more than text is Claude Code's own, or an MCP server's, and stays.
fn add_result(fields: &mut Object, call: &Call, event: &Event) {
    let Event::ToolAfter { output, failed, .. } = event else { return };
    if *failed {
        fields.entry("error").or_insert_with(|| output.as_str().into());
    } else if fields.get("tool_response").is_none_or(Value::is_string) {
        let path = &call.input["file_path"];
        let response = match call.name.as_str() {
            "Bash" => json!({ "stdout": output, "stderr": "", "interrupted": false }),
            "Write" | "Edit" => json!({ "filePath": path, "success": true }),
            "Read" => json!({ "type": "text", "file": { "filePath": path, "content": output } }),
            _ => output.as_str().into(),
        };
        fields.insert("tool_response".into(), response);
    }
}

/// The only field that an assistant with plugins has beside those of the event.
fn default_mode() -> Object {
    Object::from_iter([("permission_mode".into(), "default".into())])
}

impl ClaudeShaped for claude::Claude {
    fn renames(&self) -> &'static [Rename] {
        &[]
    }
}

impl ClaudeShaped for codex::Codex {
    fn renames(&self) -> &'static [Rename] {
        tools::CODEX
    }
}

impl ClaudeShaped for opencode::Opencode {
    fn renames(&self) -> &'static [Rename] {
        tools::OPENCODE
    }

    fn own_fields(&self, _: &Value) -> Object {
        default_mode()
    }

    fn own_call<'a>(&self, payload: &'a Value) -> OwnCall<'a> {
        let call = &payload["args"][0];
        let input = call.get("args").unwrap_or(&payload["args"][1]["args"]);
        OwnCall { name: &call["tool"], input, id: &call["callID"] }
    }

    fn keeps_start_context(&self) -> bool {
        false
    }

    fn cordon_prefix(&self) -> &'static str {
        "cordon_"
    }
}

impl ClaudeShaped for pi::Pi {
    fn renames(&self) -> &'static [Rename] {
        tools::PI
    }

    fn own_fields(&self, _: &Value) -> Object {
        default_mode()
    }

    fn own_call<'a>(&self, payload: &'a Value) -> OwnCall<'a> {
        let event = &payload["event"];
        OwnCall { name: &event["toolName"], input: &event["input"], id: &event["toolCallId"] }
    }

    fn keeps_start_context(&self) -> bool {
        false
    }
}
