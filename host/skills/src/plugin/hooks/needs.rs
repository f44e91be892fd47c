//! What a plugin's hooks need, as far as their code shows it.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use cordon_policy::{Capability, text};
use cordon_protocol::script_hook::ScriptHook;
use regex::Regex;

use crate::tree::{self, Tree};

const CODE: [&str; 10] = ["", "sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "pl"];

/// A hook runs nothing in these folders unless its command says so.
const OTHERS_FOLDERS: [&str; 8] =
    ["skills", "commands", "agents", "docs", "examples", "test", "tests", "node_modules"];

/// What a hook's code may try that has no effect in Cordon, each with the reason.
static UNMET: LazyLock<[(Regex, &str); 3]> = LazyLock::new(|| {
    [
        (
            "CLAUDE_ENV_FILE",
            "what a hook writes to CLAUDE_ENV_FILE is left out, since your shell would run it",
        ),
        (
            r"updated(Input|ToolOutput|MCPToolOutput)",
            "a hook's rewriting of a call or its result is left out",
        ),
        (
            r#"permissionDecision\W{1,8}allow|\bdecision\W{1,8}approve"#,
            "a hook's approving of a call is left out, so your assistant asks as it would without the hook",
        ),
    ]
    .map(|(pattern, why)| (Regex::new(pattern).expect("the pattern is fixed"), why))
});

/// A text that hooks may run.
pub struct Code<'a> {
    /// None for a hook's command.
    file: Option<&'a str>,
    text: String,
}

/// The hooks' commands, the files that they name, and the code that those may import.
pub fn code_of<'a>(hooks: &[ScriptHook], tree: &'a Tree) -> Vec<Code<'a>> {
    let commands: Vec<String> = hooks.iter().map(|hook| hook.program.to_string()).collect();
    let may_run = |path: &str| {
        let is_others = path.split('/').any(|part| OTHERS_FOLDERS.contains(&part) || part.starts_with('.'));
        let is_code = CODE.contains(&tree::extension_of(path).as_str());
        is_code && !is_others || commands.iter().any(|command| command.contains(path))
    };
    let files = tree.iter().filter(|(path, _)| !hooks.is_empty() && may_run(path));
    let files: Vec<_> =
        files.filter_map(|(path, file)| Some(Code { file: Some(path), text: file.text()? })).collect();
    commands.into_iter().map(|text| Code { file: None, text }).chain(files).collect()
}

pub fn capabilities(hooks: &[ScriptHook], code: &[Code]) -> BTreeMap<Capability, String> {
    let mut needed = BTreeMap::new();
    for hook in hooks {
        needed.entry(Capability::Hook(hook.event.kind())).or_insert(format!("for its {} hooks", hook.event));
        let project = "read:project".parse().expect("it is a capability");
        needed.entry(project).or_insert("its hooks run in the project".into());
    }
    if let Some(reader) = code.iter().find(|code| code.text.contains("transcript_path")) {
        let name = text::line(reader.file.unwrap_or("a hook's command"), 100);
        needed.insert(Capability::Transcript, format!("{name} uses `transcript_path`"));
    }
    needed
}

/// A note for the first use of each thing that has no effect.
pub fn unmet(code: &[Code]) -> Vec<String> {
    let first_use = |(pattern, why): &(Regex, &str)| {
        let (code, found) = code.iter().find_map(|code| Some((code, pattern.find(&code.text)?)))?;
        let line = code.text[..found.start()].matches('\n').count() + 1;
        Some(code.file.map_or(why.to_string(), |file| format!("{file}:{line}: {why}")))
    };
    UNMET.iter().filter_map(first_use).collect()
}
