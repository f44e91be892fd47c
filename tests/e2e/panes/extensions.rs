//! The `panes` capability, with a real component.

use super::contained::world_with;
use super::*;

fn act(world: &World, op: &str, id: &str, text: &str) -> Ran {
    world.tool("terminal_act", json!({ "op": op, "id": id, "text": text }))
}

fn open(world: &World, title: &str) -> String {
    act(world, "open", "", title).ok().out.trim().into()
}

fn holders(world: &World) -> Vec<u32> {
    let listed =
        world.tmux(&["-S", world.own_socket().to_str().unwrap(), "list-panes", "-aF", "#{pane_pid}"]);
    listed.lines().map(|pid| pid.parse().unwrap()).collect()
}

#[test]
fn with_every_grant_it_reaches_no_host_pane_and_no_workspace() {
    let world = world_with("bubblewrap");
    let grants = "panes read:project write:project read:/usr net:example.com net-private:127.0.0.1:9 packages secret:a env:A kv profile paths \
                  hook:session.start hook:session.end hook:prompt.submit hook:tool.before hook:tool.after";
    world.install(
        &guest("terminal"),
        &format!(
            "{grants} read:{0} read:{0}/tmux-{1}",
            world.base.display(),
            rustix::process::getuid().as_raw()
        ),
    );
    world.install(&world.repack("terminal", "rival", ""), "panes");
    let host = world.recorder("host", "stty raw");
    world.run("automation servers add").ok();
    world.run("automation open --title workspace").ok();
    world.tool("rival_act", json!({ "op": "open", "text": "rival" })).ok();
    let (own, respawned) = (open(&world, "own"), open(&world, "respawned"));
    act(&world, "list", "", "").gives("own respawned");
    world.tmux(&["new-session", "-d", "-s", "own", "cat"]);
    assert_eq!(world.json("send own mine")["session"], "own");

    // A wait that is under way sees nothing of the shell that takes the container's place.
    let socket = world.own_socket().display().to_string();
    std::thread::scope(|scope| {
        act(&world, "send", &respawned, "echo begun").ok();
        let waiting = scope.spawn(|| act(&world, "wait", &respawned, "host-secret"));
        eventually("the wait begins", || {
            world.audited("log").iter().any(|line| line.contains("host-secret"))
        });
        world.tmux(&[
            "-S",
            &socket,
            "respawn-pane",
            "-k",
            "-c",
            world.project.to_str().unwrap(),
            "-t",
            "%3",
            "echo host-secret; stty raw; exec cat > respawned",
            ";",
            "select-pane",
            "-t",
            "%3",
            "-T",
            "shell",
        ]);
        let ended = waiting.join().unwrap();
        assert!(ended.out.contains("Ended") && !ended.out.contains("secret"), "{ended:?}");
    });
    eventually("the shell reads", || world.project.join("respawned").exists());
    let shell = world.endpoint("shell");
    act(&world, "list", "", "").gives("own");
    assert_eq!(world.as_agent("prepare", json!({ "intent": read(&shell) }))["error"], "invalid-target");

    let endpoints = [host.clone(), shell.clone(), world.endpoint("workspace"), world.endpoint("rival")];
    let forms = |endpoint: &Value| {
        [
            endpoint.to_string(),
            endpoint["paneLifetimeId"].as_str().unwrap().into(),
            endpoint["semanticPaneId"].as_str().unwrap().into(),
        ]
    };
    for id in endpoints.iter().flat_map(forms).chain([respawned, "%0".into(), "%3".into(), String::new()]) {
        for op in ["read", "send", "wait", "close"] {
            act(&world, op, &id, "touch reached").fails("no such pane");
        }
    }
    // Nor from inside its own container, though their sockets' folders were granted.
    for socket in [world.default_socket(), world.own_socket(), world.state().join("daemon.sock")] {
        let connect = format!(
            "python3 -c \"import socket; socket.socket(socket.AF_UNIX).connect('{}')\" 2>/dev/null",
            socket.display()
        );
        act(&world, "run", &own, &connect).gives("Outcome::Finished Some(1) ");
    }
    for (name, endpoint) in [("host", host), ("respawned", shell)] {
        world.automate("send", &send(&endpoint, "owner", false));
        world.recorded(name, "owner");
    }
    assert!(!world.project.join("reached").exists());
}

fn its_pane_is_strict_and_outlives_the_daemon(mut world: World) {
    world.write(".env", "TOKEN=1");
    world.install(&guest("terminal"), "panes write:project");
    let id = open(&world, "own");
    act(&world, "run", &id, "echo new > made; (echo evil > .envrc; cat .env) 2>/dev/null")
        .gives("Outcome::Finished Some(1) ");
    assert_eq!(world.read("made"), "new\n");
    kill(world.daemon());
    act(&world, "run", &id, "cat made").gives("Outcome::Finished Some(0) new");

    // An agent in its project reaches it too, and the extension doesn't from another.
    assert_eq!(world.as_agent("panes", json!({}))["panes"][0]["title"], "own");
    let elsewhere = world.write("../other/file", "").parent().unwrap().to_owned();
    let project = std::mem::replace(&mut world.project, elsewhere);
    act(&world, "read", &id, "").fails("no such pane");
    world.project = project;

    assert_has(act(&world, "run", &id, "exit 3").ok().out, "Ended Some(3)");
    assert_eq!((world.read("made"), world.project.join(".envrc").exists()), ("new\n".into(), false));
    assert_has(act(&world, "read", &id, "").ok().out, "cordon ext grant terminal read:project/.env");
    assert_has(world.audited("refusal").join("\n"), ".envrc");
    act(&world, "send", &id, "echo on the host").fails("exited, with status 3");
}

#[test]
fn bubblewrap() {
    its_pane_is_strict_and_outlives_the_daemon(world_with("bubblewrap"));
}

#[test]
fn podman() {
    its_pane_is_strict_and_outlives_the_daemon(world_with("podman"));
}

/// The pane's terminal can't cross to such an engine, so the container makes one of its own.
#[test]
fn remote_podman() {
    let world = World::remote_podman().with_terminals();
    world.install(&guest("terminal"), "panes write:project");
    let id = open(&world, "own");
    let size = "python3 -c 'import os; print(*os.get_terminal_size())'";
    let socket = world.own_socket().display().to_string();
    world.tmux(&["-S", &socket, "resize-window", "-x", "91", "-y", "33"]);
    eventually("it has the pane's size", || act(&world, "run", &id, size).out.contains("Some(0) 91 33"));
    act(&world, "run", &id, "sleep 2; echo new | tee made; false").gives("Outcome::Finished Some(1) new");
    assert_has(act(&world, "run", &id, "exit 3").ok().out, "Ended Some(3)");
    assert_eq!(world.read("made"), "new\n");
}

#[test]
fn closing_or_revoking_ends_a_pane_and_rolls_its_changes_back() {
    let world = world_with("bubblewrap");
    world.install(&guest("terminal"), "");
    act(&world, "open", "", "").fails("cordon ext grant terminal panes");
    for ending in
        ["close", "ext revoke terminal write:project", "ext disable terminal", "ext remove terminal"]
    {
        world.run("ext enable terminal").ok();
        world.run("ext grant terminal panes write:project").ok();
        let id = open(&world, "own");
        act(&world, "run", &id, "trap '' HUP; touch made").ok();
        let [holder] = holders(&world)[..] else { panic!("there should be one pane") };
        if ending == "close" { act(&world, "close", &id, "") } else { world.run(ending) }.ok();
        eventually("the pane has ended", || !is_running(holder));
        assert!(!world.project.join("made").exists(), "{ending}");
    }
}

#[test]
fn limits_hold_and_ended_panes_make_way() {
    let world = world_with("bubblewrap");
    world.install(&guest("terminal"), "panes");
    world.run("ext limit terminal processes=8").ok();
    let ids: Vec<String> = (0..8).map(|number| open(&world, &number.to_string())).collect();
    act(&world, "open", "", "more").fails("8 panes are open");
    act(&world, "send", &ids[2], "for i in $(seq 20); do sleep 99 & done").ok();
    assert_has(act(&world, "wait", &ids[2], "never").ok().out, "Ended Some(137)");
    assert_has(act(&world, "read", &ids[2], "").ok().out, "past its processes limit");
    open(&world, "more");
    act(&world, "list", "", "").gives("0 1 3 4 5 6 7 more");
}
