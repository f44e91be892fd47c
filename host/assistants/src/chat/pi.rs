//! Pi's RPC mode. Pi has no modes and never asks, so Cordon's extension puts every call to this first.

use cordon_protocol::chat::{Answer, Mode, Status};
use serde_json::{Value, json};

use super::gate::{self, Effect, Ruling};
use super::turn::{self, Turn, Voice};
use super::{Begin, Chatting, Dialogue, Step, cards, each, text, words};
use crate::Assistant;
use crate::json::text_of;
use crate::pi::{Pi, TOOLS};

/// The title of the extension's dialog, whose placeholder is the call.
const CALL: &str = "cordon:call";

/// A script's calls are ruled on one by one.
const HARMLESS: [&str; 4] = ["codemode", "find", "ls", "tool_search"];

/// These expect no reply.
const NOTICES: [&str; 5] = ["notify", "setStatus", "setWidget", "setTitle", "set_editor_text"];

const PLANNING: &str = "You are in plan mode. Change nothing: look at the project, then answer with a plan. \
    The user will leave plan mode to have it carried out.";

struct Conversation {
    /// What is still to be done about the session. Fresh once it is known.
    begin: Begin,
    turn: Turn<Dialog>,
    has_session: bool,
    /// The prompt, until the session is known.
    unsent: Option<String>,
    messages: u64,
    /// Why the last message failed. A retry may yet follow.
    error: Option<String>,
}

enum Dialog {
    Call(Value),
    Confirm(Value),
    Input(Value),
}

impl Chatting for Pi {
    fn dialogue(&self, begin: Begin, mode: Mode, _: &str) -> Box<dyn Dialogue> {
        let turn = Turn::new(mode);
        Box::new(Conversation { begin, turn, has_session: false, unsent: None, messages: 0, error: None })
    }
}

impl Dialogue for Conversation {
    /// Without the extension it doesn't know `--cordon-chat`, and won't start.
    fn arguments(&self) -> Vec<String> {
        let mut arguments = words("--cordon-chat --mode rpc", &[]);
        // With `--session` or `--fork`, it would exit without a word on this stream if there is no such session.
        if let Begin::Resume(id) | Begin::Fork(id) = &self.begin {
            arguments.extend(["--session-id".into(), id.clone()]);
        }
        if self.turn.mode == Mode::Plan {
            arguments.extend(["--append-system-prompt".into(), PLANNING.into()]);
        }
        arguments
    }

    fn prompt(&mut self, text: &str) -> Vec<Step> {
        self.turn.begin();
        (self.unsent, self.error) = (Some(text.into()), None);
        if self.has_session {
            self.start();
        } else {
            self.turn.send(json!({ "type": "get_state" }));
        }
        self.turn.steps()
    }

    fn hear(&mut self, line: Value) -> Vec<Step> {
        let call = text(&line["toolCallId"]);
        match text(&line["type"]) {
            "response" => self.response(&line),
            "message_start" => self.messages += 1,
            "message_update" => self.stream(&line["assistantMessageEvent"]),
            "message_end" if line["message"]["role"] == "assistant" => self.said(&line["message"]),
            "tool_execution_start" => self.turn.call(call, text(&line["toolName"]), &line["args"]),
            "tool_execution_update" => {
                let output = text_of(&line["partialResult"]["content"]);
                self.turn.report(call, Some(output), Status::Running);
            }
            "tool_execution_end" => {
                let status = if line["isError"] == true { Status::Failed } else { Status::Done };
                self.turn.report(call, Some(text_of(&line["result"]["content"])), status);
            }
            "extension_ui_request" => self.request(&line),
            "agent_settled" if self.unsent.is_none() => {
                let outcome = self.error.take().map_or(Ok(()), Err);
                self.end(outcome);
            }
            // An abort that came before the run did nothing.
            "agent_start" if self.turn.is_interrupted => self.turn.send(json!({ "type": "abort" })),
            _ => {}
        }
        self.turn.steps()
    }

    fn answer(&mut self, id: &str, answer: &Answer) -> Vec<Step> {
        match self.turn.answered(id, answer) {
            Some((Dialog::Call(id), true)) => self.rule(&id, None),
            Some((Dialog::Confirm(id), true)) => self.reply(&id, "confirmed", true.into()),
            Some((Dialog::Input(id), true)) => {
                self.reply(&id, "value", answer.answers.concat().join(", ").into())
            }
            Some((dialog, false)) => self.decline(dialog),
            None => {}
        }
        self.turn.steps()
    }

    fn interrupt(&mut self) -> Vec<Step> {
        if self.turn.interrupt() && self.unsent.is_none() {
            self.turn.send(json!({ "type": "abort" }));
            self.close_dialogs();
        }
        self.turn.steps()
    }
}

impl Conversation {
    fn start(&mut self) {
        match self.unsent.take() {
            Some(_) if self.turn.is_interrupted => self.end(Ok(())),
            Some(prompt) => self.turn.send(json!({ "type": "prompt", "message": prompt })),
            None => {}
        }
    }

    fn end(&mut self, outcome: Result<(), String>) {
        self.close_dialogs();
        self.turn.end(outcome);
    }

    fn close_dialogs(&mut self) {
        self.turn.withdraw_all().into_iter().for_each(|dialog| self.decline(dialog));
    }

    fn response(&mut self, response: &Value) {
        let data = &response["data"];
        match text(&response["command"]) {
            "abort" => {}
            _ if response["success"] != true => self.end(Err(turn::failure(&Pi, text(&response["error"])))),
            "get_state" => self.open(data),
            "clone" if data["cancelled"] == true => {
                self.end(Err(turn::failure(&Pi, "one of its extensions cancelled the fork")));
            }
            "clone" => {
                self.begin = Begin::Fresh;
                self.turn.send(json!({ "type": "get_state" }));
            }
            "prompt" if data["disposition"] == "handled" => self.end(Ok(())),
            _ => {}
        }
    }

    fn open(&mut self, state: &Value) {
        match self.begin {
            Begin::Resume(_) | Begin::Fork(_) if state["messageCount"] == 0 => {
                self.turn.push(Step::SessionLost)
            }
            Begin::Fork(_) => self.turn.send(json!({ "type": "clone" })),
            _ => {
                self.has_session = true;
                self.turn.name_session(&state["sessionId"]);
                self.start();
            }
        }
    }

    fn stream(&mut self, event: &Value) {
        let voice = match text(&event["type"]) {
            "text_delta" => Voice::Text,
            "thinking_delta" => Voice::Thought,
            _ => return,
        };
        self.turn.stream(
            voice,
            &format!("{}:{}", self.messages, event["contentIndex"]),
            text(&event["delta"]),
        );
    }

    fn said(&mut self, message: &Value) {
        for (index, block) in each(&message["content"]).enumerate() {
            let id = format!("{}:{index}", self.messages);
            self.turn.complete(Voice::Text, &id, text(&block["text"]));
            self.turn.complete(Voice::Thought, &id, text(&block["thinking"]));
        }
        self.error =
            (message["stopReason"] == "error").then(|| turn::failure(&Pi, text(&message["errorMessage"])));
    }

    fn request(&mut self, request: &Value) {
        let (id, title) = (&request["id"], text(&request["title"]));
        let (card, dialog) = match text(&request["method"]) {
            "input" if title == CALL => {
                let call: Value = serde_json::from_str(text(&request["placeholder"])).unwrap_or_default();
                let (tool, input, held) = (text(&call["tool"]), &call["input"], text(&call["held"]));
                match gate::rule(self.turn.mode, Effect::of(&TOOLS, &HARMLESS, tool, input), !held.is_empty())
                {
                    Ruling::Allow => return self.rule(id, None),
                    Ruling::Refuse => return self.rule(id, Some(gate::ONLY_PLANNING)),
                    Ruling::Ask => (cards::approval(tool, input, held), Dialog::Call(id.clone())),
                }
            }
            "confirm" => (cards::approval("this", &request["message"], title), Dialog::Confirm(id.clone())),
            "select" | "input" | "editor" => {
                let asked = json!([{ "question": title, "options": request["options"] }]);
                let mut card = cards::questions(Pi.title(), &asked);
                card.detail = text(&request["prefill"]).into();
                (card, Dialog::Input(id.clone()))
            }
            method if NOTICES.contains(&method) => return,
            _ => return self.decline(Dialog::Input(id.clone())),
        };
        if let Err(dialog) = self.turn.show(id, card, dialog) {
            self.decline(dialog);
        }
    }

    fn decline(&mut self, dialog: Dialog) {
        match dialog {
            Dialog::Call(id) => self.rule(&id, Some(cards::DENIED)),
            Dialog::Confirm(id) | Dialog::Input(id) => self.reply(&id, "cancelled", true.into()),
        }
    }

    fn rule(&mut self, id: &Value, refusal: Option<&str>) {
        self.reply(id, "value", refusal.unwrap_or("allow").into());
    }

    fn reply(&mut self, id: &Value, field: &str, value: Value) {
        self.turn.send(json!({ "type": "extension_ui_response", "id": id, field: value }));
    }
}
