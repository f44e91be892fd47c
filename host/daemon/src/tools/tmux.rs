//! Pane automation as tools. Each result is one text that holds JSON.

use std::sync::{Arc, LazyLock};

use cordon_policy::Requester;
use cordon_policy::text;
use cordon_protocol::Object;
use cordon_protocol::automation::{Execute, Fault, Handle, Intent, Origin, Version, unreadable};
use cordon_protocol::tool::{Hints, Tool, ToolResult};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Daemon;

pub static LISTED: LazyLock<[Tool; 6]> = LazyLock::new(|| {
    let object = |about: &str, properties: Value, required: &[&str]| json!({ "type": "object", "description": about, "properties": properties, "required": required });
    let word = json!({ "type": "string" });
    let server = object(
        "An endpoint's serverScope.",
        json!({ "serverId": word, "generation": word }),
        &["serverId", "generation"],
    );
    let parts = json!({
        "kind": word, "environmentId": word, "serverScope": server, "paneLifetimeId": word, "workspaceName": word, "semanticPaneId": word,
    });
    let endpoint = object("An endpoint from tmux_panes, unchanged.", parts, &[]);
    let handle = object(
        "From tmux_prepare.",
        json!({ "generation": word, "operationId": word }),
        &["generation", "operationId"],
    );
    let intent = |about: &str| {
        let properties = json!({
            "kind": { "type": "string", "enum": ["read", "send"] },
            "target": endpoint,
            "source": { "type": ["object", "null"], "description": "Your own pane. Leave it out and it is filled in." },
            "text": { "type": "string", "description": "For a send: at most 16 KiB, typed as it is." },
            "enter": { "type": "boolean", "description": "Required for a send: press Enter after the text." },
        });
        object(about, properties, &["kind", "target"])
    };
    let number = |about: &str, most: u64| json!({ "type": "integer", "minimum": 1, "maximum": most, "description": about });
    let resume = json!({ "server": server, "cursor": { "type": "integer", "minimum": 0 } });
    let reads = || Hints { read_only_hint: Some(true), ..Hints::default() };
    let acts = |destroys, repeats| Hints {
        read_only_hint: Some(false),
        destructive_hint: Some(destroys),
        idempotent_hint: Some(repeats),
        ..Hints::default()
    };
    [
        tool(
            "tmux_panes",
            "Lists the terminal panes that you can read and type into, each with its endpoint.",
            json!({}),
            &[],
            reads(),
        ),
        tool(
            "tmux_prepare",
            "Reserves one read of a pane, or one send to it, and does nothing yet. Pass the handle and the intent that it returns to tmux_execute.",
            json!({ "intent": intent("What to do.") }),
            &["intent"],
            acts(false, false),
        ),
        tool(
            "tmux_execute",
            "Carries out a reserved read or send, at most once. If you are unsure whether it ran, call it again with the same handle; \
             never prepare the same send again. After a send, get its output with tmux_wait.",
            json!({ "handle": handle, "intent": intent("As tmux_prepare returned it, unchanged.") }),
            &["handle", "intent"],
            acts(true, true),
        ),
        tool(
            "tmux_operation_status",
            "Says whether an operation has run, without running it.",
            json!({ "handle": handle }),
            &["handle"],
            reads(),
        ),
        tool(
            "tmux_interactions",
            "Gives one batch of who read and typed into a server's panes, without any of their text. Start at cursor 0, and pass on the cursor that it returns.",
            json!({ "resume": object("Where to go on.", resume, &["server", "cursor"]), "waitMs": number("1000 by default.", 30_000) }),
            &["resume"],
            reads(),
        ),
        tool(
            "tmux_wait",
            "Waits for what a send printed, however fast that was, and leaves out older output and the echo. Without `match` it waits until \
             a shell's command ends and gives its exit status, or until another program falls silent.",
            json!({
                "handle": handle,
                "target": { "type": "object", "description": "In place of a handle: an endpoint, to wait on a pane." },
                "match": { "type": "string", "description": "A regular expression, in which ^ and $ match at each line." },
                "timeoutMs": number("60000 by default. After a timeout you can wait again.", 86_400_000),
                "quietMs": number("How long a silence must be; 800 by default.", 86_400_000),
            }),
            &[],
            acts(false, true),
        ),
    ]
});

fn tool(name: &str, description: &str, properties: Value, required: &[&str], annotations: Hints) -> Tool {
    let schema = [("type", json!("object")), ("properties", properties), ("required", json!(required))];
    let input_schema = Arc::new(schema.into_iter().map(|(key, value)| (key.into(), value)).collect());
    Tool {
        name: name.parse().expect("it is a valid name"),
        description: description.into(),
        input_schema,
        annotations,
    }
}

pub fn named(name: &str) -> Option<&'static Tool> {
    name.starts_with("tmux_").then(|| LISTED.iter().find(|tool| tool.name.as_str() == name))?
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
    if let Some(intent) = arguments
        .get_mut("intent")
        .and_then(Value::as_object_mut)
        .filter(|intent| !intent.contains_key("source"))
    {
        intent.insert("source".into(), json!(panes.source(requester).await?));
    }
    match name {
        "tmux_panes" => write(panes.discover(requester).await?),
        "tmux_prepare" => {
            let intent: Intent = read(arguments["intent"].take())?;
            let handle = panes.reserve(requester, &intent, Origin::Mcp).await?;
            write(json!({ "version": Version, "handle": handle, "intent": intent }))
        }
        "tmux_execute" => {
            let (handle, intent) = (read(arguments["handle"].take())?, read(arguments["intent"].take())?);
            write(
                panes
                    .execute(
                        requester,
                        Execute { version: Version, handle, intent, origin: Origin::Mcp },
                        daemon.guard(),
                    )
                    .await?,
            )
        }
        "tmux_operation_status" => write(panes.status(read(arguments["handle"].take())?)?),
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
