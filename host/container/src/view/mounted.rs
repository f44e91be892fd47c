//! One mounted view, and the state that its threads share.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, OnceLock, mpsc};

use anyhow::{Context, Result};
use cordon_files::Error;
use cordon_home::files::create_private_folder;
use cordon_policy::Limit;
use fuser::{Errno, SessionACL};
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::Command;
use tokio::sync::watch;

use super::files::Handle;
use super::nodes::Nodes;
use super::notices::Notices;
use super::prefetch::Prefetcher;
use super::requests::Requests;
use super::watch::Watcher;
use super::{Key, Views, locks};
use crate::backend::{Namespace, last_words};
use crate::{Gated, descriptors, helper};

/// Dropping it unmounts it.
pub struct View {
    pub(super) key: Key,
    pub(super) namespace: Arc<Namespace>,
    shared: Arc<Shared>,
    locks: mpsc::Sender<locks::Request>,
}

pub(super) struct Shared {
    /// No notice may be sent while this is held, since a notice can wait for a request that needs it.
    pub state: Mutex<State>,
    pub roots: Vec<PathBuf>,
    /// The user's and the group's id in the mount's namespace. Every file is shown as theirs.
    pub owner: (u32, u32),
    pub notices: Notices,
    pub prefetcher: Prefetcher,
    pub watcher: Watcher,
    /// Only for notices that never wait.
    pub notifier: OnceLock<fuser::Notifier>,
    passed: watch::Sender<Option<Limit>>,
}

pub(super) struct State {
    /// The job's, or between jobs the last one's, whose session has ended.
    pub gated: Gated,
    pub nodes: Nodes,
    pub handles: HashMap<u64, Handle>,
    pub last_handle: u64,
}

impl View {
    pub(super) async fn mount(views: &Views, key: Key, gated: Gated) -> Result<Self> {
        let access = views.backend.view_access().map_err(anyhow::Error::msg)?;
        create_private_folder(&views.mount_point)?;
        let helper_for =
            |with: Vec<OsString>, job: &str| [with, vec![views.helper.clone().into(), job.into()]].concat();
        let words = helper_for(access.mount_with, helper::MOUNT_VIEW);
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).arg(&views.mount_point).current_dir("/").process_group(0);
        let mut child =
            command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        drop(command);
        ours.set_nonblocking(true)?;
        let mut socket = tokio::net::UnixStream::from_std(ours)?;
        let Ok([device, users, mounts, folders]) = descriptors::wait_for(&socket).await else {
            return Err(last_words(&mut child).await);
        };
        let owner = (socket.read_u32_le().await?, socket.read_u32_le().await?);
        let socket = socket.into_std()?;
        socket.set_nonblocking(false)?;
        // The helper ends when its socket does.
        views.background.as_ref().map(|background| background.spawn(async move { child.wait().await }));

        let root = rustix::fs::stat("/")?.into();
        let shared = Arc::new(Shared {
            state: Mutex::new(State {
                gated,
                nodes: Nodes::new(root),
                handles: HashMap::new(),
                last_handle: 0,
            }),
            roots: key.roots.clone(),
            owner,
            notices: Notices::new(socket),
            prefetcher: Prefetcher(folders),
            watcher: Watcher::new(),
            notifier: OnceLock::new(),
            passed: watch::Sender::default(),
        });
        let (locks, lock_requests) = mpsc::channel();
        let requests = Requests { shared: Arc::clone(&shared), locks: locks.clone() };
        // The kernel itself lets no other user in.
        let session = fuser::Session::from_fd(requests, device, SessionACL::All, fuser::Config::default());
        let session = session.context("can't start the FUSE session")?;
        shared.notifier.get_or_init(|| session.notifier());
        let thread = |name: &str| std::thread::Builder::new().name(name.into());
        let (for_watching, for_locks) = (Arc::clone(&shared), Arc::clone(&shared));
        thread("view").spawn(move || session.run())?;
        thread("view-watch").spawn(move || for_watching.watch_host())?;
        thread("view-locks").spawn(move || locks::serve(&for_locks, &lock_requests))?;
        let launcher = helper_for(access.enter_with, helper::IN_VIEW);
        Ok(Self {
            key,
            namespace: Arc::new(Namespace { descriptors: [users, mounts], launcher }),
            shared,
            locks,
        })
    }

    /// Readies an idle view for another job.
    pub(super) async fn serve(&self, gated: Gated) -> Result<()> {
        self.shared.passed.send_replace(None);
        self.shared.state.lock().gated = gated;
        let shared = Arc::clone(&self.shared);
        Ok(tokio::task::spawn_blocking(move || shared.forget_last_job().and_then(|()| shared.catch_up()))
            .await??)
    }

    /// Lets go of all that the job held. Gives the limit that its writes passed, if any.
    pub(super) fn end_job(&self) -> Option<Limit> {
        self.shared.close_all();
        let _ = self.locks.send(locks::Request::ReleaseAll);
        let gated = &mut self.shared.state.lock().gated;
        (gated.refused, gated.noted) = (Arc::new(drop), Arc::new(drop));
        *self.shared.passed.borrow()
    }

    pub fn roots(&self) -> &[PathBuf] {
        &self.shared.roots
    }

    pub(super) fn on_host(&self, path: &Path) -> PathBuf {
        self.shared.state.lock().on_host(path)
    }

    /// Gives a function that returns once the view shows all that the host has changed so far.
    pub fn catch_up(&self) -> Arc<dyn Fn() + Send + Sync> {
        let shared = Arc::downgrade(&self.shared);
        Arc::new(move || drop(shared.upgrade().map(|shared| shared.catch_up())))
    }

    pub async fn limit_passed(&self) -> Limit {
        let passed = self.shared.passed.subscribe().wait_for(Option::is_some).await.map(|passed| *passed);
        passed.ok().flatten().expect("the view holds the sender")
    }
}

impl Drop for View {
    fn drop(&mut self) {
        self.shared.notices.close();
    }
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
