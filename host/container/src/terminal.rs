//! A pane's terminal, which a job gets as its own. No shell of the host's ever reads it.

use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{OptionalActions, tcgetattr, tcgetwinsize, tcsetattr};
use tokio::io::{AsyncReadExt, AsyncWriteExt, DuplexStream};

use crate::job::Streams;

/// This process has given up its terminal, so no signal tells it of a new size.
const LOOK_AT_SIZE: Duration = Duration::from_millis(200);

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

/// Joins the terminal to one that a container has made for itself, until that one's output ends. `resized` hears the rows
/// and columns.
pub(crate) async fn relay(
    terminal: OwnedFd,
    mut to_job: DuplexStream,
    mut from_job: DuplexStream,
    resized: impl Fn([u16; 2]),
) -> anyhow::Result<()> {
    let usual = tcgetattr(&terminal)?;
    let mut raw = usual.clone();
    raw.make_raw();
    tcsetattr(&terminal, OptionalActions::Now, &raw)?;
    let open = || terminal.try_clone().map(|copy| tokio::fs::File::from_std(copy.into()));
    let mut keys = open()?;
    let mut screen = open()?;
    let showing = async {
        let mut piece = vec![0; 64 << 10];
        while let length @ 1.. = from_job.read(&mut piece).await? {
            screen.write_all(&piece[..length]).await?;
            screen.flush().await?;
        }
        io::Result::Ok(())
    };
    let sizing = async {
        let mut known = None;
        while let Ok(size) = tcgetwinsize(&terminal).map(|size| [size.ws_row, size.ws_col]) {
            (known.replace(size) != Some(size)).then(|| resized(size));
            tokio::time::sleep(LOOK_AT_SIZE).await;
        }
    };
    tokio::select! {
        biased;
        () = sizing => {}
        shown = showing => shown?,
        _ = tokio::io::copy(&mut keys, &mut to_job) => {}
    }
    Ok(tcsetattr(&terminal, OptionalActions::Now, &usual)?)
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
