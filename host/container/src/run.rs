//! A job from its start to its end, within its limits.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use cordon_container_entry::protocol::JobSpec;
use cordon_files::Error;
use cordon_policy::{Access, Limit};
use tokio::task::spawn_blocking;

use crate::backend::{Container, Setup};
use crate::catch_up::CatchUp;
use crate::copy::{CopyInUse, WorkingCopy};
use crate::engine::Engine;
use crate::job::{Bind, Ending, Files, Gated, HOME, Job, KILLED, Lifetime, Streams};
use crate::network::NetworkFiles;
use crate::{Containers, environment, roots, scratch, terminal};

const FIRST_LOOK: Duration = Duration::from_millis(250);

/// Measuring folders takes at most one part in this many of the time.
const LOOK_RARELY: u32 = 10;

impl Containers {
    pub(crate) async fn run_on(
        &self,
        engine: &Engine,
        job: Job,
        streams: Streams,
        catch_up: &CatchUp,
        started: impl FnOnce(),
    ) -> Result<Ending> {
        let tools = environment::tools(&self.cache)?;
        let binds = vec![
            Bind { from: tools, at: environment::TOOLS.into(), writable: false },
            Bind { from: job.home.clone(), at: HOME.into(), writable: true },
        ];
        let binds = [binds, job.binds.clone()].concat();
        let mut setup = Setup { binds, namespace: None, limits: job.limits.clone(), lifetime: job.lifetime };
        let network = NetworkFiles::install(&self.cache, &job.network, engine.backend.has_system_folders())?;
        setup.binds.extend(network.binds);
        let spec = environment::job_spec(&job, network.variables);
        let gated = match &job.files {
            Files::Gated(gated) => gated,
            Files::Direct(binds) => {
                setup.binds.extend(binds.iter().cloned());
                let container = engine.backend.start(&setup).await.map_err(not_started)?;
                started();
                return supervise(container, &job, &spec, streams, std::future::pending()).await;
            }
        };

        #[cfg(target_os = "linux")]
        if let Some((view, container)) = engine.views.start(gated, &setup).await.map_err(not_started)? {
            catch_up.view.get_or_init(|| view.lagging());
            note_unseen_arguments(gated, view.roots());
            started();
            let ending = supervise(container, &job, &spec, streams, view.limit_passed()).await?;
            return Ok(engine.views.finish(view, &setup).map_or(ending, Ending::Stopped));
        }

        let copy = spawn_blocking({
            let cache = self.cache.clone();
            let user = self.user.clone();
            let gated = gated.clone();
            move || WorkingCopy::synced(&cache, &user, gated)
        });
        let copy = copy.await??;
        note_unseen_arguments(gated, &[]);
        setup.binds.extend(copy.binds());
        let container = engine.backend.start(&setup).await.map_err(not_started)?;
        let (tree, max_size) = copy.size_allowed(&job.limits);
        let copy = Arc::new(CopyInUse::new(copy, self.unapplied.clone()));
        if job.lifetime == Lifetime::Server {
            catch_up.copy.get_or_init(|| Arc::clone(&copy));
        }
        started();
        let files_passed = async {
            tokio::select! {
                limit = overfilled(tree, max_size, Limit::Write) => limit,
                // The copy's own account of its failure takes the place of this.
                () = copy.failed() => Limit::Write,
            }
        };
        let ending = supervise(container, &job, &spec, streams, files_passed).await?;
        let unapplied = self.unapplied.clone();
        let finish = move || match (copy.release(), ending) {
            (Ok(copy), Ending::Exited(code)) => copy.finish(code, &unapplied),
            (Ok(_), ending) | (Err(ending), _) => ending,
        };
        Ok(spawn_blocking(finish).await?)
    }
}

fn not_started(error: anyhow::Error) -> anyhow::Error {
    anyhow!("the container didn't start: {error:#}\n  look for the cause with: cordon doctor")
}

/// Returns once nothing in the container is alive. `files_passed` gives a limit that the job's writes have passed.
async fn supervise(
    mut container: Box<dyn Container>,
    job: &Job,
    spec: &JobSpec,
    streams: Streams,
    files_passed: impl Future<Output = Limit>,
) -> Result<Ending> {
    let home = overfilled(job.home.clone(), job.limits.get(Limit::Home), Limit::Home);
    let ended = tokio::select! {
        ended = container.run(spec, streams, job.network.clone()) => ended,
        () = tokio::time::sleep(job.limits.duration(Limit::Time)), if job.lifetime == Lifetime::Run => Ok(Err(Limit::Time)),
        () = job.stop.cancelled() => Ok(Ok(KILLED)),
        limit = files_passed => Ok(Err(limit)),
        limit = home, if spec.usage_limits.is_some() => Ok(Err(limit)),
    };
    container.end().await?;
    // Undoing a container's mounts waits for the kernel, and the caller needn't.
    spawn_blocking(move || drop(container));
    // Closing a pane also ends a shell in it, which must not count as its own end.
    if job.lifetime == Lifetime::Pane && terminal::has_hung_up() {
        bail!("the pane was closed");
    }
    Ok(ended?.map_or_else(Ending::Stopped, Ending::Exited))
}

/// Gives `limit` once the folder holds more than `max_size`.
pub async fn overfilled(folder: PathBuf, max_size: u64, limit: Limit) -> Limit {
    let mut pause = FIRST_LOOK;
    loop {
        tokio::time::sleep(pause).await;
        let folder = folder.clone();
        let start = Instant::now();
        if spawn_blocking(move || scratch::size_of(&folder, max_size)).await.is_ok_and(|size| size > max_size)
        {
            return limit;
        }
        pause = FIRST_LOOK.max(start.elapsed() * LOOK_RARELY);
    }
}

/// Outside the folders in `seen`, a job's attempt to read a file leaves no trace. So each file there that its arguments
/// name is put to the gate beforehand.
fn note_unseen_arguments(gated: &Gated, seen: &[PathBuf]) {
    let is_unseen =
        |path: &&PathBuf| !roots::is_system(path) && !seen.iter().any(|root| path.starts_with(root));
    for path in gated.session.rights().temp.iter().flatten().filter(is_unseen).filter(|path| path.is_file()) {
        if let Err(Error::Refused(_, refusal)) = gated.session.check(path, Access::Read) {
            (gated.refused)(*refusal);
        }
    }
}
