//! Each assistant's tool calls, with the names and arguments that they would have in Claude Code.

use std::path::Path;

use cordon_policy::text::shell_word;
use cordon_protocol::Object;
use serde_json::{Value, json};

use super::Origin;
use crate::calls::Does;
use crate::json::{each, text};
use crate::patch::{self, Change, Kind};

pub const CORDON_PREFIX: &str = "mcp__cordon__";

/// A tool's own name, its name in Claude Code, and the same for each argument whose name differs.
pub type Rename = (&'static str, &'static str, &'static [(&'static str, &'static str)]);

pub const CODEX: &[Rename] = &[
    ("view_image", "Read", &[("path", "file_path")]),
    ("spawn_agent", "Agent", &[("agent_type", "subagent_type"), ("message", "prompt")]),
    ("request_user_input", "AskUserQuestion", &[]),
];

pub const OPENCODE: &[Rename] = &[
    ("bash", "Bash", &[]),
    ("read", "Read", &[("filePath", "file_path")]),
    ("write", "Write", &[("filePath", "file_path")]),
    (
        "edit",
        "Edit",
        &[
            ("filePath", "file_path"),
            ("oldString", "old_string"),
            ("newString", "new_string"),
            ("replaceAll", "replace_all"),
        ],
    ),
    ("grep", "Grep", &[("include", "glob")]),
    ("glob", "Glob", &[]),
    ("webfetch", "WebFetch", &[]),
    ("websearch", "WebSearch", &[]),
    ("task", "Agent", &[]),
    ("todowrite", "TodoWrite", &[]),
    ("question", "AskUserQuestion", &[]),
    ("skill", "Skill", &[("name", "skill")]),
];

pub const PI: &[Rename] = &[
    ("bash", "Bash", &[]),
    ("powershell", "PowerShell", &[]),
    ("read", "Read", &[("path", "file_path")]),
    ("write", "Write", &[("path", "file_path")]),
    ("edit", "Edit", &[("path", "file_path")]),
    ("grep", "Grep", &[]),
    ("find", "Glob", &[]),
];

#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    pub name: String,
    pub input: Value,
}

impl Origin<'_> {
    /// A patch is a call for each file. A tool that Claude Code lacks keeps its name.
    pub(super) fn calls(&self, own: &Call) -> Vec<Call> {
        if let Some(Does::Patch(argument)) = self.assistant.descriptor().tools.does(&own.name) {
            let changes = patch::changes(text(&own.input[argument]), |path| self.absolute(path));
            let calls: Vec<Call> = changes.into_iter().flat_map(calls_for).collect();
            return if calls.is_empty() { vec![own.clone()] } else { calls };
        }
        let Some((_, name, arguments)) = self.assistant.renames().iter().find(|(name, ..)| *name == own.name)
        else {
            let of_cordon = own.name.strip_prefix(self.assistant.cordon_prefix());
            let name = of_cordon.map_or_else(|| own.name.clone(), |tool| format!("{CORDON_PREFIX}{tool}"));
            return vec![Call { name, input: own.input.clone() }];
        };
        let mut input = Object::new();
        for (key, value) in own.input.as_object().into_iter().flatten() {
            match arguments.iter().find(|(own, _)| own == key).map_or(key.as_str(), |(_, renamed)| renamed) {
                "file_path" => drop(input.insert("file_path".into(), self.absolute(text(value)).into())),
                // Pi makes several replacements in one call. Most hooks know only `Edit`, and run once for a file.
                "edits" => {
                    for (own, renamed) in [("oldText", "old_string"), ("newText", "new_string")] {
                        let texts: Vec<&str> = each(value).map(|edit| text(&edit[own])).collect();
                        input.insert(renamed.into(), texts.join("\n").into());
                    }
                }
                key => drop(input.insert(key.into(), value.clone())),
            }
        }
        vec![Call { name: name.to_string(), input: input.into() }]
    }

    fn absolute(&self, path: &str) -> String {
        let spelt = (self.assistant.descriptor().tools.spell)(path, self.user);
        let joined: std::path::PathBuf =
            Path::new(&self.session.directory).join(spelt).components().collect();
        joined.to_string_lossy().into()
    }
}

/// Claude Code deletes and moves files with its shell.
fn calls_for(Change { kind, path, moved_to, old, new }: Change) -> Vec<Call> {
    let call = |name: &str, input: Value| Call { name: name.into(), input };
    let shell = |command: String| call("Bash", json!({ "command": command }));
    match kind {
        Kind::Add => vec![call("Write", json!({ "file_path": path, "content": new }))],
        Kind::Delete => vec![shell(format!("rm {}", shell_word(&path)))],
        Kind::Update => {
            let moving =
                moved_to.iter().map(|to| shell(format!("mv {} {}", shell_word(&path), shell_word(to))));
            let path = moved_to.as_ref().unwrap_or(&path);
            moving
                .chain([call("Edit", json!({ "file_path": path, "old_string": old, "new_string": new }))])
                .collect()
        }
    }
}
