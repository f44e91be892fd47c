//! From a conversation's end to its summary.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::channel;
use std::time::Duration;

use super::*;

#[test]
fn a_conversation_is_summarised_once_and_the_next_one_knows() {
    let model = model(|_, prompt| format!("Here it is:\n```json\n{}\n```", summary_of(prompt)).into());
    let world = World::asking(&model, json!({}));
    world.converse("first", "Always use pnpm");
    world.converse("first", "Always use pnpm");
    assert_eq!(model.requests().len(), 1);

    // The name ends in the start of the SHA-256 of `first`.
    let summary = world.remembered(&format!("sessions/{}-a7937b64.md", days_ago(0)));
    let front = format!(
        "---\ndate: {}\ncwd: {}\ntags: [\"talk\"]\nprovider: claude\nsession_id: first\n",
        days_ago(0),
        world.project.display()
    );
    assert!(summary.starts_with(&front), "{summary}");
    assert!(
        summary.ends_with("\n# Always use pnpm\n\n## Summary\n\nThe user said: Always use pnpm\n"),
        "{summary}"
    );
    assert_has(
        world.remembered("learnings.md"),
        format!(
            "<!-- preference | cwd: {} | exposures: {}@a7937b64 -->\n\n### Always use pnpm\n",
            world.project.display(),
            days_ago(0)
        ),
    );
    let told = world.at_start();
    assert_has(&told, "## Learnings\n- Always use pnpm: The user said so.");
    assert_has(&told, "## Recent work");
    assert_has(&told, "## The latest conversations\n\n### Always use pnpm");
}

#[test]
fn a_resumed_conversation_keeps_its_file_and_what_the_user_added() {
    let model = model(
        |_, prompt| json!({ "title": "Talk", "summary": format!("It had {} steps.", prompt.lines().count()) }),
    );
    let world = World::asking(&model, json!({}));
    let resume = |steps| world.end("claude", &world.ending("one", &said("go on").repeat(steps)));
    resume(1);
    resume(2);
    let summary = world.only_summary();
    assert!(summary.contains("2 steps") && !summary.contains("1 steps"), "{summary}");

    world.write(
        &world.summary_files()[0],
        &(summary.replacen("---\n", "---\nmood:\n  - calm\n", 1) + "\nMy own note.\n"),
    );
    resume(3);
    let summary = world.only_summary();
    ["mood:\n  - calm\n", "My own note.", "3 steps"].iter().for_each(|part| assert_has(&summary, part));
}

#[test]
fn the_hook_does_not_wait_for_the_model() {
    let (release, held) = channel();
    let model = model(move |_, prompt| held.recv().map(|()| summary_of(prompt)).unwrap());
    let world = World::asking(&model, json!({}));
    world.run_with("hook claude", &world.ending("slow", &said("Take your time"))).gives("");
    eventually("the model is asked", || model.requests().len() == 1);
    assert_eq!((&world.json("memory stats")["waiting"], world.summary_files().len()), (&json!(1), 0));
    release.send(()).unwrap();
    world.settle();
    assert_has(world.only_summary(), "# Take your time");
}

#[test]
fn twenty_endings_around_a_killed_daemon_lose_and_repeat_nothing() {
    let model = model(|system, prompt| {
        std::thread::sleep(Duration::from_millis(20));
        if system.contains("You summarise") {
            summary_of(prompt)
        } else {
            json!({ "duplicates": [], "contradictions": [] })
        }
    });
    let world = World::asking(&model, json!({}));
    let payloads: Vec<_> =
        (0..20).map(|n| world.ending(&format!("s{n}"), &said(&format!("Always do {n:02}")))).collect();
    let first = world.daemon();
    std::thread::scope(|scope| {
        for (n, payload) in (0..).zip(&payloads) {
            let world = &world;
            scope.spawn(move || {
                std::thread::sleep(Duration::from_millis(n * 5));
                world.run_with("hook claude", payload).ok()
            });
        }
        eventually("the work has begun", || !model.requests().is_empty());
        kill(first);
    });
    for done in [3, 11] {
        let daemon = world.daemon();
        eventually("some are done", || world.summary_files().len() >= done);
        kill(daemon);
    }
    world.settle();

    let expected: Vec<_> = (0..20).map(|n| format!("Always do {n:02}")).collect();
    let title = |path: &PathBuf| {
        world.read(path).lines().find_map(|line| line.strip_prefix("# ")).unwrap().to_owned()
    };
    let mut summarised: Vec<_> = world.summary_files().iter().map(title).collect();
    summarised.sort();
    assert_eq!((&summarised, &world.learned("")), (&expected, &expected));
    assert_eq!(world.json("memory stats")["exposures"], 20);
    let daily = world.remembered(&format!("rollups/{}/daily.md", world.slug()));
    assert!(daily.contains("session_count: 20\n") && daily.matches("\n- ").count() == 20, "{daily}");
}

#[test]
fn a_model_that_fails_is_tried_three_times_and_then_the_summary_is_plain() {
    let lesson = json!([{ "category": "rumour", "title": "Nonsense", "body": "" }]);
    let answers = [
        response(500, "", "overloaded"),
        response(200, "", "<html>"),
        completion("I'm sorry, I can't."),
        completion(json!({ "title": "", "summary": "..." })),
        completion(json!({ "title": "Nonsense", "summary": "Fine.", "learnings": lesson })),
        Vec::new(),
    ];
    let asked = AtomicUsize::new(0);
    let model = Server::plain(move |_| answers[asked.fetch_add(1, Ordering::SeqCst) / 3].clone());
    let world = World::asking(&model, json!({}));
    for n in 1..=6 {
        world.converse(&format!("s{n}"), "Fix the build");
        assert_eq!((model.requests().len(), world.summary_files().len()), (3 * n, n));
    }
    for summary in world.summary_files().iter().map(|path| world.read(path)) {
        assert!(
            summary.contains("plain: true") && summary.contains("## Prompts\n\n- Fix the build"),
            "{summary}"
        );
    }
    assert!(!world.in_memory("learnings.md").exists());
    assert_has(world.audited("log").join("\n"), "overloaded");
}

#[test]
fn a_plain_summary_never_takes_the_place_of_a_written_one() {
    let model = model(|_, prompt| summary_of(prompt));
    let world = World::asking(&model, json!({ "inference": { "daily_cap": 1 } }));
    world.converse("one", "Begin");
    world.end("claude", &world.ending("one", &(said("Begin") + &said("Go on"))));
    let summary = world.only_summary();
    assert!(summary.contains("The user said: Begin") && summary.contains("- Go on"), "{summary}");
    assert_eq!(model.requests().len(), 1);
}

#[test]
fn secrets_are_neither_sent_nor_stored() {
    let (shaped, invented) = (format!("ghp_{}", "a1B2".repeat(9)), format!("sk-{}", "z9Y8".repeat(9)));
    let answer = invented.clone();
    let model = model(move |_, prompt| json!({ "title": "Keys", "summary": format!("{answer} {prompt}") }));
    let world = World::asking(&model, json!({}));
    world.run_with("secret set stored --host example.com", "correct horse battery").ok();
    world.converse("one", &format!("Use {shaped}, correct horse battery and DB_PASSWORD=hunter22 please"));
    assert_has(world.only_summary(), "Use [redacted], [redacted] and DB_PASSWORD=[redacted] please");
    world.run("daemon stop").ok();

    let sent = model.requests()[0].body.clone();
    for secret in [&shaped, &invented, "hunter22"] {
        let mut grep = std::process::Command::new("grep");
        grep.args(["-rlF", "--devices=skip", secret]).arg(&world.user);
        assert_eq!((Ran::of(grep, "").out.as_str(), sent.contains(secret)), ("", false));
    }
    assert!(!sent.contains("horse"));
}

#[test]
fn a_run_that_cordon_started_is_not_remembered_and_gets_no_tool() {
    let mut world = World::with_built_ins();
    world.set("CORDON_INFERENCE", "1");
    world.converse("child", "Summarise this");
    assert!(world.summary_files().is_empty());
    let call = json!({ "hook_event_name": "PreToolUse", "cwd": world.project, "tool_name": "Bash", "tool_input": { "command": "true" } });
    assert_eq!(world.run_with("hook claude", &call.to_string()).code, 2);
}

#[test]
fn memory_can_be_switched_off() {
    let model = model(|_, prompt| summary_of(prompt));
    let world = World::asking(&model, json!({ "memory": { "enabled": false } }));
    world.remember("learnings.md", &learning("Tabs", "*", &[0]));
    world.converse("one", "Always be quiet");
    assert!(model.requests().is_empty() && world.summary_files().is_empty());
    assert!(!world.at_start().contains("Tabs"));
}

#[test]
fn broken_memory_never_holds_up_a_turn() {
    let world = World::with_built_ins();
    world.write(world.user.join(MEMORY), "a file, and no folder");
    assert_has(world.at_start(), "OBSERVE");
    world.converse("one", "Hello");
    assert_has(world.audited("log").join("\n"), "gave up");

    world.run("daemon stop").ok();
    std::fs::remove_dir_all(world.state()).unwrap();
    world.write(world.state(), "so the daemon can't start");
    for event in ["SessionStart", "Stop", "SessionEnd"] {
        let ran = world
            .run_with("hook claude", &json!({ "hook_event_name": event, "cwd": world.project }).to_string());
        assert!(ran.code != 2 && ran.out.is_empty(), "{ran:?}");
    }
}

#[test]
fn a_worktrees_memories_outlast_it() {
    let mut world = World::with_built_ins();
    world.git("init");
    world.git("commit --allow-empty -m first");
    world.git("worktree add ../fix");
    world.git("worktree add ../other");
    world.move_to("fix");
    world.converse("one", "Mend the pelican");
    world.move_to("app");
    world.git("worktree remove ../fix");
    for folder in ["app", "app/src", "other"] {
        world.move_to(folder);
        assert_eq!(world.found(&["pelican"]), ["Mend the pelican"]);
        assert_has(world.at_start(), "Mend the pelican");
    }
    world.move_to("app2");
    assert!(world.found(&["pelican"]).is_empty() && !world.at_start().contains("pelican"));
}

#[test]
fn a_conversation_whose_folder_is_gone_stays_with_its_project() {
    let model = model(|_, prompt| summary_of(prompt));
    let mut world = World::asking(&model, json!({}));
    world.git("init");
    world.git("commit --allow-empty -m first");
    world.git("worktree add ../fix");
    world.move_to("fix");
    world
        .run_with(
            "hook claude",
            &json!({ "hook_event_name": "SessionStart", "session_id": "one", "cwd": world.project })
                .to_string(),
        )
        .ok();
    let endings = [world.ending("one", &said("Always mend")), world.ending("unseen", &said("Always guess"))];
    world.move_to("app");
    world.git("worktree remove ../fix");
    world.move_to("");
    endings.iter().for_each(|ending| world.end("claude", ending));
    assert_eq!(world.learned("").len(), 2);
    world.move_to("app");
    assert_eq!(world.found(&["--type", "learning", "always"]), ["Always mend"]);
}

#[test]
fn one_id_in_two_projects_is_two_conversations() {
    let mut world = World::with_built_ins();
    world.converse("one", "The wren");
    world.move_to("other");
    world.converse("one", "The finch");
    assert_eq!((world.found(&["the"]), world.summary_files().len()), (vec!["The finch".into()], 2));
}

#[test]
fn a_damaged_rollup_holds_up_nothing_else() {
    let model = model(|_, prompt| summary_of(prompt));
    let world = World::asking(&model, json!({}));
    std::fs::write(world.remember(&format!("rollups/{}/daily.md", world.slug()), ""), b"caf\xe9").unwrap();
    let unfinished = world.remember("sessions/.cordon-new-abc", "");
    world.converse("one", "Always rebase");
    assert!(world.in_memory(".last-maintenance").exists() && !unfinished.exists());
}
