//! Instances, and the capabilities that hold values.

use crate::support::mcp::{Mcp, text};
use crate::support::*;

#[test]
fn each_call_gets_a_fresh_instance() {
    let world = World::with_probe("");
    for _ in 0..3 {
        world.probe("act", "calls", "", "").gives("1");
    }
}

#[test]
fn a_warm_instance_is_kept_for_each_project_until_something_changes() {
    let mut world = World::new();
    world.install(&world.repack("probe", "probe", "instance = \"warm\""), "read:project");
    let calls = |world: &World, expected: &str| world.probe("act", "calls", "", "").gives(expected);
    world.write("a.txt", "first");
    world.probe("file", "read", "a.txt", "").gives("first");
    calls(&world, "1");
    calls(&world, "2");

    let first = std::mem::replace(&mut world.project, world.user.join("other"));
    world.write("a.txt", "other");
    calls(&world, "1");
    world.probe("file", "read", "a.txt", "").gives("other");
    world.project = first;
    world.install(&guest("echo"), "");
    world.probe("act", "fail", "no", "").fails("no");
    calls(&world, "3");

    world.probe("act", "panic", "", "").fails("crashed");
    calls(&world, "1");
    world.run("ext revoke probe read:project").ok();
    calls(&world, "1");
    world.probe("file", "read", "a.txt", "").fails("not granted");
}

#[test]
fn waiting_for_a_warm_instance_does_not_use_up_a_calls_time() {
    let world = World::new();
    world.install(&world.repack("probe", "probe", "instance = \"warm\""), "");
    world.run("ext limit probe time=4s").ok();
    let mut mcp = Mcp::connect(&world);
    let sleep = json!({ "name": "probe_act", "arguments": { "op": "sleep", "n": 1100 } });
    for id in [(); 4].map(|()| mcp.send("tools/call", sleep.clone())) {
        assert_eq!(text(&mcp.reply(id)["result"]), "done");
    }
}

#[test]
fn only_granted_variables_are_seen() {
    let mut world = World::new();
    world.set("REGION", "the host's");
    world.install(&guest("probe"), "env:REGION");
    world.probe("act", "env", "", "").gives("");
    world.run("ext config probe env:REGION=north=1").ok();
    world.probe("act", "env", "", "").gives("REGION=north=1;");
    assert!(!world.read(world.extensions_file()).contains("north"));
    world.run("ext config probe env:OTHER=1").fails("cordon ext grant probe env:OTHER");
    world.run("ext revoke probe env:REGION").ok();
    world.probe("act", "env", "", "").gives("");
}

#[test]
fn settings_keep_their_types() {
    let world = World::with_probe("");
    let settings =
        || serde_json::from_str::<Value>(&world.probe("act", "settings", "", "").ok().out).unwrap();
    assert_eq!(settings(), json!({ "label": "todo", "count": 3, "loud": false }));
    world.run("ext config probe label=007 count=5 loud=true").ok();
    assert_eq!(settings(), json!({ "label": "007", "count": 5, "loud": true }));

    world.run("ext config probe label=x count=many").fails("`count` takes a whole number");
    world.run("ext config probe lable=x").fails("did you mean `label`");
    world.run("ext config probe --unset count").ok();
    assert_eq!(settings(), json!({ "label": "007", "count": 3, "loud": true }));
}

#[test]
fn a_store_is_private_and_outlives_the_daemon() {
    let world = World::with_probe("");
    world.probe("store", "set", "k", "v").fails("cordon ext grant probe kv");
    world.run("ext grant probe kv").ok();
    for key in ["note/b", "note/ä", "note/a", "other", "note%"] {
        world.probe("store", "set", key, "v").gives("done");
    }
    world.run(&format!("ext install {} --name twin --grant kv", guest("probe"))).ok();
    world.tool("twin_store", json!({ "op": "get", "a": "other" })).gives("(none)");
    world.run("daemon stop").ok();
    world.probe("store", "keys", "note/", "").gives("note/a note/b note/ä");
}

#[test]
fn calls_side_by_side_lose_no_update() {
    let world = World::with_probe("kv");
    let mut mcp = Mcp::connect(&world);
    let count = json!({ "name": "probe_store", "arguments": { "op": "count", "a": "n" } });
    let ids: Vec<_> = (0..40).map(|_| mcp.send("tools/call", count.clone())).collect();
    let mut counts: Vec<u32> =
        ids.into_iter().map(|id| text(&mcp.reply(id)["result"]).parse().unwrap()).collect();
    counts.sort_unstable();
    assert_eq!(counts, (1..=40).collect::<Vec<_>>());
}

#[test]
fn the_tool_command_reports_as_scripts_expect() {
    let world = World::with_probe("");
    world.run("tool probe-mixed").gives("words\n[image/png; --json gives its data]");
    assert_eq!(
        world.json("tool probe_mixed"),
        json!({
            "content": [{ "type": "text", "text": "words" }, { "type": "image", "data": "AQID", "mimeType": "image/png" }],
            "structuredContent": { "answer": 42 },
            "isError": false,
        })
    );
    world.run_with("tool probe_act", "[1]").fails("must be a JSON object");
    world.run("tool probe_akt").fails("did you mean `probe_act`");
    world.run("tool").misuses("<NAME>");
    assert_eq!(world.installed_tools().len(), 6);
}

#[test]
fn the_audit_log_has_each_call_without_its_content() {
    let world = World::with_probe("");
    world.probe("act", "echo", "private words", "").ok();
    world.probe("act", "fail", "private words", "").fails("private words");
    world.tool("probe_act", json!({ "op": 1 })).fails("invalid arguments");
    world.probe("act", "log", "for the log", "").ok();
    assert_eq!(world.audited("call"), ["ok", "error", "invalid", "ok"]);
    assert_eq!(world.audited("log"), ["warn: for the log"]);
    assert!(!world.run("audit --json").out.contains("private words"));
    let last = &world.json("audit --limit 1")[0];
    assert_eq!(
        (&last["tool"], &last["caller"], &last["project"]),
        (&json!("probe_act"), &json!("agent"), &json!(world.project))
    );
}

#[test]
fn following_the_audit_log_shows_new_entries() {
    let world = World::with_probe("");
    let shown = world.base.join("shown");
    let mut follow = world
        .command(&["audit", "--follow", "--json"])
        .stdout(std::fs::File::create(&shown).unwrap())
        .spawn()
        .unwrap();
    eventually("the install is shown", || world.read(&shown).contains("installed"));
    world.run("daemon stop").ok();
    world.probe("act", "log", "live", "").ok();
    eventually("the call is shown", || world.read(&shown).lines().count() == 3);
    assert_has(world.read(&shown), "warn: live");
    follow.kill().unwrap();
    follow.wait().unwrap();
}
