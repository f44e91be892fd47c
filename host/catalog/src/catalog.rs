//! The installed set as it is now, the one way to edit it, and the feed of its changes.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;

use cordon_home::Home;
use cordon_home::files::Stamp;
use cordon_protocol::tool::Tool;
use cordon_protocol::{Digest, ErrorCode, Result};
use cordon_store::{AuditLog, Store};
use parking_lot::{Mutex, MutexGuard, RwLock};
use tokio::sync::watch;

use crate::built_in;
use crate::extensions_file::ExtensionsFile;
use crate::installed_set::InstalledSet;
use crate::package::PackageStore;

/// Its methods may wait for the disk.
pub struct Catalog {
    pub home: Home,
    pub packages: PackageStore,
    pub(crate) store: Arc<Store>,
    pub(crate) audit: Arc<AuditLog>,
    /// The set, as of when `extensions.json` had this stamp.
    loaded: RwLock<Option<(Stamp, Result<Arc<InstalledSet>>)>>,
    /// Held while the set is changed or read again.
    editing: Mutex<()>,
    changed: watch::Sender<()>,
    tool_list: watch::Sender<Vec<Tool>>,
}

impl Catalog {
    pub fn open(home: &Home, store: Arc<Store>, audit: Arc<AuditLog>) -> anyhow::Result<Arc<Self>> {
        cordon_home::files::remove_unfinished(&home.root);
        Ok(Arc::new(Self {
            home: home.clone(),
            packages: PackageStore::open(home)?,
            store,
            audit,
            loaded: RwLock::default(),
            editing: Mutex::default(),
            changed: watch::Sender::default(),
            tool_list: watch::Sender::default(),
        }))
    }

    /// Costs one `stat`, by which a hand edit applies to the next call just as a command does.
    pub fn installed(&self) -> Result<Arc<InstalledSet>> {
        let stamp = Stamp::of(&self.home.extensions_file());
        if let Some((_, set)) = self.loaded.read().as_ref().filter(|(loaded, _)| *loaded == stamp) {
            return set.clone();
        }
        self.reload(&self.editing.lock())
    }

    /// Wakes each time that the set has been read again, after a command or a hand edit.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    /// Wakes only when the list of tools differs.
    pub fn tool_changes(&self) -> watch::Receiver<Vec<Tool>> {
        // The first reading is no change.
        let _ = self.installed();
        self.tool_list.subscribe()
    }

    fn reload(&self, _editing: &MutexGuard<()>) -> Result<Arc<InstalledSet>> {
        let stamp = Stamp::of(&self.home.extensions_file());
        let earlier = self.loaded.read().as_ref().and_then(|(_, set)| set.clone().ok());
        let set = InstalledSet::load(&self.home, &self.store, earlier.as_deref()).map(Arc::new);
        // A fault in the file lasts until the file changes. Any other is worth another try.
        let fault = set.as_ref().map_or_else(Some, |set| set.fault.as_ref());
        let is_settled = fault.is_none_or(|fault| fault.code != ErrorCode::Internal);
        *self.loaded.write() = is_settled.then(|| (stamp, set.clone()));
        let tools = set.as_ref().map(|set| set.tool_list(|_| true)).unwrap_or_default();
        self.tool_list.send_if_modified(|listed| std::mem::replace(listed, tools) != *listed);
        // A listener reads the set when it wakes, and would wake itself for ever if a failure were a change.
        if is_settled {
            self.changed.send_replace(());
        }
        set
    }

    /// Makes one change to what is stored, and has the next call see it, even if it failed half-way.
    pub(crate) fn edit(&self, change: impl FnOnce(&InstalledSet) -> Result<()>) -> Result<Arc<InstalledSet>> {
        let editing = self.editing.lock();
        let done = change(&*self.reload(&editing)?.require_readable()?);
        done.and(self.reload(&editing))
    }

    /// The folder with a server's installed files.
    pub fn server_folder(&self, folder: Digest) -> PathBuf {
        self.home.servers().join(folder.hex())
    }

    /// Deletes the packages that are no longer needed, and gives the rest. One that has consent is kept, so that an entry
    /// which is cut from `extensions.json` and pasted back still works. So is one that is listed, for a lost database.
    pub(crate) fn sweep(&self) -> Result<HashSet<Digest>> {
        let _editing = self.editing.lock();
        let agreed = self.store.consents()?.into_iter().flat_map(|((_, digest), consent)| {
            consent.package.servers().map(|server| server.folder).chain([digest]).collect::<Vec<_>>()
        });
        let file = ExtensionsFile::read(&self.home.extensions_file())?;
        let listed = file.extensions.values().map(|entry| entry.release.digest);
        let built_ins = built_in::ALL.iter().map(|built_in| built_in.digest());
        Ok(self.packages.sweep(agreed.chain(listed).chain(built_ins).collect()))
    }
}

/// Runs work that waits for the disk on a thread of its own. The work goes on to its end even if its caller leaves.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?
}
