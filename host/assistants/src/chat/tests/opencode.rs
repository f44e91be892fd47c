use super::*;
use crate::opencode::Opencode;

fn reply(id: u64, result: Value) -> Event {
    Hear(json!({ "id": id, "result": result }))
}

fn ready() -> Event {
    Hear(json!({ "method": "_cordon/ready" }))
}

fn update(kind: &str, mut update: Value) -> Event {
    update["sessionUpdate"] = kind.into();
    Hear(json!({ "method": "session/update", "params": { "sessionId": "s", "update": update } }))
}

fn ask(id: &str, params: Value) -> Event {
    Hear(json!({ "id": id, "method": "_cordon/ask", "params": params }))
}

fn call(id: &str, command: &str, held: &str) -> Event {
    let input = json!({ "command": command });
    ask(
        id,
        json!({ "about": "call", "session": "s", "call": "t", "tool": "bash", "input": input, "held": held }),
    )
}

fn permission(id: u64, call: &str) -> Event {
    let options =
        json!([{ "optionId": "once", "kind": "allow_once" }, { "optionId": "no", "kind": "reject_once" }]);
    let params = json!({ "toolCall": { "toolCallId": call, "title": "/etc" }, "options": options });
    Hear(json!({ "id": id, "method": "session/request_permission", "params": params }))
}

#[rustfmt::skip]
fn conversation() -> Vec<Row> {
    let done = json!({ "toolCallId": "t", "status": "completed", "content": [{ "content": { "text": "made" } }] });
    vec![
        (Prompt, &["method:initialize"]),
        (ready(), &[]),
        (reply(1, json!({})), &["session/new … cwd:/project"]),
        (reply(2, json!({ "sessionId": "s" })), &["session s", "session/prompt … hello"]),
        (update("agent_thought_chunk", json!({ "content": { "text": "hm" } })), &["thought hm"]),
        (update("agent_message_chunk", json!({ "content": { "text": "Hi" } })), &["text Hi"]),
        (call("a", "ls", ""), &["id:a … refusal:null"]),
        (call("b", "touch f", ""), &["tool t Running bash: touch f", "Approval card:b … touch f"]),
        (update("tool_call", json!({ "toolCallId": "t", "title": "bash", "status": "pending", "rawInput": {} })), &[]),
        (Choose("card:b", "allow"), &["id:b … refusal:null"]),
        (permission(0, "t"), &["optionId:once"]),
        (update("tool_call_update", done), &["tool t Done made"]),
        (ask("c", json!({ "about": "questions", "input": questions() })), &["Question card:c"]),
        (Choose("card:c", "submit"), &["answers:[[b]]"]),
        (permission(1, ""), &["Approval card:1"]),
        (Choose("card:1", "deny"), &["optionId:no"]),
        (Hear(json!({ "id": 2, "method": "fs/write_text_file" })), &["id:2 … -32601"]),
        (permission(3, "u"), &["Approval card:3"]),
        (Interrupt, &["session/cancel", "withdrawn card:3", "outcome:cancelled"]),
        (call("d", "ls", ""), &["session/cancel", "id:d … answers:null"]),
        (reply(3, json!({ "stopReason": "cancelled" })), &["ended"]),
        (Prompt, &["session/prompt"]),
        (Hear(json!({ "id": 4, "error": { "code": -32000 } })), &["failed opencode is not signed in"]),
    ]
}

#[test]
fn converses() {
    check(&mut *dialogue(&Opencode, Begin::Fresh, Mode::Ask), conversation());
    withstands(&Opencode, conversation);
}

#[test]
#[rustfmt::skip]
fn a_resumed_session_takes_the_chats_mode() {
    let cases: [(_, _, &[_], Vec<Row>); 2] = [
        (Mode::Plan, "build", &["session s", "modeId:plan"], vec![(call("a", "touch f", ""), &["refusal:This conversation is in plan mode"])]),
        (Mode::Auto, "plan", &["session s", "modeId:build"], vec![
            (call("a", "touch f", ""), &["refusal:null"]),
            (permission(0, "t"), &["optionId:once"]),
            (call("b", "ls", "Why"), &["tool t", "Approval card:b Why ls"]),
        ]),
    ];
    for (mode, earlier, switch, calls) in cases {
        let rows: Vec<Row> = vec![
            (Prompt, &["initialize"]),
            (ready(), &[]),
            (reply(1, json!({})), &["session/resume … sessionId:s"]),
            (update("agent_message_chunk", json!({ "content": { "text": "Replayed" } })), &[]),
            (reply(2, json!({ "configOptions": [{ "id": "mode", "currentValue": earlier }] })), switch),
            (reply(3, json!({})), &["session/prompt"]),
        ];
        check(&mut *dialogue(&Opencode, Begin::Resume("s".into()), mode), rows.into_iter().chain(calls));
    }
}

#[test]
#[rustfmt::skip]
fn says_what_is_missing() {
    let endings: [Row; 2] = [
        (Hear(json!({ "id": 2, "error": { "code": -32603, "data": { "service": "session" } } })), &["lost"]),
        (reply(2, json!({ "sessionId": "new" })), &["session new", "failed opencode did not load Cordon's plugin"]),
    ];
    for ending in endings {
        let rows: [Row; 3] = [(Prompt, &["initialize"]), (reply(1, json!({})), &["session/fork"]), ending];
        check(&mut *dialogue(&Opencode, Begin::Fork("s".into()), Mode::Ask), rows);
    }
}
