//! Guests that misbehave.

use crate::support::mcp::{Mcp, text};
use crate::support::*;

#[test]
fn a_misbehaving_guest_gives_a_tool_error_and_the_connection_lives() {
    let world = World::with_probe("");
    world.run("ext limit probe memory=32MiB result=1KiB arguments=1KiB").ok();
    let mut mcp = Mcp::connect(&world);
    let mut check = |arguments: Value, cause: &str| {
        let result = mcp.call("probe_act", arguments);
        assert_eq!(result["isError"], true, "{result}");
        assert_has(text(&result), cause);
        assert_eq!(text(&mcp.call("probe_act", json!({ "op": "echo", "a": "alive" }))), "alive");
    };
    check(json!({ "op": "eat", "n": 40 << 20 }), "past its memory limit of 32MiB");
    check(json!({ "op": "recurse" }), "crashed");
    check(json!({ "op": "panic", "a": "the last words" }), "the last words");
    check(json!({ "op": "exit" }), "exited with status 1");
    check(json!({ "op": "flood", "a": "noise" }), "flood its log");
    check(json!({ "op": "flood", "a": "noise", "b": "stdout" }), "flood its log");
    check(json!({ "op": "repeat", "a": "x", "n": 1025 }), "cordon ext limit probe result=2KiB");
    check(json!({ "op": "echo", "a": "x".repeat(1025) }), "cordon ext limit probe arguments=2KiB");
    assert!(world.audited("log").len() < 700, "a flood is not stored whole");

    world.run("ext limit probe time=1s").ok();
    check(
        json!({ "op": "loop" }),
        "past its time limit of 1s\n  raise it with: cordon ext limit probe time=2s",
    );
    check(json!({ "op": "sleep", "n": 600_000 }), "past its time limit of 1s");
}

#[test]
fn the_default_limits_are_the_documented_ones() {
    let world = World::with_probe("");
    assert_eq!(
        world.json("ext limit probe"),
        json!({ "time": "30s", "hook-time": "2s", "end-time": "5m", "memory": "256MiB", "arguments": "4MiB", "result": "4MiB", "write": "256MiB", "kv": "16MiB", "component": "128MiB", "processes": "256", "home": "4GiB" })
    );
    world.tool("probe_act", json!({ "op": "eat", "n": 200 << 20 })).gives("done");
    world.tool("probe_act", json!({ "op": "eat", "n": 257 << 20 })).fails("memory limit of 256MiB");
    assert_eq!(
        world.tool("probe_act", json!({ "op": "repeat", "a": "x", "n": 4 << 20 })).ok().out.len(),
        (4 << 20) + 1
    );
    world
        .tool("probe_act", json!({ "op": "repeat", "a": "x", "n": 100 << 20 }))
        .fails("result limit of 4MiB");
    world
        .tool("probe_act", json!({ "op": "echo", "a": "x".repeat(4 << 20) }))
        .fails("arguments limit of 4MiB");
}

#[test]
fn memory_is_counted_over_all_memories() {
    let world = World::new();
    let two_memories = r#"(component
        (core module $half (memory 400) (func (export "run")))
        (core instance $a (instantiate $half))
        (core instance $b (instantiate $half))
        (func (export "run") (canon lift (core func $b "run"))))"#;
    world.install(&world.assemble("two", two_memories), "");
    world.tool("two_run", json!({})).gives("done");
    world.run("ext limit two memory=32MiB").ok();
    world.tool("two_run", json!({})).fails("use 50.0MiB of memory");
}

#[test]
fn writes_are_counted_for_each_call() {
    let world = World::with_probe("write:project");
    world.run("ext limit probe write=1MiB").ok();
    for _ in 0..2 {
        world.tool("probe_file", json!({ "op": "fill", "a": "big", "n": 900_000 })).gives("done");
    }
    for op in ["fill", "extend"] {
        world
            .tool("probe_file", json!({ "op": op, "a": "big", "n": 3 << 20 }))
            .fails("past its write limit of 1MiB");
        assert!(world.project.join("big").metadata().unwrap().len() <= 1 << 20);
    }
    world.tool("probe_file", json!({ "op": "hold-open", "a": "big", "n": 500 })).fails("128 files open");
}

#[test]
fn a_full_store_refuses_more_and_keeps_what_it_has() {
    let world = World::with_probe("kv");
    world.run("ext limit probe kv=10KiB").ok();
    let fill =
        |key: &str, bytes: u32| world.tool("probe_store", json!({ "op": "fill", "a": key, "n": bytes }));
    fill("a", 6000).gives("done");
    fill("b", 6000).fails("cordon ext limit probe kv=20KiB");
    fill("a", 9000).gives("done");
    world.probe("store", "keys", "", "").gives("a");
    world.probe("store", "delete", "a", "").gives("done");
    fill("b", 6000).gives("done");
}

#[test]
fn one_extension_cannot_starve_the_rest() {
    let world = World::with_probe("");
    world.install(&guest("echo"), "");
    world.run("ext limit probe time=1h").ok();
    let mut mcp = Mcp::connect(&world);
    // More than the whole pool has room for. None of them ever ends.
    mcp.begin(json!({ "op": "loop" }));
    for _ in 0..300 {
        mcp.send("tools/call", json!({ "name": "probe_act", "arguments": { "op": "loop" } }));
    }
    assert_eq!(text(&mcp.call("echo_echo", json!({ "message": "a" }))), "Echo: a");
    world.tool("echo_echo", json!({ "message": "b" })).gives("Echo: b");
    world.run("ext list").ok();
    assert!(mcp.passed.is_empty(), "{:?}", mcp.passed);
}

#[test]
fn a_guest_that_fails_when_asked_for_its_tools_is_not_installed() {
    let world = World::new();
    let broken = world.repack("scripted", "broken", "[settings]\ntools = \"not JSON\"");
    world.run(&format!("ext install {broken} --yes")).fails("asked for its tools, broken crashed");
    world
        .run(&format!("ext install {} --yes --limit memory=64KiB", guest("echo")))
        .fails("raise it with: --limit memory=128KiB");
    assert_eq!(world.json("ext list"), json!([]));
}
