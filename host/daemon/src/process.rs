//! The daemon as a process: the only one for its home, cut loose from whoever started it.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use cordon_home::{Home, files};
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio_util::sync::CancellationToken;

/// How long to wait for the lock, which is longer than a daemon takes to stop.
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

/// Enough for every instance to have its files open. macOS allows no more than 10,240.
const DESCRIPTORS: [u64; 2] = [65_536, 10_240];

/// The size at which the log is emptied. It is above the size at which a client that starts a daemon puts the log aside.
const MAX_LOG: u64 = 4 << 20;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// By the user or a service manager.
    Foreground,
    /// By a client, which waits on standard output: for its end, or for why the daemon can't start.
    Detached,
}

impl Start {
    pub(crate) fn report_listening(self, url: &str) -> Result<()> {
        match self {
            Self::Foreground => eprintln!("listening on {url}"),
            Self::Detached => rustix::stdio::dup2_stdout(File::options().write(true).open("/dev/null")?)?,
        }
        Ok(())
    }

    pub(crate) fn report_failure(self, error: &anyhow::Error) {
        if self == Self::Detached {
            let _ = writeln!(std::io::stdout(), "{error:#}");
        }
    }
}

/// Must run before any thread starts or any file is opened.
pub fn prepare(start: Start) {
    if start == Start::Detached {
        close_inherited_descriptors();
    }
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    for wanted in DESCRIPTORS.map(|wanted| wanted.min(maximum.unwrap_or(u64::MAX))) {
        if current.is_none_or(|current| current >= wanted)
            || setrlimit(Resource::Nofile, Rlimit { current: Some(wanted), maximum }).is_ok()
        {
            break;
        }
    }
    // Clients' own mistakes, which the MCP library warns of, are not the daemon's to log.
    use tracing_subscriber::filter::{LevelFilter, Targets};
    use tracing_subscriber::prelude::*;
    let levels = Targets::new().with_default(LevelFilter::WARN).with_target("rmcp", LevelFilter::OFF);
    let log = move || {
        if start == Start::Detached {
            empty_if_full(std::io::stderr());
        }
        std::io::stderr()
    };
    let layer = tracing_subscriber::fmt::layer().with_writer(log);
    tracing_subscriber::registry().with(layer).with(levels).init();
}

/// A fault may come again with each request. The log is open for appending, so it then goes on at its start.
fn empty_if_full(log: impl AsFd) {
    if rustix::fs::fstat(&log).is_ok_and(|about| about.st_size as u64 > MAX_LOG) {
        let _ = rustix::fs::ftruncate(&log, 0);
    }
}

/// A pipe that leaked in from an assistant would stay open for the daemon's life, and keep its reader waiting.
#[expect(unsafe_code, reason = "these descriptors have no owner in this process")]
fn close_inherited_descriptors() {
    let listed = std::fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let descriptors: Vec<i32> = listed.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect();
    for descriptor in descriptors.into_iter().filter(|&descriptor| descriptor > 2) {
        // SAFETY: nothing has been opened yet but the listing above, which is closed, so no value refers to it.
        unsafe { libc::close(descriptor) };
    }
}

/// Makes this the home's only daemon, for as long as the file stays open.
pub fn lock(home: &Home) -> Result<File> {
    home.create()?;
    let mut lock = files::open_private(&home.daemon_lock())?;
    let start = Instant::now();
    let is_listening = || cordon_home::socket::connect(&home.socket()).is_ok();
    loop {
        match lock.try_lock() {
            Ok(()) => break,
            // A daemon that no longer listens is about to end.
            Err(TryLockError::WouldBlock) if start.elapsed() < LOCK_PATIENCE && !is_listening() => {
                std::thread::sleep(Duration::from_millis(2));
            }
            Err(TryLockError::WouldBlock) => {
                let pid = std::fs::read_to_string(home.daemon_lock()).unwrap_or_default();
                let pid = pid.trim();
                bail!(
                    "a daemon for this home is running, as process {pid}\n  stop it with: cordon daemon stop"
                );
            }
            Err(TryLockError::Error(error)) => return Err(error).context("can't lock the daemon's folder"),
        }
    }
    lock.set_len(0)?;
    // On a full disk the daemon still starts, and messages merely lack its id.
    let _ = writeln!(lock, "{}", std::process::id());
    Ok(lock)
}

/// Without its socket nobody can reach or stop a daemon, and the next client would start a second one.
pub fn stop_when_home_is_deleted(home: &Home, stopping: CancellationToken) -> Option<RecommendedWatcher> {
    let socket = home.socket();
    let identity = move || socket.symlink_metadata().ok().map(|socket| socket.ino());
    let at_start = identity();
    let check = move |_| {
        if identity() != at_start {
            stopping.cancel();
        }
    };
    let config = notify::Config::default().with_event_kinds(notify::EventKindMask::REMOVE);
    let watching = RecommendedWatcher::new(check, config)
        .and_then(|mut watcher| watcher.watch(&home.state, RecursiveMode::NonRecursive).map(|()| watcher));
    watching
        .inspect_err(|error| tracing::warn!("the daemon won't notice if its home is deleted: {error}"))
        .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_log_starts_anew() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = files::open_private(&folder.path().join("log")).unwrap();
        log.set_len(MAX_LOG).unwrap();
        for expected in [MAX_LOG + 1, 1] {
            empty_if_full(&log);
            log.write_all(b"x").unwrap();
            assert_eq!(log.metadata().unwrap().len(), expected);
        }
    }
}
