//! Events as the `hooks` interface takes them.

use std::path::Path;

use cordon_policy::HookEvent;
use cordon_protocol::hook::{Action, Event, Session, ToolCall, Verdict};

use crate::bindings::hooks;

pub fn session(session: &Session, checkout: Option<&Path>, home: &Path) -> hooks::Session {
    hooks::Session {
        assistant: session.assistant.into(),
        id: session.id.clone(),
        directory: session.directory.clone(),
        project: checkout.map(|checkout| checkout.to_string_lossy().into()),
        home: home.to_string_lossy().into(),
        context_limit: session.context_limit as u32,
    }
}

pub fn event(event: Event) -> hooks::Event {
    match event {
        Event::SessionStart { reason } => hooks::Event::SessionStart(reason),
        Event::SessionEnd { reason } => hooks::Event::SessionEnd(reason),
        Event::PromptSubmit { prompt } => hooks::Event::PromptSubmit(prompt),
        Event::ToolBefore(call) => hooks::Event::ToolBefore(tool_call(call)),
        Event::ToolAfter { call, output, failed } => {
            hooks::Event::ToolAfter(hooks::ToolResult { call: tool_call(call), output, failed })
        }
        // A case of its own would change the variant's type, which components of 0.1.0 export.
        Event::TurnEnd(ending) => hooks::Event::Other(hooks::Other {
            kind: HookEvent::TurnEnd.to_string(),
            fields: serde_json::json!(ending).to_string(),
        }),
    }
}

fn tool_call(ToolCall { name, action }: ToolCall) -> hooks::ToolCall {
    let action = match action {
        Action::Shell { command, directory } => {
            hooks::Action::Shell(hooks::ShellCommand { command, directory })
        }
        Action::Read(path) => hooks::Action::Read(path),
        Action::Write(path) => hooks::Action::Write(path),
        Action::Delete(path) => hooks::Action::Delete(path),
        Action::Other(fields) => hooks::Action::Other(hooks::Other { kind: name.clone(), fields }),
    };
    hooks::ToolCall { name, action }
}

/// None for `pass`.
pub fn answer(answer: hooks::Answer) -> Option<(Verdict, String)> {
    match answer {
        hooks::Answer::Pass => None,
        hooks::Answer::Context(text) => Some((Verdict::Allow, text)),
        hooks::Answer::Ask(reason) => Some((Verdict::Ask, reason)),
        hooks::Answer::Deny(reason) => Some((Verdict::Deny, reason)),
    }
}
