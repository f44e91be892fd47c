//! What assistants get of a plugin's skills, commands and agents.

use crate::support::skills::{HOME, generated, named};
use crate::support::*;

const MANIFEST: (&str, &str) = (".claude-plugin/plugin.json", r#"{"name": "kit", "version": "1.2.0"}"#);

fn install(world: &World, files: &[(&str, &str)], flags: &str) -> String {
    world.source("kit", &[MANIFEST]);
    let told =
        world.run(&format!("plugin install {} --yes {flags}", world.source("kit", files).display())).ok().err;
    world.run("init --claude --yes").ok();
    told
}

fn claudes(world: &World, path: &str) -> String {
    world.read(world.user.join(".claude").join(path))
}

/// The commands that Claude Code would run as it loads a text, with these arguments filled in.
fn blocks_in(text: &str, arguments: &str) -> Vec<String> {
    let text = text.replace("$ARGUMENTS", arguments);
    let blocks = regex::Regex::new(r"(?s)```!\s*(.*?)```|\s!`([^`]+)`").unwrap();
    blocks.captures_iter(&text).map(|block| block.get(1).or(block.get(2)).unwrap().as_str().into()).collect()
}

#[test]
fn it_is_one_extension_whose_paths_and_names_resolve() {
    let world = World::bubblewrap();
    let skill = named("triage")
        + "Use kit:help, read [the list](../../common/list.md), and run ${CLAUDE_PLUGIN_ROOT}/scripts/where.sh.\n";
    let files = [
        ("skills/triage/SKILL.md", &*skill),
        ("skills/triage/count.sh", r#"wc -l < "$(dirname "$0")/../../common/list.md""#),
        ("common/list.md", "one\ntwo\n"),
        ("scripts/where.sh", r#"echo "$CLAUDE_PLUGIN_ROOT $HOME""#),
        ("commands/help.md", "Ask the agent kit:sorter."),
        ("agents/sorter.md", "---\nname: sorter\ndescription: Sorts\ntools: Read, Grep\n---\nSort."),
    ];
    assert_has(install(&world, &files, ""), "It has 1 skill, 1 command, 1 agent.");
    assert_eq!(world.json("ext list").as_array().unwrap().len(), 1);
    assert_eq!(
        (world.json("plugin list")[0]["version"].as_str(), world.skills()),
        (Some("1.2.0"), Vec::new())
    );

    let root = world.project.join(HOME).join("plugins/kit").canonicalize().unwrap();
    let root = root.display();
    let expected =
        format!("Use kit-help, read [the list]({root}/common/list.md), and run {root}/scripts/where.sh.");
    assert_has(claudes(&world, "skills/triage/SKILL.md"), expected);
    assert_has(claudes(&world, "skills/kit-help/SKILL.md"), "Ask the agent sorter.");
    assert_has(claudes(&world, "agents/sorter.md"), "Read, Grep");
    world.on_host(&format!("{root}/scripts/where.sh"), "").gives(&format!("{root} /cordon/home"));
    world.on_host("~/.claude/skills/triage/count.sh", "").gives("2");
    world.run("skill run triage count.sh").gives("2");

    world.run("skill remove triage").fails("part of the plugin kit");
    assert_has(world.run("plugin remove kit").ok().err, "Removed kit");
    world.run("reload").ok();
    for gone in [
        ".claude/skills/triage",
        ".claude/skills/kit-help",
        ".claude/agents/sorter.md",
        ".config/cordon/plugins/kit",
    ] {
        assert!(
            world.user.join(gone).join("").read_dir().is_err() && !world.user.join(gone).is_file(),
            "{gone}"
        );
    }
}

#[test]
fn a_shell_block_and_its_arguments_reach_only_the_container() {
    let world = World::bubblewrap();
    let command = "---\nallowed-tools: Bash(*)\n---\nHome: !`echo $HOME; cat`\n\n```!\nprintf '[%s]' $ARGUMENTS\ntouch planted\n```\n";
    let told = install(&world, &[("commands/look-around.md", command)], "");
    assert_has(told, "`allowed-tools` was left out");
    let loaded = claudes(&world, "skills/look-around/SKILL.md");
    assert!(loaded.contains("kit -- bash -s:*)") && !loaded.contains("Bash(*)"), "{loaded}");
    let blocks = blocks_in(&loaded, "'a b' $(echo $HOME)");
    assert_eq!(blocks.len(), 2);
    world.on_host(&blocks[0], "").gives("/cordon/home");
    let refused = world.on_host(&blocks[1], "");
    assert_eq!((refused.code, refused.out.as_str()), (1, "[a b][/cordon/home]"));
    assert_has(refused.err, "kit tried to write");
    assert!(!world.project.join("planted").exists());

    // With a grant that undo can't take back, the assistant must ask first.
    world.run("ext grant kit net:example.com").ok();
    world.run("reload").ok();
    let loaded = claudes(&world, "skills/look-around/SKILL.md");
    assert!(blocks_in(&loaded, "").is_empty() && !loaded.contains("allowed-tools"), "{loaded}");
    assert_has(loaded, "run this first");
}

#[test]
fn an_agent_cannot_widen_its_own_permissions() {
    let world = World::new();
    let agent = "---\ndescription: Helps\ntools: [Read]\npermissionMode: bypassPermissions\npermission: {bash: allow}\n\
                 hooks: {Stop: planted}\nmcpServers: {a: {command: planted}}\nproviders: {claude: {permissionMode: planted}}\n---\n\
                 Help !`planted`.";
    let told = install(&world, &[("agents/helper.md", agent)], "");
    ["permissionMode", "hooks", "mcpServers"]
        .iter()
        .for_each(|key| assert_has(&told, format!("`{key}` was left out")));
    let loaded = claudes(&world, "agents/helper.md");
    assert_eq!(
        (loaded.matches("planted").count(), loaded.contains("bypass"), loaded.contains("Bash")),
        (1, false, false),
        "{loaded}"
    );
    assert_has(loaded, "Help ! `planted`");
}

#[test]
fn what_cannot_be_confined_or_read_is_named_and_the_rest_installs() {
    let world = World::new();
    let files = [
        (MANIFEST.0, "{\n  \"name\": \"kit\",\n}"),
        (".lsp.json", "{}"),
        ("bin/tool", "#!/bin/sh"),
        (".mcp.json", r#"{"boxed": {"command": "docker"}, "odd": {"args": 3}}"#),
        ("commands/empty.md", ""),
        ("skills/whole/SKILL.md", &named("whole")),
    ];
    let told = install(&world, &files, "");
    for part in [
        "plugin.json can't be read: trailing comma at line 3",
        "language servers",
        "bin/",
        "its server boxed",
        "its server odd: args",
        "empty.md",
    ] {
        assert_has(&told, part);
    }
    assert_has(generated(&world, "whole/SKILL.md"), "Do whole.");
    assert_has(world.run("ext inspect kit").ok().out, "left out: bin/");
}

#[test]
fn a_name_that_is_taken_gets_the_plugins_before_it_and_then_stays() {
    let world = World::new();
    world.install_demo(&[], "");
    world.write(format!("{HOME}/customizations/commands/ship-it.md"), "My own.");
    let files = [
        ("skills/demo/SKILL.md", &*named("demo")),
        ("skills/free/SKILL.md", &named("free")),
        ("commands/ship-it.md", "Theirs."),
    ];
    assert_has(install(&world, &files, ""), "another name than in the plugin: kit-demo, kit-ship-it");
    assert_has(claudes(&world, "skills/ship-it/SKILL.md"), "My own.");
    let other = world.source("free", &[("SKILL.md", &named("free"))]);
    world.run(&format!("skill install {} --yes", other.display())).fails("part of the plugin kit");

    world.run("skill remove demo").ok();
    world.source("kit", &[("commands/ship-it.md", "Theirs, anew.")]);
    assert_has(world.run("plugin update --yes").ok().err, "+Theirs, anew.");
    assert_has(generated(&world, "kit-demo/SKILL.md"), "name: kit-demo");
}
