//! The bridge as tools. Each result is one text that holds JSON.

use std::sync::{Arc, LazyLock};

use cordon_bridge::Sender;
use cordon_panes::Requester;
use cordon_policy::text;
use cordon_protocol::Object;
use cordon_protocol::tool::{Hints, Tool, ToolResult};
use cordon_protocol::ui::TypedCommand;
use serde_json::json;

use crate::Daemon;

pub static LISTED: LazyLock<[Tool; 2]> = LazyLock::new(|| {
    let tool = |name: &str, description: &str, schema: Object, only_reads: bool| Tool {
        name: name.parse().expect("it is a valid name"),
        description: description.into(),
        input_schema: Arc::new(schema),
        annotations: Hints { read_only_hint: Some(only_reads), ..Hints::default() },
    };
    let nothing = [("type".into(), json!("object")), ("properties".into(), json!({}))];
    [
        tool(
            "ui_state",
            "Lists the user's Cordon windows, and for those on this project the channel, tabs and panes that each shows.",
            nothing.into_iter().collect(),
            true,
        ),
        tool(
            "ui_run",
            "Runs steps in the user's Cordon window: tabs, panes, files, and typing into, reading and waiting on contained terminals \
             and chats. It moves what the user sees, so use it when they ask to be shown something. It runs in your own channel \
             unless it starts with select_channel. After send_input, a wait_for in the same call counts only new output.",
            TypedCommand::schema(),
            false,
        ),
    ]
});

pub fn named(name: &str) -> Option<&'static Tool> {
    name.starts_with("ui_").then(|| LISTED.iter().find(|tool| tool.name.as_str() == name))?
}

pub async fn call(daemon: &Daemon, requester: &Requester, name: &str, arguments: Object) -> ToolResult {
    let (caller, credential) = (requester.caller.clone(), requester.whereabouts.credential.clone());
    let sender = Sender { caller, extension: None, credential };
    if name == "ui_state" {
        return ToolResult::text(text::inert_json(
            json!(daemon.bridge.state(&sender, None).await).to_string(),
        ));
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
