//! The bridge's wire, its tools and its own checks, against a window that is only a socket.

use super::*;
use crate::support::mcp::{self, Mcp};

fn window(world: &World, id: &str, state: Value) -> Socket {
    let protocols = format!("loop, loop.token.{}", world.run("token").ok().out.trim());
    let mut window = Socket::with(world, "ui", &protocols).unwrap();
    window.send(json!({ "type": "hello", "client_id": id }));
    window.0.send(Message::text("{not JSON")).unwrap();
    window.send(json!({ "type": "state", "state": state }));
    eventually("it is listed", || {
        get(world, "/api/ui/state")["clients"].as_array().unwrap().iter().any(|own| own["state"] == state)
    });
    window
}

#[test]
fn an_agents_steps_are_typed_and_run_in_its_own_channel() {
    let world = world();
    world.write("../other/a", "");
    world.run("channel new ../other").gives("ch-2");
    let mut agent = Mcp::connect(&world);
    let mut refusal = |steps: Value| {
        mcp::text(&agent.call("ui_run", json!({ "steps": steps, "client_id": "", "timeout": "" })))
    };
    assert_has(refusal(json!([{ "op": "restore_pane" }])), "no window is connected");
    let mut window = window(&world, "a", json!({ "focused": true, "channel_id": "ch-2", "tab": "Private" }));
    assert_has(refusal(json!([{ "op": "add_pane", "panel": "terminal" }])), "step 1: unknown variant");
    assert_has(
        refusal(json!([{ "op": "select_channel", "channel_id": "ch-2" }])),
        "not a channel or thread of this project",
    );
    assert_has(refusal(json!([{ "op": "read_output", "pane": "host-shell" }])), "never a host shell");
    let seen: Value = serde_json::from_str(&mcp::text(&agent.call("ui_state", json!({})))).unwrap();
    assert_eq!((&seen["clients"][0]["client_id"], seen["clients"][0].get("state")), (&json!("a"), None));

    let steps = json!([{ "op": "add_pane", "panel": "git", "tab": "" }, { "op": "maximize_pane", "pane": "$1", "panel": "" }]);
    let call = agent.send("tools/call", json!({ "name": "ui_run", "arguments": { "steps": steps } }));
    let command = window.next();
    assert_eq!(
        command["steps"],
        json!([{ "op": "select_channel", "channel_id": "ch-1" }, { "op": "add_pane", "panel": "git" }, { "op": "maximize_pane", "pane": "$2" }])
    );
    let results = json!([{ "op": "select_channel", "ok": true }, { "op": "add_pane", "ok": false, "error": "it has one" }]);
    window.send(json!({ "type": "result", "id": command["id"], "results": results }));
    let reply = agent.reply(call);
    assert_eq!(reply["result"]["isError"], true);
    assert_eq!(mcp::text(&reply["result"]), json!({ "client_id": "a", "results": results }).to_string());
    assert_eq!(world.audited("refusal").len(), 2);
}

#[test]
fn a_window_cannot_turn_a_step_on_a_host_shell_or_another_project() {
    let world = world();
    world.write("../other/a", "");
    world.run("channel new ../other").gives("ch-2");
    done(&world, "PUT ~/panes/host-shell-0", json!({}));
    let (mut window, mut agent) =
        (window(&world, "a", json!({ "channel_id": "ch-1" })), Mcp::connect(&world));
    let steps = json!([{ "op": "send_input", "pane": "docker-shell", "text": "touch typed" }]);
    let call = agent.send("tools/call", json!({ "name": "ui_run", "arguments": { "steps": steps } }));
    let id = window.next()["id"].clone();
    for (step, channel, pane, cause) in [
        (1, "ch-1", "host-shell-0", "never a host shell"),
        (1, "ch-2", "chat", "reach"),
        (0, "ch-1", "chat", "run that step itself"),
    ] {
        window
            .send(json!({ "type": "delegate", "id": id, "step": step, "channel_id": channel, "pane": pane }));
        assert_has(window.next_of("done")["result"]["error"].as_str().unwrap(), cause);
    }
    agent.notify("notifications/cancelled", json!({ "requestId": call }));
    assert_eq!(window.next(), json!({ "type": "cancel", "id": id }));
}

#[test]
fn statuses_and_their_plain_causes() {
    let world = world();
    let run = |body: Value, status, cause| refuses(&world, "POST /api/ui/commands", body, status, cause);
    let steps = json!([{ "op": "restore_pane" }, { "op": "close_side" }]);
    run(json!({ "steps": steps }), 404, "cordon open");
    let mut first = window(&world, "a", json!({ "focused": true, "channel_id": "" }));
    for wrong in [
        json!({}),
        json!({ "steps": {} }),
        json!({ "steps": [1] }),
        json!({ "steps": [{}] }),
        json!({ "steps": steps, "timeout": "11m" }),
    ] {
        let (status, said) = ask(&world, "POST /api/ui/commands", wrong);
        assert!(status == 400 && said.is_string(), "{said}");
    }
    run(json!({ "steps": steps, "client_id": "b" }), 404, "the windows are a");
    refuses(&world, "GET /api/ui/state?after=soon", json!({}), 400, "after");

    run(json!({ "steps": steps, "timeout": "50ms" }), 504, "0 of its 2 steps");
    let id = first.next()["id"].clone();
    first.send(json!({ "type": "step", "id": id, "results": [] }));
    assert_eq!([first.next(), first.next()], [(); 2].map(|()| json!({ "type": "cancel", "id": id })));

    std::thread::scope(|scope| {
        scope.spawn(|| run(json!({ "steps": steps }), 502, "1 of its 2 steps"));
        let id = first.next()["id"].clone();
        first.send(json!({ "type": "step", "id": id, "results": [{ "op": "restore_pane", "ok": true }] }));
        first.next_of("go");
        let mut reloaded = Socket::to(&world, "ui");
        reloaded.send(json!({ "type": "hello", "client_id": "a" }));
        assert!(first.0.read().is_err());
        assert_eq!(get(&world, "/api/ui/state")["clients"][0]["state"]["focused"], true);
    });
}

/// Runs steps on the pane `docker-shell-0` as a window would, and gives their results.
fn in_shell(world: &World, steps: Value) -> Vec<Value> {
    done(world, "PUT ~/panes/docker-shell-0", json!({}));
    let (mut window, mut agent) = (window(world, "a", json!({ "channel_id": "ch-1" })), Mcp::connect(world));
    let mut steps = steps.as_array().unwrap().clone();
    steps.iter_mut().for_each(|step| step["pane"] = "docker-shell".into());
    agent.send("tools/call", json!({ "name": "ui_run", "arguments": { "steps": steps } }));
    let id = window.next()["id"].clone();
    let delegate = |step| {
        window.send(json!({ "type": "delegate", "id": id, "step": step, "channel_id": "ch-1", "pane": "docker-shell-0" }));
        window.next_of("done")["result"].take()
    };
    (1..=steps.len()).map(delegate).collect()
}

#[test]
fn neither_an_earlier_echo_nor_a_redrawing_ends_a_wait() {
    let (send, wait) = (
        |text| json!({ "op": "send_input", "text": text }),
        |pattern| json!({ "op": "wait_for", "match": pattern }),
    );
    let world = world();
    world.write("draw", r"printf '\033[?1049hold FAIL\n'; read -r _; printf '\033[H\033[2Jold FAIL\n'; sleep 1; echo new FAIL; read -r _");
    let steps = json!([
        send("echo re$?dy"),
        wait("re0dy"),
        send("sleep 1"),
        send("true FAIL"),
        send("sleep 1; echo real F''AIL"),
        wait("FAIL"),
        send("sh draw"),
        wait("old"),
        send("r"),
        wait("FAIL"),
    ]);
    let results = in_shell(&world, steps);
    assert_has(results[5]["output"].as_str().unwrap(), "\nreal FAIL");
    assert_has(results[9]["output"].as_str().unwrap(), "new FAIL");
}

#[test]
fn a_commands_outputs_fit_in_the_windows_frame() {
    let mut steps = vec![
        json!({ "op": "send_input", "text": "seq -f %075g 2000" }),
        json!({ "op": "wait_for", "match": "02000" }),
    ];
    steps.extend(vec![json!({ "op": "read_output", "lines": 2000 }); 25]);
    let results = in_shell(&world(), steps.into());
    assert_eq!(results[2]["ok"], true);
    assert_has(results[26]["error"].as_str().unwrap(), "3MiB in all");
}
