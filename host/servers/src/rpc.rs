//! JSON-RPC's messages, and the names in MCP that Cordon acts on.

use std::fmt;

use cordon_policy::text;
use cordon_protocol::Object;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// The newest revision that begins with `initialize`, and the first that has no such step.
pub const WITH_HANDSHAKE: &str = "2025-11-25";
pub const STATELESS: &str = "2026-07-28";

pub const CALL_TOOL: &str = "tools/call";
pub const ELICITATION: &str = "elicitation/create";
pub const SAMPLING: &str = "sampling/createMessage";
pub const ROOTS: &str = "roots/list";

pub const UNREADABLE_REQUEST: [i64; 2] = [-32700, -32600];
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INTERNAL_ERROR: i64 = -32603;

/// An error's message is cut here, since a model or a person reads all of it.
const MAX_MESSAGE: usize = 64 << 10;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct RpcError {
    pub code: i64,
    #[serde(default)]
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub data: Option<Value>,
}

/// Any message from a server.
pub struct Message {
    pub id: Option<Value>,
    pub body: Body,
}

pub enum Body {
    /// A request, or without an id a notification.
    Method(String, Object),
    Reply(Result<Object, RpcError>),
}

impl RpcError {
    pub fn new(code: i64, message: impl Into<String>) -> Self {
        Self { code, message: message.into(), data: None }
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(INTERNAL_ERROR, message)
    }
}

impl fmt::Display for RpcError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&text::visible(&self.message[..self.message.floor_char_boundary(MAX_MESSAGE)]))
    }
}

impl Message {
    /// Gives the messages on a line, and none if it isn't protocol. Before June 2025 a line could have several.
    pub fn parse(line: &[u8]) -> Vec<Self> {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if !line.starts_with(b"{") && !line.starts_with(b"[") {
            return Vec::new();
        }
        let mended = || serde_json::from_str(&String::from_utf8_lossy(&text::without_lone_surrogates(line)));
        match serde_json::from_slice(line).or_else(|_| mended()) {
            Ok(Value::Array(batch)) => batch.into_iter().filter_map(Self::of).collect(),
            Ok(one) => Self::of(one).into_iter().collect(),
            Err(error) => Self::unreadable(line, &error).into_iter().collect(),
        }
    }

    /// Servers that log in JSON do so on the same stream, so only what says `jsonrpc` counts.
    fn of(value: Value) -> Option<Self> {
        let Value::Object(mut fields) = value else { return None };
        fields.get("jsonrpc")?;
        let mut take = |field: &str| fields.get_mut(field).map(Value::take).filter(|value| !value.is_null());
        let body = match (take("method"), take("error"), take("result")) {
            (Some(Value::String(method)), ..) => {
                Body::Method(method, object(take("params").unwrap_or_default()))
            }
            (_, Some(error), _) => {
                let odd = |_| RpcError::internal(text::line(&error.to_string(), 1000));
                Body::Reply(Err(RpcError::deserialize(&error).unwrap_or_else(odd)))
            }
            (_, _, Some(Value::Object(result))) => Body::Reply(Ok(result)),
            _ => Body::Reply(Err(RpcError::internal("the server's answer has no result that is an object"))),
        };
        Some(Self { id: take("id"), body })
    }

    /// An answer that is nested too deeply fails its call, which would otherwise wait for ever.
    fn unreadable(line: &[u8], error: &serde_json::Error) -> Option<Self> {
        #[derive(Deserialize)]
        struct Head {
            id: u64,
            #[serde(rename = "result")]
            _result: serde::de::IgnoredAny,
        }
        let id = serde_json::from_slice::<Head>(line).ok()?.id;
        let error = RpcError::internal(format!("the server's answer can't be read: {error}"));
        Some(Self { id: Some(id.into()), body: Body::Reply(Err(error)) })
    }
}

/// Anything but an object counts as an empty one.
pub fn object(value: Value) -> Object {
    if let Value::Object(fields) = value { fields } else { Object::new() }
}

/// A request, or without an id a notification, as one line.
pub fn request(id: Option<u64>, method: &str, params: &Object) -> Vec<u8> {
    #[derive(Serialize)]
    struct Request<'a> {
        jsonrpc: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        id: Option<u64>,
        method: &'a str,
        params: &'a Object,
    }
    line(&Request { jsonrpc: "2.0", id, method, params })
}

pub fn reply(id: &Value, answer: Result<Value, RpcError>) -> Vec<u8> {
    line(&match answer {
        Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
        Err(error) => json!({ "jsonrpc": "2.0", "id": id, "error": error }),
    })
}

fn line(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("all its keys are text");
    line.push(b'\n');
    line
}

/// The request's `_meta`, which is made if it is missing.
pub fn meta_of(params: &mut Object) -> &mut Object {
    let meta = params.entry("_meta").or_insert(Value::Null);
    if !meta.is_object() {
        *meta = Object::new().into();
    }
    meta.as_object_mut().expect("it was just made one")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(line: &str) -> Vec<String> {
        let words = |message: Message| match message.body {
            Body::Method(method, _) => method,
            Body::Reply(Ok(result)) => Value::from(result).to_string(),
            Body::Reply(Err(error)) => format!("error: {error}"),
        };
        Message::parse(line.as_bytes()).into_iter().map(words).collect()
    }

    #[test]
    fn only_protocol_is_a_message() {
        for line in ["", "Listening…", "[INFO] ready", r#"{"id":1,"level":"info"}"#, "{", "[1, 2]"] {
            assert_eq!(read(line), [""; 0], "{line}");
        }
        assert_eq!(read("\u{feff}{\"jsonrpc\":\"2.0\",\"id\":1,\"result\":{}}\r"), ["{}"]);
        assert_eq!(read(r#"[{"jsonrpc":"2.0","method":"a"},{"jsonrpc":"2.0","method":"b"}]"#), ["a", "b"]);
        assert_eq!(read(r#"{"jsonrpc":"2.0","id":1,"result":{"a":"\ud83d"}}"#), ["{\"a\":\"\u{fffd}\"}"]);
    }

    #[test]
    fn an_odd_answer_fails_its_call() {
        let deep = format!(r#"{{"jsonrpc":"2.0","id":1,"result":{}{}}}"#, "[".repeat(9999), "]".repeat(9999));
        for line in
            [&deep, r#"{"jsonrpc":"2.0","id":1,"result":3}"#, r#"{"jsonrpc":"2.0","id":1,"error":"no"}"#]
        {
            assert!(read(line)[0].starts_with("error: "));
        }
    }
}
