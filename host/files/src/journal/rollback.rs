//! Undoing what Cordon stopped or a crash ended, and saying so.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::time::Duration;

use cordon_policy::text;
use cordon_protocol::undo::{UndoAction, UndoStep};

use super::entry::Entry;
use super::record::encode;
use super::store::State;
use super::{EntryId, Journal, Recorder};

/// How many files a message names.
const NAMED: usize = 5;

/// An entry with no header may be one that another process is just making.
const NEW: Duration = Duration::from_secs(60);

/// The outcome of a rollback. It displays as a note for the model or the user.
#[derive(Debug, Clone)]
pub struct Rollback {
    pub extension: Option<String>,
    what: String,
    stopped: EntryId,
    steps: Vec<UndoStep>,
    /// The rollback's own entry, if the journal had room for it.
    recorded_as: Option<EntryId>,
}

impl Journal {
    /// Gives none if the entry had changed nothing.
    pub(crate) fn roll_back(self: &Arc<Self>, recorder: Recorder) -> Option<Rollback> {
        let (id, file) = recorder.close().0?;
        self.roll_back_file(id, file)
    }

    /// Rolls back each entry whose process was killed. The newest goes first, since it may be the half-done undo of
    /// an older one.
    pub(crate) fn recover(self: &Arc<Self>) -> Vec<Rollback> {
        let entries = self.entries();
        let mut rollbacks = Vec::new();
        for (index, &(id, _)) in entries.iter().enumerate().filter(|(_, (_, state))| *state == State::Open) {
            let Some(file) = self.lock(id, State::Open) else { continue };
            let undoes_it = |&(later, state): &(EntryId, State)| {
                matches!(state, State::Done | State::Partial)
                    && self.header(later, state).is_ok_and(|header| header.undoes == Some(id.to_string()))
            };
            if entries[..index].iter().any(undoes_it) {
                // The kill came at the very end of its rollback.
                self.read(id, State::Open).iter().for_each(Entry::drop_links_to_live_files);
                self.close(id, &file, State::Stopped);
            } else {
                rollbacks.extend(self.roll_back_file(id, file));
            }
        }
        rollbacks
    }

    fn roll_back_file(self: &Arc<Self>, id: EntryId, file: File) -> Option<Rollback> {
        let is_empty = file.metadata().is_ok_and(|file| file.len() == 0);
        let mut entry = match Entry::read(file, self.removed_files(id)) {
            Ok(entry) => entry,
            Err(_) if is_empty => {
                (id.age() > NEW).then(|| self.delete(id, State::Open));
                return None;
            }
            Err(error) => {
                tracing::error!("can't roll back the journal's entry {id}: {error}");
                return None;
            }
        };
        // What the disk says now about the last operation won't hold once the rollback has begun.
        let mut ending = Vec::new();
        entry.missing.iter().for_each(|record| encode(record, &mut ending));
        let _ =
            entry.file.set_len(entry.length).and_then(|()| entry.file.write_all_at(&ending, entry.length));
        entry.drop_links_to_live_files();

        let (steps, recorded_as) = self.undo_entry(id, &mut entry, true);
        match recorded_as.is_none() && is_whole(&steps) {
            true => self.delete(id, State::Open),
            false => self.close(id, &entry.file, State::Stopped),
        }
        let (extension, what) = (entry.header.extension, entry.header.what);
        (!steps.is_empty()).then_some(Rollback { extension, what, stopped: id, steps, recorded_as })
    }
}

impl Rollback {
    /// Whether everything is as it was before.
    pub fn is_whole(&self) -> bool {
        is_whole(&self.steps)
    }
}

fn is_whole(steps: &[UndoStep]) -> bool {
    steps.iter().all(|step| !matches!(step.action, UndoAction::Failed { .. } | UndoAction::Keep { .. }))
}

impl std::fmt::Display for Rollback {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let path = |path: &str| text::line(path, 300);
        let (mut undone, mut others) = (Vec::new(), Vec::new());
        for step in &self.steps {
            let name = path(&step.path);
            match &step.action {
                UndoAction::Keep { earlier: None } => {
                    others.push(format!("{name} stays, since something else has changed it"))
                }
                UndoAction::Keep { earlier: Some(earlier) } => others.push(format!(
                    "{name} stays, since something else has changed it; its earlier version is {}",
                    path(earlier)
                )),
                UndoAction::Failed { error } => others.push(format!(
                    "{name} could not be put back ({error}); try again with: cordon undo {}",
                    self.stopped
                )),
                _ => undone.push(name),
            }
        }
        let who = self.extension.as_ref().map_or(self.what.clone(), |name| format!("{name} ({})", self.what));
        write!(f, "{} did not finish, so its changes to files were rolled back", text::line(&who, 200))?;
        if !undone.is_empty() {
            let more = undone.len().saturating_sub(NAMED);
            write!(f, ": {}", undone[..undone.len() - more].join(", "))?;
            (more > 0).then(|| write!(f, " and {more} more")).transpose()?;
        }
        others.iter().take(NAMED).try_for_each(|line| write!(f, "\n  {line}"))?;
        if others.len() > NAMED {
            write!(
                f,
                "\n  {} more stay; see them with: cordon undo --dry-run {}",
                others.len() - NAMED,
                self.stopped
            )?;
        }
        match self.recorded_as.filter(|_| !undone.is_empty()) {
            Some(id) => {
                write!(f, "\n  the user can bring the unfinished changes back with: cordon undo {id}")
            }
            None => Ok(()),
        }
    }
}
