//! What bubblewrap starts. It hands the daemon a hold on the container and a port inside it, and becomes the job.
//!
//! Its standard input is a socket to the daemon, on which the job's real input and then [`Start`] arrive.

use std::io::{self, ErrorKind, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer, SendAncillaryMessage,
    SendFlags,
};
use rustix::process::{Pid, PidfdFlags, Resource, Rlimit};

use crate::environment::Start;

/// The only argument with which `cordon` and `cordon-hook` do this.
pub const FLAG: &str = "--enter-container";

/// The first process, the root folder and the mounts.
pub(super) const HELD: usize = 3;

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
    let held: [OwnedFd; HELD] = [first, open("/", OFlags::PATH)?, open("/proc/self/ns/mnt", OFlags::RDONLY)?];
    send(&control, &held.each_ref().map(AsFd::as_fd))?;

    let [input] = receive(&control)?;
    let start: Start = serde_json::from_reader(control.lock())?;
    send(&control, &[TcpListener::bind((Ipv4Addr::LOCALHOST, start.proxy_port))?.as_fd()])?;
    if start.has_terminal {
        // It fails only for a process that leads a session already.
        let _ = rustix::process::setsid();
        rustix::process::ioctl_tiocsctty(&input)?;
        rustix::stdio::dup2_stderr(&input)?;
    }
    rustix::stdio::dup2_stdin(input)?;
    for (resource, limit) in
        [(Resource::Fsize, start.file_size), (Resource::Nproc, start.tasks), (Resource::Core, 0)]
    {
        // It fails only if the limit is lower already.
        let _ = rustix::process::setrlimit(resource, Rlimit { current: Some(limit), maximum: Some(limit) });
    }
    leave_keyring();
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

pub(super) fn send(socket: impl AsFd, descriptors: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(HELD))];
    let mut message = SendAncillaryBuffer::new(&mut space);
    message.push(SendAncillaryMessage::ScmRights(descriptors));
    rustix::net::sendmsg(socket, &[IoSlice::new(&[0])], &mut message, SendFlags::NOSIGNAL)?;
    Ok(())
}

pub(super) fn receive<const N: usize>(socket: impl AsFd) -> io::Result<[OwnedFd; N]> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(HELD))];
    let mut messages = RecvAncillaryBuffer::new(&mut space);
    rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut messages, RecvFlags::CMSG_CLOEXEC)?;
    let rights = messages.drain().filter_map(|message| match message {
        RecvAncillaryMessage::ScmRights(rights) => Some(rights),
        _ => None,
    });
    rights.flatten().collect::<Vec<_>>().try_into().map_err(|_| ErrorKind::UnexpectedEof.into())
}
