//! Runs the job's processes within their limits, until none is left.

use std::fs;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use cordon_container_entry::protocol::{self, EXEC_JOB, Exceeded, JobSpec, KILLED, Outcome, PROGRAM};
use cordon_container_entry::{descriptors, usage};
use rustix::process::{Pid, Signal, WaitOptions};

pub async fn run_job(spec: JobSpec, streams: [OwnedFd; 3]) -> io::Result<Outcome> {
    // Without a user namespace, the kernel would count the user's tasks outside the container too. The engine limits them.
    let spec = JobSpec { max_tasks: None, ..spec };
    let encoded = protocol::encode(&spec)?;
    let earlier_kills = out_of_memory_kills();
    let (mut control, job_input) = UnixStream::pair()?;
    let job =
        Command::new(PROGRAM).arg(EXEC_JOB).stdin(OwnedFd::from(job_input)).stdout(Stdio::null()).spawn()?;
    // The job starts only once this thread has, so it can't use up the tasks that the engine allows first.
    let mut reaper = tokio::task::spawn_blocking(move || {
        descriptors::send(&control, &streams)?;
        drop(streams);
        control.write_all(&encoded)?;
        drop(control);
        reap(Pid::from_child(&job))
    });
    tokio::select! {
        code = &mut reaper => Ok(match code?? {
            // A job may also exit with that code, or kill one of its own processes.
            KILLED if out_of_memory_kills() > earlier_kills => Err(Exceeded::Memory),
            code => Ok(code),
        }),
        exceeded = usage::watch(Path::new("/"), &["dev", "dev/shm"], spec.usage_limits) => {
            kill_all();
            let _ = reaper.await;
            Ok(Err(exceeded))
        }
    }
}

/// Collects orphans until the job has ended, and then ends and collects all that it left. Gives the job's exit code.
fn reap(job: Pid) -> io::Result<u8> {
    let wait = || rustix::io::retry_on_intr(|| rustix::process::wait(WaitOptions::empty()));
    loop {
        if let Some((_, status)) = wait()?.filter(|(ended, _)| *ended == job) {
            kill_all();
            while wait().is_ok() {}
            return Ok(protocol::exit_code(ExitStatus::from_raw(status.as_raw())));
        }
    }
}

/// Group 1 stands for every process but the first. The call fails if there is none.
fn kill_all() {
    let _ = rustix::process::kill_process_group(Pid::INIT, Signal::KILL);
}

/// How many processes the engine's own limit has ended, by either version of control groups.
fn out_of_memory_kills() -> u64 {
    let events = fs::read_to_string("/sys/fs/cgroup/memory.events")
        .or_else(|_| fs::read_to_string("/sys/fs/cgroup/memory/memory.oom_control"))
        .unwrap_or_default();
    events.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok()).unwrap_or(0)
}
