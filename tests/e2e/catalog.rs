//! Each change to the installed set is one operation in the daemon, and the assistants follow it whoever made it.

use crate::support::setup::CLAUDE;
use crate::support::skills::named;
use crate::support::tmux::Api;
use crate::support::*;

const LINK: &str = ".claude/skills/demo";

fn ask(world: &World, line: &str, body: Value) -> (u16, Value) {
    let mut api = Api::of(world);
    api.connection.send(line, &api.headers, &body.to_string())
}

fn succeeds(world: &World, line: &str, body: Value) -> Value {
    let (status, answer) = ask(world, line, body);
    assert_eq!(status, 200, "{answer}");
    answer
}

fn agree(world: &World, proposal: &Value) {
    let staged = proposal["staged"].as_array().unwrap().iter();
    succeeds(
        world,
        "POST /api/installs",
        staged.map(|one| json!({ "staged": one["id"], "grants": [] })).collect(),
    );
}

#[test]
fn a_skill_is_installed_updated_switched_restored_and_removed_over_http() {
    let world = World::at_home();
    world.run("init --claude").ok();
    world.source("demo", &[("SKILL.md", &named("demo"))]);
    agree(&world, &succeeds(&world, "POST /api/staged/skills", json!({ "source": world.commit("demo") })));
    assert!(world.has(LINK));
    for enabled in [false, true] {
        succeeds(&world, "PATCH /api/extensions/demo", json!({ "enabled": enabled }));
        assert_eq!(world.has(LINK), enabled);
    }

    assert_eq!(succeeds(&world, "POST /api/staged/updates", json!({}))["up_to_date"], json!(["demo"]));
    world.source("demo", &[("new.md", "New.")]);
    world.commit("demo");
    agree(&world, &succeeds(&world, "POST /api/staged/updates", json!({})));
    assert_has(world.read(format!("{LINK}/new.md")), "New.");

    let listed = world.read(world.extensions_file());
    succeeds(&world, "DELETE /api/extensions/demo", json!({}));
    assert!(!world.has(LINK));
    world.write(world.extensions_file(), &listed);
    agree(&world, &succeeds(&world, "POST /api/staged/sync", json!({})));
    assert_has(world.read(format!("{LINK}/new.md")), "New.");
    assert_eq!(std::fs::read_dir(world.user.join(".cache/cordon/downloads")).unwrap().count(), 0);

    let (status, refusal) =
        ask(&world, "POST /api/staged/sync", json!({ "credentials": { "environment": {} } }));
    assert_eq!(status, 403, "{refusal}");
}

#[test]
fn a_grant_over_http_takes_a_pre_approval_back() {
    let world = World::at_home();
    world.run("init --claude").ok();
    world.install("bundled:search", "read:project");
    assert_has(world.read(CLAUDE), "mcp__cordon__search_text");
    succeeds(&world, "PATCH /api/extensions/search", json!({ "grant": ["net:example.com"] }));
    assert!(!world.read(CLAUDE).contains("mcp__cordon__search_text"));
}

#[test]
fn a_skills_folder_that_cannot_be_written_is_reported_and_keeps_no_pre_approval() {
    let world = World::at_home();
    world.run("init --claude").ok();
    world.install("bundled:search", "read:project");
    std::fs::remove_dir_all(world.user.join(".config/cordon/skills")).unwrap();
    world.write(".config/cordon/skills", "");
    let granted = succeeds(&world, "PATCH /api/extensions/search", json!({ "grant": ["net:example.com"] }));
    assert_has(granted["notes"].to_string(), "your assistants are not up to date");
    assert!(!world.read(CLAUDE).contains("mcp__cordon__search_text"));
}

#[test]
fn the_assistants_follow_a_hand_edit_also_one_that_no_daemon_saw() {
    let world = World::at_home();
    world.run("init --claude").ok();
    world.install_demo(&[], "");
    let listed = world.read(world.extensions_file());
    world.write(world.extensions_file(), &listed.replace(r#""enabled": true"#, r#""enabled": false"#));
    world.run("tool --list").ok();
    eventually("the link is gone", || !world.has(LINK));

    world.run("daemon stop").ok();
    world.write(world.extensions_file(), &listed);
    world.run("tool --list").ok();
    eventually("the link is back", || world.has(LINK));
}

#[test]
fn git_runs_with_the_variables_of_whoever_asks_and_not_the_daemons() {
    let mut world = World::new();
    world.source("demo", &[("SKILL.md", &named("demo"))]);
    let url = world.commit("demo");
    world.daemon();
    world.set("GIT_CONFIG_COUNT", "1");
    world.set("GIT_CONFIG_KEY_0", format!("url.{url}.insteadOf"));
    world.set("GIT_CONFIG_VALUE_0", "file:///nowhere/mirrored");
    world.run("skill install file:///nowhere/mirrored --yes").ok();
    assert_eq!(world.skills(), ["demo"]);
}

#[test]
fn each_part_of_a_package_has_its_own_limits() {
    let world = World::new();
    world.write(world.base.join("source-both/skill/SKILL.md"), &named("both"));
    world.write(world.base.join("source-both/skill/run.sh"), "");
    world.install(&world.repack("probe", "both", ""), "");
    let limits = |name: &str| {
        let parts = world.json("ext inspect both")["parts"].as_array().unwrap().clone();
        Value::from_iter(
            parts.iter().map(|part| (part["kind"].as_str().unwrap(), part["limits"][name].clone())),
        )
    };
    assert_eq!(limits("time"), json!({ "component": "30s", "skill": "10m" }));
    assert_eq!(limits("memory"), json!({ "component": "256MiB", "skill": "2GiB" }));
    let shown = world.run("ext limit both time=9s").ok().out;
    assert_has(shown, "(its scripts: idle-time=1h memory=2GiB write=2GiB)");
    assert_eq!(limits("time"), json!({ "component": "9s", "skill": "9s" }));
}

#[test]
fn a_skill_with_tools_gives_its_scripts_a_scripts_memory() {
    let world = World::with_backend("bubblewrap");
    world.write(world.base.join("source-demo/skill/SKILL.md"), &named("demo"));
    world.install(&world.repack("probe", "demo", ""), "");
    world
        .inside("python3 -c 'import time; a = b\"x\" * (400 << 20); time.sleep(1); print(\"fits\")'")
        .gives("fits");
}

#[test]
fn a_grant_that_no_part_can_use_is_named() {
    let world = World::new();
    assert_has(
        world.install_demo(&[], "--grant kv").err,
        "kv has no effect, since only a component can use it",
    );
}

#[test]
fn a_skill_that_passed_the_scan_with_yolo_is_restored_with_it() {
    let world = World::new();
    let source = world.source("demo", &[("SKILL.md", &format!("{}\u{202e}", named("demo")))]);
    world.run(&format!("skill install {} --yolo", source.display())).ok();
    let listed = world.read(world.extensions_file());
    world.run("skill remove demo").ok();
    world.write(world.extensions_file(), &listed);
    world.run("ext sync --yes").fails("pass --yolo");
    world.run("ext sync --yolo").ok();
    assert_eq!(world.json("ext inspect demo")["state"], "enabled");
}

#[test]
fn a_packed_skill_cannot_take_a_commands_name() {
    let world = World::new();
    world.run("commands new greet").ok();
    let built = world
        .run(&format!("ext build {}", world.source("greet", &[("SKILL.md", &named("greet"))]).display()));
    world.run(&format!("ext install {} --yes", built.ok().out.trim())).fails("`greet` is a command's name");
}

#[test]
fn a_running_script_keeps_its_files_through_an_update() {
    let world = World::with_backend("bubblewrap");
    world.install_demo(&[("a.sh", "echo old")], "");
    let script = world.user.join(".config/cordon/skills/demo/a.sh").display().to_string();
    let mut running = world.start_inside(&["sh", "-c", &format!("echo begun; read go; sh {script}")]);
    assert_eq!(running.line(), "begun");
    world.install_demo(&[("a.sh", "echo new")], "");
    world.run("skill run demo a.sh").gives("new");
    assert_eq!(running.ask("go"), "old");
    running.finish().ok();

    world.run("skill run demo a.sh").gives("new");
    let versions = std::fs::read_dir(world.user.join(".cache/cordon/skills/demo")).unwrap();
    assert_eq!(versions.flatten().filter(|version| version.path().is_dir()).count(), 1);
}

#[test]
fn extensions_json_states_the_oldest_format_that_holds_it() {
    let world = World::with_probe("kv");
    let format = || world.settings(world.extensions_file().to_str().unwrap())["format"].clone();
    assert_eq!(format(), 1);
    for grant in ["git", "undo", "read:project/*.md"] {
        world.run(&format!("ext grant probe {grant}")).ok();
        assert_eq!(format(), 2);
        world.run(&format!("ext revoke probe {grant}")).ok();
        assert_eq!(format(), 1);
    }
    world.write(world.extensions_file(), r#"{"format": 3, "extensions": {}, "later": true}"#);
    world.run("ext disable probe").fails("a newer Cordon wrote it; get that one with: cordon update");
}

#[test]
fn a_relative_source_in_extensions_json_is_refused() {
    let world = World::new();
    world.install("bundled:search", "read:project");
    let listed = world.read(world.extensions_file());
    world.write(world.extensions_file(), &listed.replace("bundled:search", "."));
    world.run("ext sync --yes").fails("`.` must be an absolute path");
}

#[test]
fn a_pinned_path_that_leaves_its_source_is_refused() {
    let world = World::new();
    world.install_demo(&[], "");
    let mut listed = world.settings(world.extensions_file().to_str().unwrap());
    listed["extensions"]["demo"]["pin"]["path"] = json!("../other");
    world.write(world.extensions_file(), &listed.to_string());
    world.run("skill update demo --yes").fails("leaves its folder");
}

#[test]
fn a_bundled_example_that_another_release_listed_is_restored() {
    let world = World::new();
    let entry = json!({ "source": "bundled:search", "digest": format!("sha256:{}", "0".repeat(64)) });
    world.write(
        world.extensions_file(),
        &json!({ "format": 1, "extensions": { "search": entry } }).to_string(),
    );
    world.run("ext sync --yes").ok();
    assert_eq!(world.json("ext inspect search")["state"], "enabled");
}
