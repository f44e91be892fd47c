//! Tells a client when the tools, the prompts or the resources have changed.

use std::sync::Arc;

use cordon_policy::Caller;
use cordon_protocol::Object;
use cordon_protocol::tool::Tool;
use cordon_servers::Client;
use tokio::sync::{mpsc, watch};

use crate::Daemon;

pub enum Change {
    Tools,
    Prompts,
    Resources,
}

pub struct Changes {
    daemon: Arc<Daemon>,
    caller: Option<Caller>,
    tools: watch::Receiver<Vec<Tool>>,
    catalog: watch::Receiver<()>,
    resources: watch::Receiver<()>,
    /// The prompts and the stored resources, as the client knows them.
    known: (Vec<Object>, Vec<Object>),
}

impl Changes {
    pub fn new(daemon: &Arc<Daemon>, caller: Option<Caller>) -> Self {
        let mut changes = Self {
            tools: daemon.catalog.tool_changes(),
            catalog: daemon.catalog.changes(),
            resources: daemon.servers.resource_changes(),
            daemon: Arc::clone(daemon),
            known: Default::default(),
            caller,
        };
        changes.known = changes.stored();
        changes
    }

    /// The list may have changed while no daemon ran.
    pub fn assume_tools_changed(&mut self) {
        self.tools.mark_changed();
    }

    pub async fn next(&mut self) -> Change {
        loop {
            tokio::select! {
                Ok(()) = self.tools.changed() => return Change::Tools,
                Ok(()) = self.resources.changed() => return Change::Resources,
                Ok(()) = self.catalog.changed() => {}
            }
            let now = self.stored();
            let known = std::mem::replace(&mut self.known, now);
            if known.1 != self.known.1 {
                self.resources.mark_changed();
            }
            if known.0 != self.known.0 {
                return Change::Prompts;
            }
        }
    }

    fn stored(&self) -> (Vec<Object>, Vec<Object>) {
        let Some(caller) = &self.caller else { return Default::default() };
        let servers = &self.daemon.servers;
        (servers.prompts(caller).unwrap_or_default(), servers.stored_resources(caller).unwrap_or_default())
    }
}

/// Subscribes to a server's resource, and gives the work that sends its URI at each change. A server that ends is started
/// again, and its resource then counts as changed.
pub async fn watch_resource(
    daemon: Arc<Daemon>,
    client: Client,
    uri: String,
    changed: mpsc::Sender<String>,
) -> cordon_protocol::Result<impl Future<Output = ()> + Send + 'static> {
    let mut subscription = daemon.servers.subscribe(&client, &uri).await?;
    Ok(async move {
        loop {
            if !subscription.changed().await {
                // A server that keeps crashing is not started in a tight loop.
                tokio::time::sleep(std::time::Duration::from_secs(5)).await;
                let Ok(again) = daemon.servers.subscribe(&client, &uri).await else { return };
                subscription = again;
            }
            if changed.send(uri.clone()).await.is_err() {
                return;
            }
        }
    })
}
