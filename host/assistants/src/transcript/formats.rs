//! The four assistants' records.

use serde_json::Value;

use super::{Reader, Source, Transcribed};
use crate::json::{content_text, each, text};
use crate::{claude, codex, opencode, pi};

fn file(path: &Value) -> Source<'static> {
    path.as_str().map_or(Source::Records(&[]), |path| Source::File(path.into()))
}

impl Transcribed for claude::Claude {
    fn transcript<'a>(&self, payload: &'a Value) -> Source<'a> {
        file(&payload["transcript_path"])
    }

    fn transcribe(&self, record: &Value, reader: &mut Reader) {
        let Some(role @ ("user" | "assistant")) = record["type"].as_str() else { return };
        if ["isMeta", "isSidechain", "isCompactSummary"].iter().any(|flag| record[flag] == true) {
            return;
        }
        let say = |reader: &mut Reader, said: &Value| {
            let said = text(said);
            // It files text of its own under the user's name.
            if !["<system-reminder>", "<local-command-", "<task-notification>"]
                .iter()
                .any(|own| said.starts_with(own))
            {
                reader.add(role, said);
            }
        };
        say(reader, &record["message"]["content"]);
        for block in each(&record["message"]["content"]) {
            match block["type"].as_str() {
                Some("text") => say(reader, &block["text"]),
                Some("tool_use") => reader.call(&claude::TOOLS, &block["name"], &block["input"]),
                Some("tool_result") if block["is_error"] == true => {
                    reader.add("failure", &content_text(&block["content"]))
                }
                _ => {}
            }
        }
    }
}

impl Transcribed for codex::Codex {
    fn transcript<'a>(&self, payload: &'a Value) -> Source<'a> {
        file(&payload["transcript_path"])
    }

    fn transcribe(&self, record: &Value, reader: &mut Reader) {
        let Some(item) = codex::completed_item(record) else { return };
        match item["type"].as_str() {
            Some("UserMessage") => reader.add("user", &content_text(&item["content"])),
            Some("AgentMessage") => reader.add("assistant", &content_text(&item["content"])),
            Some("CommandExecution") => {
                reader.add("shell", &codex::command_of(item));
                if let Some(code) = item["exit_code"].as_i64().filter(|code| *code != 0) {
                    reader.add("failure", &format!("Exit code {code}\n{}", text(&item["aggregated_output"])));
                }
            }
            Some("FileChange") if item["status"] == "completed" => {
                for (path, change) in item["changes"].as_object().into_iter().flatten() {
                    reader.add(if change["type"] == "delete" { "delete" } else { "write" }, path);
                }
            }
            Some("McpToolCall") => {
                reader.call(&codex::TOOLS, &codex::mcp_tool_of(item).into(), &item["arguments"]);
            }
            _ => {}
        }
    }
}

impl Transcribed for opencode::Opencode {
    /// Its database also holds logins, so the plugin passes the messages on, in the form of `opencode export`.
    fn transcript<'a>(&self, payload: &'a Value) -> Source<'a> {
        Source::Records(payload["args"][1]["messages"].as_array().map_or(&[], Vec::as_slice))
    }

    fn transcribe(&self, record: &Value, reader: &mut Reader) {
        let Some(role @ ("user" | "assistant")) = record["info"]["role"].as_str() else { return };
        for part in each(&record["parts"]) {
            match part["type"].as_str() {
                Some("text") if part["synthetic"] != true => reader.add(role, text(&part["text"])),
                Some("tool") => {
                    let state = &part["state"];
                    reader.call(&opencode::TOOLS, &part["tool"], &state["input"]);
                    reader.add("failure", text(&state["error"]));
                    if let Some(code) = state["metadata"]["exit"].as_i64().filter(|code| *code != 0) {
                        reader.add("failure", &format!("Exit code {code}\n{}", text(&state["output"])));
                    }
                }
                _ => {}
            }
        }
    }
}

impl Transcribed for pi::Pi {
    fn transcript<'a>(&self, payload: &'a Value) -> Source<'a> {
        file(&payload["ctx"]["sessionFile"])
    }

    /// Branches that the user left stay in, in the order in which they were written.
    fn transcribe(&self, record: &Value, reader: &mut Reader) {
        let message = &record["message"];
        match message["role"].as_str().filter(|_| record["type"] == "message") {
            Some(role @ ("user" | "assistant")) => {
                reader.add(role, &content_text(&message["content"]));
                for call in each(&message["content"]).filter(|block| block["type"] == "toolCall") {
                    reader.call(&pi::TOOLS, &call["name"], &call["arguments"]);
                }
            }
            Some("toolResult") if message["isError"] == true => {
                reader.add("failure", &content_text(&message["content"]))
            }
            _ => {}
        }
    }
}
