//! The requests that a server has yet to answer, and the pipe on which they go to it.

use std::collections::{BTreeMap, VecDeque};
use std::io::ErrorKind;
use std::sync::Arc;

use cordon_protocol::Object;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::unix::pipe;
use tokio::sync::{Notify, mpsc, oneshot};

use crate::rpc::{self, RpcError};

/// A server that leaves this much unread has stopped reading.
const MAX_BACKLOG: usize = 128 << 20;

/// Of the reports and questions that wait for one caller, and of the questions that wait for any.
const MAX_WAITING: usize = 256;

pub struct Connection {
    state: Mutex<State>,
    has_backlog: Notify,
}

struct State {
    /// None once the server has been told to end.
    input: Option<Arc<pipe::Sender>>,
    /// What the pipe has had no room for.
    backlog: VecDeque<u8>,
    last_id: u64,
    pending: BTreeMap<u64, Pending>,
    /// The server's questions that could be for more than one session.
    unrouted: Vec<Question>,
    /// Why no more answers will come.
    closed: Option<Arc<str>>,
}

struct Pending {
    reply: oneshot::Sender<Reply>,
    /// None for Cordon's own requests.
    listener: Option<Listener>,
}

/// Whoever made a request, as far as the connection must know.
pub struct Listener {
    pub session: u64,
    /// The name under which the call's changes to files are kept. It has none if it says that it only reads.
    pub what: Option<String>,
    /// The server's count of changes to files when the request was sent.
    pub changes_before: u64,
    pub notices: mpsc::Sender<Notice>,
}

/// What a server sends about a request before it answers.
pub enum Notice {
    Progress(Object),
    Log(Object),
    Question(Question),
}

/// A request of the server's.
pub struct Question {
    pub id: Value,
    pub method: String,
    pub params: Object,
}

pub enum Reply {
    Answered(Result<Object, RpcError>),
    /// The server ended first, for this reason.
    Lost(Arc<str>),
}

impl Listener {
    pub fn new(session: u64, what: Option<String>, changes_before: u64) -> (Self, mpsc::Receiver<Notice>) {
        let (notices, received) = mpsc::channel(MAX_WAITING);
        (Self { session, what, changes_before, notices }, received)
    }
}

impl Connection {
    pub fn new(input: pipe::Sender) -> Self {
        let state = State {
            input: Some(Arc::new(input)),
            backlog: VecDeque::new(),
            last_id: 0,
            pending: BTreeMap::new(),
            unrouted: Vec::new(),
            closed: None,
        };
        Self { state: Mutex::new(state), has_backlog: Notify::new() }
    }

    /// Gives the request's id. A progress token among its parameters is replaced by that, since sessions share a server.
    pub fn request(
        &self,
        method: &str,
        params: &mut Object,
        listener: Option<Listener>,
    ) -> (u64, oneshot::Receiver<Reply>) {
        let (reply, answered) = oneshot::channel();
        let mut state = self.state.lock();
        state.last_id += 1;
        let id = state.last_id;
        if let Some(why) = state.closed.clone() {
            let _ = reply.send(Reply::Lost(why));
            return (id, answered);
        }
        if let Some(token) = params.get_mut("_meta").and_then(|meta| meta.get_mut("progressToken")) {
            *token = id.into();
        }
        state.pending.insert(id, Pending { reply, listener });
        self.write(&mut state, &rpc::request(Some(id), method, params));
        (id, answered)
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.write(&mut self.state.lock(), &rpc::request(None, method, &rpc::object(params)));
    }

    pub fn answer(&self, id: &Value, answer: Result<Value, RpcError>) {
        self.write(&mut self.state.lock(), &rpc::reply(id, answer));
    }

    /// Forgets a request, and tells the server if it has not answered yet.
    pub fn cancel(&self, id: u64, reason: &str) {
        let mut state = self.state.lock();
        if state.pending.remove(&id).is_some() {
            let params = rpc::object(json!({ "requestId": id, "reason": reason }));
            self.write(&mut state, &rpc::request(None, "notifications/cancelled", &params));
            self.route(&mut state);
        }
    }

    /// Passes an answer on. First `settle` gets its call and the names of the others in flight that may change files, and
    /// may turn the answer into a failure. Says whether anyone waited for it.
    pub fn deliver(
        &self,
        id: u64,
        answer: Result<Object, RpcError>,
        settle: impl FnOnce(Listener, Vec<String>) -> Option<String>,
    ) -> bool {
        let mut state = self.state.lock();
        let Some(Pending { reply, listener }) = state.pending.remove(&id) else { return false };
        let others: Vec<_> = state.listeners().filter_map(|other| other.what.clone()).collect();
        self.route(&mut state);
        drop(state);
        let failure = listener.and_then(|listener| settle(listener, others));
        let _ = reply.send(failure.map_or(Reply::Answered(answer), |why| Reply::Lost(why.into())));
        true
    }

    pub fn report_progress(&self, params: Object) {
        let state = self.state.lock();
        let pending =
            params.get("progressToken").and_then(Value::as_u64).and_then(|id| state.pending.get(&id));
        if let Some(listener) = pending.and_then(|pending| pending.listener.as_ref()) {
            let _ = listener.notices.try_send(Notice::Progress(params));
        }
    }

    /// A message doesn't say which call it is about. It goes to a session only if no other one is waiting.
    pub fn report_log(&self, params: Object) {
        if let Some(listener) = self.state.lock().only_session() {
            let _ = listener.notices.try_send(Notice::Log(params));
        }
    }

    pub fn ask(&self, question: Question) {
        let mut state = self.state.lock();
        state.unrouted.push(question);
        self.route(&mut state);
    }

    /// A question doesn't say which call it is about either. It waits until only one session's calls are left.
    fn route(&self, state: &mut State) {
        if state.unrouted.is_empty() {
            return;
        }
        let calls = state.listeners().count();
        let only = state.only_session().map(|listener| listener.notices.clone());
        if only.is_none() && state.unrouted.len() < calls.min(MAX_WAITING) {
            return;
        }
        for question in std::mem::take(&mut state.unrouted) {
            let id = question.id.clone();
            if only.as_ref().is_none_or(|notices| notices.try_send(Notice::Question(question)).is_err()) {
                let why =
                    if calls == 0 { "no call is waiting" } else { "Cordon can't tell which session to ask" };
                self.write(state, &rpc::reply(&id, Err(RpcError::internal(why))));
            }
        }
    }

    /// The id of the one call in flight, if there is no other.
    pub fn only_call(&self) -> Option<u64> {
        let state = self.state.lock();
        let mut calls = state.pending.iter().filter(|(_, pending)| pending.listener.is_some());
        calls.next().filter(|_| calls.next().is_none()).map(|(id, _)| *id)
    }

    pub fn calls_in_flight(&self) -> usize {
        self.state.lock().listeners().count()
    }

    /// The end of its input is how a server is asked to end.
    pub fn close_input(&self) {
        self.state.lock().input = None;
    }

    /// Fails all that is pending, and all that is asked later.
    pub fn close(&self, why: Arc<str>) {
        let mut state = self.state.lock();
        state.input = None;
        for Pending { reply, .. } in std::mem::take(&mut state.pending).into_values() {
            let _ = reply.send(Reply::Lost(Arc::clone(&why)));
        }
        state.closed = Some(why);
    }

    /// Writes on the caller's own thread if the pipe has room, which saves waking another.
    fn write(&self, state: &mut State, line: &[u8]) {
        let Some(input) = &state.input else { return };
        let written = if state.backlog.is_empty() { input.try_write(line).unwrap_or(0) } else { 0 };
        if written < line.len() {
            state.backlog.extend(&line[written..]);
            self.has_backlog.notify_one();
        }
    }

    /// Writes what the pipe had no room for. It returns only if the server has stopped reading.
    pub async fn write_backlog(&self) {
        loop {
            let input = {
                let state = self.state.lock();
                if state.backlog.len() > MAX_BACKLOG {
                    return;
                }
                state.input.clone().filter(|_| !state.backlog.is_empty())
            };
            let Some(input) = input else {
                self.has_backlog.notified().await;
                continue;
            };
            tokio::select! {
                _ = input.writable() => {}
                () = self.has_backlog.notified() => continue,
            }
            let mut state = self.state.lock();
            match input.try_write(state.backlog.as_slices().0) {
                Ok(written) => drop(state.backlog.drain(..written)),
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                // Its exit will be noticed, and says more than this error.
                Err(_) => state.backlog.clear(),
            }
        }
    }
}

impl State {
    fn listeners(&self) -> impl Iterator<Item = &Listener> {
        self.pending.values().filter_map(|pending| pending.listener.as_ref())
    }

    /// The newest call, if all that are in flight are one session's.
    fn only_session(&self) -> Option<&Listener> {
        let newest = self.listeners().last()?;
        self.listeners().all(|other| other.session == newest.session).then_some(newest)
    }
}
