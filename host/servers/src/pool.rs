//! The running servers: one for each extension and checkout, or for each session.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use cordon_catalog::InstalledExtension;
use cordon_policy::{Caller, ExtensionName};
use cordon_protocol::{Error, Result};
use cordon_remote::Logins;
use cordon_runtime::Runtime;
use cordon_scripts::Scripts;
use parking_lot::Mutex;
use tokio::sync::watch;

use crate::instance::{Instance, Use};
use crate::launch::Purpose;

/// With more running, the one that has been idle longest is stopped.
const MAX_RUNNING: usize = 64;

/// Tells one client's calls from another's.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct SessionId(pub(crate) u64);

/// Who makes a request.
#[derive(Clone)]
pub struct Client {
    pub caller: Caller,
    /// None for a request that belongs to no session, as from the command line.
    pub session: Option<SessionId>,
}

pub struct Servers {
    pub(crate) runtime: Arc<Runtime>,
    pub(crate) scripts: Arc<Scripts>,
    pub logins: Arc<Logins>,
    pub(crate) background: tokio::runtime::Handle,
    pub(crate) running: Mutex<Vec<Arc<Instance>>>,
    pub(crate) resource_changes: watch::Sender<()>,
    /// The resources that results have lately linked to, each with the server that has it.
    pub(crate) links: Mutex<VecDeque<(String, ExtensionName)>>,
}

impl SessionId {
    pub fn unique() -> Self {
        static LAST: AtomicU64 = AtomicU64::new(0);
        Self(LAST.fetch_add(1, Ordering::Relaxed))
    }
}

impl Client {
    pub(crate) fn is_served_by(&self, instance: &Instance, extension: &InstalledExtension) -> bool {
        instance.extension.is_same_server(extension)
            && instance.checkout.as_ref() == self.caller.project.as_ref().map(|project| &project.checkout)
            && instance.session == self.session_for(extension)
    }

    fn session_for(&self, extension: &InstalledExtension) -> Option<u64> {
        self.session.filter(|_| extension.is_per_session()).map(|session| session.0)
    }
}

impl Servers {
    /// It must be called on the daemon's Tokio runtime, where the servers then run.
    pub fn new(runtime: Arc<Runtime>, scripts: Arc<Scripts>, logins: Arc<Logins>) -> Arc<Self> {
        let mut changes = runtime.catalog.changes();
        let servers = Arc::new(Self {
            runtime,
            scripts,
            logins,
            background: tokio::runtime::Handle::current(),
            running: Mutex::default(),
            resource_changes: watch::Sender::default(),
            links: Mutex::default(),
        });
        let follower = Arc::clone(&servers);
        tokio::spawn(async move {
            while changes.changed().await.is_ok() {
                tokio::task::block_in_place(|| follower.end_outdated());
            }
        });
        servers
    }

    /// Returns once no server holds anything that the owner has taken away.
    pub async fn follow(&self) {
        for halted in self.end_outdated() {
            halted.ended().await;
        }
    }

    /// A server that holds more than it may is killed, and is among those given. One that is only out of date finishes
    /// its calls first.
    fn end_outdated(&self) -> Vec<Arc<Instance>> {
        let mut running = self.running.lock().clone();
        let Some(Ok(set)) = (!running.is_empty()).then(|| self.runtime.catalog.installed()) else {
            return Vec::new();
        };
        running.retain(|instance| match set.server_like(&instance.extension) {
            Some(now) if !instance.holds_more_than(now) => {
                if !instance.runs_as(now) {
                    instance.retire();
                }
                false
            }
            _ => {
                let name = instance.name();
                instance.revoke(format!(
                    "{name} was stopped, since the owner has taken away something that it had"
                ));
                true
            }
        });
        running
    }

    /// Stops the servers that were that session's own.
    pub fn end_session(&self, session: SessionId) {
        self.running
            .lock()
            .iter()
            .filter(|instance| instance.session == Some(session.0))
            .for_each(|own| own.retire());
    }

    /// Kills an extension's servers.
    pub async fn stop(&self, name: &ExtensionName) {
        let running = self.running.lock().clone();
        for instance in running.iter().filter(|instance| instance.name() == name) {
            instance.revoke(format!("{name} was removed"));
            instance.ended().await;
        }
    }

    /// Stops every server, and keeps what each has changed outside a call.
    pub async fn stop_all(&self) {
        let running = self.running.lock().clone();
        running.iter().for_each(|instance| instance.retire());
        for instance in running {
            instance.ended().await;
        }
    }

    /// The server for this client, which is started if none is running.
    pub(crate) fn acquire(
        self: &Arc<Self>,
        extension: &Arc<InstalledExtension>,
        client: &Client,
    ) -> Result<Use> {
        let mut running = self.running.lock();
        let mut fitting =
            running.iter().filter(|known| client.is_served_by(known, extension) && known.runs_as(extension));
        if let Some(found) = fitting.find_map(Instance::try_use) {
            return Ok(found);
        }
        if running.len() >= MAX_RUNNING {
            let idlest = running.iter().max_by_key(|instance| instance.idle_for());
            let idlest = idlest.filter(|instance| instance.idle_for() > Duration::ZERO);
            idlest
                .ok_or_else(|| Error::conflict(format!("{MAX_RUNNING} servers are busy; try again")))?
                .retire();
        }
        let session = client.session_for(extension);
        let started = self.start(Arc::clone(extension), &client.caller, session, Purpose::Serve)?;
        running.push(Arc::clone(&started.0));
        Ok(started)
    }

    pub(crate) fn forget(&self, instance: &Arc<Instance>) {
        self.running.lock().retain(|other| !Arc::ptr_eq(other, instance));
    }

    /// The enabled extensions with a server that this caller is offered.
    pub(crate) fn offered_to(&self, caller: &Caller) -> Result<Vec<Arc<InstalledExtension>>> {
        let set = self.runtime.catalog.installed()?;
        let is_offered = |extension: &&Arc<InstalledExtension>| {
            extension.is_enabled() && extension.is_offered_in(caller.project.as_ref())
        };
        Ok(set.servers.iter().filter(is_offered).cloned().collect())
    }
}
