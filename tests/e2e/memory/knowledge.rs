//! Knowledge pages and rollups.

use super::*;

fn with_fragment(world: &World, stem: &str, text: &str) {
    let body = format!("## Knowledge\n\n### On logins\n\n{text}\n\nTopics: ../Auth Flow, other");
    world.remember(&format!("sessions/{stem}.md"), &session(&world.project, &stem[..10], "Logins", &body));
}

/// Each fragment becomes a decision.
fn page_of(prompt: &str) -> Value {
    let request: Value = serde_json::from_str(prompt).unwrap();
    json!({ "title": "Auth | flow", "summary": "How logins work", "confidence": "High", "overview": "Logins.", "decisions": request["fragments"] })
}

#[test]
fn summaries_are_compiled_once_into_pages_that_keep_hand_edits() {
    let model =
        model(|_, prompt| if prompt.contains("Garble") { json!({ "title": "" }) } else { page_of(prompt) });
    let world = World::asking(&model, json!({}));
    let path = |name: &str| format!("knowledge/{}/{name}", world.slug());
    with_fragment(&world, "2026-03-01-aaaaaaaa", "Tokens last an hour.");
    assert_eq!(
        world.json("memory compile"),
        json!({ "sessions": 1, "pages": [world.in_memory(&path("auth-flow.md"))] })
    );
    world.run("memory compile").gives("No summary of this project has new knowledge.");
    let page = world.remembered(&path("auth-flow.md"));
    assert_has(&page, "confidence: high\n");
    assert_has(
        &page,
        "## Overview\n\nLogins.\n\n## Key Decisions\n\n- Tokens last an hour. (source: 2026-03-01-aaaaaaaa)\n",
    );
    let row = format!(
        "| [Auth \\| flow]({}) | high | {} | How logins work |\n",
        world.in_memory(&path("auth-flow.md")).display(),
        days_ago(0)
    );
    assert_has(world.remembered(&path("_index.md")), row);
    assert_has(world.remembered(&path(".manifest.json")), "2026-03-01-aaaaaaaa.md");

    world.remember(
        &path("auth-flow.md"),
        &page.replacen("---\n", "---\nowner: me\n", 1).replace("an hour", "a day"),
    );
    with_fragment(&world, "2026-03-02-bbbbbbbb", "Cookies are strict.");
    eventually("it is compiled", || world.json("memory compile")["sessions"] == 1);
    let page = world.remembered(&path("auth-flow.md"));
    ["owner: me\n", "Tokens last a day.", "Cookies are strict."]
        .iter()
        .for_each(|part| assert_has(&page, part));

    with_fragment(&world, "2026-03-03-cccccccc", "Garble this.");
    eventually("it fails", || world.run("memory compile").err.contains("nothing was changed"));
    assert_eq!(world.remembered(&path("auth-flow.md")), page);
}

#[test]
fn a_conversations_knowledge_is_compiled_at_its_end_unless_that_is_off() {
    let model = model(|system, prompt| match system.contains("You summarise") {
        true => {
            json!({ "title": "Talk", "summary": "Of logins.", "knowledge": [{ "title": "Expiry", "text": "Hourly.", "topics": ["auth"] }] })
        }
        false => page_of(prompt),
    });
    for is_on in [true, false] {
        let world = World::asking(&model, json!({ "memory": { "knowledge_enabled": is_on } }));
        world.converse("one", "Logins");
        assert_eq!(world.in_memory(&format!("knowledge/{}/auth.md", world.slug())).exists(), is_on);
        assert_eq!(world.at_start().contains("How logins work"), is_on);
    }
}

#[test]
fn with_no_model_a_page_lists_its_fragments() {
    let world = World::with_built_ins();
    with_fragment(&world, "2026-03-01-aaaaaaaa", "Tokens last an hour.");
    let page = world.read(world.json("memory compile")["pages"][0].as_str().unwrap());
    assert!(
        page.contains("confidence: low")
            && page.contains("- On logins: Tokens last an hour. (source: 2026-03-01-aaaaaaaa)"),
        "{page}"
    );
}

#[test]
fn finished_periods_fold_upward_and_are_archived_whole() {
    let model = model(|system, prompt| match system.contains("You summarise") {
        true => summary_of(prompt),
        false => json!({ "points": [format!("{} things were done", prompt.matches("- ").count())] }),
    });
    let world = World::asking(&model, json!({}));
    let path = |name: &str| format!("rollups/{}/{name}.md", world.slug());
    let rollup = |date: &str, count: usize| {
        format!(
            "---\ncwd: {}\ndate: {date}\nsession_count: {count}\nmine: 1\n---\n\n{}",
            world.project.display(),
            format!("- In {date}\n").repeat(count)
        )
    };
    for (period, date, count) in
        [("daily", "2024-03-05", 7), ("weekly", "2024-W10", 1), ("monthly", "2024-02", 2)]
    {
        world.remember(&path(period), &rollup(date, count));
    }
    world.converse("one", "Today's work");
    assert_eq!(world.remembered(&path("archive/daily/2024-03-05")), rollup("2024-03-05", 7));
    assert_eq!(world.remembered(&path("archive/monthly/2024-02")), rollup("2024-02", 2));
    let (week, month) =
        (world.remembered(&path("archive/weekly/2024-W10")), world.remembered(&path("monthly")));
    for text in [&week, &month] {
        assert!(
            text.contains("session_count: 8\n") && text.ends_with("- 7 things were done\n- In 2024-W10\n"),
            "{text}"
        );
    }
    assert!(week.contains("mine: 1") && month.contains("2024-03"), "{week}{month}");
    assert_has(world.remembered(&path("daily")), "- Today's work: The user said: Today's work (");
}

#[test]
fn a_projects_knowledge_is_not_compiled_for_the_folder_above() {
    let mut world = World::with_built_ins();
    world.move_to("code/app");
    with_fragment(&world, "2026-03-01-aaaaaaaa", "Tokens last an hour.");
    world.move_to("code");
    assert_eq!(world.json("memory compile")["sessions"], 0);
}
