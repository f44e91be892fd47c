//! Watches a container from outside. An ordinary user has no control group to do that with.

use std::fs;
use std::os::fd::{AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use cordon_policy::Limit;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::process::{Signal, pidfd_send_signal};

use crate::environment::Start;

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

    pub async fn overuse(&self, start: &Start) -> Limit {
        let root = PathBuf::from(format!("/proc/self/fd/{}", self.root.as_raw_fd()));
        loop {
            tokio::time::sleep(Duration::from_secs_f64(start.look_every)).await;
            let entries = fs::read_dir(root.join("proc")).into_iter().flatten().flatten();
            let is_process =
                |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().iter().all(u8::is_ascii_digit);
            let processes: Vec<_> = entries.filter(is_process).take(start.processes as usize + 2).collect();
            // One of them is bubblewrap's.
            if processes.len() as u64 > start.processes + 1 {
                return Limit::Processes;
            }
            // The files in /dev/shm are kept in memory.
            let in_files = rustix::fs::statvfs(root.join("dev")).into_iter();
            let in_files: u64 = in_files
                .map(|disk| {
                    (disk.f_blocks - disk.f_bfree) * disk.f_frsize + (disk.f_files - disk.f_ffree) * 1024
                })
                .sum();
            let statuses =
                processes.iter().filter_map(|process| fs::read_to_string(process.path().join("status")).ok());
            if in_files + statuses.map(|status| own_memory(&status)).sum::<u64>() > start.memory {
                return Limit::Memory;
            }
        }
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

/// Without the files that it has mapped, which the system can drop.
fn own_memory(status: &str) -> u64 {
    let counted = status
        .lines()
        .filter_map(|line| line.split_once(':'))
        .filter(|(name, _)| ["RssAnon", "RssShmem", "VmSwap"].contains(name));
    counted.filter_map(|(_, amount)| amount.trim().strip_suffix(" kB")?.parse::<u64>().ok()).sum::<u64>()
        * 1024
}
