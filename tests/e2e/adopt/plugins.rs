//! Plugins from Claude Code's and Codex's caches.

use super::*;
use crate::support::servers::PYTHON_SERVER;
use crate::support::skills::named;

fn write_plugin(world: &World, cache: &str, name: &str, files: &[(&str, &str)]) -> Value {
    let folder = world.user.join(cache).join("plugins/cache/shop").join(name).join("1.0.0");
    world.write(folder.join(".claude-plugin/plugin.json"), &json!({ "name": name }).to_string());
    files.iter().for_each(|(path, text)| drop(world.write(folder.join(path), text)));
    json!([{ "scope": "user", "installPath": folder, "version": "1.0.0" }])
}

#[test]
fn a_plugin_moves_with_its_approvals_and_one_that_would_lose_parts_waits_to_be_named() {
    let world = World::bubblewrap().with_compiled_built_ins();
    let servers = r#"{ "mcpServers": { "db": { "command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"] } } }"#;
    let skill = named("plan-well");
    let command = ("commands/code-review.md", "---\ndescription: Reviews\n---\nReview as the kit does.");
    let kit = [
        ("skills/plan-well/SKILL.md", &*skill),
        command,
        (".mcp.json", servers),
        ("server.py", PYTHON_SERVER),
    ];
    let language_server = (".lsp.json", "{}");
    let installed = json!({
        "kit@shop": write_plugin(&world, ".claude", "kit", &kit),
        "mixed@shop": write_plugin(&world, ".claude", "mixed", &[("skills/mix/SKILL.md", &named("mix")), language_server]),
        "types@shop": write_plugin(&world, ".claude", "types", &[language_server]),
        "off@shop": write_plugin(&world, ".claude", "off", &kit),
    });
    write_plugin(&world, ".codex", "kit", &kit);
    world.write_json(
        "../.claude/plugins/installed_plugins.json",
        json!({ "version": 2, "plugins": installed }),
    );
    let enabled = json!({ "kit@shop": true, "mixed@shop": true, "types@shop": true, "off@shop": false });
    world.write_json(
        CLAUDE,
        json!({ "enabledPlugins": enabled, "permissions": { "allow": ["mcp__plugin_kit_db__run"] } }),
    );
    world.write(CODEX, "[plugins.\"kit@shop\"]\nenabled = true\n");
    let before = [CLAUDE, CODEX].map(|file| world.read(file));
    world.run("init --claude --codex").ok();
    assert!(!world.has("../.claude/skills/code-review"));

    assert_eq!(world.plan(), ["kit adoptable", "mixed on-request", "types@shop stays"]);
    world.run("adopt --yes").ok();
    let [tool] = &world.installed_tools()[..] else { panic!("it has one tool") };
    world.tool(tool, json!({ "code": "text = 'inside'" })).gives("inside");
    assert_has(world.read("../.claude/skills/code-review/SKILL.md"), "Review as the kit does.");
    assert!(world.has("../.agents/skills/plan-well/SKILL.md"));
    assert_has(world.read(CLAUDE), format!("mcp__cordon__{tool}"));
    assert!(!world.read(CODEX).contains(tool));
    let switches = [
        &world.settings(CLAUDE)["enabledPlugins"]["kit@shop"],
        &world.codex()["plugins"]["kit@shop"]["enabled"],
    ]
    .map(Value::clone);
    assert_eq!(switches, [false, false]);

    assert_has(world.run("adopt mixed --yes").ok().err, "language servers");
    assert_eq!(world.plan(), ["types@shop stays"]);
    world.run("uninstall").ok();
    assert_eq!([CLAUDE, CODEX].map(|file| world.read(file)), before);
}
