//! The journal keeps what it takes to undo each call, run and undo that changed files.

mod databases;
mod entry;
mod foreseen;
mod plan;
mod preview;
mod record;
mod recorder;
mod report;
mod repositories;
mod rollback;
mod store;
mod tree;
mod undo;

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use cordon_policy::text;
use cordon_protocol::Error;
use cordon_protocol::undo::{EntryState, JournalEntry, Undo, UndoAction, UndoRequest, UndoStep};
use parking_lot::Mutex;

use self::entry::Entry;
use self::plan::Step;
pub(crate) use self::record::{FORMAT, Fate, Header, Record, decode, encode};
pub(crate) use self::recorder::Recorder;
pub use self::rollback::Rollback;
pub(crate) use self::store::EntryId;
use self::store::State;
use self::tree::Item;
pub(crate) use self::tree::ItemId;
use crate::writer::Writer;

const MAX_AGE: Duration = Duration::from_secs(7 * 24 * 3600);
pub(crate) const MAX_SIZE: u64 = 2 << 30;

const MAX_LISTED: usize = 200;
const PATHS_SHOWN: usize = 5;

pub struct Journal {
    folder: PathBuf,
    last_id: AtomicU64,
    /// How much was added since old entries were last looked for, and when that was.
    unpruned: Mutex<(u64, Instant)>,
    /// Held while an entry is undone for the owner.
    undoing: Mutex<()>,
}

/// An entry as far as its name and its header tell.
struct Listed {
    id: EntryId,
    file_state: State,
    state: EntryState,
    header: Header,
}

impl Journal {
    pub fn new(folder: PathBuf) -> Arc<Self> {
        let unpruned = Mutex::new((0, Instant::now()));
        Arc::new(Self { folder, last_id: AtomicU64::new(0), unpruned, undoing: Mutex::default() })
    }

    pub(crate) fn list(&self, checkout: Option<&Path>) -> Vec<JournalEntry> {
        let listed = self.listed().filter(|listed| checkout.is_none() || listed.is_of(checkout));
        let read = |listed: Listed| {
            let entry = self.read(listed.id, listed.file_state).ok()?;
            let described = listed.describe(&entry);
            if !entry.tree.is_foreseen() || described.changed > 0 || listed.state != EntryState::Done {
                return Some(described);
            }
            // An assistant's call that has changed nothing is either yet to run, or was refused.
            let may_yet_run = !entry.tree.has_ended && listed.id.age() < foreseen::LONGEST_CALL;
            may_yet_run.then_some(JournalEntry { state: EntryState::Running, ..described })
        };
        listed.filter_map(read).take(MAX_LISTED).collect()
    }

    pub(crate) fn undo(
        self: &Arc<Self>,
        request: &UndoRequest,
        checkout: Option<&Path>,
    ) -> Result<Undo, Error> {
        let _alone = self.undoing.lock();
        let listed = self.choose(request.id.as_deref(), checkout)?;
        let Listed { id, file_state, .. } = listed;
        let mut entry = self
            .read(id, file_state)
            .map_err(|error| Error::conflict(format!("can't read the journal's entry {id}: {error}")))?;
        let described = listed.describe(&entry);
        if request.dry_run {
            let changes = report::by_path(preview::preview(&entry));
            return Ok(Undo { entry: described, changes, recorded_as: None });
        }
        let (changes, recorded_as) = self.undo_entry(id, &mut entry, false);
        Ok(Undo { entry: described, changes, recorded_as: recorded_as.map(|id| id.to_string()) })
    }

    fn choose(&self, id: Option<&str>, checkout: Option<&Path>) -> Result<Listed, Error> {
        let Some(id) = id else {
            // What was stopped has left nothing to undo, and nobody means to bring half of it back unasked.
            let is_usual = |listed: &Listed| listed.state == EntryState::Done && !listed.header.is_rollback;
            let has_effect = |listed: &Listed| {
                self.read(listed.id, listed.file_state).map_or(true, |entry| has_effect(&entry))
            };
            let is_chosen =
                |listed: &Listed| listed.is_of(checkout) && is_usual(listed) && has_effect(listed);
            return self.listed().find(is_chosen).ok_or_else(|| {
                Error::not_found("the journal has nothing to undo in this project\n  see its entries with: cordon undo --list")
            });
        };
        let Some(listed) = id.parse().ok().and_then(|id| self.listed().find(|listed| listed.id == id)) else {
            return Err(Error::not_found(format!(
                "the journal has no entry `{}`; it keeps one for 7 days\n  see its entries with: cordon undo --list",
                text::line(id, 40)
            )));
        };
        match listed.state {
            EntryState::Done => Ok(listed),
            EntryState::Running => {
                Err(Error::conflict(format!("{id} is still running\n  undo it once it has ended")))
            }
            EntryState::Undone | EntryState::RolledBack => Err(Error::conflict(format!(
                "{id} has been undone already\n  to bring its changes back, undo that undo; find it with: cordon undo --list"
            ))),
        }
    }

    /// An entry counts as undone while a later one that undid all of it has not itself been undone.
    fn listed(&self) -> impl Iterator<Item = Listed> {
        let mut undone = HashSet::new();
        self.entries().into_iter().filter(|(id, _)| id.age() <= MAX_AGE).filter_map(
            move |(id, file_state)| {
                let header = self.header(id, file_state).ok()?;
                let state = match (file_state, undone.contains(&id.to_string())) {
                    (State::Open, _) => EntryState::Running,
                    (State::Stopped, true) => EntryState::RolledBack,
                    (_, true) => EntryState::Undone,
                    (_, false) => EntryState::Done,
                };
                if state == EntryState::Done && file_state == State::Done {
                    undone.extend(header.undoes.clone());
                }
                Some(Listed { id, file_state, state, header })
            },
        )
    }

    /// Gives the steps, and the undo's own entry if it has one.
    fn undo_entry(
        self: &Arc<Self>,
        id: EntryId,
        entry: &mut Entry,
        is_rollback: bool,
    ) -> (Vec<UndoStep>, Option<EntryId>) {
        let of = entry.header.extension.as_ref().map_or(id.to_string(), |name| format!("{id} ({name})"));
        let header = Header {
            extension: None,
            what: format!("{} of {of}", if is_rollback { "rollback" } else { "undo" }),
            undoes: Some(id.to_string()),
            is_rollback,
            ..entry.header.clone()
        };
        let mut writer = Writer::recording(Recorder::new(self.clone(), header));
        writer.goes_on_unrecorded = is_rollback;
        let steps = report::by_path(undo::undo(entry, &mut writer));
        let has_failed = steps.iter().any(|step| matches!(step.action, UndoAction::Failed { .. }));
        let has_gap = writer.has_gap;
        let own = writer.recorder.and_then(|recorder| recorder.close().0).and_then(|(own, file)| {
            if has_gap {
                self.delete(own, State::Open);
                return None;
            }
            self.close(own, &file, if has_failed { State::Partial } else { State::Done });
            Some(own)
        });
        entry.drop_links_to_live_files();
        (steps, own)
    }

    /// Ends an entry whose changes stay. It is kept only if some change is `worth_keeping`, which is told its path and
    /// whether the entry made it.
    pub(crate) fn commit(&self, recorder: Recorder, worth_keeping: impl Fn(&Path, bool) -> bool) {
        let (Some((id, file)), tree): (Option<(EntryId, File)>, _) = recorder.close() else { return };
        let mut changed = tree.items.iter().enumerate().filter(|(_, item)| item.differs());
        match changed.any(|(id, item)| worth_keeping(&tree.path(id), item.is_made())) {
            true => self.close(id, &file, State::Done),
            false => self.delete(id, State::Open),
        }
    }
}

/// False for a call outside Cordon that never ran, or whose changes are gone.
fn has_effect(entry: &Entry) -> bool {
    let tree = &entry.tree;
    let has_done_nothing = tree.has_ended && !tree.has_run();
    let counts = |(_, step): &(ItemId, Step)| !has_done_nothing || *step == Step::Recreate;
    !tree.is_foreseen() || plan::plan(entry).iter().any(counts)
}

impl Listed {
    /// A worktree that is gone leaves its entries to the checkout that held it.
    fn is_of(&self, checkout: Option<&Path>) -> bool {
        let own = self.header.checkout.as_deref().map(Path::new);
        let was_inside = |(own, checkout): (&Path, &Path)| own.starts_with(checkout) && !own.exists();
        own == checkout || own.zip(checkout).is_some_and(was_inside)
    }

    fn describe(&self, entry: &Entry) -> JournalEntry {
        let tree = &entry.tree;
        let is_changed = |item: &Item| item.differs() && !item.is_successor || item.found.is_some();
        let changed = || (0..tree.items.len()).filter(|id| is_changed(&tree.items[*id]));
        let mut paths: Vec<String> = changed().map(|id| tree.path(id).to_string_lossy().into()).collect();
        paths.sort();
        paths.dedup();
        JournalEntry {
            id: self.id.to_string(),
            time: self.id.time(),
            extension: self.header.extension.clone(),
            what: tree.description.as_ref().unwrap_or(&self.header.what).clone(),
            project: self.header.checkout.as_ref().map(|checkout| checkout.to_string_lossy().into()),
            state: self.state,
            changed: paths.len(),
            left_to_git: tree.left_to_git,
            paths: paths.into_iter().take(PATHS_SHOWN).collect(),
        }
    }
}
