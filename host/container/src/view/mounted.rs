//! One mounted view.

use std::collections::HashMap;
use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::{Arc, OnceLock, Weak, mpsc};

use anyhow::{Context, Result};
use cordon_container_entry::descriptors;
use cordon_files::Mount;
use cordon_home::files::create_private_folder;
use cordon_policy::{Gate, Limit};
use fuser::SessionACL;
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};
use tokio::sync::watch;

use super::locks;
use super::nodes::Nodes;
use super::notices::Notices;
use super::requests::Requests;
use super::state::{Shared, State};
use super::watcher::Watcher;
use crate::backend::{Namespace, ViewAccess, stderr_of};
use crate::catch_up::Lagging;
use crate::helper::{IN_VIEW, MOUNT_VIEW};
use crate::job::Gated;

/// Dropping a view unmounts it.
pub struct View {
    pub(super) key: CacheKey,
    pub(super) namespace: Arc<Namespace>,
    shared: Arc<Shared>,
    locks: mpsc::Sender<locks::Request>,
}

/// What a view's caches depend on.
#[derive(PartialEq)]
pub(super) struct CacheKey {
    pub gate: Gate,
    pub source: String,
    pub checkout: Option<PathBuf>,
    pub mounts: Vec<Mount>,
    pub roots: Vec<PathBuf>,
}

impl View {
    /// Gives the view, and the helper's process, which holds the mount.
    pub(super) async fn mount(
        access: ViewAccess,
        helper: &Path,
        mount_point: &Path,
        key: CacheKey,
        gated: Gated,
    ) -> Result<(Self, Child)> {
        create_private_folder(mount_point)?;
        let helper_for = |with: Vec<OsString>, job: &str| [with, vec![helper.into(), job.into()]].concat();
        let words = helper_for(access.mount_with, MOUNT_VIEW);
        let (ours, theirs) = UnixStream::pair()?;
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).arg(mount_point).current_dir("/").process_group(0);
        let mut child =
            command.stdin(OwnedFd::from(theirs)).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
        drop(command);
        ours.set_nonblocking(true)?;
        let mut socket = tokio::net::UnixStream::from_std(ours)?;
        let Ok([device, users, mounts, folders]) = descriptors::wait_for(&socket).await else {
            return Err(stderr_of(&mut child).await);
        };
        let owner = (socket.read_u32_le().await?, socket.read_u32_le().await?);
        let socket = socket.into_std()?;
        socket.set_nonblocking(false)?;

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
            prefetcher: folders,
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
        let for_watching = Arc::clone(&shared);
        let for_locks = Arc::clone(&shared);
        thread("view").spawn(move || session.run())?;
        thread("view-watch").spawn(move || for_watching.watch_host())?;
        thread("view-locks").spawn(move || locks::serve(&for_locks, &lock_requests))?;
        let launcher = helper_for(access.enter_with, IN_VIEW);
        let namespace = Arc::new(Namespace { descriptors: [users, mounts], launcher });
        Ok((Self { key, namespace, shared, locks }, child))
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
        gated.refused = Arc::new(drop);
        gated.noted = Arc::new(drop);
        *self.shared.passed.borrow()
    }

    pub fn roots(&self) -> &[PathBuf] {
        &self.shared.roots
    }

    pub(super) fn on_host(&self, path: &Path) -> PathBuf {
        self.shared.state.lock().on_host(path)
    }

    pub fn lagging(&self) -> Arc<dyn Lagging> {
        Arc::new(Arc::downgrade(&self.shared))
    }

    pub async fn limit_passed(&self) -> Limit {
        let passed = self.shared.passed.subscribe().wait_for(Option::is_some).await.map(|passed| *passed);
        passed.ok().flatten().expect("the view holds the sender")
    }
}

impl Lagging for Weak<Shared> {
    fn is_behind(&self) -> bool {
        self.upgrade().is_some_and(|shared| shared.is_behind())
    }

    fn catch_up(&self) {
        let _ = self.upgrade().map(|shared| shared.catch_up());
    }
}

impl Drop for View {
    fn drop(&mut self) {
        self.shared.notices.close();
    }
}
