//! A user's folder as each release left it, with components built on that release's WIT.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;

use super::snapshot;
use crate::support::skills::{HOME, named};
use crate::support::tmux::Api;
use crate::support::*;

/// Stored data holds full paths, so `cordon` sees the user's folder as `/mnt`, and its own as `/opt`.
fn world() -> World {
    let mut world = World::with_backend("bubblewrap").with_terminals();
    let (user, programs) = (world.user.display(), world.program.parent().unwrap().display());
    let line = format!(
        "exec bwrap --dev-bind / / --bind '{user}' /mnt --ro-bind '{programs}' /opt --setenv HOME /mnt --chdir /mnt/app /opt/cordon \"$@\""
    );
    // A file written by this process could still be open for writing in another test's child.
    let (source, program) =
        (world.write(world.base.join("wrapper"), &format!("#!/bin/sh\n{line}\n")), world.base.join("cordon"));
    fs::set_permissions(&source, fs::Permissions::from_mode(0o755)).unwrap();
    assert!(Command::new("cp").args([&source, &program]).status().unwrap().success());
    world.program = program;
    world
}

fn tar(world: &World, arguments: &[&str], archive: &Path) {
    let mut tar = Command::new("tar");
    tar.arg("-C").arg(&world.user).arg("-f").arg(archive).args(arguments);
    Ran::of(tar, "").ok();
}

fn ask(world: &World, line: &str, body: Value) -> Value {
    let mut api = Api::of(world);
    let (status, answer) = api.connection.send(line, &api.headers, &body.to_string());
    assert_eq!(status, 200, "{answer}");
    answer
}

fn fill(world: &World) {
    world.write("a.txt", "kept\n");
    ["init -b main --template=", "add .", "commit -m first"].into_iter().for_each(|line| world.git(line));
    world.run("init --claude --codex --opencode --pi --yes").ok();
    for (name, grants) in [
        ("probe", "kv read:project env:COLOUR secret:key"),
        ("hook", "hook:prompt.submit"),
        ("notes", "memory:read memory:write"),
        ("terminal", "panes"),
        ("window", "ui"),
    ] {
        fs::copy(guest(name), world.user.join(format!("{name}.wasm"))).unwrap();
        world.run(&format!("ext install ../{name}.wasm --grant {}", grants.replace(' ', " --grant "))).ok();
        fs::remove_file(world.user.join(format!("{name}.wasm"))).unwrap();
    }
    world.write("../demo/SKILL.md", &named("demo"));
    world.write("../demo/run.sh", "echo ran\n");
    world.write(
        format!("{HOME}/customizations/security/patterns.yaml"),
        "bash:\n  blocked: [{pattern: make deploy}]\n",
    );
    world.workflow(
        "w",
        "steps: [{name: a, run: echo first >b.txt}, {name: b, run: test -e ~/go && cat b.txt}]",
    );
    world.run("run w").fails("b failed");
    for line in [
        "ext config probe env:COLOUR=red",
        "ext config hook answer=deny:frozen",
        "ext limit probe time=9s",
        "skill install ../demo --yes",
        "commands new greet",
        "guard disable force-push",
        "channel new",
    ] {
        world.run(line).ok();
    }
    let socket = world.user.join("tmux.sock").display().to_string();
    world.tmux(&["-S", &socket, "new-session", "-d", "cat"]);
    let added = world.run("automation servers add /mnt/tmux.sock");
    world.tmux(&["-S", &socket, "kill-server"]);
    added.ok();
    world.run_with("secret set key --host example.com", "made-up").ok();
    world.probe("store", "set", "key", "value").ok();
    world.tool("notes_act", json!({ "op": "learn", "text": "Frozen fact:It still opens." })).ok();
    ask(
        world,
        "PUT /api/channels/ch-1/layout",
        json!({ "layout": { "version": 1, "active": "Frozen" }, "by": "test" }),
    );
    world.run("daemon repair").ok();
}

fn check(world: &World) {
    world.run("reload").ok();
    world.probe("store", "get", "key", "").gives("value");
    world.probe("file", "read", "a.txt", "").gives("kept");
    world.probe("file", "write", "a.txt", "").fails("not granted");
    world.probe("act", "env", "", "").gives("COLOUR=red;");
    world.tool("terminal_act", json!({ "op": "list" })).gives("");
    world.tool("window_state", json!({})).ok();
    world.tool("notes_act", json!({ "op": "search", "text": "frozen" })).gives("Frozen fact");
    let prompt = json!({ "hook_event_name": "UserPromptSubmit", "session_id": "s", "cwd": "/mnt/app", "prompt": "Hello" });
    assert_has(world.run_with("hook claude", &prompt.to_string()).out, "frozen");
    world.run("skill run demo run.sh").gives("ran");
    for (command, verdict) in [("make deploy", "deny"), ("git push --force", "allow")] {
        assert_has(world.cordon(&["guard", "check", command, "--json"]).ok().out, format!("\"{verdict}\""));
    }
    for (line, expected) in [
        ("ext inspect probe", "9s"),
        ("secret list", "example.com"),
        ("commands list", "greet"),
        ("automation servers list", "/mnt/tmux.sock"),
        ("channel list", "ch-1"),
        ("audit --kind change --limit 1000", "key"),
    ] {
        assert_has(world.run(line).ok().out, expected);
    }
    assert_has(ask(world, "GET /api/channels/ch-1/layout", json!({})).to_string(), "Frozen");
    world.write("../go", "");
    world.run("run --resume").gives("first");
    world.run("uninstall").ok();
    assert!(!world.has("../.claude/settings.json"));
}

#[test]
fn each_released_home_opens_whole_and_its_components_run() {
    if let Some(archive) = snapshot::to_freeze("home.tar.gz") {
        let world = world();
        fill(&world);
        tar(
            &world,
            &[
                "-cz",
                "--owner=0",
                "--group=0",
                "--numeric-owner",
                "--exclude=.cache",
                "--exclude=*.token",
                ".",
            ],
            &archive,
        );
    }
    for archive in snapshot::of_each_release("home.tar.gz") {
        let world = world();
        tar(&world, &["-xz", "--no-same-owner"], &archive);
        check(&world);
    }
}

fn in_database(world: &World, statements: &str) -> String {
    let program = "import sqlite3, sys\nwith sqlite3.connect(sys.argv[1]) as db:\n  for s in sys.argv[2].split(';'): print(*db.execute(s).fetchone() or [])";
    let mut python = Command::new("python3");
    python.args(["-c", program]).arg(world.state().join("cordon.db")).arg(statements);
    Ran::of(python, "").ok().out.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_migration_that_is_killed_leaves_the_old_format_whole() {
    let world = world();
    tar(
        &world,
        &["-xz", "--no-same-owner"],
        &snapshot::of_each_release("home.tar.gz").into_iter().min().unwrap(),
    );
    // With this many records the migration writes its log for long enough to be killed at chosen points.
    in_database(
        &world,
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 10000)
         INSERT INTO consent SELECT 'filler' || i, source, digest, grants, contents FROM n, consent WHERE name = 'probe'",
    );
    let before = "PRAGMA user_version; SELECT count(*), sum(length(contents)) FROM consent";
    let whole = in_database(&world, before);
    let log = world.state().join("cordon.db-wal");
    for written in [1, 4 << 20, 8 << 20] {
        let mut daemon = world.command(&["daemon", "run"]).spawn().unwrap();
        while log.metadata().map_or(0, |log| log.len()) < written {
            assert!(daemon.try_wait().unwrap().is_none());
        }
        let pid = world.read(world.state().join("daemon.lock")).trim().parse().unwrap();
        kill(pid);
        daemon.wait().unwrap();
        assert_eq!(in_database(&world, before), whole);
    }
    world.run("daemon start").ok();
    let after = "PRAGMA user_version; SELECT count(*) FROM consent WHERE name LIKE 'filler%' AND json_extract(package, '$.parts[0].component') IS NOT NULL";
    assert_eq!(in_database(&world, after), "2 10000");
    in_database(&world, "DELETE FROM consent WHERE name LIKE 'filler%'");
    check(&world);
}
