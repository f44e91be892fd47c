//! Keeps the files that an assistant's tool call is about to destroy. The call runs outside Cordon, so the journal
//! can't record its operations. It keeps the files beforehand, and compares them with the disk afterwards.

mod folders;
mod glob;
mod missed;
mod search;
mod walk;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use cordon_policy::{Caller, ExtensionName, HookEvent};
use parking_lot::Mutex;
use rustix::io::Errno;

use self::missed::{Cause, Missed};
use self::search::{Found, Search};
use crate::journal::{EntryId, FORMAT, Header, MAX_SIZE, Recorder};
use crate::spot::Spot;
use crate::{Disk, Kind};

/// What a call does at a path. `wit/` describes each case.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Effect {
    RemoveFile,
    RemoveTree,
    OverwriteFile,
    OverwriteTree,
    DiscardEdits,
    RemoveUntracked,
    RemoveUntrackedAndIgnored,
}

#[derive(Debug, Clone)]
pub struct Loss {
    /// Absolute. It may have wildcards.
    pub path: PathBuf,
    pub effect: Effect,
}

impl Loss {
    /// Whether the path's name alone says that nothing there is worth keeping.
    pub fn is_generated(&self) -> bool {
        self.path.file_name().is_some_and(folders::is_generated)
    }
}

/// One hook's request to keep files.
pub struct KeepRequest {
    pub hook: ExtensionName,
    pub losses: Vec<Loss>,
    pub max_bytes: Option<u64>,
    /// What is not kept by then is reported as missed.
    pub deadline: Instant,
}

#[derive(Debug, Default)]
pub struct KeepOutcome {
    /// How many files and links were kept.
    pub kept: u32,
    /// What was not kept, and why.
    pub missed: Option<String>,
    /// The linked worktrees that would be removed with uncommitted work in them.
    pub worktrees: Vec<PathBuf>,
}

/// Names a snapshot in the journal.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SnapshotId(EntryId);

/// What the hooks have kept for one call. Unless it is committed, dropping it deletes that.
pub struct Snapshot {
    disk: Arc<Disk>,
    checkout: Option<PathBuf>,
    /// The caller may be in a container, where only the checkout is the host's.
    is_confined: bool,
    is_dry: bool,
    recorder: Mutex<Option<Recorder>>,
}

impl Disk {
    pub fn snapshot(self: &Arc<Self>, caller: &Caller) -> Arc<Snapshot> {
        Snapshot::new(self, caller, false)
    }

    /// For a call that won't run. It finds what would be kept, and writes nothing.
    pub fn dry_snapshot(self: &Arc<Self>, caller: &Caller) -> Arc<Snapshot> {
        Snapshot::new(self, caller, true)
    }

    /// Notes how a call has left the files of its snapshot, so that an undo can tell that from later work.
    pub fn note_end_of_call(&self, SnapshotId(id): SnapshotId) {
        if let Err(error) = self.journal.note_end_of_call(id) {
            tracing::error!("can't add to the journal's entry {id}: {error}");
        }
    }
}

impl Snapshot {
    fn new(disk: &Arc<Disk>, caller: &Caller, is_dry: bool) -> Arc<Self> {
        let checkout = caller.project.as_ref().map(|project| project.checkout.clone());
        Arc::new(Self {
            disk: Arc::clone(disk),
            checkout,
            is_confined: caller.is_confined,
            is_dry,
            recorder: Mutex::default(),
        })
    }

    /// It waits for the disk. Only a file system that doesn't answer can hold it past its deadline.
    pub fn keep(&self, request: &KeepRequest) -> KeepOutcome {
        let search = Search::new(self, request.deadline);
        let Found { mut files, left_to_git, worktrees, mut missed } = search.find(&request.losses);
        // Folders sort first, each before those inside it.
        files.sort_by(|one, other| {
            (one.size(), one.path.as_os_str()).cmp(&(other.size(), other.path.as_os_str()))
        });
        let mut room = request.max_bytes.unwrap_or(MAX_SIZE).min(MAX_SIZE);
        let limit = room;
        let too_large = files.extract_if(.., |file| match room.checked_sub(file.size().unwrap_or(0)) {
            Some(left) => {
                room = left;
                false
            }
            None => true,
        });
        too_large.for_each(|file| missed.add(file.path, Cause::TooLarge(limit)));
        let count = files.iter().filter(|file| file.status.kind != Kind::Folder).count() as u32;
        let writes = !self.is_dry && (count > 0 || left_to_git > 0);
        let kept = if writes { self.write(request, files, left_to_git, &mut missed) } else { count };
        KeepOutcome { kept, missed: missed.describe(self.checkout.as_deref()), worktrees }
    }

    /// Gives how many files and links were kept.
    fn write(
        &self,
        request: &KeepRequest,
        files: Vec<search::AtRisk>,
        left_to_git: u64,
        missed: &mut Missed,
    ) -> u32 {
        let Some(mut recorder) = self.recorder.try_lock_until(request.deadline) else {
            files.into_iter().for_each(|file| missed.add(file.path, Cause::OutOfTime));
            return 0;
        };
        let recorder = recorder.get_or_insert_with(|| {
            let header = Header {
                format: FORMAT,
                extension: Some(request.hook.to_string()),
                what: HookEvent::ToolBefore.to_string(),
                checkout: self.checkout.clone().map(Into::into),
                undoes: None,
                is_rollback: false,
            };
            Recorder::new(Arc::clone(&self.disk.journal), header)
        });
        let mut causes = Vec::with_capacity(files.len());
        let mut full_disk = None;
        for file in &files {
            let cause = match full_disk {
                Some(error) => Some(Cause::Journal(error)),
                None if Instant::now() > request.deadline => Some(Cause::OutOfTime),
                None => {
                    match recorder.keep_at_risk(&Spot::at(file.path.clone()), file.fate, request.deadline) {
                        Ok(()) | Err(Errno::NOENT) if recorder.is_open() => None,
                        Err(Errno::TIMEDOUT) => Some(Cause::OutOfTime),
                        Err(Errno::FBIG) => Some(Cause::TooLarge(MAX_SIZE)),
                        Err(error) if recorder.is_open() && !matches!(error, Errno::NOSPC | Errno::DQUOT) => {
                            Some(Cause::Unreadable(error))
                        }
                        failed => Some(Cause::Journal(*full_disk.insert(failed.err().unwrap_or(Errno::IO)))),
                    }
                }
            };
            causes.push(cause);
        }
        let full_disk = full_disk.or(recorder.finish_keeping(left_to_git).err());
        let mut kept = 0;
        for (file, cause) in
            files.into_iter().zip(causes).filter(|(file, _)| file.status.kind != Kind::Folder)
        {
            // Records wait in a buffer, so a write that fails takes earlier files with it.
            let is_lost = || recorder.item_at(&file.path).is_none_or(|item| item.fate.is_none());
            match cause.or(full_disk.filter(|_| is_lost()).map(Cause::Journal)) {
                Some(cause) => missed.add(file.path, cause),
                None => kept += 1,
            }
        }
        kept
    }

    /// Makes what was kept an entry of the journal, since the call may now run. None if nothing was kept.
    /// Only otherwise is the call described, since that takes a redaction.
    pub fn commit(&self, describe: impl FnOnce() -> String) -> Option<SnapshotId> {
        // A thread that still has the lock is stuck on a file system, and its hook has been told so.
        let mut recorder = self.recorder.try_lock()?.take()?;
        recorder.describe(describe());
        self.disk.journal.commit_snapshot(recorder).map(SnapshotId)
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        if let Some(recorder) = self.recorder.get_mut().take() {
            self.disk.journal.commit(recorder, |_, _| false);
        }
    }
}
