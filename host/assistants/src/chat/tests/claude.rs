use super::*;
use crate::claude::Claude;

fn request(id: &str, request: Value) -> Event {
    Hear(json!({ "type": "control_request", "request_id": id, "request": request }))
}

fn hook(tool: &str, input: Value) -> Event {
    request("h", json!({ "subtype": "hook_callback", "input": { "tool_name": tool, "tool_input": input } }))
}

fn may_use(id: &str, tool: &str, input: Value) -> Event {
    request(id, json!({ "subtype": "can_use_tool", "tool_name": tool, "input": input }))
}

fn delta(delta: Value) -> Event {
    Hear(json!({ "type": "stream_event", "event": { "type": "content_block_delta", "delta": delta } }))
}

fn said(block: Value) -> Event {
    Hear(json!({ "type": "assistant", "message": { "id": "m", "content": [block] } }))
}

fn result(is_error: bool) -> Event {
    Hear(json!({ "type": "result", "is_error": is_error, "result": "Overloaded" }))
}

fn touch() -> Value {
    json!({ "command": "touch f" })
}

#[rustfmt::skip]
fn conversation() -> Vec<Row> {
    let output = json!({ "type": "tool_result", "tool_use_id": "t", "content": "made" });
    let held = json!({ "subtype": "can_use_tool", "tool_name": "Bash", "input": touch(), "decision_reason": "Held\nmore" });
    vec![
        (Prompt, &["initialize … PreToolUse", "content:hello"]),
        (Hear(json!({ "type": "system", "subtype": "init", "session_id": "--flag" })), &[]),
        (Hear(json!({ "type": "system", "subtype": "init", "session_id": "s" })), &["session s"]),
        (Hear(json!({ "type": "stream_event", "event": { "type": "message_start", "message": { "id": "m" } } })), &[]),
        (delta(json!({ "thinking": "hm" })), &["thought hm"]),
        (delta(json!({ "text": "Hi" })), &["text Hi"]),
        (said(json!({ "type": "text", "text": "Hi" })), &[]),
        (said(json!({ "type": "tool_use", "id": "t", "name": "Bash", "input": touch() })), &["tool t Running Bash: touch f"]),
        (hook("Bash", json!({ "command": "ls" })), &["permissionDecision:allow"]),
        (hook("Bash", touch()), &["permissionDecision:ask"]),
        (request("1", held), &["Approval card:1 Held touch f"]),
        (may_use("1", "Bash", json!({ "command": "another" })), &["behavior:deny"]),
        (Choose("card:1", "allow"), &["behavior:allow … touch f"]),
        (Choose("card:1", "allow"), &[]),
        (Hear(json!({ "type": "user", "message": { "content": [output] } })), &["tool t Done made"]),
        (may_use("2", "AskUserQuestion", json!({ "questions": questions() })), &["Question card:2"]),
        (Choose("card:2", "submit"), &["answers:{Which?:b}"]),
        (request("3", json!({ "subtype": "new" })), &["subtype:error … request_id:3"]),
        (may_use("4", "Bash", touch()), &["Approval card:4"]),
        (Interrupt, &["subtype:interrupt"]),
        (Hear(json!({ "type": "control_cancel_request", "request_id": "4" })), &["withdrawn card:4"]),
        (result(true), &["ended"]),
        (result(false), &[]),
        (may_use("5", "Bash", touch()), &["behavior:deny"]),
        (Prompt, &["set_permission_mode … default", "hello"]),
        (result(true), &["failed Claude Code failed: Overloaded"]),
        (Prompt, &["set_permission_mode", "hello"]),
        (Hear(json!({ "type": "assistant", "error": "authentication_failed" })), &[]),
        (result(true), &["failed Claude Code is not signed in … /login"]),
    ]
}

#[test]
fn converses() {
    check(&mut *dialogue(&Claude, Begin::Fresh, Mode::Ask), conversation());
    withstands(&Claude, conversation);
}

#[test]
#[rustfmt::skip]
fn an_approved_plan_lasts_for_its_turn() {
    let write = |path: &str| hook("Write", json!({ "file_path": path }));
    let rows: Vec<Row> = vec![
        (Prompt, &["initialize", "hello"]),
        (hook("Bash", touch()), &["permissionDecision:deny"]),
        (write("/home/.claude/plans/a.md"), &["response:{}"]),
        (write("/project/.claude/plans/a.md"), &["permissionDecision:deny"]),
        (write("/home/../project/.claude/plans/a.md"), &["permissionDecision:deny"]),
        (may_use("1", "ExitPlanMode", json!({ "plan": "# Steps" })), &["Plan card:1 … # Steps"]),
        (Choose("card:1", "reject"), &["behavior:deny"]),
        (hook("Bash", touch()), &["permissionDecision:deny"]),
        (may_use("2", "ExitPlanMode", json!({})), &["Plan card:2"]),
        (Choose("card:2", "approve"), &["behavior:allow … setMode"]),
        (hook("Bash", touch()), &["permissionDecision:ask"]),
        (result(false), &["ended"]),
        (Prompt, &["mode:plan", "hello"]),
        (hook("Bash", touch()), &["permissionDecision:deny"]),
    ];
    check(&mut *dialogue(&Claude, Begin::Fresh, Mode::Plan), rows);
}

#[test]
fn a_missing_session_is_lost() {
    let mut fork = dialogue(&Claude, Begin::Fork("s".into()), Mode::Auto);
    assert!(fork.arguments().ends_with(&["--resume=s".into(), "--fork-session".into()]));
    let missing =
        json!({ "type": "result", "is_error": true, "errors": ["No conversation found with session ID: s"] });
    let rows: Vec<Row> = vec![(Prompt, &["initialize", "hello"]), (Hear(missing), &["lost"])];
    check(&mut *fork, rows);
}

#[test]
fn cards_are_bounded() {
    let mut dialogue = dialogue(&Claude, Begin::Fresh, Mode::Ask);
    dialogue.prompt("hello");
    let ask =
        |id| json!({ "type": "control_request", "request_id": id, "request": { "subtype": "can_use_tool" } });
    let steps = (0..100).flat_map(|id| dialogue.hear(ask(id)));
    assert_eq!(steps.filter(|step| matches!(step, Step::Card { .. })).count(), 32);
}
