//! What becomes of a server's lines. Protocol goes to whoever waits for it, and all else to the log.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use cordon_container::HandOver;
use cordon_policy::text;
use cordon_protocol::Object;
use cordon_runtime::Observer;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::watch;

use crate::connection::{Listener, Question};
use crate::instance::Instance;
use crate::rpc::{Body, Message, UNREADABLE_REQUEST};

pub const BUFFER: usize = 64 << 10;

const MAX_LINE: usize = 1000;
const LAST_WORDS: usize = 20;

/// The audit log takes this many lines from a server in each period.
const LINES_LOGGED: usize = 200;
const LOG_PERIOD: Duration = Duration::from_secs(60);

/// A server that prints this much on one stream in a period, apart from its answers, is stopped. Each line counts as at
/// least `LINE_COST` bytes, since short ones take as long to read.
const FLOOD: usize = 64 << 20;
const LINE_COST: usize = 100;

/// A shorter value would be found in ordinary words.
const MIN_MASKED: usize = 6;

#[derive(Default)]
pub struct Log {
    last_words: VecDeque<String>,
    lines: Allowance,
}

/// Counts an amount in each period.
pub struct Allowance {
    since: Instant,
    used: usize,
}

impl Default for Allowance {
    fn default() -> Self {
        Self { since: Instant::now(), used: 0 }
    }
}

impl Allowance {
    /// Gives the total for this period.
    fn add(&mut self, amount: usize) -> usize {
        if self.since.elapsed() > LOG_PERIOD {
            *self = Self::default();
        }
        self.used += amount;
        self.used
    }
}

impl Instance {
    /// Acts on a line of its standard output. Says whether the server may go on.
    pub async fn take_line(
        &self,
        line: &[u8],
        unasked: &mut Allowance,
        resource_changes: &watch::Sender<()>,
    ) -> bool {
        let messages = Message::parse(line);
        if messages.is_empty() {
            self.log_line(line);
        }
        let answers_a_call = || {
            messages.iter().any(|message| matches!(message.body, Body::Reply(_)))
                && self.connection.calls_in_flight() > 0
        };
        if self.catch_up.has_copy() && answers_a_call() && !self.take_changes_of_copy().await {
            return false;
        }
        let mut has_answered = false;
        for message in messages {
            has_answered |= self.receive(message, resource_changes);
        }
        has_answered || !self.is_flooding(unasked, line)
    }

    pub async fn read_errors(&self, errors: pipe::Receiver) {
        let mut errors = BufReader::new(errors);
        let mut printed = Allowance::default();
        let mut line = Vec::new();
        while matches!((&mut errors).take(BUFFER as u64).read_until(b'\n', &mut line).await, Ok(1..)) {
            self.log_line(&line);
            if self.is_flooding(&mut printed, &line) {
                return;
            }
            line.clear();
            tokio::task::consume_budget().await;
        }
    }

    fn is_flooding(&self, printed: &mut Allowance, line: &[u8]) -> bool {
        let is_flooding = printed.add(line.len().max(LINE_COST)) > FLOOD;
        if is_flooding {
            let name = self.name();
            self.halt_because(format!(
                "{name} was stopped, since it flooded its output\n  look for a setting that makes it log less"
            ));
        }
        is_flooding
    }

    /// Says whether the message answered a request.
    fn receive(&self, Message { id, body }: Message, resource_changes: &watch::Sender<()>) -> bool {
        match (id, body) {
            (Some(id), Body::Reply(answer)) => {
                // Some servers give an id back as text.
                let id = id.as_u64().or_else(|| id.as_str()?.parse().ok());
                return id.is_some_and(|id| {
                    self.connection.deliver(id, answer, |call, others| self.keep_changes(call, others))
                });
            }
            // A server that could not read a request doesn't know its id.
            (None, Body::Reply(Err(error)))
                if UNREADABLE_REQUEST.contains(&error.code)
                    && let Some(id) = self.connection.only_call() =>
            {
                return self
                    .connection
                    .deliver(id, Err(error), |call, others| self.keep_changes(call, others));
            }
            (None, Body::Reply(answer)) => {
                drop(answer.map_err(|error| self.log_line(error.message.as_bytes())))
            }
            (Some(id), Body::Method(method, params)) => match self.answer_itself(&method) {
                Some(answer) => self.connection.answer(&id, answer),
                None => self.connection.ask(Question { id, method, params }),
            },
            (None, Body::Method(method, params)) => self.hear(&method, params, resource_changes),
        }
        false
    }

    fn hear(&self, method: &str, params: Object, resource_changes: &watch::Sender<()>) {
        match method.strip_prefix("notifications/").unwrap_or_default() {
            "progress" => self.connection.report_progress(params),
            "message" => {
                let data = params.get("data").unwrap_or(&Value::Null);
                self.log_line(data.as_str().map_or_else(|| data.to_string(), Into::into).as_bytes());
                self.connection.report_log(params);
            }
            "tools/list_changed" | "prompts/list_changed" => {
                self.has_changed.store(true, Ordering::Relaxed);
                self.attention.notify_one();
            }
            "resources/list_changed" => resource_changes.send_replace(()),
            "resources/updated" => {
                let subscribers = self.subscribers.lock();
                let told = subscribers
                    .iter()
                    .filter(|(uri, _)| params.get("uri").is_some_and(|changed| changed == uri));
                told.for_each(|(_, subscriber)| _ = subscriber.try_send(()));
            }
            _ => {}
        }
    }

    /// Says whether the server may go on.
    pub async fn take_changes_of_copy(&self) -> bool {
        let hand_over = self.catch_up.hand_over().await;
        if hand_over == HandOver::AtItsEnd {
            self.state.lock().owes_changes = true;
            self.retire();
        }
        hand_over != HandOver::Failed
    }

    /// Makes a journal entry of what a call and those beside it have changed. Says why, if that was rolled back instead.
    fn keep_changes(&self, call: Listener, others: Vec<String>) -> Option<String> {
        let files = self.files.get()?;
        // Another call's changes stay open to a rollback, unless some of them may be this one's.
        if !others.is_empty() && files.changes_tried() == call.changes_before {
            return None;
        }
        let calls: Vec<_> = call.what.into_iter().chain(others).collect();
        if files.has_run_out_of_space() {
            let rollback = files.return_to_checkpoint().map(|rollback| format!("\n{rollback}"));
            return Some(format!("{} found a disk full{}", self.name(), rollback.unwrap_or_default()));
        }
        let what = if calls.is_empty() { "a call that only reads".into() } else { text::list(&calls) };
        files.checkpoint(&what);
        self.state.lock().last_call = Some(what);
        None
    }

    fn log_line(&self, line: &[u8]) {
        let line =
            text::line(&self.masked(&String::from_utf8_lossy(&line[..line.len().min(BUFFER)])), MAX_LINE);
        if line.is_empty() {
            return;
        }
        let mut log = self.log.lock();
        match log.lines.add(1) {
            ..LINES_LOGGED => self.notes.log(line.clone()),
            LINES_LOGGED => self.notes.log("further lines in this minute are not recorded".into()),
            _ => {}
        }
        // The frames of a Node.js stack would push out the error that they follow.
        if line.starts_with("at ") && log.last_words.back().is_some_and(|last| last.starts_with("at ")) {
            return;
        }
        if log.last_words.len() == LAST_WORDS {
            log.last_words.pop_front();
        }
        log.last_words.push_back(line);
    }

    /// Servers print their settings, and the owner's variables may hold passwords.
    pub fn masked(&self, words: &str) -> String {
        let values = self.extension.variables.iter().filter(|(_, value)| value.len() >= MIN_MASKED);
        values
            .fold(words.into(), |words: String, (name, value)| words.replace(value, &format!("${{{name}}}")))
    }

    /// It is empty, or starts with a line break.
    pub fn last_words(&self) -> String {
        let lines: String = self.log.lock().last_words.iter().map(|line| format!("\n    {line}")).collect();
        if lines.is_empty() { lines } else { format!("\n  its last words:{lines}") }
    }
}
