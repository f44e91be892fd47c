//! Runs components under grants and limits. Nothing here starts a process.

mod bindings;
pub mod capabilities;
mod content;
mod engine;
mod events;
mod guest;
mod instance;
mod memory_budget;
mod meter;
pub mod node;
mod offer;
mod plain;
mod program;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod scheduler;
mod script;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use cordon_egress::Clients;
use cordon_files::{Disk, Rollback, Snapshot};
use cordon_home::Home;
use cordon_policy::{HookEvent, Limit, Refusal, text};
use cordon_protocol::Object;
use cordon_protocol::hook::{Event, Session, Verdict};
use cordon_protocol::package::ToolExport;
use cordon_protocol::tool::{Progress, ToolResult};
use cordon_protocol::transcript::CallContext;
use futures::future::BoxFuture;
use tokio::sync::Semaphore;

pub use crate::capabilities::kv::{KeyValues, KvError};
pub use crate::engine::{ENGINE_KEY, compile, compile_heap};
pub use crate::guest::{Guest, Profile};
pub use crate::offer::{Offer, OfferedTool};
pub use crate::program::Program;
pub use crate::script::{Obstacle, ObstacleKind, Script, Surroundings};

use crate::capabilities::Services;
use crate::engine::Engines;
use crate::guest::Spent;
use crate::instance::Instance;
use crate::meter::Meter;
use crate::scheduler::{Lane, Scheduler};

const TURNS_AWAITED: u32 = 4;

const PANICKED: &str = "the sandbox failed; the daemon's log has the details";

/// What the sandbox must know about the machine that it runs on.
pub trait Machine: cordon_files::Machine {
    fn cordon(&self) -> &Home;
    /// The settings in force, as JSON, or why there are none.
    fn config(&self) -> Result<String, String>;
    /// The protected paths that the guard watches, as JSON.
    fn guarded_paths(&self) -> String;
    fn daemon_port(&self) -> u16;
}

/// Hears what happens during a call. The text that it is given is safe to show.
pub trait Observer: Send + Sync {
    fn log(&self, line: String);
    fn refusal(&self, refusal: &Refusal);
    fn progress(&self, progress: Progress);
}

pub struct Call<'a> {
    /// As agents know it.
    pub tool: &'a str,
    pub export: &'a ToolExport,
    pub arguments: &'a Object,
    pub context: Arc<CallContext>,
    /// The tool said that it only reads, and is held to that.
    pub read_only: bool,
    pub observer: Arc<dyn Observer>,
}

pub struct HookCall<'a> {
    pub session: &'a Session,
    pub event: &'a Event,
    /// It takes the files that a `tool.before` hook has the journal keep.
    pub snapshot: Option<Arc<Snapshot>>,
    pub context: Arc<CallContext>,
    pub observer: Arc<dyn Observer>,
}

/// Why a call gave no result of the guest's own.
#[derive(Debug)]
pub enum Failure {
    /// The guest never ran.
    Arguments(String),
    /// The guest trapped or passed a limit.
    Stopped(ToolResult),
}

/// Why a hook gave no answer.
#[derive(Debug)]
pub struct HookFailure {
    pub why: String,
    /// Of the changes that it had made by then.
    pub rollback: Option<Rollback>,
}

impl From<String> for HookFailure {
    fn from(why: String) -> Self {
        Self { why, rollback: None }
    }
}

pub struct Sandbox {
    shared: Arc<Shared>,
    scheduler: Scheduler,
}

/// What every instance can reach.
struct Shared {
    engines: Arc<Engines>,
    machine: Arc<dyn Machine>,
    disk: Arc<Disk>,
    services: Services,
    clients: Clients,
    /// By lane.
    running: [Arc<Semaphore>; 2],
    kept_warm: Arc<Semaphore>,
    servers: Arc<Semaphore>,
    /// The daemon's runtime, for what outlasts a call. A caller's own runtime ends with its connection.
    background: tokio::runtime::Handle,
}

impl Sandbox {
    pub fn new(machine: Arc<dyn Machine>, disk: Arc<Disk>, services: Services) -> anyhow::Result<Self> {
        let engines = Arc::new(Engines::new()?);
        let scheduler = Scheduler::new(engines.clone())?;
        let shared = Shared {
            engines,
            machine,
            disk,
            services,
            clients: Clients::default(),
            running: engine::MAX_RUNNING.map(|places| Arc::new(Semaphore::new(places))),
            kept_warm: Arc::new(Semaphore::new(engine::MAX_WARM)),
            servers: Arc::new(Semaphore::new(engine::MAX_SERVERS)),
            background: tokio::runtime::Handle::current(),
        };
        Ok(Self { shared: Arc::new(shared), scheduler })
    }

    /// Loads what [`compile`] made. It is native code, so the file must be where no guest can write.
    pub fn load(&self, compiled: &Path) -> anyhow::Result<Program> {
        Program::load(&self.shared.engines, compiled)
    }

    /// Finds what a component offers. `guest` should have nothing granted, since nobody has agreed yet.
    pub async fn offer(
        &self,
        guest: Arc<Guest>,
        program: Arc<Program>,
        wit_docs: Option<&[u8]>,
        observer: Arc<dyn Observer>,
    ) -> Result<Offer, String> {
        let mut offer = plain::offer(&program, wit_docs);
        if program.tools.is_none() && program.hooks.is_none() {
            return Ok(offer);
        }
        let meter = Meter::new(&guest, observer, String::new(), true, None);
        let (shared, own_meter) = (self.shared.clone(), meter.clone());
        let list = async move { Instance::new(shared, program, own_meter, None, None).await?.list().await };
        let (tools, subscriptions) = self.run(&meter, Limit::Time, Box::pin(list)).await?;
        offer.add_listed(tools);
        offer.subscriptions = subscriptions.into_iter().map(|own| (own.event, own.matcher)).collect();
        Ok(offer)
    }

    /// Runs a tool. Dropping the future stops the guest.
    pub async fn call(
        &self,
        guest: Arc<Guest>,
        program: Arc<Program>,
        call: Call<'_>,
    ) -> Result<ToolResult, Failure> {
        let invocation = program.prepare(call.export, call.arguments).map_err(Failure::Arguments)?;
        let checkout = call.context.checkout();
        let meter = Meter::new(&guest, call.observer, call.tool.into(), call.read_only, Some(call.context));
        let returned = self.in_turn(&guest, program, &meter, checkout, Limit::Time, |instance| {
            Box::pin(instance.invoke(invocation))
        });
        let returned = returned.await;
        let rollback = meter.end_session(returned.is_ok()).await;
        let is_stopped = returned.is_err() || rollback.is_some();
        let mut result = meter.complete(returned.unwrap_or_else(ToolResult::error));
        let earlier = self.shared.disk.take_untold(guest.profile.gate.extension());
        result.refusals.extend(
            rollback
                .iter()
                .map(ToString::to_string)
                .chain(earlier.iter().map(|rollback| format!("earlier, {rollback}"))),
        );
        if is_stopped { Err(Failure::Stopped(ToolResult { is_error: true, ..result })) } else { Ok(result) }
    }

    /// Runs a hook, and gives its answer unless that is `pass`. The error says why it gave none.
    pub async fn handle(
        &self,
        guest: Arc<Guest>,
        program: Arc<Program>,
        call: HookCall<'_>,
    ) -> Result<Option<(Verdict, String)>, HookFailure> {
        let limit = if call.event.kind() == HookEvent::SessionEnd { Limit::EndTime } else { Limit::HookTime };
        let checkout = call.context.checkout();
        let session = events::session(call.session, checkout.as_deref(), self.shared.machine.home());
        let event = events::event(call.event.clone());
        let meter =
            Meter::new(&guest, call.observer, call.event.kind().to_string(), false, Some(call.context));
        if let Some(snapshot) = call.snapshot {
            meter.snapshot.get_or_init(|| snapshot);
        }
        let answer = self.in_turn(&guest, program, &meter, checkout, limit, |instance| {
            Box::pin(instance.handle(session, event))
        });
        let answer =
            answer.await.and_then(|answer| match events::answer(answer) {
                Some((_, words)) if words.len() as u64 > guest.profile.limits.get(Limit::Result) => {
                    Err(meter.explain(&meter.over_limit("return a large answer", Limit::Result)))
                }
                answer => Ok(answer
                    .map(|(verdict, words)| (verdict, guest.profile.scrubber.text(text::visible(&words))))),
            });
        match (meter.end_session(answer.is_ok()).await, answer) {
            (None, Ok(answer)) => Ok(answer),
            (rollback, answer) => {
                let why = answer
                    .err()
                    .unwrap_or_else(|| format!("{} found a disk full", guest.profile.gate.extension()));
                Err(HookFailure { why, rollback })
            }
        }
    }

    /// A call's own time starts with its turn, and it may wait for a few others to use theirs.
    async fn in_turn<T: Send + 'static>(
        &self,
        guest: &Guest,
        program: Arc<Program>,
        meter: &Arc<Meter>,
        checkout: Option<PathBuf>,
        limit: Limit,
        work: impl for<'a> FnOnce(&'a mut Instance) -> BoxFuture<'a, wasmtime::Result<T>> + Send + 'static,
    ) -> Result<T, String> {
        let patience = guest.profile.limits.duration(limit) * TURNS_AWAITED;
        let Ok(turn) =
            tokio::time::timeout(patience, guest.turn(&self.shared, &checkout, Lane::of(limit))).await
        else {
            return Err(format!("{} is busy with other calls; try again", guest.profile.gate.extension()));
        };
        let running = turn.run(self.shared.clone(), program, meter.clone(), checkout, work);
        let (returned, spent) = self.run(meter, limit, Box::pin(running)).await?;
        spent.into_iter().for_each(Spent::discard_later);
        Ok(returned)
    }

    /// Drives a guest within its time, and puts whatever stopped it into words.
    async fn run<T: Send + 'static>(
        &self,
        meter: &Meter,
        limit: Limit,
        work: BoxFuture<'static, wasmtime::Result<T>>,
    ) -> Result<T, String> {
        let deadline = *meter.deadline.get_or_init(|| Instant::now() + meter.profile.limits.duration(limit));
        let outcome = self.scheduler.run(Lane::of(limit), deadline, work).await;
        meter.flush_output();
        match outcome {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) => Err(meter.explain(&error)),
            Err(scheduler::Halt::OutOfTime) => Err(meter.explain(&meter.over_limit("keep running", limit))),
            Err(scheduler::Halt::Panicked) => Err(PANICKED.into()),
        }
    }
}
