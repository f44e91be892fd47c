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

    /// Where it signs in and asks its model, as `net` grants name them.
    fn vendor_hosts(&self) -> &'static [&'static str];

    /// The files that hold its login, by their paths in its home. All workspaces share them.
    fn login_files(&self) -> &'static [&'static str];

    /// What the user does in a `docker-agent` pane to sign in, as the end of a sentence.
    fn how_to_sign_in(&self) -> &'static str;

    /// For every process in the container.
    fn workspace_variables(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Those that start its own interface in a terminal.
    fn terminal_arguments(&self, begin: &Begin) -> Vec<String>;

    /// Fits [`crate::setup::Setup::settings_files`] to a container with this project. What the user has set stays.
    fn settle_in(&self, _settings: &mut [Value], _project: &str) -> Edited {
        Ok(())
    }

    /// Files that a new home starts with, by their paths in its folder. If it has the first, it gets none.
    fn first_files(&self) -> &'static [(&'static str, &'static str)] {
        &[]
    }

    /// A shell script that it runs in place of the hook, and which ends in the function `hook`.
    fn hook_wrapper(&self) -> Option<&'static str> {
        None
    }
}

/// For an assistant that works with many vendors. The owner grants any other.
const MODEL_HOSTS: &[&str] = &[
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

fn switched_on(names: &[&str]) -> Vec<(String, String)> {
    names.iter().map(|name| (name.to_string(), "1".into())).collect()
}
