//! Making a server's heaps. That happens with nothing granted, and with no files but the installed tree.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use cordon_catalog::Identity;
use cordon_container::HOME;
use cordon_files::{Mount, Rights};
use cordon_policy::{Gate, Limit, Limits, text};
use cordon_runtime::node::{Heap, Obstacle, ObstacleKind, Reliance, Run, Stop};
use cordon_runtime::{NoObserver, Surroundings, compiler};
use tempfile::NamedTempFile;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::heaps::{Heaps, Start};
use super::{BLANK_HEAP, LAYER, Node};

/// The largest servers known load in some seconds, into less than 100MiB.
const LOAD_TIME: Duration = Duration::from_secs(300);
const MEMORY: u64 = 1 << 30;

/// A start that takes longer is left to the run, whose caller has its own patience.
const AHEAD_TIME: Duration = Duration::from_secs(20);
/// A step is one module, or one turn of the event loop.
const MOST_STEPS: u32 = 20_000;

pub struct Server<'a> {
    pub tree: &'a Mount,
    /// As the server sees it.
    pub entry: &'a str,
    pub heaps: Heaps,
}

impl Node {
    /// Gives the heap that has got furthest in this start. One that is missing, damaged or outdated is made now.
    pub(super) async fn heap_for(
        &self,
        server: &Server<'_>,
        start: &Start,
    ) -> Result<Result<Heap, Obstacle>> {
        if let Some(heap) = self.first_whole(server.heaps.all_ahead(start).into()).await? {
            return Ok(Ok(heap));
        }
        let loaded = match self.first_whole(vec![server.heaps.loaded()]).await? {
            Some(heap) => heap,
            // The server was judged at its install.
            None => match self.load(server, true).await? {
                Ok(heap) => heap,
                Err(obstacle) => return Ok(Err(obstacle)),
            },
        };
        // The first try finds out how many steps are the same in every run.
        let mut ahead = self.run_ahead(server, &loaded, start, MOST_STEPS).await?;
        if let Err(Stop::Deferred(steps)) = ahead {
            ahead = self.run_ahead(server, &loaded, start, steps).await?;
        }
        if ahead.is_err() {
            // The run will meet the same failure, and report it. Saving no steps spares the next one these tries.
            ahead = self.run_ahead(server, &loaded, start, 0).await?;
        }
        let Ok((reliance, draft)) = ahead else { return Ok(Ok(loaded)) };
        self.keep(&server.heaps, server.heaps.ahead(start, reliance), draft).await.map(Ok)
    }

    pub(super) async fn load(&self, server: &Server<'_>, is_vouched: bool) -> Result<Result<Heap, Obstacle>> {
        let blank = self.runtime.sandbox.blank_heap(BLANK_HEAP)?;
        let (run, _draft) = self.run_without_grants(server, blank.clone()).await?;
        let layer = self.runtime.sandbox.run_node::<_, Vec<u8>>(run, "compile", (LAYER,)).await;
        let layer = layer.map_err(|stop| anyhow!("can't compile the Node layer: {stop:?}"))?;

        let (run, draft) = self.run_without_grants(server, blank).await?;
        let arguments =
            (layer, server.tree.at.to_string_lossy().into_owned(), server.entry.to_owned(), is_vouched);
        let loading = self.runtime.sandbox.run_node::<_, Option<Obstacle>>(run, "load", arguments);
        let unreadable = |description: String| Obstacle { kind: ObstacleKind::Unreadable, description };
        let obstacle = match timeout(LOAD_TIME, loading).await {
            Ok(Ok(None)) => {
                return self.keep(&server.heaps, server.heaps.loaded(), draft).await.map(Ok);
            }
            Ok(Ok(Some(obstacle))) => obstacle,
            Ok(Err(Stop::Lacked(what))) => unreadable(what),
            Ok(Err(Stop::Failed(why))) => unreadable(format!("could not be loaded: {why}")),
            Ok(Err(Stop::Deferred(_) | Stop::Exited(_))) => {
                unreadable("imports a file outside its own".into())
            }
            Err(_) => unreadable("took too long to load".into()),
        };
        Ok(Err(Obstacle { description: text::line(&obstacle.description, 300), ..obstacle }))
    }

    async fn run_ahead(
        &self,
        server: &Server<'_>,
        loaded: &Heap,
        start: &Start,
        steps: u32,
    ) -> Result<Result<(Reliance, NamedTempFile), Stop>> {
        let (run, draft) = self.run_without_grants(server, loaded.clone()).await?;
        let arguments = (start.command.clone(), start.directory.clone(), start.variables.clone(), steps);
        let running = timeout(AHEAD_TIME, self.runtime.sandbox.run_node(run, "run-ahead", arguments));
        let outcome = running.await.unwrap_or_else(|_| Err(Stop::Failed("it took too long".into())));
        Ok(outcome.map(|reliance| (reliance, draft)))
    }

    /// Also gives the file in which the run saves its heap.
    async fn run_without_grants(&self, server: &Server<'_>, heap: Heap) -> Result<(Run, NamedTempFile)> {
        let identity = Identity { name: "node".parse()?, source: String::new() };
        let limits = Limits::default().with_defaults(&[(Limit::Memory, MEMORY)]);
        let rights = Rights {
            gate: Gate::new(identity.name.clone(), Vec::new()),
            source: String::new(),
            what: String::new(),
            checkout: None,
            limits: limits.clone(),
            read_only: true,
            mounts: vec![Mount { writable: false, ..server.tree.clone() }],
            temp: None,
        };
        let draft = server.heaps.draft()?;
        let run = Run {
            runner: self.runner().await?,
            heap,
            save_to: Some(draft.reopen()?),
            guest: self.runtime.guest_without_grants(&identity, limits, Default::default()),
            files: Arc::new(self.runtime.disk.session(rights)),
            surroundings: Surroundings { streams: None, variables: Vec::new(), directory: HOME.into() },
            observer: Arc::new(NoObserver),
        };
        Ok((run, draft))
    }

    async fn first_whole(&self, files: Vec<PathBuf>) -> Result<Option<Heap>> {
        let sandbox = Arc::clone(&self.runtime.sandbox);
        Ok(spawn_blocking(move || files.iter().find_map(|file| sandbox.load_heap(file).ok())).await?)
    }

    async fn keep(&self, heaps: &Heaps, file: PathBuf, draft: NamedTempFile) -> Result<Heap> {
        let heaps = heaps.clone();
        spawn_blocking(move || heaps.make_room()).await?;
        compiler::compile(draft.path(), &file).await?;
        let sandbox = Arc::clone(&self.runtime.sandbox);
        spawn_blocking(move || sandbox.load_heap(&file)).await?
    }
}
