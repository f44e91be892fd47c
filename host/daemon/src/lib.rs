//! The daemon: routes, MCP, authentication and wiring. The rules live in the crates that it wires.

mod auth;
mod contained;
mod listen;
mod machine;
mod mcp;
mod panes;
mod process;
mod routes;
mod tokens;
mod tools;
mod window;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use cordon_bridge::Bridge;
use cordon_channels::Channels;
use cordon_extensions::Extensions;
use cordon_files::{Disk, Machine};
use cordon_home::Home;
use cordon_hooks::Hooks;
use cordon_inference::Inference;
use cordon_memory::Memory;
use cordon_panes::Panes;
use cordon_protocol::tool::ToolResult;
use cordon_store::{AuditLog, Store};
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

pub use cordon_store::{Repaired, remedy};

pub use crate::contained::hold_pane;
pub use crate::process::Start;

use crate::listen::Listeners;
use crate::machine::ThisMachine;
use crate::tokens::Tokens;

/// How long a call may go on once its connection or the daemon is closing.
const GRACE: Duration = Duration::from_secs(2);

/// What every route and MCP connection can reach.
struct Daemon {
    home: Home,
    machine: Arc<ThisMachine>,
    disk: Arc<Disk>,
    extensions: Arc<Extensions>,
    hooks: Arc<Hooks>,
    memory: Arc<Memory>,
    panes: Arc<Panes>,
    channels: Arc<Channels>,
    bridge: Arc<Bridge>,
    audit: Arc<AuditLog>,
    tokens: Tokens,
    links: window::Links,
    url: String,
    stopping: CancellationToken,
    /// The connections, which get to answer what they have begun before the daemon ends.
    connections: TaskTracker,
}

/// Runs the daemon until it is told to stop.
pub fn run(home: Home, start: Start) -> Result<()> {
    process::prepare(start);
    let running = || {
        let lock = process::lock(&home)?;
        // The daemon's own work is light. Guests have threads of their own.
        let workers = std::thread::available_parallelism().map_or(2, usize::from).clamp(2, 8);
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build()?;
        let served = runtime.block_on(serve(home, start));
        runtime.shutdown_background();
        // Closed by the process's end, so that no successor starts while a thread of this one still writes.
        std::mem::forget(lock);
        served
    };
    running().inspect_err(|error| start.report_failure(error))
}

/// Mends the databases that are damaged. No client starts a daemon from before `stop` until that is done.
pub fn repair(home: &Home, stop: impl FnOnce() -> Result<bool>) -> Result<Vec<Repaired>> {
    home.create()?;
    let turn = cordon_home::files::open_private(&home.start_lock())?;
    turn.lock()?;
    stop()?;
    let _lock = process::lock(home)?;
    cordon_store::repair(&home.state)
}

async fn serve(home: Home, start: Start) -> Result<()> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    let store = Arc::new(Store::open(&home.database())?);
    if let Err(error) = store.redact_stored() {
        tracing::error!("can't redact the audit log: {error:#}");
    }
    let audit = AuditLog::open(&home.database())?;
    let (listeners, tokens) = Listeners::bind(&home, &store)?;
    let machine = Arc::new(ThisMachine::new(&home, listeners.port));
    let disk = machine.disk(Arc::clone(&audit));
    // Before any request, so that none finds a file half written.
    disk.recover();
    let journal = Arc::clone(&disk.journal);
    tokio::task::spawn_blocking(move || journal.prune());
    let panes =
        Panes::new(&home, audit.clone(), cordon_assistants::ALL.map(|assistant| assistant.name()).into())?;
    let inference = Arc::new(Inference::new(&home, store.clone(), audit.clone(), listeners.port)?);
    let memory = Memory::new(&home, inference.clone());
    let protector = machine.clone();
    let channels = Channels::new(cordon_channels::Services {
        home: home.clone(),
        panes: panes.clone(),
        audit: audit.clone(),
        inference: inference.clone(),
        memory: memory.clone(),
        protections: Box::new(move || protector.protections()),
        daemon_port: listeners.port,
    })?;
    let bridge = Bridge::new(channels.clone(), audit.clone());
    let services = cordon_extensions::Services {
        panes: panes.clone(),
        inference: inference.clone(),
        memory: memory.clone(),
        bridge: bridge.clone(),
    };
    let extensions = Arc::new(Extensions::new(
        home.clone(),
        machine.clone(),
        Arc::clone(&disk),
        store.clone(),
        audit.clone(),
        services,
    )?);
    let daemon = Arc::new(Daemon {
        hooks: Arc::new(Hooks::new(
            home.clone(),
            extensions.clone(),
            Arc::clone(&disk),
            store,
            audit.clone(),
            inference,
            memory.clone(),
        )),
        extensions,
        url: format!("http://127.0.0.1:{}", listeners.port),
        stopping: CancellationToken::new(),
        connections: TaskTracker::new(),
        home,
        machine,
        disk,
        memory,
        panes,
        channels,
        bridge,
        audit,
        tokens,
        links: window::Links::default(),
    });
    let _watcher = process::stop_when_home_is_deleted(&daemon.home, daemon.stopping.clone());
    start.report_listening(&daemon.url)?;
    contained::serve_workspaces(&daemon);
    if let Err(error) = daemon.channels.resume() {
        tracing::error!("can't resume the chats: {error}");
    }
    let keeper = daemon.clone();
    tokio::spawn(async move { keeper.extensions.keep_panes_within_grants(&keeper.panes).await });
    let remembering = AbortOnDropHandle::new(tokio::spawn(daemon.hooks.clone().work_off_endings()));

    // As a task, it serves a new connection on the thread that noticed it. From here that would wake two more.
    let accepting = daemon.clone();
    let accepting = AbortOnDropHandle::new(tokio::spawn(async move { listeners.serve(&accepting).await }));
    tokio::select! {
        _ = accepting => {}
        () = daemon.stopping.cancelled() => {}
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    // The next daemon takes up what this one had begun.
    drop(remembering);
    daemon.stopping.cancel();
    daemon.connections.close();
    let _ = tokio::time::timeout(GRACE * 2, daemon.connections.wait()).await;
    let _ = tokio::time::timeout(GRACE, daemon.panes.leave()).await;
    daemon.audit.flush();
    Ok(())
}

/// Gives a call its grace once `closing` is cancelled, and then stops it.
async fn unless_closed(
    closing: &CancellationToken,
    call: impl Future<Output = Result<ToolResult, cordon_protocol::Error>>,
) -> Result<ToolResult, cordon_protocol::Error> {
    let closed = async {
        closing.cancelled().await;
        tokio::time::sleep(GRACE).await;
    };
    tokio::select! {
        biased;
        result = call => result,
        () = closed => Ok(ToolResult::error("the call was stopped, because its connection or the daemon is closing")),
    }
}
