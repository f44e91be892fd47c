//! A tool keeps the approval that it had, in each assistant and in each project.

use super::*;
use crate::support::setup::ALL;

const TOOLS: [&str; 6] = ["getIssue", "list", "post", "merge", "drop", "wipe"];

fn rules(world: &World, file: &str, list: &str) -> Vec<String> {
    let settings = world.settings(file);
    let rules = settings["permissions"][list].as_array().into_iter().flatten();
    rules.filter_map(|rule| rule.as_str()?.strip_prefix("mcp__cordon__hub_").map(Into::into)).collect()
}

#[test]
fn rules_follow_their_tools_and_cordon_adds_no_approval() {
    let world = World::bubblewrap().with_compiled_built_ins();
    let script = world.script("hub", &TOOLS);
    let entry = json!({ "command": "python3", "args": [script] });
    world.write_json(CLAUDE_STATE, json!({ "mcpServers": { "hub": entry } }));
    let permissions = json!({ "allow": ["mcp__hub__get*", "mcp__hubcap"], "deny": ["mcp__hub__drop"] });
    world.write_json(CLAUDE, json!({ "permissions": permissions }));
    let local = ".claude/settings.local.json";
    world.write_json(
        local,
        json!({ "permissions": { "allow": ["mcp__hub__list"], "deny": ["mcp__hub__getIssue"] } }),
    );
    let modes = "disabled_tools = ['merge']\ntools.post.approval_mode = 'approve'";
    world.write(CODEX, &format!("[mcp_servers.hub]\ncommand = 'python3'\nargs = ['{script}']\n{modes}\n"));
    let command = json!({ "type": "local", "command": ["python3", script] });
    world.write_json(
        OPENCODE,
        json!({ "mcp": { "hub": command }, "permission": { "hub_*": "ask", "hub_list": "allow" } }),
    );
    world.write_json(PI, json!({ "mcpServers": { "hub": { "command": "python3", "args": [script], "toolExposure": { "w*": "hidden" } } } }));
    let files = [CLAUDE_STATE, CLAUDE, local, CODEX, OPENCODE, PI];
    let before = files.map(|file| world.read(file));
    world.run(&format!("init {ALL}")).ok();
    world.run("adopt --yes").ok();
    world.run("reload").ok();

    assert_eq!(world.installed_tools(), ["hub_getissue", "hub_list", "hub_post"]);
    world.tool("hub_drop", json!({ "code": "" })).fails("is hidden");
    assert_eq!(rules(&world, CLAUDE, "allow"), ["getissue"]);
    assert_eq!([rules(&world, local, "allow"), rules(&world, local, "deny")], [["list"], ["getissue"]]);
    let codex = world.codex();
    let modes = codex["mcp_servers"]["cordon"]["tools"].as_object().unwrap();
    assert_eq!(Vec::from_iter(modes.keys().filter(|tool| tool.starts_with("hub"))), ["hub_post"]);
    let permission = &world.settings(OPENCODE)["permission"];
    assert_eq!(
        ["getissue", "list", "post"].map(|tool| permission[format!("cordon_hub_{tool}")].as_str()),
        [Some("ask"), None, Some("ask")]
    );

    world.run("ext pre-approve hub").ok();
    assert_eq!(rules(&world, CLAUDE, "allow"), ["getissue", "list", "post"]);
    world.run("ext pre-approve hub --off").ok();
    assert!(!rules(&world, CLAUDE, "allow").contains(&"post".into()));
    world.run("uninstall").ok();
    assert_eq!(files.map(|file| world.read(file)), before);
}

#[test]
fn a_rule_for_all_of_cordon_does_not_approve_what_was_asked_about() {
    let world = World::with_built_ins();
    let server = far();
    world.write_json(CLAUDE_STATE, json!({ "mcpServers": { "hub": remote_entry(&server) } }));
    world.write_json(CLAUDE, json!({ "permissions": { "allow": ["mcp__cordon"] } }));
    world.run("init --claude").ok();
    world.run("adopt --yes").ok();
    assert_eq!(rules(&world, CLAUDE, "ask"), ["whoami"]);
}

#[test]
fn a_server_that_a_hook_guards_moves_only_when_it_is_named() {
    let world = World::with_built_ins();
    world.write_json(CLAUDE_STATE, json!({ "mcpServers": { "hub": { "command": "hub" } } }));
    let guard = json!([{ "matcher": "mcp__hub__.*", "hooks": [{ "type": "command", "command": "check" }] }]);
    world.write_json(CLAUDE, json!({ "hooks": { "PreToolUse": guard } }));
    world.run("init --claude").ok();
    assert_eq!(world.plan(), ["hub on-request", "PreToolUse: check stays"]);
}
