//! Reads, types into and waits on tmux panes. Nothing here knows HTTP, MCP or the command line.

mod contained;
mod discover;
mod facts;
mod find;
mod identity;
mod input;
mod journal;
mod link;
mod observe;
mod operations;
mod output;
mod own;
mod pane;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod servers;
mod shell;
mod status;
mod terminal;
mod tmux;
mod tty;
mod wait;

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use cordon_home::Home;
use cordon_policy::Caller;
use cordon_protocol::automation::Fault;
use cordon_protocol::hook::Typed;
use cordon_store::{AuditLog, PaneStore};
use parking_lot::{Mutex, RwLock};
use tokio::runtime::Handle;

pub use crate::contained::{CONTAINERS_FOLDER, HOST_FLAG, LAUNCH_FILE, Launch, READY_FILE, Record};
pub use crate::journal::Subscription;
pub use crate::own::OwnPane;
pub use crate::terminal::{Awaited, Shown, Terminal, View, Workspace};
pub use crate::wait::compile as compile_pattern;

use crate::contained::Preparer;
use crate::operations::Operations;
use crate::servers::Server;
use crate::status::Publisher;

type Result<T, E = Fault> = std::result::Result<T, E>;

/// Judges what an agent types into a host pane.
#[async_trait::async_trait]
pub trait Guard: Send + Sync {
    /// Why this may not be typed now, or none if it may.
    async fn object(&self, caller: &Caller, typed: Typed) -> Option<String>;
}

pub struct Panes {
    home: Home,
    shared: Arc<Shared>,
    audit: Arc<AuditLog>,
    /// The `cordon` program, which is each contained pane's process.
    program: PathBuf,
    servers: RwLock<Vec<Arc<Server>>>,
    /// The oldest first.
    contained: Mutex<Vec<Arc<Record>>>,
    /// Held while a contained pane is made or removed.
    arranging: tokio::sync::Mutex<()>,
    opened: tokio::sync::Notify,
    preparer: OnceLock<Preparer>,
    operations: Operations,
    publisher: Publisher,
}

/// What each server's connection needs too.
struct Shared {
    store: PaneStore,
    /// The daemon's own. Callers come from runtimes that may end sooner.
    runtime: Handle,
    /// The programs by which a pane is known to hold an assistant.
    assistants: Vec<&'static str>,
}

impl Panes {
    /// Needs the daemon's runtime, on which it keeps its connections.
    pub fn new(
        home: &Home,
        audit: Arc<AuditLog>,
        assistants: Vec<&'static str>,
    ) -> anyhow::Result<Arc<Self>> {
        let store = PaneStore::open(&home.state.join("panes.db"))?;
        let shared = Arc::new(Shared { store, runtime: Handle::current(), assistants });
        let records =
            shared.store.contained()?.into_iter().map(|record| serde_json::from_str(&record).map(Arc::new));
        let panes = Arc::new(Self {
            contained: Mutex::new(records.collect::<Result<_, _>>()?),
            servers: RwLock::new(servers::load(home, &shared)?),
            program: std::env::current_exe()?,
            home: home.clone(),
            arranging: Default::default(),
            opened: Default::default(),
            preparer: OnceLock::new(),
            operations: Operations::default(),
            publisher: Publisher::default(),
            shared,
            audit,
        });
        panes.remove_stray_folders();
        for server in panes.servers.read().iter().filter(|server| server.is_kept()) {
            let server = server.clone();
            // Observation starts with the connection.
            tokio::spawn(async move { server.link().await.map(drop) });
        }
        Ok(panes)
    }

    /// Takes Cordon's hooks out of every server. Contained panes go on.
    pub async fn leave(&self) {
        let links: Vec<_> = self.servers.read().iter().filter_map(|server| server.last_link()).collect();
        futures::future::join_all(links.iter().map(|link| link.release())).await;
    }
}
