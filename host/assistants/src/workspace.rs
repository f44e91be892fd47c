//! What an assistant needs in a workspace container.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::chat::Begin;

/// The host's installation, as a container gets it.
pub struct Program {
    /// Files and folders, which appear read-only at their host paths. None holds the user's settings or login.
    pub paths: Vec<PathBuf>,
    /// Each name for the container's `PATH`, and the file among those that it leads to. One is the assistant's own.
    pub links: Vec<(String, PathBuf)>,
}

pub trait Housed {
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
}
