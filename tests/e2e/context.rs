//! What the built-in hooks tell the model, and putting one's own in their place.

use crate::support::*;

const HOME: &str = "../.config/cordon";

fn told(world: &World, assistant: &str, payload: Value) -> String {
    let printed = world.run_with(&format!("hook {assistant}"), &payload.to_string()).ok().out;
    let answer: Value = serde_json::from_str(&printed).unwrap_or_default();
    answer["context"]
        .as_str()
        .or(answer["hookSpecificOutput"]["additionalContext"].as_str())
        .unwrap_or_default()
        .into()
}

fn at_start(world: &World) -> String {
    told(world, "claude", json!({ "hook_event_name": "SessionStart", "cwd": world.project }))
}

fn with_prompt(world: &World) -> String {
    told(
        world,
        "claude",
        json!({ "hook_event_name": "UserPromptSubmit", "cwd": world.project, "prompt": "go" }),
    )
}

#[test]
fn every_assistant_starts_with_the_framework_and_what_the_user_wrote() {
    let mut world = World::with_built_ins();
    world.set("TZ", "<+14>-14");
    world.run("init --pi").ok();
    let bare = at_start(&world);
    let today = jiff::Timestamp::now() + jiff::SignedDuration::from_hours(14);
    assert!(
        [today, today - jiff::SignedDuration::from_mins(5)]
            .iter()
            .any(|day| bare.contains(&day.to_string()[..10]))
    );
    assert!(
        ["OBSERVE", "THINK", "PLAN", "BUILD", "EXECUTE", "VERIFY", "LEARN"]
            .iter()
            .all(|phase| bare.contains(phase))
    );

    let user = |name: &str| format!("{HOME}/user/{name}");
    world.write(user("goals.md"), &format!("\u{feff}{}", world.read(user("goals.md")).replace('\n', "\r\n")));
    world.write(
        user("user.md"),
        &world.read(user("user.md")).replace("## Experience\n", "## Experience\nNew to Rust\n"),
    );
    world.write(user("index.md"), "# See notes/");
    world.write(user("notes/deep.md"), "not loaded");
    world.write(user("notes.txt"), "not loaded");
    let full = at_start(&world);
    assert_eq!(
        full,
        bare + "\n\nFrom the user's user.md:\n\n## Experience\nNew to Rust\n\nFrom the user's index.md:\n\n# See notes/"
    );
    for (assistant, payload) in [
        ("codex", json!({ "hook_event_name": "SessionStart", "cwd": world.project })),
        ("opencode", json!({ "hook": "session.start", "directory": world.project })),
        ("pi", json!({ "event": { "type": "session_start" }, "ctx": { "cwd": world.project } })),
    ] {
        assert_eq!(told(&world, assistant, payload), full);
    }
}

#[test]
fn the_user_overrides_the_framework_or_switches_it_off() {
    let world = World::with_built_ins();
    assert_has(with_prompt(&world), "reasoning framework");
    world.write(format!("{HOME}/customizations/base-reasoning-framework.md"), "Think twice.");
    world.write(format!("{HOME}/customizations/format-reminder.md"), "Twice!");
    assert!(at_start(&world).ends_with(".\n\nThink twice.") && with_prompt(&world) == "Twice!");

    let config = format!("{HOME}/config.json");
    world.write(
        &config,
        "\u{feff}{\r\n// mine\r\n\"reasoning\": {\"enabled\": false}, \"principal\": {\"name\": \"Ada\"}, \"assistant\": {\"name\": null},}",
    );
    assert!(at_start(&world).ends_with(". The user's name is Ada.") && with_prompt(&world).is_empty());
    world.write(&config, "{\n\nbroken");
    std::fs::write(world.write(format!("{HOME}/user/user.md"), ""), b"caf\xe9").unwrap();
    assert!(
        ["line 3", "user.md: line 1 is not UTF-8", "Think twice."]
            .iter()
            .all(|part| at_start(&world).contains(part))
    );
}

#[test]
fn long_files_are_cut_to_what_arrives_whole() {
    let world = World::with_built_ins();
    world.install(&guest("hook"), "hook:session.start");
    world.write(format!("{HOME}/user/user.md"), &"🦀 line\n".repeat(9000));
    world.write(format!("{HOME}/user/zebra.md"), "short and last");
    let context = at_start(&world);
    for part in [
        "LEARN",
        "line\n[The rest is in /",
        "short and last",
        "From the third-party extension hook:\n> claude",
    ] {
        assert_has(&context, part);
    }
    (0..60).for_each(|number| drop(world.write(format!("{HOME}/user/note-{number}.md"), &"x".repeat(900))));
    let crowded = at_start(&world);
    assert!(crowded.contains("🦀") && crowded.contains("Also read") && crowded.contains("third-party"));
    assert!([context, crowded].iter().all(|text| (7_000..=10_000).contains(&text.encode_utf16().count())));
}

#[test]
fn an_extension_takes_a_built_ins_place_only_with_consent_and_while_it_can_run() {
    let world = World::with_built_ins();
    let verdict = || Ran::of(world.command(&["guard", "check", "git reset --hard"]), "").ok().out;
    let install = |flags: &str| world.run(&format!("ext install {} --no-grants {flags}", guest("hook")));
    install("--replace nothing").fails("there are guard, session-start, format-reminder");
    install("--name guard").fails("--replace guard");
    world
        .run(&format!("ext install {} --yes --replace guard", guest("echo")))
        .fails("doesn't handle tool.before");

    install("").ok();
    world.run("ext grant hook hook:tool.before").ok();
    world.write(
        world.extensions_file(),
        &world.read(world.extensions_file()).replace("\"enabled\"", "\"replaces\": \"guard\", \"enabled\""),
    );
    assert_has(verdict(), "hard-reset");
    assert_has(world.run("ext inspect hook").ok().out, "you have not agreed here that it replaces guard");

    assert_has(install("--replace guard").ok().err, "takes the place of the built-in guard");
    assert!(verdict().starts_with("allow"));
    assert_eq!(world.json("ext list --built-in")[0]["state"], "disabled");
    install("--name rival --replace guard").fails("hook already replaces guard");
    for (off, on) in
        [("disable hook", "enable hook"), ("revoke hook hook:tool.before", "grant hook hook:tool.before")]
    {
        world.run(&format!("ext {off}")).ok();
        assert_has(verdict(), "hard-reset");
        world.run(&format!("ext {on}")).ok();
        assert!(verdict().starts_with("allow"));
    }

    install("--replace session-start").ok();
    world.run("ext grant hook hook:session.start").ok();
    assert!(!at_start(&world).contains("OBSERVE") && verdict().contains("hard-reset"));
    world.run("ext remove hook").ok();
    assert_has(at_start(&world), "OBSERVE");
}
