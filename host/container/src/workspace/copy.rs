//! A copy of a granted folder, for a back end that has no overlay.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::changes::Change;
use crate::{Host, scratch};

const MAX_SIZE: u64 = 4 << 30;
const MAX_ENTRIES: usize = 300_000;

pub struct Copied {
    root: PathBuf,
    copy: PathBuf,
    /// By the path in the copy.
    made: BTreeMap<PathBuf, Look>,
    on_disk: u64,
}

/// A file keeps its old time in the copy, so any write changes this.
type Look = Option<(u64, u64, i64, i64)>;

fn look(found: &Metadata) -> Look {
    (!found.is_dir()).then(|| (found.ino(), found.len(), found.mtime(), found.mtime_nsec()))
}

impl Copied {
    /// `cache` holds the copy, and may be inside the root.
    pub fn make(root: &Path, copy: PathBuf, host: &mut dyn Host, cache: &Path) -> Result<Self> {
        let (mut made, mut size, cache) = (BTreeMap::new(), 0, cordon_home::files::resolve(cache));
        let mut waiting = vec![(root.to_owned(), copy.clone())];
        while let Some((from, to)) = waiting.pop() {
            let Ok(found) = from.symlink_metadata() else { continue };
            let is_closed =
                from.file_name().is_some_and(|name| host.may_close(name)) && host.is_closed(&from);
            let mut copy_one = || {
                if found.is_symlink() {
                    symlink(fs::read_link(&from)?, &to)
                } else if is_closed || from == cache || !found.is_dir() && !found.is_file() {
                    super::create_mask(&to)
                } else if found.is_dir() {
                    let names = fs::read_dir(&from)?.flatten().map(|entry| entry.file_name());
                    waiting.extend(names.map(|name| (from.join(&name), to.join(name))));
                    fs::create_dir(&to)
                } else {
                    size += fs::copy(&from, &to)?;
                    File::open(&to)?.set_modified(found.modified()?)
                }
            };
            match copy_one() {
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied && !to.exists() => {
                    super::create_mask(&to)?
                }
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                copied => copied.with_context(|| format!("can't copy {}", from.display()))?,
            }
            made.insert(to.clone(), look(&to.symlink_metadata()?));
            ensure!(
                size <= MAX_SIZE && made.len() <= MAX_ENTRIES,
                "{} has more than {}GiB or {MAX_ENTRIES} files, and this back end copies what a job may write\n  \
                 grant write on a folder inside it instead, or install bubblewrap 0.11 or newer",
                root.display(),
                MAX_SIZE >> 30
            );
        }
        Ok(Self { root: root.into(), on_disk: scratch::size_of(&copy, u64::MAX), copy, made })
    }

    pub fn growth(&self, enough: u64) -> u64 {
        scratch::size_of(&self.copy, self.on_disk + enough).saturating_sub(self.on_disk)
    }

    pub fn changes(&self, changes: &mut Vec<Change>) -> io::Result<()> {
        let on_host = |path: &Path| {
            self.root
                .components()
                .chain(path.components().skip(self.copy.components().count()))
                .collect::<PathBuf>()
        };
        let (mut gone, mut waiting) =
            (self.made.clone(), vec![(self.copy.clone(), self.copy.symlink_metadata()?)]);
        while let Some((path, found)) = waiting.pop() {
            if gone.remove(&path) != Some(look(&found)) {
                changes.push(Change::of(&path, &found, on_host(&path)));
            }
            if found.is_dir() {
                waiting.extend(scratch::open_up(&path)?.into_iter().rev());
            }
        }
        // One by one, from the deepest, so that what the host has added meanwhile stays.
        changes.extend(gone.keys().rev().map(|path| Change::Remove(on_host(path))));
        Ok(())
    }
}
