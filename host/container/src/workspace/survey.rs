//! Finds what a job must not read below a granted folder.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Result, ensure};
use cordon_home::files::Stamp;
use parking_lot::Mutex;

use crate::Host;

const MAX_ENTRIES: usize = 2_000_000;

/// In all remembered folders.
const MAX_REMEMBERED: usize = 200_000;

/// A folder that changed more lately than this may change again without its stamp doing so.
const SETTLED: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Found {
    pub closed: Vec<PathBuf>,
    /// Sockets, pipes and devices.
    pub special: Vec<PathBuf>,
}

type Listing = Arc<Vec<(OsString, fs::FileType)>>;

/// Remembers folders' listings, so that a second look at a project costs one `stat` for each folder.
#[derive(Default)]
pub struct Surveys(Mutex<Remembered>);

#[derive(Default)]
struct Remembered {
    listings: HashMap<PathBuf, (Stamp, Listing)>,
    entries: usize,
}

impl Surveys {
    pub fn closed_below(&self, root: &Path, host: &mut dyn Host) -> Result<Found> {
        let (mut found, mut waiting, mut seen) =
            (Found::default(), Vec::from_iter(root.is_dir().then(|| root.to_owned())), 0);
        while let Some(folder) = waiting.pop() {
            // What is in a folder that can't be listed may still be opened by name.
            let Some(listing) = self.list(&folder) else {
                found.closed.extend((folder != root && folder.exists()).then_some(folder));
                continue;
            };
            seen += listing.len();
            ensure!(
                seen <= MAX_ENTRIES,
                "{} has too many files to look through for secrets\n  grant folders inside it instead",
                root.display()
            );
            // Where a link leads is judged at its own place.
            for (name, kind) in listing.iter().filter(|(_, kind)| !kind.is_symlink()) {
                if !kind.is_file() && !kind.is_dir() {
                    found.special.push(folder.join(name));
                } else if host.may_close(name) && host.is_closed(&folder.join(name)) {
                    found.closed.push(folder.join(name));
                } else if kind.is_dir() && !(name == "objects" && folder.ends_with(".git")) {
                    waiting.push(folder.join(name));
                }
            }
        }
        Ok(found)
    }

    fn list(&self, folder: &Path) -> Option<Listing> {
        let stamp = Stamp::of(folder);
        if let Some((_, listing)) = self.0.lock().listings.get(folder).filter(|(known, _)| *known == stamp) {
            return Some(listing.clone());
        }
        let entry = |entry: std::io::Result<fs::DirEntry>| {
            entry.and_then(|entry| Ok((entry.file_name(), entry.file_type()?)))
        };
        let listing: Listing =
            Arc::new(fs::read_dir(folder).ok()?.map(entry).collect::<Result<_, _>>().ok()?);
        if stamp.is_from_before(SystemTime::now() - SETTLED) {
            let mut remembered = self.0.lock();
            if remembered.entries + listing.len() > MAX_REMEMBERED {
                *remembered = Remembered::default();
            }
            remembered.entries += 1 + listing.len();
            remembered.listings.insert(folder.into(), (stamp, listing.clone()));
        }
        Some(listing)
    }
}
