//! Finds the files that a call puts at risk.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use cordon_git::{Repository, Unsaved};
use cordon_home::project;
use rustix::io::Errno;

use super::folders::{Checkout, Contents, Folder, is_generated};
use super::missed::{Cause, Missed};
use super::{Effect, Loss, Snapshot};
use crate::journal::Fate;
use crate::spot::{Spot, open_folder};
use crate::{Disk, Kind, Status};

/// Up to this much is kept whole, so that an undo gives all of it back. That is also quicker than reading git's index.
/// Of more, the files that git has are left to git.
const FEW_FILES: usize = 500;
const FEW_BYTES: u64 = 4 << 20;

/// Below this many folders, starting threads costs more than it saves.
const FOLDERS_FOR_A_THREAD: usize = 8;
const MAX_THREADS: usize = 8;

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
    removed: Vec<PathBuf>,
    pub(super) found: Found,
}

/// A path that the call names.
struct Target {
    path: PathBuf,
    fate: Fate,
    is_recursive: bool,
    /// Git has said that it lacks this, whatever its index holds.
    is_unsaved: bool,
}

/// What one step of the walk finds.
#[derive(Default)]
struct Step {
    files: Vec<AtRisk>,
    /// Each with the folder that it is in.
    below: Vec<(Arc<Folder>, PathBuf, Fate)>,
    left_to_git: u64,
    worktrees: Vec<PathBuf>,
    missed: Vec<(PathBuf, Cause)>,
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
            removed: Vec::new(),
            found: Found::default(),
        }
    }

    pub fn find(mut self, losses: &[Loss]) -> Found {
        let targets: Vec<Target> = losses.iter().flat_map(|loss| self.targets(loss)).collect();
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

    fn enter(&self, above: &Folder, path: &Path, has: impl Fn(&str) -> bool) -> Folder {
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

    /// Walks the targets level by level. Unless it `leaves_to_git`, it gives none once it has found more than a few files.
    fn walk(&mut self, targets: &[Target], leaves_to_git: bool) -> Option<Step> {
        let mut all = Step::default();
        let is_many = |all: &Step| {
            !leaves_to_git
                && (all.files.len() > FEW_FILES
                    || all.files.iter().filter_map(AtRisk::size).sum::<u64>() > FEW_BYTES)
        };
        for Target { path, fate, is_recursive, is_unsaved } in targets {
            if self.is_late() {
                all.missed.push((path.clone(), Cause::OutOfTime));
                continue;
            }
            let (folder, spot) =
                (Arc::new(self.folder(path.parent().unwrap_or(path))), Spot::at(path.clone()));
            if *is_recursive || spot.kind() != Some(Kind::Folder) {
                let lender = self.lender(&folder).filter(|_| leaves_to_git && !is_unsaved);
                self.look_at(&folder, spot, *fate, lender, &mut all);
            }
            (!is_many(&all)).then_some(())?;
        }
        while !all.below.is_empty() {
            let level = std::mem::take(&mut all.below);
            let steps = match leaves_to_git {
                true => self.list_in_threads(&level),
                false => vec![self.list_all(&level, false)],
            };
            steps.into_iter().for_each(|step| all.add(step));
            (!is_many(&all)).then_some(())?;
        }
        Some(all)
    }

    fn list_in_threads(&self, level: &[(Arc<Folder>, PathBuf, Fate)]) -> Vec<Step> {
        let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS);
        let mut shares = level.chunks(level.len().div_ceil(threads).max(FOLDERS_FOR_A_THREAD));
        let own = shares.next().unwrap_or_default();
        std::thread::scope(|scope| {
            let others: Vec<_> = shares.map(|share| scope.spawn(|| self.list_all(share, true))).collect();
            let own = self.list_all(own, true);
            others
                .into_iter()
                .map(|thread| thread.join().expect("listing doesn't panic"))
                .chain([own])
                .collect()
        })
    }

    fn list_all(&self, folders: &[(Arc<Folder>, PathBuf, Fate)], leaves_to_git: bool) -> Step {
        let mut step = Step::default();
        for (above, path, fate) in folders {
            if let Err(error) = self.list(above, path, *fate, leaves_to_git, &mut step) {
                let cause =
                    if error == Errno::TIMEDOUT { Cause::OutOfTime } else { Cause::Unreadable(error) };
                step.missed.push((path.clone(), cause));
            }
        }
        step
    }

    fn list(
        &self,
        above: &Folder,
        path: &Path,
        fate: Fate,
        leaves_to_git: bool,
        step: &mut Step,
    ) -> Result<(), Errno> {
        let has_enough = |step: &Step| !leaves_to_git && step.files.len() > FEW_FILES;
        if has_enough(step) {
            return Ok(());
        } else if self.is_late() {
            return Err(Errno::TIMEDOUT);
        }
        let spot = Spot::at(path.into());
        let (entries, status) = match spot.entries() {
            Err(Errno::NOENT) => return Ok(()),
            entries => (entries?, spot.status?),
        };
        let folder = Arc::new(self.enter(above, path, |name| entries.iter().any(|(own, _)| own == name)));
        if fate.is_removed && folder.contents == Contents::Work {
            step.files.push(AtRisk { path: path.into(), status, fate });
            let is_root = folder.checkout.as_ref().is_some_and(|checkout| checkout.root == path);
            step.worktrees.extend((is_root && project::main_checkout(path).is_some()).then(|| path.into()));
        }
        let (opened, lender) =
            (open_folder(path).map(Arc::new), self.lender(&folder).filter(|_| leaves_to_git));
        // Nothing but git overwrites what is in its folder.
        let is_at_risk = |name: &std::ffi::OsStr| folder.keeps(name) && (fate.is_removed || name != ".git");
        for (name, _) in entries.iter().filter(|(name, _)| is_at_risk(name)) {
            if has_enough(step) {
                break;
            } else if self.is_late() {
                return Err(Errno::TIMEDOUT);
            }
            self.look_at(&folder, Spot::in_folder(opened.clone(), path.join(name)), fate, lender, step);
        }
        Ok(())
    }

    fn look_at(
        &self,
        folder: &Arc<Folder>,
        spot: Spot,
        fate: Fate,
        lender: Option<&Checkout>,
        step: &mut Step,
    ) {
        let status = match spot.status {
            Ok(status) => status,
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP | Errno::NAMETOOLONG) => return,
            Err(error) => return step.missed.push((spot.path, Cause::Unreadable(error))),
        };
        let is_gits = || lender.and_then(Checkout::index).is_some_and(|index| index.has(&spot.path, &status));
        match status.kind {
            Kind::Folder if is_generated(spot.name()) || self.is_closed(&spot.path) => {}
            Kind::Folder => step.below.push((Arc::clone(folder), spot.path, fate)),
            Kind::File | Kind::Link if is_gits() => step.left_to_git += u64::from(fate.is_removed),
            Kind::File | Kind::Link if folder.keeps(spot.name()) && !self.is_closed(&spot.path) => {
                step.files.push(AtRisk { path: spot.path, status, fate })
            }
            _ => {}
        }
    }

    /// The checkout whose git could bring a folder's files back, unless the call removes its history too.
    fn lender<'f>(&self, folder: &'f Folder) -> Option<&'f Checkout> {
        let is_apart = |history: &Path| {
            !self.removed.iter().any(|removed| history.starts_with(removed) || removed.starts_with(history))
        };
        folder.checkout.as_deref().filter(|checkout| checkout.history_stays(is_apart))
    }
}

impl Step {
    fn add(&mut self, other: Step) {
        self.files.extend(other.files);
        self.below.extend(other.below);
        self.left_to_git += other.left_to_git;
        self.worktrees.extend(other.worktrees);
        self.missed.extend(other.missed);
    }
}
