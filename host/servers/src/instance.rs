//! One running copy of a server, as its callers see it.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use cordon_catalog::InstalledExtension;
use cordon_container::CatchUp;
use cordon_files::Session;
use cordon_policy::{Capability, ExtensionName, Limit, Limits, Refusal};
use cordon_protocol::Object;
use cordon_protocol::package::PartKind;
use cordon_runtime::Notes;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::{Notify, mpsc, watch};
use tokio_util::sync::CancellationToken;

use crate::connection::{Connection, Reply};
use crate::greeting::Greeting;
use crate::output::Log;
use crate::reader::ReaderPlace;
use crate::rpc::{self, RpcError};

const REFUSALS_SHOWN: usize = 5;
const REFUSALS_REMEMBERED: usize = 1024;

pub struct Instance {
    /// The extension as it was when the server started.
    pub extension: Arc<InstalledExtension>,
    pub limits: Limits,
    pub checkout: Option<PathBuf>,
    /// The one session that it serves, if it is not shared.
    pub session: Option<u64>,
    pub connection: Connection,
    pub reader_place: ReaderPlace,
    pub notes: Arc<Notes>,
    pub log: Mutex<Log>,
    /// The granted folders, as MCP's roots.
    pub roots: Value,
    /// Its use of the host's files. A remote server has none.
    pub files: OnceLock<Arc<Session>>,
    pub catch_up: CatchUp,
    pub greeting: OnceLock<Greeting>,
    pub phase: watch::Sender<Phase>,
    /// Set when the server says that its tools or prompts have changed.
    pub has_changed: AtomicBool,
    /// Held while they are listed again.
    pub listing: tokio::sync::Mutex<()>,
    /// Each hears when the resource with its URI has changed.
    pub subscribers: Mutex<Vec<(String, mpsc::Sender<()>)>>,
    /// Wakes its own task, which looks whether there is anything to do.
    pub attention: Notify,
    /// Kills it.
    pub stop: CancellationToken,
    pub state: Mutex<State>,
}

#[derive(Clone)]
pub enum Phase {
    Starting,
    Ready,
    Ended(Arc<Failure>),
}

/// Why a server is not running.
#[derive(Debug, Default)]
pub struct Failure {
    /// With its last words, and the remedy.
    pub why: String,
    /// It ended by itself, or answered its first requests with an error.
    pub has_exited: bool,
    pub was_refused_a_host: bool,
    pub needs_login: bool,
    /// The owner has taken away something that it had, so nothing more may be done in its name.
    pub is_revoked: bool,
    /// What WASM lacks, if that is why it ended.
    pub lacked: Option<String>,
    /// Whether the changes that it made to a copy could not be made on the host.
    pub has_lost_changes: bool,
}

pub struct State {
    users: usize,
    last_used: Instant,
    /// It takes no more callers, and ends when those that it has are done.
    is_retired: bool,
    /// Why Cordon is killing it.
    pub halted: Option<Failure>,
    /// The last call that may have changed files.
    pub last_call: Option<String>,
    /// It works on a copy, and what it has answered for can reach the host only once it has ended.
    pub owes_changes: bool,
    told: HashSet<String>,
}

/// Keeps a server from being stopped as idle.
pub struct Use(pub Arc<Instance>);

impl Default for State {
    fn default() -> Self {
        Self {
            users: 0,
            last_used: Instant::now(),
            is_retired: false,
            halted: None,
            last_call: None,
            owes_changes: false,
            told: HashSet::new(),
        }
    }
}

impl Instance {
    pub fn name(&self) -> &ExtensionName {
        self.extension.name()
    }

    pub fn try_use(self: &Arc<Self>) -> Option<Use> {
        let mut state = self.state.lock();
        (!state.is_retired).then(|| {
            state.users += 1;
            Use(Arc::clone(self))
        })
    }

    pub fn retire(&self) {
        self.state.lock().is_retired = true;
        self.attention.notify_one();
    }

    /// How long it has had no caller.
    pub fn idle_for(&self) -> Duration {
        let state = self.state.lock();
        if state.users == 0 { state.last_used.elapsed() } else { Duration::ZERO }
    }

    /// Whether it should end now. If so it takes no more callers.
    pub fn is_done(&self) -> bool {
        let is_watched = self.subscribers.lock().iter().any(|(_, subscriber)| !subscriber.is_closed());
        let mut state = self.state.lock();
        let is_idle = !is_watched && state.last_used.elapsed() >= self.limits.duration(Limit::IdleTime);
        state.is_retired |= state.users == 0 && is_idle;
        state.is_retired && state.users == 0
    }

    /// Kills it. The calls in flight fail with the first reason that was given, and their changes are rolled back.
    pub fn halt(&self, failure: Failure) {
        let mut state = self.state.lock();
        state.is_retired = true;
        state.halted.get_or_insert(failure);
        self.stop.cancel();
    }

    pub fn halt_because(&self, why: String) {
        self.halt(Failure { why, ..Failure::default() });
    }

    pub fn revoke(&self, why: String) {
        self.halt(Failure { why, is_revoked: true, ..Failure::default() });
    }

    pub fn over_limit(&self, tried: &str, limit: Limit) -> String {
        Refusal::over_limit(self.name(), tried, limit, &self.limits).to_string()
    }

    /// A start may take no longer than a call.
    pub fn start_limit(&self) -> Limit {
        if self.limits.get(Limit::Time) < self.limits.get(Limit::StartTime) {
            Limit::Time
        } else {
            Limit::StartTime
        }
    }

    /// The failure of a server that answered one of its first requests with this error.
    pub fn failed_to_start(&self, error: &RpcError) -> Failure {
        Failure {
            why: format!("{} did not start: {}", self.name(), self.masked(&error.to_string())),
            has_exited: true,
            needs_login: crate::launch::asks_for_login(error),
            ..Failure::default()
        }
    }

    pub async fn ready(&self) -> Result<&Greeting, Arc<Failure>> {
        let is_settled = |phase: &Phase| !matches!(phase, Phase::Starting);
        let phase = Some(self.phase.borrow().clone()).filter(is_settled);
        let phase = match phase {
            Some(phase) => phase,
            None => self.phase.subscribe().wait_for(is_settled).await.expect("it holds the sender").clone(),
        };
        match phase {
            Phase::Ended(failure) => Err(failure),
            _ => Ok(self.greeting.get().expect("it is set before the server is ready")),
        }
    }

    pub async fn ended(&self) -> Arc<Failure> {
        let mut phases = self.phase.subscribe();
        let ended =
            phases.wait_for(|phase| matches!(phase, Phase::Ended(_))).await.map(|phase| phase.clone());
        let Ok(Phase::Ended(failure)) = ended else { unreachable!("it holds the sender") };
        failure
    }

    /// A request of Cordon's own. Whoever makes one sets its time limit.
    pub async fn ask(&self, method: &str, params: Value) -> Result<Object, RpcError> {
        let mut params = rpc::object(params);
        self.greeting.get().inspect(|greeting| greeting.introduce(&mut params));
        match self.connection.request(method, &mut params, None).1.await {
            Ok(Reply::Answered(answer)) => answer,
            _ => Err(RpcError::internal("the server has ended")),
        }
    }

    /// Answers a question that needs no client, and gives none for one that a client must be asked.
    pub fn answer_itself(&self, method: &str) -> Option<Result<Value, RpcError>> {
        match method {
            "ping" => Some(Ok(json!({}))),
            rpc::ROOTS => Some(Ok(json!({ "roots": self.roots }))),
            rpc::ELICITATION => None,
            rpc::SAMPLING => {
                let refusal = self.extension.gate().require(Capability::Inference, "ask a model").err()?;
                Some(Err(RpcError::internal(self.notes.explain(refusal))))
            }
            _ => Some(Err(RpcError::new(rpc::METHOD_NOT_FOUND, "Cordon has no such method"))),
        }
    }

    /// What its caller is told besides the answer. Servers try some things at every call and do well without them, so
    /// after a success each refusal is told only once. A look for updates is never worth a grant.
    pub fn take_notes(&self, has_failed: bool) -> Vec<String> {
        let (mut refusals, others) = self.notes.take();
        if refusals.is_empty() {
            return others;
        }
        let is_for_updates =
            |words: &str| matches!(Refusal::grant_in(self.name(), words), Some((_, Capability::Packages)));
        let told = &mut self.state.lock().told;
        if told.len() > REFUSALS_REMEMBERED {
            told.clear();
        }
        refusals.retain(|words| (told.insert(words.clone()) && !is_for_updates(words)) || has_failed);
        let rest = (refusals.len() > REFUSALS_SHOWN)
            .then(|| format!("more was refused; see it with: cordon ext allow {}", self.name()));
        refusals.into_iter().take(REFUSALS_SHOWN).chain(rest).chain(others).collect()
    }

    /// Whether a server that was started for this extension would be the same as this one.
    pub fn runs_as(&self, now: &Arc<InstalledExtension>) -> bool {
        let then = &self.extension;
        let place =
            |extension: &InstalledExtension| extension.server().map(|server| (server.folder, server.runs_in));
        Arc::ptr_eq(then, now)
            || place(then) == place(now)
                && (&then.grants, &then.variables, &then.secrets)
                    == (&now.grants, &now.variables, &now.secrets)
                && self.limits == now.limits(PartKind::Server)
                && then.is_per_session() == now.is_per_session()
    }

    /// Whether it holds something that the owner has since taken away.
    pub fn holds_more_than(&self, now: &InstalledExtension) -> bool {
        let then = &self.extension;
        !now.is_enabled()
            || now.server().is_none()
            || now.identity != then.identity
            || then.grants.iter().any(|grant| !now.grants.contains(grant))
            || then.secrets.iter().any(|(name, secret)| now.secrets.get(name) != Some(secret))
            || then.variables.keys().any(|name| !now.variables.contains_key(name))
    }
}

impl Drop for Use {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.users -= 1;
        state.last_used = Instant::now();
        if state.is_retired {
            self.0.attention.notify_one();
        }
    }
}

impl std::ops::Deref for Use {
    type Target = Instance;

    fn deref(&self) -> &Instance {
        &self.0
    }
}
