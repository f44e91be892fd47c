//! Carries one request between a client and an MCP server: its progress, its log, its questions and its answer.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cordon_policy::Caller;
use cordon_protocol::Object;
use cordon_servers::{Answer, ELICITATION, Event, Exchange, Outcome, RpcError};
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolResult, ContentBlock, CustomNotification, CustomRequest, ErrorCode, InputRequiredResult,
    InputResponses, ServerNotification, ServerRequest,
};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{Context, Result, Server, progress};

/// From the least severe.
const LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

/// How long a request waits for a stateless client to come back with its answers, and how many may.
const PARKED_FOR: Duration = Duration::from_secs(30 * 60);
const MAX_PARKED: usize = 256;

/// The requests whose questions a stateless client has been given, by the state that it must send back.
#[derive(Default, Clone)]
pub struct Parked(Arc<Mutex<HashMap<String, Waiting>>>);

struct Waiting {
    exchange: Exchange,
    caller: Caller,
    questions: Object,
    /// To those of the questions that the client was not given, or has answered already.
    answers: Vec<(String, std::result::Result<Value, RpcError>)>,
}

pub enum Relayed {
    Done(Answer),
    /// The client is to answer, and send its request again.
    InputRequired(InputRequiredResult),
}

/// What a stateless client sends with a request that it repeats.
pub struct Resumed {
    pub state: Option<String>,
    pub responses: Option<InputResponses>,
}

impl Server {
    /// Goes on with a request that was parked, or else begins one.
    pub(super) async fn relay(
        &self,
        context: &Context,
        resumed: Resumed,
        begin: impl AsyncFnOnce() -> Result<Exchange>,
    ) -> Result<Relayed> {
        let caller = self.requester(context)?.caller;
        let mut responses = resumed.responses.unwrap_or_default();
        responses.retain(|_, response| response.is_object());
        let exchange = match resumed.state {
            None => begin().await?,
            Some(state) => {
                let mut waiting = self.daemon.parked.take(&state, &caller)?;
                if !waiting.take_answers(&mut responses) {
                    return self.daemon.parked.put(waiting);
                }
                waiting.into_answered()
            }
        };
        let (sink, reports) = progress::channel(context).unzip();
        let relaying = progress::forward(reports, self.drive(context, caller, exchange, responses, sink));
        tokio::select! {
            biased;
            relayed = relaying => relayed,
            () = context.ct.cancelled() => Err(ErrorData::internal_error("the call was cancelled", None)),
            () = async { self.closing.cancelled().await; tokio::time::sleep(crate::GRACE).await } => {
                Err(ErrorData::internal_error("Cordon's daemon is stopping, or the connection has ended", None))
            }
        }
    }

    async fn drive(
        &self,
        context: &Context,
        caller: Caller,
        mut exchange: Exchange,
        mut responses: InputResponses,
        progress: Option<cordon_runtime::ProgressSink>,
    ) -> Result<Relayed> {
        loop {
            let questions = match exchange.next().await {
                Event::Done(answer) => return Ok(Relayed::Done(answer)),
                Event::Progress(report) => {
                    progress.iter().for_each(|sink| sink(report.clone()));
                    continue;
                }
                Event::Log(params) => {
                    self.pass_log_on(context, params).await;
                    continue;
                }
                Event::Questions(questions) => questions,
            };
            let mut waiting =
                Waiting { exchange, caller: caller.clone(), questions: Object::new(), answers: Vec::new() };
            let capabilities = json!(context.client_capabilities());
            for (key, mut question) in questions {
                let is_elicitation = question["method"] == ELICITATION;
                let is_supported =
                    capabilities[if is_elicitation { "elicitation" } else { "sampling" }].is_object();
                let answer = match (is_supported, is_elicitation) {
                    (true, _) if is_stateless(context) => {
                        waiting.questions.insert(key, question);
                        continue;
                    }
                    (true, _) => {
                        ask_client(
                            context,
                            question["method"].as_str().unwrap_or_default().into(),
                            question["params"].take(),
                        )
                        .await
                    }
                    (false, true) => Err(RpcError::internal("this client can't ask the user anything")),
                    (false, false) => {
                        crate::tools::sample(
                            &self.daemon,
                            &caller,
                            waiting.exchange.extension(),
                            &question["params"],
                        )
                        .await
                    }
                };
                waiting.answers.push((key, answer));
            }
            if !waiting.take_answers(&mut responses) {
                return self.daemon.parked.put(waiting);
            }
            exchange = waiting.into_answered();
        }
    }

    /// A stateless client gets no log unless it asks for one. Any other gets all of it until it sets a level.
    async fn pass_log_on(&self, context: &Context, params: Object) {
        let wanted = match is_stateless(context) {
            true => json!(context.meta.log_level()),
            false => self.log_level.lock().clone(),
        };
        let rank = |level: &Value| LEVELS.iter().position(|known| level == known);
        if rank(&wanted).is_some() && params.get("level").and_then(rank) >= rank(&wanted) {
            let message = CustomNotification::new("notifications/message", Some(params.into()));
            let _ = context.peer.send_notification(ServerNotification::CustomNotification(message)).await;
        }
    }
}

impl Waiting {
    /// Moves the responses that answer its questions here. Says whether all are answered now.
    fn take_answers(&mut self, responses: &mut InputResponses) -> bool {
        let answered = responses.extract_if(.., |key, _| self.questions.shift_remove(key).is_some());
        self.answers.extend(answered.map(|(key, answer)| (key, Ok(answer))));
        self.questions.is_empty()
    }

    fn into_answered(mut self) -> Exchange {
        self.exchange.answer(self.answers);
        self.exchange
    }
}

pub fn is_stateless(context: &Context) -> bool {
    context.protocol_version().is_some_and(|version| version.as_str() >= "2026-07-28")
}

async fn ask_client(
    context: &Context,
    method: String,
    params: Value,
) -> std::result::Result<Value, RpcError> {
    let request = ServerRequest::CustomRequest(CustomRequest::new(method, Some(params)));
    match context.peer.send_request(request).await {
        Ok(answer) => Ok(json!(answer)),
        Err(rmcp::ServiceError::McpError(error)) => {
            Err(RpcError { code: error.code.0.into(), message: error.message.into(), data: error.data })
        }
        Err(error) => Err(RpcError::internal(error.to_string())),
    }
}

impl Parked {
    fn put(&self, waiting: Waiting) -> Result<Relayed> {
        let questions = serde_json::from_value(waiting.questions.clone().into());
        let questions = questions.map_err(|error| {
            ErrorData::internal_error(format!("the server's question is not one of MCP's: {error}"), None)
        })?;
        let state = uuid::Uuid::new_v4().simple().to_string();
        let mut parked = self.0.lock();
        if parked.len() >= MAX_PARKED {
            return Err(ErrorData::internal_error(
                format!("{MAX_PARKED} questions are already waiting for an answer"),
                None,
            ));
        }
        parked.insert(state.clone(), waiting);
        // If the client's connection has a runtime of its own and that ends, this task is dropped, which ends the wait too.
        let expiry = Expiry { parked: self.clone(), state: state.clone() };
        tokio::spawn(async move {
            tokio::time::sleep(PARKED_FOR).await;
            drop(expiry);
        });
        Ok(Relayed::InputRequired(InputRequiredResult::new(Some(questions), Some(state))))
    }

    fn take(&self, state: &str, caller: &Caller) -> Result<Waiting> {
        let mut parked = self.0.lock();
        let is_own = parked.get(state).is_some_and(|waiting| waiting.caller == *caller);
        let waiting = is_own.then(|| parked.remove(state)).flatten();
        waiting.ok_or_else(|| {
            ErrorData::invalid_params("no request waits with this `requestState`; send it anew", None)
        })
    }
}

struct Expiry {
    parked: Parked,
    state: String,
}

impl Drop for Expiry {
    fn drop(&mut self) {
        self.parked.0.lock().remove(&self.state);
    }
}

/// A request's own parameters, for a server. Of its `_meta` only the wish for progress goes on, since the rest is about
/// the connection to Cordon.
pub fn params(context: &Context, fields: impl IntoIterator<Item = (&'static str, Option<Value>)>) -> Object {
    let meta = context.meta.get_progress_token().map(|_| json!({ "progressToken": 0 }));
    fields
        .into_iter()
        .chain([("_meta", meta)])
        .filter_map(|(field, value)| Some((field.into(), value?)))
        .collect()
}

/// Whatever went wrong on Cordon's side is a tool error, which a model can act on. Notes follow the tool's own content.
pub fn tool_result(Answer { outcome, notes }: Answer) -> Result<CallToolResult> {
    let failed = |why: String| CallToolResult::error(vec![ContentBlock::text(why)]);
    let mut result = match outcome {
        Outcome::Result(mut result) => {
            result.entry("content").or_insert(json!([]));
            typed(result).unwrap_or_else(|error| failed(error.message.into()))
        }
        Outcome::Failed(why) => failed(why),
        Outcome::Error(error) => return Err(server_error(error, &notes)),
    };
    // Codex shows its model nothing else of a result that has a structured value. A failure needs none.
    if !notes.is_empty() && result.is_error == Some(true) {
        result.structured_content = None;
    }
    result.content.extend((!notes.is_empty()).then(|| ContentBlock::text(notes.join("\n"))));
    Ok(result)
}

/// The result of any request but a tool's call.
pub fn result<T: DeserializeOwned>(Answer { outcome, notes }: Answer) -> Result<T> {
    match outcome {
        Outcome::Result(result) => typed(result),
        Outcome::Failed(why) => Err(server_error(RpcError::internal(why), &notes)),
        Outcome::Error(error) => Err(server_error(error, &notes)),
    }
}

/// The library leaves `resultType` out again for a client that is older.
fn typed<T: DeserializeOwned>(mut result: Object) -> Result<T> {
    result.insert("resultType".into(), "complete".into());
    let read = serde_json::from_value(result.into());
    read.map_err(|error| {
        ErrorData::internal_error(format!("the server's result is not one of MCP's: {error}"), None)
    })
}

/// One item that the library can't read is left out, so that it doesn't fail the list of every server.
pub fn items<T: DeserializeOwned>(items: Vec<Object>) -> impl Iterator<Item = T> {
    items.into_iter().filter_map(|item| serde_json::from_value(item.into()).ok())
}

pub fn value(field: impl Serialize) -> Option<Value> {
    Some(json!(field)).filter(|value| !value.is_null())
}

fn server_error(RpcError { code, message, data }: RpcError, notes: &[String]) -> ErrorData {
    let code = i32::try_from(code).map_or(ErrorCode::INTERNAL_ERROR, ErrorCode);
    ErrorData::new(code, [&[message], notes].concat().join("\n"), data)
}
