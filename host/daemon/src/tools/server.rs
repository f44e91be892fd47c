//! An MCP server's tool for a caller that is no MCP client, and sampling for a client that has none.

use std::sync::Arc;

use cordon_inference::Asker;
use cordon_policy::{Caller, ExtensionName};
use cordon_protocol::tool::ToolResult;
use cordon_protocol::{Error, Object, Result};
use cordon_servers::{Answer, Client, Event, Outcome, RpcError, SAMPLING};
use serde_json::{Value, json};

use crate::Daemon;

pub async fn call(daemon: &Daemon, caller: &Caller, name: &str, arguments: Object) -> Result<ToolResult> {
    let client = Client { caller: caller.clone(), session: None };
    let exchange = daemon
        .servers
        .call_tool(&client, name, || Object::from_iter([("arguments".into(), arguments.into())]))?;
    let mut exchange =
        exchange.ok_or_else(|| Error::not_found(format!("there is no tool `{name}` any more")))?;
    let Answer { outcome, notes } = loop {
        match exchange.next().await {
            Event::Done(answer) => break answer,
            Event::Questions(questions) => {
                let mut answers = Vec::new();
                for (key, question) in questions {
                    let answer = match question["method"] == SAMPLING {
                        true => sample(daemon, caller, exchange.extension(), &question["params"]).await,
                        false => Err(RpcError::internal("this caller can't ask the user anything")),
                    };
                    answers.push((key, answer));
                }
                exchange.answer(answers);
            }
            Event::Progress(_) | Event::Log(_) => {}
        }
    };
    let result = match outcome {
        Outcome::Result(mut result) => {
            let is_error = result.get("isError") == Some(&Value::Bool(true));
            match serde_json::from_value(result.remove("content").unwrap_or(json!([]))) {
                Ok(content) => {
                    let structured_content = result.remove("structuredContent");
                    ToolResult { content, structured_content, is_error, ..ToolResult::default() }
                }
                Err(_) => ToolResult::error(format!(
                    "the result of {name} is not one of MCP's: its content is no list of blocks"
                )),
            }
        }
        Outcome::Error(error) => ToolResult::error(error.message),
        Outcome::Failed(why) => ToolResult::error(why),
    };
    Ok(ToolResult { refusals: notes, ..result })
}

/// Answers a server's `sampling/createMessage` with the owner's own model. The server's grant has been checked.
pub async fn sample(
    daemon: &Daemon,
    caller: &Caller,
    extension: &ExtensionName,
    params: &Value,
) -> Result<Value, RpcError> {
    let messages = params["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let mut turns = Vec::new();
    for message in messages {
        let blocks =
            message["content"].as_array().map_or(std::slice::from_ref(&message["content"]), Vec::as_slice);
        let texts: Option<Vec<_>> = blocks.iter().map(|block| block["text"].as_str()).collect();
        let words = texts.ok_or_else(|| RpcError::internal("Cordon's model takes only text"))?.join("\n");
        let role = message["role"].as_str().unwrap_or("user");
        turns.push(if messages.len() == 1 { words } else { format!("{role}: {words}") });
    }
    let asker = Asker {
        extension: Some(extension.clone()),
        is_third_party: true,
        ..Asker::own(Arc::new(caller.into()))
    };
    let answer = daemon.inference.ask(&asker, &turns.join("\n\n"), params["systemPrompt"].as_str()).await;
    let text = answer.map_err(|failure| RpcError::internal(failure.to_string()))?;
    Ok(
        json!({ "role": "assistant", "content": { "type": "text", "text": text }, "model": "cordon", "stopReason": "endTurn" }),
    )
}
