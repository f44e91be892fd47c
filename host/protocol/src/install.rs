//! Installing, updating and restoring extensions. The daemon stages packages, the owner consents, and it installs them.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use cordon_policy::{Capability, EnvName, ExtensionName, Limit};
use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::extension::Extension;
use crate::server::RunsIn;
use crate::skill::{Provider, Review};

pub const STAGE_SKILLS_ROUTE: &str = "/api/staged/skills";
pub const STAGE_PLUGINS_ROUTE: &str = "/api/staged/plugins";
pub const STAGE_UPDATES_ROUTE: &str = "/api/staged/updates";
pub const STAGE_SYNC_ROUTE: &str = "/api/staged/sync";

/// Fetches and checks one package, and grants nothing.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct StageRequest {
    /// An absolute path, an https URL, `oci://REGISTRY/REPOSITORY[:TAG][@DIGEST]` or `bundled:NAME`. For an MCP server,
    /// also `npm:PACKAGE[@VERSION]`, `pypi:PACKAGE[==VERSION]`, `exec:PROGRAM` or `mcp:URL`.
    pub source: String,
    /// The login for a private registry. It is not stored.
    pub login: Option<Login>,
    /// The digest that the package must have.
    pub digest: Option<Digest>,
    /// The fingerprint of the key that must have signed it, or `none`. Without this, the pinned key must have.
    pub signer: Option<String>,
    pub name: Option<ExtensionName>,
    /// A built-in whose place it is to take.
    pub replace: Option<ExtensionName>,
    #[serde(default)]
    pub skip_scan: bool,
    #[serde(default)]
    pub limits: BTreeMap<Limit, String>,
    /// Values for its variables, each of which it is then granted.
    #[serde(default)]
    pub variables: BTreeMap<EnvName, String>,
    /// An MCP server's arguments. Without any, it keeps those that it has.
    #[serde(default)]
    pub arguments: Vec<String>,
    /// A remote server's headers, in whose values `${NAME}` stands for a variable. Without any, it keeps those that it has.
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    /// What the caller means to grant it besides. A server that fails to start without these may still be installed.
    #[serde(default)]
    pub expected_grants: Vec<Capability>,
    /// Where an MCP server must run.
    pub runtime: Option<RunsIn>,
    /// The caller's folder, in which relative paths among the arguments start.
    pub directory: Option<PathBuf>,
    /// Offers it only in the project of that folder.
    #[serde(default)]
    pub only_in_project: bool,
    /// As in [`Credentials`].
    pub environment: Option<BTreeMap<String, String>>,
}

/// Stages the skills of a repository, a folder, ClawHub or a package.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SkillsRequest {
    /// As `cordon skill install` takes it.
    pub source: String,
    /// The folder in which a relative path starts.
    pub directory: PathBuf,
    pub provider: Option<Provider>,
    /// The skills to take, by name or folder.
    pub skills: Vec<String>,
    pub all: bool,
    pub name: Option<ExtensionName>,
    pub skip_scan: bool,
    /// If the source has several skills and none is named, the reply is a [`Choice`] and not an error.
    pub offer_choice: bool,
    /// From that [`Choice`], so that the source is not fetched again.
    pub download: Option<u64>,
    pub credentials: Credentials,
}

/// Stages a plugin, or some of a marketplace's.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PluginsRequest {
    /// As `cordon plugin install` takes it.
    pub source: String,
    /// The caller's folder, in which a relative path starts.
    pub directory: PathBuf,
    /// The plugins to take, by name.
    pub plugins: Vec<String>,
    pub all: bool,
    pub name: Option<ExtensionName>,
    pub skip_scan: bool,
    /// Offers its hooks and tools only in the project of that folder.
    pub only_in_project: bool,
    /// Values for its variables, each of which it is then granted.
    pub variables: BTreeMap<EnvName, String>,
    /// As in [`SkillsRequest`].
    pub offer_choice: bool,
    pub download: Option<u64>,
    pub credentials: Credentials,
}

/// Stages what has changed at the origins of installed extensions.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UpdateRequest {
    /// Without a name, all are updated.
    pub name: Option<ExtensionName>,
    pub only_skills: bool,
    pub only_plugins: bool,
    /// As in [`StageRequest`].
    pub signer: Option<String>,
    pub skip_scan: bool,
    pub credentials: Credentials,
}

/// Stages what `extensions.json` lists and this machine lacks.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SyncRequest {
    pub skip_scan: bool,
    pub credentials: Credentials,
}

/// What the daemon needs to fetch as its caller would. None of it is stored.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Credentials {
    /// Logins by registry.
    pub logins: BTreeMap<String, Login>,
    /// The variables with which git, npm and uv run, in place of the daemon's. Only a caller on the socket may give them.
    pub environment: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Login {
    pub user: String,
    pub password: String,
}

/// A package that waits for the owner's consent.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Staged {
    pub id: u64,
    /// The extension as it would be with no new grant. The owner is asked for the capabilities that it lacks.
    pub extension: Extension,
    /// Whether it takes the place of an earlier install from the same source.
    pub replaces: bool,
    /// Capabilities that it doesn't ask for, and that the owner may want to add.
    pub suggested: Vec<Capability>,
    /// The review of its skill, or of its server's descriptions.
    pub review: Option<Review>,
}

/// The reply to a request that may stage several packages.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Proposal {
    pub staged: Vec<Staged>,
    pub up_to_date: Vec<ExtensionName>,
    /// Why the others were not staged.
    pub failures: Vec<String>,
    pub notes: Vec<String>,
    pub choice: Option<Choice>,
}

/// The skills or plugins of a source, from which the owner is to pick.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Choice {
    pub download: u64,
    pub skills: Vec<SkillSummary>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SkillSummary {
    pub name: String,
    /// Its folder in the source.
    pub path: String,
    pub description: String,
}

/// The owner's consent to a staged package.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct InstallRequest {
    pub staged: u64,
    pub grants: Vec<Capability>,
    /// Whether its tools run without an assistant's prompt.
    #[serde(default)]
    pub pre_approve: bool,
    /// Installs it disabled, and leaves it to the assistants' own rules which of its tools run unasked.
    #[serde(default)]
    pub on_hold: bool,
}

impl fmt::Display for SkillSummary {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:24}  {}", self.name, self.description)
    }
}
