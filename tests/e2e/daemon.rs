//! One daemon for each home.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::support::mcp::{Mcp, text};
use crate::support::*;

#[test]
fn twenty_clients_at_once_start_one_daemon() {
    let world = World::new();
    assert_eq!(
        world.json("daemon status"),
        json!({ "running": false, "pid": null, "url": null, "version": null })
    );
    let client = || {
        world.run("ext list").ok();
        world.json("daemon status")["pid"].clone()
    };
    let pids: Vec<Value> = std::thread::scope(|scope| {
        [(); 20].map(|()| scope.spawn(client)).map(|client| client.join().unwrap()).into()
    });
    assert!(pids[0].is_u64() && pids.iter().all(|pid| *pid == pids[0]), "{pids:?}");
    assert_eq!(world.read(world.state().join("daemon.log")), "");
    world.run("daemon run").fails(format!("is running, as process {}", pids[0]));
}

#[test]
fn the_port_stays_the_same_where_it_can() {
    let world = World::new();
    let first = world.json("daemon start");
    world.run("daemon stop").ok();
    eventually("it has ended", || !is_running(first["pid"].as_u64().unwrap() as u32));
    assert_eq!(world.json("daemon start")["url"], first["url"]);
    world.run("daemon stop").ok();
    let _taken =
        std::net::TcpListener::bind(first["url"].as_str().unwrap().trim_start_matches("http://")).unwrap();
    assert_ne!(world.json("daemon start")["url"], first["url"]);
}

#[test]
fn private_files_are_the_owners_alone() {
    let world = World::with_probe("");
    for entry in fs::read_dir(world.state())
        .unwrap()
        .flatten()
        .map(|entry| entry.path())
        .chain([world.state(), world.user.join(".cache/cordon")])
    {
        assert!(
            entry.ends_with(".gitignore") || entry.metadata().unwrap().permissions().mode() & 0o077 == 0,
            "{}",
            entry.display()
        );
    }
}

#[test]
fn a_home_of_any_length_works_and_git_ignores_its_state() {
    let mut world = World::new();
    let relative = format!("{}/with space", "long".repeat(50));
    world.set("CORDON_HOME", world.project.join(&relative));
    world.install(&guest("echo"), "");
    assert_eq!(text(&Mcp::connect(&world).call("echo_echo", json!({ "message": "a" }))), "Echo: a");
    world.git("init");
    let mut untracked = Command::new("git");
    untracked.args(["ls-files", "--others", "--exclude-standard"]).current_dir(&world.project);
    Ran::of(untracked, "").gives(&format!("{relative}/extensions.json"));
    assert!(!world.state().exists());
}

#[test]
fn two_homes_never_share_a_daemon() {
    let (first, mut second) = (World::new(), World::new());
    second.set("HOME", &first.user);
    second.set("XDG_CONFIG_HOME", first.user.join("other"));
    assert_ne!(first.daemon(), second.daemon());
}

#[test]
fn the_daemon_ends_when_its_home_is_deleted() {
    let world = World::new();
    let pid = world.daemon();
    let _ = fs::remove_dir_all(world.state());
    eventually("it has ended", || !is_running(pid));
}

#[test]
fn a_daemon_that_cannot_start_says_why() {
    let world = World::new();
    world.write(world.state().join("cordon.db"), &"not a database".repeat(100));
    world.run("ext list").fails("cordon.db");
    world.run_with("mcp", "").fails("the daemon can't start");
}

#[test]
fn it_runs_in_the_foreground_until_it_is_signalled() {
    let world = World::new();
    let mut daemon = world.command(&["daemon", "run"]).stderr(Stdio::null()).spawn().unwrap();
    eventually("it listens", || world.json("daemon status")["pid"] == daemon.id());
    rustix::process::kill_process(rustix::process::Pid::from_child(&daemon), rustix::process::Signal::TERM)
        .unwrap();
    assert!(daemon.wait().unwrap().success());
}

#[cfg(target_os = "linux")]
#[test]
fn it_works_where_no_pool_can_be_reserved() {
    let world = World::with_probe("");
    world.run("daemon stop").ok();
    let mut limited = Command::new("sh");
    limited
        .args(["-c", "ulimit -v 67108864 && exec \"$0\" daemon start"])
        .arg(&world.program)
        .env_clear()
        .envs(world.env.clone());
    Ran::of(limited, "").ok();
    world.probe("act", "echo", "a", "").gives("a");
    assert_has(world.read(world.state().join("daemon.log")), "no pool");
}

/// macOS refuses to run a program that was changed after it was signed.
#[cfg(target_os = "linux")]
#[test]
fn a_newer_client_replaces_the_daemon_and_an_older_one_is_told() {
    let mut world = World::new();
    // The same program under an earlier version number. `sed` writes it, since a file that this process
    // has open for writing can't be run by another test's child.
    let (newer, older) = (world.program.clone(), world.base.join("older"));
    let mut patch = Command::new("sh");
    let script = concat!(
        "LC_ALL=C sed 's,cordon/",
        env!("CARGO_PKG_VERSION"),
        ",cordon/0.0.1,g' \"$0\" > \"$1\" && chmod +x \"$1\""
    );
    patch.args(["-c", script]).args([&newer, &older]);
    Ran::of(patch, "").ok();

    world.program = older.clone();
    world.install(&guest("echo"), "");
    let mut mcp = Mcp::connect(&world);
    assert_eq!(world.json("daemon status")["version"], "0.0.1");

    world.program = newer;
    world.run("ext list").ok();
    assert_eq!(world.json("daemon status")["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(text(&mcp.call("echo_echo", json!({ "message": "a" }))), "Echo: a");

    world.program = older;
    world.run("ext list").fails("older than the running daemon");
}

#[cfg(target_os = "linux")]
#[test]
fn there_are_no_sidecars_and_children_die_with_the_daemon() {
    let world = World::with_probe("");
    let daemon = world.daemon();
    let children = || -> Vec<u32> {
        let tasks = fs::read_dir(format!("/proc/{daemon}/task")).unwrap().flatten();
        let lists: String =
            tasks.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()).collect();
        lists.split_whitespace().map(|pid| pid.parse().unwrap()).collect()
    };
    world.probe("act", "echo", "a", "").ok();
    assert_eq!(children(), [0; 0]);

    let mut install =
        world.command(&["ext", "install", "bundled:search", "--yes"]).stderr(Stdio::null()).spawn().unwrap();
    eventually("the compiler runs", || !children().is_empty());
    let compiler = children()[0];
    kill(daemon);
    eventually("the compiler has ended", || !is_running(compiler));
    assert!(!install.wait().unwrap().success());
    let engine = fs::read_dir(world.user.join(".cache/cordon/compiled")).unwrap().next().unwrap().unwrap();
    assert_eq!(fs::read_dir(engine.path()).unwrap().count(), 1, "the compiler went on to its end");
}
