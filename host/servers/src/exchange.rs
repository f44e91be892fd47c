//! One request to a server, from waiting for the server to its answer. Its caller takes the events one by one, so that
//! it can put the request aside while a person answers the server's question.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use cordon_catalog::InstalledExtension;
use cordon_policy::{ExtensionName, Limit, Refusal, ToolName, format_bytes, text};
use cordon_protocol::server::ServerTool;
use cordon_protocol::tool::Progress;
use cordon_protocol::{Error, Object, Result};
use cordon_runtime::{CallOutcome, CallRecorder, RunningCall, for_each_text};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio::time::Instant;

use crate::advice;
use crate::connection::{Listener, Notice, Question, Reply};
use crate::instance::{Instance, Phase, Use};
use crate::pool::{Client, Servers, SessionId};
use crate::rpc::{self, RpcError};

/// A stateless server that keeps asking for input is given up on after this many rounds.
const MAX_ROUNDS: usize = 32;

/// The key of a question that came as a request of its own.
const ONLY_QUESTION: &str = "input";

/// Dropping it cancels the request.
pub struct Exchange {
    servers: Arc<Servers>,
    extension: ExtensionName,
    /// None once it is done.
    server: Option<Use>,
    method: &'static str,
    params: Object,
    /// The tool that is called, and whether it says that it only reads.
    tool: Option<(ToolName, bool)>,
    session: SessionId,
    sent: Option<Sent>,
    /// The id of the server's request that the caller has been asked.
    asked: Option<Value>,
    /// The time that a person takes to answer is not counted.
    time_left: Duration,
    /// Whether the server was not ready when the tool was looked up.
    has_waited_for_start: bool,
    rounds: usize,
    last_progress: Option<f64>,
    record: RunningCall,
}

struct Sent {
    id: u64,
    reply: oneshot::Receiver<Reply>,
    notices: mpsc::Receiver<Notice>,
}

pub enum Event {
    Progress(Progress),
    /// The parameters of a `notifications/message`.
    Log(Object),
    /// Requests for the client, each with its `method` and `params`, by key. [`Exchange::answer`] must follow.
    Questions(Object),
    Done(Answer),
}

pub struct Answer {
    pub outcome: Outcome,
    /// What was refused or rolled back meanwhile, each with its remedy.
    pub notes: Vec<String>,
}

pub enum Outcome {
    Result(Object),
    /// The server's own error.
    Error(RpcError),
    /// The server gave no answer, for this reason.
    Failed(String),
}

impl Servers {
    /// Gives none if no server has a tool of this name. `params` are those of MCP's `tools/call`.
    pub fn call_tool(
        self: &Arc<Self>,
        client: &Client,
        name: &str,
        params: impl FnOnce() -> Object,
    ) -> Result<Option<Exchange>> {
        let set = self.runtime.catalog.installed()?;
        let Some((name, extension)) = set.server_tools.get_key_value(name) else { return Ok(None) };
        extension.require_offers(name, client.caller.project.as_ref())?;
        let tool = approved_tool(extension, name).map_err(Error::not_found)?;
        let mut params = params();
        params.insert("name".into(), tool.name.as_str().into());
        let mut exchange = self.exchange(extension, client, rpc::CALL_TOOL, params, Some(name))?;
        exchange.tool = Some((name.clone(), tool.listed.annotations.read_only_hint == Some(true)));
        Ok(Some(exchange))
    }

    /// `audited_as` is the tool or prompt that the audit log names.
    pub(crate) fn exchange(
        self: &Arc<Self>,
        extension: &Arc<InstalledExtension>,
        client: &Client,
        method: &'static str,
        params: Object,
        audited_as: Option<&ToolName>,
    ) -> Result<Exchange> {
        let recorder = CallRecorder::new(Arc::clone(&self.runtime.audit), &client.caller, extension.name());
        let recorder = match audited_as {
            Some(name) => recorder.for_tool(name, None),
            None => recorder,
        };
        let server = self.acquire(extension, client)?;
        let has_waited_for_start = matches!(*server.phase.borrow(), Phase::Starting);
        Ok(Exchange {
            servers: Arc::clone(self),
            extension: extension.name().clone(),
            time_left: server.limits.duration(Limit::Time),
            has_waited_for_start,
            server: Some(server),
            session: client.session.unwrap_or_else(SessionId::unique),
            record: Arc::new(recorder).start(),
            tool: None,
            sent: None,
            asked: None,
            rounds: 0,
            last_progress: None,
            method,
            params,
        })
    }
}

fn approved_tool<'a>(extension: &'a InstalledExtension, name: &ToolName) -> Result<&'a ServerTool, String> {
    let server = extension.server();
    let listed =
        server.and_then(|server| server.newest()?.tools.iter().find(|tool| tool.listed.name == *name));
    let owner = extension.name();
    match listed.zip(server) {
        Some((tool, server)) if server.is_approved(tool) => Ok(tool),
        Some(_) => Err(format!(
            "`{name}` is withheld, since it is new or has changed\n  the owner can see how, and approve it, with: cordon ext tools {owner}"
        )),
        None => Err(format!("{owner} no longer has the tool `{name}`")),
    }
}

impl Exchange {
    pub fn extension(&self) -> &ExtensionName {
        &self.extension
    }

    /// It must not be called again after [`Event::Done`].
    pub async fn next(&mut self) -> Event {
        let instance = Arc::clone(&self.server.as_ref().expect("the exchange is not done").0);
        loop {
            if self.sent.is_none()
                && let Err((outcome, why)) = self.send(&instance).await
            {
                return self.end(outcome, Outcome::Failed(why), Vec::new());
            }
            let Sent { reply, notices, .. } = self.sent.as_mut().expect("it was just sent");
            let since = Instant::now();
            let heard = tokio::select! {
                biased;
                Some(notice) = notices.recv() => Ok(notice),
                reply = reply => Err(Some(reply.unwrap_or_else(|_| Reply::Lost("the daemon is stopping".into())))),
                () = tokio::time::sleep(self.time_left) => Err(None),
            };
            self.time_left = self.time_left.saturating_sub(since.elapsed());
            let event = match heard {
                Ok(_) if self.time_left.is_zero() => Some(self.give_up(&instance).await),
                Ok(notice) => self.pass_on(notice),
                Err(Some(Reply::Answered(Ok(result))))
                    if result.get("resultType").is_some_and(|kind| kind == "input_required") =>
                {
                    self.prepare_next_round(&instance, result)
                }
                Err(Some(Reply::Answered(answer))) => Some(self.complete(&instance, answer).await),
                Err(Some(Reply::Lost(why))) => Some(self.end(
                    CallOutcome::Stopped,
                    Outcome::Failed(why.to_string()),
                    instance.take_notes(true),
                )),
                Err(None) => Some(self.give_up(&instance).await),
            };
            if let Some(event) = event {
                return event;
            }
        }
    }

    /// Gives the client's answers to the last [`Event::Questions`], by key.
    pub fn answer(&mut self, answers: Vec<(String, Result<Value, RpcError>)>) {
        let Some(server) = &self.server else { return };
        match self.asked.take() {
            Some(id) => {
                let answer =
                    answers.into_iter().find(|(key, _)| key == ONLY_QUESTION).map(|(_, answer)| answer);
                server
                    .connection
                    .answer(&id, answer.unwrap_or(Err(RpcError::internal("the client gave no answer"))));
            }
            None => self.add_responses(answers),
        }
    }

    /// For a caller that takes no reports, and has nobody to ask.
    pub async fn finish_alone(mut self) -> Answer {
        loop {
            match self.next().await {
                Event::Done(answer) => return answer,
                Event::Questions(questions) => {
                    let refuse =
                        |(key, _)| (key, Err(RpcError::new(rpc::METHOD_NOT_FOUND, "there is nobody to ask")));
                    self.answer(questions.into_iter().map(refuse).collect());
                }
                _ => {}
            }
        }
    }

    async fn send(&mut self, instance: &Arc<Instance>) -> Result<(), (CallOutcome, String)> {
        let size = self.params.get("arguments").map_or(0, size_of);
        if size > instance.limits.get(Limit::Arguments) {
            let tried = format!("take {} of arguments", format_bytes(size));
            let refusal = Refusal::over_limit(instance.name(), &tried, Limit::Arguments, &instance.limits);
            return Err((CallOutcome::Invalid, refusal.to_string()));
        }
        let greeting =
            instance.ready().await.map_err(|failure| (CallOutcome::Stopped, failure.why.clone()))?;
        // A server that has just started may have listed the tool differently.
        if let Some((name, _)) = self.tool.as_ref().filter(|_| self.has_waited_for_start) {
            let set = self
                .servers
                .runtime
                .catalog
                .installed()
                .map_err(|error| (CallOutcome::Stopped, error.message))?;
            let now = set.server_like(&instance.extension).unwrap_or(&instance.extension);
            approved_tool(now, name).map_err(|why| (CallOutcome::Invalid, why))?;
        }
        instance.catch_up.wait().await;
        if let Some(files) = instance.files.get().filter(|files| files.has_changes())
            && instance.connection.calls_in_flight() == 0
        {
            files.checkpoint(crate::life::BETWEEN_CALLS);
        }
        instance.read_output_here(self.session);
        greeting.introduce(&mut self.params);
        let what = self.tool.as_ref().filter(|(_, only_reads)| !only_reads).map(|(name, _)| name.to_string());
        let changes_before = instance.files.get().map_or(0, |files| files.changes_tried());
        let (listener, notices) = Listener::new(self.session.0, what, changes_before);
        let (id, reply) = instance.connection.request(self.method, &mut self.params, Some(listener));
        self.sent = Some(Sent { id, reply, notices });
        Ok(())
    }

    fn pass_on(&mut self, notice: Notice) -> Option<Event> {
        Some(match notice {
            Notice::Progress(params) => {
                // MCP requires each report to be further on than the last.
                let done =
                    params.get("progress")?.as_f64().filter(|done| self.last_progress < Some(*done))?;
                self.last_progress = Some(done);
                let message =
                    params.get("message").and_then(Value::as_str).map(|words| text::line(words, 1000));
                Event::Progress(Progress {
                    done,
                    total: params.get("total").and_then(Value::as_f64),
                    message,
                })
            }
            Notice::Log(params) => Event::Log(cleaned(params)),
            Notice::Question(Question { id, method, params }) => {
                self.asked = Some(id);
                let question = json!({ ONLY_QUESTION: { "method": method, "params": params } });
                Event::Questions(cleaned(rpc::object(question)))
            }
        })
    }

    /// A stateless server asks its questions in an answer, and is then sent the request again.
    fn prepare_next_round(&mut self, instance: &Instance, mut result: Object) -> Option<Event> {
        self.sent = None;
        self.rounds += 1;
        if self.rounds > MAX_ROUNDS {
            let why = format!("{} kept asking for input that it could not be given", instance.name());
            return Some(self.end(CallOutcome::Stopped, Outcome::Failed(why), instance.take_notes(true)));
        }
        self.params.retain(|field, _| field != "inputResponses" && field != "requestState");
        self.params.extend(result.remove_entry("requestState"));
        let mut questions = rpc::object(result.remove("inputRequests").unwrap_or_default());
        let mut answers = Vec::new();
        questions.retain(|key, question| {
            let answer = instance.answer_itself(question["method"].as_str().unwrap_or_default());
            answer.map(|answer| answers.push((key.clone(), answer))).is_none()
        });
        self.add_responses(answers);
        (!questions.is_empty()).then(|| Event::Questions(cleaned(questions)))
    }

    /// That revision has no way to answer with an error, so such an answer is left out.
    fn add_responses(&mut self, answers: Vec<(String, Result<Value, RpcError>)>) {
        let responses = self.params.entry("inputResponses").or_insert(json!({}));
        for (key, answer) in answers {
            if let Ok(answer) = answer {
                responses[key] = answer;
            }
        }
    }

    async fn complete(&mut self, instance: &Arc<Instance>, answer: Result<Object, RpcError>) -> Event {
        self.sent = None;
        // A tool that has changed the list is answered once the list is up to date.
        if instance.has_changed.load(Ordering::Relaxed) || instance.listing.try_lock().is_err() {
            let patience = instance.limits.duration(Limit::StartTime);
            let _ = tokio::time::timeout(patience, self.servers.check_pins(instance)).await;
        }
        let has_failed =
            answer.as_ref().map_or(true, |result| result.get("isError") == Some(&Value::Bool(true)));
        let mut notes = instance.take_notes(has_failed);
        notes.retain(|note| !answer.as_ref().is_err_and(|error| error.message.contains(note)));
        let error = match &answer {
            Ok(result) => {
                result.get("content").and_then(|content| content[0]["text"].as_str()).filter(|_| has_failed)
            }
            Err(error) => Some(error.message.as_str()),
        };
        notes.extend(error.into_iter().flat_map(|words| advice::for_failure(&instance.extension, words)));
        if instance.state.lock().owes_changes {
            self.server = None;
            let ended = instance.ended().await;
            if ended.has_lost_changes {
                return self.end(CallOutcome::Stopped, Outcome::Failed(ended.why.clone()), notes);
            }
        }
        let outcome = match answer {
            Ok(result) => {
                self.servers.note_links(instance.extension.label(), &result);
                Outcome::Result(cleaned(result))
            }
            Err(error) => Outcome::Error(RpcError { message: error.to_string(), ..error }),
        };
        self.end(if has_failed { CallOutcome::Error } else { CallOutcome::Ok }, outcome, notes)
    }

    /// A server that hangs is killed, which rolls the call back. With other calls in flight it is left to finish those.
    async fn give_up(&mut self, instance: &Instance) -> Event {
        let why = instance.over_limit("keep running", Limit::Time);
        instance.notes.refuse(why.clone());
        instance.notes.take();
        let why = if instance.connection.calls_in_flight() <= 1 {
            instance.halt_because(why);
            instance.ended().await.why.clone()
        } else {
            instance.retire();
            format!("{why}{}", instance.last_words())
        };
        self.end(CallOutcome::Stopped, Outcome::Failed(why), Vec::new())
    }

    fn end(&mut self, recorded: CallOutcome, outcome: Outcome, notes: Vec<String>) -> Event {
        self.record.outcome = recorded;
        Event::Done(Answer { outcome, notes })
    }
}

impl Drop for Exchange {
    fn drop(&mut self) {
        let Some(server) = &self.server else { return };
        let gone = || Err(RpcError::internal("the call was cancelled"));
        if let Some(id) = &self.asked {
            server.connection.answer(id, gone());
        }
        let Some(mut sent) = self.sent.take() else { return };
        server.connection.cancel(sent.id, "the client no longer waits for it");
        while let Ok(notice) = sent.notices.try_recv() {
            if let Notice::Question(Question { id, .. }) = notice {
                server.connection.answer(&id, gone());
            }
        }
    }
}

/// About the size of a value as JSON, without writing it out.
fn size_of(value: &Value) -> u64 {
    match value {
        Value::String(words) => words.len() as u64 + 2,
        Value::Array(items) => items.iter().map(|item| 1 + size_of(item)).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(key, field)| key.len() as u64 + 4 + size_of(field)).sum()
        }
        _ => 4,
    }
}

/// Text loses its escape sequences. A structured value is for programs, so it keeps every character.
fn cleaned(mut fields: Object) -> Object {
    for (_, value) in fields.iter_mut().filter(|(field, _)| *field != "structuredContent") {
        for_each_text(value, &mut |words| {
            if let Cow::Owned(printable) = text::printable(words) {
                *words = printable;
            }
        });
    }
    fields
}
