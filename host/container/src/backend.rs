//! What bubblewrap, Podman and Docker each provide.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use cordon_egress::proxy::Network;
use cordon_policy::{Limit, Limits, text};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use crate::environment::Start;
use crate::{Bind, Lifetime, Streams};

#[async_trait]
pub trait Backend: Send + Sync {
    fn describe(&self) -> String;

    /// The variables that suit the container's system folders.
    fn variables(&self) -> Vec<(String, String)>;

    /// A command that copies its input to the file `probe` in its home, and prints the kernel's boot id.
    fn probe_command(&self) -> Vec<String>;

    /// How a live view gets to its containers, or why none can.
    fn view_access(&self) -> Result<ViewAccess, String>;

    /// Starts a container, up to where it waits for its job.
    async fn start(&self, setup: &Setup) -> Result<Box<dyn Container>>;
}

/// Dropping it ends all its processes.
#[async_trait]
pub trait Container: Send {
    /// Whether it still waits for its job.
    fn is_waiting(&mut self) -> bool;

    /// Gives the job's exit code, or the limit that the back end saw it pass. It serves the proxy meanwhile.
    async fn run(&mut self, start: &Start, streams: Streams, network: Network) -> Result<Result<u8, Limit>>;

    /// Returns once nothing in the container is alive.
    async fn end(&mut self) -> Result<()>;
}

#[derive(Default)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has the live view"))]
pub struct ViewAccess {
    /// Starts a program that has the right to mount.
    pub mount_with: Vec<OsString>,
    /// Starts a program that has the right to enter what the first one made.
    pub enter_with: Vec<OsString>,
    /// Whether a container costs so little while it waits that one is kept ready for the next run.
    pub keeps_spare: bool,
}

/// All that is fixed when a container starts.
#[derive(Clone)]
pub struct Setup {
    /// One comes after any that it is inside.
    pub binds: Vec<Bind>,
    /// Where some of them are bound from.
    pub namespace: Option<Arc<Namespace>>,
    pub limits: Limits,
    pub lifetime: Lifetime,
}

/// The namespaces in which a live view is mounted. The host has no such mount.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has the live view"))]
pub struct Namespace {
    /// Of the users, and of the mounts.
    pub descriptors: [OwnedFd; 2],
    /// Enters those, which it gets on its standard input, and then becomes the program that follows.
    pub launcher: Vec<OsString>,
}

impl Setup {
    /// The command for a back end's program, and the socket that is its standard input.
    pub fn command(&self, program: &Path) -> Result<(Command, tokio::net::UnixStream)> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let mut words: Vec<OsString> = Vec::new();
        if let Some(namespace) = &self.namespace {
            crate::descriptors::send(&ours, &namespace.descriptors)?;
            words.extend(namespace.launcher.clone());
        }
        words.push(program.into());
        let mut command = Command::new(&words[0]);
        command.args(&words[1..]).current_dir("/").stdin(OwnedFd::from(theirs));
        command.stderr(std::process::Stdio::piped()).kill_on_drop(true);
        ours.set_nonblocking(true)?;
        Ok((command, tokio::net::UnixStream::from_std(ours)?))
    }

    /// Whether `/tmp` is a folder of the host's, or else the container needs one of its own.
    pub fn has_temp(&self) -> bool {
        self.binds.iter().any(|bind| bind.at == Path::new("/tmp"))
    }
}

/// As a shell reports it.
pub fn exit_code(status: ExitStatus) -> u8 {
    status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8
}

/// Why a back end's program ended before the job started.
pub async fn last_words(child: &mut Child) -> anyhow::Error {
    let mut said = Vec::new();
    if let Some(errors) = child.stderr.take() {
        let _ =
            tokio::time::timeout(Duration::from_secs(5), errors.take(16 << 10).read_to_end(&mut said)).await;
    }
    anyhow::anyhow!("{}", text::line(&String::from_utf8_lossy(&said), 500))
}
