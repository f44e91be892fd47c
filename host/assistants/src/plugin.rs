//! What opencode and Pi share: a small plugin, which passes each event to the hook command.

use std::path::PathBuf;

use cordon_protocol::Object;
use cordon_protocol::hook::{Decision, Outcome};
use serde_json::{Value, json};

use crate::content::{Content, Generated};
use crate::setup::{Probe, Wiring};

/// Far more arrives whole, but it is sent with every request.
pub const CONTEXT_LIMIT: usize = 30_000;

const COMMON: &str = include_str!("../plugins/common.js");

/// One file, with what both plugins use in place of its import.
pub fn generate(path: PathBuf, source: &str, wiring: &Wiring) -> Generated {
    let wiring =
        json!({ "hook": wiring.hook, "mcp": { "command": wiring.mcp, "env": wiring.mcp_variables } });
    let inlined = |line: &str| match line.strip_prefix("export ").unwrap_or(line) {
        line if line.starts_with("const WIRING =") => format!("const WIRING = {wiring};\n"),
        line => format!("{line}\n"),
    };
    let line = |line: &str| match line.ends_with("from \"./common.js\";") {
        true => COMMON.lines().map(inlined).collect(),
        false => format!("{line}\n"),
    };
    Generated { path, content: Content::Script(source.lines().map(line).collect()) }
}

pub fn write(Decision { outcome, notice }: &Decision) -> String {
    let verdict = match outcome {
        Outcome::Pass => None,
        Outcome::Context(text) => Some(("context", text)),
        Outcome::Ask(reason) => Some(("ask", reason)),
        Outcome::Deny(reason) => Some(("deny", reason)),
        Outcome::Halt(reason) => Some(("halt", reason)),
    };
    let fields = verdict.into_iter().chain(notice.iter().map(|notice| ("notice", notice)));
    let answer: Object = fields.map(|(key, text)| (key.into(), text.as_str().into())).collect();
    if answer.is_empty() { String::new() } else { Value::from(answer).to_string() }
}

pub fn probes(events: [&'static str; 6], wiring: &Wiring, payload: impl Fn(&str) -> Value) -> Vec<Probe> {
    events.map(|event| Probe { event, command: Some(wiring.hook_line()), payload: payload(event) }).into()
}
