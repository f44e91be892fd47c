//! JSON-RPC messages. Each is passed on as its own text, and parsed only as far as the transport needs.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

/// Where a request of the 2026-07-28 revision or later names its revision.
const VERSION_POINTER: &str = "/params/_meta/io.modelcontextprotocol~1protocolVersion";

/// A message from Cordon's client.
#[derive(Clone)]
pub struct Outgoing {
    pub text: String,
    pub json: Value,
}

impl Outgoing {
    pub fn parse(text: String) -> serde_json::Result<Self> {
        let json = serde_json::from_slice(&cordon_policy::text::without_lone_surrogates(text.as_bytes()))?;
        Ok(Self { text, json })
    }

    pub fn from_json(json: Value) -> Self {
        Self { text: json.to_string(), json }
    }

    /// It is empty for a response.
    pub fn method(&self) -> &str {
        self.json["method"].as_str().unwrap_or_default()
    }

    /// Only a request has one.
    pub fn request_id(&self) -> Option<&Value> {
        self.json.get("id").filter(|_| !self.method().is_empty())
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.json["params"][name].as_str()
    }

    /// The revision of a request that stands alone, with no `initialize` before it and no session.
    pub fn stateless_version(&self) -> Option<&str> {
        self.json.pointer(VERSION_POINTER)?.as_str()
    }
}

/// A message from the server, or text that it sent in the place of one.
pub struct Incoming {
    pub text: String,
    envelope: Envelope,
}

#[derive(Default, Deserialize)]
struct Envelope {
    id: Option<Value>,
    method: Option<String>,
    error: Option<ErrorObject>,
}

#[derive(Deserialize)]
struct ErrorObject {
    code: Option<i64>,
}

impl Incoming {
    pub fn parse(text: &str) -> Self {
        // JSON has a raw line break only between its tokens, so a space means the same.
        let text = text.trim().replace(['\r', '\n'], " ");
        Self { envelope: serde_json::from_str(&text).unwrap_or_default(), text }
    }

    /// The messages of a body or an event. The 2025-03-26 revision allows several, in an array.
    pub fn parse_batch(text: &str) -> Vec<Self> {
        match serde_json::from_str::<Vec<&RawValue>>(text) {
            Ok(batch) => batch.iter().map(|message| Self::parse(message.get())).collect(),
            Err(_) => vec![Self::parse(text)],
        }
    }

    pub fn answers(&self, request: &Outgoing) -> bool {
        self.envelope.method.is_none()
            && self.envelope.id.is_some()
            && self.envelope.id.as_ref() == request.request_id()
    }

    pub fn error_code(&self) -> Option<i64> {
        self.envelope.error.as_ref()?.code
    }

    /// It is null if the text is no JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}
