//! Opens, writes, moves and removes host files under an extension's grants, and keeps a journal by which that is undone.
//! Components and strict containers both reach files only through a [`Session`].

mod error;
mod git_config;
mod git_ignore;
mod git_index;
mod journal;
mod made;
mod session;
mod snapshot;
mod spot;
mod status;
mod survey;
mod writer;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordon_home::Home;
use cordon_home::files::resolve;
use cordon_policy::{ExtensionName, Gate, Limits, Protection};
use cordon_protocol::Digest;
use cordon_protocol::undo::{JournalEntry, Undo, UndoRequest};
use parking_lot::Mutex;

pub use crate::error::{Error, Result};
pub use crate::journal::{Journal, Rollback};
pub use crate::session::{Listing, OpenFile, OpenOptions, Opened, Session, Subject};
pub use crate::snapshot::{Effect, KeepOutcome, KeepRequest, Loss, Snapshot, SnapshotId};
pub use crate::status::{Inode, Kind, Status, Time};
use crate::survey::NamedFiles;

/// Rollbacks wait for their extension's next call, and no more than this many do.
const MAX_UNTOLD: usize = 64;

/// What the gate must know about the machine.
pub trait Machine: Send + Sync {
    /// The user's home folder, free of links.
    fn home(&self) -> &Path;
    fn protections(&self) -> Vec<Protection>;
}

/// All that one call or run may do to files.
#[derive(Debug, Clone)]
pub struct Rights {
    pub gate: Gate,
    /// Where the extension was installed from. What it made belongs to its name and its source together.
    pub source: String,
    /// The tool, hook or script, for the journal.
    pub what: String,
    pub checkout: Option<PathBuf>,
    pub limits: Limits,
    /// The tool said that it only reads, and is held to that.
    pub read_only: bool,
    pub mounts: Vec<Mount>,
    /// The paths that a run's arguments name. Only a run has the temp folder, in which it sees these too.
    pub temp: Option<Vec<PathBuf>>,
}

/// A folder of the extension's own, which it finds under another path. Neither grants nor the journal apply there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mount {
    pub at: PathBuf,
    /// On the host, free of links.
    pub real: PathBuf,
    pub writable: bool,
}

/// The host's files, as all of a process's sessions share them.
pub struct Disk {
    machine: Arc<dyn Machine>,
    pub journal: Arc<Journal>,
    /// Free of links.
    pub temp_folders: Vec<PathBuf>,
    /// Cordon's state folder, free of links.
    state: PathBuf,
    made_folder: PathBuf,
    named_files: NamedFiles,
    /// Rollbacks that no caller was there to hear of.
    untold: Mutex<Vec<Rollback>>,
    on_untold: Box<dyn Fn(&Rollback) + Send + Sync>,
}

impl Disk {
    /// `on_untold` hears of each rollback that no caller does.
    pub fn new(
        home: &Home,
        machine: Arc<dyn Machine>,
        on_untold: impl Fn(&Rollback) + Send + Sync + 'static,
    ) -> Arc<Self> {
        let mut temp_folders = vec![resolve("/tmp".as_ref()), resolve(&std::env::temp_dir())];
        // A TMPDIR that is the home folder, or above it, would open that.
        temp_folders
            .retain(|folder| folder.is_absolute() && folder.parent().is_some() && *folder != home.user);
        temp_folders.sort();
        temp_folders.dedup();
        Arc::new(Self {
            machine,
            journal: Journal::new(home.state.join("journal")),
            temp_folders,
            state: resolve(&home.state),
            made_folder: home.state.join("made"),
            named_files: NamedFiles::default(),
            untold: Mutex::default(),
            on_untold: Box::new(on_untold),
        })
    }

    pub fn session(self: &Arc<Self>, rights: Rights) -> Session {
        Session::new(Arc::clone(self), rights)
    }

    /// Rolls back what a killed process left unfinished.
    pub fn recover(&self) {
        self.journal.recover().into_iter().for_each(|rollback| self.tell_later(rollback));
    }

    /// The newest entries of a checkout, or of all if there is none, with the newest first.
    pub fn entries(&self, checkout: Option<&Path>) -> Vec<JournalEntry> {
        self.recover();
        self.journal.list(checkout)
    }

    pub fn undo(
        &self,
        request: &UndoRequest,
        checkout: Option<&Path>,
    ) -> std::result::Result<Undo, cordon_protocol::Error> {
        // A pane's process may have been killed since the daemon started.
        self.recover();
        self.journal.undo(request, checkout)
    }

    /// The rollbacks of an extension's that its caller has yet to hear of.
    pub fn take_untold(&self, extension: &ExtensionName) -> Vec<Rollback> {
        let is_its = |rollback: &mut Rollback| rollback.extension.as_deref() == Some(extension.as_str());
        self.untold.lock().extract_if(.., is_its).collect()
    }

    /// Forgets what an extension made, when it is removed with its data.
    pub fn forget(&self, extension: &ExtensionName, source: &str) {
        let file = self.made_file(extension, source);
        for file in [file.with_extension("lock"), file] {
            let _ = std::fs::remove_file(file);
        }
    }

    fn made_file(&self, extension: &ExtensionName, source: &str) -> PathBuf {
        self.made_folder.join(format!("{extension}-{}", Digest::of(source).short()))
    }

    fn tell_later(&self, rollback: Rollback) {
        (self.on_untold)(&rollback);
        let mut untold = self.untold.lock();
        untold.push(rollback);
        let surplus = untold.len().saturating_sub(MAX_UNTOLD);
        untold.drain(..surplus);
    }
}
