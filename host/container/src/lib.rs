//! Runs a stranger's program in a container: with the system's folders read-only, the granted ones behind a layer
//! whose changes pass the gate at the end, and no network but a proxy.

#[cfg(target_os = "linux")]
mod bubblewrap;
mod environment;
mod git_folder;
mod oci;
mod private_home;
mod proxy;
mod running;
mod scratch;
pub mod terminal;
mod workspace;

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use cordon_config::{Backend, ContainerSettings};
use cordon_policy::{Gate, Limit, Limits, Refusal};
use parking_lot::Mutex;

#[cfg(target_os = "linux")]
pub use crate::bubblewrap::entry;
pub use crate::environment::SHELL;
pub use crate::git_folder::GitFolder;
pub use crate::private_home::PrivateHome;
pub use crate::scratch::{Scratch, remove_tree, size_of};
use crate::workspace::{Surveys, Workspace};

/// The job's own folder, as it sees it.
pub const HOME: &str = "/cordon/home";

/// On its `PATH`, for programs of the host's.
pub const PROGRAMS: &str = "/cordon/bin";

pub struct Job {
    /// With a terminal, a shell if it is empty.
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
    pub directory: PathBuf,
    /// The host's folder for [`HOME`].
    pub home: PathBuf,
    /// A folder of its own files on the host, and where it appears, read-only.
    pub files: (PathBuf, PathBuf),
    /// Each appears at its host path.
    pub roots: Vec<Root>,
    pub limits: Limits,
    pub network: Network,
    pub profile: Profile,
    /// Whether its streams are a pane's terminal. It then has no time limit.
    pub has_terminal: bool,
}

pub enum Profile {
    /// Its changes pass the gate at its end.
    Strict,
    /// It writes the host's files as it goes, and has these mounts too. Its limits are not watched.
    Workspace(Vec<Bind>),
}

#[derive(Debug, Clone)]
pub struct Bind {
    pub from: PathBuf,
    pub at: PathBuf,
    pub writable: bool,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Root {
    pub path: PathBuf,
    pub writable: bool,
}

pub struct Network {
    pub gate: Gate,
    pub daemon_port: u16,
    /// Gives what the job is told.
    pub refused: Arc<dyn Fn(Refusal) -> String + Send + Sync>,
}

/// The gate, for files. Whoever implements it reports each change that it doesn't make, and answers false.
pub trait Host: Send {
    /// False if nothing with this name can be closed to reading, which is far quicker to tell than the next.
    fn may_close(&mut self, name: &OsStr) -> bool;
    fn is_closed(&mut self, path: &Path) -> bool;
    fn write(&mut self, path: &Path, content: &mut File) -> bool;
    fn create_folder(&mut self, path: &Path) -> bool;
    fn remove(&mut self, path: &Path) -> bool;
    /// The job made a link or a special file, which never reaches the host.
    fn leave_out(&mut self, path: &Path);
    /// The host's file changed while the job ran, and stays as it is. The job's was written `beside` it, if anywhere.
    fn conflict(&mut self, path: &Path, beside: Option<&Path>);
}

/// For a workspace, which has no changes to apply and nothing to hide.
pub struct Direct;

impl Host for Direct {
    fn may_close(&mut self, _: &OsStr) -> bool {
        false
    }

    fn is_closed(&mut self, _: &Path) -> bool {
        false
    }

    fn write(&mut self, _: &Path, _: &mut File) -> bool {
        false
    }

    fn create_folder(&mut self, _: &Path) -> bool {
        false
    }

    fn remove(&mut self, _: &Path) -> bool {
        false
    }

    fn leave_out(&mut self, _: &Path) {}

    fn conflict(&mut self, _: &Path, _: Option<&Path>) {}
}

/// Pipes or a pane's own terminal, so that the job never holds the caller's terminal or one of its files.
pub struct Streams {
    pub input: OwnedFd,
    pub output: OwnedFd,
    pub errors: OwnedFd,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    Exited {
        code: u8,
        /// How many things it deleted that were kept, because what it wrote in their place may have been left out.
        kept: usize,
    },
    /// None of its changes was made.
    Stopped(Limit),
}

pub struct Containers {
    /// Owner-only.
    cache: PathBuf,
    user: PathBuf,
    /// The `cordon` program.
    program: PathBuf,
    engine: Mutex<Option<(ContainerSettings, Arc<Engine>)>>,
    surveys: Surveys,
}

enum Engine {
    #[cfg(target_os = "linux")]
    Bubblewrap(bubblewrap::Bubblewrap),
    Oci(oci::Oci),
}

impl Containers {
    pub fn new(home: &cordon_home::Home, program: PathBuf) -> Self {
        let cache = home.cache.join("containers");
        Scratch::sweep(&cache);
        Self::within(cache, home, program)
    }

    /// With a folder of its own, for a process that outlives the daemon.
    pub fn within(cache: PathBuf, home: &cordon_home::Home, program: PathBuf) -> Self {
        Self {
            cache,
            user: home.user.clone(),
            program,
            engine: Mutex::default(),
            surveys: Surveys::default(),
        }
    }

    /// A folder for one run, which ends with it or with the daemon.
    pub fn scratch(&self) -> Result<Scratch> {
        Scratch::new(&self.cache)
    }

    /// Runs an empty container, after building its image if need be. Names the back end, or says what to install.
    pub async fn probe(&self, settings: &ContainerSettings, afresh: bool) -> Result<String> {
        if afresh {
            self.engine.lock().take();
        }
        Ok(match &*self.engine(settings).await? {
            #[cfg(target_os = "linux")]
            Engine::Bubblewrap(engine) => engine.describe(),
            Engine::Oci(engine) => engine.describe(),
        })
    }

    /// Only success is remembered, so that installing a back end needs no restart.
    async fn engine(&self, settings: &ContainerSettings) -> Result<Arc<Engine>> {
        if let Some((_, engine)) = self.engine.lock().as_ref().filter(|(known, _)| known == settings) {
            return Ok(engine.clone());
        }
        let backends = match settings.backend {
            Backend::Auto => vec![Backend::Bubblewrap, Backend::Podman, Backend::Docker],
            chosen => vec![chosen],
        };
        let mut causes = String::new();
        for backend in backends {
            let found = match backend {
                Backend::Podman => oci::Oci::probe("podman", settings, self).await.map(Engine::Oci),
                Backend::Docker => oci::Oci::probe("docker", settings, self).await.map(Engine::Oci),
                #[cfg(target_os = "linux")]
                _ => bubblewrap::Bubblewrap::probe(self).await.map(Engine::Bubblewrap),
                #[cfg(not(target_os = "linux"))]
                _ => Err(anyhow!("bubblewrap is only for Linux")),
            };
            match found.map(Arc::new) {
                Ok(engine) => return Ok(self.engine.lock().insert((settings.clone(), engine)).1.clone()),
                Err(cause) => causes += &format!("{cause:#}; "),
            }
        }
        let remedy = match cfg!(target_os = "linux") {
            true => "install bubblewrap, as with `sudo apt install bubblewrap`, or else Podman or Docker",
            false => "install Podman or Docker",
        };
        bail!("no container can be started: {}\n  {remedy}", causes.trim_end_matches("; "))
    }

    /// Dropping the future ends the job, with none of its changes made.
    pub async fn run<H: Host + 'static>(
        self: &Arc<Self>,
        settings: &ContainerSettings,
        job: Job,
        host: H,
        streams: Streams,
    ) -> Result<Ending> {
        self.run_and_tell(settings, job, host, streams, || {}).await
    }

    /// Calls `started` once the container runs.
    pub async fn run_and_tell<H: Host + 'static>(
        self: &Arc<Self>,
        settings: &ContainerSettings,
        job: Job,
        mut host: H,
        streams: Streams,
        started: impl FnOnce(),
    ) -> Result<Ending> {
        let (engine, job) = (self.engine(settings).await?, Arc::new(job));
        let mut with_overlay = match &*engine {
            #[cfg(target_os = "linux")]
            Engine::Bubblewrap(engine) => engine.has_overlay,
            Engine::Oci(_) => false,
        };
        let (workspace, running) = loop {
            let (own, own_job) = (self.clone(), job.clone());
            let prepare =
                move || Workspace::prepare(&own, &own_job, &mut host, with_overlay).map(|made| (made, host));
            let workspace;
            (workspace, host) = tokio::task::spawn_blocking(prepare).await??;
            let started = match &*engine {
                #[cfg(target_os = "linux")]
                Engine::Bubblewrap(engine) => engine.start(&job, &workspace, &streams).await,
                Engine::Oci(engine) => engine.start(&job, &workspace, &streams).await,
            };
            match started {
                Ok(running) => break (Arc::new(workspace), running),
                // Some file systems, and any folder with a mount inside it, can't be under an overlay.
                Err(_) if with_overlay => with_overlay = false,
                Err(error) => {
                    return Err(anyhow!(
                        "the container didn't start: {error:#}\n  look for the cause with: cordon doctor"
                    ));
                }
            }
        };
        started();
        let (ended, leftovers) = running.finish(&job, &workspace, streams).await?;
        // Closing a pane also ends a shell in it, which must not count as its own end.
        if job.has_terminal && terminal::has_hung_up() {
            bail!("the pane was closed");
        }
        let limits = job.limits.clone();
        let apply = move || {
            let ending = match ended {
                Ok(code) => workspace.apply(&mut host, &limits).map(|applied| {
                    applied.map_or(Ending::Stopped(Limit::Write), |kept| Ending::Exited { code, kept })
                }),
                Err(limit) => Ok(Ending::Stopped(limit)),
            };
            // Unmounting an overlay waits for the disk, and the caller needn't.
            tokio::task::spawn_blocking(move || drop((leftovers, workspace)));
            ending
        };
        tokio::task::spawn_blocking(apply).await?
    }
}

fn find_program(name: &str) -> Result<PathBuf> {
    cordon_home::files::find_program(name).ok_or_else(|| anyhow!("{name} is not installed"))
}
