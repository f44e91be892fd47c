//! Remembers across runs what an extension made itself, since some rules are looser there.
//!
//! The file has one [`Mark`] after another, framed as the journal's records are. Losing it only makes the rules stricter.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::path::{Path, PathBuf};

use cordon_home::files::{create_private_folder, open_private};
use serde::{Deserialize, Serialize};

use crate::journal::{decode, encode};
use crate::{Status, Time};

/// Past this many, the oldest are forgotten.
const MAX_MARKS: usize = 20_000;

#[derive(Debug, Clone, Serialize, Deserialize)]
enum Mark {
    /// The time of birth tells it from a later file that gets the same inode. A file system that keeps none gives none.
    Made { path: OsString, inode: u64, born: Option<Time>, modified: Time },
    /// An executable file was here until the extension moved its folder. Nothing else may take its place.
    Vacated { path: OsString, inode: u64 },
}

#[derive(Default)]
pub struct MadeFiles {
    file: PathBuf,
    /// By inode.
    made: HashMap<u64, Mark>,
    vacated: BTreeMap<PathBuf, u64>,
    /// Those of this run.
    added: Vec<Mark>,
}

impl MadeFiles {
    pub fn read(file: PathBuf) -> Self {
        let mut known = Self { file, ..Self::default() };
        for mark in File::open(&known.file).map(|file| read_marks(&file)).unwrap_or_default() {
            known.insert(mark);
        }
        known
    }

    pub fn is_empty(&self) -> bool {
        self.made.is_empty()
    }

    /// When the extension last changed what is at a path, if it made that.
    pub fn last_change(&self, path: &Path, status: &Status) -> Option<Time> {
        let Mark::Made { path: first_path, born, modified, .. } = self.made.get(&status.inode.1)? else {
            return None;
        };
        (*born == birth(path) && (born.is_some() || path == first_path)).then_some(*modified)
    }

    pub fn add(&mut self, path: &Path, status: &Status) {
        let mark = Mark::Made {
            path: path.into(),
            inode: status.inode.1,
            born: birth(path),
            modified: status.modified,
        };
        self.added.push(mark.clone());
        self.insert(mark);
    }

    pub fn vacate(&mut self, path: &Path, status: &Status) {
        let mark = Mark::Vacated { path: path.into(), inode: status.inode.1 };
        self.added.push(mark.clone());
        self.insert(mark);
    }

    /// Whether putting something at a path would stand in for an executable file that the extension moved away.
    pub fn would_stand_in(&self, path: &Path, incoming: Option<&Status>, is_link: bool) -> bool {
        let first = self
            .vacated
            .range::<Path, _>((std::ops::Bound::Included(path), std::ops::Bound::Unbounded))
            .next();
        first.is_some_and(|(vacated, inode)| match vacated == path {
            true => incoming.is_none_or(|status| status.inode.1 != *inode),
            false => is_link && vacated.starts_with(path),
        })
    }

    /// Adds this run's marks to the file, and drops those that no longer hold.
    pub fn save(&mut self) -> io::Result<()> {
        self.added.retain(Mark::holds);
        if self.added.is_empty() {
            return Ok(());
        }
        self.file.parent().map(create_private_folder).transpose().map_err(io::Error::other)?;
        let turn = open_private(&self.file.with_extension("lock")).map_err(io::Error::other)?;
        turn.lock()?;
        let mut marks = File::open(&self.file).map(|file| read_marks(&file)).unwrap_or_default();
        marks.retain(Mark::holds);
        marks.append(&mut self.added);
        let mut seen = std::collections::HashSet::new();
        let mut kept: Vec<&Mark> =
            marks.iter().rev().filter(|mark| seen.insert(mark.path())).take(MAX_MARKS).collect();
        kept.reverse();
        let mut content = Vec::new();
        kept.into_iter().for_each(|mark| encode(mark, &mut content));
        let new = self.file.with_extension("new");
        File::create(&new)?.write_all(&content)?;
        fs::rename(new, &self.file)
    }

    fn insert(&mut self, mark: Mark) {
        match mark {
            Mark::Made { inode, .. } => drop(self.made.insert(inode, mark)),
            Mark::Vacated { path, inode } => drop(self.vacated.insert(path.into(), inode)),
        }
    }
}

impl Mark {
    fn path(&self) -> &Path {
        let (Self::Made { path, .. } | Self::Vacated { path, .. }) = self;
        Path::new(path)
    }

    fn holds(&self) -> bool {
        use std::os::unix::fs::MetadataExt;
        match (self, self.path().symlink_metadata()) {
            (Self::Made { inode, .. }, found) => found.is_ok_and(|found| found.ino() == *inode),
            (Self::Vacated { .. }, found) => found.is_err(),
        }
    }
}

fn read_marks(file: &File) -> Vec<Mark> {
    let mut reader = BufReader::new(file);
    std::iter::from_fn(|| Some(decode(&mut reader)?.0)).collect()
}

fn birth(path: &Path) -> Option<Time> {
    Some(path.symlink_metadata().ok()?.created().ok()?.into())
}
