//! An MCP server as a part of a package: how it starts, and what it offers.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use cordon_policy::{Capability, EnvName, Invalid, ToolName};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::package::Withheld;
use crate::skill::{Finding, Severity};
use crate::tool::Tool;
use crate::{Digest, Object};

/// Where a server finds its own installed files.
pub const TREE: &str = "/cordon/server";

/// In an argument, this stands for the caller's checkout.
pub const PROJECT: &str = "${project}";

/// The setting that says who shares a running server, and its two values.
pub const INSTANCE_SETTING: &str = "instance";
pub const PER_CHECKOUT: &str = "checkout";
pub const PER_SESSION: &str = "session";

const MAX_APPROVED_EARLIER: usize = 256;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Server {
    /// Names the folder with its installed files. Each install has its own, so a running server keeps what it had.
    pub folder: Digest,
    pub launch: Launch,
    /// `${project}` stands for the caller's checkout, and `${NAME}` for a variable's value.
    pub arguments: Vec<String>,
    /// The values that variables have unless the owner sets others.
    pub variables: BTreeMap<EnvName, String>,
    /// Further variables that it reads, and doesn't need.
    pub optional: Vec<EnvName>,
    /// Where it must run, if the owner or its profile has said so.
    pub placed: Option<RunsIn>,
    pub runs_in: RunsIn,
    /// Completes "it runs there because …".
    pub why: String,
    /// What the owner has seen and agreed to. There is none until the server has started once.
    pub approved: Option<Offer>,
    /// Tools that the owner approved before that. A server whose list changes as it runs comes back to them.
    pub approved_earlier: Vec<ServerTool>,
    /// What the server has listed since, if that differs.
    pub changed: Option<Offer>,
}

/// How a server is started. Each `entry` is a path in its tree.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Launch {
    /// `interpreter` is this machine's Node.js, if it had one at the install.
    Node {
        interpreter: Option<PathBuf>,
        entry: String,
    },
    /// The tree is a virtual environment of `interpreter`, or else of the Python in the container's image.
    Python {
        interpreter: Option<PathBuf>,
        entry: String,
    },
    Binary {
        entry: String,
    },
    /// A program that is already on the machine. It may read its own files, which `reads` names.
    Program {
        command: Vec<String>,
        reads: Vec<Capability>,
    },
    /// A header's value may hold `${NAME}`, as an argument may.
    Remote {
        url: String,
        headers: BTreeMap<String, String>,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum RunsIn {
    Wasm,
    Container,
    Remote,
}

/// All that a server has listed, in the form that assistants are shown.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    /// The digest of its tools, prompts and instructions as it sent them.
    pub digest: Digest,
    pub tools: Vec<ServerTool>,
    pub withheld: Vec<Withheld>,
    pub prompts: Vec<Prompt>,
    pub instructions: Option<String>,
    /// These two are data, and are not pinned. They stand in while the server isn't running.
    pub resources: Vec<Object>,
    pub templates: Vec<Object>,
    /// What it said that it can do, such as `resources` and `completions`.
    pub capabilities: Object,
    /// What the scan found in its descriptions.
    pub findings: Vec<Finding>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ServerTool {
    /// The name by which the server knows it.
    pub name: String,
    pub listed: Tool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Prompt {
    /// The name by which the server knows it.
    pub name: String,
    pub listed_name: ToolName,
    /// Its other fields, such as `description` and `arguments`.
    pub fields: Object,
}

/// A server as `inspect` shows it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "ServerInfo")]
pub struct Info {
    /// Why it runs where it does.
    pub why: String,
    pub arguments: Vec<String>,
    /// What it may read without a grant, since those are its own program's files.
    pub reads: Vec<Capability>,
    pub optional_variables: Vec<EnvName>,
    pub prompts: Vec<ToolName>,
    /// For each tool, the name by which the server knows it.
    pub own_names: BTreeMap<ToolName, String>,
}

/// What a server lists now, beside what the owner has approved.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Changes {
    /// Approving names this, so that nothing is approved which the owner was not shown.
    pub digest: Digest,
    /// It is empty if nothing waits for approval.
    pub diff: String,
    pub findings: Vec<Finding>,
}

/// A capability that an extension has lately been refused.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Wanted {
    pub capability: Capability,
    /// The newest attempt, in words.
    pub tried: String,
    pub times: usize,
}

impl Server {
    /// What the server listed last.
    pub fn newest(&self) -> Option<&Offer> {
        self.changed.as_ref().or(self.approved.as_ref())
    }

    /// The tools that the server has, and that are just as the owner approved them.
    pub fn tools(&self) -> impl Iterator<Item = &ServerTool> {
        self.newest().into_iter().flat_map(|offer| &offer.tools).filter(|tool| self.is_approved(tool))
    }

    pub fn is_approved(&self, tool: &ServerTool) -> bool {
        self.changed.is_none()
            || self.approved.as_ref().is_some_and(|offer| offer.tools.contains(tool))
            || self.approved_earlier.contains(tool)
    }

    /// As [`Server::tools`].
    pub fn prompts(&self) -> impl Iterator<Item = &Prompt> {
        let is_approved =
            |prompt: &&Prompt| self.approved.as_ref().is_some_and(|offer| offer.prompts.contains(prompt));
        self.newest().into_iter().flat_map(|offer| &offer.prompts).filter(is_approved)
    }

    pub fn instructions(&self) -> Option<&str> {
        let approved = self.approved.as_ref()?.instructions.as_deref();
        approved.filter(|_| self.newest().is_some_and(|offer| offer.instructions.as_deref() == approved))
    }

    /// Whether it has listed something that the owner has yet to see.
    pub fn awaits_approval(&self) -> bool {
        self.changed.as_ref().is_some_and(|new| {
            self.tools().count() < new.tools.len()
                || self.prompts().count() < new.prompts.len()
                || self.instructions() != new.instructions.as_deref()
        })
    }

    /// Takes note of what the server has just listed. Its first list counts as approved, unless the scan stops it.
    pub fn record(&mut self, offer: Offer) {
        match &self.approved {
            Some(approved) if approved.digest == offer.digest => self.approve(offer),
            None if self.changed.is_none() && !offer.is_stopped_by_scan() => self.approve(offer),
            _ => self.changed = Some(offer),
        }
    }

    /// As [`Server::record`], for a new version. The owner has also seen all that the `earlier` one offered.
    pub fn record_update(&mut self, offer: Offer, earlier: &Offer) {
        let seen = self.approved.get_or_insert_with(|| earlier.clone());
        let unchanged =
            earlier.tools.iter().filter(|tool| offer.tools.contains(tool) && !seen.tools.contains(tool));
        seen.tools.extend(unchanged.cloned().collect::<Vec<_>>());
        seen.prompts.extend(earlier.prompts.iter().filter(|prompt| offer.prompts.contains(prompt)).cloned());
        if offer.instructions == earlier.instructions {
            seen.instructions = offer.instructions.clone();
        }
        self.changed = Some(offer.clone());
        if !self.awaits_approval() {
            self.approve(offer);
        }
    }

    pub fn approve(&mut self, offer: Offer) {
        let replaced = self.approved.take().into_iter().flat_map(|earlier| earlier.tools);
        self.approved_earlier.extend(replaced);
        self.approved_earlier.retain(|tool| !offer.tools.contains(tool));
        self.approved_earlier.drain(..self.approved_earlier.len().saturating_sub(MAX_APPROVED_EARLIER));
        self.approved = Some(offer);
        self.changed = None;
    }
}

impl Offer {
    pub fn is_empty(&self) -> bool {
        self.tools.is_empty()
            && self.withheld.is_empty()
            && self.prompts.is_empty()
            && !self.capabilities.contains_key("resources")
    }

    pub fn is_stopped_by_scan(&self) -> bool {
        self.findings.iter().any(|finding| finding.severity == Severity::Stop)
    }
}

impl FromStr for RunsIn {
    type Err = Invalid;

    /// Reads what the owner may choose.
    fn from_str(name: &str) -> Result<Self, Invalid> {
        match name {
            "wasm" => Ok(Self::Wasm),
            "container" => Ok(Self::Container),
            _ => Err(Invalid("it is `wasm` or `container`".into())),
        }
    }
}

impl fmt::Display for RunsIn {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Wasm => "in WASM",
            Self::Container => "in a container",
            Self::Remote => "on another machine",
        })
    }
}
