//! Workspace panes.

use super::*;
use crate::support::web::{Server, response};

pub fn world_with(backend: &str) -> World {
    World::with_backend(backend).with_terminals()
}

fn inside(world: &World, command: &str) -> Ran {
    world.cordon(&["send", "box", "--wait", "--", command])
}

fn a_workspace_holds_the_project_alone_and_outlives_the_daemon(world: World) {
    let server = Server::plain(|_| response(200, "", "served"));
    let fetch = |url: &str| {
        format!(
            "python3 -c \"import urllib.request as r; print(r.urlopen('{url}').read().decode())\" 2>&1 | tail -1"
        )
    };
    world.write("../private.txt", "outside");
    world.run(&format!("automation open --title box --grant net-private:{}", server.address)).ok();
    let target = world.endpoint("box");
    inside(&world, "echo made > made; kept=value; cat ../private.txt 2>/dev/null; echo \"[$TMUX]\"")
        .gives("[]");
    assert_eq!(world.read("made"), "made\n");
    assert_has(inside(&world, &fetch(world.json("daemon status")["url"].as_str().unwrap())).out, "403");
    world.run("send box sleep 999").ok();
    eventually("it runs", || world.json("send box --no-enter x")["busyStatus"] == "busy");
    world.cordon(&["send", "box", "--no-enter", "--match", "[$#] $", "\x03"]).ok();

    kill(world.daemon());
    assert_eq!(world.endpoint("box"), target);
    inside(&world, "echo $kept").gives("value");
    inside(&world, &fetch(&server.url)).gives("served");

    assert_has(inside(&world, "exit 5").err, "exited, with status 5");
    world.run("send box echo on the host").fails("exited, with status 5");
    let own = world.own_socket().display().to_string();
    world.tmux(&["-S", &own, "respawn-pane", "-t", "%0"]);
    eventually("it has refused", || {
        world.tmux(&["-S", &own, "capture-pane", "-p", "-S-", "-t", "%0"]).contains("container has ended")
    });
    assert_eq!(world.automate("read", &read(&target))["code"], "invalid-target");
}

#[test]
fn bubblewrap() {
    a_workspace_holds_the_project_alone_and_outlives_the_daemon(world_with("bubblewrap"));
}

#[test]
fn podman() {
    a_workspace_holds_the_project_alone_and_outlives_the_daemon(world_with("podman"));
}

#[test]
fn the_next_daemon_deletes_a_closed_panes_folder() {
    let world = world_with("bubblewrap");
    let folders = || Vec::from_iter(std::fs::read_dir(world.state().join("panes")).unwrap().flatten());
    world.run("automation open --title closed").ok();
    let closed = folders()[0].path();
    world.run("automation open --title box").ok();
    world.run("automation close closed").ok();
    kill(world.daemon());
    eventually("its process has ended", || !closed.join("containers").exists());
    inside(&world, "echo open").gives("open");
    assert_eq!((closed.exists(), folders().len()), (false, 1));
}

#[test]
fn a_shell_is_open_once_it_shows_its_prompt() {
    let world = world_with("bubblewrap");
    world.run("automation open --title first").ok();
    for start_up in ["sleep 3", "printf Loading; read -t 3; echo"] {
        world.cordon(&["send", "first", "--wait", "--", &format!("echo '{start_up}' > ~/.bashrc")]).ok();
        world.run("automation open --title box").ok();
        assert_eq!(inside(&world, "(exit 4)").code, 4, "{start_up}");
        world.run("automation close box").ok();
    }
}

#[test]
fn commits_reach_the_host_and_settings_and_hooks_do_not() {
    for checkout in ["app", "fix"] {
        let mut world = world_with("bubblewrap");
        world.write("../.gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n");
        for line in [
            "init -b main",
            "commit --allow-empty -m first",
            "worktree add ../fix",
            "pack-refs --all",
            "remote add origin https://ada:hunter2@example.com/app",
        ] {
            world.git(line);
        }
        world.git("config core.hooksPath .husky/_");
        world.write(".git/info/exclude", ".husky\n");
        let (git, config) = (world.project.join(".git"), world.read(".git/config"));
        world.project = world.user.join(checkout);
        let on_host = |line: &str| {
            let mut command = std::process::Command::new("git");
            command.args(line.split(' ')).env("HOME", &world.user).current_dir(&world.project);
            Ran::of(command, "").ok().out
        };
        world.run("automation open --title box").ok();
        inside(&world, "git remote get-url origin").gives("https://example.com/app");
        inside(
            &world,
            "git switch -qc topic && echo a > a && git add a && git commit -qm second && git gc -q",
        )
        .ok();
        eventually("the host has the commit", || {
            on_host("log --format=%s:%an") == "second:Ada\nfirst:t\n" && on_host("status -sb") == "## topic\n"
        });
        world.write("b", "b");
        on_host("add b");
        on_host("commit -m third");
        eventually("the container has the host's", || {
            inside(&world, "git status -s; git log -1 --format=%s | cat").out.trim() == "third"
        });

        world.write("b", "stashed");
        on_host("stash -q");
        eventually("the container has the stash", || {
            inside(&world, "git stash list | wc -l").out.trim() == "1"
        });
        inside(&world, "echo own > a && git stash -q && git stash pop -q && git checkout -q a").ok();
        eventually("the host's stash is as it was", || on_host("stash list").lines().count() == 1);
        assert_eq!(
            inside(&world, "mv .husky .old || touch .husky/_/pre-commit || touch .husky/pre-commit").code,
            1
        );

        let plant = "g=$(git rev-parse --git-dir); git config core.fsmonitor evil; mkdir $g/hooks; echo evil > $g/hooks/pre-commit; \
                     echo /tmp > $g/commondir; echo evil > $g/HEAD; ln -sf ~/../../etc/passwd $g/index; mv .git .old; echo 'gitdir: x' > .git";
        inside(&world, plant);
        assert_has(inside(&world, "exit 0").err, "exited");
        assert_eq!((world.read(git.join("config")), on_host("status -sb")), (config, "## topic\n".into()));
        assert!(!git.join("hooks/pre-commit").exists() && !git.join("commondir").exists());
    }
}

#[test]
fn an_agent_in_a_workspace_gets_its_projects_tools_and_no_host_pane() {
    let mut world = world_with("bubblewrap");
    let host = world.pane("host", BASH);
    world.install(&guest("echo"), "");
    world.run("automation servers add").ok();
    world.run("automation open --title box").ok();
    let (own, app) = (world.endpoint("box"), world.project.clone());
    world.project = world.write("../other/file", "").parent().unwrap().canonicalize().unwrap();
    world.run("automation open --title other").ok();
    assert_eq!(world.as_agent("prepare", json!({ "intent": read(&own) }))["error"], "invalid-target");
    world.project = app;
    world.run("daemon stop").ok();

    inside(&world, r#"echo '{"message": "hi"}' | cordon tool echo_echo 2>/dev/null"#).gives("Echo: hi");
    let found: Value =
        serde_json::from_str(&inside(&world, "cordon tool tmux_panes 2>/dev/null").ok().out).unwrap();
    assert_eq!((found["panes"].as_array().unwrap().len(), &found["source"]), (1, &own));
    for target in [host, world.endpoint("other")] {
        let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": "tmux_prepare", "arguments": { "intent": read(&target) } } });
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "test", "version": "1" } });
        world.write(
            "calls",
            &format!(
                "{}\n{call}\n",
                json!({ "jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello })
            ),
        );
        assert_has(inside(&world, "cordon mcp < calls").ok().out, "invalid-target");
    }
    let owner = world.run("token").ok().out;
    let try_owner = format!(
        "mkdir -p /tmp/h/.cordon-state; cd /tmp/h/.cordon-state; ln -s $CORDON_HOME/.cordon-state/daemon.sock; echo {} > owner.token",
        owner.trim()
    );
    assert_has(
        inside(&world, &format!("{try_owner}; CORDON_HOME=/tmp/h cordon ext list")).out,
        "this needs a token",
    );

    world.run("automation close host").fails("that is a host pane");
    world.run("automation close box").ok();
    world.run("send box true").fails("no pane is called");
}

#[test]
fn a_workspace_that_would_expose_the_machine_is_refused() {
    let mut world = world_with("bubblewrap");
    world.write("../.ssh/key", "");
    for (grant, cause) in [
        ("read:~", "is protected"),
        ("read:~/.ssh/key", "is protected"),
        ("write:/usr", "is protected"),
        ("kv", "can't have `kv`"),
        ("read:~/none", "nothing that exists"),
    ] {
        world.run(&format!("automation open --grant {grant}")).fails(cause);
    }
    world.git("init ../private");
    world.write(".git", "gitdir: ../private/.git");
    world.run("automation open").fails("doesn't have this folder as a worktree");
    std::fs::remove_file(world.project.join(".git")).unwrap();
    world.write(
        "../.config/cordon/config.json",
        r#"{"container": {"backend": "podman", "image": "no-such-image"}}"#,
    );
    world.run("automation open").fails("no container can be started");
    assert_eq!(world.json("automation panes")["panes"], json!([]));
    world.project = world.user.clone();
    world.run("automation open").fails("needs a project");
}
