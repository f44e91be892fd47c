//! Finds a back end that works, by running a real job in it, and keeps it for the jobs that follow.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use cordon_config::{Backend as Setting, ContainerSettings};
use cordon_container_entry::protocol::{PROBE, PROBE_FILE, PROGRAM};
use cordon_egress::proxy::Network;
use cordon_files::Session;
use cordon_policy::{Gate, Limits, text};
use cordon_protocol::container::{Backend as Found, FileAccess};
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe;

use crate::backend::Backend;
use crate::catch_up::CatchUp;
use crate::engine::Engine;
use crate::job::{Ending, Files, Gated, HOME, Job, Lifetime, Streams};
use crate::{Containers, oci};

impl Containers {
    /// Calls `started` once the container runs. Dropping the future ends the job.
    pub async fn run(
        &self,
        job: Job,
        streams: Streams,
        catch_up: &CatchUp,
        started: impl FnOnce(),
    ) -> Result<Ending> {
        self.run_on(&*self.engine().await?, job, streams, catch_up, started).await
    }

    /// Says what to install if no container can be started.
    pub async fn check(&self) -> Result<()> {
        self.engine().await.map(drop)
    }

    /// Whether jobs get this machine's programs, and not an image's.
    pub async fn has_system_folders(&self) -> Result<bool> {
        Ok(self.engine().await?.backend.has_system_folders())
    }

    /// Names the back end, with its image if it has one.
    pub async fn describe(&self) -> Result<String> {
        Ok(self.engine().await?.backend.describe())
    }

    /// Finds the back end and tries the live view, with a session that needs no grants. It builds the image if need be.
    pub async fn probe(&self, afresh: bool, session: Session) -> Result<Found> {
        if afresh {
            self.engine.lock().take();
        }
        let engine = self.engine().await?;
        let gated = Gated { session: Arc::new(session), refused: Arc::new(drop), noted: Arc::new(drop) };
        if engine.lack_of_view().is_none() && !engine.has_had_view() {
            self.trial(&engine, Files::Gated(gated)).await?;
        }
        let files =
            engine.lack_of_view().map_or(FileAccess::Live, |(why, remedy)| FileAccess::Copy { why, remedy });
        Ok(Found { name: engine.backend.describe(), files })
    }

    /// Only success is remembered, so that installing a back end needs no restart.
    pub(crate) async fn engine(&self) -> Result<Arc<Engine>> {
        let settings = &self.config.get().map_err(anyhow::Error::msg)?.container;
        if let Some((_, engine)) = self.engine.lock().as_ref().filter(|(known, _)| known == settings) {
            return Ok(Arc::clone(engine));
        }
        let candidates = match settings.backend {
            Setting::Auto => vec![Setting::Bubblewrap, Setting::Podman, Setting::Docker],
            chosen => vec![chosen],
        };
        let mut causes = Vec::new();
        for candidate in &candidates {
            let found = match candidate {
                Setting::Podman => self.try_oci("podman", settings).await,
                Setting::Docker => self.try_oci("docker", settings).await,
                _ => self.try_bubblewrap().await,
            };
            match found {
                Ok(engine) => {
                    return Ok(Arc::clone(
                        &self.engine.lock().insert((settings.clone(), Arc::new(engine))).1,
                    ));
                }
                Err(cause) => causes.push(format!("{cause:#}")),
            }
        }
        let remedy = remedy(candidates.contains(&Setting::Bubblewrap));
        bail!("no container can be started: {}\n  {remedy}", causes.join("; "))
    }

    #[cfg(target_os = "linux")]
    async fn try_bubblewrap(&self) -> Result<Engine> {
        let engine = self.engine_for(crate::bubblewrap::Bubblewrap::find(&self.helper, &self.user)?);
        self.trial(&engine, Files::Direct(Vec::new())).await.context("bubblewrap fails")?;
        Ok(engine)
    }

    #[cfg(not(target_os = "linux"))]
    async fn try_bubblewrap(&self) -> Result<Engine> {
        bail!("bubblewrap is only for Linux")
    }

    async fn try_oci(&self, name: &'static str, settings: &ContainerSettings) -> Result<Engine> {
        let mut backend = oci::Oci::find(name, settings, &self.cache).await?;
        let mut tried = self.trial(&self.engine_for(backend.clone()), Files::Direct(Vec::new())).await;
        if tried.is_err() {
            // Without root or systemd an engine may have no control group. The supervisor keeps the limits anyway.
            backend.sets_limits = false;
            tried = self.trial(&self.engine_for(backend.clone()), Files::Direct(Vec::new())).await;
        }
        backend.note_kernel(tried.with_context(|| format!("{name} can't run a job"))?.trim());
        Ok(self.engine_for(backend))
    }

    fn engine_for(&self, backend: impl Backend + 'static) -> Engine {
        let backend: Arc<dyn Backend> = Arc::new(backend);
        Engine {
            #[cfg(target_os = "linux")]
            views: Arc::new(crate::view::Views::new(
                Arc::clone(&backend),
                &self.cache,
                &self.helper,
                &self.user,
                self.background.clone(),
            )),
            backend,
        }
    }

    /// Runs a job that uses its streams and a folder of the host's, and gives what it printed.
    async fn trial(&self, engine: &Engine, files: Files) -> Result<String> {
        const LINE: &str = "through\n";
        let home = self.scratch()?;
        let network = Network {
            gate: Gate::new("probe".parse()?, Vec::new()),
            secrets: Default::default(),
            daemon_port: 0,
            refused: Arc::new(|refusal| refusal.to_string()),
        };
        let job = Job {
            command: vec![PROGRAM.into(), PROBE.into()],
            variables: Vec::new(),
            directory: HOME.into(),
            home: home.0.clone(),
            limits: Limits::default(),
            lifetime: Lifetime::Run,
            binds: Vec::new(),
            stop: Default::default(),
            files,
            network,
        };
        let (input, mut to_job) = std::io::pipe()?;
        let (from_job, output) = std::io::pipe()?;
        to_job.write_all(LINE.as_bytes())?;
        drop(to_job);
        let streams =
            Streams { input: input.into(), errors: output.try_clone()?.into(), output: output.into() };
        let mut from_job = pipe::Receiver::from_owned_fd(from_job.into())?.take(16 << 10);
        let mut said = String::new();
        let catch_up = CatchUp::default();
        let running = self.run_on(engine, job, streams, &catch_up, || {});
        let (ended, _) = tokio::join!(running, from_job.read_to_string(&mut said));
        ensure!(ended? == Ending::Exited(0), "{}", text::line(&said, 400));
        ensure!(
            std::fs::read_to_string(home.0.join(PROBE_FILE)).is_ok_and(|written| written == LINE),
            "it doesn't share {} with this machine, so add that to its virtual machine's shared folders",
            self.cache.display()
        );
        Ok(said)
    }
}

#[cfg(target_os = "linux")]
fn remedy(has_tried_bubblewrap: bool) -> String {
    if !has_tried_bubblewrap || crate::backend::find_program("bwrap").is_err() {
        return "install bubblewrap, as with `sudo apt install bubblewrap`, or else Podman or Docker".into();
    }
    let general = "bubblewrap needs user namespaces: switch those on, or install Podman or Docker";
    crate::bubblewrap::apparmor_remedy().unwrap_or(general.into())
}

#[cfg(not(target_os = "linux"))]
fn remedy(_: bool) -> String {
    "install Podman or Docker".into()
}
