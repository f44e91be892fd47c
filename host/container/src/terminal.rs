//! A pane's terminal, which a job gets as its own. No shell of the host's ever reads it.

use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsFd;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};

use crate::Streams;

/// Gives up this process's terminal, so that a job can take it. That sends this process a `SIGHUP`.
#[expect(unsafe_code, reason = "no library that is linked here wraps this call")]
pub fn release() -> io::Result<Streams> {
    // SAFETY: the request takes no argument, and reads and writes none of this process's memory.
    if unsafe { libc::ioctl(libc::STDIN_FILENO, libc::TIOCNOTTY as _) } != 0 {
        return Err(io::Error::last_os_error());
    }
    let copy = || io::stdin().as_fd().try_clone_to_owned();
    Ok(Streams { input: copy()?, output: copy()?, errors: copy()? })
}

pub(crate) fn lend(socket: impl AsFd, terminal: impl AsFd) -> io::Result<()> {
    let (mut space, lent) = ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [terminal.as_fd()]);
    let mut message = SendAncillaryBuffer::new(&mut space);
    message.push(SendAncillaryMessage::ScmRights(&lent));
    Ok(sendmsg(socket, &[io::IoSlice::new(&[0])], &mut message, SendFlags::empty()).map(drop)?)
}

fn hangs_up_within(time: Option<&Timespec>) -> bool {
    rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&io::stdin(), PollFlags::HUP)], time)) != Ok(0)
}

pub(crate) fn has_hung_up() -> bool {
    hangs_up_within(Some(&Timespec::default()))
}

/// Returns when the pane is closed.
pub async fn hangup() {
    let _ = tokio::task::spawn_blocking(|| hangs_up_within(None)).await;
}
