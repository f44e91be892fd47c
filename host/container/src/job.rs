//! A job says what a program may do and how long it lives. How that is arranged is the back end's business.

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;

use cordon_egress::proxy::Network;
use cordon_files::Session;
use cordon_policy::{Limit, Limits, Refusal};
use tokio_util::sync::CancellationToken;

/// The job's own folder, as it sees it.
pub const HOME: &str = "/cordon/home";

/// The folder on the job's `PATH` for programs of the host's.
pub const PROGRAMS: &str = "/cordon/bin";

/// The folder with the user's own Python and Node.js, which is on the `PATH` of a job that has it.
pub const INTERPRETERS: &str = "/cordon/interpreters";

/// A job may have sets of packages here, as `pypi` and `npm`. Their programs are then on its `PATH`.
pub const PACKAGES: &str = "/cordon/sets";

/// A JavaScript module finds its imports here, wherever it is.
pub const NODE_MODULES: &str = "/node_modules";

/// The exit code of a process that was killed.
pub const KILLED: u8 = 137;

pub struct Job {
    /// An empty command starts a shell.
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub directory: PathBuf,
    /// The host's folder for [`HOME`].
    pub home: PathBuf,
    pub files: Files,
    pub network: Network,
    pub limits: Limits,
    pub lifetime: Lifetime,
    /// Folders and programs that Cordon has installed or chosen for it, which it reaches without the gate.
    pub binds: Vec<Bind>,
    /// Cancelling this ends the job as if it had been killed.
    pub stop: CancellationToken,
}

pub enum Files {
    /// The strict profile.
    Gated(Gated),
    /// A workspace, which writes these folders of the host's itself. Its limits are not watched.
    Direct(Vec<Bind>),
}

/// Whoever runs the job ends the session afterwards, by committing it or rolling it back.
#[derive(Clone)]
pub struct Gated {
    pub session: Arc<Session>,
    pub refused: Arc<dyn Fn(Refusal) + Send + Sync>,
    /// Hears what else the caller should know.
    pub noted: Arc<dyn Fn(String) + Send + Sync>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lifetime {
    /// Until it exits or passes its time limit.
    Run,
    /// Until it exits or its pane is closed. Its streams are the pane's terminal.
    Pane,
    /// Until it exits or is stopped.
    Server,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bind {
    pub from: PathBuf,
    pub at: PathBuf,
    pub writable: bool,
}

/// Pipes or a pane's own terminal, so that the job never holds the caller's terminal or one of its files.
pub struct Streams {
    pub input: OwnedFd,
    pub output: OwnedFd,
    pub errors: OwnedFd,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    Exited(u8),
    Stopped(Limit),
    /// The job worked on a copy, and its changes could not all be made on the host. `why` says where they are kept.
    NotApplied {
        code: u8,
        why: String,
    },
}
