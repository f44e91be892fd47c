//! The `tmux_` tools' arguments. Each type's comment is its tool's description.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::events::Poll;
use super::wait::Wait;
use super::{Handle, Intent};
use crate::tool::{Hints, Tool};

/// Lists the terminal panes that you can read and type into, each with its endpoint.
#[derive(JsonSchema)]
struct PanesArguments {}

/// Reserves one read of a pane, or one send to it, and does nothing yet. Pass the handle and the intent that it
/// returns to tmux_execute.
#[derive(Deserialize, JsonSchema)]
pub struct PrepareArguments {
    /// What to do.
    pub intent: Intent,
}

/// Carries out a reserved read or send, at most once. If you are unsure whether it ran, call it again with the same
/// handle; never prepare the same send again. After a send, get its output with tmux_wait.
#[derive(Deserialize, JsonSchema)]
pub struct ExecuteArguments {
    /// From tmux_prepare.
    pub handle: Handle,
    /// As tmux_prepare returned it, unchanged.
    pub intent: Intent,
}

/// Says whether an operation has run, without running it.
#[derive(Deserialize, JsonSchema)]
pub struct StatusArguments {
    /// From tmux_prepare.
    pub handle: Handle,
}

/// Gives one batch of who read and typed into a server's panes, without any of their text. The server is an
/// endpoint's serverScope. Start at cursor 0, and pass on the cursor that it returns.
#[derive(Deserialize, JsonSchema)]
pub struct InteractionsArguments(pub Poll);

/// Waits for what a send printed, however fast that was, and leaves out older output and the echo. Without `match`
/// it waits until a shell's command ends and gives its exit status, or until another program falls silent.
#[derive(Deserialize, JsonSchema)]
pub struct WaitArguments(pub Wait);

pub fn listed() -> [Tool; 6] {
    let reads = || Hints { read_only_hint: Some(true), ..Hints::default() };
    let acts = |destroys, repeats| Hints {
        read_only_hint: Some(false),
        destructive_hint: Some(destroys),
        idempotent_hint: Some(repeats),
        ..Hints::default()
    };
    [
        Tool::taking::<PanesArguments>("tmux_panes", reads()),
        with_flat_intent(Tool::taking::<PrepareArguments>("tmux_prepare", acts(false, false))),
        with_flat_intent(Tool::taking::<ExecuteArguments>("tmux_execute", acts(true, true))),
        Tool::taking::<StatusArguments>("tmux_operation_status", reads()),
        Tool::taking::<InteractionsArguments>("tmux_interactions", reads()),
        Tool::taking::<WaitArguments>("tmux_wait", acts(false, true)),
    ]
}

/// Some assistants refuse `oneOf`, so an intent is listed as one object. It has a send's fields, which include a read's.
fn with_flat_intent(mut tool: Tool) -> Tool {
    let intent = &mut Arc::make_mut(&mut tool.input_schema)["properties"]["intent"];
    let mut fields = intent["oneOf"][1]["properties"].take();
    fields["kind"] = json!({ "type": "string", "enum": ["read", "send"] });
    fields["source"] = json!({ "type": ["object", "null"], "description": "Your own pane. Leave it out and it is filled in." });
    // A released schema's required fields can't grow.
    fields["target"]["required"] = json!([]);
    *intent = json!({ "type": "object", "description": intent["description"], "properties": fields, "required": ["kind", "target"] });
    tool
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_schemas_are_flat() {
        let tools = serde_json::to_string(&super::listed()).unwrap();
        assert!(["$ref", "anyOf", "oneOf", "allOf"].iter().all(|word| !tools.contains(word)), "{tools}");
    }
}
