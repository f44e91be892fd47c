//! The four assistants' records.

use serde_json::Value;

use super::{Reader, Source, Transcribed};
use crate::calls::text_of;
use crate::{claude, codex, opencode, optional, pi};

fn file(path: &Value) -> Source<'static> {
    path.as_str().map_or(Source::Records(&[]), |path| Source::File(path.into()))
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn words(content: &Value) -> String {
    content.as_str().map_or_else(|| text_of(content), Into::into)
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
            let said = said.as_str().unwrap_or_default();
            // It files text of its own under the user's name.
            if !["<system-reminder>", "<local-command-", "<task-notification>"]
                .iter()
                .any(|own| said.starts_with(own))
            {
                reader.add(role, said);
            }
        };
        say(reader, &record["message"]["content"]);
        for block in items(&record["message"]["content"]) {
            match block["type"].as_str() {
                Some("text") => say(reader, &block["text"]),
                Some("tool_use") => reader.call(&claude::TOOLS, &block["name"], &block["input"]),
                Some("tool_result") if block["is_error"] == true => {
                    reader.add("failure", &words(&block["content"]))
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

    /// Its other records repeat these, with text of its own under the user's name.
    fn transcribe(&self, record: &Value, reader: &mut Reader) {
        if record["type"] != "event_msg" || record["payload"]["type"] != "item_completed" {
            return;
        }
        let item = &record["payload"]["item"];
        match item["type"].as_str() {
            Some("UserMessage") => reader.add("user", &words(&item["content"])),
            Some("AgentMessage") => reader.add("assistant", &words(&item["content"])),
            Some("CommandExecution") => {
                match items(&item["command"]).map(optional).collect::<Vec<_>>().as_slice() {
                    [_, flag, command] if flag == "-c" || flag == "-lc" => reader.add("shell", command),
                    command => reader.add("shell", &command.join(" ")),
                }
                if let Some(code) = item["exit_code"].as_i64().filter(|code| *code != 0) {
                    reader.add(
                        "failure",
                        &format!("Exit code {code}\n{}", optional(&item["aggregated_output"])),
                    );
                }
            }
            Some("FileChange") if item["status"] == "completed" => {
                for (path, change) in item["changes"].as_object().into_iter().flatten() {
                    reader.add(if change["type"] == "delete" { "delete" } else { "write" }, path);
                }
            }
            Some("McpToolCall") => {
                let name = format!("mcp__{}__{}", optional(&item["server"]), optional(&item["tool"]));
                reader.call(&codex::TOOLS, &name.into(), &item["arguments"]);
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
        for part in items(&record["parts"]) {
            match part["type"].as_str() {
                Some("text") if part["synthetic"] != true => reader.add(role, &optional(&part["text"])),
                Some("tool") => {
                    let state = &part["state"];
                    reader.call(&opencode::TOOLS, &part["tool"], &state["input"]);
                    reader.add("failure", &optional(&state["error"]));
                    if let Some(code) = state["metadata"]["exit"].as_i64().filter(|code| *code != 0) {
                        reader.add("failure", &format!("Exit code {code}\n{}", optional(&state["output"])));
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
                reader.add(role, &words(&message["content"]));
                for call in items(&message["content"]).filter(|block| block["type"] == "toolCall") {
                    reader.call(&pi::TOOLS, &call["name"], &call["arguments"]);
                }
            }
            Some("toolResult") if message["isError"] == true => {
                reader.add("failure", &words(&message["content"]))
            }
            _ => {}
        }
    }
}
