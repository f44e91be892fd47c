//! The four assistants' transcripts, as the records that Claude Code would have written.

use serde_json::{Value, json};

use super::Origin;
use super::tools::Call;
use crate::json::{content_text, each, text};
use crate::{claude, codex, opencode, pi};

pub trait ClaudeRecords {
    /// Only what the user, the model and its tools said. Other records hold Cordon's start context, for which a hook
    /// would need more grants, and prompts that were kept from the model.
    fn claude_records(&self, record: &Value, origin: &Origin) -> Vec<Value>;
}

impl Origin<'_> {
    fn record(&self, role: &str, content: Value) -> Value {
        let message = json!({ "role": role, "content": content });
        json!({ "type": role, "message": message, "sessionId": self.session.id, "cwd": self.session.directory })
    }

    fn said(&self, role: &str, said: &str) -> Vec<Value> {
        match role {
            _ if said.is_empty() => Vec::new(),
            "user" => vec![self.record(role, said.into())],
            _ => vec![self.record(role, json!([{ "type": "text", "text": said }]))],
        }
    }

    fn used(&self, id: &Value, name: &str, input: Value) -> Vec<Value> {
        let block =
            |Call { name, input }| json!([{ "type": "tool_use", "id": id, "name": name, "input": input }]);
        let calls = self.calls(&Call { name: name.into(), input });
        calls.into_iter().map(|call| self.record("assistant", block(call))).collect()
    }

    fn result(&self, id: &Value, output: &str, is_error: bool) -> Vec<Value> {
        let block =
            json!({ "type": "tool_result", "tool_use_id": id, "content": output, "is_error": is_error });
        vec![self.record("user", json!([block]))]
    }
}

impl ClaudeRecords for claude::Claude {
    fn claude_records(&self, record: &Value, _: &Origin) -> Vec<Value> {
        let mut record = record.clone();
        // It repeats a tool's result, with the whole of each file that was edited.
        record.as_object_mut().and_then(|fields| fields.shift_remove("toolUseResult"));
        Vec::from_iter(["user", "assistant"].contains(&text(&record["type"])).then_some(record))
    }
}

impl ClaudeRecords for codex::Codex {
    fn claude_records(&self, record: &Value, origin: &Origin) -> Vec<Value> {
        let Some(item) = codex::completed_item(record) else { return Vec::new() };
        let id = &item["id"];
        match text(&item["type"]) {
            "UserMessage" => origin.said("user", &content_text(&item["content"])),
            "AgentMessage" => origin.said("assistant", &content_text(&item["content"])),
            "CommandExecution" => {
                let has_failed = item["exit_code"].as_i64().is_some_and(|code| code != 0);
                let used = origin.used(id, "Bash", json!({ "command": codex::command_of(item) }));
                [used, origin.result(id, text(&item["aggregated_output"]), has_failed)].concat()
            }
            "FileChange" if item["status"] == "completed" => {
                let changes = item["changes"].as_object().into_iter().flatten();
                let patch: String = changes.map(|(path, change)| as_patch(path, change)).collect();
                origin.used(id, "apply_patch", json!({ "command": patch }))
            }
            "McpToolCall" => {
                let used = origin.used(id, &codex::mcp_tool_of(item), item["arguments"].clone());
                let output = content_text(&item["result"]["content"]);
                [used, origin.result(id, &output, item["status"] != "completed")].concat()
            }
            _ => Vec::new(),
        }
    }
}

/// Codex records what a patch did to a file, and not the patch.
fn as_patch(path: &str, change: &Value) -> String {
    match text(&change["type"]) {
        "add" => {
            let lines: String = text(&change["content"]).lines().map(|line| format!("+{line}\n")).collect();
            format!("*** Add File: {path}\n{lines}")
        }
        "delete" => format!("*** Delete File: {path}\n"),
        _ => format!("*** Update File: {path}\n{}\n", text(&change["unified_diff"])),
    }
}

impl ClaudeRecords for opencode::Opencode {
    fn claude_records(&self, record: &Value, origin: &Origin) -> Vec<Value> {
        let Some(role @ ("user" | "assistant")) = record["info"]["role"].as_str() else { return Vec::new() };
        let of_part = |part: &Value| match text(&part["type"]) {
            "text" if part["synthetic"] != true => origin.said(role, text(&part["text"])),
            "tool" => {
                let (id, state) = (&part["callID"], &part["state"]);
                let failure = state["error"].as_str().or(state["output"].as_str());
                let result = failure.map(|why| origin.result(id, why, true)).unwrap_or_default();
                [origin.used(id, text(&part["tool"]), state["input"].clone()), result].concat()
            }
            _ => Vec::new(),
        };
        each(&record["parts"]).flat_map(of_part).collect()
    }
}

impl ClaudeRecords for pi::Pi {
    fn claude_records(&self, record: &Value, origin: &Origin) -> Vec<Value> {
        let message = &record["message"];
        let said = content_text(&message["content"]);
        match message["role"].as_str().filter(|_| record["type"] == "message") {
            Some(role @ ("user" | "assistant")) => {
                let calls = each(&message["content"]).filter(|block| block["type"] == "toolCall");
                let used =
                    |call: &Value| origin.used(&call["id"], text(&call["name"]), call["arguments"].clone());
                origin.said(role, &said).into_iter().chain(calls.flat_map(used)).collect()
            }
            Some("toolResult") => origin.result(&message["toolCallId"], &said, message["isError"] == true),
            _ => Vec::new(),
        }
    }
}
