//! Why a request got no answer from the server.

use cordon_policy::ExtensionName;
use serde_json::{Value, json};

/// The JSON-RPC error code for a request that got no answer. MCP keeps -32768 to -32000 for its own codes.
pub const REQUEST_FAILED: i64 = -31000;
/// The JSON-RPC error code for a request that `cordon ext login` would let through.
pub const LOGIN_REQUIRED: i64 = -31001;

/// The message gives the cause, the server's last words and the remedy.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub code: i64,
    pub message: String,
}

pub(crate) type Result<T> = std::result::Result<T, Fault>;

impl Fault {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { code: REQUEST_FAILED, message: message.into() }
    }

    pub(crate) fn needs_login(name: &ExtensionName, cause: &str) -> Self {
        Self { code: LOGIN_REQUIRED, message: format!("{cause}\n  log in with: cordon ext login {name}") }
    }

    /// Adds a line that says what to do.
    pub(crate) fn advise(mut self, remedy: impl AsRef<str>) -> Self {
        self.message = format!("{}\n  {}", self.message, remedy.as_ref());
        self
    }

    pub(crate) fn as_response_to(&self, id: &Value) -> String {
        json!({ "jsonrpc": "2.0", "id": id, "error": { "code": self.code, "message": self.message } })
            .to_string()
    }
}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Self::new(format!("{error:#}"))
    }
}
