//! The journal's folder: one file for each entry, whose name gives its time and its state.
//!
//! Whoever is writing or undoing an entry holds a lock on its file, so processes can share the folder. A change of state
//! is a rename, which a full disk doesn't stop.

use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant, UNIX_EPOCH};

use cordon_home::files::{create_private_folder, remove_tree};

use super::entry::{Entry, read_header};
use super::record::Header;
use super::{Journal, MAX_AGE, MAX_SIZE, foreseen};

/// Old entries are looked for after this much has been added, or this long has passed.
const PRUNE_AFTER_BYTES: u64 = 64 << 20;
const PRUNE_AFTER: Duration = Duration::from_secs(3600);

/// The least that a file takes on the disk.
const BLOCK: u64 = 4096;

/// The microseconds since 1970 at which an entry began. It is written in base 36.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntryId(u64);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum State {
    /// It is being written, or its process was killed.
    Open,
    Done,
    /// An undo of which some step failed.
    Partial,
    /// It was stopped, and rolled back as far as that was possible.
    Stopped,
}

const ENDINGS: [(State, &str); 4] =
    [(State::Open, "open"), (State::Done, "done"), (State::Partial, "partial"), (State::Stopped, "stopped")];

impl EntryId {
    pub fn time(self) -> jiff::Timestamp {
        jiff::Timestamp::from_microsecond(self.0 as i64).unwrap_or_default()
    }

    pub fn age(self) -> Duration {
        UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(Duration::from_micros(self.0))
    }
}

impl std::fmt::Display for EntryId {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let rests = std::iter::successors(Some(self.0), |rest| Some(rest / 36).filter(|rest| *rest > 0));
        let digits: Vec<char> = rests.filter_map(|rest| char::from_digit((rest % 36) as u32, 36)).collect();
        f.write_str(&digits.iter().rev().collect::<String>())
    }
}

impl FromStr for EntryId {
    type Err = std::num::ParseIntError;

    fn from_str(id: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(id, 36).map(Self)
    }
}

impl Journal {
    fn path(&self, id: EntryId, state: State) -> PathBuf {
        let ending = ENDINGS.iter().find(|(known, _)| *known == state).map_or("", |(_, ending)| ending);
        self.folder.join(format!("{id}.{ending}"))
    }

    pub(super) fn removed_files(&self, id: EntryId) -> PathBuf {
        self.folder.join(format!("{id}.removed"))
    }

    /// Every entry, with the newest first.
    pub(super) fn entries(&self) -> Vec<(EntryId, State)> {
        let parse = |file: fs::DirEntry| {
            let name = file.file_name();
            let (id, ending) = name.to_str()?.split_once('.')?;
            Some((id.parse().ok()?, ENDINGS.iter().find(|(_, known)| *known == ending)?.0))
        };
        let mut entries: Vec<_> =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(parse).collect();
        entries.sort_by_key(|(id, _)| std::cmp::Reverse(*id));
        entries
    }

    /// Makes an entry's file, locked and with its header in it.
    pub(super) fn create(&self, header: &[u8]) -> io::Result<(EntryId, File)> {
        let mut has_made_folder = false;
        loop {
            let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64;
            let last = self.last_id.fetch_update(Relaxed, Relaxed, |last| Some(now.max(last + 1)));
            let id = EntryId(now.max(last.unwrap_or(now) + 1));
            let path = self.path(id, State::Open);
            match File::options().read(true).write(true).create_new(true).mode(0o600).open(&path) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) if error.kind() == io::ErrorKind::NotFound && !has_made_folder => {
                    has_made_folder = true;
                    create_private_folder(&self.folder)
                        .map_err(|error| error.downcast().unwrap_or_else(io::Error::other))?;
                }
                created => {
                    let mut file = created?;
                    let written = file.lock().and_then(|()| file.write_all(header));
                    return written.map(|()| (id, file)).inspect_err(|_| drop(fs::remove_file(&path)));
                }
            }
        }
    }

    pub(super) fn header(&self, id: EntryId, state: State) -> io::Result<Header> {
        Ok(read_header(&mut BufReader::with_capacity(1024, File::open(self.path(id, state))?))?.0)
    }

    pub(super) fn read(&self, id: EntryId, state: State) -> io::Result<Entry> {
        let mut entry = Entry::read(File::open(self.path(id, state))?, self.removed_files(id))?;
        foreseen::compare_with_disk(&mut entry.tree, id);
        Ok(entry)
    }

    /// Gives the entry's file unless another holds it.
    pub(super) fn lock(&self, id: EntryId, state: State) -> Option<File> {
        let path = self.path(id, state);
        let file = File::options().read(true).write(true).open(&path).ok()?;
        // Its writer may have finished it between the opening and the lock.
        (file.try_lock().is_ok() && path.exists()).then_some(file)
    }

    pub(super) fn close(&self, id: EntryId, file: &File, state: State) {
        if let Err(error) = fs::rename(self.path(id, State::Open), self.path(id, state)) {
            tracing::error!("can't close the journal's entry {id}: {error}");
        }
        let size = file.metadata().map_or(0, |file| file.len().max(BLOCK)) + self.size_of_removed(id);
        let (added, since) = &mut *self.unpruned.lock();
        *added += size;
        if *added > PRUNE_AFTER_BYTES || since.elapsed() > PRUNE_AFTER {
            (*added, *since) = (0, Instant::now());
            self.prune();
        }
    }

    pub(super) fn delete(&self, id: EntryId, state: State) {
        let _ = remove_tree(&self.removed_files(id));
        let _ = fs::remove_file(self.path(id, state));
    }

    /// Deletes what is too old, and then the oldest while there is too much. The newest entry may have any size.
    pub fn prune(&self) {
        let mut size = 0;
        for (index, (id, state)) in
            self.entries().into_iter().filter(|(_, state)| *state != State::Open).enumerate()
        {
            size += self.path(id, state).metadata().map_or(0, |file| file.len().max(BLOCK))
                + self.size_of_removed(id);
            if id.age() > MAX_AGE || size > MAX_SIZE && index > 0 {
                self.delete(id, state);
            }
        }
    }

    fn size_of_removed(&self, id: EntryId) -> u64 {
        let files = fs::read_dir(self.removed_files(id)).into_iter().flatten().flatten();
        files.filter_map(|file| file.metadata().ok()).map(|file| file.len()).sum()
    }
}
