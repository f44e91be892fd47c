//! An installed extension as clients see it, and the changes that they make to it.

use std::collections::BTreeMap;
use std::path::PathBuf;

use cordon_policy::{Capability, EnvName, ExtensionName, Limit, ToolName};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::hook::Subscription;
use crate::manifest::{Instance, Packages};
use crate::package::{PartKind, Withheld};
use crate::script_hook::ScriptHook;
use crate::server::{self, RunsIn};
use crate::skill::{Pin, Skill};
use crate::tool::Tool;
use crate::{Digest, Object};

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Extension {
    pub name: ExtensionName,
    /// None for a component without a manifest.
    pub version: Option<String>,
    pub description: String,
    /// What is installed for its scripts.
    #[serde(default)]
    pub packages: Packages,
    pub source: String,
    pub digest: Digest,
    /// The fingerprint of the key that signed it.
    pub signer: Option<String>,
    /// In a registry, the `:TAG` or `@DIGEST` that an update follows.
    pub reference: Option<String>,
    /// The version, or else the digest, that a rollback goes to.
    pub previous: Option<String>,
    pub state: State,
    pub instance: Instance,
    /// The built-in whose place it takes.
    pub replaces: Option<ExtensionName>,
    pub hooks: Vec<Subscription>,
    pub script_hooks: Vec<ScriptHook>,
    pub skill: Option<Skill>,
    pub pin: Option<Pin>,
    /// Where its tools run. A skill's scripts each have their own place.
    pub runs_in: Option<RunsIn>,
    pub server: Option<server::Info>,
    pub plugin: Option<crate::plugin::Info>,
    /// The only projects in which it is offered, if there are any.
    pub projects: Vec<String>,
    /// What the manifest asks for and what the owner granted.
    pub capabilities: Vec<CapabilityState>,
    pub tools: Vec<Tool>,
    pub withheld: Vec<Withheld>,
    pub settings: Object,
    /// The variables that have a value.
    pub variables: Vec<EnvName>,
    /// The limits of its first part.
    pub limits: BTreeMap<Limit, String>,
    pub parts: Vec<PartLimits>,
    /// The grants because of which an assistant asks before each call of its tools.
    pub prompts_for: Vec<Capability>,
    /// What the owner still has to do, each with its command.
    pub notes: Vec<String>,
}

/// One of an extension's parts, with the limits that hold for it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PartLimits {
    pub kind: PartKind,
    pub limits: BTreeMap<Limit, String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(rename = "ExtensionState")]
pub enum State {
    Enabled,
    Disabled,
    /// Listed in `extensions.json`, but never agreed to on this machine.
    NeedsConsent,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct CapabilityState {
    pub capability: Capability,
    /// The manifest's reason, or none if it did not ask.
    pub reason: Option<String>,
    pub granted: bool,
}

pub const INSTALLED_SET_ROUTE: &str = "/api/installed-set";

/// What holds for the installed extensions together.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SetStatus {
    /// The tools that assistants may call without a prompt.
    pub pre_approved: Vec<ToolName>,
    /// Why `extensions.json` can't be used, and what runs meanwhile.
    pub fault: Option<String>,
}

/// One change to an installed extension. All of it happens, or none.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Change {
    Enabled(bool),
    Grant(Vec<Capability>),
    Revoke(Vec<Capability>),
    /// Whether its tools run without an assistant's prompt, with the grants that it has now.
    PreApproved(bool),
    /// Amounts such as `2s`, or `default`.
    Limits(BTreeMap<Limit, String>),
    /// Settings, and variables as `env:NAME`, with their values as typed. None unsets one.
    Config(BTreeMap<String, Option<String>>),
    /// Keeps these tools from agents.
    Hide(Vec<String>),
    Show(Vec<String>),
    /// Approves what its server has listed, which must still have this digest.
    Approve(Digest),
    /// Offers one that was installed on hold. One that is offered already is offered in these projects too.
    Offer(Terms),
}

/// Where an adopted extension is offered, and without which of its tools. Each path is a project's root.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Terms {
    /// With none, it is offered everywhere.
    pub projects: Vec<PathBuf>,
    pub not_in: Vec<PathBuf>,
    pub hidden: Vec<ToolName>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RemoveQuery {
    /// Leaves its keys and variables for a later install under the same name, from the same source.
    pub keep_data: bool,
    /// Refuses an extension that has no skill.
    pub only_skill: bool,
    /// Refuses one that is no plugin.
    pub only_plugin: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Removed {
    /// What was set aside, or could not be done, when the assistants followed.
    pub notes: Vec<String>,
}
