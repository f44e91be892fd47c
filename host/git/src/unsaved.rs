//! The files of a checkout that git could not bring back.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::Repository;
use crate::status::SUBMODULES;

/// Each of its entries is two letters, a space and a path.
const STATUS: [&str; 5] = ["status", "--porcelain", "-z", "--no-renames", SUBMODULES];

#[derive(Debug, Clone, Copy)]
pub enum Unsaved {
    /// Tracked files that differ from the last commit, staged or not.
    Edits,
    Untracked,
    UntrackedAndIgnored,
}

impl Repository {
    /// The absolute paths of one kind at or below a path. A folder in which git tracks nothing is one path.
    pub fn unsaved(&self, path: &Path, kind: Unsaved) -> Result<Vec<PathBuf>> {
        let inside = Path::new(".").join(path.strip_prefix(&self.checkout.folder)?);
        let inside = inside.to_str().context("its name is not UTF-8")?;
        let (command, path_start): (&[&str], _) = match kind {
            Unsaved::Edits => (&[&STATUS[..], &["--untracked-files=no"]].concat(), 3),
            Unsaved::Untracked => (&["ls-files", "-z", "--others", "--directory", "--exclude-standard"], 0),
            Unsaved::UntrackedAndIgnored => (&["ls-files", "-z", "--others", "--directory"], 0),
        };
        let printed = self.ask(&[command, &["--", inside]].concat())?;
        ensure!(!printed.is_cut, "git lists too many files there");
        let paths = printed.bytes.split(|byte| *byte == 0).filter(|entry| entry.len() > path_start);
        let absolute = |entry: &[u8]| self.checkout.folder.join(OsStr::from_bytes(&entry[path_start..]));
        Ok(paths.map(|entry| absolute(entry).components().collect()).collect())
    }

    /// Whether it has edits, or files that git neither tracks nor ignores.
    pub fn has_uncommitted_work(&self) -> Result<bool> {
        Ok(!self.ask(&[&STATUS[..], &["--untracked-files=normal"]].concat())?.bytes.is_empty())
    }
}
