//! Worktrees that the user asks for. They have the repository's own settings, and run none of its hooks.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use cordon_policy::text;

use crate::{Printed, git, run};

fn ask(checkout: &Path, arguments: &[&str]) -> Result<Printed> {
    let mut git = git(checkout)?;
    git.args(["-c", "core.hooksPath=/dev/null"]);
    run(git, arguments)
}

/// Makes one in `ROOT.worktrees`, beside the main checkout. A branch that doesn't exist starts at `checkout`'s commit.
pub fn add_worktree(root: &Path, checkout: &Path, branch: &str) -> Result<PathBuf> {
    let is_name =
        !branch.starts_with(['-', '@']) && ask(checkout, &["check-ref-format", "--branch", branch]).is_ok();
    ensure!(
        is_name,
        "`{}` can't be a branch's name\n  use letters, digits, - and /",
        text::line(branch, 100)
    );
    let exists =
        |name: &str| anyhow::Ok(!ask(checkout, &["rev-parse", "--verify", "--quiet", name])?.text.is_empty());
    ensure!(exists("HEAD")?, "this repository has no commit yet\n  make one first");
    let folder = root.with_added_extension("worktrees").join(branch.replace('/', "-"));
    ensure!(folder.symlink_metadata().is_err(), "{} exists already\n  choose another name", folder.display());
    let path = folder.to_str().context("the project's path is not UTF-8")?;
    match exists(&format!("refs/heads/{branch}"))? {
        true => ask(checkout, &["worktree", "add", "--quiet", "--", path, branch])?,
        false => {
            ask(checkout, &["worktree", "add", "--quiet", "--no-track", "-b", branch, "--", path, "HEAD"])?
        }
    };
    Ok(folder.canonicalize()?)
}

/// Its branch stays. Whatever wasn't committed is lost.
pub fn remove_worktree(root: &Path, worktree: &Path) -> Result<()> {
    let removed = ask(root, &["worktree", "remove", "--force", "--", &worktree.to_string_lossy()]);
    if worktree.exists() {
        removed?;
    }
    let _ = std::fs::remove_dir(root.with_added_extension("worktrees"));
    Ok(())
}
