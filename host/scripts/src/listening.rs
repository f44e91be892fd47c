//! Runs under `listen`. A server that one leaves keeps its container, and the skill's later runs in that checkout join
//! it there, so that they can reach it and stop it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use cordon_catalog::InstalledExtension;
use cordon_container::{Ending, Job, KILLED, Resident, Streams};
use cordon_files::Session;
use cordon_policy::{Access, ExtensionName, Limit, Limits};
use cordon_protocol::skill::Stopped;
use cordon_runtime::Notes;
use tokio::sync::SetOnce;
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use crate::run::{Outcome, Scripts};
use crate::strict::{OUT_OF_TIME, StrictRun};

const LOOK_EVERY: Duration = Duration::from_millis(500);

/// How long a process that a run leaves behind has to open a port.
const TIME_TO_LISTEN: Duration = Duration::from_secs(30);

/// A command that outlasts its kill by this much takes the container with it.
const TIME_TO_DIE: Duration = Duration::from_secs(3);

const REFUSALS_SHOWN: usize = 8;

/// The journal's name for what a server changes between runs.
const BY_THE_SERVER: &str = "its server";

/// A container with its session, which has an entry in the journal for each run.
pub(crate) struct Serving {
    extension: Arc<InstalledExtension>,
    resident: Arc<Resident>,
    session: Arc<Session>,
    notes: Arc<Notes>,
    /// It changes only under the lock of [`Scripts::serving`].
    runs: AtomicUsize,
    last_use: parking_lot::Mutex<Instant>,
    stop: CancellationToken,
    /// Whether the changes since the last entry are to be rolled back when the container has ended.
    is_abandoned: AtomicBool,
    ended: SetOnce<Result<Ended, String>>,
}

#[derive(Clone, Copy)]
struct Ended {
    code: u8,
    /// It passed no limit, and its changes were kept.
    is_clean: bool,
}

impl Scripts {
    /// `held` is what must stay on the disk for as long as the container does. Dropping the future ends the run.
    pub(crate) async fn run_listening(
        self: &Arc<Self>,
        extension: &Arc<InstalledExtension>,
        job: Job,
        run: StrictRun,
        held: impl Send + 'static,
        streams: Streams,
    ) -> Result<Outcome> {
        let command = Command {
            words: job.command.clone(),
            directory: job.directory.clone(),
            what: run.session.rights().what.clone(),
            streams,
        };
        let (serving, is_first) = match block_in_place(|| self.join(extension, &run.session)) {
            Some(serving) => (serving, false),
            None => (self.start_serving(extension, job, run, held)?, true),
        };
        let cancelled = CancellationToken::new();
        let _cancels = cancelled.clone().drop_guard();
        let scripts = Arc::clone(self);
        // The run is a task of its own, since ending it takes time that a caller who has gone doesn't give.
        let running = tokio::spawn(async move {
            let code = serving.run(command, is_first, &cancelled).await;
            let code = scripts.leave(&serving, code).await;
            let (refusals, others) = serving.notes.take();
            let notes = refusals.into_iter().take(REFUSALS_SHOWN).chain(others).collect();
            code.map(|code| Outcome { code, is_stopped: [KILLED, OUT_OF_TIME].contains(&code), notes })
        });
        running.await?
    }

    /// Ends the servers of a skill, and keeps their changes.
    pub async fn stop(&self, name: &ExtensionName) -> cordon_protocol::Result<Stopped> {
        // A plugin's skill stands for its plugin.
        let extension = self.find(name)?;
        let name = extension.name();
        let stopped: Vec<_> =
            self.serving.lock().extract_if(.., |serving| serving.extension.name() == name).collect();
        let mut ports = Vec::new();
        for serving in stopped {
            ports.extend(serving.resident.ports());
            let _ = serving.end().await;
        }
        Ok(Stopped { ports })
    }

    /// Finds a container that has a server, or will have, and that sees all the paths which the run's arguments name.
    fn join(&self, extension: &InstalledExtension, session: &Session) -> Option<Arc<Serving>> {
        let suits = |serving: &&Arc<Serving>| {
            let mut named = session.rights().temp.iter().flatten();
            let sees = |session: &Session, path| session.check(path, Access::Read).is_ok();
            *serving.extension == *extension
                && serving.session.rights().checkout == session.rights().checkout
                && !serving.stop.is_cancelled()
                && (serving.runs.load(SeqCst) == 0 || !serving.resident.ports().is_empty())
                && named.all(|path| sees(&serving.session, path) || !sees(session, path))
        };
        let all = self.serving.lock();
        let serving = all.iter().find(suits)?;
        serving.runs.fetch_add(1, SeqCst);
        Some(Arc::clone(serving))
    }

    fn start_serving(
        self: &Arc<Self>,
        extension: &Arc<InstalledExtension>,
        job: Job,
        run: StrictRun,
        held: impl Send + 'static,
    ) -> Result<Arc<Serving>> {
        let (resident, pipes) = Resident::new()?;
        let serving = Arc::new(Serving {
            extension: Arc::clone(extension),
            resident,
            session: Arc::clone(&run.session),
            notes: Arc::clone(&run.notes),
            runs: AtomicUsize::new(1),
            last_use: Instant::now().into(),
            stop: job.stop.clone(),
            is_abandoned: AtomicBool::new(false),
            ended: SetOnce::new(),
        });
        self.serving.lock().push(Arc::clone(&serving));
        let scripts = Arc::clone(self);
        let kept = Arc::clone(&serving);
        tokio::spawn(async move {
            let ending = tokio::select! {
                ending = scripts.containers.run_resident(&kept.resident, pipes, job) => ending,
                never = scripts.watch_over(&kept) => match never {},
            };
            scripts.serving.lock().retain(|other| !Arc::ptr_eq(other, &kept));
            let ended = block_in_place(|| kept.finish(run, ending));
            drop(held);
            let _ = kept.ended.set(ended);
        });
        Ok(serving)
    }

    /// Ends the container after its last run, unless that has left a process there.
    async fn leave(&self, serving: &Serving, code: Result<Option<u8>>) -> Result<u8> {
        *serving.last_use.lock() = Instant::now();
        let has_ended = !matches!(code, Ok(Some(_)));
        let is_over = {
            let _no_joining = self.serving.lock();
            let is_last = serving.runs.fetch_sub(1, SeqCst) == 1;
            if has_ended || is_last && serving.resident.is_alone() {
                serving.stop.cancel();
            }
            serving.stop.is_cancelled()
        };
        let ended = if is_over { Some(serving.end().await?) } else { None };
        Ok(match (code?, ended) {
            (Some(code), None | Some(Ended { is_clean: true, .. })) => code,
            (_, ended) => ended.map_or(KILLED, |ended| ended.code),
        })
    }

    /// Stops the container when it is no longer wanted, and keeps what its server changes.
    async fn watch_over(&self, serving: &Serving) -> std::convert::Infallible {
        let Serving { extension, resident, session, .. } = serving;
        let mut known_visits = 0;
        let mut known_changes = 0;
        let mut was_visited = false;
        loop {
            tokio::time::sleep(LOOK_EVERY).await;
            let visits = resident.visits();
            // A server answers a moment after it is asked, so a copy is handed over once more.
            if std::mem::replace(&mut was_visited, visits != known_visits) || was_visited {
                *serving.last_use.lock() = Instant::now();
                resident.catch_up.wait().await;
            }
            known_visits = visits;

            // What a visitor has typed into a page must survive whatever becomes of the server.
            let is_settled = std::mem::replace(&mut known_changes, session.changes_tried()) == known_changes;
            if is_settled && (serving.runs.load(SeqCst) == 0 || visits > 0) && session.has_changes() {
                block_in_place(|| session.checkpoint(BY_THE_SERVER));
            }

            let installed = block_in_place(|| self.runtime.catalog.installed());
            let has_changed =
                installed.is_ok_and(|set| set.extensions.get(extension.name()) != Some(extension));
            let _no_joining = self.serving.lock();
            let unused_for = serving.last_use.lock().elapsed();
            let is_unwanted = match resident.ports().is_empty() {
                true => {
                    serving.runs.load(SeqCst) == 0 && (resident.is_alone() || unused_for > TIME_TO_LISTEN)
                }
                false => has_changed || unused_for > serving.limits().duration(Limit::IdleTime),
            };
            if is_unwanted {
                serving.stop.cancel();
            }
        }
    }
}

struct Command {
    words: Vec<String>,
    directory: std::path::PathBuf,
    /// Its name in the journal.
    what: String,
    streams: Streams,
}

impl Serving {
    fn limits(&self) -> &Limits {
        &self.session.rights().limits
    }

    /// Gives no code if the container ended first.
    async fn run(
        &self,
        command: Command,
        is_first: bool,
        cancelled: &CancellationToken,
    ) -> Result<Option<u8>> {
        let Self { resident, session, .. } = self;
        *self.last_use.lock() = Instant::now();
        resident.catch_up.hand_over().await;
        block_in_place(|| session.checkpoint(BY_THE_SERVER));
        let earlier_ports = resident.ports();
        let earlier_visits = resident.visits();
        let is_a_server = || !resident.ports().is_subset(&earlier_ports);
        let out_of_time = async {
            tokio::time::sleep(self.limits().duration(Limit::Time)).await;
            while is_a_server() {
                tokio::time::sleep(LOOK_EVERY).await;
            }
        };
        let kill = CancellationToken::new();
        let mut running =
            std::pin::pin!(resident.run(command.words, command.directory, command.streams, &kill));
        let code = tokio::select! {
            code = &mut running => {
                let Some(code) = code? else { return Ok(None) };
                resident.catch_up.hand_over().await;
                if session.has_run_out_of_space() {
                    self.roll_back();
                    return Ok(Some(code.max(1)));
                }
                block_in_place(|| session.checkpoint(&command.what));
                return Ok(Some(code));
            }
            () = cancelled.cancelled() => KILLED,
            () = out_of_time => {
                self.notes.passed(self.extension.name(), Limit::Time, self.limits());
                OUT_OF_TIME
            }
        };

        // Interrupting a server that has been used is the usual way to end it, and no reason to lose its work.
        let keeps_changes = is_a_server() && resident.visits() > earlier_visits;
        let is_only_run = self.runs.load(SeqCst) == 1;
        kill.cancel();
        let has_died = matches!(tokio::time::timeout(TIME_TO_DIE, running).await, Ok(Ok(Some(_))));
        if is_first && is_only_run || !has_died {
            self.is_abandoned.store(!keeps_changes, SeqCst);
            self.stop.cancel();
        } else if !keeps_changes {
            resident.catch_up.hand_over().await;
            self.roll_back();
        }
        Ok(Some(code))
    }

    fn roll_back(&self) {
        let rollback = block_in_place(|| self.session.return_to_checkpoint());
        rollback.inspect(|rollback| self.notes.tell(rollback.to_string()));
    }

    async fn end(&self) -> Result<Ended> {
        self.stop.cancel();
        self.ended.wait().await.clone().map_err(|why| anyhow!(why))
    }

    /// Ends the session once nothing in the container is alive. It waits for the disk.
    fn finish(&self, run: StrictRun, ending: Result<Ending>) -> Result<Ended, String> {
        let ending = ending.map_err(|error| format!("{error:#}"))?;
        let is_clean = matches!(ending, Ending::Exited(_));
        if self.is_abandoned.load(SeqCst) {
            run.roll_back();
        }
        Ok(Ended { code: run.end(ending), is_clean })
    }
}
