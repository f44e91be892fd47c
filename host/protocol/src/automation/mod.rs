//! Pane automation, at `/api/v1/automation`. Its clients refuse a field that they don't know, so a released
//! shape never grows.

pub mod events;
pub mod panes;
pub mod tools;
pub mod wait;

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub use uuid::Uuid;

pub const BASE: &str = "/api/v1/automation";

/// A pane's credential, by which a caller shows which pane it is in. The second is tmux-ide's name for it.
pub const CREDENTIAL_HEADERS: [&str; 2] =
    ["x-cordon-pane-source-credential", "x-tmux-ide-pane-source-credential"];

/// A failure in words, percent-encoded, since its body may hold only the code.
pub const REASON_HEADER: &str = "x-cordon-reason";

/// A host caller's `TMUX_PANE`. Its `TMUX` and `TMUX_TMPDIR` travel with its other paths.
pub const PANE_HEADER: &str = "cordon-pane";

/// Of the text of one send or one read.
pub const MAX_TEXT: usize = 16 << 10;

/// The most that a read reports as captured.
pub const MAX_CAPTURE: usize = 64 << 10;

pub const MAX_BODY: usize = 128 << 10;

/// The number 1.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, JsonSchema)]
#[schemars(with = "u8", extend("const" = 1))]
pub struct Version;

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_u8(1)
    }
}

impl<'de> Deserialize<'de> for Version {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        (u64::deserialize(deserializer)? == 1)
            .then_some(Self)
            .ok_or(serde::de::Error::custom("`version` must be 1"))
    }
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ServerScope {
    pub server_id: String,
    /// Another for each tmux process.
    pub generation: Uuid,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EndpointKind {
    Pane,
}

/// One process in one pane. Take it from a list of panes, and pass it on unchanged.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Endpoint {
    pub kind: EndpointKind,
    pub environment_id: Uuid,
    pub server_scope: ServerScope,
    /// Another for each process that tmux starts in the pane.
    pub pane_lifetime_id: Uuid,
    pub workspace_name: String,
    pub semantic_pane_id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Handle {
    pub generation: Uuid,
    pub operation_id: Uuid,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase", deny_unknown_fields)]
pub enum Intent {
    Read {
        target: Endpoint,
        #[serde(deserialize_with = "Option::deserialize")]
        source: Option<Endpoint>,
    },
    Send {
        target: Endpoint,
        #[serde(deserialize_with = "Option::deserialize")]
        source: Option<Endpoint>,
        /// For a send: at most 16 KiB without NUL, typed as it is.
        text: String,
        /// Required for a send: press Enter after the text.
        enter: bool,
    },
}

impl Intent {
    pub fn target(&self) -> &Endpoint {
        let (Self::Read { target, .. } | Self::Send { target, .. }) = self;
        target
    }

    pub fn source(&self) -> Option<&Endpoint> {
        let (Self::Read { source, .. } | Self::Send { source, .. }) = self;
        source.as_ref()
    }
}

/// Which adapter a caller says that it uses.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Origin {
    Cli,
    Mcp,
    #[default]
    Sdk,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ListedPane")]
pub struct Listed {
    pub endpoint: Endpoint,
    pub title: Option<String>,
    pub session_name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Discovery {
    pub version: Version,
    pub panes: Vec<Listed>,
    pub source: Option<Endpoint>,
}

/// The pane that the caller is in.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Source {
    pub source: Option<Endpoint>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Reserve {
    pub version: Version,
    pub intent: Intent,
    #[serde(default)]
    pub origin: Origin,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Reserved {
    pub version: Version,
    pub handle: Handle,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Execute {
    pub version: Version,
    pub handle: Handle,
    pub intent: Intent,
    #[serde(default)]
    pub origin: Origin,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Executed {
    pub version: Version,
    pub handle: Handle,
    pub result: Done,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub read: Option<Read>,
}

/// All that is kept of an operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "lowercase", rename_all_fields = "camelCase")]
pub enum Done {
    Send { submitted: bool },
    Read { captured_bytes: usize, returned_bytes: usize, truncated: bool },
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "availability", rename_all = "kebab-case")]
pub enum Read {
    Available { text: String },
    ReplayUnavailable { text: () },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "status", rename_all = "kebab-case")]
pub enum Progress {
    Reserved,
    Running,
    Completed { result: Done },
    OutcomeUnknown,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Status {
    pub version: Version,
    pub handle: Handle,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    OwnerRequired,
    InvalidRequest,
    InvalidTarget,
    InvalidSource,
    OperationUnavailable,
    Capacity,
    ServerUnavailable,
    /// Only a client gives this: the reply was lost.
    ResponseUnconfirmed,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub code: Code,
    /// What failed, and on a further line what to do next.
    #[serde(skip)]
    pub reason: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FaultBody {
    pub error: Fault,
}

impl Code {
    pub fn because(self, reason: impl Into<String>) -> Fault {
        Fault { code: self, reason: reason.into() }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Fault {}

impl From<anyhow::Error> for Fault {
    fn from(error: anyhow::Error) -> Self {
        Code::ServerUnavailable.because(format!("{error:#}"))
    }
}

/// Reads a request, or says what is wrong with it.
pub fn parse<T: serde::de::DeserializeOwned>(json: &[u8]) -> Result<T, Fault> {
    if json.len() > MAX_BODY {
        return Err(Code::InvalidRequest.because("a request may have at most 128 KiB, and its text 16 KiB"));
    }
    serde_json::from_slice(json).map_err(unreadable)
}

pub fn unreadable(error: serde_json::Error) -> Fault {
    let why = cordon_policy::text::line(&error.to_string(), 300);
    Code::InvalidRequest.because(format!("can't read the request: {why}"))
}
