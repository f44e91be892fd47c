//! What opencode and Pi share: a small plugin, which passes each event to the hook command.

use std::path::PathBuf;

use cordon_protocol::hook::Outcome;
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

pub fn write(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Pass => String::new(),
        Outcome::Context(text) => json!({ "context": text }).to_string(),
        Outcome::Ask(reason) => json!({ "ask": reason }).to_string(),
        Outcome::Deny(reason) => json!({ "deny": reason }).to_string(),
    }
}

pub fn probes(events: [&'static str; 5], wiring: &Wiring, payload: impl Fn(&str) -> Value) -> Vec<Probe> {
    events.map(|event| Probe { event, command: Some(wiring.hook_line()), payload: payload(event) }).into()
}
