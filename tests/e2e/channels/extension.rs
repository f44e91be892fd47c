//! The `ui` capability: real components, against a window that is only a socket.

use super::*;

const REFUSED: &str = "the use of the window was refused";

fn window(world: &World, id: &str, state: Value) -> Socket {
    let mut window = Socket::to(world, "ui");
    window.send(json!({ "type": "hello", "client_id": id }));
    window.send(json!({ "type": "state", "state": state }));
    eventually("it is listed", || {
        get(world, "/api/ui/state")["clients"].as_array().unwrap().iter().any(|own| own["state"] == state)
    });
    window
}

/// Makes `ch-2` in another project, and opens a window on each channel. The first has the focus.
fn two_windows(world: &World) -> (Socket, Socket) {
    world.write("../other/a", "");
    world.run("channel new ../other").gives("ch-2");
    let panes = json!([
        { "id": "chat", "panel": "chat" },
        { "id": "host-shell-0", "panel": "host-shell", "status": "running", "busy": true },
    ]);
    let own =
        json!({ "focused": true, "channel_id": "ch-1", "tab": "Chat", "tabs": ["Chat"], "panes": panes });
    (window(world, "a", own), window(world, "b", json!({ "channel_id": "ch-2", "tab": "Private" })))
}

/// Calls a tool while the window answers its one command, and gives that command too.
fn answered(world: &World, window: &mut Socket, tool: &str, input: Value, results: Value) -> (Ran, Value) {
    std::thread::scope(|scope| {
        let call = scope.spawn(|| world.tool(tool, input));
        let command = window.next_of("command");
        window.send(json!({ "type": "result", "id": command["id"], "results": results }));
        (call.join().unwrap(), command)
    })
}

/// The owner's command is the next that the window gets, so none came before it.
#[track_caller]
fn assert_undisturbed(world: &World, window: &mut Socket, id: &str) {
    let steps = json!([{ "op": "close_side" }]);
    let command = json!({ "client_id": id, "steps": steps, "timeout": "1ms" });
    refuses(world, "POST /api/ui/commands", command, 504, "timed out");
    assert_eq!(window.next()["steps"], steps);
}

fn parsed(ran: Ran) -> Value {
    serde_json::from_str(&ran.ok().out).unwrap()
}

#[test]
fn it_sees_and_arranges_its_own_project() {
    let world = world();
    world.install(&guest("window"), "ui");
    world.tool("window_run", json!({ "steps": [{ "op": "restore_pane" }] })).fails("no window is connected");
    let (mut window, _other) = two_windows(&world);

    let seen = parsed(world.tool("window_state", json!({})));
    let (own, other) = (&seen["clients"][0], &seen["clients"][1]);
    assert_eq!((&own["state"]["tab"], &own["state"]["panes"][1]["busy"]), (&json!("Chat"), &json!(true)));
    assert_eq!((&other["client_id"], &other["state"]), (&json!("b"), &Value::Null));

    let steps = json!([{ "op": "add_pane", "panel": "git" }, { "op": "maximize_pane", "pane": "$1" }]);
    let results = json!([
        { "op": "select_channel", "ok": true },
        { "op": "add_pane", "ok": true, "pane": "git" },
        { "op": "maximize_pane", "ok": true, "pane": "git" },
    ]);
    let (ran, command) = answered(&world, &mut window, "window_run", json!({ "steps": steps }), results);
    let sent = json!([
        { "op": "select_channel", "channel_id": "ch-1" },
        { "op": "add_pane", "panel": "git" },
        { "op": "maximize_pane", "pane": "$2" },
    ]);
    assert_eq!((&command["steps"], &command["restricted"]), (&sent, &json!(true)));
    let ran = parsed(ran);
    assert_eq!((&ran["client_id"], &ran["results"][2]["pane"]), (&json!("a"), &json!("git")));

    let results = json!([{ "op": "select_channel", "ok": false, "error": "it was removed" }]);
    let (ran, command) = answered(&world, &mut window, "window_tour", json!({}), results);
    ran.fails("select_channel failed: it was removed");
    let placed = json!({
        "op": "add_pane", "panel": "file-tree", "next_to": "$3", "direction": "vertical", "side": "before",
    });
    assert_eq!((command["steps"].as_array().unwrap().len(), &command["steps"][3]), (12, &placed));
    assert_eq!(command["steps"][8], json!({ "op": "open_file", "path": "a.txt" }));
    assert_eq!(world.audited("refusal"), [""; 0]);
}

#[test]
fn it_is_refused_without_the_grant() {
    let world = world();
    world.install(&guest("window"), "");
    let (mut window, _other) = two_windows(&world);
    let allow = "cordon ext grant window ui";
    world.tool("window_state", json!({})).fails(REFUSED).fails(allow);
    world.tool("window_run", json!({ "steps": [{ "op": "restore_pane" }] })).fails(REFUSED).fails(allow);
    assert_eq!(world.audited("refusal").iter().filter(|entry| entry.contains(allow)).count(), 2);
    assert_undisturbed(&world, &mut window, "a");
}

#[test]
fn no_grant_reaches_a_terminal_a_chat_or_another_project() {
    let world = world();
    world.install(&guest("window"), "ui");
    let (mut window, mut other) = two_windows(&world);
    let refuses = |steps: Value, cause: &str| {
        let before = world.audited("refusal").len();
        world.tool("window_run", json!({ "steps": steps })).fails(REFUSED).fails(cause);
        assert!(world.audited("refusal").len() > before, "{steps}");
    };

    let mut steps = vec![
        json!({ "op": "send_input", "pane": "host-shell-0", "text": "touch typed" }),
        json!({ "op": "read_output", "pane": "host-shell" }),
        json!({ "op": "wait_for", "pane": "docker-shell" }),
        json!({ "op": "send_input", "pane": "chat", "text": "Hello" }),
        json!({ "op": "replace_pane", "pane": "git", "panel": "host-shell" }),
        json!({ "op": "replace_pane", "pane": "host-shell-0", "panel": "git" }),
        json!({ "op": "remove_pane", "pane": "docker-agent-1" }),
        json!({ "op": "maximize_pane", "pane": "chat" }),
        json!({ "op": "show_message", "message_id": 1 }),
        json!({ "op": "open_side", "view": "shell" }),
        json!({ "op": "close_side" }),
    ];
    let panels = ["host-shell", "docker-shell", "docker-agent", "chat", "chat-side"];
    steps.extend(panels.map(|panel| json!({ "op": "add_pane", "panel": panel })));
    for step in steps {
        refuses(json!([{ "op": "restore_pane" }, step]), "can't add, close or touch a terminal or a chat");
    }
    let select = |id: &str| json!({ "op": "select_channel", "channel_id": id });
    for steps in [json!([select("ch-2")]), json!([select("ch-1"), select("ch-2")])] {
        refuses(steps, "`ch-2` is not a channel or thread of this project");
    }

    let long = json!([{ "op": "set_tab", "tab": "x".repeat(256 << 10) }]);
    for (steps, cause) in [(json!([]), "1 to 1000 steps"), (json!([7]), "step 1"), (long, "at most 256KiB")] {
        world.tool("window_run", json!({ "steps": steps })).fails(cause);
    }
    assert_undisturbed(&world, &mut window, "a");
    assert_undisturbed(&world, &mut other, "b");
}

#[test]
fn the_calls_time_limit_cancels_its_command() {
    let world = world();
    world.install(&guest("window"), "ui");
    world.run("ext limit window time=2s").ok();
    let mut window = window(&world, "a", json!({ "channel_id": "ch-1" }));
    world.tool("window_run", json!({ "steps": [{ "op": "restore_pane" }] })).fails("time limit");
    let id = window.next_of("command")["id"].clone();
    assert_eq!(window.next(), json!({ "type": "cancel", "id": id }));
}

/// What `tests/languages/cases.toml` can't show, since a case has no window.
fn a_probe_drives_a_window(language: &str) {
    let world = World::of_author();
    world.copy_probe(language);
    let manifest = world.read("cordon.toml").replace("[capabilities]", "[capabilities]\nui = 'to test'");
    world.write("cordon.toml", &manifest);
    world.run(&format!("ext install {} --yes", world.run("ext build").ok().out)).ok();
    world.run("channel new").gives("ch-1");
    let (mut window, _other) = two_windows(&world);
    let shown = "windows: a=ch-1/Chat[chat,host-shell-0] b";
    world.tool("probe_survey", json!({ "steps": ["state"] })).gives(shown);

    let input = |step: &Value| json!({ "steps": [json!([step]).to_string()] });
    let step = json!({ "op": "add_pane", "panel": "git", "next_to": "é \"😀\"" });
    let selected = json!({ "op": "select_channel", "ok": true });
    for (result, said) in [
        (json!({ "op": "add_pane", "ok": true, "pane": "git" }), "a: select_channel=ok add_pane=git"),
        (
            json!({ "op": "add_pane", "ok": false, "error": "nö pane" }),
            "add_pane failed: nö pane: select_channel=ok add_pane=failed",
        ),
    ] {
        let (ran, command) =
            answered(&world, &mut window, "probe_arrange", input(&step), json!([selected, result]));
        ran.gives(said);
        assert_eq!(command["steps"][1], step);
    }
    let typing = json!({ "op": "send_input", "pane": "host-shell-0", "text": "ls" });
    world.tool("probe_arrange", input(&typing)).fails(REFUSED).fails("a terminal or a chat");

    std::thread::scope(|scope| {
        let call = scope.spawn(|| world.tool("probe_arrange", input(&step)));
        let id = window.next_of("command")["id"].clone();
        window.send(json!({ "type": "step", "id": id, "results": [selected] }));
        window.next_of("go");
        drop(window);
        let said = "the window closed, with 1 of its 2 steps done: select_channel=ok add_pane=failed";
        call.join().unwrap().gives(said);
    });
}

#[test]
fn from_rust() {
    a_probe_drives_a_window("rust");
}

#[test]
fn from_typescript() {
    a_probe_drives_a_window("ts");
}

#[test]
fn from_python() {
    a_probe_drives_a_window("python");
}

#[test]
fn from_c() {
    a_probe_drives_a_window("c");
}
