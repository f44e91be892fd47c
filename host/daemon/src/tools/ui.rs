//! The bridge as tools. Each result is one text that holds JSON.

use std::sync::LazyLock;

use cordon_bridge::Sender;
use cordon_policy::{Requester, text};
use cordon_protocol::Object;
use cordon_protocol::tool::{Hints, Tool, ToolResult};
use cordon_protocol::ui::TypedCommand;
use serde_json::json;

use crate::Daemon;

/// Lists the user's Cordon windows, and for those on this project the channel, tabs and panes that each shows.
#[derive(schemars::JsonSchema)]
struct NoArguments {}

pub static LISTED: LazyLock<[Tool; 2]> = LazyLock::new(|| {
    let only_reads = |only_reads| Hints { read_only_hint: Some(only_reads), ..Hints::default() };
    [
        Tool::taking::<NoArguments>("ui_state", only_reads(true)),
        Tool::taking::<TypedCommand>("ui_run", only_reads(false)),
    ]
});

pub fn offers(name: &str) -> bool {
    name.starts_with("ui_") && LISTED.iter().any(|tool| tool.name.as_str() == name)
}

pub async fn call(daemon: &Daemon, requester: &Requester, name: &str, arguments: Object) -> ToolResult {
    let credential = requester.environment.credential.clone();
    let sender = Sender { caller: requester.caller.clone(), extension: None, credential };
    if name == "ui_state" {
        let state = daemon.bridge.state(&sender, None).await;
        return ToolResult::text(text::inert_json(json!(state).to_string()));
    }
    let ran = match serde_json::from_value(arguments.into()) {
        Ok(command) => daemon.bridge.run_typed(&sender, command).await.map_err(|error| error.message),
        Err(error) => Err(format!("can't read the arguments: {}", text::line(&error.to_string(), 300))),
    };
    match ran.map(|ran| (ran.failure(), text::inert_json(json!(ran).to_string()))) {
        Ok((None, json)) => ToolResult::text(json),
        Ok((_, said)) | Err(said) => ToolResult::error(said),
    }
}
