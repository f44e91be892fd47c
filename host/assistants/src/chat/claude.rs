//! Claude Code's `stream-json`. A hook that this registers on the same stream holds each call to the mode.

use std::path::{Component, Path};

use cordon_protocol::Object;
use cordon_protocol::chat::{Answer, Mode, Status};
use serde_json::{Value, json};

use super::gate::{self, Effect, Ruling};
use super::turn::{self, Turn, Voice};
use super::{Begin, Chatting, Dialogue, Step, cards, each, text, words};
use crate::Assistant;
use crate::claude::{Claude, TOOLS};
use crate::json::content_text;
use crate::workspace::Containerized;

const ASKS: &str = "AskUserQuestion";
const PROPOSES: &str = "ExitPlanMode";
const GREETING: &str = "initialize";

/// A subagent's calls are ruled on one by one.
#[rustfmt::skip]
const HARMLESS: [&str; 17] = [
    "Agent", "EnterPlanMode", "Glob", "ListAgents", "ReportFindings", "SendMessage", "Skill", "Task", "TaskCreate",
    "TaskGet", "TaskList", "TaskOutput", "TaskUpdate", "TodoWrite", "ToolSearch", "WebFetch", "WebSearch",
];

#[derive(Default)]
struct Conversation {
    begin: Begin,
    directory: String,
    turn: Turn<Permission>,
    is_greeted: bool,
    session: Option<String>,
    /// The id of the message that is being streamed.
    message: String,
    is_signed_out: bool,
}

struct Permission {
    id: Value,
    tool: String,
    input: Value,
}

impl Chatting for Claude {
    fn dialogue(&self, begin: Begin, mode: Mode, directory: &str) -> Box<dyn Dialogue> {
        let turn = Turn::new(mode);
        Box::new(Conversation { begin, directory: directory.into(), turn, ..Default::default() })
    }
}

impl Dialogue for Conversation {
    fn arguments(&self) -> Vec<String> {
        let flags = format!(
            "--print --verbose --input-format stream-json --output-format stream-json --include-partial-messages \
             --permission-prompt-tool stdio --permission-mode {} --disallowedTools=ScheduleWakeup,Monitor \
             --settings {}",
            self.own_mode(),
            json!({ "disableAllHooks": false }),
        );
        [words(&flags, &[]), Claude.terminal_arguments(&self.begin)].concat()
    }

    /// Work in the background would begin turns of its own, which nobody sees.
    fn variables(&self) -> Vec<(String, String)> {
        ["BACKGROUND_TASKS", "CRON"].map(|name| (format!("CLAUDE_CODE_DISABLE_{name}"), "1".into())).into()
    }

    fn prompt(&mut self, text: &str) -> Vec<Step> {
        self.turn.begin();
        self.is_signed_out = false;
        if std::mem::replace(&mut self.is_greeted, true) {
            // The model may have entered or left plan mode.
            self.control("set_permission_mode", json!({ "mode": self.own_mode() }));
        } else {
            self.control(GREETING, json!({ "hooks": { "PreToolUse": [{ "hookCallbackIds": ["mode"] }] } }));
        }
        self.turn.send(json!({ "type": "user", "message": { "role": "user", "content": text } }));
        self.turn.steps()
    }

    fn hear(&mut self, line: Value) -> Vec<Step> {
        let is_own = line["parent_tool_use_id"].is_null();
        match text(&line["type"]) {
            "system"
                if line["subtype"] == "init" && self.session.as_deref() != line["session_id"].as_str() =>
            {
                self.session = self.turn.name_session(&line["session_id"]);
            }
            "stream_event" if is_own => self.stream(&line["event"]),
            "assistant" if line["error"].is_string() => {
                self.is_signed_out = line["error"] == "authentication_failed";
            }
            "assistant" => self.said(&line["message"], is_own),
            "user" => self.results(&line["message"]["content"]),
            "control_request" => self.request(&line["request_id"], &line["request"]),
            "control_cancel_request" => self.turn.withdraw(&line["request_id"]),
            "control_response" => self.response(&line["response"]),
            "result" => self.finish(&line),
            _ => {}
        }
        self.turn.steps()
    }

    fn answer(&mut self, id: &str, answer: &Answer) -> Vec<Step> {
        match self.turn.answered(id, answer) {
            Some((permission, true)) => self.allow(permission, &answer.answers),
            Some((permission, false)) => self.deny(&permission),
            None => {}
        }
        self.turn.steps()
    }

    fn interrupt(&mut self) -> Vec<Step> {
        if self.turn.interrupt() {
            self.control("interrupt", json!({}));
        }
        self.turn.steps()
    }
}

impl Conversation {
    fn own_mode(&self) -> &'static str {
        if self.turn.mode == Mode::Plan { "plan" } else { "default" }
    }

    fn control(&mut self, kind: &str, mut request: Value) {
        request["subtype"] = kind.into();
        self.turn.send(json!({ "type": "control_request", "request_id": kind, "request": request }));
    }

    fn reply(&mut self, id: &Value, response: Value) {
        let response = json!({ "subtype": "success", "request_id": id, "response": response });
        self.turn.send(json!({ "type": "control_response", "response": response }));
    }

    fn stream(&mut self, event: &Value) {
        let delta = &event["delta"];
        if event["type"] == "message_start" {
            self.message = turn::short(text(&event["message"]["id"]));
        }
        self.turn.stream(Voice::Text, &format!("text:{}", self.message), text(&delta["text"]));
        self.turn.stream(Voice::Thought, &format!("thought:{}", self.message), text(&delta["thinking"]));
    }

    /// What a subagent says comes back as its call's result.
    fn said(&mut self, message: &Value, is_own: bool) {
        let id = |kind: &str| format!("{kind}:{}", text(&message["id"]));
        for block in each(&message["content"]) {
            match text(&block["type"]) {
                "text" if is_own => self.turn.complete(Voice::Text, &id("text"), text(&block["text"])),
                "thinking" if is_own => {
                    self.turn.complete(Voice::Thought, &id("thought"), text(&block["thinking"]));
                }
                "tool_use" => self.turn.call(text(&block["id"]), text(&block["name"]), &block["input"]),
                _ => {}
            }
        }
    }

    fn results(&mut self, blocks: &Value) {
        for block in each(blocks).filter(|block| block["type"] == "tool_result") {
            let output = content_text(&block["content"]);
            let status = if block["is_error"] == true { Status::Failed } else { Status::Done };
            self.turn.report(text(&block["tool_use_id"]), Some(output), status);
        }
    }

    fn request(&mut self, id: &Value, request: &Value) {
        match text(&request["subtype"]) {
            "hook_callback" => {
                let verdict =
                    self.verdict(text(&request["input"]["tool_name"]), &request["input"]["tool_input"]);
                self.reply(id, verdict);
            }
            "can_use_tool" => self.ask(id, request),
            _ => {
                let response =
                    json!({ "subtype": "error", "request_id": id, "error": "Cordon has no such request" });
                self.turn.send(json!({ "type": "control_response", "response": response }));
            }
        }
    }

    /// The strictest of all hooks' verdicts counts, so `allow` doesn't override the guard.
    fn verdict(&self, tool: &str, input: &Value) -> Value {
        if [ASKS, PROPOSES].contains(&tool) || self.is_plan_file(tool, input) {
            return json!({});
        }
        let effect = match Effect::of(&TOOLS, &HARMLESS, tool, input) {
            // Such a subagent is given a new worktree.
            Effect::Nothing if input["isolation"].is_string() => Effect::Change,
            effect => effect,
        };
        let mut output = match gate::rule(self.turn.mode, effect, false) {
            Ruling::Allow => json!({ "permissionDecision": "allow" }),
            // A reason here could take the place of the guard's.
            Ruling::Ask => json!({ "permissionDecision": "ask" }),
            Ruling::Refuse => {
                json!({ "permissionDecision": "deny", "permissionDecisionReason": gate::ONLY_PLANNING })
            }
        };
        output["hookEventName"] = "PreToolUse".into();
        json!({ "hookSpecificOutput": output })
    }

    /// It proposes a plan by writing it to a file in its home.
    fn is_plan_file(&self, tool: &str, input: &Value) -> bool {
        let path = Path::new(text(&input["file_path"]));
        self.turn.mode == Mode::Plan
            && ["Write", "Edit"].contains(&tool)
            && path.is_absolute()
            && path.parent().is_some_and(|folder| folder.ends_with(".claude/plans"))
            && !path.starts_with(&self.directory)
            && !path.components().any(|part| part == Component::ParentDir)
    }

    fn ask(&mut self, id: &Value, request: &Value) {
        let (tool, input) = (text(&request["tool_name"]), &request["input"]);
        let card = match tool {
            ASKS => cards::questions(Claude.title(), &input["questions"]),
            PROPOSES => cards::plan(text(&input["plan"])),
            _ => cards::approval(tool, input, text(&request["decision_reason"])),
        };
        let permission = Permission { id: id.clone(), tool: tool.into(), input: input.clone() };
        if let Err(permission) = self.turn.show(id, card, permission) {
            self.deny(&permission);
        }
    }

    fn allow(&mut self, Permission { id, tool, mut input }: Permission, answers: &[Vec<String>]) {
        let mut response = json!({ "behavior": "allow" });
        if tool == ASKS && input.is_object() {
            let entry = |(asked, picked): (&Value, &Vec<String>)| {
                (text(&asked["question"]).to_owned(), picked.join(", ").into())
            };
            let answers: Object = each(&input["questions"]).zip(answers).map(entry).collect();
            input["answers"] = answers.into();
        }
        if tool == PROPOSES {
            response["updatedPermissions"] =
                json!([{ "type": "setMode", "mode": "default", "destination": "session" }]);
        }
        response["updatedInput"] = input;
        self.reply(&id, response);
    }

    fn deny(&mut self, Permission { id, tool, .. }: &Permission) {
        let message = match tool.as_str() {
            ASKS => "The user dismissed the questions.",
            PROPOSES => "The user did not approve the plan. End your turn, and they will say what to change.",
            _ => cards::DENIED,
        };
        self.reply(id, json!({ "behavior": "deny", "message": message }));
    }

    /// Without its hook, nothing would hold it to the mode.
    fn response(&mut self, response: &Value) {
        if response["request_id"] == GREETING && response["subtype"] == "error" {
            self.is_greeted = false;
            self.control("interrupt", json!({}));
            self.turn.end(Err(turn::failure(&Claude, text(&response["error"]))));
        }
    }

    fn finish(&mut self, result: &Value) {
        let errors = each(&result["errors"]).map(text).collect::<Vec<_>>().join("; ");
        let is_missing = result["startup_failure_reason"] == "resume_target_not_found"
            || errors.starts_with("No conversation found");
        if is_missing && self.begin != Begin::Fresh && self.session.is_none() {
            return self.turn.push(Step::SessionLost);
        }
        self.turn.end(match result["is_error"] == true {
            false => Ok(()),
            true if self.is_signed_out => Err(turn::signed_out(&Claude)),
            true => Err(turn::failure(&Claude, result["result"].as_str().unwrap_or(&errors))),
        });
    }
}
