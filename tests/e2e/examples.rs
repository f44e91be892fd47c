//! The components that travel inside `cordon`.

use std::process::Command;

use crate::support::web::{Server, response};
use crate::support::*;

#[test]
fn the_prebuilt_components_match_their_sources() {
    let mut digest = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../guests/build"));
    digest.arg("--digest");
    assert_eq!(
        Ran::of(digest, "").ok().out,
        include_str!("../../guests/prebuilt/sources.sha256"),
        "run guests/build"
    );
}

#[test]
fn the_demo_shows_the_main_job_and_leaves_nothing() {
    let mut world = World::new();
    let temporary = world.base.join("tmp");
    std::fs::create_dir(&temporary).unwrap();
    world.set("TMPDIR", &temporary);
    let shown = world.run("demo").ok().out;
    for part in [
        "to search and read your files",
        "2: TODO: thank the testers",
        "allow it with: cordon ext grant search read:",
        "refusal  search_read",
    ] {
        assert_has(&shown, part);
    }
    assert_eq!((temporary.read_dir().unwrap().count(), world.user.read_dir().unwrap().count()), (0, 1));
}

#[test]
fn search_finds_what_a_developer_would_expect() {
    let world = World::new();
    world.install("bundled:search", "read:project");
    world.git("init");
    for (file, content) in [
        (".gitignore", "build/\n*.log\n"),
        (".env", "TODO=secret"),
        ("build/out.txt", "TODO built"),
        ("src/a.rs", "fn a() {}\r\n  // todo: a(b\r\n"),
        ("src/debug.log", "TODO logged"),
        ("src/deep/b.md", "TODO b"),
        ("image.bin", "TODO\0"),
    ] {
        world.write(file, content);
    }
    for (tool, arguments, expected) in [
        ("text", json!({ "pattern": "todo" }), "src/a.rs:2: // todo: a(b\nsrc/deep/b.md:1: TODO b"),
        ("text", json!({ "pattern": "TODO", "path": "src" }), "src/deep/b.md:1: TODO b"),
        ("text", json!({ "pattern": "a(b", "literal": true, "glob": "*.rs" }), "src/a.rs:2: // todo: a(b"),
        ("text", json!({ "pattern": "nowhere" }), "No line matches."),
        ("files", json!({}), "image.bin\nsrc/a.rs\nsrc/deep/b.md"),
        ("files", json!({ "glob": "src/**/*.md" }), "src/deep/b.md"),
        ("read", json!({ "path": "src/a.rs", "cursor": 1 }), "2:   // todo: a(b"),
    ] {
        world.tool(&format!("search_{tool}"), arguments).gives(expected);
    }
    assert_eq!(world.audited("refusal"), [""; 0]);
    world.tool("search_text", json!({ "pattern": "a(b" })).fails("\"literal\": true");
    world.tool("search_text", json!({ "pattern": "a", "path": ".." })).fails("not granted");
}

#[test]
fn long_results_come_in_small_pages_with_a_cursor() {
    let world = World::new();
    world.install("bundled:search", "read:project");
    world.run("ext config search results=1000").ok();
    world.write(
        "long.txt",
        &(1..=1000).map(|number| format!("match {number} {}\n", "x".repeat(number % 90))).collect::<String>(),
    );
    let (mut found, mut cursor) = (Vec::new(), Some(0));
    while let Some(at) = cursor {
        let page = world.tool("search_text", json!({ "pattern": "match", "cursor": at })).ok().out;
        assert!(page.len() < 10 << 10 && page.lines().count() < 256);
        found.extend(
            page.lines()
                .filter_map(|line| line.strip_prefix("long.txt:")?.split(':').next()?.parse::<usize>().ok()),
        );
        cursor = page
            .split_once("[more: call again with \"cursor\": ")
            .map(|(_, next)| next.trim_end_matches("]\n").parse::<u32>().unwrap());
    }
    assert_eq!(found, (1..=1000).collect::<Vec<_>>());
}

#[test]
fn github_calls_the_api_with_the_owners_token() {
    let mut world = World::new();
    let issue = json!({ "state": "open", "title": "It hangs", "body": "Often.", "html_url": "url/7", "user": { "login": "author" }, "created_at": "2026" });
    let server =
        Server::secure(Some(&mut world), move |request| match request.target().split('?').next().unwrap() {
            _ if request.header("authorization") != Some("Bearer made-up") => {
                response(401, "", r#"{"message": "Requires authentication"}"#)
            }
            "/search/issues" => response(200, "", json!({ "total_count": 21, "items": [issue] }).to_string()),
            "/repos/o/r/issues/7/comments" => response(
                200,
                "",
                json!([{ "body": "Same.", "user": { "login": "reader" }, "created_at": "2027" }]).to_string(),
            ),
            _ => response(200, "", issue.to_string()),
        });
    world.install("bundled:github", &format!("net-private:{}", server.address));
    world.run(&format!("ext config github api={}", server.url)).ok();
    world.run_with(&format!("secret set github --host {}", server.address), "made-up").ok();
    let search = || world.tool("github_search", json!({ "query": "repo:o/r a&b=c #1" }));
    search().fails("cordon ext grant github secret:github");

    world.run("ext grant github secret:github").ok();
    search().gives("21 found\n[open] It hangs url/7\n[more: call again with \"page\": 2]");
    assert_has(server.requests()[1].target(), "?q=repo%3Ao%2Fr%20a%26b%3Dc%20%231&");
    let read = world.tool("github_read", json!({ "repository": "o/r", "number": 7 }));
    read.gives("#7 [open] It hangs\n--- author on 2026\nOften.\n--- reader on 2027\nSame.");
    world.tool("github_open", json!({ "repository": "o/r", "title": "A \"bug\"" })).gives("url/7");
    assert_eq!(
        serde_json::from_str::<Value>(&server.requests().pop().unwrap().body).unwrap(),
        json!({ "title": "A \"bug\"", "body": "" })
    );
    world.tool("github_open", json!({ "repository": "../user", "title": "x" })).fails("not a repository");
}
