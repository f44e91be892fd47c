//! Reads a checkout's index, to tell which files git can bring back. It starts no program.

use std::ffi::OsStr;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cordon_home::project;
use gix_index::entry::{Flags, Mode, Stage};
use gix_index::hash::{self, ObjectId};
use rustix::fs::OFlags;

use crate::spot::Spot;
use crate::{Kind, Status, Time};

/// Enough for two million files.
const MAX_INDEX: u64 = 256 << 20;

/// A larger file takes longer to hash than to keep.
const MAX_HASHED: u64 = 16 << 20;

pub struct GitIndex {
    checkout: PathBuf,
    state: gix_index::State,
    written: Time,
}

/// None if it can't be read as an index.
pub fn decode(spot: &Spot) -> Option<gix_index::State> {
    let mut bytes = Vec::with_capacity(spot.status.ok()?.size.min(MAX_INDEX) as usize);
    spot.open(OFlags::RDONLY, 0).ok()?.take(MAX_INDEX).read_to_end(&mut bytes).ok()?;
    let options = gix_index::decode::Options {
        thread_limit: Some(1),
        alloc_limit_bytes: Some(MAX_INDEX as usize),
        ..Default::default()
    };
    let time = std::time::UNIX_EPOCH.into();
    Some(gix_index::State::from_bytes(&bytes, time, hash::Kind::Sha1, options).ok()?.0)
}

impl GitIndex {
    pub fn of(checkout: &Path) -> Option<Self> {
        let spot = Spot::at(project::git_folder(checkout)?.join("index"));
        Some(Self { checkout: checkout.into(), written: spot.status.ok()?.modified, state: decode(&spot)? })
    }

    /// Whether git has a file's content as it is now.
    pub fn has(&self, path: &Path, status: &Status) -> bool {
        // Comparing bytes is several times quicker than comparing a path's parts.
        let inside = path.as_os_str().as_bytes().strip_prefix(self.checkout.as_os_str().as_bytes());
        let inside = inside.and_then(|inside| inside.strip_prefix(b"/"));
        let Some(entry) = inside.and_then(|inside| self.state.entry_by_path(inside.into())) else {
            return false;
        };
        if entry.stage() != Stage::Unconflicted || entry.flags.contains(Flags::INTENT_TO_ADD) {
            return false;
        }
        let (noted, modified) = (entry.stat, status.modified);
        let looks_unchanged = (noted.size, noted.mtime.secs, noted.mtime.nsecs)
            == (status.size as u32, modified.seconds as u32, modified.nanoseconds);
        // A file that is as new as the index may have changed again within the same tick of the clock.
        looks_unchanged && modified < self.written || blob_id(path, status) == Some(entry.id)
    }

    pub fn submodules(&self) -> impl Iterator<Item = PathBuf> {
        let links = self.state.entries().iter().filter(|entry| entry.mode == Mode::COMMIT);
        links.map(|entry| self.checkout.join(OsStr::from_bytes(entry.path(&self.state))))
    }
}

fn blob_id(path: &Path, status: &Status) -> Option<ObjectId> {
    (status.kind == Kind::File && status.size <= MAX_HASHED).then_some(())?;
    let mut blob = format!("blob {}\0", status.size).into_bytes();
    Spot::at(path.into()).open(OFlags::RDONLY, 0).ok()?.take(MAX_HASHED + 1).read_to_end(&mut blob).ok()?;
    let mut hasher = hash::hasher(hash::Kind::Sha1);
    hasher.update(&blob);
    hasher.try_finalize().ok()
}
