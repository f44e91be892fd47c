//! What a conversation is told at its start.

use super::*;

#[test]
fn a_folder_in_shakas_formats_is_searched_and_loaded_as_it_is() {
    let world = World::with_built_ins();
    let (cwd, slug) = (world.project.display(), world.slug());
    let summary = format!(
        "---\ndate: \"2026-03-04\"\ncwd: {cwd}\ntags: [auth, jwt]\nprovider: opencode\nsession_id: ses_1\n---\n\n\
         # Rotate the keys\n\n## Summary\nKeys now rotate daily.\n\n## Decisions\n- Keep two\n\n\
         ## Knowledge\n\n### Key ring\n\nIt holds two keys.\n\nTopics: auth\n"
    );
    let learnings = format!(
        "# Learnings\n\nAutomatically extracted.\n\n---\n\n\
         <!-- correction | cwd: /elsewhere, {cwd} | exposures: 2026-03-01@0a1b2c3d,2026-03-04@4e5f6a7b | nonglobal -->\n\n\
         ### Use Bun\n\nNot Node, for keys.\n\n---\n\n<!-- pattern | cwd: {} | exposures: none -->\n\
         <!-- promotion: {{\"sourceCwds\":[\"/a\"],\"excludedCwds\":[],\"exposures\":[],\"reasons\":[]}} -->\n\n### Small commits\n\nOne change each.\n",
        world.user.display()
    );
    let rollup = |period: &str, date: &str| {
        format!(
            "---\nperiod: {period}\ncwd: {cwd}\ndate: {date}\nlast_updated: 2026-03-04T10:00:00.000Z\nsession_count: 2\n---\n\n- The {period} work\n"
        )
    };
    let page = "---\ntitle: Auth\ncreated: 2026-03-01\nupdated: 2026-03-04\nconfidence: high\nsources:\n  - 2026-03-04-4e5f6a7b\n\
                summary: How logins work\n---\n\n## Overview\n\nSigned with a key.\n\n## Key Decisions\n\n- Two (source: 2026-03-04-4e5f6a7b)\n";
    for (path, content) in [
        ("sessions/2026-03-04-4e5f6a7b.md".into(), summary),
        ("learnings.backup.md".into(), learnings.clone()),
        ("learnings.md".into(), learnings),
        ("learnings-archive.md".into(), learning("Old keys", "*", &[400])),
        (format!("rollups/{slug}/daily.md"), rollup("daily", "2026-03-04")),
        (format!("rollups/{slug}/weekly.md"), rollup("weekly", "2026-W10")),
        (format!("rollups/{slug}/monthly.md"), rollup("monthly", "2026-03")),
        (format!("rollups/{slug}/archive/daily/2026-03-03.md"), rollup("finished", "2026-03-03")),
        (format!("knowledge/{slug}/auth.md"), page.into()),
        (format!("knowledge/{slug}/_index.md"), "| Topic | Confidence | Updated | Summary |\n|-|-|-|-|\n| [Auth](/old/auth.md) | high | 2026-03-04 | key |\n".into()),
        (format!("knowledge/{slug}/.project.json"), json!({ "cwd": world.project }).to_string()),
        (format!("knowledge/{slug}/log.md"), "- compiled keys\n".into()),
        (".last-maintenance".into(), r#"{"lastRun":"2026-03-04T10:00:00.000Z","entryCountAtLastRun":2}"#.into()),
    ] {
        world.remember(&path, &content);
    }
    let files = || {
        Vec::from_iter(world.snapshot().into_iter().filter(|(path, _)| path.starts_with(world.in_memory(""))))
    };
    let before = files();

    let told = world.at_start();
    let page = format!(
        "- Auth: How logins work ({})",
        world.in_memory(&format!("knowledge/{slug}/auth.md")).display()
    );
    let parts = [
        "- Use Bun: Not Node",
        "- Small commits: One change each.",
        &page,
        "The daily work",
        "The weekly work",
        "The monthly work",
        "### Rotate the keys, 2026-03-04\nSummary:\nKeys now rotate daily.",
    ];
    let places = parts.map(|part| told.find(part).unwrap_or_else(|| panic!("no {part} in {told}")));
    assert!(places.is_sorted() && !told.contains("Old keys") && !told.contains("finished"), "{told}");
    let mut found = world.found(&["key"]);
    found.sort();
    assert_eq!(
        (found.join(", ").as_str(), world.found(&["jwt"]).len()),
        ("Auth, Old keys, Rotate the keys, Use Bun", 1)
    );
    let stats = world.json("memory stats");
    assert_eq!(
        ["learnings", "exposures", "archived", "sessions", "knowledge_pages"]
            .map(|key| stats[key].as_u64().unwrap()),
        [2, 2, 1, 1, 1]
    );
    assert_eq!((&stats["faults"], &stats["last_maintenance"]), (&json!([]), &json!("2026-03-04T10:00:00Z")));
    assert_eq!(files(), before);
}

#[test]
fn the_best_learnings_and_newest_summaries_fill_their_budgets() {
    let world = World::with_built_ins();
    let here = &world.project;
    let learnings = [
        learning("Stale", here, &[80]),
        learning("Often", here, &[40, 41, 42, 43, 44]),
        learning("Fresh", here, &[0]),
    ];
    world.remember("learnings.md", &learnings.concat());
    for day in 1..=5 {
        world.remember(
            &format!("sessions/{}.md", 9 - day),
            &session(here, &format!("2026-03-0{day}"), &format!("Day {day}"), "Some work."),
        );
    }
    let loaded = |memory: Value| {
        world.configure(json!({ "memory": memory }));
        let told = world.at_start();
        let (_, notes) = told.split_once("Notes from earlier").unwrap_or_default();
        let names =
            notes.lines().filter_map(|line| line.strip_prefix("- ").or(line.strip_prefix("### "))?.get(..5));
        names.collect::<Vec<_>>().join(", ")
    };
    assert_eq!(loaded(json!({})), "Often, Fresh, Stale, Day 5, Day 4, Day 3");
    assert_eq!(loaded(json!({ "learnings_budget": 30, "sessions_budget": 1 })), "Often, Fresh, Day 5");
    assert_eq!(loaded(json!({ "learnings_budget": 0, "sessions_budget": 0 })), "");
    let score = |window: u32| {
        world.configure(json!({ "memory": { "recency_window_days": window } }));
        world.json("memory list")[0]["score"].as_f64().unwrap()
    };
    assert_eq!((score(80), score(160)), (1.5, 1.75));
}

#[test]
fn a_full_memory_stays_under_what_claude_code_would_cut() {
    let world = World::with_built_ins();
    let long = "𝔴ords and words. ".repeat(600);
    world.remember(
        "learnings.md",
        &(0..300).map(|n| learning(&format!("Lesson {n} of many"), "*", &[0])).collect::<String>(),
    );
    for n in 0..60 {
        world.remember(&format!("sessions/{n}.md"), &session(&world.project, "2026-03-01", "Long", &long));
        world.remember(&format!("knowledge/{}/{n}.md", world.slug()), &format!("# Topic\n\n{long}"));
    }
    world.remember(&format!("rollups/{}/daily.md", world.slug()), &long);
    let told = world.at_start();
    assert!((7000..=8000).contains(&told.encode_utf16().count()), "{told}");
    for part in ["OBSERVE", "memory_search", "- Lesson 299", "- Topic", "## Recent work", "### Long"] {
        assert_has(&told, part);
    }
}
