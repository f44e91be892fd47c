//! Where a workflow's steps run: in the user's folder, or in a worktree that starts as a copy of it.

use std::path::PathBuf;

use anyhow::{Context, Result};
use cordon_git::{Checkout, Worktree};
use cordon_home::project;
use cordon_policy::text;
use serde::{Deserialize, Serialize};

use super::Workflow;
use crate::Session;

/// What a run's worktree is made from, and where. This is decided once, as the run starts.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Origin {
    root: PathBuf,
    checkout: PathBuf,
    /// This commit has the user's files as they were, committed or not.
    commit: String,
    worktree: PathBuf,
}

/// The folder in which the steps run.
pub struct WorkingDirectory {
    pub path: PathBuf,
    worktree: Option<(Worktree, Origin)>,
}

/// The main checkout and the user's, for a workflow that gets a branch.
pub fn check(session: &Session, workflow: &Workflow) -> Result<Option<(PathBuf, Checkout)>> {
    if !workflow.has_branch {
        return Ok(None);
    }
    let remedy = format!("to run it in this folder, give {} the line `state: none`", workflow.name);
    session
        .repository()
        .and_then(|found| found.1.head().map(|_| Some(found)))
        .map_err(|error| anyhow::anyhow!("{error:#}\n  or, {remedy}"))
}

impl Origin {
    pub fn take(session: &Session, workflow: &Workflow, run: &str) -> Result<Option<Self>> {
        let Some((root, checkout)) = check(session, workflow)? else { return Ok(None) };
        let commit = checkout.snapshot(&format!("cordon: uncommitted work before {}", workflow.name))?;
        let beside = cordon_git::worktrees_folder(&root);
        let folder = if std::fs::create_dir_all(&beside).is_ok() {
            beside
        } else {
            tempfile::TempDir::with_prefix("cordon-")?.keep()
        };
        Ok(Some(Self {
            root,
            checkout: checkout.folder,
            commit,
            worktree: folder.join(format!("run-{run}")),
        }))
    }
}

impl WorkingDirectory {
    pub fn open(session: &Session, origin: Option<(&Origin, &str)>) -> Result<Self> {
        let Some((origin, branch)) = origin else {
            return Ok(Self { path: session.folder.clone(), worktree: None });
        };
        let source = Checkout::at(&origin.checkout)
            .with_context(|| format!("{} is no longer a checkout", origin.checkout.display()))?;
        let open = || {
            let worktree = Worktree::open(&source, &origin.worktree, branch, &origin.commit)?;
            worktree.clear_locks();
            if project::git_folder(worktree.folder()).is_some()
                && !worktree.is_in_mid_operation()
                && cordon_git::branch(worktree.folder()).is_none()
            {
                worktree.attach()?;
            }
            anyhow::Ok(worktree)
        };
        let worktree = open().map_err(|error| anyhow::anyhow!("{error:#}\n  the run needs {branch} to itself, so switch away from it wherever it is checked out"))?;
        let path = worktree.folder().join(session.folder.strip_prefix(&origin.checkout)?);
        std::fs::create_dir_all(&path)?;
        Ok(Self { path, worktree: Some((worktree, origin.clone())) })
    }

    /// Commits the changes. Gives none if there is no branch or no change, or while a later step is still to finish a rebase or a merge.
    pub fn commit(&self, subject: &str) -> Result<Option<String>> {
        let Some((worktree, _)) =
            self.worktree.as_ref().filter(|(worktree, _)| !worktree.is_in_mid_operation())
        else {
            return Ok(None);
        };
        let is_unchanged = worktree.stage(&worktree.base()?, &[])?.is_empty();
        (!is_unchanged).then(|| worktree.commit(subject)).transpose()
    }

    /// Removes the worktree, unless it has something that the branch lacks and a later step may need.
    pub fn leave(self, session: &Session, is_complete: bool) -> Result<()> {
        let Some((worktree, Origin { root, commit, .. })) = &self.worktree else { return Ok(()) };
        let has_uncommitted = worktree.is_in_mid_operation()
            || !worktree.checkout.changed(true)?.is_empty()
            || worktree.has_changed_inner_repository(commit)?;
        if !has_uncommitted && (is_complete || !worktree.has_ignored_files()?) {
            return cordon_git::remove_worktree(root, worktree.folder());
        } else if !has_uncommitted {
            worktree.detach()?;
        }
        session.owner.say(&format!(
            "note: the worktree has files that its branch lacks, so it stays; delete it with: git worktree remove --force {}",
            text::shell_word(&worktree.folder().to_string_lossy())
        ));
        Ok(())
    }
}
