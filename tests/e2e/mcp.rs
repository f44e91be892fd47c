//! MCP on stdio, at the level of lines. `tests/clients` covers what the official clients do.

use std::fs::File;

use crate::support::mcp::{Mcp, text};
use crate::support::*;

fn modern(mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    params
}

fn is_list_change(message: &Value) -> bool {
    message["method"] == "notifications/tools/list_changed"
}

#[test]
fn a_bad_schema_withholds_only_its_own_tool() {
    let world = World::new();
    let union = json!({ "anyOf": [{ "properties": { "id": { "type": "integer" } }, "required": ["id"] }, { "required": ["url"] }] });
    let referring = json!({ "$ref": "#/$defs/a", "$defs": { "a": { "properties": { "any": true } } } });
    let longest = "n".repeat(49);
    let tools = json!([
        { "name": "union", "schema": union },
        { "name": "referring", "schema": referring },
        { "name": longest },
        { "name": format!("{longest}n") },
        { "name": "scalar", "schema": { "type": "string" } },
        { "name": "garbled", "schema": "{" },
        { "name": "hinted", "hints": { "readOnlyHint": "yes" } },
    ]);
    world.install(&world.scripted("s", tools), "");
    let mut mcp = Mcp::connect(&world);
    let listed = mcp.tools();
    let names: Vec<&str> = listed.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(names[..4], [&format!("s_{longest}"), "s_referring", "s_union", "cordon_scan"]);
    assert_eq!(format!("mcp__cordon__{}", names[0]).len(), 64);
    assert_eq!(listed[1]["inputSchema"]["properties"], json!({ "any": {} }));
    assert_eq!(
        listed[2]["inputSchema"],
        json!({ "type": "object", "properties": { "id": { "type": "integer" } } })
    );
    assert!(
        listed
            .iter()
            .all(|tool| tool["inputSchema"]["type"] == "object" && tool["inputSchema"].get("$ref").is_none())
    );
    assert_eq!(world.json("ext inspect s")["withheld"].as_array().unwrap().len(), 4);

    // The union is no longer listed, and still holds.
    assert_eq!(mcp.call("s_union", json!({}))["isError"], true);
    assert_eq!(text(&mcp.call("s_union", json!({ "id": 1 }))), r#"{"id":1}"#);
}

#[test]
fn a_malformed_result_is_a_tool_error() {
    let world = World::new();
    let cases = [
        (json!([{ "structured": "{" }]), "not JSON"),
        (json!([{ "structured": {} }, { "structured": {} }]), "more than one"),
        (json!([{ "image": [1], "type": "text/html" }]), "not a media type"),
        (json!([{ "kind": "audio", "fields": { "data": "!", "mimeType": "audio/wav" } }]), "not base64"),
    ];
    let mut tools: Vec<_> = cases
        .iter()
        .zip(0..)
        .map(|((content, _), n)| json!({ "name": format!("t{n}"), "content": content }))
        .collect();
    tools.push(json!({ "name": "future", "content": [{ "kind": "hologram", "fields": { "a": 1 } }] }));
    world.install(&world.scripted("s", tools.into()), "");
    for ((_, cause), n) in cases.iter().zip(0..) {
        world.tool(&format!("s_t{n}"), json!({})).fails(cause);
    }
    world.tool("s_future", json!({})).gives(r#"hologram: {"a":1}"#);
}

#[test]
fn only_protocol_is_written_and_notifications_are_never_answered() {
    let world = World::with_probe("");
    let mut mcp = Mcp::connect(&world);
    mcp.notify("notifications/unheard_of", json!({}));
    mcp.notify("notifications/cancelled", json!({ "requestId": 1 }));
    mcp.notify("notifications/cancelled", json!("nonsense"));
    mcp.notify("tools/call", json!({ "name": "probe_act" }));
    assert_eq!(text(&mcp.call("probe_act", json!({ "op": "print", "a": "stray" }))), "done");
    assert_eq!(text(&mcp.call("probe_act", json!({ "op": "stdin" }))), "");
    assert_eq!(mcp.passed, [Value::Null; 0]);
    assert_eq!(world.audited("log"), ["stdout: stray"]);
}

#[test]
fn a_malformed_request_gets_an_error_and_the_connection_lives() {
    let world = World::with_probe("");
    let mut mcp = Mcp::connect(&world);
    let huge = "x".repeat(33 << 20);
    let nested = format!("{}{}", "[".repeat(100_000), "]".repeat(100_000));
    for (line, id, code) in [
        (b"not json".to_vec(), json!(null), -32700),
        (b"\xff\xfe".to_vec(), json!(null), -32700),
        (br#"{"jsonrpc":"2.0","id":"cut","method":"tools/li"#.to_vec(), json!("cut"), -32700),
        (b"[]".to_vec(), json!(null), -32600),
        (b"42".to_vec(), json!(null), -32600),
        (br#"{"id":"old","method":"ping"}"#.to_vec(), json!("old"), -32600),
        (br#"{"jsonrpc":"2.0","id":{},"method":"ping"}"#.to_vec(), json!(null), -32600),
        (br#"{"jsonrpc":"2.0","id":"m","method":"ext/install"}"#.to_vec(), json!("m"), -32601),
        (
            br#"{"jsonrpc":"2.0","id":"p","method":"tools/call","params":{"name":7}}"#.to_vec(),
            json!("p"),
            -32602,
        ),
        (
            br#"{"jsonrpc":"2.0","id":"t","method":"tools/call","params":{"name":"nothing"}}"#.to_vec(),
            json!("t"),
            -32602,
        ),
        (
            format!(r#"{{"jsonrpc":"2.0","id":"deep","method":"tools/call","params":{nested}}}"#).into(),
            json!("deep"),
            -32700,
        ),
        (
            format!(r#"{{"jsonrpc":"2.0","id":"first","method":"tools/call","params":"{huge}"}}"#).into(),
            json!("first"),
            -32600,
        ),
        (
            format!(r#"{{"method":"tools/call","params":"{huge}","jsonrpc":"2.0","id":"last"}}"#).into(),
            json!("last"),
            -32600,
        ),
    ] {
        mcp.write([&line[..], b"\r\n\n"].concat());
        let reply = mcp.wait(|_| true);
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)), "{reply}");
        assert_eq!(text(&mcp.call("probe_act", json!({ "op": "echo", "a": "alive" }))), "alive");
    }
}

#[test]
fn progress_comes_in_order_before_the_result_and_cannot_flood() {
    let world = World::with_probe("");
    let mut mcp = Mcp::connect(&world);
    let mut reports = |count: u32| {
        let arguments = json!({ "op": "progress", "a": "working", "n": count });
        mcp.request(
            "tools/call",
            json!({ "name": "probe_act", "arguments": arguments, "_meta": { "progressToken": "p" } }),
        );
        std::mem::take(&mut mcp.passed)
            .into_iter()
            .map(|report| report["params"]["progress"].as_f64().unwrap())
            .collect::<Vec<_>>()
    };
    assert_eq!(reports(3), [1.0, 2.0, 3.0]);
    let many = reports(20_000);
    assert!(many.len() < 2000 && many.is_sorted() && many.last() == Some(&20_000.0), "{many:?}");
}

#[test]
fn a_call_stops_when_it_is_cancelled_or_its_caller_is_gone() {
    let world = World::with_probe("write:project");
    world.run("ext limit probe time=1h").ok();
    for (file, how) in [("a", "cancel"), ("b", "kill"), ("c", "close")] {
        let mut mcp = Mcp::connect(&world);
        let id =
            mcp.send("tools/call", json!({ "name": "probe_act", "arguments": { "op": "tick", "a": file } }));
        eventually("the guest runs", || world.project.join(file).exists());
        match how {
            "cancel" => mcp.notify("notifications/cancelled", json!({ "requestId": id })),
            "kill" => mcp.process.kill().unwrap(),
            _ => drop(mcp.process.stdin.take()),
        }
        eventually("the guest has stopped, and is rolled back", || !world.has(file));
    }
    eventually("each is in the audit log", || world.audited("call") == ["cancelled"; 3]);
}

#[test]
fn it_answers_what_it_was_sent_and_ends_with_its_input() {
    let world = World::with_probe("");
    let call = json!({ "name": "probe_act", "arguments": { "op": "repeat", "a": "x", "n": 1 << 20 } });
    let request =
        json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": modern(call) }).to_string();
    let check = |output: &str| {
        assert_eq!(text(&serde_json::from_str::<Value>(output).unwrap()["result"]).len(), 1 << 20)
    };
    check(&world.run_with("mcp serve", &request).ok().out);

    let (input, output) = (world.write("in", &request), world.project.join("out"));
    let status = world
        .command(&["mcp"])
        .stdin(File::open(input).unwrap())
        .stdout(File::create(&output).unwrap())
        .status();
    assert!(status.unwrap().success());
    check(&world.read(output));
}

#[test]
fn a_connection_outlives_the_daemon() {
    let world = World::with_probe("");
    world.run("ext limit probe time=1h").ok();
    let (mut old, mut new) = (Mcp::connect(&world), Mcp::start(&world));
    let subscription =
        new.send("subscriptions/listen", modern(json!({ "notifications": { "toolsListChanged": true } })));
    new.wait(|message| message["method"] == "notifications/subscriptions/acknowledged");

    let unfinished = old.begin(json!({ "op": "loop" }));
    kill(world.daemon());
    assert_has(old.reply(unfinished)["error"]["message"].as_str().unwrap(), "may or may not have run");
    assert_eq!(text(&old.call("probe_act", json!({ "op": "echo", "a": "again" }))), "again");
    old.wait(is_list_change);
    new.wait(is_list_change);

    // More than a pipe holds, so the daemon has read its start.
    old.write(format!(
        r#"{{"jsonrpc":"2.0","id":"long","method":"ping","params":{{"x":"{}"#,
        "x".repeat(1 << 20)
    ));
    kill(world.daemon());
    old.write("\"}}\n");
    assert_has(
        old.wait(|message| message["id"] == "long")["error"]["message"].as_str().unwrap(),
        "send it again",
    );
    old.wait(is_list_change);
    new.wait(is_list_change);

    let unfinished = old.begin(json!({ "op": "loop" }));
    old.write(r#"{"jsonrpc":"2.0","id":"split","#);
    world.run("daemon stop").ok();
    assert_has(text(&old.reply(unfinished)["result"]), "closing");
    assert_eq!(world.json("daemon status")["running"], false, "an idle connection doesn't restart it");
    old.write("\"method\":\"ping\"}\n");
    assert_eq!(old.wait(|message| message["id"] == "split")["result"], json!({}));
    old.wait(is_list_change);
    new.wait(is_list_change);

    world.install(&guest("echo"), "");
    old.wait(is_list_change);
    assert_eq!(
        new.wait(is_list_change)["params"]["_meta"]["io.modelcontextprotocol/subscriptionId"],
        subscription
    );
    assert_eq!(new.request("tools/list", modern(json!({})))["result"]["tools"][0]["name"], "echo_echo");
}

#[test]
fn no_tool_installs_or_grants() {
    let world = World::new();
    let listed = Mcp::connect(&world).tools();
    let names: Vec<_> = listed.iter().map(|tool| tool["name"].as_str().unwrap()).collect();
    assert_eq!(
        names.join(" "),
        "cordon_scan inference memory_search \
         tmux_panes tmux_prepare tmux_execute tmux_operation_status tmux_interactions tmux_wait ui_state ui_run"
    );
}
