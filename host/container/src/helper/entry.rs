//! What bubblewrap starts. It hands the daemon a hold on the container and a port inside it, and becomes the job.
//!
//! The job's streams and then [`Start`] arrive on its standard input, perhaps long after it has started.

use std::io::{self, ErrorKind, Read};
use std::net::{Ipv4Addr, TcpListener};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, PidfdFlags, Resource, Rlimit};

use crate::descriptors;
use crate::environment::{PROXY_PORT, Start};

/// Returns only if the job could not be started, with the code that a shell gives for that.
pub fn run() -> u8 {
    let (name, error) = match prepare() {
        Ok(mut job) => (job.get_program().display().to_string(), job.exec()),
        Err(error) => ("cordon".into(), io::Error::other(error)),
    };
    let is_missing = error.kind() == ErrorKind::NotFound;
    eprintln!("{name}: {}", if is_missing { "command not found".into() } else { error.to_string() });
    if is_missing { 127 } else { 126 }
}

fn prepare() -> io::Result<Command> {
    let control = io::stdin();
    let open = |path: &str, flags| rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::empty());
    let first = rustix::process::pidfd_open(Pid::INIT, PidfdFlags::empty())?;
    let (root, mounts) = (open("/", OFlags::PATH)?, open("/proc/self/ns/mnt", OFlags::RDONLY)?);
    descriptors::send(
        &control,
        &[first, root, mounts, TcpListener::bind((Ipv4Addr::LOCALHOST, PROXY_PORT))?.into()],
    )?;
    leave_keyring();

    let [input, output, errors] = descriptors::receive(&control)?;
    let mut start = Vec::new();
    control.lock().read_to_end(&mut start)?;
    let start: Start = serde_json::from_slice(&start)?;
    if start.has_terminal {
        // It fails only for a process that leads a session already.
        let _ = rustix::process::setsid();
        rustix::process::ioctl_tiocsctty(&input)?;
    }
    rustix::stdio::dup2_stdin(input)?;
    rustix::stdio::dup2_stdout(output)?;
    rustix::stdio::dup2_stderr(errors)?;
    for (resource, limit) in
        [(Resource::Fsize, start.file_size), (Resource::Nproc, start.tasks), (Resource::Core, 0)]
    {
        // It fails only if the limit is lower already.
        let _ = rustix::process::setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    }
    std::env::set_current_dir(&start.directory)?;
    let (program, arguments) = start.command.split_first().ok_or(ErrorKind::InvalidInput)?;
    let mut job = Command::new(program);
    job.args(arguments).env_clear().envs(start.variables);
    Ok(job)
}

/// No namespace covers the session's keyring, in which logins may be kept.
#[expect(unsafe_code, reason = "no library that is linked here wraps this call")]
fn leave_keyring() {
    // SAFETY: with a null name, the call reads and writes none of this process's memory.
    unsafe { libc::syscall(libc::SYS_keyctl, libc::KEYCTL_JOIN_SESSION_KEYRING, std::ptr::null::<u8>()) };
}
