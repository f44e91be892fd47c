//! Walks the paths that a call names, and leaves out what can be had again.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordon_home::project;
use rustix::io::Errno;

use super::folders::{Checkout, Contents, Folder, is_generated};
use super::missed::Cause;
use super::search::{AtRisk, Search, Target};
use crate::Kind;
use crate::journal::Fate;
use crate::spot::{Spot, open_folder};

/// Up to this much is kept whole, so that an undo gives all of it back. That is also quicker than reading git's index.
/// Of more, the files that git has are left to git.
const FEW_FILES: usize = 500;
const FEW_BYTES: u64 = 4 << 20;

/// Below this many folders, starting threads costs more than it saves.
const FOLDERS_FOR_A_THREAD: usize = 8;
const MAX_THREADS: usize = 8;

/// What one step of the walk finds.
#[derive(Default)]
pub struct Step {
    pub files: Vec<AtRisk>,
    /// Each with the folder that it is in.
    below: Vec<(Arc<Folder>, PathBuf, Fate)>,
    pub left_to_git: u64,
    pub worktrees: Vec<PathBuf>,
    pub missed: Vec<(PathBuf, Cause)>,
}

impl Search<'_> {
    /// Walks the targets level by level. Unless it `leaves_to_git`, it gives none once it has found more than a few files.
    pub(super) fn walk(&mut self, targets: &[Target], leaves_to_git: bool) -> Option<Step> {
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
        let goes = fate.is_removed && folder.contents == Contents::Work;
        let counts_before = (step.files.len(), step.left_to_git);
        if goes {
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
        // Git makes a folder again with its files. One that the call names is kept, so that its removal is seen.
        let is_left_to_git = step.files.len() == counts_before.0 && step.left_to_git > counts_before.1;
        step.files.extend((goes && (!is_left_to_git || self.removed.contains(path))).then(|| AtRisk {
            path: path.into(),
            status,
            fate,
        }));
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
            Kind::File | Kind::Link if is_gits() => step.left_to_git += 1,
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
