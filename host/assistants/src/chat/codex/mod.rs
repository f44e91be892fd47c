//! `codex app-server`. In every mode it is told to ask about each command and patch, and this rules on them.

mod items;
mod requests;

use cordon_protocol::chat::{Answer, Mode};
use serde_json::{Value, json};

use self::requests::Request;
use super::rpc::{self, Client, Message};
use super::turn::{self, Recent, Turn};
use super::{Begin, Chatting, Dialogue, Step, cards, text};
use crate::codex::{Codex, in_chat};

const GO_AHEAD: &str = "I approve the plan. Carry it out.";

#[derive(Default)]
struct Conversation {
    begin: Begin,
    directory: String,
    turn: Turn<Request>,
    client: Client<Awaited>,
    is_greeted: bool,
    thread: Option<Thread>,
    /// The prompt, until the thread is ready.
    unsent: Option<String>,
    /// Codex's id for its turn. With an approved plan, one of the chat's turns has two.
    running: Option<String>,
    /// Proposed in this turn, and put to the user at its end.
    plan: Option<String>,
    /// A request to apply a patch doesn't repeat it.
    patches: Recent<String>,
    /// What each running command has printed.
    printed: Recent<String>,
    /// The id of each run of the hook that held a call, and why it did.
    held: Vec<(String, String)>,
}

struct Thread {
    id: String,
    /// A turn can't name its mode without these.
    settings: Value,
}

enum Awaited {
    Greeting,
    Account,
    Thread,
    Turn,
}

impl Chatting for Codex {
    fn dialogue(&self, begin: Begin, mode: Mode, directory: &str) -> Box<dyn Dialogue> {
        let turn = Turn::new(mode);
        Box::new(Conversation { begin, directory: directory.into(), turn, ..Default::default() })
    }
}

impl Dialogue for Conversation {
    fn arguments(&self) -> Vec<String> {
        vec!["app-server".into()]
    }

    fn variables(&self) -> Vec<(String, String)> {
        in_chat::variables(self.turn.mode, &self.directory)
    }

    fn prompt(&mut self, text: &str) -> Vec<Step> {
        self.turn.begin();
        self.unsent = Some(text.into());
        self.held.clear();
        if !self.is_greeted {
            let greeting =
                json!({ "clientInfo": rpc::client_info(), "capabilities": { "experimentalApi": true } });
            self.request(Awaited::Greeting, "initialize", greeting);
        } else if self.thread.is_none() {
            self.request(Awaited::Account, "account/read", json!({}));
        } else {
            self.start();
        }
        self.turn.steps()
    }

    fn hear(&mut self, line: Value) -> Vec<Step> {
        match self.client.read(&line) {
            Message::Reply(awaited, Ok(result)) => self.replied(&awaited, result),
            Message::Reply(awaited, Err(error)) => self.failed(&awaited, text(&error["message"])),
            Message::Request { id, method, params } => self.asked(id, method, params),
            Message::Notice { method, params } => self.notice(method, params),
            Message::Other => {}
        }
        self.turn.steps()
    }

    fn answer(&mut self, id: &str, answer: &Answer) -> Vec<Step> {
        match self.turn.answered(id, answer) {
            Some((Request::Plan, true)) => {
                self.unsent = Some(GO_AHEAD.into());
                self.start();
            }
            Some((request, allows)) => self.settle(request, allows.then_some(&answer.answers)),
            None => {}
        }
        self.turn.steps()
    }

    fn interrupt(&mut self) -> Vec<Step> {
        if self.turn.interrupt() {
            self.stop();
            self.close_requests();
        }
        self.turn.steps()
    }
}

impl Conversation {
    fn request(&mut self, awaited: Awaited, method: &str, params: Value) {
        self.turn.send(self.client.request(awaited, method, params));
    }

    fn replied(&mut self, awaited: &Awaited, result: &Value) {
        match awaited {
            Awaited::Greeting => {
                self.is_greeted = true;
                self.turn.send(rpc::notice("initialized", json!({})));
                self.request(Awaited::Account, "account/read", json!({}));
            }
            Awaited::Account if result["requiresOpenaiAuth"] == true && result["account"].is_null() => {
                self.turn.end(Err(turn::signed_out(&Codex)));
            }
            Awaited::Account => self.open(),
            Awaited::Thread => {
                let Some(id) = self.turn.name_session(&result["thread"]["id"]) else {
                    return self.turn.end(Err(turn::failure(&Codex, "it named no thread")));
                };
                let settings =
                    json!({ "model": result["model"], "reasoning_effort": result["reasoningEffort"] });
                self.thread = Some(Thread { id, settings });
                self.start();
            }
            Awaited::Turn => {}
        }
    }

    fn failed(&mut self, awaited: &Awaited, message: &str) {
        let is_missing = ["no rollout found", "invalid thread id", "invalid session id", "thread not found"]
            .iter()
            .any(|sign| message.contains(sign));
        if matches!(awaited, Awaited::Thread) && self.begin != Begin::Fresh && is_missing {
            self.turn.push(Step::SessionLost);
        } else {
            self.turn.end(Err(turn::failure(&Codex, message)));
        }
    }

    fn open(&mut self) {
        let config = json!({
            "features.hooks": true,
            "features.default_mode_request_user_input": true,
            // What is typed into a running command reaches neither the guard nor the user.
            "features.unified_exec_tty": false,
            // A goal begins turns of its own, which nobody sees.
            "features.goals": false,
            // A Codex that this one starts has nobody to ask.
            format!("shell_environment_policy.set.{}", in_chat::MODE): "",
        });
        // Each turn names its own sandbox. With a wider one here, Codex would record the project as trusted.
        let mut params = json!({ "cwd": self.directory, "sandbox": "read-only", "config": config });
        if let Begin::Resume(id) | Begin::Fork(id) = &self.begin {
            (params["threadId"], params["excludeTurns"]) = (json!(id), true.into());
        }
        let method = match self.begin {
            Begin::Fresh => "thread/start",
            Begin::Resume(_) => "thread/resume",
            Begin::Fork(_) => "thread/fork",
        };
        self.request(Awaited::Thread, method, params);
    }

    fn start(&mut self) {
        let Some((prompt, thread)) = self.unsent.take().zip(self.thread.as_ref()) else { return };
        if self.turn.is_interrupted {
            return self.turn.end(Ok(()));
        }
        let mode = if self.turn.mode == Mode::Plan { "plan" } else { "default" };
        let params = json!({
            "threadId": thread.id,
            "input": [{ "type": "text", "text": prompt }],
            "approvalPolicy": "untrusted",
            "approvalsReviewer": "user",
            // Its own sandbox may not work inside the container.
            "sandboxPolicy": { "type": "externalSandbox", "networkAccess": "enabled" },
            "collaborationMode": { "mode": mode, "settings": thread.settings },
        });
        self.request(Awaited::Turn, "turn/start", params);
    }

    fn stop(&mut self) {
        if let Some((thread, running)) = self.thread.as_ref().zip(self.running.as_ref()) {
            let params = json!({ "threadId": thread.id, "turnId": running });
            self.turn.send(self.client.command("turn/interrupt", params));
            // Its commands would go on running.
            self.turn.send(
                self.client.command("thread/backgroundTerminals/clean", json!({ "threadId": thread.id })),
            );
        }
    }

    fn close_requests(&mut self) {
        self.turn.withdraw_all().into_iter().for_each(|request| self.settle(request, None));
    }

    /// A subagent has a thread of its own.
    fn notice(&mut self, method: &str, params: &Value) {
        let is_own = self.thread.as_ref().is_some_and(|thread| params["threadId"] == thread.id);
        match method {
            "turn/started" if is_own => {
                self.running = Some(turn::short(text(&params["turn"]["id"])));
                if self.turn.is_interrupted {
                    self.stop();
                }
            }
            "turn/completed" if is_own => self.finish(&params["turn"]),
            "serverRequest/resolved" => self.turn.withdraw(&params["requestId"]),
            "hook/completed" => self.hook_ran(&params["run"]),
            "item/started" => self.item_started(&params["item"]),
            "item/completed" => self.item_completed(&params["item"], is_own),
            _ => self.item_grew(method, params, is_own),
        }
    }

    fn finish(&mut self, ended: &Value) {
        self.running = None;
        self.close_requests();
        let plan = self.plan.take().filter(|_| ended["status"] == "completed");
        if plan.is_some_and(|plan| self.turn.show(&"plan".into(), cards::plan(&plan), Request::Plan).is_ok())
        {
            return;
        }
        let error = &ended["error"];
        self.turn.end(match text(&ended["status"]) {
            "failed" if error["codexErrorInfo"] == "unauthorized" => Err(turn::signed_out(&Codex)),
            "failed" => Err(turn::failure(&Codex, &plain(text(&error["message"])))),
            _ => Ok(()),
        });
    }
}

/// It passes on some of the model's errors as JSON.
fn plain(message: &str) -> String {
    let body: Value = serde_json::from_str(message).unwrap_or_default();
    body["error"]["message"].as_str().unwrap_or(message).into()
}
