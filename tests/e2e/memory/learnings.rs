//! Learnings: reinforcing, consolidating and maintaining them.

use std::sync::{Arc, Mutex};

use super::*;

/// The numbers that a question gives to these titles.
fn numbers(prompt: &str, wanted: &[&str]) -> Vec<u64> {
    let listed: Vec<Value> = prompt.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    wanted
        .iter()
        .filter_map(|title| listed.iter().find(|line| line["title"] == *title)?["n"].as_u64())
        .collect()
}

fn filler(count: usize, folder: &Path) -> String {
    (0..count).map(|n| learning(&format!("Filler {n}"), folder, &[1])).collect()
}

fn three_passes(system: &str, prompt: &str) -> Value {
    if system.contains("\"duplicates\"") {
        json!({ "duplicates": [numbers(prompt, &["Use pnpm", "Prefer pnpm"])] })
    } else if system.contains("\"contradictions\"") {
        json!({ "contradictions": [numbers(prompt, &["Tabs", "Spaces"])] })
    } else {
        json!({ "clusters": [{ "members": numbers(prompt, &["Lint", "Test"]), "title": "Check", "body": "Lint, then test." }] })
    }
}

fn untidy(here: &Path) -> String {
    let entries = [
        learning("Use pnpm", here, &[3]).replace(" -->", " | mood: calm -->"),
        learning("Prefer pnpm", here, &[4]),
        learning("Tabs", here, &[2]),
        learning("Spaces", here, &[30]),
        learning("Lint", here, &[5, 6]),
        learning("Test", here, &[6, 7]),
    ];
    format!("# Mine\n\nMy opening.\n{}{}", entries.concat(), filler(16, here))
}

#[test]
fn consolidating_archives_all_that_it_removes() {
    let model = model(three_passes);
    let world = World::asking(&model, json!({}));
    let before = untidy(&world.project);
    world.remember("learnings.md", &before);
    world
        .run("memory consolidate")
        .gives("Learnings: 22 before, 19 now. Archived: 1 duplicate, 1 contradicted, 2 condensed.");
    assert_eq!(world.learned("--archived"), ["Lint", "Prefer pnpm", "Spaces", "Test"]);
    let listed = world.json("memory list");
    let exposures = |title: &str| {
        listed.as_array().unwrap().iter().find(|own| own["title"] == title).unwrap()["exposures"].clone()
    };
    assert_eq!(["Use pnpm", "Tabs", "Check"].map(exposures), [2, 1, 3]);
    let after = world.remembered("learnings.md");
    assert!(after.starts_with("# Mine\n\nMy opening.\n") && after.contains("| mood: calm -->"), "{after}");
    assert_eq!(world.remembered("learnings.backup.md"), before);

    assert_eq!(world.json("memory search spaces")[0]["type"], "archived");
    let archived = world.json("memory list --archived");
    let id = archived.as_array().unwrap().iter().find(|own| own["title"] == "Spaces").unwrap()["id"]
        .as_str()
        .unwrap();
    world.run(&format!("memory restore {id}")).ok();
    assert_eq!(world.json("memory search spaces")[0]["type"], "learning");
    world.run(&format!("memory restore {id}")).fails("cordon memory list --archived");
    world.run(&format!("memory forget {id}")).ok();
    assert_eq!(world.learned("--archived").len(), 4);
}

#[test]
fn nonsense_in_any_pass_changes_nothing() {
    let nonsense = Arc::new(Mutex::new(("", Value::Null)));
    let scripted = nonsense.clone();
    let model = model(move |system, prompt| {
        let (pass, answer) = scripted.lock().unwrap().clone();
        if system.contains(&format!("\"{pass}\"")) { answer } else { three_passes(system, prompt) }
    });
    let world = World::asking(&model, json!({}));
    let before = untidy(&world.project);
    world.remember("learnings.md", &before);
    for bad in [
        ("duplicates", json!("No.")),
        ("duplicates", json!({ "duplicates": [[1, 99]] })),
        ("duplicates", json!({ "duplicates": [[1, 1]] })),
        ("contradictions", json!({ "contradictions": [[0, 1]] })),
        ("clusters", json!({})),
        ("clusters", json!({ "clusters": [{ "members": [1, 2], "title": "Gone", "body": "" }] })),
    ] {
        *nonsense.lock().unwrap() = bad;
        world.run("memory consolidate").fails("nothing was changed");
        assert_eq!(
            (world.remembered("learnings.md"), world.learned("--archived").len()),
            (before.clone(), 0)
        );
    }
}

#[test]
fn a_file_that_cannot_be_read_whole_is_left_alone() {
    let model = model(|system, prompt| {
        if system.contains("You summarise") { summary_of(prompt) } else { three_passes(system, prompt) }
    });
    let world = World::asking(&model, json!({}));
    let damaged = [learning("Readable", "*", &[1]).as_bytes(), b"caf\xe9\n"].concat();
    std::fs::write(world.remember("learnings.md", ""), &damaged).unwrap();
    world.converse("one", "Always rebase");
    assert_has(world.only_summary(), "Always rebase");
    world.run("memory consolidate").fails("left as it is");
    assert_has(world.run("memory stats").ok().err, "not UTF-8");
    assert_has(world.at_start(), "Readable");
    assert_eq!(std::fs::read(world.in_memory("learnings.md")).unwrap(), damaged);

    std::fs::rename(world.in_memory("learnings.md"), world.in_memory("learnings-archive.md")).unwrap();
    world.remember("learnings.md", &untidy(&world.project));
    world.run("memory consolidate").fails("learnings-archive.md");
    assert_eq!(world.learned("").len(), 22);
}

/// Summarises, finds nothing to consolidate, and thinks every learning weak.
fn harsh(system: &str, prompt: &str) -> Value {
    if system.contains("You summarise") {
        return summary_of(prompt);
    }
    let weak: Vec<_> = (1..=prompt.lines().count()).map(|n| json!({ "n": n, "reason": "vague" })).collect();
    json!({ "duplicates": [], "contradictions": [], "clusters": [], "weak": weak })
}

fn maintained(world: &World, hours_ago: i64, count: usize) {
    let time = Timestamp::now() - SignedDuration::from_hours(hours_ago);
    world.remember(
        ".last-maintenance",
        &json!({ "lastRun": time, "entryCountAtLastRun": count, "mine": 1 }).to_string(),
    );
}

fn triggers(world: &World) -> Vec<String> {
    let log = std::fs::read_to_string(world.in_memory("maintenance.log")).unwrap_or_default();
    log.lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap()["trigger"].as_str().unwrap().into())
        .collect()
}

#[test]
fn maintenance_needs_a_new_learning_and_a_day_or_ten_entries() {
    let model = model(harsh);
    let world = World::asking(&model, json!({}));
    world.remember("learnings.md", &filler(8, &world.project));
    maintained(&world, 25, 8);
    world.converse("a", "Nothing to learn");
    maintained(&world, 23, 0);
    world.converse("b", "Always the ninth");
    assert!(triggers(&world).is_empty());
    world.converse("c", "Always the tenth");
    world.converse("d", "Always the eleventh");
    maintained(&world, 25, 11);
    world.converse("e", "Always a day later");
    assert_eq!(triggers(&world), ["volume", "time"]);
    assert_has(world.remembered(".last-maintenance"), "\"mine\": 1");
    // Under twenty entries and within the budget, it has nothing to ask.
    assert_eq!((model.requests().len(), world.learned("").len()), (5, 12));

    world.configure(
        json!({ "inference": { "url": model.url }, "memory": { "maintenance": { "enabled": false } } }),
    );
    maintained(&world, 25, 0);
    world.converse("f", "Always, but switched off");
    assert_eq!((triggers(&world).len(), world.learned("").len()), (2, 13));
}

#[test]
fn pruning_keeps_to_its_floors_and_archives() {
    let model = model(harsh);
    let world = World::asking(&model, json!({ "memory": { "learnings_budget": 50 } }));
    let here = &world.project;
    let safe = [
        learning("Safe: twice", here, &[30, 31]),
        learning("Safe: young", here, &[6]),
        learning("Safe: global", "*", &[30]),
        learning("Safe: local", here, &[30]).replace(" -->", " | nonglobal -->"),
        learning("Safe: elsewhere", "/elsewhere", &[30]),
    ];
    let weak = [7, 8, 9, 10].map(|days| learning(&format!("Weak {days:02}"), here, &[days]));
    world.remember("learnings.md", &(safe.concat() + &weak.concat()));
    world.converse("one", "Always one");
    assert_eq!(world.learned("--archived"), ["Weak 07", "Weak 08", "Weak 09"]);
    maintained(&world, 25, 7);
    world.converse("two", "Always two");
    assert_eq!(world.learned("--archived"), ["Weak 07", "Weak 08", "Weak 09", "Weak 10"]);
}

#[test]
fn a_learning_from_three_projects_holds_in_all() {
    let model = model(harsh);
    let mut world = World::asking(&model, json!({}));
    for (folder, is_global) in [("one", false), ("two", false), ("three", true)] {
        maintained(&world, 25, 1);
        world.move_to(folder);
        world.converse(folder, "Always sign commits");
        world.move_to("new");
        assert_eq!(world.at_start().contains("Always sign commits"), is_global);
    }
    let listed = world.json("memory list");
    assert_eq!(
        (titles(&listed).len(), &listed[0]["exposures"], &listed[0]["score"]),
        (1, &json!(3), &json!(1.5))
    );
    assert_has(world.run("memory stats").ok().out, "1, of which 1 global");
}

#[test]
fn one_title_may_mean_another_thing_later_or_elsewhere() {
    let model = model(|_, prompt| {
        let mut summary = summary_of(prompt);
        let body = summary["title"].as_str().unwrap().replace("As before", "");
        summary["learnings"] = json!([{ "category": "fact", "title": "Tests", "body": body }]);
        summary
    });
    let mut world = World::asking(&model, json!({}));
    world.remember(
        "learnings.md",
        &learning("Tests", &world.project, &[1]).replace(" -->", " | mood: calm -->"),
    );
    world.converse("one", "Run make.");
    world.converse("two", "As before");
    let kept = world.remembered("learnings.md");
    assert!(
        kept.ends_with(" | mood: calm -->\n\n### Tests\n\nRun make.\n") && kept.matches('@').count() == 3,
        "{kept}"
    );
    assert_has(world.remembered("learnings-archive.md"), "On Tests.");
    world.move_to("other");
    world.converse("three", "Run cargo.");
    let told = world.at_start();
    assert!(told.contains("- Tests: Run cargo.") && !told.contains("Run make."), "{told}");
}

#[test]
fn consolidating_keeps_what_holds_widest_and_what_was_written_by_hand() {
    let model = model(three_passes);
    let world = World::asking(&model, json!({}));
    let entries = [
        learning("Use pnpm", &world.project, &[1]),
        learning("Prefer pnpm", "*", &[2]),
        learning("Tabs", "*", &[1]),
        "\n---\n\n### Spaces\n\nBy hand.\n".into(),
    ];
    world.remember("learnings.md", &(entries.concat() + &filler(18, &world.project)));
    world.run("memory consolidate").ok();
    assert_eq!(world.learned("--archived"), ["Use pnpm"]);
}

#[test]
fn a_model_that_repeats_its_task_changes_nothing() {
    let model = model(|system, _| system.into());
    let world = World::asking(&model, json!({}));
    world.remember("learnings.md", &untidy(&world.project));
    world.run("memory consolidate").fails("nothing was changed");
}

#[test]
fn a_write_that_fails_loses_no_learning_and_doubles_none() {
    let world = World::with_built_ins();
    world.remember("learnings.md", &learning("Only", "*", &[1]));
    let forget = format!("memory forget {}", world.json("memory list")[0]["id"].as_str().unwrap());
    let obstacle = world.in_memory("learnings.backup.md");
    std::fs::create_dir(&obstacle).unwrap();
    world.run(&forget).fails("can't write");
    assert_eq!(world.learned(""), ["Only"]);
    std::fs::remove_dir(&obstacle).unwrap();
    world.run(&forget).ok();
    assert!(world.learned("").is_empty());
    assert_eq!(world.learned("--archived"), ["Only"]);
}
