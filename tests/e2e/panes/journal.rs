//! Receipts, cursors and gaps.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use super::*;

fn batch(api: &mut Api, target: &Value, cursor: &Value) -> Value {
    let resume = json!({ "server": target["serverScope"], "cursor": cursor });
    api.post("interactions", json!({ "resume": resume, "waitMs": 30_000 })).1["batch"].take()
}

#[test]
fn a_send_leaves_receipts_with_its_sender_and_without_its_text() {
    let mut world = world();
    let [own, target] = ["own", "target"].map(|name| world.pane(name, "exec cat"));
    world.set(
        "TMUX",
        format!(
            "{},{},0",
            world.default_socket().display(),
            world.tmux(&["display-message", "-p", "#{pid}"])
        ),
    );
    world.set("TMUX_PANE", "%0");
    let id = world.json("send target héllo")["handle"]["operationId"].take();

    let cursor = std::fs::File::open(
        world.write("cursor", &json!({ "server": target["serverScope"], "cursor": 0 }).to_string()),
    )
    .unwrap();
    let mut events = world
        .command(&["automation", "events"])
        .stdin(cursor)
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let line = BufReader::new(events.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    world.tmux(&["kill-server"]);
    assert_eq!(events.wait().unwrap().code(), Some(1));
    let batch: Value = serde_json::from_str(&line).unwrap();
    let (accepted, observed, kind) = (&batch["receipts"][0], &batch["receipts"][1], "workspace.pane.send");
    assert_eq!(
        (&batch["type"], &batch["after"], &batch["cursor"], &batch["gap"]),
        (&json!("batch"), &json!(0), &json!(2), &Value::Null)
    );
    assert_eq!(
        (&accepted["phase"], &accepted["proof"], &accepted["evidence"]["observation"]["kind"]),
        (&json!("accepted"), &Value::Null, &json!("admission"))
    );
    let (at, binding, pane) =
        (&observed["at"], &observed["evidence"]["actor"]["bindingId"], &target["semanticPaneId"]);
    let expected = json!({
        "type": "interaction.receipt", "sequence": 2, "operationId": id, "workspaceName": "target", "at": at, "origin": "cli",
        "operationKind": kind, "phase": "observed", "target": { "kind": "pane", "semanticPaneId": pane },
        "sourceSemanticPaneId": own["semanticPaneId"],
        "summary": { "operationKind": kind, "characterCount": 5, "byteCount": 6, "submitted": true },
        "proof": { "operationKind": kind, "observed": true, "semanticPaneId": pane },
        "resourceRevision": null,
        "evidence": {
            "schemaVersion": 1, "interactionId": id, "revision": 1, "endpoints": { "destination": target, "source": own },
            "actor": { "kind": "cooperative", "bindingId": binding, "agentRunId": null },
            "observation": { "kind": "cooperative-completion", "operationId": id, "verification": "daemon-input-enqueue" },
            "effect": { "kind": "input-enqueued" }, "occurredAt": at, "timeBasis": "daemon", "receivedAt": at,
        },
    });
    assert_eq!(*observed, expected);
}

#[test]
fn raw_commands_are_seen_with_no_sender_and_cordons_own_are_not() {
    let world = world();
    let (target, mut api) = (world.pane("pane", "exec cat"), Api::of(&world));
    api.run(&send(&target, "own", true));
    api.run(&read(&target));
    world.tmux(&[
        "copy-mode",
        ";",
        "send-keys",
        "-X",
        "cancel",
        ";",
        "send-keys",
        "raw",
        ";",
        "capture-pane",
        "-p",
    ]);
    eventually("both are seen", || batch(&mut api, &target, &json!(4))["receipts"][1].is_object());
    let seen = batch(&mut api, &target, &json!(4));
    let brief = |receipt: &Value| {
        json!([
            receipt["origin"],
            receipt["evidence"]["observation"],
            receipt["evidence"]["actor"],
            receipt["evidence"]["effect"]["kind"]
        ])
    };
    let expected = ["send-keys", "capture-pane"]
        .map(|command| json!(["external", { "kind": "stock-hook", "command": command }, { "kind": "unknown", "reason": "stock-hook" }, "unknown"]));
    assert_eq!(seen["receipts"].as_array().unwrap().iter().map(brief).collect::<Vec<_>>(), expected);

    // As a reload of the user's settings does.
    world.tmux(&["set-hook", "-g", "after-send-keys", "set -g @own ran"]);
    eventually("the hook is back", || {
        world.tmux(&["show-hooks", "-g", "after-send-keys"]).contains("CORDON")
    });
    world.tmux(&["send-keys", "again"]);
    assert_eq!(
        batch(&mut api, &target, &seen["cursor"])["receipts"][0]["evidence"]["endpoints"]["destination"],
        target
    );
    assert_eq!(world.tmux(&["show-options", "-gv", "@own"]), "ran");
}

#[test]
fn what_was_lost_is_a_gap() {
    let world = world();
    let (target, mut api) = (world.pane("pane", "exec cat"), Api::of(&world));
    (0..150).for_each(|_| drop(api.run(&read(&target))));
    let overflowed = batch(&mut api, &target, &json!(3));
    assert_eq!(
        (&overflowed["gap"], &overflowed["cursor"]),
        (&json!({ "from": 4, "through": 44 }), &json!(108))
    );
    let poll =
        |cursor: u64| json!({ "resume": { "server": target["serverScope"], "cursor": cursor }, "waitMs": 1 });
    assert_eq!(
        api.post("interactions", poll(300)).1,
        json!({ "cursor": poll(300)["resume"], "batch": null })
    );
    assert_eq!(api.post("interactions", poll(301)), refused(400, "invalid-request"));

    kill(world.daemon());
    let mut api = Api::of(&world);
    api.run(&read(&target));
    let restarted = batch(&mut api, &target, &json!(290));
    assert_eq!(
        (&restarted["gap"], &restarted["receipts"][0]["sequence"]),
        (&json!({ "from": 291, "through": 1024 }), &json!(1025))
    );
}
