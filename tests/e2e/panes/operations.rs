//! Discover, reserve, execute and status.

use std::process::Command;

use super::*;

#[test]
fn a_shell_script_reads_sends_and_recovers() {
    let world = world();
    world.pane("Tests", BASH);
    let script = r#"set -e
cordon automation panes --json > panes.json
target='(.panes[] | select(.title == "Tests") | .endpoint)'
jq "{kind: \"read\", target: $target}" panes.json | cordon automation read --json
jq "{kind: \"send\", target: $target, text: \"echo one >> log\", enter: true}" panes.json | cordon automation send --json
jq "{kind: \"send\", target: $target, text: \"echo two >> log\", enter: true}" panes.json > intent.json
cordon automation reserve --json < intent.json > reservation.json
jq '{version:1,handle,intent}' reservation.json > execution.json
cordon automation status $(jq -r '.handle[]' reservation.json) --json
cordon automation execute --json < execution.json
cordon automation execute --json < reservation.json
cordon automation status $(jq -r '.handle[]' reservation.json) --json
cordon send Tests --wait true"#;
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("PATH={}:$PATH\n{script}", world.program.parent().unwrap().display())]);
    shell.env_clear().envs(world.env.clone()).current_dir(&world.project);
    let printed: Vec<Value> =
        Ran::of(shell, "").ok().out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let (handle, result) = (&printed[2]["handle"], json!({ "kind": "send", "submitted": true }));
    assert_eq!(printed[0]["read"]["availability"], "available");
    assert_eq!(printed[2], json!({ "version": 1, "handle": handle, "status": "reserved" }));
    assert_eq!(printed[3], json!({ "version": 1, "handle": handle, "result": result }));
    assert_eq!(printed[4], printed[3]);
    assert_eq!(
        printed[5],
        json!({ "version": 1, "handle": handle, "status": "completed", "result": result })
    );
    eventually("both have run", || world.project.join("log").exists() && world.read("log") == "one\ntwo\n");
}

#[test]
fn a_read_is_given_once_and_long_history_is_cut() {
    let world = world();
    let target = world.pane(
        "long",
        r"printf '\033[31mred\033[0m\n'; read go; seq -f 'ééééééééééééééééééééé %g' 3000; exec cat",
    );
    eventually("it has printed", || world.screen("long").contains("red"));
    let mut api = Api::of(&world);
    let execution = api.reserve(&read(&target));
    let (first, again) = (api.post("execute", execution.clone()).1, api.post("execute", execution).1);
    assert_has(first["read"]["text"].as_str().unwrap(), "\x1b[31mred");
    let size = first["read"]["text"].as_str().unwrap().len();
    assert_eq!(
        first["result"],
        json!({ "kind": "read", "capturedBytes": size, "returnedBytes": size, "truncated": false })
    );
    assert_eq!(
        (&again["result"], &again["read"]),
        (&first["result"], &json!({ "availability": "replay-unavailable", "text": null }))
    );
    assert_eq!(api.connection.last_reply.as_ref().unwrap().header("cache-control"), Some("no-store"));

    world.run("send long go --match 3000").ok();
    let long = api.run(&read(&target));
    let text = long["read"]["text"].as_str().unwrap();
    assert!(text.trim_end().ends_with("é 3000") && (16_383..=16_384).contains(&text.len()));
    assert_eq!(
        long["result"],
        json!({ "kind": "read", "capturedBytes": 65_536, "returnedBytes": text.len(), "truncated": true })
    );
}

#[test]
fn bad_requests_get_their_codes_and_type_nothing() {
    let world = world();
    let (target, other) = (world.recorder("in", "stty raw"), world.pane("other", "cat"));
    let mut api = Api::of(&world);
    let changed = |mut value: Value, pointer: &str, to: Value| {
        *value.pointer_mut(pointer).unwrap() = to;
        value
    };
    let (good, stranger) = (send(&target, "x", false), json!("8d1f6a3e-0c1b-4b7e-9d55-2f1f3c9a7b10"));
    for (intent, expected) in [
        (send(&target, "a\0b", true), refused(400, "invalid-request")),
        (send(&target, "", true), refused(400, "invalid-request")),
        (send(&target, &"é".repeat(8193), true), refused(400, "invalid-request")),
        (send(&target, &"a".repeat(200_000), true), refused(400, "invalid-request")),
        (send(&target, "a\n\x1b[201~b", true), refused(400, "invalid-request")),
        (json!({ "kind": "read", "target": target }), refused(400, "invalid-request")),
        (
            json!({ "kind": "send", "target": target, "source": null, "text": "x" }),
            refused(400, "invalid-request"),
        ),
        (
            json!({ "kind": "read", "target": target, "source": null, "more": 1 }),
            refused(400, "invalid-request"),
        ),
        (changed(good.clone(), "/target/paneLifetimeId", stranger.clone()), refused(409, "invalid-target")),
        (changed(good.clone(), "/target/environmentId", stranger.clone()), refused(409, "invalid-target")),
        (
            changed(good.clone(), "/target/serverScope/generation", stranger.clone()),
            refused(409, "invalid-target"),
        ),
        (changed(good.clone(), "/target/workspaceName", json!("other")), refused(409, "invalid-target")),
        (
            changed(good.clone(), "/target/workspaceName", json!("w".repeat(161))),
            refused(409, "invalid-target"),
        ),
        (changed(good.clone(), "/source", other.clone()), refused(409, "invalid-source")),
    ] {
        assert_eq!(
            api.post("reserve", json!({ "version": 1, "intent": intent })),
            expected,
            "{:.300}",
            intent.to_string()
        );
    }
    let execution = api.reserve(&good);
    let mut from_cli = execution.clone();
    from_cli["origin"] = json!("cli");
    for wrong in [
        changed(execution.clone(), "/intent/text", json!("y")),
        changed(execution.clone(), "/intent/target", other),
        changed(execution.clone(), "/handle/generation", stranger.clone()),
        changed(execution.clone(), "/handle/operationId", stranger.clone()),
        from_cli,
    ] {
        assert_eq!(api.post("execute", wrong), refused(409, "operation-unavailable"));
    }
    assert_eq!(
        api.status(&json!({ "generation": stranger, "operationId": stranger }))["status"],
        "outcome-unknown"
    );
    assert_eq!(api.post("execute", execution).0, 200);
    world.recorded("in", "x");

    let failure = world.automate("send", &send(&target, "a\0", true));
    assert_eq!(
        failure,
        json!({ "error": "the text holds a NUL, which can't be typed", "code": "invalid-request", "handle": null })
    );
    world.run("automation send").fails("give an intent");
    api.headers = vec!["authorization: Bearer wrong".into()];
    assert_eq!(api.get("panes"), refused(401, "owner-required"));
}

#[test]
fn an_endpoint_lasts_as_long_as_its_pane_and_names_why_it_ended() {
    let world = world();
    let first = world.recorder("first", "stty raw");
    let [respawned, killed, exited] =
        ["respawned", "killed", "exited"].map(|name| world.pane(name, "read line; exit 7"));
    let cause = |target: &Value| {
        let failure = world.automate("send", &send(target, "lost", true));
        assert_eq!(failure["code"], "invalid-target");
        failure["error"].as_str().unwrap().to_owned()
    };
    world.tmux(&["rename-session", "-t", "first", "renamed"]);
    world.endpoint("first");
    world.automate("send", &send(&first, "a", false));
    world.recorded("first", "a");

    world.tmux(&["respawn-pane", "-k", "-t", "respawned:", "cat", ";", "kill-session", "-t", "killed"]);
    assert_has(cause(&respawned), "another program was started");
    assert_has(cause(&killed), "the pane is gone");
    world.tmux(&["set-option", "-g", "remain-on-exit", "on"]);
    world.run("send exited go --wait").fails("exited, with status 7");
    assert_has(cause(&exited), "exited, with status 7");
    assert_has(world.automate("read", &read(&exited))["read"]["text"].as_str().unwrap(), "dead");

    // The new server's first pane has the same number.
    let pid = world.tmux(&["display-message", "-p", "#{pid}"]).parse().unwrap();
    world.tmux(&["kill-server"]);
    eventually("the server has ended", || !is_running(pid));
    assert_has(cause(&first), "server is gone");
    let second = world.recorder("second", "stty raw");
    assert_eq!(second["serverScope"]["serverId"], first["serverScope"]["serverId"]);
    assert_has(cause(&first), "server is gone");
    world.automate("send", &send(&second, "b", false));
    world.recorded("second", "b");
}

#[test]
fn a_busy_spell_fills_nothing_and_no_text_is_stored() {
    let world = world();
    let target = world.pane("shell", BASH);
    let mut api = Api::of(&world);
    let first = api.run(&send(&target, "echo typed-$((6*7))-secret", true));
    assert_eq!(api.post("wait", json!({ "handle": first["handle"] })).1["output"], "typed-42-secret\n");
    (0..1000).for_each(|_| drop(api.run(&read(&target))));
    world.run("daemon stop").ok();
    assert_eq!(Api::of(&world).status(&first["handle"])["status"], "completed");
    assert_has(&world.audited("pane")[0], "typed 26 bytes and Enter into pane.");

    let mut search = Command::new("grep");
    search.args(["-rlD", "skip", "--", "-secret"]).arg(&world.user);
    assert_eq!(Ran::of(search, "").out, "");
    assert_eq!(world.tmux(&["list-buffers"]), "");
}
