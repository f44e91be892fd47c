//! Installing and managing extensions.

use std::collections::BTreeMap;

use cordon_policy::{Capability, EnvName, ExtensionName, Limit, ToolName};
use serde::{Deserialize, Serialize};

use crate::Object;
use crate::hook::Subscription;
use crate::manifest::Instance;
use crate::skill::{Pin, Review, Skill};
use crate::tool::Tool;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Extension {
    pub name: ExtensionName,
    /// None for a component without a manifest.
    pub version: Option<String>,
    pub description: String,
    pub source: String,
    pub digest: String,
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
    pub skill: Option<Skill>,
    pub pin: Option<Pin>,
    /// What the manifest asks for and what the owner granted.
    pub capabilities: Vec<CapabilityState>,
    pub tools: Vec<Tool>,
    pub withheld: Vec<Withheld>,
    pub settings: Object,
    /// The variables that have a value.
    pub variables: Vec<EnvName>,
    pub limits: BTreeMap<Limit, String>,
    /// The grants because of which an assistant asks before each call of its tools.
    pub prompts_for: Vec<Capability>,
    /// What the owner still has to do, each with its command.
    pub notes: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum State {
    Enabled,
    Disabled,
    /// Listed in `extensions.json`, but never agreed to on this machine.
    NeedsConsent,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct CapabilityState {
    pub capability: Capability,
    /// The manifest's reason, or none if it did not ask.
    pub reason: Option<String>,
    pub granted: bool,
}

/// A tool that agents are not offered.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Withheld {
    pub name: String,
    pub reason: String,
}

/// The first step of an install: fetch and check a component, granting nothing.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StageRequest {
    /// An absolute path, an https URL, `oci://REGISTRY/REPOSITORY[:TAG][@DIGEST]` or `bundled:NAME`.
    pub source: String,
    /// For a private registry. It is not stored.
    #[serde(default)]
    pub login: Option<Login>,
    /// What the component's digest must be.
    #[serde(default)]
    pub digest: Option<String>,
    /// The fingerprint of the key that must have signed it, or `none`. Without this, the one that is pinned.
    #[serde(default)]
    pub signer: Option<String>,
    #[serde(default)]
    pub name: Option<ExtensionName>,
    /// A built-in whose place it is to take.
    #[serde(default)]
    pub replace: Option<ExtensionName>,
    /// Where it came from, if `source` is a skill that the client has just packed.
    #[serde(default)]
    pub pin: Option<Pin>,
    #[serde(default)]
    pub skip_scan: bool,
    #[serde(default)]
    pub limits: BTreeMap<Limit, String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    pub user: String,
    pub password: String,
}

impl std::fmt::Debug for Login {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Login").field("user", &self.user).finish_non_exhaustive()
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Staged {
    pub id: u64,
    /// As it would be if installed with no new grant.
    pub extension: Extension,
    /// Whether it takes the place of an earlier install from the same source.
    pub replaces: bool,
    /// If it has a skill.
    pub review: Option<Review>,
}

/// The second step: the owner's consent.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InstallRequest {
    pub staged: u64,
    pub grants: Vec<Capability>,
    /// As [`Change::PreApproved`].
    #[serde(default)]
    pub pre_approve: bool,
}

pub const INSTALLED_SET_ROUTE: &str = "/api/installed-set";

/// What holds for the installed extensions together.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct InstalledSet {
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
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RemoveQuery {
    /// Leaves its keys and variables for a later install under the same name, from the same source.
    pub keep_data: bool,
}
