//! Finds the files that a call puts at risk.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::time::Instant;

use cordon_git::{Repository, Unsaved};

use super::folders::{Contents, Folder};
use super::missed::{Cause, Missed};
use super::{Effect, Loss, Snapshot};
use crate::journal::Fate;
use crate::{Disk, Kind, Status};

/// They hold nobody's files.
const SYSTEM_VIEWS: [&str; 3] = ["/dev", "/proc", "/sys"];

pub struct AtRisk {
    pub path: PathBuf,
    pub status: Status,
    pub fate: Fate,
}

#[derive(Default)]
pub struct Found {
    pub files: Vec<AtRisk>,
    /// How many files are not among them because git has them.
    pub left_to_git: u64,
    pub worktrees: Vec<PathBuf>,
    pub missed: Missed,
}

pub struct Search<'a> {
    disk: &'a Disk,
    project: Option<&'a Path>,
    is_confined: bool,
    deadline: Instant,
    folders: HashMap<PathBuf, Folder>,
    /// The folders that go whole.
    pub(super) removed: HashSet<PathBuf>,
    pub(super) found: Found,
}

/// A path that the call names.
pub struct Target {
    pub path: PathBuf,
    pub fate: Fate,
    pub is_recursive: bool,
    /// Git has said that it lacks this, whatever its index holds.
    pub is_unsaved: bool,
}

impl AtRisk {
    /// None for a folder.
    pub fn size(&self) -> Option<u64> {
        (self.status.kind != Kind::Folder).then_some(self.status.size)
    }
}

impl<'a> Search<'a> {
    pub fn new(snapshot: &'a Snapshot, deadline: Instant) -> Self {
        Self {
            disk: &snapshot.disk,
            project: snapshot.checkout.as_deref(),
            is_confined: snapshot.is_confined,
            deadline,
            folders: HashMap::new(),
            removed: HashSet::new(),
            found: Found::default(),
        }
    }

    pub fn find(mut self, losses: &[Loss]) -> Found {
        let targets: Vec<Target> =
            losses.iter().filter(|loss| !loss.is_generated()).flat_map(|loss| self.targets(loss)).collect();
        let goes_whole = |target: &&Target| target.is_recursive && target.fate.is_removed;
        self.removed = targets.iter().filter(goes_whole).map(|target| target.path.clone()).collect();
        let step = self.walk(&targets, false).or_else(|| self.walk(&targets, true)).unwrap_or_default();
        let has_work = |worktree: &PathBuf| {
            let ask = || {
                Repository::at(worktree)?.map_or(Ok(false), |repository| repository.has_uncommitted_work())
            };
            ask().unwrap_or(true)
        };
        step.missed.into_iter().for_each(|(path, cause)| self.found.missed.add(path, cause));
        let worktrees = step.worktrees.into_iter().filter(has_work).collect();
        Found { files: step.files, left_to_git: step.left_to_git, worktrees, ..self.found }
    }

    pub(super) fn is_late(&self) -> bool {
        Instant::now() > self.deadline
    }

    /// The journal must not copy itself, nor the tokens and secrets beside it.
    pub(super) fn is_closed(&self, path: &Path) -> bool {
        let is_outside = || !self.project.is_some_and(|project| path.starts_with(project));
        self.is_confined && is_outside()
            || path.starts_with(&self.disk.state)
            || SYSTEM_VIEWS.iter().any(|view| path.starts_with(view))
    }

    /// For a path that is free of links.
    pub(super) fn folder(&mut self, path: &Path) -> Folder {
        let unknown: Vec<&Path> =
            path.ancestors().take_while(|above| !self.folders.contains_key(*above)).collect();
        for path in unknown.into_iter().rev() {
            let has = |name: &str| path.join(name).symlink_metadata().is_ok();
            let folder =
                path.parent().map_or_else(Folder::root, |above| self.enter(&self.folders[above], path, has));
            self.folders.insert(path.into(), folder);
        }
        self.folders[path].clone()
    }

    pub(super) fn enter(&self, above: &Folder, path: &Path, has: impl Fn(&str) -> bool) -> Folder {
        let home = self.disk.machine.home();
        let folder = above.enter(path, home, has);
        // What the user works in is work, wherever it lies.
        if path == home || Some(path) == self.project {
            Folder { contents: Contents::Work, ..folder }
        } else {
            folder
        }
    }

    fn targets(&mut self, Loss { path, effect }: &Loss) -> Vec<Target> {
        let (is_removed, is_overwritten, unsaved) = match effect {
            Effect::RemoveFile | Effect::RemoveTree => (true, false, None),
            Effect::OverwriteFile | Effect::OverwriteTree => (false, true, None),
            // A new file that was staged is removed.
            Effect::DiscardEdits => (true, true, Some(Unsaved::Edits)),
            Effect::RemoveUntracked => (true, false, Some(Unsaved::Untracked)),
            Effect::RemoveUntrackedAndIgnored => (true, false, Some(Unsaved::UntrackedAndIgnored)),
        };
        let is_recursive =
            !matches!(effect, Effect::RemoveFile | Effect::OverwriteFile | Effect::DiscardEdits);
        let mut paths = self.expand(path);
        paths.retain(|path| !self.is_closed(path));
        if let Some(unsaved) = unsaved {
            paths = paths.iter().flat_map(|path| self.ask_git(path, unsaved)).collect();
        }
        let (fate, is_unsaved) = (Fate { is_removed, is_overwritten }, unsaved.is_some());
        paths.into_iter().map(|path| Target { path, fate, is_recursive, is_unsaved }).collect()
    }

    /// What git lacks at or below a path, also in submodules.
    fn ask_git(&mut self, path: &Path, unsaved: Unsaved) -> Vec<PathBuf> {
        let Some(checkout) = self.folder(path).checkout else { return Vec::new() };
        let ask = || Repository::at(&checkout.root)?.map_or(Ok(Vec::new()), |git| git.unsaved(path, unsaved));
        let mut paths = ask().unwrap_or_else(|error| {
            self.found.missed.add(path.into(), Cause::Git(format!("{error:#}")));
            Vec::new()
        });
        let index = checkout.root.join(".gitmodules").exists().then(|| checkout.index()).flatten();
        for submodule in index.into_iter().flat_map(|index| index.submodules()) {
            if submodule.starts_with(path) && submodule != path && submodule.join(".git").exists() {
                paths.extend(self.ask_git(&submodule, unsaved));
            }
        }
        paths
    }
}
