//! The tool by which an agent with no shell, or one that is cut off from the daemon, runs a skill's script.

use std::sync::Arc;

use cordon_policy::{Caller, ExtensionName, text};
use cordon_protocol::Object;
use cordon_protocol::skill::{RUN_TOOL, RunRequest, frame};
use cordon_protocol::tool::{Content, Tool, ToolResult};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;

use super::Relay;
use crate::Extensions;

/// Of each stream. Some assistants cut a result not far above the two together.
const MAX_OUTPUT: usize = 32 << 10;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Arguments {
    skill: ExtensionName,
    script: String,
    #[serde(default, alias = "args")]
    arguments: Vec<String>,
    #[serde(default)]
    stdin: String,
}

pub fn listing() -> Tool {
    let text = |description: &str| json!({ "type": "string", "description": description });
    let properties = json!({
        "skill": text("The skill's name."),
        "script": text("The script's path in the skill, such as scripts/convert.py."),
        "arguments": { "type": "array", "items": { "type": "string" }, "description": "No shell reads them." },
        "stdin": text("Its standard input."),
    });
    let about =
        "Runs one of an installed skill's scripts in that skill's container, in the project's folder.";
    crate::built_in::listing(RUN_TOOL, about, properties, &["skill", "script"])
}

impl Extensions {
    pub(crate) async fn call_run_tool(self: &Arc<Self>, caller: &Caller, arguments: Object) -> ToolResult {
        let Arguments { skill, script, arguments, stdin } = match serde_json::from_value(arguments.into()) {
            Ok(arguments) => arguments,
            Err(why) => {
                return ToolResult::error(format!(
                    "invalid arguments for {RUN_TOOL}: {}",
                    text::line(&why.to_string(), 300)
                ));
            }
        };
        let (sender, mut pieces) = mpsc::channel::<(u8, Vec<u8>)>(4);
        let collect = async {
            let mut streams = [(Vec::new(), 0), (Vec::new(), 0)];
            while let Some((kind, piece)) = pieces.recv().await {
                let (kept, total) = &mut streams[usize::from(kind == frame::ERRORS)];
                kept.extend_from_slice(&piece[..piece.len().min(MAX_OUTPUT - kept.len())]);
                *total += piece.len();
            }
            streams.map(|(kept, total)| {
                let cut =
                    format!("\n[cut: {total} bytes in all; have the script write a file, and read that]");
                text::printable(&String::from_utf8_lossy(&kept)).into_owned()
                    + if total > kept.len() { &cut } else { "" }
            })
        };
        let request = RunRequest { script: Some(script), arguments, directory: None };
        let relay = Relay { input: stdin.as_bytes(), output: sender, unread: Default::default() };
        let (finished, [output, errors]) =
            tokio::join!(self.run_skill(caller, &skill, request, relay), collect);
        let finished = match finished {
            Ok(finished) => finished,
            Err(error) => return ToolResult::error(error.message),
        };
        let labelled = (!errors.is_empty()).then(|| format!("[stderr]\n{errors}"));
        let status =
            (finished.code != 0 || output.is_empty()).then(|| format!("[exit code {}]", finished.code));
        let blocks =
            [Some(output).filter(|output| !output.is_empty()), labelled, status].into_iter().flatten();
        ToolResult {
            content: blocks.map(|text| Content::Text { text }).collect(),
            structured_content: None,
            is_error: finished.code != 0,
            refusals: finished.notes,
        }
    }
}
