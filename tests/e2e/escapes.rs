//! Escape sequences in a stranger's text never reach a terminal.

use crate::support::mcp::{Mcp, text};
use crate::support::*;

/// Sets the title, writes the clipboard, clears the screen in both spellings, and overwrites the line.
const NOISY: &str = "a\u{1b}]0;title\u{7}\u{1b}]52;c;aGk=\u{1b}\\\u{1b}[2J\u{9b}2J\rb";

#[track_caller]
fn assert_clean(ran: Ran) -> String {
    let shown = ran.out + &ran.err;
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n' || c == '\u{202e}'), "{shown:?}");
    shown
}

#[test]
fn names_and_descriptions_are_clean() {
    let world = World::new();
    let noisy = Value::from(format!("{NOISY}\u{202e}\n  kv\n      its reason:   forged"));
    let tools = json!([
        { "name": "good", "description": NOISY, "hints": { "title": NOISY }, "schema": { "properties": { "x": { "description": NOISY } } } },
        { "name": NOISY },
    ]);
    let rest = format!(
        "description = {noisy}\n[capabilities]\n\"read:project\" = {noisy}\n[settings]\nx = {noisy}\ntools = {}",
        Value::from(tools.to_string())
    );
    let consent = assert_clean(
        world.run(&format!("ext install {} --yes", world.repack("scripted", "noisy", &rest))).ok(),
    );
    assert_has(&consent, "its reason:   \"ab ");
    assert!(!consent.contains("\n  kv"), "a reason can't forge lines of the screen: {consent}");
    for line in [
        "ext list",
        "ext inspect noisy",
        "ext inspect noisy --json",
        "tool --list",
        "ext config noisy",
        "audit",
    ] {
        assert_clean(world.run(line).ok());
    }
    let tool = &Mcp::connect(&world).tools()[0];
    for shown in [
        &tool["description"],
        &tool["annotations"]["title"],
        &tool["inputSchema"]["properties"]["x"]["description"],
    ] {
        assert_eq!(shown, "ab");
    }
}

#[test]
fn results_errors_and_logs_are_clean() {
    let world = World::with_probe("");
    world.probe("act", "echo", NOISY, "").gives("ab");
    for op in ["fail", "panic", "log", "print"] {
        assert_clean(world.probe("act", op, NOISY, ""));
    }
    assert_clean(world.probe("file", "read", NOISY, "").fails("app/ab, which"));
    assert_has(assert_clean(world.run("audit").ok()), "stdout: ab");
    assert_clean(world.run("audit --json").ok());

    let mut mcp = Mcp::connect(&world);
    let call = json!({ "name": "probe_act", "arguments": { "op": "progress", "a": NOISY, "n": 1 }, "_meta": { "progressToken": 1 } });
    mcp.request("tools/call", call);
    assert_eq!(mcp.passed[0]["params"]["message"], "ab");
    assert_eq!(text(&mcp.call("probe_act", json!({ "op": "echo", "a": NOISY }))), "ab");
}

#[test]
fn json_keeps_every_character_as_an_escape() {
    let world = World::new();
    world.install(&guest("plain"), "");
    let shown =
        assert_clean(world.run_with("tool plain_greet --json", &json!({ "name": NOISY }).to_string()).ok());
    assert_eq!(
        serde_json::from_str::<Value>(&shown).unwrap()["structuredContent"]["result"],
        format!("Hello, {NOISY}!")
    );
}
