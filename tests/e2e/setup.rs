//! `init`, `reload` and `uninstall`, and what they do to files that are the user's.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::setup::{ALL, CLAUDE, CODEX};
use crate::support::terminal::converse;
use crate::support::*;

const CODEX_HOOKS: &str = ".codex/hooks.json";

const THEIR_HOOK: &str =
    r#"{"matcher": "Bash", "hooks": [{"type": "command", "command": "other && cordon-hook claude"}]}"#;

fn with_own_settings() -> (World, [(&'static str, String); 4]) {
    let world = World::at_home();
    let files = [
        (CLAUDE, format!("\u{feff}{{\r\n\t\"z\": 1.50,\r\n\t\"hooks\": {{\"PreToolUse\": [{THEIR_HOOK}], \"Stop\": []}},\r\n\t\"a\": \"\\u00e9\"\r\n}}")),
        (".claude.json", r#"{"history":["\ud83d"],"mcpServers":{"other":{"command":"x"}}}"#.into()),
        (CODEX_HOOKS, format!("{{\n    \"hooks\": {{\n        \"PreToolUse\": [\n            {THEIR_HOOK}\n        ]\n    }}\n}}\n")),
        (CODEX, "# mine\r\nmodel = 'm' # why\r\n\r\n[mcp_servers.other]\r\ncommand = \"x\"\r\n\r\n[tui]\r\nx = 0x10".into()),
    ];
    files.iter().for_each(|(path, text)| drop(world.write(path, text)));
    (world, files)
}

#[test]
fn a_second_init_changes_nothing_and_uninstall_gives_back_the_bytes() {
    let (world, files) = with_own_settings();
    let mut untouched = world.snapshot();
    let shown = world.run(&format!("init {ALL} --dry-run")).ok().out;
    assert_has(&shown, "would edit ~/.codex/config.toml");
    assert_has(shown, "+[mcp_servers.cordon]");
    assert_eq!(world.snapshot(), untouched);

    world.run(&format!("init {ALL}")).ok();
    let settings = world.settings(CLAUDE);
    assert_eq!(settings.as_object().unwrap().keys().collect::<Vec<_>>(), ["z", "hooks", "a", "permissions"]);
    assert_eq!(settings["hooks"]["PreToolUse"][0], serde_json::from_str::<Value>(THEIR_HOOK).unwrap());
    assert_eq!(settings["hooks"]["PreToolUse"][1]["hooks"][0]["onFailure"], "block");
    assert!(world.read(CODEX).starts_with("# mine\r\nmodel = 'm' # why\r\n"));
    assert_has(world.read(CODEX), "env_vars = [\"TMUX\", \"TMUX_PANE\", \"TMUX_TMPDIR\"]\r\n");
    let connected = world.snapshot();
    for line in [&format!("init {ALL}"), "init --all", "init --pi", "reload"] {
        assert_has(world.run(line).ok().err, "Nothing needs to change");
        assert_eq!(world.snapshot(), connected);
    }

    world.install(&guest("echo"), "");
    world.write(".config/cordon/user/user.md", "mine");
    world.run("uninstall").ok();
    files.iter().for_each(|(path, text)| assert_eq!(world.read(path), *text));
    let mut left = world.snapshot();
    for all in [&mut left, &mut untouched] {
        all.retain(|path, _| !path.starts_with(world.user.join(".config")));
    }
    assert_eq!(left.keys().collect::<Vec<_>>(), untouched.keys().collect::<Vec<_>>());
    assert!(!world.has(".config/opencode") && !world.has(".config/cordon/system"));
    assert_eq!(world.read(".config/cordon/user/user.md"), "mine");
    assert_eq!(world.json("daemon status")["running"], false);
    world.run("reload").fails("cordon init");
}

#[test]
fn what_the_user_changes_later_survives_reload_and_uninstall() {
    let (world, _) = with_own_settings();
    world.run(&format!("init {ALL}")).ok();
    world.write(CLAUDE, &world.read(CLAUDE).replace("1.50", "2"));
    world.write(CODEX, &format!("{}\r\n[later] # too\r\nx = 1\r\n", world.read(CODEX)));
    world.install(&guest("echo"), "");
    world.run("uninstall --claude --codex").ok();
    let theirs: Value = serde_json::from_str(THEIR_HOOK).unwrap();
    assert_eq!(
        world.settings(CLAUDE),
        json!({ "z": 2, "hooks": { "PreToolUse": [theirs], "Stop": [] }, "a": "é" })
    );
    assert!(
        world.read(CODEX).ends_with("x = 0x10\r\n\r\n[later] # too\r\nx = 1\r\n"),
        "{:?}",
        world.read(CODEX)
    );
    assert!(!world.read(CODEX).contains("cordon") && world.has(".pi/agent/extensions/cordon.js"));

    let config = ".config/cordon/config.json";
    world.write(config, "{ // by hand\r\n\"providers\": {\"pi\": {\"enabled\": false},},}");
    world.run("reload").ok();
    assert!(!world.has(".pi") && world.has(".config/opencode/plugins/cordon.js"));
    world.run("init --pi").ok();
    assert_has(world.read(config), "// by hand");
}

#[test]
fn a_link_stays_a_link_and_a_file_keeps_its_mode() {
    let world = World::at_home();
    let real = world.write("dotfiles/claude.json", "{}\n");
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("claude.json", world.user.join("dotfiles/link")).unwrap();
    fs::create_dir_all(world.user.join(".agents/skills")).unwrap();
    fs::create_dir(world.user.join(".claude")).unwrap();
    symlink("../dotfiles/link", world.user.join(CLAUDE)).unwrap();
    symlink("../.agents/skills", world.user.join(".claude/skills")).unwrap();
    for (line, is_connected) in [("init --claude --codex", true), ("uninstall", false)] {
        world.run(line).ok();
        assert!(world.user.join(CLAUDE).is_symlink() && world.user.join("dotfiles/link").is_symlink());
        assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
        assert_eq!(world.read(&real).contains("cordon-hook"), is_connected);
        assert_eq!(world.has(".agents/skills/code-review"), is_connected);
        assert_has(world.run(line).ok().err, "Nothing needs to change");
    }
}

#[test]
fn a_file_that_cant_be_used_stops_it_with_nothing_written() {
    for (path, text, cause) in [
        (CLAUDE, "{\n\"a\": 1,\n}", "line 2"),
        (CLAUDE, r#"{"hooks": {"PreToolUse": {}}}"#, "`hooks.PreToolUse` must be a list"),
        (".claude.json", "[]", "one object"),
        (".claude.json", r#"{"mcpServers": {"cordon": {"command": "npx"}}}"#, "another MCP server"),
        (CODEX, "a = 1\n[b", "line 2"),
        (CODEX, "mcp_servers = 1", "`mcp_servers` must be an object"),
        (".config/cordon/config.json", r#"{"reasoning": {"enabled": "no"}}"#, "reasoning.enabled"),
        (".pi/agent/extensions/cordon.js", "// mine", "is your own"),
        (".pi", "a file", "not a folder"),
    ] {
        let world = World::at_home();
        fs::create_dir_all(world.user.join(".config/cordon")).unwrap();
        world.write(path, text);
        let before = world.snapshot();
        assert_has(world.run(&format!("init {ALL}")).fails(cause).err, path);
        assert_eq!(world.snapshot(), before, "{path}");
    }

    let world = World::at_home();
    world.run(&format!("init {ALL}")).ok();
    let whole = world.read(CLAUDE);
    world.write(CLAUDE, &whole[1..]);
    world.run("uninstall").fails("Claude Code is still connected");
    assert!(!world.has(".codex") && world.read(CLAUDE) == whole[1..]);
    world.write(CLAUDE, &whole);
    world.run("uninstall").ok();
    assert!(!world.has(".claude"));
}

#[test]
fn comments_are_kept_and_their_effect_is_told() {
    let world = World::at_home();
    world.write(CLAUDE, "{\n  // mine\n  \"a\": 1 /* too */\n}\n");
    assert_has(world.run("init --claude").ok().err, "until you remove its comments");
    assert!(["// mine", "/* too */", "cordon-hook"].iter().all(|part| world.read(CLAUDE).contains(part)));
    assert_has(world.run("doctor").out, "FAULT  Claude Code: it ignores ~/.claude/settings.json");
}

#[test]
fn only_sandboxed_tools_are_approved_and_each_by_name() {
    let world = World::at_home();
    let own = ["Read", "mcp__cordon__tmux_execute"];
    world.write(CLAUDE, &json!({ "permissions": { "allow": own } }).to_string());
    world.run("init --claude --codex").ok();
    let allowed = || world.settings(CLAUDE)["permissions"]["allow"].take();
    let built_in = json!([
        own[0],
        own[1],
        "mcp__cordon__cordon_scan",
        "mcp__cordon__inference",
        "mcp__cordon__memory_search"
    ]);
    assert_eq!(allowed(), built_in);
    world.install(&guest("echo"), "");
    assert_eq!(
        allowed(),
        json!([own[0], own[1], built_in[2], built_in[3], built_in[4], "mcp__cordon__echo_echo"])
    );
    assert_has(world.read(CODEX), "[mcp_servers.cordon.tools.echo_echo]\napproval_mode = \"approve\"");
    world.run("ext disable echo").ok();
    assert!(allowed() == built_in && !world.read(CODEX).contains("echo"));

    world.run("ext enable echo").ok();
    let config = ".config/cordon/config.json";
    world.write(config, &world.read(config).replace("\"managed\": true", "\"managed\": false"));
    world.run("reload").ok();
    assert!(allowed() == json!(own) && !world.read(CODEX).contains("approv"));
}

#[test]
fn the_home_is_pinned_and_a_moved_folder_is_remembered() {
    for variable in ["CORDON_HOME", "XDG_STATE_HOME"] {
        let mut world = World::at_home();
        world.set(variable, world.base.join("it's $(a) \"home\""));
        world.set("CLAUDE_CONFIG_DIR", world.user.join("work"));
        world.run("init --claude").ok();
        world.env.pop();
        let line =
            world.settings("work/settings.json")["hooks"]["PreToolUse"][0]["hooks"][0]["command"].take();
        let call = json!({
            "hook_event_name": "PreToolUse", "cwd": world.user, "tool_name": "Bash", "tool_input": { "command": "git reset --hard" },
        });
        assert_has(world.run_installed(line.as_str().unwrap(), &call).ok().out, "hard-reset");
        assert_eq!(world.audited("refusal").len(), 1);
        assert_eq!(
            world.settings("work/.claude.json")["mcpServers"]["cordon"]["env"][variable],
            world.env.last().unwrap().1
        );
        world.run("doctor").ok();
        world.run("uninstall").ok();
        assert!(!world.has("work") && !world.has(".claude"));
    }
}

#[test]
fn hooks_are_found_again_without_the_record_and_after_the_program_moves() {
    let mut world = World::at_home();
    let by_hand = json!({ "hooks": { "PreToolUse": [{ "hooks": [
        { "type": "command", "command": "cordon hook claude" }, { "type": "command", "command": "theirs" },
    ] }] } });
    world.write(CLAUDE, &by_hand.to_string());
    world.run(&format!("init {ALL}")).ok();
    world.run("daemon stop").ok();
    fs::remove_file(world.state().join("setup.json")).unwrap();
    let moved = world.base.join("cordon");
    fs::hard_link(&world.program, &moved).or_else(|_| fs::copy(&world.program, &moved).map(drop)).unwrap();
    world.program = moved.clone();
    world.run("reload").ok();
    let groups = world.settings(CLAUDE)["hooks"]["PreToolUse"].take();
    assert_eq!(
        (groups.as_array().unwrap().len(), &groups[0]["hooks"]),
        (2, &json!([{ "type": "command", "command": "theirs" }]))
    );
    assert_has(groups[1].to_string(), format!("{} hook claude --xdg", moved.display()));
    assert_has(world.run("doctor").out, "Claude Code: its 8 hooks answer");

    fs::remove_file(world.state().join("setup.json")).unwrap();
    assert!(!world.run("uninstall").ok().err.contains("by hand") && !world.has(".config/cordon/system"));
    assert!(!world.read(CLAUDE).contains("cordon") && !world.read(CODEX).contains("cordon"));
    assert!(
        !world.has(".pi/agent/extensions/cordon.js") && !world.has(".claude/skills/code-review/SKILL.md")
    );
}

#[test]
fn trust_in_another_tools_hook_follows_it_to_its_new_place() {
    let world = World::at_home();
    world.run("init --codex").ok();
    let mut hooks = world.settings(CODEX_HOOKS);
    hooks["hooks"]["PreToolUse"].as_array_mut().unwrap().push(serde_json::from_str(THEIR_HOOK).unwrap());
    let file = world.write(CODEX_HOOKS, &hooks.to_string());
    let trusted = |group: u8, hash: &str| {
        format!("[hooks.state.\"{}:pre_tool_use:{group}:0\"]\ntrusted_hash = \"{hash}\"\n", file.display())
    };
    world.write(CODEX, &(world.read(CODEX) + &trusted(0, "ours") + &trusted(1, "theirs")));
    world.run("uninstall").ok();
    assert_eq!(world.read(CODEX).trim(), trusted(0, "theirs").trim());
}

#[test]
fn it_asks_which_assistants_and_needs_a_flag_where_it_cant() {
    let world = World::at_home().with_terminals();
    ["claude", "pi/agent"]
        .iter()
        .for_each(|name| fs::create_dir_all(world.user.join(format!(".{name}"))).unwrap());
    world.run("init").fails("--claude");
    let exchanges = [("Connect Claude Code?", "n"), ("Connect Pi?", ""), ("Open your tmux server", "")];
    let (code, shown) = converse(world.command(&["init"]), &exchanges);
    assert_eq!(code, 0, "{shown}");
    assert!(!world.has(CLAUDE) && world.has(".pi/agent/extensions/cordon.js"));
    assert_has(world.run("init --yes").ok().err, "Connected: Claude Code, Pi.");
    assert_eq!(world.read(".config/cordon/.cordon-version").trim(), env!("CARGO_PKG_VERSION"));
    assert!(!world.has(".codex"));
}

#[test]
fn doctor_gives_the_fix_for_each_fault() {
    let world = World::at_home();
    let faults = || {
        let ran = world.run("doctor --json");
        let report: Value = serde_json::from_str(&ran.out).unwrap();
        let faults = report["checks"].as_array().unwrap().iter().filter(|check| check["status"] == "fault");
        let faults: String = faults
            .map(|check| format!("{}: {} -> {}\n", check["subject"], check["message"], check["fix"]))
            .collect();
        assert_eq!((ran.code == 0, report["ok"] == true), (faults.is_empty(), faults.is_empty()));
        faults
    };
    assert_has(faults(), "cordon init");
    world.run("init --claude --opencode --pi").ok();
    assert_eq!(faults(), "");
    assert!(!world.has(".config/cordon/memory/security"));

    let settings = world.read(CLAUDE);
    let patterns = ".config/cordon/customizations/security/patterns.yaml";
    for (path, text, fault) in [
        (CLAUDE, "{}".into(), "it is not installed\" -> \"cordon reload"),
        (CLAUDE, settings.replace("/cordon-hook", "/gone/cordon-hook"), "it failed"),
        (CLAUDE, settings.replacen('{', "{\"disableAllHooks\": true,", 1), "remove `disableAllHooks`"),
        (CLAUDE, "{".into(), "line 1"),
        (".config/opencode/plugins/cordon.js", "export {".into(), "may run unguarded\" -> \"cordon reload"),
        (".config/cordon/.cordon-version", "0.0.1".into(), "out of date"),
        (patterns, "bash:\n  blocked: [\n".into(), "line 3"),
        (patterns, "bash:\n  blocked:\n    - pattern: .\n      id: all".into(), "cordon guard disable all"),
        (".config/cordon/config.json", "{".into(), "config.json"),
        (".config/cordon/extensions.json", "{".into(), "extensions.json"),
    ] {
        let before = world.has(path).then(|| world.read(path));
        let file = world.write(path, &text);
        assert_has(faults(), fault);
        before.map_or_else(|| fs::remove_file(&file), |text| fs::write(&file, text)).unwrap();
    }
    world.write(".config/opencode/plugins/cordon.js", "export {");
    let copy = world.run("reload").ok().err.split_once("kept as ~/").unwrap().1.trim().to_owned();
    assert_eq!((world.read(copy), faults()), ("export {".into(), String::new()));

    assert_has(world.run("init --codex --yes").ok().err, "can't run `codex`");
    assert_has(faults(), "hook trust");
}

#[test]
fn what_was_wired_by_hand_comes_back_and_another_home_takes_nothing_out() {
    let mut world = World::at_home();
    let by_hand =
        "# mine\n[mcp_servers.cordon]\ncommand = \"cordon\"\nstartup_timeout_sec = 5\n# enabled = false\n";
    for later in ["", "# later\n"] {
        world.write(CODEX, by_hand);
        world.run("init --codex").ok();
        world.write(CODEX, &(later.to_owned() + &world.read(CODEX)));
        let connected = world.snapshot();
        world.set("CORDON_HOME", world.base.join("other"));
        world.run("uninstall").ok();
        world.env.pop();
        assert_eq!(world.snapshot(), connected);
        world.run("uninstall").ok();
        assert_eq!(world.read(CODEX), later.to_owned() + by_hand);
    }
}

/// No file can grow past this many of the shell's blocks, as on a disk that is nearly full.
fn with_room_for(world: &mut World, blocks: u32, line: &str) -> Ran {
    let program = std::mem::replace(&mut world.program, "/bin/sh".into());
    let script = format!("trap '' XFSZ; ulimit -f {blocks}; exec \"$0\" {line}");
    let ran = world.cordon(&["-c", script.as_str(), program.to_str().unwrap()]);
    world.program = program;
    ran
}

#[test]
fn what_a_full_disk_stopped_can_be_done_again() {
    let mut world = World::at_home();
    let own = json!({ "long": "x".repeat(1 << 20) }).to_string();
    world.write("work/settings.json", &own);
    world.set("CLAUDE_CONFIG_DIR", world.user.join("work"));
    world.run("init --claude").ok();
    world.env.pop();
    with_room_for(&mut world, 256, "uninstall").fails("can't write");
    world.run("uninstall").ok();
    assert!(world.read("work/settings.json") == own);

    with_room_for(&mut world, 0, "commands new code-review").fails("can't write");
    world.run("commands new code-review").ok();
}
