//! What the daemon and a container agree on. Both ends are built from one source, so none of it has a version.

use std::collections::BTreeSet;
use std::io;
use std::net::SocketAddr;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// Where a container has the program that takes the flags below.
pub const PROGRAM: &str = "/cordon/entry";
/// Sends the daemon a hold on the container, and goes on as [`EXEC_JOB`] does. Bubblewrap starts this.
pub const ENTER_CONTAINER: &str = "--enter-container";
/// Runs the supervisor, which only the static program has. Podman and Docker start this. `UID:GID` may follow,
/// for the user that it becomes.
pub const SUPERVISE: &str = "--supervise";
/// Runs the resident, which only the static program has. It is a job that runs the [`Command`]s which it is sent.
pub const RESIDE: &str = "--reside";
/// Waits for a job, and becomes it. The supervisor starts this.
pub const EXEC_JOB: &str = "--exec-job";
/// A job that copies its input to [`PROBE_FILE`], has the proxy answer, and prints the kernel's [`BOOT_ID`].
pub const PROBE: &str = "--probe-container";

pub const PROBE_FILE: &str = "probe";
pub const BOOT_ID: &str = "/proc/sys/kernel/random/boot_id";

/// The socket from which the supervisor gets a pane's own terminal. It is there only on the daemon's kernel.
pub const TERMINAL_SOCKET: &str = "/cordon/run/terminal";

/// The proxy's port on the container's own loopback, where nothing else listens yet.
pub const PROXY_PORT: u16 = 3128;

/// The exit codes that a shell gives.
pub const CANNOT_RUN: u8 = 126;
pub const NOT_FOUND: u8 = 127;
pub const KILLED: u8 = 137;

/// What a job starts with. It travels on the container's input, since arguments are public.
#[derive(Serialize, Deserialize)]
pub struct JobSpec {
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub directory: PathBuf,
    /// The granted ports, at which the container listens for the programs that ignore the proxy variables.
    pub ports: Vec<u16>,
    pub umask: u32,
    /// Whether the job's input is a terminal, which it takes as its own.
    pub has_terminal: bool,
    pub max_file_size: u64,
    /// The most processes and threads. It slows a runaway until the next look at [`UsageLimits`].
    pub max_tasks: Option<u64>,
    /// None for a job whose usage is not watched.
    pub usage_limits: Option<UsageLimits>,
}

/// It has the resident's variables.
#[derive(Serialize, Deserialize)]
pub struct Command {
    pub words: Vec<String>,
    pub directory: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Survey {
    /// The ports at which something in the container listens.
    pub ports: BTreeSet<u16>,
    /// Whether the resident is the only process besides the first.
    pub is_alone: bool,
}

/// What a job meant to reach with a connection.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Target {
    Proxy,
    Address(SocketAddr),
    /// The connection carries one DNS query, and then its answer.
    NameServer,
}

/// The limits that are kept by looking.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct UsageLimits {
    pub memory: u64,
    pub processes: u64,
    pub interval: Duration,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exceeded {
    Memory,
    Processes,
}

/// The job's exit code, or the limit for which it was ended.
pub type Outcome = Result<u8, Exceeded>;

pub fn encode(message: &impl Serialize) -> io::Result<Vec<u8>> {
    postcard::to_stdvec(message).map_err(io::Error::other)
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> io::Result<T> {
    postcard::from_bytes(bytes).map_err(io::Error::other)
}

/// The code that a shell reports for a status.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}
