//! Starting the daemon, and waiting for it to end.

use std::fs::{self, File, TryLockError};
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use cordon_home::{Home, files};
use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Far longer than a start or a stop takes, even on a machine that is swapping.
const PATIENCE: Duration = Duration::from_secs(20);

/// Past this the log starts again, and the old one is kept beside it.
const MAX_LOG: u64 = 1 << 20;

/// Waits until no other client is starting the daemon. The turn ends when the file is dropped.
pub fn take_turn(home: &Home) -> Result<File> {
    home.create()?;
    let lock = files::open_private(&home.start_lock())?;
    lock.lock().with_context(|| format!("can't lock {}", home.start_lock().display()))?;
    Ok(lock)
}

/// Starts a daemon and waits until it listens.
pub fn spawn(home: &Home, program: &Path) -> Result<()> {
    let log_path = home.daemon_log();
    if fs::metadata(&log_path).is_ok_and(|log| log.len() > MAX_LOG) {
        fs::rename(&log_path, log_path.with_extension("log.old"))?;
    }
    let mut command = Command::new(program);
    command.args(["daemon", "run", "--detached"]).current_dir("/");
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(files::open_private(&log_path)?);
    command.envs(home.location.variables());
    detach(&mut command);
    let mut child =
        command.spawn().with_context(|| format!("can't start the daemon from {}", program.display()))?;
    let mut report = child.stdout.take().expect("it was piped");
    child.wait()?;

    // The daemon closes this pipe once it listens, or writes why it can't.
    let patience = Timespec::try_from(PATIENCE)?;
    if rustix::io::retry_on_intr(|| poll(&mut [PollFd::new(&report, PollFlags::IN)], Some(&patience)))? == 0 {
        bail!(unresponsive(home));
    }
    let mut failure = String::new();
    report.read_to_string(&mut failure)?;
    if !failure.is_empty() {
        bail!("the daemon can't start: {}", failure.trim_end());
    }
    if cordon_home::socket::connect(&home.socket()).is_err() {
        bail!("the daemon ended as it started\n  its log is {}", log_path.display());
    }
    Ok(())
}

/// Makes the daemon nobody's child, so that it survives an assistant that ends its own process tree.
#[expect(unsafe_code, reason = "the standard library has no way to fork twice")]
fn detach(command: &mut Command) {
    // SAFETY: between fork and exec this calls only fork, setsid and _exit, and allocates nothing.
    unsafe {
        command.pre_exec(|| match libc::fork() {
            -1 => Err(io::Error::last_os_error()),
            0 => rustix::process::setsid().map(drop).map_err(Into::into),
            _ => libc::_exit(0),
        });
    }
}

pub fn await_exit(home: &Home) -> Result<()> {
    let lock = files::open_private(&home.daemon_lock())?;
    let start = Instant::now();
    loop {
        match lock.try_lock_shared() {
            Ok(()) => return Ok(()),
            Err(TryLockError::WouldBlock) if start.elapsed() < PATIENCE => {
                std::thread::sleep(Duration::from_millis(2))
            }
            Err(TryLockError::WouldBlock) => bail!(unresponsive(home)),
            Err(TryLockError::Error(error)) => return Err(error.into()),
        }
    }
}

pub fn unresponsive(home: &Home) -> String {
    format!("the daemon doesn't answer. {}", how_to_end(home))
}

pub fn how_to_end(home: &Home) -> String {
    let pid = fs::read_to_string(home.daemon_lock()).ok().and_then(|pid| pid.trim().parse::<u32>().ok());
    match pid {
        Some(pid) => format!("End it with `kill -9 {pid}` and try again"),
        None => format!("Its log is {}", home.daemon_log().display()),
    }
}
