//! Cordon's entries under `hooks`: for each event, a list of groups that each hold a list of handlers.

use std::path::Path;

use cordon_protocol::hook::{PROBE_SESSION, Share, VERDICT_PATIENCE};
use cordon_protocol::script_hook;
use serde_json::{Value, json};

use crate::json::each;
use crate::setup::{Probe, Wiring, list_at};

/// `PermissionRequest` reaches no hook. It tells what the assistant is doing.
pub const EVENTS: [&str; 7] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "SessionEnd",
    "PermissionRequest",
    "Stop",
];

/// A script hook may take its longest, and the hook command must still give up before the assistant does, to say why.
const TIMEOUT: u64 = script_hook::MAX_TIME.as_secs() + VERDICT_PATIENCE.as_secs() + 5;

/// Codex allows no more. The hook only hands the event over.
const END_TIMEOUT: u64 = 3;

/// With this, what the shell says of a missing program is the reason for the denial.
pub const OR_BLOCK: &str = " || exit 2";

/// How script hooks get room for context at a start, where Cordon's own may take most of what one handler can give.
#[derive(Clone, Copy)]
pub enum AtStart {
    TwoHandlers,
    /// The assistant's limit is lifted.
    Unlimited,
}

/// A handler, and its place in the settings.
#[derive(Debug, Clone, Copy)]
pub struct Placed<'a> {
    pub event: &'a str,
    pub group: usize,
    pub index: usize,
    pub handler: &'a Value,
}

pub fn handlers(settings: &Value) -> Vec<Placed<'_>> {
    let mut found = Vec::new();
    for (event, groups) in settings["hooks"].as_object().into_iter().flatten() {
        for (group, held) in each(groups).enumerate() {
            let listed = each(&held["hooks"]).enumerate();
            found.extend(listed.map(|(index, handler)| Placed { event, group, index, handler }));
        }
    }
    found
}

/// True of one that was written by hand too, but not of a longer command that has it inside.
pub fn is_ours(handler: &Value) -> bool {
    let words = handler["command"]
        .as_str()
        .and_then(|line| shlex::split(line.trim_end_matches(OR_BLOCK)))
        .unwrap_or_default();
    let is_named = |program: &str, name: &str| Path::new(program).ends_with(name);
    let is_alone = |rest: &[String]| {
        rest.len() <= 1 || matches!((rest[1].as_str(), rest.len()), ("--home", 3) | ("--xdg", 5))
    };
    let words = match words.as_slice() {
        [words @ .., flag, _] if flag == Share::FLAG => words,
        words => words,
    };
    match words {
        [program, rest @ ..] if is_named(program, "cordon-hook") => is_alone(rest),
        [program, hook, rest @ ..] => is_named(program, "cordon") && hook == "hook" && is_alone(rest),
        _ => false,
    }
}

/// An entry keeps its place, and a new one goes last, since Codex ties its trust to the place.
/// `ending` follows the command that gives verdicts.
pub fn connect(
    settings: &mut Value,
    events: &[&str],
    wiring: &Wiring,
    ending: &str,
    at_start: AtStart,
) -> Result<(), String> {
    for event in events {
        let groups = list_at(settings, &["hooks"], event)?;
        let wanted = json!({ "hooks": handlers_for(event, wiring, ending, at_start) });
        let is_alone = |group: &Value| group["hooks"][0].is_object() && each(&group["hooks"]).all(is_ours);
        let kept = groups.iter().position(is_alone).unwrap_or(groups.len());
        let mut later = groups.split_off(kept);
        remove_ours(groups);
        remove_ours(&mut later);
        groups.push(wanted);
        groups.append(&mut later);
    }
    disconnect(settings, events);
    Ok(())
}

pub fn disconnect(settings: &mut Value, except: &[&str]) {
    let events = settings.get_mut("hooks").and_then(Value::as_object_mut).into_iter().flatten();
    let others = events.filter(|(event, _)| !except.contains(&event.as_str()));
    others.filter_map(|(_, groups)| groups.as_array_mut()).for_each(remove_ours);
}

fn remove_ours(groups: &mut Vec<Value>) {
    groups.retain_mut(|group| {
        let Some(handlers) = group.get_mut("hooks").and_then(Value::as_array_mut) else { return true };
        let had_ours = handlers.iter().any(is_ours);
        handlers.retain(|handler| !is_ours(handler));
        !had_ours || !handlers.is_empty()
    });
}

fn handlers_for(event: &str, wiring: &Wiring, ending: &str, at_start: AtStart) -> Vec<Value> {
    let with_ending = |ending: &str| json!({ "type": "command", "command": wiring.hook_line() + ending, "timeout": TIMEOUT });
    let mut handler = with_ending("");
    match (event, at_start) {
        ("SessionStart", AtStart::TwoHandlers) => {
            return Share::ALL
                .map(|share| with_ending(&format!(" {} {}", Share::FLAG, share.as_str())))
                .into();
        }
        ("SessionStart", AtStart::Unlimited) => handler["additionalContextLimit"] = 0.into(),
        ("SessionEnd", _) => handler["timeout"] = END_TIMEOUT.into(),
        ("PreToolUse", _) => {
            handler = with_ending(ending);
            handler["onFailure"] = "block".into();
        }
        _ => {}
    }
    vec![handler]
}

pub fn probes(settings: &Value, events: &[&'static str], directory: &str) -> Vec<Probe> {
    let installed = handlers(settings);
    let probe = |&event: &&'static str| Probe {
        event,
        command: installed
            .iter()
            .find(|placed| placed.event == event && is_ours(placed.handler))
            .and_then(|placed| placed.handler["command"].as_str().map(Into::into)),
        payload: json!({
            "hook_event_name": event, "session_id": PROBE_SESSION, "cwd": directory,
            "tool_name": "Bash", "tool_input": { "command": "true" },
        }),
    };
    events.iter().map(probe).collect()
}
