//! The tool by which an agent with no shell, or one that is cut off from the daemon, does what
//! `cordon skill run`, `exec` and `stop` do.

use std::sync::Arc;

use cordon_policy::{Caller, text};
use cordon_protocol::skill::frame::FrameKind;
use cordon_protocol::skill::{RUN_TOOL, RunAction, RunRequest, RunToolArguments};
use cordon_protocol::tool::{Content, ToolResult};
use cordon_protocol::{Error, Object, Result};
use tokio::sync::mpsc;

use crate::relay::{Frame, Relay};
use crate::run::Scripts;

/// How many bytes of each stream are kept. Some assistants cut a result not far above the two together.
const MAX_OUTPUT: usize = 32 << 10;

impl Scripts {
    pub async fn call_tool(self: &Arc<Self>, caller: &Caller, arguments: Object) -> ToolResult {
        self.try_tool(caller, arguments).await.unwrap_or_else(|error| ToolResult::error(error.message))
    }

    async fn try_tool(self: &Arc<Self>, caller: &Caller, arguments: Object) -> Result<ToolResult> {
        let RunToolArguments { skill, script, arguments, stdin, directory, action } =
            serde_json::from_value(arguments.into()).map_err(|why| {
                Error::invalid(format!(
                    "invalid arguments for {RUN_TOOL}: {}",
                    text::line(&why.to_string(), 300)
                ))
            })?;
        let skill = skill.parse()?;
        if action == RunAction::Stop {
            let text = self.stop(&skill).await?.in_words(&skill);
            return Ok(ToolResult {
                content: vec![Content::Text { text }],
                structured_content: None,
                is_error: false,
                refusals: Vec::new(),
            });
        }
        // Whether this tool is pre-approved depends only on the extensions that have jobs.
        let extension = self.find(&skill)?;
        if !extension.has_jobs() && extension.prompts_for().next().is_some() {
            return Err(Error::invalid(format!(
                "{skill} has no scripts\n  use: cordon skill exec {skill} -- COMMAND"
            )));
        }
        let project = caller.project.as_ref().map(|project| project.checkout.clone()).unwrap_or_default();
        let directory = directory.map(|folder| project.join(folder).to_string_lossy().into());
        let (sender, frames) = mpsc::channel(4);
        let request = match action {
            RunAction::Exec => RunRequest {
                script: None,
                arguments: [vec![script], arguments].concat(),
                directory,
                session: None,
            },
            _ => RunRequest { script: Some(script), arguments, directory, session: None },
        };
        let relay = Relay { input: stdin.as_bytes(), output: sender, unread: Default::default() };
        let (finished, [output, errors]) =
            tokio::join!(self.run(caller, &skill, request, relay), collect(frames));
        let finished = finished?;
        let labelled = (!errors.is_empty()).then(|| format!("[stderr]\n{errors}"));
        let status =
            (finished.code != 0 || output.is_empty()).then(|| format!("[exit code {}]", finished.code));
        let blocks =
            [Some(output).filter(|output| !output.is_empty()), labelled, status].into_iter().flatten();
        Ok(ToolResult {
            content: blocks.map(|text| Content::Text { text }).collect(),
            structured_content: None,
            is_error: finished.code != 0,
            refusals: finished.notes,
        })
    }
}

/// Gives the run's output and its errors.
async fn collect(mut frames: mpsc::Receiver<Frame>) -> [String; 2] {
    let mut streams = [(Vec::new(), 0), (Vec::new(), 0)];
    while let Some(Frame { kind, data: piece }) = frames.recv().await {
        let (kept, total) = &mut streams[usize::from(kind == FrameKind::Errors)];
        kept.extend_from_slice(&piece[..piece.len().min(MAX_OUTPUT - kept.len())]);
        *total += piece.len();
    }
    streams.map(|(kept, total)| {
        let cut = format!("\n[cut: {total} bytes in all; have the script write a file, and read that]");
        text::printable(&String::from_utf8_lossy(&kept)).into_owned()
            + if total > kept.len() { &cut } else { "" }
    })
}
