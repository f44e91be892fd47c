//! Channels: a folder, with its terminals, files and chats. Nothing here knows HTTP, MCP or the command line.

mod chat;
mod explain;
mod files;
mod learn;
mod repository;
mod roster;
mod terminals;
mod workspace;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use cordon_home::Home;
use cordon_panes::Panes;
use cordon_policy::{Caller, Protection};
use cordon_protocol::channel::ChannelId;
use cordon_protocol::memory::Lesson;
use cordon_protocol::window::{Event, SavedLayout};
use cordon_protocol::{Error, Object, Result};
use cordon_store::{AuditLog, ChannelStore};
use parking_lot::Mutex;
use tokio::sync::{broadcast, watch};

pub use crate::chat::Activity;
pub use crate::terminals::SIDE;

use crate::chat::Chat;
use crate::roster::Record;

type Lock = Arc<tokio::sync::Mutex<()>>;

/// A window that is this many events behind is disconnected, and reads everything again.
const EVENTS_KEPT: usize = 512;

const MAX_LAYOUT: usize = 1 << 20;

/// The owner of a channel, who asks about a turn of this assistant's.
pub struct Reviewer {
    pub owner: Caller,
    pub assistant: Option<&'static str>,
}

/// The model and the memory behind Explain and Learn.
#[async_trait::async_trait]
pub trait Model: Send + Sync {
    async fn ask(&self, reviewer: Reviewer, prompt: &str, system: &str) -> Result<String>;

    /// Stores a lesson in memory, and waits for the disk.
    fn learn(&self, reviewer: Reviewer, lesson: Lesson) -> Result<()>;
}

/// What channels need from the rest of the daemon.
pub struct Services {
    pub home: Home,
    pub panes: Arc<Panes>,
    pub audit: Arc<AuditLog>,
    pub model: Arc<dyn Model>,
    pub protections: Box<dyn Fn() -> Vec<Protection> + Send + Sync>,
    pub daemon_port: u16,
}

/// Methods that are not `async` may wait for the disk.
pub struct Channels {
    services: Services,
    store: ChannelStore,
    records: Mutex<BTreeMap<ChannelId, Record>>,
    /// The chats that have been used since the daemon started.
    chats: Mutex<HashMap<ChannelId, Arc<Chat>>>,
    /// Each is held while that pane's terminal is started or ended.
    pane_locks: Mutex<HashMap<(ChannelId, String), Lock>>,
    events: broadcast::Sender<Arc<Event>>,
    changed: watch::Sender<()>,
    /// The daemon's runtime. Callers come from runtimes that may end sooner.
    runtime: tokio::runtime::Handle,
}

impl Channels {
    pub fn new(services: Services) -> anyhow::Result<Arc<Self>> {
        let store = ChannelStore::open(&services.home.state.join("channels.db"))?;
        Ok(Arc::new(Self {
            records: Mutex::new(store.channels()?.into_iter().collect()),
            chats: Mutex::default(),
            pane_locks: Mutex::default(),
            events: broadcast::Sender::new(EVENTS_KEPT),
            changed: watch::Sender::default(),
            runtime: tokio::runtime::Handle::current(),
            services,
            store,
        }))
    }

    /// Marks what an earlier daemon left running as stopped, and goes on with the queues.
    pub fn resume(self: &Arc<Self>) -> Result<()> {
        let ids: Vec<_> = self.records.lock().keys().copied().collect();
        ids.into_iter().try_for_each(|id| self.resume_chat(id).and_then(|()| self.fail_explanations(id)))
    }

    pub fn events(&self) -> broadcast::Receiver<Arc<Event>> {
        self.events.subscribe()
    }

    /// A receiver that wakes with each event.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changed.subscribe()
    }

    fn emit(&self, event: Event) {
        let _ = self.events.send(Arc::new(event));
        self.changed.send_replace(());
    }

    pub fn layout(&self, id: ChannelId) -> Result<Option<Object>> {
        self.record(id)?;
        Ok(self.store.layout(id)?)
    }

    pub fn save_layout(&self, id: ChannelId, SavedLayout { layout, by }: SavedLayout) -> Result<()> {
        self.record(id)?;
        if serde_json::to_vec(&layout).is_ok_and(|json| json.len() > MAX_LAYOUT) {
            return Err(Error::invalid("a layout may have at most 1MiB\n  close some tabs"));
        }
        self.store.set_layout(id, &layout)?;
        self.emit(Event::Layout { channel_id: id, layout, by });
        Ok(())
    }

    /// Runs work that must reach its end even if its caller leaves.
    async fn detached<T: Send + 'static>(
        &self,
        work: impl Future<Output = Result<T>> + Send + 'static,
    ) -> Result<T> {
        self.runtime.spawn(work).await.map_err(anyhow::Error::from)?
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(anyhow::Error::from)?
}

/// At most the first `max` bytes, with a sign if there were more.
fn shortened(text: &str, max: usize) -> String {
    match text.len() > max {
        true => format!("{}…", &text[..text.floor_char_boundary(max)]),
        false => text.into(),
    }
}
