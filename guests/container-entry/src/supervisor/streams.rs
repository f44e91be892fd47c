//! Makes the job's standard streams, and joins them to their channels.

use std::io;
use std::os::fd::{AsFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::ptr::{null, null_mut};

use cordon_container_entry::channels::{Channels, STREAMS, forward};
use cordon_container_entry::descriptors;
use cordon_container_entry::protocol::TERMINAL_SOCKET;
use tokio::net::unix::pipe;

/// Gives the job's input, output and errors, and the master side of its terminal if that was made here.
pub fn connect(channels: &Channels, has_terminal: bool) -> io::Result<([OwnedFd; 3], Option<OwnedFd>)> {
    let [input, output, errors] = STREAMS.map(|channel| channels.open(channel));
    if !has_terminal {
        let (job_input, to_job) = io::pipe()?;
        let (output_from_job, job_output) = io::pipe()?;
        let (errors_from_job, job_errors) = io::pipe()?;
        tokio::spawn(forward(input, writer(to_job)?));
        tokio::spawn(forward(reader(output_from_job)?, output));
        tokio::spawn(forward(reader(errors_from_job)?, errors));
        return Ok(([job_input.into(), job_output.into(), job_errors.into()], None));
    }
    let (terminal, master) = if Path::new(TERMINAL_SOCKET).exists() {
        let [terminal] = descriptors::receive(UnixStream::connect(TERMINAL_SOCKET)?)?;
        (terminal, None)
    } else {
        let [master, terminal] = open_pseudo_terminal()?;
        tokio::spawn(forward(input, writer(&master)?));
        tokio::spawn(forward(reader(&master)?, output));
        (terminal, Some(master))
    };
    Ok(([terminal.try_clone()?, terminal.try_clone()?, terminal], master))
}

/// Reads a pipe, a socket or a terminal. Engines differ in which a container's input is.
pub fn reader(source: impl AsFd) -> io::Result<pipe::Receiver> {
    pipe::Receiver::from_owned_fd_unchecked(nonblocking_copy(source)?)
}

pub fn writer(sink: impl AsFd) -> io::Result<pipe::Sender> {
    pipe::Sender::from_owned_fd_unchecked(nonblocking_copy(sink)?)
}

fn nonblocking_copy(descriptor: impl AsFd) -> io::Result<OwnedFd> {
    rustix::io::ioctl_fionbio(&descriptor, true)?;
    descriptor.as_fd().try_clone_to_owned()
}

/// Gives the master side, and the terminal.
#[expect(unsafe_code, reason = "no library that is linked here wraps this call")]
fn open_pseudo_terminal() -> io::Result<[OwnedFd; 2]> {
    let mut master = -1;
    let mut terminal = -1;
    // SAFETY: the call writes the two numbers, which outlive it, and takes null for the rest.
    if unsafe { libc::openpty(&raw mut master, &raw mut terminal, null_mut(), null(), null()) } != 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: both were just opened, and nothing else owns them.
    let sides = [master, terminal].map(|side| unsafe { OwnedFd::from_raw_fd(side) });
    for side in &sides {
        rustix::io::fcntl_setfd(side, rustix::io::FdFlags::CLOEXEC)?;
    }
    Ok(sides)
}
