//! What an install needs from the parts of the daemon that run things.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use cordon_policy::{Capability, ExtensionName, Limits, Project, Protection};
use cordon_protocol::package::Component;
use cordon_protocol::plugin::MemberKind;
use cordon_protocol::server::{Offer, RunsIn};
use cordon_protocol::{Digest, Object};
use cordon_store::Identity;

use crate::extension::InstalledExtension;

/// A component in the package store that nobody has agreed to yet.
pub struct Inspection<'a> {
    pub identity: &'a Identity,
    pub digest: Digest,
    pub settings: Object,
    pub limits: Limits,
    /// The doc comments of its WIT, which describe plain functions.
    pub wit_docs: Option<&'a [u8]>,
}

/// A server that is started only to learn where it can run, and what it offers. Its changes to files are rolled back.
pub struct Trial {
    pub extension: Arc<InstalledExtension>,
    pub project: Option<Project>,
    /// Without consent it gets an empty home, and writes nothing to the audit log.
    pub has_consent: bool,
}

pub struct Tried {
    pub runs_in: RunsIn,
    pub why: String,
    pub offer: Offer,
}

#[derive(Debug, Default)]
pub struct TrialFailure {
    /// With the server's last words, and the remedy.
    pub cause: String,
    /// It started, and ended by itself or answered with an error.
    pub has_exited: bool,
    /// It was refused a host, which a grant would open.
    pub was_refused: bool,
    pub needs_login: bool,
}

impl TrialFailure {
    /// Whether other versions of its dependencies might mend it.
    pub(super) fn may_be_broken(&self) -> bool {
        self.has_exited && !self.was_refused
    }
}

impl From<anyhow::Error> for TrialFailure {
    fn from(error: anyhow::Error) -> Self {
        Self { cause: format!("{error:#}"), ..Self::default() }
    }
}

/// A step of an install that runs the package's own code.
pub struct BuildStep<'a> {
    /// Its refusals are given under this name.
    pub name: ExtensionName,
    /// The only folder of the host's that it has, and may write.
    pub tree: &'a Path,
    pub command: Vec<String>,
    /// The user's programs that it needs. The first comes with its libraries.
    pub programs: Vec<PathBuf>,
    pub variables: Vec<(String, String)>,
    pub grants: Vec<Capability>,
}

#[async_trait::async_trait]
pub trait Host: Send + Sync {
    /// Compiles the component and runs it, with nothing granted, to learn its tools and hooks.
    async fn inspect(&self, component: Inspection<'_>) -> Result<Component>;

    async fn try_server(&self, trial: Trial) -> Result<Tried, TrialFailure>;

    /// Runs the step in a container, and gives what it printed.
    async fn build_contained(&self, step: BuildStep<'_>) -> Result<String>;

    /// Whether containers have this machine's programs, and not an image's. It fails if none can be started.
    async fn has_system_folders(&self) -> Result<bool>;

    /// This machine's protected paths, which no grant may name.
    fn protections(&self) -> Vec<Protection>;

    /// Whether one of the enabled commands has this name. Some assistants keep commands and skills in one folder.
    fn is_command(&self, name: &str) -> Result<bool>;

    /// Whether the user has a skill, a command or an agent of their own that a plugin's of this name would meet.
    fn is_users(&self, kind: MemberKind, name: &str) -> Result<bool>;

    /// The skills, commands and agents that assistants load from the user's own files, outside Cordon's home.
    fn users_own(&self) -> Result<Vec<(MemberKind, String)>>;

    /// Deletes what was cached for an extension that has been removed, and its data unless that is to be kept.
    fn forget(&self, identity: &Identity, keep_data: bool) -> Result<()>;

    /// Deletes the compiled code of all other packages.
    fn keep_only(&self, packages: &HashSet<Digest>);
}
