//! The audit log.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use cordon_policy::{Caller, ExtensionName, Invalid, Principal, ToolName, serde_as_text};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A tool call. Its arguments and result are never stored.
    Call,
    Refusal,
    /// A line of an extension's log.
    Log,
    /// Something that the owner did.
    Change,
    /// A read of a pane or a send to it. Its text is never stored.
    Pane,
    /// A call of a model. Its text is never stored.
    Inference,
}

impl Kind {
    pub const ALL: [Self; 6] =
        [Self::Call, Self::Refusal, Self::Log, Self::Change, Self::Pane, Self::Inference];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Call => "call",
            Self::Refusal => "refusal",
            Self::Log => "log",
            Self::Change => "change",
            Self::Pane => "pane",
            Self::Inference => "inference",
        }
    }
}

impl FromStr for Kind {
    type Err = Invalid;

    fn from_str(name: &str) -> Result<Self, Invalid> {
        let found = Self::ALL.into_iter().find(|kind| kind.as_str() == name);
        found.ok_or_else(|| Invalid(format!("the kinds are {}", Self::ALL.map(Self::as_str).join(", "))))
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(self.as_str())
    }
}

serde_as_text!(Kind);

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "AuditEntry")]
pub struct Entry {
    /// Rises with each entry. Zero until it is stored.
    #[serde(default)]
    pub id: i64,
    #[schemars(with = "String")]
    pub time: Timestamp,
    pub kind: Kind,
    pub caller: Principal,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extension: Option<ExtensionName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tool: Option<ToolName>,
    /// For a call: `ok`, `error`, `invalid`, `stopped` or `cancelled`.
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub micros: Option<u64>,
}

impl Entry {
    pub fn new(kind: Kind, caller: &Caller, message: impl Into<String>) -> Self {
        let checkout: Option<&PathBuf> = caller.project.as_ref().map(|project| &project.checkout);
        Self {
            id: 0,
            time: Timestamp::now(),
            kind,
            caller: caller.principal,
            project: checkout.map(|path| path.to_string_lossy().into_owned()),
            extension: None,
            tool: None,
            message: message.into(),
            micros: None,
        }
    }

    pub fn change(extension: Option<&ExtensionName>, message: impl Into<String>) -> Self {
        let owner = Caller { principal: Principal::Owner, project: None, is_confined: false };
        Self { extension: extension.cloned(), ..Self::new(Kind::Change, &owner, message) }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Query {
    /// Gives the entries that follow this id. Without it, the newest.
    pub after: Option<i64>,
    pub limit: Option<u32>,
    pub extension: Option<ExtensionName>,
    pub kind: Option<Kind>,
    /// Waits until there is an entry to give.
    pub wait: bool,
}
