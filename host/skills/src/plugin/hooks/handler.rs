//! Reads one handler and its matcher. Each error completes "it is left out, since …".

use cordon_policy::text;
use cordon_protocol::script_hook::{Matcher, Program, ScriptEvent, ScriptHook, Timing};
use serde::Deserialize;
use serde_json::Value;

use crate::tree::Tree;

const MAX_MATCHER: usize = 2000;

/// Linux takes no longer argument.
const MAX_COMMAND: usize = 100_000;

/// Keys that only change what an assistant shows, such as `statusMessage`, are passed over.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Handler {
    command: String,
    args: Option<Vec<String>>,
    shell: Option<String>,
    #[serde(rename = "if")]
    condition: Option<String>,
    /// In seconds.
    timeout: Option<f64>,
    #[serde(default, rename = "async")]
    is_async: bool,
    #[serde(default)]
    async_rewake: bool,
    on_failure: Option<String>,
}

pub fn matcher(event: ScriptEvent, written: &Value) -> Result<Matcher, String> {
    let written = match written {
        _ if event.matched_field().is_none() => "",
        Value::Null => "",
        Value::String(written) if written.len() <= MAX_MATCHER => written.trim(),
        _ => return Err(format!("its matcher isn't a text of at most {MAX_MATCHER} characters")),
    };
    if ["", "*"].contains(&written) {
        return Ok(Matcher::Any);
    }
    if written.chars().all(|c| c.is_ascii_alphanumeric() || "_- ,|".contains(c)) {
        return Ok(Matcher::Names(written.split(['|', ',']).map(|name| name.trim().into()).collect()));
    }
    match fancy_regex::Regex::new(written) {
        Ok(_) => Ok(Matcher::Pattern(written.into())),
        Err(error) => {
            Err(format!("its matcher is no regular expression: {}", text::line(&error.to_string(), 200)))
        }
    }
}

pub fn read(
    event: ScriptEvent,
    matcher: Matcher,
    handler: &Value,
    tree: &Tree,
) -> Result<ScriptHook, String> {
    match handler["type"].as_str() {
        Some("command") => {}
        Some(kind) => {
            return Err(format!("its type is `{}`, and Cordon runs only commands", text::line(kind, 40)));
        }
        None => return Err("it has no `type`".into()),
    }
    let handler: Handler = serde_path_to_error::deserialize(handler).map_err(|error| {
        let why = text::line(&error.inner().to_string().replace("f64", "a number"), 200);
        match error.path().iter().next() {
            Some(key) => format!("its `{key}` is wrong: {why}"),
            None => "it has no `command`".into(),
        }
    })?;
    if handler.shell.as_ref().is_some_and(|shell| shell != "bash") && handler.args.is_none() {
        return Err("its shell isn't bash".into());
    }
    if handler.timeout.is_some_and(|seconds| seconds <= 0.0) {
        return Err("its `timeout` isn't above zero".into());
    }
    let condition = handler.condition.filter(|rule| !rule.trim().is_empty());
    match &condition {
        Some(_) if !event.is_about_a_tool() => return Err("its `if` can hold only for a tool's event".into()),
        Some(rule) if rule.contains('(') != rule.trim_end().ends_with(')') => {
            return Err("its `if` is no rule such as `Bash(git push:*)`".into());
        }
        _ => {}
    }
    let command = in_plugin(handler.command.trim(), tree, handler.args.is_none());
    let program = match handler.args {
        Some(arguments) => Program::Words([command].into_iter().chain(arguments).collect()),
        None => Program::Shell(command),
    };
    let written = program.to_string();
    if written.is_empty() || written.len() > MAX_COMMAND || written.contains('\0') {
        return Err("its `command` is empty, too long or not text".into());
    }
    let timing = match (handler.async_rewake, handler.is_async) {
        (true, _) => Timing::Rewaking,
        (_, true) => Timing::Background,
        _ => Timing::Awaited,
    };
    let timeout = handler.timeout.map(|seconds| (seconds * 1000.0).ceil() as u64);
    let blocks_on_failure = handler.on_failure.is_some_and(|action| action == "block");
    Ok(ScriptHook { event, matcher, condition, program, timeout, timing, blocks_on_failure })
}

/// Codex's plugins start their own scripts by a path from the plugin's folder, while a hook runs in the project.
fn in_plugin(command: &str, tree: &Tree, is_for_shell: bool) -> String {
    let is_own = |rest: &&str| rest.split_whitespace().next().is_some_and(|path| tree.contains_key(path));
    match command.strip_prefix("./").filter(is_own) {
        Some(rest) if is_for_shell => format!("\"${{CLAUDE_PLUGIN_ROOT}}\"/{rest}"),
        Some(rest) => format!("${{CLAUDE_PLUGIN_ROOT}}/{rest}"),
        None => command.into(),
    }
}
