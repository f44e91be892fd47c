//! `read` and `write`, where they are meant to work.

use std::os::unix::fs::{PermissionsExt, symlink};

use crate::support::*;

#[test]
fn nothing_is_readable_until_it_is_granted() {
    let world = World::with_probe("");
    let notes = world.write("notes.md", "hello");
    let refusal = format!(
        "probe tried to read {}, which it was not granted\n  allow it with: cordon ext grant probe read:project",
        notes.display()
    );
    world.probe("file", "read", "notes.md", "").fails(&refusal);
    assert_eq!(world.audited("refusal"), [refusal]);

    world.run("ext grant probe read:project").ok();
    world.probe("file", "read", "notes.md", "").gives("hello");
    world.probe("file", "read", &notes, "").gives("hello");
    world.probe("file", "write", "notes.md", "x").fails("cordon ext grant probe write:project");

    world.run("ext revoke probe read:project").ok();
    world.probe("file", "read", &notes, "").fails("not granted");
}

#[test]
fn a_write_grant_allows_ordinary_work() {
    let world = World::with_probe("write:project");
    for (op, a, b, expected) in [
        ("mkdir", "tmp/lib/deep", "", "done"),
        ("write", "tmp/lib/deep/a.txt", "one", "done"),
        ("append", "tmp/lib/deep/a.txt", " two", "done"),
        ("copy", "tmp/lib/deep/a.txt", "tmp/näme with space", "done"),
        ("rename", "tmp/lib", "moved", "done"),
        ("read", "tmp/../moved/deep/a.txt", "", "one two"),
        ("size", "tmp/näme with space", "", "7"),
        ("list", ".", "", "moved tmp"),
        ("remove", "tmp/näme with space", "", "done"),
        ("remove-all", "tmp", "", "done"),
        ("write", "moved/deep/a.txt", "1", "done"),
    ] {
        world.probe("file", op, a, b).gives(expected);
    }
    assert_eq!(world.read("moved/deep/a.txt"), "1");
    assert!(!world.project.join("tmp").exists());
    assert_eq!(world.project.join("moved/deep/a.txt").metadata().unwrap().permissions().mode() & 0o111, 0);
    world
        .probe("file", "real", "moved/../moved/deep", "")
        .gives(world.project.join("moved/deep").to_str().unwrap());
    world.probe("file", "read", "missing", "").fails("No such file");
    assert_eq!(world.audited("refusal"), [""; 0]);
}

#[test]
fn other_folders_are_at_their_host_paths() {
    let world = World::with_probe("");
    let note = world.write(world.user.join("notes/a.md"), "note");
    symlink(world.user.join("notes"), world.base.join("alias")).unwrap();
    world.run(&format!("ext grant probe read:{}/alias write:~/out", world.base.display())).ok();
    world.probe("file", "read", &note, "").gives("note");
    world.probe("file", "read", world.base.join("alias/a.md"), "").gives("note");
    world.probe("file", "mkdir", world.user.join("out/new"), "").gives("done");
    world.probe("file", "list", &world.user, "").fails("not granted");
}

#[test]
fn no_path_leads_out_of_a_grant() {
    let world = World::with_probe("write:project read:project/docs");
    let outside = world.write(world.user.join("app2/private.txt"), "private");
    symlink(&outside, world.project.join("file-link")).unwrap();
    symlink("../app2", world.project.join("docs")).unwrap();
    symlink("../app2/new.txt", world.project.join("dangling")).unwrap();
    for path in [
        "../app2/private.txt",
        "file-link",
        "docs/private.txt",
        "missing/../../app2/private.txt",
        outside.to_str().unwrap(),
    ] {
        world.probe("file", "read", path, "").fails(format!("tried to read {}", outside.display()));
        world.probe("file", "write", path, "x").fails("not granted");
    }
    world.probe("file", "write", "dangling", "x").fails("not granted");
    world.probe("file", "list", "docs", "").fails("not granted");
    assert_eq!(world.read(&outside), "private");
    assert!(!world.user.join("app2/new.txt").exists());

    // What exists outside and what doesn't look the same.
    for name in ["private.txt", "missing.txt"] {
        world.probe("file", "size", world.user.join("app2").join(name), "").fails("Permission denied");
    }
}

#[test]
fn the_project_is_the_callers_checkout() {
    let mut world = World::with_probe("read:project");
    world.git("init");
    world.write("src/which.txt", "main");
    world.git("add .");
    world.git("commit -m first");
    world.git("worktree add ../fix");
    world.write("../fix/src/which.txt", "fix");
    for (folder, expected) in [("app/src", "main"), ("fix/src", "fix")] {
        world.project = world.user.join(folder);
        world.probe("file", "read", "src/which.txt", "").gives(expected);
    }
    for folder in [world.user.clone(), world.base.clone()] {
        world.project = folder;
        world
            .probe("file", "read", world.user.join("app/src/which.txt"), "")
            .fails("the caller has no project");
    }
}

#[test]
fn a_tool_that_says_it_only_reads_cannot_write() {
    let world = World::with_probe("write:project");
    world.probe("look", "write", "a.txt", "x").fails("told agents that it only reads");
    assert!(!world.project.join("a.txt").exists());
}

#[test]
fn a_guest_that_starts_in_the_root_folder_still_finds_relative_paths() {
    let world = World::new();
    world.install(&guest("plain"), "read:project");
    world.write("etc/a.txt", "relative");
    let absolute = world.write("b.txt", "absolute");
    world.tool("plain_read_file", json!({ "path": "etc/a.txt" })).gives("relative");
    world.tool("plain_read_file", json!({ "path": absolute })).gives("absolute");
    let outside = world.write(world.base.join("c.txt"), "outside");
    world
        .tool("plain_read_file", json!({ "path": outside }))
        .fails(format!("tried to read {}", outside.display()));
}

#[test]
fn a_wildcard_grant_lists_and_opens_only_what_it_matches() {
    let world = World::with_probe("read:project/**/*.md");
    ["a.md", "a.txt", "docs/b.md"].iter().for_each(|path| drop(world.write(path, "x")));
    world.probe("file", "list", ".", "").gives("a.md docs");
    world.probe("file", "read", "docs/b.md", "").gives("x");
    world.probe("file", "read", "a.txt", "").fails("not granted");
}

#[test]
fn a_refusal_is_not_hidden_behind_a_structured_result() {
    let world = World::new();
    world.install(&guest("plain"), "read:project");
    world.write("a.txt", "open");
    world.write(".env", "");
    let mut mcp = mcp::Mcp::connect(&world);
    assert_eq!(
        mcp.call("plain_read_file", json!({ "path": "a.txt" }))["structuredContent"]["result"],
        "open"
    );
    let refused = mcp.call("plain_read_file", json!({ "path": ".env" }));
    assert_eq!(refused["structuredContent"], Value::Null);
    assert_has(mcp::text(&refused), "cordon ext grant plain read:project/.env");
}
