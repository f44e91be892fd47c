use super::*;
use crate::codex::Codex;

fn reply(id: u64, result: Value) -> Event {
    Hear(json!({ "id": id, "result": result }))
}

fn notice(method: &str, mut params: Value) -> Event {
    params["threadId"] = "s".into();
    Hear(json!({ "method": method, "params": params }))
}

fn request(id: u64, method: &str, params: Value) -> Event {
    Hear(json!({ "id": id, "method": method, "params": params }))
}

fn may_run(id: u64, item: &str, command: &str) -> Event {
    request(id, "item/commandExecution/requestApproval", json!({ "itemId": item, "command": command }))
}

fn completed(turn: Value) -> Event {
    notice("turn/completed", json!({ "turn": turn }))
}

#[rustfmt::skip]
fn opening() -> Vec<Row> {
    vec![
        (Prompt, &["method:initialize"]),
        (reply(1, json!({})), &["initialized", "account/read"]),
        (reply(2, json!({ "requiresOpenaiAuth": false })), &["thread/start"]),
        (reply(3, json!({ "thread": { "id": "s" }, "model": "m" })), &["session s", "turn/start … untrusted … model:m"]),
        (notice("turn/started", json!({ "turn": { "id": "u" } })), &[]),
    ]
}

#[rustfmt::skip]
fn conversation() -> Vec<Row> {
    let command = json!({ "type": "commandExecution", "id": "t", "command": "/bin/bash -lc 'touch f'" });
    let patch = json!({ "type": "fileChange", "id": "p", "changes": [{ "path": "f", "kind": { "type": "add" }, "diff": "x" }] });
    let rows: Vec<Row> = vec![
        (notice("item/reasoning/summaryTextDelta", json!({ "itemId": "r", "delta": "hm" })), &["thought hm"]),
        (notice("item/agentMessage/delta", json!({ "itemId": "a", "delta": "Hi" })), &["text Hi"]),
        (notice("item/completed", json!({ "item": { "type": "agentMessage", "id": "a", "text": "Hi" } })), &[]),
        (notice("item/completed", json!({ "item": { "type": "agentMessage", "id": "b", "text": "Whole" } })), &["text Whole"]),
        (may_run(0, "l", "/bin/bash -c ls"), &["decision:accept"]),
        (may_run(1, "l", "/project/bash -c ls"), &["Approval card:1 … /project/bash"]),
        (notice("serverRequest/resolved", json!({ "requestId": 1 })), &["withdrawn card:1"]),
        (notice("item/started", json!({ "item": command })), &["tool t Running shell: touch f"]),
        (may_run(2, "t", "/bin/bash -lc 'touch f'"), &["Approval card:2 … touch f"]),
        (Choose("card:2", "allow"), &["id:2 … decision:accept"]),
        (notice("item/commandExecution/outputDelta", json!({ "itemId": "t", "delta": "so far" })), &["tool t Running so far"]),
        (notice("item/started", json!({ "item": patch })), &["tool p Running apply_patch: f"]),
        (request(3, "item/fileChange/requestApproval", json!({ "itemId": "p" })), &["Approval card:3 … add f"]),
        (Choose("card:3", "deny"), &["decision:decline"]),
        (notice("item/completed", json!({ "item": { "type": "fileChange", "id": "p", "status": "declined" } })), &["tool p Failed"]),
        (request(4, "item/tool/requestUserInput", json!({ "questions": questions() })), &["Question card:4"]),
        (Choose("card:4", "submit"), &["answers:{q:{answers:[b]}}"]),
        (request(5, "new", json!({})), &["id:5 … -32601"]),
        (Hear(json!({ "method": "turn/completed", "params": { "threadId": "subagent" } })), &[]),
        (Interrupt, &["turn/interrupt … turnId:u", "backgroundTerminals/clean"]),
        (completed(json!({ "status": "interrupted" })), &["tool t Stopped", "ended"]),
        (Prompt, &["turn/start"]),
        (notice("item/completed", json!({ "item": command })), &[]),
        (completed(json!({ "status": "failed", "error": { "message": r#"{"error":{"message":"Too long"}}"# } })), &["failed Codex failed: Too long"]),
    ];
    opening().into_iter().chain(rows).collect()
}

#[test]
fn converses() {
    check(&mut *dialogue(&Codex, Begin::Fresh, Mode::Ask), conversation());
    withstands(&Codex, conversation);
}

#[test]
#[rustfmt::skip]
fn auto_asks_what_the_guard_holds() {
    let held = |call: &str| {
        let run = json!({ "id": format!("pre-tool-use:0:hooks.json:{call}"), "entries": [{ "text": "[held] Why\nmore" }] });
        notice("hook/completed", json!({ "run": run }))
    };
    let rows: Vec<Row> = vec![
        (held("a"), &[]),
        (may_run(1, "a", "ls"), &["Approval card:1 Why ls"]),
        (may_run(2, "b", "touch f"), &["decision:accept"]),
        (held("unmatched"), &[]),
        (may_run(3, "c", "ls"), &["Approval card:3 Why"]),
    ];
    check(&mut *dialogue(&Codex, Begin::Fresh, Mode::Auto), opening().into_iter().chain(rows));
}

#[test]
#[rustfmt::skip]
fn a_plan_keeps_the_turn_open() {
    let plan = || notice("item/completed", json!({ "item": { "type": "plan", "text": "# Steps" } }));
    let done = || completed(json!({ "status": "completed" }));
    let rows: Vec<Row> = vec![
        (may_run(1, "a", "touch f"), &["decision:decline"]),
        (plan(), &[]),
        (done(), &["Plan card:plan … # Steps"]),
        (Choose("card:plan", "approve"), &["turn/start … mode:default"]),
        (may_run(2, "b", "touch f"), &["Approval card:2"]),
        (done(), &["withdrawn card:2", "decision:decline", "ended"]),
        (Prompt, &["mode:plan"]),
        (plan(), &[]),
        (done(), &["Plan card:plan"]),
        (Interrupt, &["withdrawn card:plan", "ended"]),
    ];
    check(&mut *dialogue(&Codex, Begin::Fresh, Mode::Plan), opening().into_iter().chain(rows));
}

#[test]
#[rustfmt::skip]
fn says_what_is_missing() {
    let rows: Vec<Row> = vec![
        (Prompt, &["initialize"]),
        (reply(1, json!({})), &["initialized", "account/read"]),
        (reply(2, json!({ "requiresOpenaiAuth": true })), &["failed Codex is not signed in"]),
        (Prompt, &["account/read"]),
        (reply(3, json!({ "requiresOpenaiAuth": true, "account": {} })), &["thread/fork … threadId:s"]),
        (Hear(json!({ "id": 4, "error": { "message": "no rollout found for thread id s" } })), &["lost"]),
    ];
    check(&mut *dialogue(&Codex, Begin::Fork("s".into()), Mode::Ask), rows);
}
