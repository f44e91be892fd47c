//! Reading an entry, also one that a kill has cut short.

use std::fs::{self, File};
use std::io::{self, BufReader, Seek};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use super::record::{BLOCK, FORMAT, Header, Record, decode};
use super::tree::{ItemId, Tree};
use crate::spot::Spot;
use crate::{Kind, Status};

/// An operation begins within this many seconds of the record that announces it.
pub const IN_FLIGHT_SECONDS: i64 = 2;

pub struct Entry {
    pub header: Header,
    pub tree: Tree,
    pub file: File,
    /// Up to the end of the last record that holds.
    pub length: u64,
    /// The record that a kill kept from following the last operation.
    pub missing: Option<Record>,
    /// The folder for the large files that the entry removed, which are linked there and not copied.
    pub removed_files: PathBuf,
}

pub fn read_header(file: &mut impl io::Read) -> io::Result<(Header, u64)> {
    let header = decode::<Header>(file).filter(|(header, _)| header.format == FORMAT);
    header.ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "it is damaged, or from a newer Cordon"))
}

impl Entry {
    pub fn read(file: File, removed_files: PathBuf) -> io::Result<Self> {
        let status = Status::of(&file)?;
        let mut reader = BufReader::new(file.try_clone()?);
        reader.rewind()?;
        let (header, length) = read_header(&mut reader)?;
        let mut entry = Self { header, tree: Tree::default(), file, length, missing: None, removed_files };
        let mut next = decode::<Record>(&mut reader);
        while let Some((record, size)) = next {
            let content = if let Record::Block { length, .. } = record { length.into() } else { 0 };
            let end = entry.length + size;
            reader.seek_relative(content as i64)?;
            next = decode(&mut reader);
            if end + content > status.size || next.is_none() && !entry.has_happened(&record) {
                break;
            }
            let Some(item) = entry.tree.apply(&record, end) else { break };
            entry.length = end + content;
            if next.is_none() {
                entry.complete(&record, item, status.modified.seconds);
            }
        }
        Ok(entry)
    }

    /// Asks the disk about the last record.
    fn has_happened(&self, record: &Record) -> bool {
        let exists = |path: PathBuf| Spot::at(path).status.is_ok();
        match record {
            Record::Create { path } => exists(path.into()),
            Record::Rename { item, .. } | Record::Remove { item } => {
                *item < self.tree.items.len() && !exists(self.tree.path(*item))
            }
            _ => true,
        }
    }

    /// What the last operation left is the entry's own, unless it has changed well after the operation was announced.
    fn complete(&mut self, record: &Record, item: ItemId, announced: i64) {
        let stamp = match record {
            Record::Create { .. } | Record::Change { .. } => Spot::at(self.tree.path(item))
                .status
                .ok()
                .filter(|now| {
                    now.kind == Kind::Folder || now.changed.seconds <= announced + IN_FLIGHT_SECONDS
                })
                .map(Into::into),
            Record::Rename { .. } | Record::Remove { .. } => self.tree.items[item].left,
            _ => return,
        };
        self.tree.items[item].left = stamp;
        self.missing = Some(Record::Left { item, stamp });
    }

    /// The removed file itself, if it was linked.
    pub fn linked(&self, id: ItemId) -> Option<PathBuf> {
        let item = &self.tree.items[id];
        let may_be_linked = !item.is_present && !item.is_made();
        may_be_linked.then(|| linked_path(&self.removed_files, id)).filter(|path| path.exists())
    }

    /// Whether what an item was can be made again with nothing but the entry.
    pub fn has_whole(&self, id: ItemId) -> bool {
        self.tree.items[id].has_all_blocks() || self.linked(id).is_some()
    }

    /// The content that a file had, block by block, each with its offset. Blocks that were not kept are read from
    /// `rest`, and left out if there is none.
    pub fn content<'a>(
        &'a self,
        id: ItemId,
        rest: Option<&'a File>,
    ) -> impl Iterator<Item = io::Result<(u64, Vec<u8>)>> + 'a {
        let item = &self.tree.items[id];
        let size = item.before.as_ref().map_or(0, |before| before.stamp.size);
        (0..size).step_by(BLOCK as usize).filter_map(move |offset| {
            let (file, at, length) = match item.blocks.get(&offset) {
                Some(&(at, length)) => (&self.file, at, length.into()),
                None => (rest?, offset, BLOCK.min(size - offset)),
            };
            let mut block = vec![0; length as usize];
            Some(file.read_exact_at(&mut block, at).map(|()| (offset, block)))
        })
    }

    /// Drops each link to a file that is still, or again, in its place. A second name would make it unwritable.
    pub fn drop_links_to_live_files(&self) {
        for linked in fs::read_dir(&self.removed_files).into_iter().flatten().flatten() {
            if Spot::find(&linked.path()).status.is_ok_and(|status| status.links > 1) {
                let _ = fs::remove_file(linked.path());
            }
        }
    }
}

pub fn linked_path(removed_files: &Path, id: ItemId) -> PathBuf {
    removed_files.join(id.to_string())
}
