//! A job says what a program may do and how long it lives. How that is arranged is the back end's business.

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;

use cordon_egress::proxy::Network;
use cordon_files::Session;
use cordon_policy::{Limit, Limits, Refusal};

pub struct Job {
    /// With a terminal, a shell if it is empty.
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub directory: PathBuf,
    /// The host's folder for [`crate::HOME`].
    pub home: PathBuf,
    pub files: Files,
    pub network: Network,
    pub limits: Limits,
    pub lifetime: Lifetime,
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

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Exited(u8),
    Stopped(Limit),
    /// It worked on a copy, and its changes could not all be made on the host. `why` says where they are kept.
    NotApplied {
        code: u8,
        why: String,
    },
}
