//! Finding what is remembered.

use super::*;
use crate::support::mcp::{Mcp, text};

fn with_sessions(sessions: &[(&str, &str)]) -> World {
    let world = World::with_built_ins();
    for (n, (title, body)) in (1..).zip(sessions) {
        world.remember(
            &format!("sessions/2026-03-{n:02}-{n:08}.md"),
            &session(&world.project, &format!("2026-03-{n:02}"), title, body),
        );
    }
    world
}

#[test]
fn matches_are_stemmed_ranked_and_cut_to_a_snippet() {
    let filler = "Other words. ".repeat(100);
    let world = with_sessions(&[
        ("Caching", "We cached the caches."),
        ("Long", &format!("{filler}One cache in the middle. {filler}")),
        ("Neither", "Nothing of it."),
    ]);
    let found = world.json("memory search cache");
    assert_eq!(titles(&found), ["Caching", "Long"]);
    let snippet = found[1]["text"].as_str().unwrap();
    assert!(snippet.contains("One cache in the middle") && snippet.len() < 400, "{snippet}");
    assert_eq!(world.found(&["--limit", "1", "cache"]), ["Caching"]);
    assert_eq!(world.found(&["\"one cache\""]), ["Long"]);
    assert_has(world.run("memory search zebra").ok().err, "--all searches the others");

    let mut mcp = Mcp::connect(&world);
    for name in ["memory_search", "memory-search"] {
        let answer = text(&mcp.call(name, json!({ "query": "cached" })));
        assert!(answer.starts_with("[session] Caching 2026-03-01\nWe cached the caches.\nIn /"), "{answer}");
    }
    world.configure(json!({ "memory": { "search_max_results": 1 } }));
    assert_eq!(world.found(&["cache"]), ["Caching"]);
    world.tool("memory_search", json!({ "query": " " })).fails("give it some words");
}

#[test]
fn any_language_and_any_punctuation_is_a_query() {
    let cases = [
        ("データベースの接続を修正した", "接続"),
        ("修复了登录页面的错误", "登录页面在哪里"),
        ("로그인을 고쳤다", "로그인"),
        ("แก้ไขฐานข้อมูลแล้ว", "ข้อมูล"),
        ("Исправили Ошибку", "ошибку"),
        ("Le café crème", "CAFE"),
        ("أصلحنا الخطأ", "الخطأ"),
        ("डेटाबेस ठीक किया", "डेटाबेस"),
        ("Use std::mem::take", "std::mem::take("),
        ("Never push --force-with-lease", "--force-with-lease"),
        ("Prefer ?. to &&", "?."),
        ("Ship 🚀 it", "🚀"),
        ("See parseConfigFile", "ConfigFile"),
        ("NEAR or AND", "NEAR(AND"),
    ];
    let world = with_sessions(&cases.map(|(text, _)| (text, text)));
    for (title, query) in cases {
        assert_eq!(world.found(&["--", query]), [title], "{query}");
    }
    for query in [
        "\"",
        "\"\"",
        "*",
        "'; DROP TABLE words; --",
        "title:zebra",
        "^zebra",
        "{zebra}",
        "%",
        "_",
        "\\",
        "\u{1b}[0z",
        &"z".repeat(50_000),
    ] {
        assert_eq!(world.found(&["--", query]), [""; 0], "{query}");
    }
}

#[test]
fn a_search_keeps_to_the_project_and_its_filters() {
    let world = with_sessions(&[("Here", "heron")]);
    let other = world.user.join("app2");
    world.remember("sessions/there.md", &session(&other, "2026-03-01", "There", "heron"));
    world.remember(
        "learnings.md",
        &(learning("Global heron", "*", &[1]).replace("fact", "pattern")
            + &learning("Foreign heron", &other, &[1])),
    );
    world.remember("learnings-archive.md", &learning("Old heron", &world.project, &[1]));
    world.remember(&format!("knowledge/{}/birds.md", world.slug()), "---\ntitle: Birds\n---\nherons");
    for (flags, expected) in [
        ("", "Birds, Global heron, Here, Old heron"),
        ("--all", "Birds, Foreign heron, Global heron, Here, Old heron, There"),
        ("--type learning", "Global heron, Old heron"),
        ("--type archived", "Old heron"),
        ("--type knowledge", "Birds"),
        ("--category pattern", "Global heron"),
        ("--all --type session --cwd app2", "There"),
        ("--type session --cwd app2", ""),
    ] {
        let mut found = world.found(&flags.split_whitespace().chain(["heron"]).collect::<Vec<_>>());
        found.sort();
        assert_eq!(found.join(", "), expected, "{flags}");
    }
    assert_has(
        world.tool("memory_search", json!({ "query": "heron", "all_projects": true })).ok().out,
        "There",
    );
    assert!(!world.tool("memory_search", json!({ "query": "heron" })).ok().out.contains("There"));
}

#[test]
fn hand_edits_are_seen_without_a_restart() {
    let world = World::with_built_ins();
    let finds =
        |word: &str, titles: &[&str]| eventually("the edit is seen", || world.found(&[word]) == titles);
    assert!(world.found(&["otter"]).is_empty());
    let note = |body: &str| session(&world.project, "2026-03-01", "Note", body);
    let file = world.remember("sessions/note.md", &note("otter"));
    finds("otter", &["Note"]);
    world.write(&file, &note("stoat"));
    finds("stoat", &["Note"]);
    finds("otter", &[]);
    std::fs::rename(world.remember("sessions/note.md~", &note("shrew")), &file).unwrap();
    world.remember(&format!("knowledge/{}/new.md", world.slug()), "# Page\n\nshrew shrew");
    finds("shrew", &["Page", "Note"]);
    std::fs::remove_file(&file).unwrap();
    finds("shrew", &["Page"]);
    std::fs::rename(world.in_memory(""), world.base.join("moved")).unwrap();
    world.remember("learnings.md", &learning("A shrew", "*", &[0]));
    finds("shrew", &["A shrew"]);
}

#[test]
fn the_index_is_rebuilt_from_the_files() {
    let world = with_sessions(&[("Kept", "badger")]);
    let index = world.user.join(".cache/cordon/memory/index-1.db");
    for damage in [None, Some("not a database ".repeat(1000))] {
        assert_eq!(world.found(&["badger"]), ["Kept"]);
        world.run("daemon stop").ok();
        std::fs::remove_file(&index).unwrap();
        damage.iter().for_each(|damage| drop(world.write(&index, damage)));
    }
    assert_eq!(world.found(&["badger"]), ["Kept"]);
}

#[test]
fn an_index_that_cant_be_written_is_held_in_ram() {
    let world = with_sessions(&[("Kept", "badger")]);
    std::fs::create_dir_all(world.user.join(".cache/cordon/memory/index-1.db")).unwrap();
    assert_has(world.at_start(), "badger");
    assert_eq!(world.found(&["badger"]), ["Kept"]);
    assert_has(world.run("memory stats").ok().err, "held in RAM");
}
