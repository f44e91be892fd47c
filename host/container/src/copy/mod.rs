//! A copy of all that a strict job may see, for where no live view can be had.
//!
//! The copy is kept between runs, and only what has changed is copied again. The job's changes reach the host when it
//! exits, and a server's also when it answers. They pass the gate, and either all of them or none.

mod apply;
mod in_use;
mod sync;
mod tree;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::{self, File};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use cordon_files::{Kind, Status, Time};
use cordon_home::files::{create_private_folder, open_private, remove_tree, resolve};
use cordon_policy::{ExtensionName, Limit, Limits};
use cordon_protocol::Digest;
use serde::{Deserialize, Serialize};

pub use self::in_use::{CopyInUse, HandOver};
use self::tree::Tree;
use crate::job::{Bind, Gated};
use crate::roots;

const COPIES: &str = "copies";
const LOCK: &str = "lock";
const MANIFEST: &str = "manifest";

/// A copy that has not been used for this long is deleted when the daemon starts.
const KEPT_FOR: Duration = Duration::from_secs(7 * 24 * 3600);

/// Longer than a tick of the clock that stamps files.
const SETTLED: Duration = Duration::from_millis(20);

pub struct WorkingCopy {
    gated: Gated,
    /// The folder that holds the tree, the manifest and the lock.
    folder: PathBuf,
    tree: Tree,
    /// The folder of all copies, which may be inside a granted one.
    cache: PathBuf,
    roots: Vec<PathBuf>,
    /// What was copied, by the path that the job knows.
    manifest: BTreeMap<PathBuf, ManifestEntry>,
    /// Whether the job is alive, and so may change the copy at any moment.
    is_in_use: bool,
    _lock: File,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
struct ManifestEntry {
    host: Version,
    copy: Version,
    /// When the copy's file came to be.
    born: Option<Time>,
    /// The job may not read the file, and has an empty one in its place.
    is_hidden: bool,
    /// The file was changed so shortly before it was copied that it could change again and keep its version.
    is_unsettled: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
struct Version {
    kind: Kind,
    inode: u64,
    mode: u32,
    size: u64,
    modified: Time,
    changed: Time,
}

impl From<Status> for Version {
    fn from(Status { kind, inode, mode, size, modified, changed, .. }: Status) -> Self {
        Self { kind, inode: inode.1, mode, size, modified, changed }
    }
}

impl WorkingCopy {
    /// Takes a copy that no other run is using.
    fn acquire(cache: &Path, user: &Path, gated: Gated) -> Result<Self> {
        let rights = gated.session.rights();
        let key = Digest::of(format!("{:?}", (&rights.source, &rights.checkout))).short();
        let copies = resolve(cache).join(COPIES).join(rights.gate.extension().as_str());
        let mut number = 0;
        let (folder, lock) = loop {
            let folder = copies.join(format!("{key}-{number}"));
            create_private_folder(&folder)?;
            let lock = open_private(&folder.join(LOCK))?;
            match lock.try_lock() {
                Err(fs::TryLockError::WouldBlock) => number += 1,
                locked => break (folder, locked.map(|()| lock)?),
            }
        };
        let stored = fs::read(folder.join(MANIFEST)).unwrap_or_default();
        let stored: Vec<(OsString, ManifestEntry)> = postcard::from_bytes(&stored).unwrap_or_default();
        Ok(Self {
            manifest: stored.into_iter().map(|(path, copied)| (path.into(), copied)).collect(),
            roots: roots::of(&gated.session, user, false),
            tree: Tree::open(folder.join("tree"))?,
            cache: resolve(cache),
            is_in_use: false,
            _lock: lock,
            gated,
            folder,
        })
    }

    pub fn binds(&self) -> Vec<Bind> {
        roots::binds(&self.roots, &self.tree.path)
    }

    /// The tree, and the size past which the job has surely written too much.
    pub fn size_allowed(&self, limits: &Limits) -> (PathBuf, u64) {
        let copied: u64 =
            self.manifest.values().map(|copied| copied.copy.size + 2 * crate::scratch::ENTRY_COST).sum();
        (self.tree.path.clone(), copied + limits.get(Limit::Write) + limits.get(Limit::Home))
    }

    /// The known paths at and below one.
    fn below(&self, path: &Path) -> Vec<PathBuf> {
        let from_there = self.manifest.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
        from_there.map(|(inner, _)| inner.clone()).take_while(|inner| inner.starts_with(path)).collect()
    }

    /// Without the manifest, everything is only copied again.
    fn save(&self) {
        let entries: Vec<_> = self.manifest.iter().map(|(path, copied)| (path.as_os_str(), copied)).collect();
        let _ = fs::write(self.folder.join(MANIFEST), postcard::to_stdvec(&entries).unwrap_or_default());
    }
}

/// Deletes an extension's copies, or with none named, all that have not been used lately.
pub fn sweep(cache: &Path, extension: Option<&ExtensionName>) {
    let entries = |folder: PathBuf| cordon_home::files::entries(&folder).map(|entry| entry.path());
    let is_old = |copy: &PathBuf| {
        let used =
            copy.join(MANIFEST).metadata().or_else(|_| copy.metadata()).and_then(|found| found.modified());
        used.is_ok_and(|used| used.elapsed().is_ok_and(|age| age > KEPT_FOR))
    };
    let unwanted: Vec<PathBuf> = match extension {
        Some(name) => entries(cache.join(COPIES).join(name.as_str())).collect(),
        None => entries(cache.join(COPIES)).flat_map(entries).filter(is_old).collect(),
    };
    if !unwanted.is_empty() {
        std::thread::spawn(move || {
            for copy in unwanted {
                let lock = open_private(&copy.join(LOCK)).ok().filter(|lock| lock.try_lock().is_ok());
                let _ = lock.map(|_held| remove_tree(&copy));
            }
        });
    }
}
