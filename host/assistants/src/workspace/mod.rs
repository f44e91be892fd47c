//! What an assistant needs in a workspace container.

mod claude;
mod codex;
mod installed;
mod opencode;
mod pi;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use crate::chat::Begin;
use crate::setup::Edited;

/// The host's installation, as a container gets it.
pub struct Program {
    /// Files and folders, which appear read-only at their host paths. None holds the user's settings or login.
    pub paths: Vec<PathBuf>,
    /// Each name for the container's `PATH`, and the file among those that it leads to. One is the assistant's own.
    pub links: Vec<(String, PathBuf)>,
}

pub trait Containerized {
    /// `found` is what the host's `PATH` has under its name.
    fn program(&self, found: &Path) -> Result<Program>;

    /// Those that start its own interface in a terminal.
    fn terminal_arguments(&self, begin: &Begin) -> Vec<String>;

    /// Fits [`crate::setup::Setup::settings_files`] to a container with this project. What the user has set stays.
    fn settle_in(&self, _settings: &mut [Value], _project: &str) -> Edited {
        Ok(())
    }
}

/// For an assistant that works with many vendors. The owner grants any other.
pub(crate) const MODEL_HOSTS: &[&str] = &[
    "api.anthropic.com",
    "platform.claude.com",
    "api.openai.com",
    "auth.openai.com",
    "chatgpt.com",
    "generativelanguage.googleapis.com",
    "openrouter.ai",
    "opencode.ai",
    "*.opencode.ai",
];
