//! MCP, in both lifecycles. This is the only module that knows the MCP library, which changes fast.

#![allow(
    deprecated,
    reason = "the newest revision deprecates logging and subscribing, and most clients are older"
)]

mod changes;
mod convert;
mod handler;
pub mod http;
mod progress;
mod relay;
mod skills;
pub mod stdio;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use cordon_catalog::SkillFolders;
use cordon_policy::{Caller, Requester};
use cordon_servers::{Client, SessionId};
use parking_lot::Mutex;
use rmcp::service::RequestContext;
use rmcp::{ErrorData, Peer, RoleServer};
use serde_json::Value;
use tokio_util::sync::{CancellationToken, DropGuard};

use self::changes::{Change, Changes};
pub use self::relay::Parked;
use crate::Daemon;

type Context = RequestContext<RoleServer>;
type Result<T> = std::result::Result<T, ErrorData>;

/// Serves one stdio connection, one HTTP session, or one request that has no session.
struct Server {
    daemon: Arc<Daemon>,
    /// None over HTTP, where each request brings its own.
    caller: Option<Requester>,
    session: SessionId,
    closing: CancellationToken,
    announces_changes: AtomicBool,
    /// The least severe level of servers' logs that the client wants.
    log_level: Mutex<Value>,
    /// By URI.
    subscriptions: Mutex<HashMap<String, DropGuard>>,
}

impl Server {
    fn new(daemon: Arc<Daemon>, caller: Option<Requester>) -> Self {
        Self {
            closing: daemon.stopping.child_token(),
            session: SessionId::unique(),
            announces_changes: AtomicBool::new(false),
            log_level: Mutex::new("debug".into()),
            subscriptions: Mutex::default(),
            daemon,
            caller,
        }
    }

    fn requester(&self, context: &Context) -> Result<Requester> {
        self.requester_in(&context.extensions)
            .ok_or_else(|| ErrorData::internal_error("the caller is unknown", None))
    }

    fn requester_in(&self, extensions: &rmcp::model::Extensions) -> Option<Requester> {
        let by_http = || crate::panes::requester(extensions.get::<::http::request::Parts>()?).ok();
        self.caller.clone().or_else(by_http)
    }

    fn client(&self, context: &Context) -> Result<Client> {
        let has_session = self.caller.is_some() || !relay::is_stateless(context);
        Ok(Client { caller: self.requester(context)?.caller, session: has_session.then_some(self.session) })
    }

    /// Runs the work on another thread, since it reads the disk.
    async fn with_skills<T: Send + 'static>(
        &self,
        work: impl FnOnce(&SkillFolders) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let folders = Arc::clone(&self.daemon.skills);
        let done = tokio::task::spawn_blocking(move || work(&folders)).await;
        done.map_err(|error| ErrorData::internal_error(error.to_string(), None))?
    }

    /// Announces changed lists to a client that began with `initialize`. The others ask with `subscriptions/listen`.
    fn announce_changes(&self, peer: Peer<RoleServer>, caller: Option<Caller>) {
        if self.announces_changes.swap(true, Ordering::Relaxed) {
            return;
        }
        let mut changes = Changes::new(&self.daemon, caller);
        tokio::spawn(self.closing.clone().run_until_cancelled_owned(async move {
            loop {
                // Over HTTP this fails while the client has no stream open, which it may open later.
                let _ = match changes.next().await {
                    Change::Tools => peer.notify_tool_list_changed().await,
                    Change::Prompts => peer.notify_prompt_list_changed().await,
                    Change::Resources => peer.notify_resource_list_changed().await,
                };
            }
        }));
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.closing.cancel();
        self.daemon.servers.end_session(self.session);
    }
}
