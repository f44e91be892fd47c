//! Who is calling, and from which project.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Principal {
    /// The user, through the command line or the owner token.
    Owner,
    /// An assistant on the host.
    Agent,
    /// An assistant, or anything else, in a workspace container.
    ContainedAgent,
}

impl Principal {
    /// Whether it may install, grant, handle secrets and tokens, and read the audit log.
    pub fn may_administer(self) -> bool {
        self == Self::Owner
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Owner => "owner",
            Self::Agent => "agent",
            Self::ContainedAgent => "contained-agent",
        }
    }
}

/// A git repository with all its worktrees, or else a folder. Both paths are free of links.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Project {
    /// The same for every worktree of a repository.
    pub root: PathBuf,
    /// The worktree that the caller is in. `read:project` and `write:project` mean this folder.
    pub checkout: PathBuf,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    pub principal: Principal,
    /// None in the user's home folder and above it, and for an owner who named no folder.
    pub project: Option<Project>,
    /// Its credential is for that project alone.
    pub is_confined: bool,
}
