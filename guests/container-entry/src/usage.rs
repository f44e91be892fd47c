//! Keeps the limits on memory and processes by looking. An ordinary user has no control group to do that with, and an engine
//! that has one ends a single process rather than the job.

use std::fs;
use std::path::Path;

use crate::protocol::{Exceeded, UsageLimits};

/// About what the kernel keeps for a file in memory, even an empty one.
const INODE_COST: u64 = 1024;

/// Returns when the container whose `/` is at `root` has passed a limit, so never if it has none. `memory_mounts` are the
/// mounts below `root` whose files are kept in memory.
pub async fn watch(root: &Path, memory_mounts: &[&str], limits: Option<UsageLimits>) -> Exceeded {
    let Some(limits) = limits else { return std::future::pending().await };
    loop {
        tokio::time::sleep(limits.interval).await;
        let entries = fs::read_dir(root.join("proc")).into_iter().flatten().flatten();
        let processes: Vec<_> = entries.filter(is_job_process).take(limits.processes as usize + 1).collect();
        if processes.len() as u64 > limits.processes {
            return Exceeded::Processes;
        }
        let in_files: u64 = memory_mounts.iter().map(|mount| size_of_files(&root.join(mount))).sum();
        let in_processes: u64 = processes.iter().map(|process| resident_memory(&process.path())).sum();
        if in_files + in_processes > limits.memory {
            return Exceeded::Memory;
        }
    }
}

/// The first process is bubblewrap or the supervisor.
fn is_job_process(entry: &fs::DirEntry) -> bool {
    let name = entry.file_name();
    name != "1" && name.as_encoded_bytes().iter().all(u8::is_ascii_digit)
}

fn size_of_files(mount: &Path) -> u64 {
    rustix::fs::statvfs(mount).map_or(0, |disk| {
        (disk.f_blocks - disk.f_bfree) * disk.f_frsize + (disk.f_files - disk.f_ffree) * INODE_COST
    })
}

/// A process's memory without the files that it has mapped, which the system can drop.
fn resident_memory(process: &Path) -> u64 {
    // The status has the process's name, which may be any bytes.
    let status = fs::read(process.join("status")).unwrap_or_default();
    let kibibytes: u64 = String::from_utf8_lossy(&status)
        .lines()
        .filter_map(|line| line.split_once(':'))
        .filter(|(name, _)| ["RssAnon", "RssShmem", "VmSwap"].contains(name))
        .filter_map(|(_, amount)| amount.trim().strip_suffix(" kB")?.parse::<u64>().ok())
        .sum();
    kibibytes * 1024
}
