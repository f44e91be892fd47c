//! The `podman` or `docker` command.

use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use cordon_policy::text;
use tokio::process::Command;

pub const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Cli {
    pub name: &'static str,
    pub program: PathBuf,
}

impl Cli {
    /// Gives what the command printed.
    pub async fn ask(&self, arguments: &[&str], patience: Duration) -> Result<String> {
        let name = self.name;
        let asked =
            Command::new(&self.program).args(arguments).stdin(Stdio::null()).kill_on_drop(true).output();
        let output = tokio::time::timeout(patience, asked).await.with_context(|| self.no_answer())??;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            let end = &said[said.floor_char_boundary(said.len().saturating_sub(400))..];
            bail!("{name} says: {}", text::line(end, 400));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into())
    }

    pub fn no_answer(&self) -> String {
        format!("{0} doesn't answer, so check that `{0} info` works", self.name)
    }
}
