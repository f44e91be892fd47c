//! A confined skill takes a raw one's place, and the raw one comes back.

use std::os::unix::fs::symlink;

use super::*;
use crate::support::containers::tree;
use crate::support::setup::ALL;
use crate::support::skills::named;

const SCRIPT: &str = "print('confined' if __import__('os').environ['HOME'] == '/cordon/home' else 'raw')";

/// As the `skills` installer leaves one: a folder, and a link to it for Claude Code.
fn write_raw(world: &World, name: &str) {
    world.write(format!("../.agents/skills/{name}/SKILL.md"), &named(name));
    world.write(format!("../.agents/skills/{name}/run.py"), SCRIPT);
    std::fs::create_dir_all(world.user.join(".claude/skills")).unwrap();
    symlink(format!("../../.agents/skills/{name}"), world.user.join(".claude/skills").join(name)).unwrap();
}

#[test]
fn a_raw_skill_is_adopted_and_uninstall_gives_it_back() {
    let world = World::bubblewrap().with_compiled_built_ins();
    write_raw(&world, "demo");
    world.write(".claude/skills/local/SKILL.md", &named("local"));
    let folders = [".agents", ".claude"].map(|folder| world.user.join(folder));
    let before = folders.each_ref().map(|folder| tree(folder));
    world.run(&format!("init {ALL}")).ok();
    assert_eq!(world.plan(), ["demo adoptable", "local stays"]);
    world.run("adopt --yes").ok();
    for folder in ["claude", "agents"] {
        assert_has(world.read(format!("../.{folder}/skills/demo/run.py")), "cordon skill run");
    }
    assert_ne!(world.on_host("python3 ~/.claude/skills/demo/run.py", "").ok().out.trim(), "raw");
    assert_eq!(world.plan(), ["local stays"]);
    world.run("skill update demo --yes").ok();
    world.run("uninstall").ok();
    assert_eq!(folders.each_ref().map(|folder| tree(folder)), before);
}

#[test]
fn an_install_replaces_a_raw_skill_and_a_removal_gives_it_back() {
    let world = World::with_built_ins();
    write_raw(&world, "tdd");
    world.write("../.codex/skills/testing/SKILL.md", &named("tdd"));
    world.run(&format!("init {ALL}")).ok();
    let source = world.source("tdd", &[("SKILL.md", &named("tdd").replace("Do", "Confine"))]);
    let told = world.run(&format!("skill install {} --yes", source.display())).ok().err;
    assert_has(told, "~/.agents/skills/tdd is no longer in use");
    assert_has(world.read("../.claude/skills/tdd/SKILL.md"), "Confine tdd.");
    assert!(!world.has("../.codex/skills/testing") && !world.has("../.agents/skills/tdd/run.py"));

    world.run("ext disable tdd").ok();
    assert!(!world.has("../.agents/skills/tdd/run.py"));
    world.run("skill remove tdd").ok();
    assert_eq!(world.read("../.claude/skills/tdd/run.py"), SCRIPT);
    assert!(world.has("../.codex/skills/testing/SKILL.md"));
    assert_has(world.run("reload").ok().err, "Nothing needs to change");
}

#[test]
fn a_skill_that_an_unconnected_assistant_needs_is_not_taken_from_it() {
    let world = World::with_built_ins();
    world.write("../.claude/skills/demo/SKILL.md", &named("demo"));
    world.run("init --opencode").ok();
    assert_eq!(world.plan(), ["demo stays"]);
    assert_has(world.install_demo(&[], "").err, "stays in use outside the sandbox");
    assert_eq!(world.read("../.claude/skills/demo/SKILL.md"), named("demo"));

    world.run("init --claude").ok();
    world.run("adopt --yes").ok();
    assert!(world.user.join(".claude/skills/demo").is_symlink());
    world.run("uninstall --claude").ok();
    assert_eq!(world.read("../.claude/skills/demo/SKILL.md"), named("demo"));
}
