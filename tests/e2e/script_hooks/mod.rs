//! Plugins' hook scripts, through `cordon-hook`. The commands in the events are data, and none is run.

mod answers;
mod payloads;
mod routes;

use crate::support::hooks::*;
use crate::support::*;

/// What hooks said for the model, without Cordon's quotation marks.
fn unquoted(context: &str) -> String {
    Vec::from_iter(context.lines().filter_map(|line| line.strip_prefix("> "))).join("\n")
}

fn notice(printed: &Value) -> &str {
    printed["systemMessage"].as_str().unwrap_or_default()
}

/// What a shell's line prints, errors included, as the plugin's hook for a prompt.
fn at_prompt(world: &World, line: &str) -> String {
    unquoted(&context(world, "UserPromptSubmit", json!({ "prompt": line })))
}

/// A world whose plugin runs each prompt as a shell's line, with its payload in `$payload`.
fn running_prompts(world: World, flags: &str) -> World {
    let script = "import json, os, sys\ntext = sys.stdin.read()\nos.environ['payload'] = text\nos.dup2(1, 2)\n\
                  os.execvp('sh', ['sh', '-c', json.loads(text)['prompt'] + '; exit 0'])\n";
    let hooks = json!({ "UserPromptSubmit": [group("", r#"python3 "$CLAUDE_PLUGIN_ROOT/hooks/run.py""#)] });
    world.install_hooks(hooks, &[("hooks/run.py", script)], flags);
    world
}
