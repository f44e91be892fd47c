//! A hold on a container, with which the daemon watches and ends it from outside, where the job can't interfere.

use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;

use anyhow::Result;
use cordon_container_entry::protocol::{Exceeded, UsageLimits};
use cordon_container_entry::usage;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, pidfd_send_signal};

pub struct Namespaces {
    /// The container's first process, with which all the others end.
    first: OwnedFd,
    root: OwnedFd,
    /// Keeps the mounts until this is dropped, so that no process has to undo them as it ends.
    _mounts: OwnedFd,
}

impl Namespaces {
    pub fn new([first, root, mounts]: [OwnedFd; 3]) -> Self {
        Self { first, root, _mounts: mounts }
    }

    pub async fn watch(&self, limits: Option<UsageLimits>) -> Exceeded {
        let root = PathBuf::from(format!("/proc/self/fd/{}", self.root.as_raw_fd()));
        // Bubblewrap's /dev/shm is a folder of that mount.
        usage::watch(&root, &["dev"], limits).await
    }

    pub async fn end(&self) -> Result<()> {
        let _ = pidfd_send_signal(&self.first, Signal::KILL);
        let first = self.first.try_clone()?;
        let wait =
            move || rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&first, PollFlags::IN)], None));
        tokio::task::spawn_blocking(wait).await??;
        Ok(())
    }
}

impl Drop for Namespaces {
    fn drop(&mut self) {
        let _ = pidfd_send_signal(&self.first, Signal::KILL);
    }
}
