//! A checkout that the user works in, with the repository's own settings. Nothing here changes its files or its index,
//! and none of its hooks is run.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cordon_home::project;
use tempfile::TempDir;

use crate::{git, run};

pub struct Checkout {
    pub folder: PathBuf,
    git_folder: PathBuf,
}

impl Checkout {
    /// Git is told where the repository is, so it never looks above the folder, whatever becomes of `.git`.
    pub(crate) fn with_git_folder(folder: &Path, git_folder: PathBuf) -> Self {
        Self { folder: folder.into(), git_folder }
    }

    /// None for a folder that is no checkout.
    pub fn at(folder: &Path) -> Option<Self> {
        let git_folder = project::git_folder(folder).filter(|git| git.join("HEAD").is_file())?;
        Some(Self::with_git_folder(folder, git_folder))
    }

    pub(crate) fn git_folder(&self) -> &Path {
        &self.git_folder
    }

    pub(crate) fn git_with_hooks(&self) -> Result<Command> {
        let mut git = git(&self.folder)?;
        git.env("GIT_DIR", &self.git_folder).env("GIT_WORK_TREE", &self.folder).arg("--no-optional-locks");
        Ok(git)
    }

    pub(crate) fn git(&self) -> Result<Command> {
        let mut git = self.git_with_hooks()?;
        git.args(["-c", "core.hooksPath=/dev/null"]);
        Ok(git)
    }

    /// What git printed, without the last newline.
    pub(crate) fn ask(&self, arguments: &[&str]) -> Result<String> {
        Ok(run(self.git()?, arguments)?.text().trim_end_matches('\n').into())
    }

    /// Nobody is there to unlock a signing key, and a machine may have no identity set.
    pub(crate) fn committing(&self, mut git: Command) -> Command {
        git.args(["-c", "commit.gpgsign=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false"]);
        if self.ask(&["var", "GIT_COMMITTER_IDENT"]).is_err() {
            git.args(["-c", "user.name=Cordon", "-c", "user.email=cordon@localhost"]);
        }
        git
    }

    pub(crate) fn find(&self, name: &str) -> Result<Option<String>> {
        Ok(Some(self.ask(&["rev-parse", "--verify", "--quiet", name])?).filter(|id| !id.is_empty()))
    }

    pub fn head(&self) -> Result<String> {
        self.find("HEAD")?.context("this repository has no commit yet\n  make one first")
    }

    /// None if there is no such branch.
    pub fn tip(&self, branch: &str) -> Result<Option<String>> {
        self.find(&format!("refs/heads/{branch}"))
    }

    /// The paths with changes that aren't committed.
    pub fn changed(&self, with_untracked: bool) -> Result<Vec<String>> {
        let untracked = if with_untracked { "--untracked-files=normal" } else { "--untracked-files=no" };
        let listed = self.ask(&["status", "--porcelain", "-z", "--no-renames", untracked])?;
        Ok(listed.split('\0').filter_map(|entry| Some(entry.get(3..)?.into())).collect())
    }

    /// A commit with the files as they are now, on no branch. Without uncommitted work, that is `HEAD`.
    pub fn snapshot(&self, subject: &str) -> Result<String> {
        let (head, scratch) = (self.head()?, TempDir::with_prefix("cordon-git-")?);
        let (index, copy) = (self.git_folder.join("index"), scratch.path().join("index"));
        if index.exists() {
            // Its time tells git which entries it can't trust.
            let written = index.metadata()?.modified()?;
            fs::copy(&index, &copy)?;
            File::options().write(true).open(&copy)?.set_modified(written)?;
        }
        let with_copy = |arguments: &[&str]| {
            let mut git = self.git()?;
            git.env("GIT_INDEX_FILE", &copy).args(["-c", "core.splitIndex=false"]);
            run(git, arguments)
        };
        with_copy(&["add", "--all"])?;
        let tree = with_copy(&["write-tree"])?.text().trim_end().to_owned();
        if self.find("HEAD^{tree}")?.as_ref() == Some(&tree) {
            return Ok(head);
        }
        let made = run(self.committing(self.git()?), &["commit-tree", "-p", &head, "-m", subject, &tree])?;
        Ok(made.text().trim_end().into())
    }

    /// How many of the branch's commits no other branch has.
    pub fn unmerged(&self, branch: &str) -> Result<usize> {
        let (own, without) = (format!("refs/heads/{branch}"), format!("--exclude={branch}"));
        Ok(self.ask(&["rev-list", "--count", &own, "--not", &without, "--branches"])?.parse()?)
    }

    pub fn delete_branch(&self, branch: &str) -> Result<()> {
        self.ask(&["branch", "--quiet", "-D", "--", branch])?;
        ensure!(self.tip(branch)?.is_none(), "git didn't delete {branch}");
        Ok(())
    }
}
