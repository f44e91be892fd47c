//! SQLite's `-shm` file, which every process that has the database open maps into memory.
//!
//! A program in the view maps the kernel's copy of each page, and not the page that the host's programs map. SQLite reads
//! and writes that memory only between taking and giving up a lock, so the two are brought together at those moments. Both
//! sides may have changed one page by then, so only the bytes that the job changed are written.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::sync::Arc;

use cordon_files::{OpenFile, Result, Session};

pub const ENDING: &str = "-shm";

const MAGIC: &[u8; 16] = b"SQLite format 3\0";

const SMALLEST_PAGE: u64 = 512;

/// The flags that SQLite opens a database with, and those that it never adds to them.
const OPENING: i32 = libc::O_RDWR | libc::O_NOFOLLOW;
const OPENING_MASK: i32 = OPENING | libc::O_ACCMODE | libc::O_EXCL | libc::O_TRUNC;

/// Enough for a log of 8 million pages. Past it, whole pages are written.
const MAX_SIZE: usize = 64 << 20;

#[derive(Default)]
pub struct SharedMemory {
    /// The content as the kernel last had it from here.
    served: Vec<u8>,
    /// The bytes that the job has changed since, by offset.
    changed: BTreeMap<u64, u8>,
    file: Option<Arc<OpenFile>>,
}

pub fn is_named(name: &OsStr) -> bool {
    name.as_encoded_bytes().ends_with(ENDING.as_bytes())
}

/// Whether a file that was opened with these flags is a database or its log, which must be read past the kernel's caches.
/// The kernel drops a file's new size if it hears of another change while it asks, and SQLite would take the short read
/// for damage.
pub fn is_database(name: &OsStr, file: &OpenFile, flags: i32) -> bool {
    let mut start = [0; MAGIC.len()];
    match file.opened_as.size {
        _ if name.as_encoded_bytes().ends_with(b"-wal") => true,
        // A new database is still empty, and only the way that SQLite opens it gives it away.
        0 => !is_named(name) && flags & OPENING_MASK == OPENING,
        size => size % SMALLEST_PAGE == 0 && file.read_at(&mut start, 0).is_ok() && start == *MAGIC,
    }
}

impl SharedMemory {
    /// Takes what was just read from the host, and puts the job's own changes over it.
    pub fn serve(&mut self, bytes: &mut [u8], offset: u64) {
        for (at, byte) in self.changed.range(offset..offset + bytes.len() as u64) {
            bytes[(at - offset) as usize] = *byte;
        }
        self.remember(bytes, offset);
    }

    /// Takes pages that the kernel writes back.
    pub fn take(&mut self, file: &Arc<OpenFile>, bytes: &[u8], offset: u64) {
        let changed = (offset..).zip(bytes.iter().copied());
        self.changed.extend(changed.filter(|(at, byte)| self.served.get(*at as usize) != Some(byte)));
        self.remember(bytes, offset);
        self.file = Some(Arc::clone(file));
    }

    /// Writes the job's changes to the host, from the end to the start. Readers there take no lock for the header, which
    /// must so come last.
    pub fn write_back(&mut self, session: &Session) -> Result<()> {
        let Some(file) = self.file.take() else { return Ok(()) };
        let changed: Vec<(u64, u8)> = std::mem::take(&mut self.changed).into_iter().collect();
        for run in changed.chunk_by(|a, b| a.0 + 1 == b.0).rev() {
            let bytes: Vec<u8> = run.iter().map(|(_, byte)| *byte).collect();
            session.write(&file, &bytes, Some(run[0].0))?;
        }
        Ok(())
    }

    /// No transaction changes this much, so the file is not SQLite's after all.
    pub fn is_full(&self) -> bool {
        self.changed.len() > MAX_SIZE / 64
    }

    fn remember(&mut self, bytes: &[u8], offset: u64) {
        let range = offset as usize..(offset as usize).saturating_add(bytes.len());
        if range.end <= MAX_SIZE {
            self.served.resize(self.served.len().max(range.end), 0);
            self.served[range].copy_from_slice(bytes);
        }
    }
}
