//! JSON-RPC, as Codex and the Agent Client Protocol use it.

use serde_json::{Value, json};

pub enum Message<'a, A> {
    Request { id: &'a Value, method: &'a str, params: &'a Value },
    Notice { method: &'a str, params: &'a Value },
    Reply(A, Result<&'a Value, &'a Value>),
    Other,
}

/// One request at a time awaits its reply, and `A` says which.
pub struct Client<A> {
    sent: u64,
    awaited: Option<(u64, A)>,
}

impl<A> Default for Client<A> {
    fn default() -> Self {
        Self { sent: 0, awaited: None }
    }
}

impl<A> Client<A> {
    pub fn request(&mut self, awaited: A, method: &str, params: Value) -> Value {
        let line = self.command(method, params);
        self.awaited = Some((self.sent, awaited));
        line
    }

    /// A request whose reply tells nothing.
    pub fn command(&mut self, method: &str, params: Value) -> Value {
        self.sent += 1;
        json!({ "jsonrpc": "2.0", "id": self.sent, "method": method, "params": params })
    }

    pub fn read<'a>(&mut self, line: &'a Value) -> Message<'a, A> {
        let params = &line["params"];
        match (line.get("id"), line["method"].as_str()) {
            (Some(id), Some(method)) => Message::Request { id, method, params },
            (None, Some(method)) => Message::Notice { method, params },
            _ => match self.awaited.take_if(|(id, _)| line["id"] == *id) {
                Some((_, awaited)) if line["error"].is_null() => Message::Reply(awaited, Ok(&line["result"])),
                Some((_, awaited)) => Message::Reply(awaited, Err(&line["error"])),
                None => Message::Other,
            },
        }
    }
}

pub fn notice(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "method": method, "params": params })
}

pub fn reply(id: &Value, result: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "result": result })
}

pub fn unknown(id: &Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": -32601, "message": "Cordon has no such method" } })
}

pub fn client_info() -> Value {
    json!({ "name": "cordon", "title": "Cordon", "version": cordon_protocol::version() })
}
