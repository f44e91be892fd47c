//! What Codex asks of its client.

use cordon_policy::text::line;
use cordon_protocol::Object;
use cordon_protocol::chat::{Card, Status};
use serde_json::{Value, json};

use super::{Conversation, items};
use crate::Assistant;
use crate::chat::gate::{self, Effect, Ruling};
use crate::chat::{cards, each, rpc, text, turn};
use crate::codex::{Codex, in_chat};

const MAX_HELD: usize = 64;
const MAX_REASON: usize = 500;

pub enum Request {
    Approval(Value),
    McpCall(Value),
    /// With the id of each question.
    Questions(Value, Vec<String>),
    /// Nothing of Codex's waits for this one, but the chat's turn does.
    Plan,
}

impl Conversation {
    pub(super) fn asked(&mut self, id: &Value, method: &str, params: &Value) {
        let item = text(&params["itemId"]);
        match method {
            "item/commandExecution/requestApproval" => {
                let script = items::script(text(&params["command"]));
                let mut input = json!({ "command": script });
                if params["cwd"].as_str().is_some_and(|folder| folder != self.directory) {
                    input["folder"] = params["cwd"].clone();
                }
                let (effect, held) = (Effect::of_command(&script), self.why_held(item));
                self.rule(id, effect, "this command", &input, &held, Request::Approval(id.clone()));
            }
            "item/fileChange/requestApproval" => match self.patches.get(item).map(|patch| json!(patch)) {
                Some(patch) => {
                    let held = self.why_held(item);
                    self.rule(id, Effect::Change, "this patch", &patch, &held, Request::Approval(id.clone()));
                }
                None => self.settle(Request::Approval(id.clone()), None),
            },
            "mcpServer/elicitation/request" if params["_meta"]["codex_approval_kind"] == "mcp_tool_call" => {
                let input =
                    json!({ "request": params["message"], "arguments": params["_meta"]["tool_params"] });
                self.rule(id, Effect::Unknown, "this call", &input, "", Request::McpCall(id.clone()));
            }
            "item/tool/requestUserInput" => {
                let card = cards::questions(Codex.title(), &params["questions"]);
                let ids = each(&params["questions"]).take(card.questions.len());
                let ids = ids.map(|question| turn::short(text(&question["id"]))).collect();
                self.show(id, card, Request::Questions(id.clone(), ids));
            }
            _ => self.turn.send(rpc::unknown(id)),
        }
    }

    /// Comes before the request about the same call. A call that a hook blocks has no item.
    pub(super) fn hook_ran(&mut self, run: &Value) {
        let (id, entries) = (text(&run["id"]), || each(&run["entries"]).map(|entry| text(&entry["text"])));
        if run["status"] == "blocked" {
            self.turn.call_titled(id, "A hook stopped this".into(), String::new());
            self.turn.report(id, Some(entries().collect()), Status::Failed);
        } else if let Some(reason) = entries().find_map(|entry| entry.strip_prefix(in_chat::HELD)) {
            let reason = line(reason.lines().next().unwrap_or("Cordon held this"), MAX_REASON);
            match self.held.len() < MAX_HELD {
                true => self.held.push((id.rsplit(':').next().map(turn::short).unwrap_or_default(), reason)),
                // One that matches no call holds them all.
                false => self.held[0].0.clear(),
            }
        }
    }

    /// While any held call is unaccounted for, this may be it.
    fn why_held(&mut self, item: &str) -> String {
        let own = self.held.extract_if(.., |(call, _)| call == item).last();
        own.or_else(|| self.held.first().cloned()).map(|(_, reason)| reason).unwrap_or_default()
    }

    fn rule(&mut self, id: &Value, effect: Effect, what: &str, input: &Value, held: &str, request: Request) {
        match gate::rule(self.turn.mode, effect, !held.is_empty()) {
            Ruling::Allow => self.settle(request, Some(&[])),
            Ruling::Refuse => self.settle(request, None),
            Ruling::Ask => self.show(id, cards::approval(what, input, held), request),
        }
    }

    fn show(&mut self, id: &Value, card: Card, request: Request) {
        if let Err(request) = self.turn.show(id, card, request) {
            self.settle(request, None);
        }
    }

    /// None declines it.
    pub(super) fn settle(&mut self, request: Request, answers: Option<&[Vec<String>]>) {
        let verdict = if answers.is_some() { "accept" } else { "decline" };
        let (id, result) = match request {
            Request::Approval(id) => (id, json!({ "decision": verdict })),
            Request::McpCall(id) => (id, json!({ "action": verdict, "content": answers.map(|_| json!({})) })),
            Request::Questions(id, questions) => {
                let picked = answers.into_iter().flatten().map(|picked| json!({ "answers": picked }));
                (id, json!({ "answers": questions.into_iter().zip(picked).collect::<Object>() }))
            }
            Request::Plan => return self.turn.end(Ok(())),
        };
        self.turn.send(rpc::reply(&id, result));
    }
}
