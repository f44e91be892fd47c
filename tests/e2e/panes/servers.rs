//! Cordon as a guest on the user's tmux server.

use super::*;

#[test]
fn it_resizes_nothing_and_leaves_nothing_behind() {
    let world = world();
    world.tmux(&[
        "new-session",
        "-d",
        "-s",
        "old",
        "-x",
        "133",
        "-y",
        "41",
        BASH,
        ";",
        "set-hook",
        "-g",
        "after-send-keys",
        "set -g @own ran",
    ]);
    world.tmux(&[
        "new-session",
        "-d",
        "-s",
        "new",
        "-x",
        "90",
        "-y",
        "20",
        "cat",
        ";",
        "set-buffer",
        "copied",
    ]);
    let state = || {
        let lines = [
            "list-windows -a -F #{window_width}x#{window_height}",
            "show-hooks -g",
            "show-environment -gh",
            "show-buffer",
            "list-clients",
        ];
        lines.map(|line| world.tmux(&line.split(' ').collect::<Vec<_>>()))
    };
    let before = state();
    world.run("send old --wait echo hello").gives("hello");
    (0..20).for_each(|_| drop(world.json("automation panes")));
    assert_eq!(state()[0], before[0]);
    assert_eq!(state()[4].lines().filter(|client| client.contains("no-output")).count(), 1);
    assert_eq!(world.tmux(&["display-message", "-p", "#{session_name}"]), "new");
    world.run("daemon stop").ok();
    eventually("its clients are gone", || state() == before);

    // Killed, it leaves its hooks, which do no harm.
    world.run("send old yes").ok();
    kill(world.daemon());
    eventually("its clients are gone", || state()[4].is_empty());
    world.write("many.conf", &"send-keys -t new: ''\n".repeat(3000));
    world.tmux(&["source-file", "many.conf"]);
    assert_eq!((world.tmux(&["show-options", "-gv", "@own"]), &state()[3]), ("ran".into(), &before[3]));
    assert!(state()[2].len() < 17_000);
    let pid = world.tmux(&["display-message", "-p", "#{pid}"]).parse().unwrap();
    world.tmux(&["kill-session", "-t", "old", ";", "kill-session", "-t", "new"]);
    eventually("the server ends with its last session", || !is_running(pid));
}

#[test]
fn the_owner_finds_the_default_server_and_its_own() {
    let mut world = world();
    assert_eq!(world.json("automation panes"), json!({ "version": 1, "panes": [], "source": null }));
    assert!(!world.default_socket().exists());
    world.pane("usual", "cat");
    let other = world.base.join("other.sock").display().to_string();
    let pid = world.tmux(&[
        "-S",
        &other,
        "new-session",
        "-dP",
        "-F",
        "#{pid}",
        "-s",
        "mine",
        "cat",
        ";",
        "new-session",
        "-d",
        "-t",
        "mine",
    ]);
    world.tmux(&["-S", &other, "select-pane", "-T", &"🙂".repeat(200)]);
    assert_eq!(world.json("automation panes")["panes"].as_array().unwrap().len(), 1);

    world.set("TMUX", format!("{other},{pid},0"));
    world.set("TMUX_PANE", "%0");
    let found = world.json("automation panes");
    let [_, own] = found["panes"].as_array().unwrap().as_slice() else { panic!("{found}") };
    assert_eq!((&found["source"], &own["title"]), (&own["endpoint"], &json!("🙂".repeat(80))));
    assert_eq!(world.json("send %0 hello")["session"], "mine");
}

#[test]
fn a_stuck_server_hides_only_its_own_panes() {
    let world = world();
    world.pane("usual", "cat");
    let other = world.base.join("other.sock").display().to_string();
    let pid = world.tmux(&["-S", &other, "new-session", "-dP", "-F", "#{pid}", "cat"]).parse().unwrap();
    world.run(&format!("automation servers add {other}")).ok();
    let signal =
        |signal| rustix::process::kill_process(rustix::process::Pid::from_raw(pid).unwrap(), signal).unwrap();
    signal(rustix::process::Signal::STOP);
    let sent = world.run("send usual hello");
    signal(rustix::process::Signal::CONT);
    sent.ok();
}

#[test]
fn without_tmux_it_says_so_and_all_else_works() {
    let mut world = World::new();
    world.set("PATH", world.base.clone());
    assert!(
        !std::path::Path::new("/usr/local/bin/tmux").exists(),
        "this test needs a machine with no tmux in /usr/local/bin"
    );
    for line in
        ["automation panes", "send a b", "automation servers add", "automation open", "tool tmux_panes"]
    {
        world.run(line).fails("tmux is not installed");
    }
    assert_eq!(world.state().join("panes").read_dir().into_iter().flatten().count(), 0);
    world.install(&guest("echo"), "");
    world.tool("echo_echo", json!({ "message": "hi" })).gives("Echo: hi");
}
