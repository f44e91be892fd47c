use super::*;
use crate::pi::Pi;

fn response(command: &str, data: Value) -> Event {
    Hear(json!({ "type": "response", "command": command, "success": true, "data": data }))
}

fn state(id: &str, messages: u64) -> Event {
    response("get_state", json!({ "sessionId": id, "messageCount": messages }))
}

fn dialog(id: &str, method: &str, mut fields: Value) -> Event {
    (fields["type"], fields["id"], fields["method"]) =
        ("extension_ui_request".into(), id.into(), method.into());
    Hear(fields)
}

fn call(id: &str, command: &str, held: &str) -> Event {
    let call = json!({ "tool": "bash", "input": { "command": command }, "held": held });
    dialog(id, "input", json!({ "title": "cordon:call", "placeholder": call.to_string() }))
}

fn delta(kind: &str, index: u64, more: &str) -> Event {
    let event = json!({ "type": kind, "contentIndex": index, "delta": more });
    Hear(json!({ "type": "message_update", "assistantMessageEvent": event }))
}

fn said(mut message: Value) -> Event {
    message["role"] = "assistant".into();
    Hear(json!({ "type": "message_end", "message": message }))
}

fn settled() -> Event {
    Hear(json!({ "type": "agent_settled" }))
}

#[rustfmt::skip]
fn conversation() -> Vec<Row> {
    let error = || said(json!({ "stopReason": "error", "errorMessage": "Overloaded" }));
    let start = json!({ "type": "tool_execution_start", "toolCallId": "t", "toolName": "bash", "args": { "command": "touch f" } });
    let end = json!({ "type": "tool_execution_end", "toolCallId": "t", "result": { "content": [{ "text": "made" }] } });
    vec![
        (Prompt, &["get_state"]),
        (state("s", 0), &["session s", "type:prompt … hello"]),
        (delta("thinking_delta", 0, "hm"), &["thought hm"]),
        (delta("text_delta", 1, "Hi"), &["text Hi"]),
        (said(json!({ "content": [{ "thinking": "hm" }, { "text": "Hi" }] })), &[]),
        (call("a", "ls", ""), &["id:a … value:allow"]),
        (Hear(start), &["tool t Running bash: touch f"]),
        (call("b", "touch f", ""), &["Approval card:b … touch f"]),
        (Choose("card:b", "allow"), &["id:b … value:allow"]),
        (Hear(end), &["tool t Done made"]),
        (dialog("c", "select", json!({ "title": "Which?", "options": ["a", "b"] })), &["Question card:c"]),
        (Choose("card:c", "submit"), &["value:b"]),
        (dialog("d", "notify", json!({})), &[]),
        (dialog("e", "new", json!({})), &["id:e … cancelled:true"]),
        (call("f", "touch f", ""), &["Approval card:f"]),
        (Interrupt, &["type:abort", "withdrawn card:f", "id:f … did not allow"]),
        (settled(), &["ended"]),
        (Prompt, &["type:prompt"]),
        (error(), &[]),
        (said(json!({ "stopReason": "stop" })), &[]),
        (settled(), &["ended"]),
        (Prompt, &["type:prompt"]),
        (error(), &[]),
        (settled(), &["failed Pi failed: Overloaded"]),
        (Prompt, &["type:prompt"]),
        (response("prompt", json!({ "disposition": "handled" })), &["ended"]),
        (Prompt, &["type:prompt"]),
        (Hear(json!({ "type": "response", "command": "prompt", "error": "No API key found" })), &["failed Pi is not signed in"]),
    ]
}

#[test]
fn converses() {
    check(&mut *dialogue(&Pi, Begin::Fresh, Mode::Ask), conversation());
    withstands(&Pi, conversation);
}

#[test]
#[rustfmt::skip]
fn a_fork_keeps_to_its_mode() {
    let cases: [(_, Row); 3] = [
        (Mode::Plan, (call("a", "touch f", ""), &["value:This conversation is in plan mode"])),
        (Mode::Auto, (call("a", "touch f", ""), &["value:allow"])),
        (Mode::Auto, (call("a", "ls", "Why"), &["Approval card:a Why ls"])),
    ];
    for (mode, call) in cases {
        let rows: [Row; 5] = [
            (Prompt, &["get_state"]),
            (state("s", 2), &["type:clone"]),
            (response("clone", json!({})), &["get_state"]),
            (state("new", 2), &["session new", "type:prompt"]),
            call,
        ];
        check(&mut *dialogue(&Pi, Begin::Fork("s".into()), mode), rows);
    }
}

#[test]
fn an_empty_session_is_lost() {
    let rows: [Row; 2] = [(Prompt, &["get_state"]), (state("s", 0), &["lost"])];
    check(&mut *dialogue(&Pi, Begin::Resume("s".into()), Mode::Ask), rows);
}
