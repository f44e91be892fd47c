//! The Agent Client Protocol, as `opencode acp` speaks it. opencode passes on neither questions nor a subagent's
//! requests, and its plugins can't ask the user, so Cordon's plugin adds messages of its own to the same streams.

use cordon_protocol::chat::{Answer, Card, Mode, Status};
use serde_json::{Value, json};

use super::gate::{self, Effect, Ruling};
use super::rpc::{self, Client, Message};
use super::turn::{self, Recent, Turn, Voice};
use super::{Begin, Chatting, Dialogue, Step, cards, each, text, words};
use crate::Assistant;
use crate::opencode::{Opencode, TOOLS};

/// A subagent's calls are ruled on one by one.
#[rustfmt::skip]
const HARMLESS: [&str; 11] = [
    "glob", "invalid", "list", "lsp", "question", "skill", "task", "todoread", "todowrite", "webfetch", "websearch",
];

const AUTH_REQUIRED: i64 = -32000;
const NOT_FOUND: i64 = -32002;

const NO_PLUGIN: &str = "opencode did not load Cordon's plugin, so nothing would check its calls. \
    Open a docker-agent pane to see what it says.";

#[derive(Default)]
struct Conversation {
    begin: Begin,
    directory: String,
    turn: Turn<Request>,
    client: Client<Awaited>,
    is_greeted: bool,
    has_plugin: bool,
    session: Option<String>,
    /// The prompt, until the session is ready.
    unsent: Option<String>,
    /// Each call's tool, which only the first news of it names.
    tools: Recent<String>,
    /// Calls that the user has allowed, and need not be asked about again.
    allowed: Recent<()>,
    /// Counts calls, which part one stretch of text from the next.
    stretch: u64,
}

enum Awaited {
    Greeting,
    Session,
    Mode(String),
    Prompt,
}

enum Request {
    /// With the option that allows it once, and the one that rejects it.
    Permission {
        id: Value,
        options: [Value; 2],
    },
    Plugin {
        id: Value,
        call: String,
    },
}

impl Chatting for Opencode {
    fn dialogue(&self, begin: Begin, mode: Mode, directory: &str) -> Box<dyn Dialogue> {
        let turn = Turn::new(mode);
        Box::new(Conversation { begin, directory: directory.into(), turn, ..Default::default() })
    }
}

impl Dialogue for Conversation {
    /// It calls a server of its own, and only by this name does that not go to the proxy.
    fn arguments(&self) -> Vec<String> {
        words("acp --hostname localhost", &[])
    }

    fn variables(&self) -> Vec<(String, String)> {
        ["CORDON_CHAT", "OPENCODE_ENABLE_QUESTION_TOOL"].map(|name| (name.into(), "1".into())).into()
    }

    fn prompt(&mut self, text: &str) -> Vec<Step> {
        self.turn.begin();
        (self.unsent, self.allowed) = (Some(text.into()), Recent::default());
        self.advance();
        self.turn.steps()
    }

    fn hear(&mut self, line: Value) -> Vec<Step> {
        match self.client.read(&line) {
            Message::Reply(awaited, Ok(result)) => self.replied(awaited, result),
            Message::Reply(awaited, Err(error)) => self.failed(&awaited, error),
            Message::Request { id, method: "session/request_permission", params } => self.permit(id, params),
            Message::Request { id, method: "_cordon/ask", params } => self.plugin_asks(id, params),
            Message::Request { id, .. } => self.turn.send(rpc::unknown(id)),
            Message::Notice { method: "session/update", params } if self.unsent.is_none() => {
                if self.session.as_deref() == params["sessionId"].as_str() {
                    self.update(&params["update"]);
                }
            }
            Message::Notice { method: "_cordon/ready", .. } => self.has_plugin = true,

            Message::Notice { method: "_cordon/withdraw", params } => self.turn.withdraw(&params["id"]),
            Message::Notice { .. } | Message::Other => {}
        }
        self.turn.steps()
    }

    fn answer(&mut self, id: &str, answer: &Answer) -> Vec<Step> {
        match self.turn.answered(id, answer) {
            Some((request, true)) => {
                if let Request::Plugin { call, .. } = &request {
                    self.allowed.insert(call, ());
                }
                self.settle(request, Ok(&answer.answers));
            }
            Some((request, false)) => self.settle(request, Err(cards::DENIED)),
            None => {}
        }
        self.turn.steps()
    }

    fn interrupt(&mut self) -> Vec<Step> {
        if self.turn.interrupt() && self.unsent.is_none() {
            self.cancel();
            self.close_requests();
        }
        self.turn.steps()
    }
}

impl Conversation {
    fn request(&mut self, awaited: Awaited, method: &str, params: Value) {
        self.turn.send(self.client.request(awaited, method, params));
    }

    fn cancel(&mut self) {
        self.turn.send(rpc::notice("session/cancel", json!({ "sessionId": self.session })));
    }

    fn end(&mut self, outcome: Result<(), String>) {
        self.close_requests();
        self.turn.end(outcome);
    }

    fn close_requests(&mut self) {
        self.turn.withdraw_all().into_iter().for_each(|request| self.settle(request, Err(cards::DENIED)));
    }

    /// Takes the next step towards the prompt.
    fn advance(&mut self) {
        if self.turn.is_interrupted {
            self.end(Ok(()));
        } else if !self.is_greeted {
            let greeting =
                json!({ "protocolVersion": 1, "clientCapabilities": {}, "clientInfo": rpc::client_info() });
            self.request(Awaited::Greeting, "initialize", greeting);
        } else if self.session.is_none() {
            let mut params = json!({ "cwd": self.directory, "mcpServers": [] });
            if let Begin::Resume(id) | Begin::Fork(id) = &self.begin {
                params["sessionId"] = json!(id);
            }
            let method = match self.begin {
                Begin::Fresh => "session/new",
                Begin::Resume(_) => "session/resume",
                Begin::Fork(_) => "session/fork",
            };
            self.request(Awaited::Session, method, params);
        } else if !self.has_plugin {
            self.end(Err(NO_PLUGIN.into()));
        } else if let Some(prompt) = self.unsent.take() {
            let params = json!({ "sessionId": self.session, "prompt": [{ "type": "text", "text": prompt }] });
            self.request(Awaited::Prompt, "session/prompt", params);
        }
    }

    fn replied(&mut self, awaited: Awaited, result: &Value) {
        match awaited {
            Awaited::Greeting => self.is_greeted = true,
            Awaited::Session => return self.open(result),
            Awaited::Mode(session) => self.session = Some(session),
            Awaited::Prompt => {
                return self.end(match text(&result["stopReason"]) {
                    "max_tokens" => Err(turn::failure(&Opencode, "the model's answer grew too long")),
                    "refusal" => Err(turn::failure(&Opencode, "the model refused to go on")),
                    _ => Ok(()),
                });
            }
        }
        self.advance();
    }

    /// A session comes back in the mode in which it was left.
    fn open(&mut self, result: &Value) {
        let id = if let Begin::Resume(id) = &self.begin { &json!(id) } else { &result["sessionId"] };
        let Some(session) = self.turn.name_session(id) else {
            return self.end(Err(turn::failure(&Opencode, "it named no session")));
        };
        self.begin = Begin::Resume(session.clone());
        let was_planning = each(&result["configOptions"])
            .any(|option| option["id"] == "mode" && option["currentValue"] == "plan");
        if was_planning == (self.turn.mode == Mode::Plan) {
            self.session = Some(session);
            return self.advance();
        }
        let params = json!({ "sessionId": session, "modeId": if was_planning { "build" } else { "plan" } });
        self.request(Awaited::Mode(session), "session/set_mode", params);
    }

    fn failed(&mut self, awaited: &Awaited, error: &Value) {
        // It doesn't tell a missing session from one that it can't read.
        let is_missing = error["code"] == NOT_FOUND || error["data"]["service"] == "session";
        if matches!(awaited, Awaited::Session) && self.begin != Begin::Fresh && is_missing {
            self.turn.push(Step::SessionLost);
        } else if error["code"] == AUTH_REQUIRED {
            self.end(Err(turn::signed_out(&Opencode)));
        } else {
            let message = text(&error["message"]).trim_start_matches("Internal error: ");
            self.end(Err(turn::failure(&Opencode, message)));
        }
    }

    fn update(&mut self, update: &Value) {
        let (call, more) = (text(&update["toolCallId"]), text(&update["content"]["text"]));
        let id = |kind: &str| format!("{kind}:{}:{}", self.stretch, text(&update["messageId"]));
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" => self.turn.stream(Voice::Text, &id("text"), more),
            "agent_thought_chunk" => self.turn.stream(Voice::Thought, &id("thought"), more),
            "tool_call" => {
                self.stretch += 1;
                self.tools.insert(call, turn::short(text(&update["title"])));
                self.progress(call, update);
            }
            "tool_call_update" => self.progress(call, update),
            _ => {}
        }
    }

    fn progress(&mut self, call: &str, update: &Value) {
        let mut input = update["rawInput"].clone();
        if let Some(arguments) = input.as_object_mut() {
            arguments.retain(|name, value| name != "cwd" || *value != self.directory);
        }
        // A pending call's arguments are still being written.
        if let Some(tool) =
            self.tools.get(call).filter(|_| input.is_object() && update["status"] != "pending")
        {
            self.turn.call(call, tool, &input);
        }
        let has_failed = update["rawOutput"]["metadata"].get("exit").is_some_and(|code| code != 0);
        let status = match text(&update["status"]) {
            "completed" if !has_failed => Status::Done,
            "completed" | "failed" => Status::Failed,
            _ => Status::Running,
        };
        let output: Vec<_> =
            each(&update["content"]).filter_map(|part| part["content"]["text"].as_str()).collect();
        if status != Status::Running || !output.is_empty() {
            self.turn.report(call, Some(output.join("\n")), status);
        }
    }

    /// opencode's own settings ask about a call that the mode has already let through.
    fn permit(&mut self, id: &Value, params: &Value) {
        let option = |kind: &str| {
            each(&params["options"])
                .find(|option| option["kind"] == kind)
                .map(|option| option["optionId"].clone())
        };
        let options = ["allow_once", "reject_once"].map(|kind| option(kind).unwrap_or_default());
        let (request, call) = (Request::Permission { id: id.clone(), options }, &params["toolCall"]);
        let card = cards::approval(text(&call["title"]), &call["rawInput"], "");
        self.ask_again(id, text(&call["toolCallId"]), card, request);
    }

    fn ask_again(&mut self, id: &Value, call: &str, card: Card, request: Request) {
        if self.turn.mode == Mode::Auto || !call.is_empty() && self.allowed.get(call).is_some() {
            self.settle(request, Ok(&[]));
        } else {
            self.show(id, card, request);
        }
    }

    fn plugin_asks(&mut self, id: &Value, params: &Value) {
        let call = text(&params["call"]);
        let (tool, input, held) = (text(&params["tool"]), &params["input"], text(&params["held"]));
        let request = Request::Plugin { id: id.clone(), call: turn::short(call) };
        match text(&params["about"]) {
            // A cancellation that came before the run did nothing.
            _ if self.turn.is_interrupted => {
                self.cancel();
                self.settle(request, Err(cards::DENIED));
            }
            "call" => {
                match gate::rule(self.turn.mode, Effect::of(&TOOLS, &HARMLESS, tool, input), !held.is_empty())
                {
                    Ruling::Allow => self.settle(request, Ok(&[])),
                    Ruling::Refuse => self.settle(request, Err(gate::ONLY_PLANNING)),
                    Ruling::Ask => {
                        // The plugin is often quicker than the news of the call. Of a subagent's there is none.
                        if self.session.as_deref() == params["session"].as_str() {
                            self.turn.call(call, tool, input);
                        }
                        self.show(id, cards::approval(tool, input, held), request);
                    }
                }
            }
            "permission" => self.ask_again(id, call, cards::approval(tool, input, ""), request),
            "questions" => self.show(id, cards::questions(Opencode.title(), input), request),
            _ => self.settle(request, Err("Cordon has no such request")),
        }
    }

    fn show(&mut self, id: &Value, card: Card, request: Request) {
        if let Err(request) = self.turn.show(id, card, request) {
            self.settle(request, Err(cards::DENIED));
        }
    }

    /// With the answers to any questions, or the reason for refusing.
    fn settle(&mut self, request: Request, outcome: Result<&[Vec<String>], &str>) {
        self.turn.send(match request {
            Request::Permission { id, options: [allow, reject] } => {
                let option = if outcome.is_ok() { allow } else { reject };
                let outcome = match option.is_null() || self.turn.is_interrupted {
                    true => json!({ "outcome": "cancelled" }),
                    false => json!({ "outcome": "selected", "optionId": option }),
                };
                rpc::reply(&id, json!({ "outcome": outcome }))
            }
            Request::Plugin { id, .. } => {
                rpc::reply(&id, json!({ "answers": outcome.ok(), "refusal": outcome.err() }))
            }
        });
    }
}
