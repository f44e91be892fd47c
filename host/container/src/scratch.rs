//! Folders that a job has written, in which anything may have any mode.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::UNIX_EPOCH;

use anyhow::Result;
use cordon_home::files;
pub use cordon_home::files::remove_tree;

const RUNS: &str = "runs";

/// What each name takes on the disk, at the least.
pub const ENTRY_COST: u64 = 4096;

/// One run's own folder.
pub struct Scratch(pub PathBuf);

impl Scratch {
    pub fn new(cache: &Path) -> Result<Self> {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        // After a reboot a daemon may have the id of the one whose folders are still being swept.
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let count = COUNT.fetch_add(1, Ordering::Relaxed);
        let path = cache.join(RUNS).join(format!("{now:x}-{}-{count}", std::process::id()));
        files::create_private_folder(&path)?;
        Ok(Self(files::resolve(&path)))
    }

    /// Deletes what an earlier daemon left.
    pub fn sweep(cache: &Path) {
        let left: Vec<_> = files::entries(&cache.join(RUNS)).collect();
        if !left.is_empty() {
            std::thread::spawn(move || left.iter().for_each(|entry| drop(remove_tree(&entry.path()))));
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = remove_tree(&self.0);
    }
}

/// Measures a folder without changing it, so a job may be running. It stops counting past `enough`.
pub fn size_of(folder: &Path, enough: u64) -> u64 {
    let mut size = 0;
    let mut waiting = vec![folder.to_owned()];
    while let Some(folder) = waiting.pop().filter(|_| size <= enough) {
        for entry in files::entries(&folder) {
            let Ok(found) = entry.metadata() else { continue };
            size += (found.blocks() * 512).max(ENTRY_COST);
            waiting.extend(found.is_dir().then(|| entry.path()));
        }
    }
    size
}
