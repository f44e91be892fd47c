//! Removes an experiment's worktree, and perhaps its branch.

use std::fs::File;

use anyhow::{Result, bail, ensure};
use cordon_git::{Checkout, Worktree};
use cordon_policy::text;

use super::experiment::{Experiment, Store};
use super::harness::UNCOMMITTED;
use crate::{Session, files};

/// What there is to remove.
pub struct Cleanup {
    store: Store,
    experiment: Experiment,
    source: Option<Checkout>,
    _lock: File,
    /// Each is none if it is gone already.
    pub worktree: Option<Removal>,
    pub branch: Option<Removal>,
}

pub struct Removal {
    pub name: String,
    /// The work that would go with it.
    pub loss: Option<String>,
}

impl Cleanup {
    pub fn of(session: &Session, slug: Option<&str>) -> Result<Self> {
        let store = Store::new(&session.home);
        let experiment = store.choose(session, slug)?;
        ensure!(
            slug.is_some() || session.repository().is_ok_and(|(root, _)| root == experiment.root),
            "this project has no experiment\n  to remove the one in {}, name it: {}",
            experiment.root.display(),
            experiment.slug
        );
        let (lock, source) =
            (files::lock(&store.folder(&experiment.slug), &experiment.slug)?, experiment.source());
        let (mut worktree, mut branch) = (None, None);
        if let Some(source) = &source {
            if let Some(found) = Worktree::find(source, &experiment.worktree, &experiment.branch) {
                let mut changed = found.checkout.changed(true)?;
                changed.retain(|path| !UNCOMMITTED.contains(&path.as_str()));
                let loss = (!changed.is_empty())
                    .then(|| format!("uncommitted changes to {}", text::line(&changed.join(", "), 200)));
                worktree = Some(Removal { name: session.home.abbreviate(found.folder()), loss });
            }
            if source.tip(&experiment.branch)?.is_some() {
                let loss = match source.unmerged(&experiment.branch)? {
                    0 => None,
                    1 => Some("a commit that no other branch has".into()),
                    count => Some(format!("{count} commits that no other branch has")),
                };
                branch = Some(Removal { name: experiment.branch.clone(), loss });
            }
        }
        Ok(Self { store, experiment, source, _lock: lock, worktree, branch })
    }

    pub fn slug(&self) -> &str {
        &self.experiment.slug
    }

    /// The worktree goes in any case. With the branch, the experiment's logs go too.
    pub fn remove(&self, with_branch: bool, is_forced: bool) -> Result<()> {
        let going = self.worktree.iter().chain(self.branch.iter().filter(|_| with_branch));
        if let Some((name, loss)) =
            going.filter(|_| !is_forced).find_map(|own| Some((&own.name, own.loss.as_ref()?)))
        {
            bail!("{name} has {loss}, so nothing was removed\n  save what you need, or give --force");
        }
        if let Some(source) = &self.source {
            if self.worktree.is_some() || !self.experiment.worktree.exists() {
                cordon_git::remove_worktree(&source.folder, &self.experiment.worktree)?;
            }
            if with_branch && self.branch.is_some() {
                source.delete_branch(&self.experiment.branch)?;
            }
        }
        ensure!(
            self.worktree.is_none() || !self.experiment.worktree.exists(),
            "{} is still there",
            self.experiment.worktree.display()
        );
        if with_branch || self.branch.is_none() { self.store.delete(self.slug()) } else { Ok(()) }
    }
}
