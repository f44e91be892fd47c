//! Events as Claude Code and Codex send them to `cordon-hook`.

use std::process::Command;

use super::*;

pub fn run_hook(world: &World, assistant: &str, event: &str, mut payload: Value) -> Ran {
    (payload["hook_event_name"], payload["cwd"], payload["session_id"]) =
        (event.into(), json!(world.project), "s1".into());
    let mut hook = Command::new(env!("CARGO_BIN_EXE_cordon-hook"));
    hook.arg(assistant).env_clear().envs(world.env.clone()).current_dir(&world.project);
    Ran::of(hook, &payload.to_string())
}

/// Null if nothing was printed.
pub fn printed(world: &World, assistant: &str, event: &str, payload: Value) -> Value {
    let printed = run_hook(world, assistant, event, payload).ok().out;
    if printed.is_empty() { Value::Null } else { serde_json::from_str(&printed).unwrap() }
}

/// The part of what was printed that belongs to the event.
pub fn answer(world: &World, assistant: &str, event: &str, payload: Value) -> Value {
    printed(world, assistant, event, payload)["hookSpecificOutput"].clone()
}

pub fn shell(command: &str) -> Value {
    json!({ "tool_name": "Bash", "tool_input": { "command": command } })
}

/// The decision, or `pass`, and its reason.
pub fn before(world: &World, assistant: &str, payload: Value) -> (String, String) {
    let answer = answer(world, assistant, "PreToolUse", payload);
    let text = |field: &str, default: &str| answer[field].as_str().unwrap_or(default).to_owned();
    (text("permissionDecision", "pass"), text("permissionDecisionReason", ""))
}

pub fn context(world: &World, event: &str, payload: Value) -> String {
    answer(world, "claude", event, payload)["additionalContext"].as_str().unwrap_or_default().into()
}

/// An entry of `hooks.json` with one command.
pub fn group(matcher: &str, command: &str) -> Value {
    json!({ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] })
}

impl World {
    /// Installs the plugin `kit`, which has these hooks and files and no manifest. The built-ins add nothing to a prompt.
    pub fn install_hooks(&self, hooks: Value, files: &[(&str, &str)], flags: &str) -> Ran {
        let mut config = self.settings("../.config/cordon/config.json");
        config["reasoning"] = json!({ "enabled": false });
        self.write("../.config/cordon/config.json", &config.to_string());
        self.reuse_built_ins();
        let text = serde_json::to_string_pretty(&json!({ "hooks": hooks })).unwrap();
        self.source("kit", &[("hooks/hooks.json", &text)]);
        self.run(&format!("plugin install {} --yes {flags}", self.source("kit", files).display())).ok()
    }
}
