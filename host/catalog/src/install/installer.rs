//! Holds what is on its way to being installed.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use cordon_policy::Capability;
use cordon_protocol::Result;
use cordon_protocol::install::Staged;
use cordon_protocol::skill::Review;
use parking_lot::Mutex;

use super::candidate::Candidate;
use super::host::Host;
use crate::catalog::Catalog;
use crate::fetch::DOWNLOADS;
use crate::fetch::download::FilesDownload;
use crate::package::PackageStore;
use crate::skills::SkillFolders;

/// A client that is killed at the consent screen leaves its packages staged, until they are this many or this old.
const MAX_STAGED: usize = 4096;
const MAX_WAIT: Duration = Duration::from_secs(24 * 60 * 60);

/// Methods that are not `async` may wait for the disk.
pub struct Installer {
    pub(super) catalog: Arc<Catalog>,
    pub(super) skills: Arc<SkillFolders>,
    pub(super) host: Box<dyn Host>,
    pub(super) staged: Mutex<BTreeMap<u64, Candidate>>,
    /// The source from which the owner is picking skills, with its id.
    pub(super) awaiting_choice: Mutex<Option<(u64, FilesDownload)>>,
}

impl Installer {
    pub fn new(catalog: Arc<Catalog>, skills: Arc<SkillFolders>, host: Box<dyn Host>) -> Arc<Self> {
        let _ = std::fs::remove_dir_all(catalog.home.cache.join(DOWNLOADS));
        Arc::new(Self { catalog, skills, host, staged: Mutex::default(), awaiting_choice: Mutex::default() })
    }

    /// Keeps a candidate until the owner answers, and describes it for the consent screen.
    pub(super) fn hold(&self, candidate: Candidate, review: Option<Review>) -> Result<Staged> {
        let set = self.catalog.installed()?;
        let preview = candidate.preview(&set)?;
        let replaces = set.extensions.get(preview.name()).is_some_and(|earlier| earlier.consent.is_some());
        let extension = preview.describe();
        // Most scripts make files, but none says so. Writing is suggested once, and not at each update.
        let writing: Capability = "write:project".parse()?;
        let is_known = extension.capabilities.iter().any(|state| state.capability == writing);
        let suggested =
            Vec::from_iter((!replaces && !is_known && !preview.scripts().is_empty()).then_some(writing));

        let mut staged = self.staged.lock();
        let id = staged.last_key_value().map_or(0, |(last, _)| last + 1).max(new_id());
        staged.insert(id, candidate);
        if staged.len() > MAX_STAGED {
            staged.pop_first();
        }
        Ok(Staged { id, extension, replaces, suggested, review })
    }

    /// Drops staged packages that the owner has declined.
    pub fn discard(&self, ids: &[u64]) {
        self.staged.lock().retain(|id, _| !ids.contains(id));
        self.sweep();
    }

    /// Discards on a thread of its own, since the sweep waits for the disk and for any edit of the set.
    pub(super) async fn discard_async(self: &Arc<Self>, ids: Vec<u64>) {
        let installer = Arc::clone(self);
        let _ = tokio::task::spawn_blocking(move || installer.discard(&ids)).await;
    }

    /// Deletes the files of packages that are neither installed nor staged.
    pub fn sweep(&self) {
        let oldest = new_id().saturating_sub(MAX_WAIT.as_micros() as u64);
        self.staged.lock().retain(|id, _| *id >= oldest);
        if let Ok(kept) = self.catalog.sweep() {
            PackageStore::remove_others(&self.catalog.home.servers(), &kept);
            self.host.keep_only(&kept);
        }
    }
}

/// An id is the time, so one that a client kept from before a restart fits nothing. Its 53 bits suit any JSON reader.
pub(super) fn new_id() -> u64 {
    UNIX_EPOCH.elapsed().unwrap_or_default().as_micros() as u64
}
