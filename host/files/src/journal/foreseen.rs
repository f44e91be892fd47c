//! Entries for calls that run outside Cordon. Such an entry holds the files that the call may destroy, and what the call
//! did is worked out by comparing those with the disk.

use std::collections::HashMap;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::time::Duration;

use cordon_home::project;
use rustix::io::Errno;

use super::entry::Entry;
use super::record::{Record, Stamp, encode};
use super::store::State;
use super::tree::{ItemId, Tree};
use super::{EntryId, Journal, Recorder};
use crate::git_index::GitIndex;
use crate::spot::Spot;
use crate::{Kind, Status};

/// No assistant lets a command run longer. If a call's end was never heard of, a change after this is later work.
pub const LONGEST_CALL: Duration = Duration::from_secs(600);

/// Who made a file what it is now.
#[derive(PartialEq)]
enum Author {
    TheCall,
    /// The call's end was never heard of.
    Unknown,
    Another,
}

impl Journal {
    pub(crate) fn commit_snapshot(&self, recorder: Recorder) -> Option<EntryId> {
        let (Some((id, file)), tree) = recorder.close() else { return None };
        if !tree.is_foreseen() {
            self.delete(id, State::Open);
            return None;
        }
        self.close(id, &file, State::Done);
        Some(id)
    }

    /// It may be done again, and the last time counts.
    pub(crate) fn note_end_of_call(&self, id: EntryId) -> io::Result<()> {
        let Some(file) = self.lock(id, State::Done) else { return Ok(()) };
        let entry = Entry::read(file, self.removed_files(id))?;
        let mut records = Vec::new();
        encode(&Record::CallEnded, &mut records);
        for (item, now) in differing(&entry.tree) {
            encode(&Record::Found { item, stamp: now.map(Into::into) }, &mut records);
        }
        entry
            .file
            .write_all_at(&records, entry.length)
            .inspect_err(|_| drop(entry.file.set_len(entry.length)))
    }
}

/// Puts what has become of each kept file into the tree, as if the entry had recorded it.
pub fn compare_with_disk(tree: &mut Tree, id: EntryId) {
    let latest_end = id.time().as_second() + LONGEST_CALL.as_secs() as i64;
    let has_run = tree.has_run();
    for (id, now) in differing(tree) {
        let (path, item) = (tree.path(id), &tree.items[id]);
        let Some(fate) = item.fate else { continue };
        let author = match item.found {
            Some(found) if found == now.map(Into::into) => Author::TheCall,
            // The call spared it. But a removal in the background goes on after its call has ended.
            None if has_run && !(fate.is_removed && now.is_none()) => continue,
            None if !tree.has_ended && fate.is_overwritten => match now {
                Some(now) if now.changed.seconds <= latest_end => Author::Unknown,
                _ => Author::Another,
            },
            _ => Author::Another,
        };
        let was_file = item.before.as_ref().is_some_and(|before| before.stamp.kind == Kind::File);
        match now.map(Stamp::from) {
            Some(now) if was_file && now.kind == Kind::File => {
                let item = &mut tree.items[id];
                item.is_changed = true;
                item.left = (author != Author::Another).then_some(now);
                item.may_be_later_work = author == Author::Unknown;
            }
            Some(now) if author == Author::TheCall && now.kind != Kind::Folder => {
                let made = tree.apply(&Record::Create { path: path.into() }, 0);
                made.into_iter().for_each(|made| tree.items[made].left = Some(now));
            }
            _ => tree.take_out(id),
        }
    }
}

/// Each kept item that is no longer as it was, with what is in its place.
fn differing(tree: &Tree) -> Vec<(ItemId, Option<Status>)> {
    let look = |id: ItemId| {
        let before = tree.items[id].before.as_ref().filter(|_| tree.items[id].fate.is_some())?.stamp;
        match Spot::at(tree.path(id)).status {
            Ok(now) if before == now.into() || (before.kind, now.kind) == (Kind::Folder, Kind::Folder) => {
                None
            }
            Ok(now) => Some((id, Some(now))),
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) => Some((id, None)),
            Err(_) => None,
        }
    };
    (0..tree.items.len()).filter_map(look).collect()
}

/// Tells whether git has a file as it is now, so that overwriting it loses nothing. Each index is read once.
#[derive(Default)]
pub struct InGit(HashMap<PathBuf, Option<GitIndex>>);

impl InGit {
    pub fn has(&mut self, spot: &Spot) -> bool {
        let (Some(checkout), Ok(status)) = (project::checkout_around(&spot.path), spot.status) else {
            return false;
        };
        let index = self.0.entry(checkout.into()).or_insert_with(|| GitIndex::of(checkout));
        index.as_ref().is_some_and(|index| index.has(&spot.path, &status))
    }
}
