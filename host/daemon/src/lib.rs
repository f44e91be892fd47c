//! The daemon: routes, MCP, authentication and wiring. The rules live in the crates that it wires.

mod auth;
mod capabilities;
mod contained;
mod daemon;
mod follower;
mod listen;
mod machine;
mod mcp;
mod panes;
mod process;
mod routes;
mod tokens;
mod tools;
mod window;
mod wiring;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use cordon_home::Home;
use cordon_protocol::tool::ToolResult;
use cordon_store::Store;
use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

pub use cordon_store::{Repaired, remedy};

pub use crate::contained::hold_pane;
pub use crate::process::Start;

use crate::daemon::Daemon;
use crate::listen::Listeners;
use crate::tokens::Tokens;

/// How long a call may go on once its connection or the daemon is closing.
const GRACE: Duration = Duration::from_secs(2);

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

/// Gives each package's digest and parts by its name, as JSON. `guests/build` records them for the built-ins.
pub fn describe_packages(files: &[PathBuf]) -> Result<String> {
    let scratch = tempfile::tempdir()?;
    let home = Home::inside(scratch.path().into(), cordon_home::user_folder()?);
    home.create()?;
    tokio::runtime::Runtime::new()?.block_on(async {
        let store = Arc::new(Store::open(&home.database())?);
        let daemon = Daemon::new(home.clone(), Arc::clone(&store), Tokens::load(&home, store, 0)?, 0)?;
        let mut packages = BTreeMap::new();
        for file in files {
            let (name, digest, package) = daemon.installer.describe_file(file).await?;
            packages.insert(name, (digest, package));
        }
        Ok(serde_json::to_string_pretty(&packages)?)
    })
}

async fn serve(home: Home, start: Start) -> Result<()> {
    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    let store = Arc::new(Store::open(&home.database())?);
    if let Err(error) = store.redact_stored() {
        tracing::error!("can't redact the audit log: {error:#}");
    }
    let (listeners, tokens) = Listeners::bind(&home, &store)?;
    let daemon = Daemon::new(home, store, tokens, listeners.port)?;
    // This comes before any request, so that none finds a file half written.
    daemon.disk.recover();
    let tidying = Arc::clone(&daemon);
    tokio::task::spawn_blocking(move || {
        tidying.installer.sweep();
        tidying.disk.journal.prune()
    });
    let _watcher = process::stop_when_home_is_deleted(&daemon.home, daemon.stopping.clone());
    start.report_listening(&daemon.url)?;
    contained::serve_workspaces(&daemon);
    if let Err(error) = daemon.channels.resume() {
        tracing::error!("can't resume the chats: {error}");
    }
    let keeper = daemon.clone();
    tokio::spawn(
        async move { capabilities::panes::keep_within_grants(&keeper.catalog, &keeper.panes).await },
    );
    let remembering = AbortOnDropHandle::new(tokio::spawn(Arc::clone(&daemon.conversations).work()));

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
    let leave = async { tokio::join!(daemon.panes.leave(), daemon.servers.stop_all()) };
    let _ = tokio::time::timeout(GRACE * 2, leave).await;
    let _ = tokio::time::timeout(GRACE * 4, daemon.servers.logins.settle()).await;
    daemon.audit.flush();
    Ok(())
}

/// Gives a call its grace once `closing` is cancelled, and then stops it.
async fn unless_closed(
    closing: &CancellationToken,
    call: impl Future<Output = cordon_protocol::Result<ToolResult>>,
) -> cordon_protocol::Result<ToolResult> {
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
