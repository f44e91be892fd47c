//! The state that a view's threads share.

use std::collections::HashMap;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cordon_files::{Error, OpenFile};
use cordon_policy::Limit;
use fuser::Errno;
use parking_lot::Mutex;
use tokio::sync::watch;

use super::nodes::{NodeId, Nodes};
use super::notices::Notices;
use super::watcher::Watcher;
use crate::job::Gated;

pub struct Shared {
    /// No notice may be sent while this is held, since a notice can wait for a request that needs it.
    pub state: Mutex<State>,
    pub roots: Vec<PathBuf>,
    /// The user's and the group's id in the mount's namespace. Every file is shown as theirs.
    pub owner: (u32, u32),
    pub notices: Notices,
    /// A socket to the helper, on which each message is the path of a folder to list.
    pub prefetcher: OwnedFd,
    pub watcher: Watcher,
    /// The direct way to the kernel, only for notices that never wait.
    pub notifier: OnceLock<fuser::Notifier>,
    pub passed: watch::Sender<Option<Limit>>,
}

pub struct State {
    /// The job's session. Between jobs it is the last one's, which has ended.
    pub gated: Gated,
    pub nodes: Nodes,
    pub handles: HashMap<u64, Handle>,
    pub last_handle: u64,
}

pub struct Handle {
    pub node: NodeId,
    pub file: Arc<OpenFile>,
}

impl Shared {
    /// Notes a refusal or a passed limit, and gives what the program is told.
    pub fn errno(&self, gated: &Gated, error: Error) -> Errno {
        let errno = Errno::from_i32(error.errno().raw_os_error());
        match error {
            Error::System(_) => {}
            Error::Refused(_, refusal) => (gated.refused)(*refusal),
            Error::OverLimit(limit) => drop(self.passed.send_replace(Some(limit))),
        }
        errno
    }

    /// Runs one request.
    pub fn answer<T>(&self, request: impl FnOnce(&mut State) -> cordon_files::Result<T>) -> Result<T, Errno> {
        let mut state = self.state.lock();
        request(&mut state).map_err(|error| self.errno(&state.gated, error))
    }
}

impl State {
    pub fn on_host(&self, path: &Path) -> PathBuf {
        self.gated.session.rights().on_host(path)
    }
}
