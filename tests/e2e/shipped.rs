//! What ships with Cordon gives way to the user's things, and can be switched off.

use crate::support::setup::ALL;
use crate::support::skills::named;
use crate::support::*;

const REVIEW: [&str; 4] = [
    "../.claude/skills/code-review",
    "../.agents/skills/code-review",
    "../.config/opencode/commands/code-review.md",
    "../.pi/agent/prompts/code-review.md",
];

#[test]
fn nothing_shipped_hides_a_thing_of_the_users() {
    let world = World::with_built_ins();
    let agent = |name: &str| format!("---\nname: {name}\n---\nMine");
    let cases = [
        ("../.claude/commands/code-review.md", "Mine".into(), REVIEW[0]),
        ("../.config/opencode/command/code-review.md", "Mine".into(), REVIEW[2]),
        (".claude/commands/tdd.md", "Mine".into(), "../.claude/skills/tdd"),
        (".agents/skills/science/SKILL.md", named("science"), "../.agents/skills/science"),
        ("../.pi/agent/skills/group/mine/SKILL.md", named("council"), "../.agents/skills/council"),
        ("../.claude/agents/team/builder.md", agent("engineer"), "../.claude/agents/engineer.md"),
        ("../.codex/agents/mine.toml", "name = 'artist'".into(), "../.codex/agents/artist.toml"),
        (
            "../.config/opencode/opencode.json",
            r#"{"agent":{"intern":{"prompt":"Mine"}}}"#.into(),
            "../.config/opencode/agents/intern.md",
        ),
    ];
    cases.iter().for_each(|(own, text, _)| drop(world.write(own, text)));
    assert_has(world.run(&format!("init {ALL}")).ok().err, "~/.claude/commands/code-review.md is your own");
    // The daemon has no working folder, and still knows of this project.
    world.install_demo(&[], "");
    for (own, text, shipped) in &cases {
        assert!(!world.has(shipped) && world.read(own) == *text, "{own}");
    }
    for kept in [
        REVIEW[1],
        REVIEW[3],
        "../.agents/skills/tdd",
        "../.claude/skills/council",
        "../.codex/agents/engineer.toml",
    ] {
        assert!(world.has(kept), "{kept}");
    }

    std::fs::remove_file(world.project.join(cases[0].0)).unwrap();
    world.write("../.claude/commands/red-team.md", "Mine");
    assert_has(world.run("doctor").out, "out of date");
    world.run("reload").ok();
    assert!(world.has(REVIEW[0]) && !world.has("../.claude/skills/red-team"));
}

#[test]
fn a_strangers_skill_or_the_users_command_takes_a_shipped_name() {
    let world = World::with_built_ins();
    world.run(&format!("init {ALL}")).ok();
    for name in ["tdd", "code-review"] {
        let source = world.source(name, &[("SKILL.md", &named(name))]);
        world.run(&format!("skill install {} --yes", source.display())).ok();
        assert_has(world.read(format!("../.claude/skills/{name}/SKILL.md")), format!("Do {name}."));
    }
    assert_eq!(REVIEW.map(|path| world.has(path)), [true, true, false, false]);
    assert_has(world.run("reload").ok().err, "Nothing needs to change");
    for name in ["tdd", "code-review"] {
        world.run(&format!("skill remove {name}")).ok();
        assert!(!world.read(format!("../.claude/skills/{name}/SKILL.md")).contains(&format!("Do {name}.")));
    }
    assert_eq!(REVIEW.map(|path| world.has(path)), [true; 4]);
    assert_has(world.run("reload").ok().err, "Nothing needs to change");

    world.write(
        "../.config/cordon/customizations/commands/tdd.md",
        "---\ndescription: Mine\n---\nTest my way.",
    );
    world.run("reload").ok();
    assert_has(world.read("../.claude/skills/tdd/SKILL.md"), "Test my way.");
}

#[test]
fn shipped_things_are_switched_off_singly_or_all_together() {
    let world = World::with_built_ins();
    world.run(&format!("init {ALL}")).ok();
    let present = || {
        ["../.claude/skills/tdd", "../.codex/agents/architect.toml", REVIEW[3], "../.agents/skills/science"]
            .map(|path| world.has(path))
    };
    world.run("shipped disable tdd architect").ok();
    assert_eq!(present(), [false, false, true, true]);
    world.run("shipped disable tddd").fails("did you mean `tdd`");
    world.run("shipped disable --all").ok();
    assert!(!world.has("../.claude/skills") && !world.has("../.claude/agents") && present() == [false; 4]);
    world.run("shipped enable code-review").ok();
    assert_eq!(present(), [false, false, true, false]);
    let listed = world.json("shipped list");
    assert_eq!(listed.as_array().unwrap().iter().filter(|one| one["state"] == "enabled").count(), 1);
    world.run("shipped enable --all").ok();
    assert_eq!(present(), [true; 4]);
}
