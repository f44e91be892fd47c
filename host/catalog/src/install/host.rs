//! What an install needs from the parts of the daemon that run things.

use std::collections::HashSet;

use anyhow::Result;
use cordon_policy::{Limits, Protection};
use cordon_protocol::package::Component;
use cordon_protocol::{Digest, Object};
use cordon_store::Identity;

/// A component in the package store that nobody has agreed to yet.
pub struct Inspection<'a> {
    pub identity: &'a Identity,
    pub digest: Digest,
    pub settings: Object,
    pub limits: Limits,
    /// The doc comments of its WIT, which describe plain functions.
    pub wit_docs: Option<&'a [u8]>,
}

#[async_trait::async_trait]
pub trait Host: Send + Sync {
    /// Compiles the component and runs it, with nothing granted, to learn its tools and hooks.
    async fn inspect(&self, component: Inspection<'_>) -> Result<Component>;

    /// This machine's protected paths, which no grant may name.
    fn protections(&self) -> Vec<Protection>;

    /// Whether one of the enabled commands has this name. Some assistants keep commands and skills in one folder.
    fn is_command(&self, name: &str) -> Result<bool>;

    /// Deletes what was cached for an extension that has been removed, and its data unless that is to be kept.
    fn forget(&self, identity: &Identity, keep_data: bool) -> Result<()>;

    /// Deletes the compiled code of all other packages.
    fn keep_only(&self, packages: &HashSet<Digest>);
}
