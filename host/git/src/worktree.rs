//! Worktrees that the user asks for, each on a branch of its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cordon_home::{files, project};
use cordon_policy::text;

use crate::{Checkout, Repository, git, run};

pub struct Worktree {
    pub checkout: Checkout,
    pub branch: String,
}

/// `ROOT.worktrees`, beside the main checkout.
pub fn worktrees_folder(root: &Path) -> PathBuf {
    root.with_added_extension("worktrees")
}

/// Makes one in [`worktrees_folder`]. A branch that doesn't exist starts at `checkout`'s commit.
pub fn add_worktree(root: &Path, checkout: &Path, branch: &str) -> Result<PathBuf> {
    let source = Checkout::at(checkout).context("this project is not a git repository")?;
    let is_name =
        !branch.starts_with(['-', '@']) && source.ask(&["check-ref-format", "--branch", branch]).is_ok();
    ensure!(
        is_name,
        "`{}` can't be a branch's name\n  use letters, digits, - and /",
        text::line(branch, 100)
    );
    let folder = worktrees_folder(root).join(branch.replace('/', "-"));
    ensure!(folder.symlink_metadata().is_err(), "{} exists already\n  choose another name", folder.display());
    // The repository's own settings could name a filter, which is a program.
    let folder =
        Worktree::open_with(&source, &folder, branch, &source.head()?, "--no-checkout")?.checkout.folder;
    let repository = Repository::at(&folder)?.context("git made no worktree")?;
    let filled = repository.ask(&["read-tree", "--reset", "-u", "HEAD"]);
    filled.inspect_err(|_| drop(remove_worktree(root, &folder))).map(|_| folder)
}

pub fn has_branch(checkout: &Path, branch: &str) -> bool {
    Checkout::at(checkout).is_some_and(|source| matches!(source.tip(branch), Ok(Some(_))))
}

/// Its branch stays. Whatever wasn't committed is lost.
pub fn remove_worktree(root: &Path, worktree: &Path) -> Result<()> {
    let remove =
        || run(git(root)?, &["worktree", "remove", "--force", "--force", "--", &worktree.to_string_lossy()]);
    let mut removed = remove();
    // Some build tools leave folders that can't be written.
    if worktree.exists() && files::open_up(worktree).is_ok() {
        removed = remove();
    }
    if worktree.exists() {
        removed?;
    }
    let _ = fs::remove_dir(worktrees_folder(root));
    Ok(())
}

impl Worktree {
    /// The one that the repository has in this folder, if the folder is there.
    pub fn find(source: &Checkout, folder: &Path, branch: &str) -> Option<Self> {
        let folder = folder.canonicalize().ok()?;
        let all = fs::read_dir(project::common_git_folder(source.git_folder()).join("worktrees")).ok()?;
        let leads_here = |own: &PathBuf| {
            fs::read_to_string(own.join("gitdir")).is_ok_and(|path| {
                files::resolve(&own.join(path.trim_end_matches('\n'))) == folder.join(".git")
            })
        };
        let git_folder = all.flatten().map(|entry| entry.path()).find(leads_here)?;
        Some(Self { checkout: Checkout::with_git_folder(&folder, git_folder), branch: branch.into() })
    }

    /// Makes it unless it is there. A branch that doesn't exist starts at `start`.
    pub fn open(source: &Checkout, folder: &Path, branch: &str, start: &str) -> Result<Self> {
        Self::open_with(source, folder, branch, start, "--checkout")
    }

    fn open_with(source: &Checkout, folder: &Path, branch: &str, start: &str, flag: &str) -> Result<Self> {
        let path = folder.to_str().context("the project's path is not UTF-8")?;
        match Self::find(source, folder, branch) {
            // Git was killed while it checked the files out.
            Some(found) if !found.checkout.git_folder().join("index").exists() => {}
            Some(found) => return Ok(found),
            None => ensure!(!folder.exists(), "{path} is in the way\n  move it, or delete it"),
        }
        // Git still lists one whose folder was deleted.
        let _ = source.ask(&["worktree", "remove", "--force", "--force", "--", path]);
        let mut git = git(&source.folder)?;
        git.args(["-c", "core.hooksPath=/dev/null"]);
        match source.tip(branch)? {
            Some(_) => run(git, &["worktree", "add", "--quiet", flag, "--", path, branch])?,
            None => run(
                git,
                &["worktree", "add", "--quiet", flag, "--no-track", "-b", branch, "--", path, start],
            )?,
        };
        Self::find(source, folder, branch).with_context(|| format!("git didn't make {path}"))
    }

    pub fn folder(&self) -> &Path {
        &self.checkout.folder
    }

    /// For when whatever worked here is known to have ended.
    pub fn clear_locks(&self) {
        let own = self.checkout.git_folder();
        let branch = project::common_git_folder(own).join(format!("refs/heads/{}.lock", self.branch));
        for lock in [own.join("index.lock"), own.join("HEAD.lock"), branch] {
            let _ = fs::remove_file(lock);
        }
    }

    /// Puts its own branch at this commit, and itself on that branch. What worked here may have switched to another,
    /// which must not get Cordon's commits.
    fn take_branch(&self, commit: &str) -> Result<()> {
        let own = format!("refs/heads/{}", self.branch);
        self.checkout.ask(&["update-ref", &own, commit])?;
        self.checkout.ask(&["symbolic-ref", "HEAD", &own]).map(drop)
    }

    /// The commit for its next one to follow. That is its branch's, unless what worked here went on from there elsewhere.
    pub fn base(&self) -> Result<String> {
        let (head, tip) = (self.checkout.find("HEAD")?, self.checkout.tip(&self.branch)?);
        match (head, tip) {
            (Some(head), Some(tip)) => Ok(if self.leads_to(&tip, &head)? { head } else { tip }),
            (head, tip) => head.or(tip).context("the worktree has no commit"),
        }
    }

    fn leads_to(&self, earlier: &str, later: &str) -> Result<bool> {
        Ok(earlier == later || self.checkout.ask(&["rev-list", "-1", earlier, "--not", later])?.is_empty())
    }

    /// Whether a rebase, a merge or the like waits to be finished.
    pub fn is_in_mid_operation(&self) -> bool {
        let signs =
            ["rebase-merge", "rebase-apply", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "BISECT_LOG"];
        signs.iter().any(|sign| self.checkout.git_folder().join(sign).exists())
    }

    /// Whether a repository inside it is new or at another commit. The branch has only a pointer to that.
    pub fn has_changed_inner_repository(&self, since: &str) -> Result<bool> {
        let changes = self.checkout.ask(&["diff-tree", "-r", "--ignore-submodules=none", since, "HEAD"])?;
        Ok(changes.lines().any(|line| line.split(' ').nth(1) == Some("160000")))
    }

    /// Stages all that differs from `base` but the files left out, as one change on top of it. Gives the paths.
    pub fn stage(&self, base: &str, left_out: &[&str]) -> Result<Vec<String>> {
        self.take_branch(base)?;
        self.checkout.ask(&["add", "--all"])?;
        if !left_out.is_empty() {
            self.checkout.ask(&[&["reset", "--quiet", "--"], left_out].concat())?;
        }
        self.paths(&["diff", "--cached", "--name-only", "--no-renames", "-z"])
    }

    pub fn stage_even_if_ignored(&self, paths: &[&str]) -> Result<()> {
        self.checkout.ask(&[&["add", "--force", "--"], paths].concat()).map(drop)
    }

    /// Up to 4MiB of it.
    pub fn staged_diff(&self) -> Result<String> {
        let plain = ["--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/"];
        Ok(run(self.checkout.git()?, &[&["diff", "--cached", "--binary"], &plain[..]].concat())?.text())
    }

    /// Commits what is staged, if anything is, without the repository's hooks. Gives the branch's commit.
    pub fn commit(&self, subject: &str) -> Result<String> {
        run(self.checkout.committing(self.checkout.git()?), &["commit", "--quiet", "-m", subject])?;
        self.checkout.head()
    }

    /// A process that commits what is staged if the repository's hooks accept it.
    pub fn commit_with_hooks(&self, subject: &str) -> Result<Command> {
        let mut git = self.checkout.committing(self.checkout.git_with_hooks()?);
        git.args(["commit", "--quiet", "-m", subject]);
        Ok(git)
    }

    /// Makes the branch and the files those of this commit. Ignored files stay, and so do those named.
    pub fn reset(&self, commit: &str, spared: &[&str]) -> Result<()> {
        self.take_branch(commit)?;
        if !spared.is_empty() {
            self.checkout.ask(&[&["reset", "--quiet", "--"], spared].concat())?;
        }
        self.checkout.ask(&["reset", "--quiet", "--hard"])?;
        self.clean(spared)
    }

    /// Makes the files those that are staged. Ignored files stay, and so do those named.
    pub fn drop_unstaged(&self, spared: &[&str]) -> Result<()> {
        self.checkout.ask(&["checkout-index", "--all", "--force", "--index"])?;
        self.clean(spared)
    }

    fn clean(&self, spared: &[&str]) -> Result<()> {
        let mut git = self.checkout.git()?;
        git.args(["clean", "--quiet", "-ffd"]).args(spared.iter().map(|path| format!("--exclude=/{path}")));
        run(git, &["--"]).map(drop)
    }

    pub fn tracked(&self, pattern: &str) -> Result<Vec<String>> {
        self.paths(&["ls-files", "-z", "--", pattern])
    }

    pub fn has_ignored_files(&self) -> Result<bool> {
        let listing = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        Ok(!self.paths(&listing)?.is_empty())
    }

    /// Leaves the branch free to be checked out elsewhere.
    pub fn detach(&self) -> Result<()> {
        self.checkout.ask(&["switch", "--quiet", "--detach"]).map(drop)
    }

    /// Takes up commits that were made in either place meanwhile.
    pub fn attach(&self) -> Result<()> {
        let (head, base) = (self.checkout.head()?, self.base()?);
        ensure!(
            self.leads_to(&head, &base)?,
            "{} and {} each have commits that the other lacks",
            self.folder().display(),
            self.branch
        );
        self.checkout.ask(&["switch", "--quiet", "-C", &self.branch, &base]).map(drop)
    }

    fn paths(&self, arguments: &[&str]) -> Result<Vec<String>> {
        Ok(self.checkout.ask(arguments)?.split_terminator('\0').map(Into::into).collect())
    }
}
