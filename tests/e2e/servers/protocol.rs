//! All of MCP passes through. The conformance suite in `tests/clients` covers the rest.

use crate::support::mcp::{Mcp, text};
use crate::support::servers::listed;
use crate::support::*;

const ELICIT: &str = "text = json.dumps(ask('elicitation/create', message='Your name?', requestedSchema=dict(type='object', properties={})))";
const SAMPLE: &str = "text = json.dumps(ask('sampling/createMessage', messages=[dict(role='user', content=dict(type='text', text='Hi'))], maxTokens=9))";

/// The `_meta` of a client that has no `initialize`.
fn stateless(capabilities: Value) -> Value {
    json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientInfo": { "name": "test", "version": "1" },
        "io.modelcontextprotocol/clientCapabilities": capabilities,
    })
}

#[test]
fn every_page_of_tools_is_listed_and_any_name_is_fitted() {
    let long = "fetch_the_quarterly_report_of_each_department_as_a_spreadsheet";
    let names = ["getUser", "getuser", "a.b/c", long, &format!("{long}_too")];
    let mut tools: Vec<_> = names.iter().map(|name| listed(name, name)).collect();
    tools[0]["title"] = "Get a user".into();
    tools[0]["outputSchema"] = json!({ "type": "object", "required": ["id"] });
    tools[0]["annotations"] = json!({ "readOnlyHint": true });
    let world = World::bubblewrap().with_server(json!({ "tools": tools }), "");
    let mut mcp = Mcp::connect(&world);
    let offered = mcp.tools();
    for name in names {
        let tool = offered.iter().find(|tool| tool["description"] == name).unwrap();
        let listed_name = tool["name"].as_str().unwrap();
        assert!(listed_name.len() <= 51 && listed_name.starts_with("demo_"));
        assert_eq!(text(&mcp.call(listed_name, json!({}))), name);
    }
    let first = offered.iter().find(|tool| tool["name"] == "demo_getuser").unwrap();
    for field in ["title", "outputSchema", "annotations"] {
        assert_eq!(first[field], tools[0][field]);
    }
}

#[test]
fn results_and_errors_are_the_servers_own() {
    let world = World::bubblewrap().with_server(json!({}), "");
    let mut mcp = Mcp::connect(&world);
    let result = json!({
        "content": [
            { "type": "text", "text": "a\r\nb", "annotations": { "audience": ["user"], "priority": 0.5 } },
            { "type": "image", "data": "iVBO", "mimeType": "image/png" },
            { "type": "resource_link", "uri": "demo://a", "name": "a" },
        ],
        "structuredContent": { "id": 9_007_199_254_740_993_u64, "raw": "\u{1b}[1m" },
        "_meta": { "example.com/cost": 1 },
    });
    let code = format!("result = json.loads({})", Value::from(result.to_string()));
    assert_eq!(mcp.call("demo_run", json!({ "code": code })), result);
    world.code(&code).gives("a\r\nb\n[image/png; --json gives its data]\n[demo://a]");

    let code = "result = dict(error=dict(code=-32602, message='wrong', data=[1]))";
    let reply = mcp.request("tools/call", json!({ "name": "demo_run", "arguments": { "code": code } }));
    assert_eq!(reply["error"], json!({ "code": -32602, "message": "wrong", "data": [1] }));
    world.code(code).fails("wrong");
    world
        .code("send(id=None, error=dict(code=-32700, message='unreadable')); wait_for('never')")
        .fails("unreadable");
}

#[test]
fn roots_are_the_granted_folders() {
    let world = World::bubblewrap();
    world.write(world.user.join("my notes/a.md"), "");
    let source = world.server("demo", json!({}));
    let notes = world.user.join("my notes");
    let words = [
        "ext",
        "install",
        &source,
        "--grant",
        "read:project",
        "--grant",
        &format!("write:{}", notes.display()),
    ];
    Ran::of(world.command(&words), "").ok();
    let roots = world.code("text = ' '.join(root['uri'] for root in ask('roots/list')['roots'])");
    roots.gives(&format!("file://{} file://{}/my%20notes", world.project.display(), world.user.display()));
}

#[test]
fn a_cancelled_call_is_cancelled_at_the_server() {
    let world = World::bubblewrap().with_server(json!({}), "");
    let mut mcp = Mcp::connect(&world);
    let id = mcp.begin_code("wait_for('never')");
    mcp.notify("notifications/cancelled", json!({ "requestId": id }));
    eventually("it has heard", || mcp.code("text = state['heard']").contains("notifications/cancelled"));
    assert!(world.audited("call").contains(&"cancelled".into()));
}

#[test]
fn a_question_goes_to_the_session_whose_call_it_is() {
    let world = World::bubblewrap().with_server(json!({}), "--grant read:project");
    let mut asked = Mcp::connect_with(&world, json!({ "elicitation": {} }));
    let mut other = Mcp::connect_with(&world, json!({ "elicitation": {} }));
    let asking = asked.begin_code(&format!("wait_for('ask'); {ELICIT}"));
    let waiting = other.begin_code("wait_for('ask'); time.sleep(0.5)");
    world.write("ask", "");
    other.reply(waiting);
    assert_eq!(
        asked.answer("elicitation/create", json!({ "action": "accept", "content": { "name": "Ada" } }))["message"],
        "Your name?"
    );
    assert_has(text(&asked.reply(asking)["result"]), "Ada");
    assert_eq!(other.passed, [] as [Value; 0]);
    assert_has(Mcp::connect(&world).code(ELICIT), "can't ask the user");
}

#[test]
fn a_stateless_client_answers_by_repeating_its_request() {
    let world = World::bubblewrap().with_server(json!({}), "");
    let mut mcp = Mcp::start(&world);
    let mut params = json!({ "name": "demo_run", "arguments": { "code": ELICIT }, "_meta": stateless(json!({ "elicitation": {} })) });
    let asking = mcp.request("tools/call", params.clone())["result"].take();
    assert_eq!(asking["inputRequests"]["input"]["params"]["message"], "Your name?");
    params["inputResponses"] = json!({ "input": { "action": "accept", "content": { "name": "Ada" } } });
    params["requestState"] = asking["requestState"].clone();
    assert_has(text(&mcp.request("tools/call", params.clone())["result"]), "Ada");
    assert_has(mcp.request("tools/call", params)["error"].to_string(), "no request waits");
}

#[test]
fn a_stateless_server_asks_an_older_client() {
    let world = World::bubblewrap().with_server(json!({ "stateless": true }), "");
    let mut mcp = Mcp::connect_with(&world, json!({ "elicitation": {} }));
    let code = "question = dict(method='elicitation/create', params=dict(message='Who?', requestedSchema=dict(type='object', properties={})))
if 'requestState' in params: text = json.dumps([params['requestState'], params['inputResponses']])
else: result = dict(resultType='input_required', requestState='its own', inputRequests=dict(who=question, where=dict(method='roots/list')))";
    let id = mcp.send("tools/call", json!({ "name": "demo_run", "arguments": { "code": code } }));
    mcp.answer("elicitation/create", json!({ "action": "decline" }));
    let answered = text(&mcp.reply(id)["result"]);
    ["its own", "decline", "roots"].iter().for_each(|part| assert_has(&answered, part));
}

#[test]
fn sampling_needs_inference() {
    let world = World::bubblewrap().with_server(json!({}), "");
    let mut mcp = Mcp::connect_with(&world, json!({ "sampling": {} }));
    assert_has(mcp.code(SAMPLE), "cordon ext grant demo inference");
    world.run("ext grant demo inference").ok();
    let id = mcp.send("tools/call", json!({ "name": "demo_run", "arguments": { "code": SAMPLE } }));
    mcp.answer(
        "sampling/createMessage",
        json!({ "role": "assistant", "model": "m", "content": { "type": "text", "text": "Hello" } }),
    );
    assert_has(text(&mcp.reply(id)["result"]), "Hello");
}

#[test]
fn without_sampling_in_the_client_the_owners_model_answers() {
    let model = web::Server::plain(|_| {
        web::response(200, "", json!({ "choices": [{ "message": { "content": "Hello" } }] }).to_string())
    });
    let world = World::bubblewrap();
    let config = json!({ "container": { "backend": "bubblewrap" }, "inference": { "url": format!("{}/v1", model.url), "model": "m" } });
    world.write("../.config/cordon/config.json", &config.to_string());
    let world = world.with_server(json!({}), "--grant inference");
    assert_has(Mcp::connect(&world).code(SAMPLE), "Hello");
    assert_has(&model.requests()[0].body, "Hi");
}

#[test]
fn resources_and_prompts_of_several_servers_stay_apart() {
    let world = World::bubblewrap();
    for label in ["demo", "other"] {
        let offer = json!({
            "label": label,
            "instructions": format!("Use {label} well."),
            "capabilities": { "resources": { "subscribe": true }, "prompts": {}, "completions": {} },
            "prompts": [{ "name": "Review-Code", "arguments": [{ "name": "file" }] }],
            "resources": [{ "uri": "file:///same", "name": "same" }, { "uri": format!("{label}://own"), "name": "own" }],
            "resourceTemplates": [{ "uriTemplate": format!("notes://{label}/{{id}}"), "name": "note" }],
        });
        world.run(&format!("ext install {} --yes", world.server(label, offer))).ok();
    }
    let mut mcp = Mcp::start(&world);
    let found = mcp.request("server/discover", json!({ "_meta": stateless(json!({})) }));
    assert_has(found["result"]["instructions"].to_string(), "Use other well.");

    let mut mcp = Mcp::connect(&world);
    let resources = mcp.request("resources/list", json!({})).to_string();
    ["cordon://demo/file:///same", "cordon://other/file:///same", "\"other://own"]
        .iter()
        .for_each(|uri| assert_has(&resources, uri));
    for (uri, answer) in [
        ("other://own", "other has other://own"),
        ("notes://demo/7", "demo has notes://demo/7"),
        ("cordon://other/file:///same", "other has file:///same"),
        ("file:///same", "read one of"),
        ("nowhere://a", "there is no resource"),
    ] {
        assert_has(mcp.request("resources/read", json!({ "uri": uri })).to_string(), answer);
    }
    let prompt =
        mcp.request("prompts/get", json!({ "name": "other_review_code", "arguments": { "file": "a.rs" } }));
    ["Review-Code", "a.rs"].iter().for_each(|part| assert_has(prompt.to_string(), part));
    let wanted = json!({ "ref": { "type": "ref/prompt", "name": "demo_review_code" }, "argument": { "name": "file", "value": "" } });
    assert_eq!(
        mcp.request("completion/complete", wanted)["result"]["completion"]["values"],
        json!(["Review-Code"])
    );

    assert!(mcp.request("resources/subscribe", json!({ "uri": "demo://own" }))["error"].is_null());
    mcp.code("notify('resources/updated', uri='demo://own')");
    mcp.wait(|message| {
        message["method"] == "notifications/resources/updated" && message["params"]["uri"] == "demo://own"
    });
}
