//! Writing an entry. What it takes to undo an operation is in the entry's file before the operation begins.

use std::collections::HashMap;
use std::fs::{self, File};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::fs::{AtFlags, CWD, OFlags};
use rustix::io::Errno;

use super::entry::{Entry, IN_FLIGHT_SECONDS, linked_path};
use super::record::{BLOCK, Before, Fate, Header, Record, encode};
use super::tree::{Item, ItemId, Tree};
use super::{EntryId, Journal, MAX_SIZE, repositories};
use crate::spot::{Spot, errno};
use crate::{Inode, Kind, Status};

/// A file up to this size is kept whole at its first change, so that an undo can give it back beside later work.
/// A larger one that is removed is linked into the journal.
const SMALL_FILE: u64 = 256 << 10;

/// Records are written out once this much has gathered.
const BUFFER: usize = 1 << 20;

/// While a large file is copied, the clock is read after this much.
const PIECE: u64 = 4 << 20;

/// A run of writes to one file is announced again this often.
const ANNOUNCE_EVERY: Duration = Duration::from_secs(IN_FLIGHT_SECONDS as u64 / 2);

pub struct Recorder {
    journal: Arc<Journal>,
    header: Header,
    /// Made at the first change.
    file: Option<(EntryId, File)>,
    /// How much of the file holds.
    length: u64,
    /// The records that are in the tree and not yet in the file.
    buffer: Vec<u8>,
    /// The size of the operation's record at the end of the file, which is not yet in the tree.
    announced: u64,
    /// The item whose change the file's last record announces, and since when.
    in_flight: Option<(ItemId, Instant)>,
    /// Each file that the entry has touched, as it left it.
    known: HashMap<Inode, (ItemId, Status)>,
    pub tree: Tree,
}

impl Recorder {
    pub fn new(journal: Arc<Journal>, header: Header) -> Self {
        Self {
            journal,
            header,
            file: None,
            length: 0,
            buffer: Vec::new(),
            announced: 0,
            in_flight: None,
            known: HashMap::new(),
            tree: Tree::default(),
        }
    }

    /// The item that a file is, if nothing else has touched it since the entry did.
    pub fn as_left(&self, status: &Status) -> Option<ItemId> {
        self.known.get(&status.inode).filter(|(_, left)| left.is_same_version(status)).map(|(id, _)| *id)
    }

    pub fn item_at(&self, path: &Path) -> Option<&Item> {
        self.tree.find(path).map(|id| &self.tree.items[id])
    }

    /// Gives the item for what is at a spot, after noting what it was if the entry hasn't touched it yet.
    pub fn keep(&mut self, spot: &Spot) -> Result<ItemId, Errno> {
        let status = spot.status?;
        if let Some(id) = self.tree.find(&spot.path) {
            let item = &self.tree.items[id];
            let was = item.left.map_or(Kind::Folder, |left| left.kind);
            let is_touched = item.before.is_some() || item.is_made();
            let is_same = match status.kind {
                Kind::Folder => was == Kind::Folder,
                _ => item.left == Some(status.into()) || item.has_same_staged(spot),
            };
            match (is_touched, is_same) {
                (true, true) => return Ok(self.known.entry(status.inode).insert_entry((id, status)).get().0),
                (true, false) => drop(self.push(Record::Superseded { item: id })?),
                (false, _) => {}
            }
        }
        let target = (status.kind == Kind::Link).then(|| spot.link_target()).transpose()?.map(Into::into);
        let before = Before { stamp: status.into(), owner: status.owner, target };
        let id = self.push(Record::Keep { path: spot.path.clone().into(), before })?;
        self.known.insert(status.inode, (id, status));
        Ok(id)
    }

    /// Keeps the old content in a range that is about to be overwritten or cut off.
    pub fn keep_content(&mut self, id: ItemId, mut range: Range<u64>) -> Result<(), Errno> {
        let item = &self.tree.items[id];
        let Some(before) = item.before.as_ref().filter(|before| before.stamp.kind == Kind::File) else {
            return Ok(());
        };
        let size = before.stamp.size;
        if size <= SMALL_FILE && !item.is_successor {
            range = 0..size;
        }
        let offsets = (range.start / BLOCK * BLOCK..range.end.min(size)).step_by(BLOCK as usize);
        let missing: Vec<u64> =
            offsets.filter(|offset| range.start < size && !item.blocks.contains_key(offset)).collect();
        if missing.is_empty() {
            return Ok(());
        } else if self.length + missing.len() as u64 * BLOCK > MAX_SIZE {
            return Err(Errno::FBIG);
        }
        let source = match item.is_present {
            true => self.open_to_read(id)?,
            false => File::open(linked_path(&self.removed_files()?, id)).map_err(errno)?,
        };
        let mut block = vec![0; BLOCK.min(size) as usize];
        for offset in missing {
            let block = &mut block[..BLOCK.min(size - offset) as usize];
            source.read_exact_at(block, offset).map_err(errno)?;
            self.push(Record::Block { item: id, offset, length: block.len() as u32 })?;
            self.buffer.extend_from_slice(block);
            if self.buffer.len() > BUFFER {
                self.flush()?;
            }
        }
        Ok(())
    }

    /// Keeps all of what is about to be removed or replaced.
    pub fn keep_whole(&mut self, spot: &Spot) -> Result<ItemId, Errno> {
        let id = self.keep(spot)?;
        let status = spot.status?;
        let item = &self.tree.items[id];
        let is_worth_linking = status.size > SMALL_FILE && status.links == 1 && !item.has_all_blocks();
        if item.is_made() || status.kind == Kind::File && is_worth_linking && self.link(id, spot).is_ok() {
            return Ok(id);
        }
        self.keep_content(id, 0..u64::MAX).map(|()| id)
    }

    /// Keeps all of what a call outside Cordon may destroy. It copies even a large file, since the call may write to it,
    /// and fails with [`Errno::TIMEDOUT`] at the deadline.
    pub fn keep_at_risk(&mut self, spot: &Spot, fate: Fate, deadline: Instant) -> Result<(), Errno> {
        self.open()?;
        let Status { kind, mode, size, .. } = spot.status?;
        if let Some(item) = self.tree.find(&spot.path).filter(|id| self.tree.items[*id].fate.is_some()) {
            return self.push(Record::Foreseen { item, fate }).map(drop);
        } else if kind == Kind::File && mode & 0o400 == 0 {
            return Err(Errno::ACCESS);
        } else if size > PIECE {
            self.flush()?;
        }
        let (start, item) = (self.length, self.keep(spot)?);
        let copied = (0..size).step_by(PIECE as usize).try_for_each(|offset| {
            let is_in_time = offset == 0 || Instant::now() < deadline;
            if is_in_time { self.keep_content(item, offset..offset + PIECE) } else { Err(Errno::TIMEDOUT) }
        });
        if copied.is_err() && size > PIECE {
            // Half of a large file is of no use, and would push other entries out.
            self.length = start;
            self.drop_unwritten()?;
        }
        copied.and_then(|()| self.push(Record::Foreseen { item, fate }).map(drop))
    }

    /// Writes out all that [`Self::keep_at_risk`] has kept.
    pub fn finish_keeping(&mut self, left_to_git: u64) -> Result<(), Errno> {
        if left_to_git > 0 {
            self.push(Record::LeftToGit { files: left_to_git })?;
        }
        self.flush()
    }

    /// If there is no room for the words, the header's stay.
    pub fn describe(&mut self, what: String) {
        let _ = self.push(Record::Described { what });
    }

    /// Whether the entry has its file.
    pub fn is_open(&self) -> bool {
        self.file.is_some()
    }

    /// It fails if the journal is on another file system.
    fn link(&mut self, id: ItemId, spot: &Spot) -> Result<(), Errno> {
        let folder = self.removed_files()?;
        fs::create_dir_all(&folder).map_err(errno)?;
        rustix::fs::linkat(spot.parent()?, spot.name(), CWD, linked_path(&folder, id), AtFlags::empty())
    }

    /// An item's file may be changed or removed by an owner who has taken away their own right to read it.
    fn open_to_read(&mut self, id: ItemId) -> Result<File, Errno> {
        let spot = Spot::at(self.tree.path(id));
        let mode = spot.status?.mode;
        match spot.open(OFlags::RDONLY, 0) {
            Err(Errno::ACCESS) if mode & 0o400 == 0 => {}
            opened => return opened,
        }
        self.announce_change(id)?;
        spot.set_mode(mode | 0o400)?;
        let opened = spot.open(OFlags::RDONLY, 0);
        spot.set_mode(mode)?;
        self.left(id, spot.look_again().ok());
        opened
    }

    /// Writes the record of a creation, rename or removal. [`Self::confirm`] or [`Self::withdraw`] must follow.
    pub fn announce(&mut self, record: &Record) -> Result<(), Errno> {
        self.open()?;
        let start = self.buffer.len();
        encode(record, &mut self.buffer);
        self.announced = (self.buffer.len() - start) as u64;
        self.flush()
    }

    /// Gives the item that the operation was on.
    pub fn confirm(&mut self, record: &Record) -> ItemId {
        self.tree.apply(record, self.length).expect("the recorder's own records are whole")
    }

    /// Takes the announcement of an operation that failed off the file again, which needs no room on the disk.
    pub fn withdraw(&mut self, kept: Option<ItemId>) {
        self.length -= self.announced;
        if let Some((_, file)) = &self.file {
            let _ = file.set_len(self.length);
        }
        if let Some((id, folder)) = kept.zip(self.removed_files().ok()) {
            let _ = fs::remove_file(linked_path(&folder, id));
        }
    }

    /// Notes that a file is gone, though a descriptor may still reach it.
    pub fn gone(&mut self, id: ItemId, status: &Status) {
        let linked = (status.size > SMALL_FILE).then(|| self.removed_files().ok()).flatten();
        match linked.and_then(|folder| Spot::find(&linked_path(&folder, id)).status.ok()) {
            Some(status) => self.known.insert(status.inode, (id, status)),
            None => self.known.remove(&status.inode),
        };
    }

    pub fn announce_change(&mut self, id: ItemId) -> Result<(), Errno> {
        if self.in_flight.is_some_and(|(item, since)| item == id && since.elapsed() < ANNOUNCE_EVERY) {
            // Only the stamp of the last change is waiting, and this one will replace it.
            self.buffer.clear();
            return Ok(());
        }
        self.push(Record::Change { item: id })?;
        self.flush()?;
        self.in_flight = Some((id, Instant::now()));
        Ok(())
    }

    /// Notes how an operation left an item. It reaches the file with the next record, or at [`Self::settle`].
    pub fn left(&mut self, id: ItemId, status: Option<Status>) {
        let stamp = status.map(Into::into);
        encode(&Record::Left { item: id, stamp }, &mut self.buffer);
        self.tree.items[id].left = stamp;
        self.known.extend(status.map(|status| (status.inode, (id, status))));
    }

    /// Notes what an item has staged, if it is a git index and still as the entry left it.
    pub fn note_staged(&mut self, id: ItemId) {
        let item = &self.tree.items[id];
        if item.position.name != "index" || item.staged.is_some() || !item.is_present {
            return;
        }
        let spot = Spot::at(self.tree.path(id));
        let is_own = repositories::is_index(&spot.path) && spot.status.ok().map(Into::into) == item.left;
        if is_own && let Some(staged) = repositories::staged(&spot) {
            let _ = self.push(Record::Staged { item: id, staged });
        }
    }

    /// Writes what is waiting. If that fails, the last operation counts as having been in flight.
    pub fn settle(&mut self) {
        if !self.buffer.is_empty() {
            let _ = self.flush();
        }
    }

    /// Gives the entry's file, which is still locked, unless nothing was ever recorded.
    pub fn close(mut self) -> (Option<(EntryId, File)>, Tree) {
        (0..self.tree.items.len()).for_each(|id| self.note_staged(id));
        self.settle();
        (self.file, self.tree)
    }

    fn open(&mut self) -> Result<&(EntryId, File), Errno> {
        if self.file.is_none() {
            let mut header = Vec::new();
            encode(&self.header, &mut header);
            self.file = Some(self.journal.create(&header).map_err(errno)?);
            self.length = header.len() as u64;
        }
        Ok(self.file.as_ref().expect("it was just made"))
    }

    fn removed_files(&mut self) -> Result<PathBuf, Errno> {
        let id = self.open()?.0;
        Ok(self.journal.removed_files(id))
    }

    fn push(&mut self, record: Record) -> Result<ItemId, Errno> {
        self.open()?;
        self.in_flight = None;
        encode(&record, &mut self.buffer);
        let end = self.length + self.buffer.len() as u64;
        Ok(self.tree.apply(&record, end).expect("the recorder's own records are whole"))
    }

    fn flush(&mut self) -> Result<(), Errno> {
        self.in_flight = None;
        let Some((_, file)) = &self.file else { return Ok(()) };
        let written = file.write_all_at(&self.buffer, self.length);
        if written.is_ok() {
            self.length += self.buffer.len() as u64;
            self.buffer.clear();
            return Ok(());
        }
        // The run can go on once there is room.
        self.drop_unwritten()?;
        written.map_err(errno)
    }

    /// Drops all after the file's `length`. The tree is ahead of that, so it is read again.
    fn drop_unwritten(&mut self) -> Result<(), Errno> {
        let Some((id, file)) = &self.file else { return Ok(()) };
        self.buffer.clear();
        file.set_len(self.length).map_err(errno)?;
        let entry =
            Entry::read(file.try_clone().map_err(errno)?, self.journal.removed_files(*id)).map_err(errno)?;
        entry.drop_links_to_live_files();
        entry.missing.iter().for_each(|record| encode(record, &mut self.buffer));
        self.length = entry.length;
        self.tree = entry.tree;
        self.known.clear();
        Ok(())
    }
}
