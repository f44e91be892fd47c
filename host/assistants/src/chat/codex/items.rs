//! The things that a turn of Codex's is made of.

use cordon_protocol::chat::Status;
use serde_json::{Value, json};

use super::Conversation;
use crate::chat::turn::Voice;
use crate::chat::{cards, each, text};
use crate::json::text_of;

/// Each piece of news repeats all output so far. The whole of it comes when the command ends.
const MAX_PRINTED: usize = 16 << 10;

impl Conversation {
    pub(super) fn item_started(&mut self, item: &Value) {
        let id = text(&item["id"]);
        match text(&item["type"]) {
            "commandExecution" => {
                self.turn.call(id, "shell", &json!({ "command": script(text(&item["command"])) }))
            }
            "fileChange" => {
                let paths: Vec<_> = each(&item["changes"]).map(|change| text(&change["path"])).collect();
                let title = cards::summary("apply_patch", &json!({ "path": paths.join(", ") }));
                let patch = each(&item["changes"]).map(change).collect::<Vec<_>>().join("\n");
                self.patches.insert(id, patch.clone());
                self.turn.call_titled(id, title, patch);
            }
            "mcpToolCall" => {
                let tool = format!("{}.{}", text(&item["server"]), text(&item["tool"]));
                self.turn.call(id, &tool, &item["arguments"]);
            }
            "collabAgentToolCall" => self.turn.call(id, text(&item["tool"]), &item["prompt"]),
            "webSearch" => self.turn.call(id, "web_search", &json!({ "query": item["query"] })),
            "imageView" => self.turn.call(id, "view_image", &json!({ "path": item["path"] })),
            _ => {}
        }
    }

    pub(super) fn item_grew(&mut self, method: &str, params: &Value, is_own: bool) {
        let (id, more) = (text(&params["itemId"]), text(&params["delta"]));
        match method {
            "item/agentMessage/delta" if is_own => self.turn.stream(Voice::Text, id, more),
            "item/reasoning/summaryTextDelta" | "item/reasoning/textDelta" if is_own => {
                self.turn.stream(Voice::Thought, id, more);
            }
            "item/reasoning/summaryPartAdded" if is_own && self.turn.has_streamed(id) => {
                self.turn.stream(Voice::Thought, id, "\n\n");
            }
            "item/commandExecution/outputDelta" => {
                let mut printed = self.printed.remove(id).unwrap_or_default();
                if printed.len() < MAX_PRINTED {
                    printed.extend(more.chars().take(MAX_PRINTED));
                    self.turn.report(id, Some(printed.clone()), Status::Running);
                }
                self.printed.insert(id, printed);
            }
            _ => {}
        }
    }

    pub(super) fn item_completed(&mut self, item: &Value, is_own: bool) {
        let id = text(&item["id"]);
        let output = match text(&item["type"]) {
            "agentMessage" if is_own => return self.turn.complete(Voice::Text, id, text(&item["text"])),
            "reasoning" if is_own => {
                let parts: Vec<_> = each(&item["summary"]).map(text).collect();
                return self.turn.complete(Voice::Thought, id, &parts.join("\n\n"));
            }
            "plan" if is_own => return self.plan = Some(text(&item["text"]).into()),
            "commandExecution" => {
                item["aggregatedOutput"].as_str().map(Into::into).or(self.printed.remove(id))
            }
            "mcpToolCall" => Some(text_of(&item["result"]["content"]) + text(&item["error"]["message"])),
            "fileChange" => self.patches.remove(id).and(None),
            "collabAgentToolCall" | "imageView" => None,
            // Only now is the query known.
            "webSearch" => {
                self.item_started(item);
                None
            }
            _ => return,
        };
        let has_failed = ["failed", "declined"].contains(&text(&item["status"]));
        self.turn.report(id, output, if has_failed { Status::Failed } else { Status::Done });
    }
}

/// What the system's shell is given. The model may name any other program as its shell, and then that is shown.
pub fn script(command: &str) -> String {
    let is_shell = |path: &str| {
        let name = ["/bin/", "/usr/bin/"].iter().find_map(|folder| path.strip_prefix(folder));
        matches!(name, Some("bash" | "sh" | "zsh"))
    };
    match shlex::split(command).as_deref() {
        Some([shell, flag, script]) if is_shell(shell) && ["-c", "-lc"].contains(&flag.as_str()) => {
            script.clone()
        }
        _ => command.into(),
    }
}

fn change(change: &Value) -> String {
    let moved = change["kind"]["move_path"].as_str().map(|path| format!(", moving it to {path}"));
    let lines: String = text(&change["diff"]).lines().map(|line| format!("\n  {line}")).collect();
    format!("{} {}{}{lines}", text(&change["kind"]["type"]), text(&change["path"]), moved.unwrap_or_default())
}
