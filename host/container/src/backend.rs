//! What bubblewrap, Podman and Docker each provide.

use std::ffi::OsString;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use cordon_container_entry::descriptors;
use cordon_container_entry::protocol::{Exceeded, JobSpec};
use cordon_egress::proxy::Network;
use cordon_policy::{Limit, Limits, text};
use tokio::io::AsyncReadExt;
use tokio::process::{Child, Command};

use crate::job::{Bind, Lifetime, Streams};

#[async_trait]
pub trait Backend: Send + Sync {
    fn describe(&self) -> String;

    /// Whether its containers have the host's system folders, or else an image's.
    fn has_system_folders(&self) -> bool;

    /// How a live view gets to its containers, or why none can.
    fn view_access(&self) -> Result<ViewAccess, String>;

    /// Starts a container, up to where it waits for its job.
    async fn start(&self, setup: &Setup) -> Result<Box<dyn Container>>;
}

/// Dropping a container ends all its processes.
#[async_trait]
pub trait Container: Send {
    /// Whether it still waits for its job.
    fn is_waiting(&mut self) -> bool;

    /// Gives the job's exit code, or the limit that the back end saw it pass. It serves the proxy meanwhile.
    async fn run(&mut self, spec: &JobSpec, streams: Streams, network: Network) -> Result<Result<u8, Limit>>;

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
    /// A bind comes after any that it is inside.
    pub binds: Vec<Bind>,
    /// The namespaces that have the live view's binds.
    pub namespace: Option<Arc<Namespace>>,
    pub limits: Limits,
    pub lifetime: Lifetime,
}

/// The namespaces in which a live view is mounted. The host has no such mount.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has the live view"))]
pub struct Namespace {
    /// The user namespace, and the mount namespace.
    pub descriptors: [OwnedFd; 2],
    /// A command that enters the namespaces on its standard input, and then becomes the program that follows.
    pub launcher: Vec<OsString>,
}

impl Setup {
    /// The command for a back end's program, and the socket that is its standard input.
    pub fn command(&self, program: &Path) -> Result<(Command, tokio::net::UnixStream)> {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
        let mut words: Vec<OsString> = Vec::new();
        if let Some(namespace) = &self.namespace {
            descriptors::send(&ours, &namespace.descriptors)?;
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

pub fn find_program(name: &str) -> Result<PathBuf> {
    cordon_home::files::find_program(name).with_context(|| format!("{name} is not installed"))
}

pub fn limit_of(exceeded: Exceeded) -> Limit {
    match exceeded {
        Exceeded::Memory => Limit::Memory,
        Exceeded::Processes => Limit::Processes,
    }
}

/// What a back end's program printed before it ended, as an error.
pub async fn stderr_of(child: &mut Child) -> anyhow::Error {
    let mut said = Vec::new();
    if let Some(errors) = child.stderr.take() {
        let _ =
            tokio::time::timeout(Duration::from_secs(5), errors.take(16 << 10).read_to_end(&mut said)).await;
    }
    anyhow::anyhow!("{}", text::line(&String::from_utf8_lossy(&said), 500))
}
