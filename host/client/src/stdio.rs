//! `cordon mcp`: lends its standard input and output to the daemon, and to the next when that one ends.

use std::fs::File;
use std::io::{self, IoSlice, Read, Write};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use cordon_protocol::daemon::handover;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::fs::{FileType, OFlags};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use crate::Client;
use crate::http::{Request, Response};

/// While the daemon is stopped, how often to look for one that someone else started.
const LOOK_AGAIN: Timespec = Timespec { tv_sec: 1, tv_nsec: 0 };

/// Each daemon in a row that dies within a second adds this to the pause before the next, up to the limit.
const PAUSE_STEP: Duration = Duration::from_millis(20);
const MAX_PAUSE: Duration = Duration::from_secs(5);

/// Serves MCP until the assistant closes the connection.
pub fn serve(client: &Client) -> Result<()> {
    let ends = Ends::of_this_process()?;
    let scratch = scratch_file()?;
    let mut response = client.exchange(&Request::upgrade(handover::ROUTE, handover::PROTOCOL))?;
    let mut pause = Duration::ZERO;
    loop {
        let start = Instant::now();
        match lend(response, [ends.input.as_fd(), ends.output.as_fd(), scratch.as_fd()]) {
            Ok(handover::ENDED) => return Ok(()),
            // The owner stopped it, so it stays stopped until it is needed.
            Ok(handover::STOPPING) if !await_need(client, ends.input.as_fd())? => return Ok(()),
            Ok(handover::STOPPING) => {}
            _ if start.elapsed() > Duration::from_secs(1) => pause = Duration::ZERO,
            _ => {
                thread::sleep(pause);
                pause = MAX_PAUSE.min(pause + PAUSE_STEP);
            }
        }
        response = resume(client)?;
    }
}

/// Passes the descriptors, then waits for the daemon's last word.
fn lend(mut response: Response, descriptors: [BorrowedFd; 3]) -> io::Result<u8> {
    let mut word = [0];
    response.connection.read_exact(&mut word)?;
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(3))];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(
        response.connection.get_ref(),
        &[IoSlice::new(&[handover::READY])],
        &mut control,
        SendFlags::empty(),
    )?;
    response.connection.read_exact(&mut word)?;
    Ok(word[0])
}

/// Takes a daemon of any version: a newer one may have replaced the first.
fn resume(client: &Client) -> Result<Response> {
    let request = Request::upgrade(handover::RESUME_ROUTE, handover::PROTOCOL);
    let attempt = || {
        if client.connect()?.is_none() {
            let _turn = crate::launch::take_turn(&client.home)?;
            if client.connect()?.is_none() {
                crate::launch::spawn(&client.home, &(client.program)()?)?;
            }
        }
        client.attempt_after_start(&request)
    };
    // A dying daemon can still accept one connection.
    attempt().or_else(|_| attempt()).or_else(|_| attempt())
}

/// Waits for a request or for another daemon. False if the assistant closed the connection instead.
fn await_need(client: &Client, input: BorrowedFd) -> Result<bool> {
    loop {
        let ready =
            rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&input, PollFlags::IN)], Some(&LOOK_AGAIN)))?;
        if ready > 0 {
            return Ok(rustix::io::ioctl_fionread(input)? > 0);
        }
        if client.connect()?.is_some() {
            return Ok(true);
        }
    }
}

fn scratch_file() -> io::Result<File> {
    #[cfg(target_os = "linux")]
    if let Ok(file) = rustix::fs::memfd_create("cordon-mcp", rustix::fs::MemfdFlags::CLOEXEC) {
        return Ok(file.into());
    }
    tempfile::tempfile()
}

/// Input and output of a kind that the daemon can wait on: pipes or sockets.
struct Ends {
    input: OwnedFd,
    output: OwnedFd,
    /// The daemon makes both non-blocking, which whoever shares them must not inherit.
    flags: [OFlags; 2],
    relay: Option<JoinHandle<()>>,
}

impl Ends {
    fn of_this_process() -> io::Result<Self> {
        let (stdin, stdout) = (io::stdin(), io::stdout());
        let can_lend = |fd: BorrowedFd| {
            let kind = rustix::fs::fstat(fd).map(|stat| FileType::from_raw_mode(stat.st_mode));
            matches!(kind, Ok(FileType::Fifo | FileType::Socket))
        };
        let (input, output, relay) = if can_lend(stdin.as_fd()) && can_lend(stdout.as_fd()) {
            (stdin.as_fd().try_clone_to_owned()?, stdout.as_fd().try_clone_to_owned()?, None)
        } else {
            let (lent, relay) = Self::relay()?;
            (lent.try_clone()?.into(), lent.into(), Some(relay))
        };
        let flags = [rustix::fs::fcntl_getfl(&input)?, rustix::fs::fcntl_getfl(&output)?];
        Ok(Self { input, output, flags, relay })
    }

    /// Stands a socket in for a terminal or a file.
    fn relay() -> io::Result<(UnixStream, JoinHandle<()>)> {
        let (lent, mut requests) = UnixStream::pair()?;
        let mut replies = requests.try_clone()?;
        thread::spawn(move || {
            let _ = io::copy(&mut io::stdin(), &mut requests);
            let _ = requests.shutdown(Shutdown::Write);
        });
        let relay = thread::spawn(move || {
            let _ = io::copy(&mut replies, &mut io::stdout());
            let _ = io::stdout().flush();
        });
        Ok((lent, relay))
    }
}

impl Drop for Ends {
    fn drop(&mut self) {
        let _ = rustix::fs::fcntl_setfl(&self.input, self.flags[0]);
        let _ = rustix::fs::fcntl_setfl(&self.output, self.flags[1]);
        if let Some(relay) = self.relay.take() {
            let _ = rustix::net::shutdown(&self.output, rustix::net::Shutdown::Write);
            let _ = relay.join();
        }
    }
}
