//! One call's or one run's use of the host's files.
//!
//! Each operation resolves its path to one without links, asks the gate, and then acts in a way that fails if a link has
//! appeared since. The changes are one entry of the journal, which ends with the session. A server's session lasts for
//! many calls, and has one entry for each.

mod changing;
mod gate;
mod mounts;
mod moving;
mod open_file;
mod reading;

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use cordon_policy::{FileScope, Limit};
use parking_lot::{Mutex, MutexGuard};
use rustix::io::Errno;

pub use self::changing::Subject;
pub use self::open_file::{OpenFile, OpenOptions, Opened};
pub use self::reading::Listing;
use crate::journal::{FORMAT, Header, Recorder};
use crate::made::MadeFiles;
use crate::survey::Survey;
use crate::writer::{Failure, Writer};
use crate::{Disk, Error, Result, Rights, Rollback};

/// Dropping a session that has not been committed rolls its changes back.
pub struct Session {
    rights: Arc<Rights>,
    state: Mutex<State>,
}

struct State {
    disk: Arc<Disk>,
    rights: Arc<Rights>,
    /// With when it was begun.
    survey: Option<(Survey, Instant)>,
    made: Option<MadeFiles>,
    /// For each folder, the depth of the outermost one on its path that the extension made.
    own_folders: HashMap<PathBuf, Option<usize>>,
    /// The folders outside the temp folder that may be listed, as far as the gate was asked.
    listable: HashSet<OsString>,
    /// None once the session has ended.
    writer: Option<Writer>,
    /// For the files in mounts.
    unrecorded: Writer,
    /// The bytes added to the temp folder, and anywhere else.
    added_in_temp: u64,
    added: u64,
    has_run_out_of_space: bool,
    changes_tried: u64,
}

impl Session {
    pub(crate) fn new(disk: Arc<Disk>, rights: Rights) -> Self {
        let rights = Arc::new(rights);
        let state = State {
            writer: Some(new_entry(&disk, &rights)),
            disk,
            rights: Arc::clone(&rights),
            survey: None,
            made: None,
            own_folders: HashMap::new(),
            listable: HashSet::new(),
            unrecorded: Writer::default(),
            added_in_temp: 0,
            added: 0,
            has_run_out_of_space: false,
            changes_tried: 0,
        };
        Self { rights, state: Mutex::new(state) }
    }

    pub fn rights(&self) -> &Rights {
        &self.rights
    }

    /// Lends the grants as they are located on this machine.
    pub fn with_scope<T>(&self, look: impl FnOnce(&FileScope) -> T) -> T {
        look(&self.state.lock().survey().scope)
    }

    /// Tells the journal how the last change left its file. Until then a crash leaves that to be inferred, so callers do
    /// this once they have answered the program.
    pub fn settle(&self) {
        self.state.lock().writer.iter_mut().for_each(Writer::settle);
    }

    /// Whether a change failed on a full disk. A program that goes on after that may leave half a file.
    pub fn has_run_out_of_space(&self) -> bool {
        self.state.lock().has_run_out_of_space
    }

    /// Ends the session, and its changes stay.
    pub fn commit(&self) {
        self.state.lock().commit(false);
    }

    /// Keeps the changes so far as an entry with this name, and goes on with a new one.
    pub fn checkpoint(&self, what: &str) {
        let mut state = self.state.lock();
        state.added = 0;
        state.has_run_out_of_space = false;
        let recorder = state.writer.as_mut().and_then(|writer| writer.recorder.as_mut());
        if let Some(recorder) = recorder.filter(|recorder| recorder.is_open()) {
            recorder.describe(what.into());
            state.commit(true);
            state.writer = Some(new_entry(&state.disk, &self.rights));
        }
    }

    /// Whether anything has been changed since the last checkpoint.
    pub fn has_changes(&self) -> bool {
        self.state.lock().recorder().is_some_and(Recorder::is_open)
    }

    /// A count that rises with each change, so that two readings tell whether there may have been one in between.
    pub fn changes_tried(&self) -> u64 {
        self.state.lock().changes_tried
    }

    /// Undoes the changes since the last checkpoint, and goes on with a new entry.
    pub fn return_to_checkpoint(&self) -> Option<Rollback> {
        let mut state = self.state.lock();
        let fresh = new_entry(&state.disk, &self.rights);
        let recorder = std::mem::replace(state.writer.as_mut()?, fresh).recorder?;
        state.has_run_out_of_space = false;
        state.disk.journal.roll_back(recorder)
    }

    /// Ends the session, and undoes its changes. Gives none if it had made none.
    pub fn roll_back(&self) -> Option<Rollback> {
        let mut state = self.state.lock();
        let recorder = state.writer.take()?.recorder?;
        state.disk.journal.roll_back(recorder)
    }

    /// As [`Session::roll_back`], when the caller has gone. The extension's next caller is told.
    pub fn abandon(&self) {
        if let Some(rollback) = self.roll_back() {
            self.state.lock().disk.tell_later(rollback);
        }
    }

    /// Fails once the session has ended, so that a program which is being stopped changes nothing more.
    fn to_change(&self) -> Result<MutexGuard<'_, State>> {
        let mut state = self.state.lock();
        state.changes_tried += 1;
        Some(state).filter(|state| state.writer.is_some()).ok_or(Errno::ROFS.into())
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.abandon();
    }
}

fn new_entry(disk: &Disk, rights: &Rights) -> Writer {
    let header = Header {
        format: FORMAT,
        extension: Some(rights.gate.extension().to_string()),
        what: rights.what.clone(),
        checkout: rights.checkout.clone().map(Into::into),
        undoes: None,
        is_rollback: false,
    };
    Writer::recording(Recorder::new(Arc::clone(&disk.journal), header))
}

impl State {
    /// An entry that only left scratch files behind is not what anyone means to undo, and is dropped. A program that
    /// `lives_on` comes back to those that it made for earlier entries, and they are still scratch files then.
    fn commit(&mut self, lives_on: bool) {
        self.mark_credentials();
        let Some(recorder) = self.writer.take().and_then(|writer| writer.recorder) else { return };
        let scope = self.survey.as_ref().map(|(survey, _)| &survey.scope);
        let is_scratch = |path: &Path| {
            scope.is_some_and(|scope| {
                scope.temp_folder_of(path).is_some()
                    && !scope.granted_paths().any(|granted| path.starts_with(granted))
            })
        };
        let is_named = |path: &Path| self.rights.temp.iter().flatten().any(|named| path.starts_with(named));
        let is_own = |path: &Path, is_made: bool| is_made || lives_on && !is_named(path);
        self.disk.journal.commit(recorder, |path, is_made| !is_own(path, is_made) || !is_scratch(path));
        if let Some(Err(error)) = self.made.as_mut().map(MadeFiles::save) {
            tracing::warn!("can't note what {} made: {error}", self.rights.gate.extension());
        }
    }

    /// Makes a change that the gate has allowed.
    fn write<T>(
        &mut self,
        path: &Path,
        change: impl FnOnce(&mut Writer) -> std::result::Result<T, Failure>,
    ) -> Result<T> {
        let writer = match self.rights.mount_of(path) {
            Some(_) => &mut self.unrecorded,
            None => self.writer.as_mut().ok_or(Errno::ROFS)?,
        };
        let (errno, why) = match change(writer) {
            Ok(done) => return Ok(done),
            Err(Failure::Disk(errno @ (Errno::NOSPC | Errno::DQUOT))) => {
                (errno, "its disk is full; make room there, and try again".into())
            }
            Err(Failure::Disk(errno)) => return Err(errno.into()),
            Err(Failure::Journal(Errno::FBIG)) => (
                Errno::FBIG,
                "undoing it would take a copy of more than 2GiB; make the change yourself, or have it write a new file".into(),
            ),
            Err(Failure::Journal(errno)) => (
                errno,
                format!(
                    "it could not be undone, since the journal can't keep what is there: {}\n  the journal is in Cordon's state folder; make room there, and try again",
                    std::io::Error::from(errno)
                ),
            ),
        };
        self.has_run_out_of_space |= matches!(errno, Errno::NOSPC | Errno::DQUOT);
        Err(Error::Refused(
            errno,
            Box::new(self.rights.gate.refuse(&format!("change {}", path.display()), &why)),
        ))
    }

    /// Counts bytes that are added to the disk, or with a negative number taken off it again.
    fn charge(&mut self, path: &Path, bytes: i64) -> Result<()> {
        let is_in_temp = self.rights.temp.is_some() && self.survey().scope.temp_folder_of(path).is_some();
        let (added, limit) =
            if is_in_temp { (&mut self.added_in_temp, Limit::Home) } else { (&mut self.added, Limit::Write) };
        let total = added.saturating_add_signed(bytes);
        if bytes > 0 && total > self.rights.limits.get(limit) {
            return Err(Error::OverLimit(limit));
        }
        *added = total;
        Ok(())
    }

    fn recorder(&self) -> Option<&Recorder> {
        self.writer.as_ref()?.recorder.as_ref()
    }
}
