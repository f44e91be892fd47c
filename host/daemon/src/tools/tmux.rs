//! Pane automation as tools. Each result is one text that holds JSON.

use std::sync::LazyLock;

use cordon_policy::{Requester, text};
use cordon_protocol::Object;
use cordon_protocol::automation::tools::{self, ExecuteArguments, PrepareArguments, StatusArguments};
use cordon_protocol::automation::{Execute, Fault, Handle, Origin, Version, unreadable};
use cordon_protocol::tool::{Tool, ToolResult};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Daemon;

pub static LISTED: LazyLock<[Tool; 6]> = LazyLock::new(tools::listed);

pub fn offers(name: &str) -> bool {
    name.starts_with("tmux_") && LISTED.iter().any(|tool| tool.name.as_str() == name)
}

pub async fn call(daemon: &Daemon, requester: &Requester, name: &str, arguments: Object) -> ToolResult {
    let handle = arguments.get("handle").and_then(|handle| Handle::deserialize(handle).ok());
    match answer(daemon, requester, name, arguments.into()).await {
        Ok(json) => ToolResult::text(json),
        Err(Fault { code, reason }) => {
            ToolResult::error(json!({ "error": code, "handle": handle, "recovery": reason }).to_string())
        }
    }
}

async fn answer(
    daemon: &Daemon,
    requester: &Requester,
    name: &str,
    mut arguments: Value,
) -> Result<String, Fault> {
    let panes = &daemon.panes;
    let intent = arguments.get_mut("intent").and_then(Value::as_object_mut);
    if let Some(intent) = intent.filter(|intent| !intent.contains_key("source")) {
        intent.insert("source".into(), json!(panes.source(requester).await?));
    }
    match name {
        "tmux_panes" => write(panes.discover(requester).await?),
        "tmux_prepare" => {
            let PrepareArguments { intent } = read(arguments)?;
            let handle = panes.reserve(requester, &intent, Origin::Mcp).await?;
            write(json!({ "version": Version, "handle": handle, "intent": intent }))
        }
        "tmux_execute" => {
            let ExecuteArguments { handle, intent } = read(arguments)?;
            let request = Execute { version: Version, handle, intent, origin: Origin::Mcp };
            write(panes.execute(requester, request, daemon.guard()).await?)
        }
        "tmux_operation_status" => write(panes.status(read::<StatusArguments>(arguments)?.handle)?),
        "tmux_interactions" => write(daemon.until_stopped(panes.poll(requester, read(arguments)?)).await?),
        _ => write(daemon.until_stopped(panes.wait(requester, read(arguments)?)).await?),
    }
}

fn read<T: DeserializeOwned>(value: Value) -> Result<T, Fault> {
    serde_json::from_value(value).map_err(unreadable)
}

fn write(answer: impl Serialize) -> Result<String, Fault> {
    Ok(text::inert_json(serde_json::to_string(&answer).map_err(anyhow::Error::from)?))
}
