//! Node's servers in WASM: judging and loading one at install, and serving it.

mod heaps;
mod prepare;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use cordon_container::{HOME, Job, Streams, overfilled};
use cordon_files::Mount;
use cordon_policy::Limit;
use cordon_runtime::node::{Obstacle, Run, Runner, Stop};
use cordon_runtime::{Guest, Runtime, Surroundings};
use tokio::net::unix::pipe;
use tokio::sync::OnceCell;

use self::heaps::{Heaps, Start};
use self::prepare::Server;
use crate::strict::{StrictRun, over_home_limit, require_room_in_home};

const RUNNER: &[u8] = include_bytes!("../../../../guests/prebuilt/node/runner.wasm");
const BLANK_HEAP: &[u8] = include_bytes!("../../../../guests/prebuilt/node/blank-heap.wasm");
const LAYER: &str = include_str!("../../../../guests/prebuilt/node/layer.js");
/// Names this build of the three.
const BUILD_ID: &str = include_str!("../../../../guests/prebuilt/node/id").trim_ascii_end();

/// What a container has too, without what only leads to its programs and its proxy.
const VARIABLES: [(&str, &str); 3] =
    [("HOME", HOME), ("LANG", "C.UTF-8"), ("PATH", "/usr/local/bin:/usr/bin:/bin")];

pub struct Node {
    runtime: Arc<Runtime>,
    runner: OnceCell<Arc<Runner>>,
}

#[derive(Debug, PartialEq, Eq)]
pub enum NodeEnding {
    Exited(u8),
    /// It trapped or passed a limit, and this says which.
    Stopped(String),
    /// It needs something that only a container has. The words complete "it …".
    Lacked(String),
}

impl Node {
    pub fn new(runtime: Arc<Runtime>) -> Self {
        Self { runtime, runner: OnceCell::new() }
    }

    /// Compiles all that `entry` imports into `out`, or says why the server can't run in WASM. None of it runs, and it is
    /// read in the sandbox, which sees only `tree`. With `is_vouched`, what the server merely imports is no obstacle.
    pub async fn build(
        &self,
        tree: &Mount,
        entry: &Path,
        out: &Path,
        is_vouched: bool,
    ) -> Result<Result<(), Obstacle>> {
        let server = Server { tree, entry: &entry.to_string_lossy(), heaps: Heaps::in_folder(out) };
        Ok(self.load(&server, is_vouched).await?.map(drop))
    }

    /// Runs the server whose entry is the second word of the job's command, until it ends or the future is dropped.
    pub async fn serve(
        &self,
        out: &Path,
        guest: Arc<Guest>,
        job: Job,
        Streams { input, output, errors }: Streams,
        run: &StrictRun,
    ) -> Result<NodeEnding> {
        require_room_in_home(&job)?;
        let entry = job.command.get(1).context("the command names no script")?;
        let tree = run.session.rights().mounts.iter().find(|mount| Path::new(entry).starts_with(&mount.at));
        let tree = tree.with_context(|| format!("{entry} is not among the server's installed files"))?;
        let defaults = VARIABLES.map(|(name, value)| (name.to_owned(), value.to_owned()));
        // The last value of a name counts.
        let variables = guest.variables(&[&defaults[..], &job.variables].concat());
        let variables: BTreeMap<String, String> = variables.into_iter().collect();
        let is_public = |text: &String| !guest.has_owners_value(text);
        let public =
            |(name, value): (&String, &String)| (name.clone(), is_public(value).then(|| value.clone()));
        let start = Start {
            command: job.command.iter().all(is_public).then(|| job.command.clone()),
            directory: job.directory.to_string_lossy().into(),
            variables: variables.iter().map(public).collect(),
        };
        let server = Server { tree, entry, heaps: Heaps::in_folder(out) };
        let (heap, runner) = tokio::join!(self.heap_for(&server, &start), self.runner());
        let heap = match heap? {
            Ok(heap) => heap,
            Err(obstacle) => return Ok(NodeEnding::Lacked(obstacle.description)),
        };

        let streams = (
            pipe::Receiver::from_owned_fd(input)?,
            [pipe::Sender::from_owned_fd(output)?, pipe::Sender::from_owned_fd(errors)?],
        );
        let run = Run {
            runner: runner?,
            heap,
            save_to: None,
            guest,
            files: Arc::clone(&run.session),
            surroundings: Surroundings {
                streams: Some(streams),
                variables: Vec::new(),
                directory: start.directory.clone(),
            },
            observer: run.notes.clone(),
        };
        let arguments = (job.command.clone(), start.directory, Vec::from_iter(variables));
        let ended = tokio::select! {
            ended = self.runtime.sandbox.run_node::<_, u8>(run, "run", arguments) => ended,
            _ = overfilled(job.home.clone(), job.limits.get(Limit::Home), Limit::Home) => {
                Err(Stop::Failed(over_home_limit(&job).to_string()))
            }
        };
        Ok(match ended {
            Ok(code) | Err(Stop::Exited(code)) => NodeEnding::Exited(code),
            Err(Stop::Lacked(what)) => NodeEnding::Lacked(what),
            Err(Stop::Failed(why)) => NodeEnding::Stopped(why),
            Err(Stop::Deferred(_)) => bail!("the runner took a run for a run ahead"),
        })
    }

    async fn runner(&self) -> Result<Arc<Runner>> {
        let loaded = self.runner.get_or_try_init(|| self.runtime.load_node_runner(RUNNER, BUILD_ID)).await;
        loaded.cloned().context("can't load Node for WASM")
    }
}
