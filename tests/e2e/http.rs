//! Who may use the daemon's port.

use crate::support::web::Connection;
use crate::support::*;

fn bearer(world: &World, line: &str) -> String {
    format!("authorization: Bearer {}", world.run(line).ok().out.trim())
}

#[test]
fn every_route_needs_a_token() {
    let world = World::new();
    let mut connection = Connection::to(&world);
    let socket_only =
        format!("authorization: Bearer {}", world.read(world.state().join("agent.token")).trim());
    for line in [
        "GET /api/status",
        "GET /api/tools",
        "POST /mcp",
        "POST /api/daemon/stop",
        "GET /api/audit",
        "GET /nothing",
    ] {
        for headers in [
            vec![],
            vec!["authorization: Bearer ".into()],
            vec!["authorization: Bearer wrong".into()],
            vec![socket_only.clone()],
        ] {
            let (status, body) = connection.send(line, &headers, "");
            assert_eq!((status, &body["error"]["code"]), (401, &json!("unauthorized")), "{line} {headers:?}");
        }
    }
    let old = [bearer(&world, "token")];
    assert_eq!(connection.send("GET /api/status", &old, "").0, 200);
    let new = [bearer(&world, "token --rotate")];
    assert_eq!(connection.send("GET /api/status", &old, "").0, 401);
    assert_eq!(connection.send("GET /api/status", &new, "").0, 200);
}

#[test]
fn a_web_page_is_refused_even_with_a_token() {
    let world = World::new();
    let (mut connection, owner) = (Connection::to(&world), bearer(&world, "token"));
    for (header, status) in [
        (format!("origin: http://{}", connection.address), 200),
        ("host: localhost:9".into(), 200),
        ("origin: http://example.com".into(), 403),
        ("origin: http://127.0.0.1:9".into(), 403),
        ("origin: null".into(), 403),
        ("host: example.com".into(), 403),
        ("host: 127.0.0.1.example.com".into(), 403),
    ] {
        assert_eq!(
            connection.send("GET /api/status", &[owner.clone(), header.clone()], "").0,
            status,
            "{header}"
        );
    }
    assert_eq!(connection.send("POST /mcp", &[owner, "origin: http://example.com".into()], "{}").0, 403);
}

#[test]
fn an_agent_calls_tools_in_its_own_project_and_nothing_else() {
    let world = World::with_probe("read:project");
    world.write("which.txt", "own");
    let other = world.write("../other/which.txt", "other");
    let claim = format!("cordon-directory: {}", other.parent().unwrap().display());
    let agent = [bearer(&world, "token --project ."), claim.clone()];
    world.run("daemon stop").ok();
    let mut connection = Connection::to(&world);
    let inner = world.write("../work/a/which.txt", "inner");
    let narrow = [bearer(&world, "token --project ../work/a")];
    world.git("init ../work");
    let outer = json!({ "op": "list", "a": inner.ancestors().nth(2) }).to_string();
    assert_eq!(connection.send("POST /api/tools/probe_file", &narrow, &outer).1["isError"], true);

    let read = r#"{"op": "read", "a": "which.txt"}"#;
    assert_eq!(connection.send("POST /api/tools/probe_file", &agent, read).1["content"][0]["text"], "own");
    assert_eq!(
        connection.send("POST /api/tools/probe_file", &[bearer(&world, "token"), claim], read).1["content"]
            [0]["text"],
        "other"
    );
    for (line, body) in [
        ("POST /api/staged", r#"{"source": "bundled:search"}"#),
        ("POST /api/extensions", r#"{"staged": 1, "grants": []}"#),
        ("PATCH /api/extensions/probe", r#"{"grant": ["kv"]}"#),
        ("DELETE /api/extensions/probe", ""),
        ("GET /api/secrets", ""),
        ("PUT /api/secrets/a", "{}"),
        ("POST /api/tokens", "{}"),
        ("GET /api/audit", ""),
        ("POST /api/daemon/stop", ""),
    ] {
        assert_eq!(Connection::to(&world).send(line, &agent, body).0, 403, "{line}");
    }
    world.run("token --project ..").fails("is not a project");
}

#[test]
fn a_malformed_request_gets_an_error_and_the_connection_lives() {
    let world = World::with_probe("");
    let headers = [
        bearer(&world, "token"),
        "content-type: application/json".into(),
        "accept: application/json, text/event-stream".into(),
    ];
    let mut connection = Connection::to(&world);
    let huge = format!("\"{}\"", "x".repeat(33 << 20));
    for (line, body, status) in [
        ("POST /api/tools/probe_act", "{", 400),
        ("POST /api/tools/nothing", "{}", 404),
        ("PATCH /api/extensions/probe", r#"{"grant": ["raed:project"]}"#, 400),
        ("GET /api/extensions/No%20Name", "", 400),
        ("GET /api/audit?kind=other", "", 400),
        ("POST /mcp", "{", 400),
        ("POST /api/tools/probe_act", &huge, 413),
        ("POST /mcp", &huge, 413),
    ] {
        assert_eq!(connection.send(line, &headers, body).0, status, "{line}");
        assert_eq!(connection.send("GET /api/status", &headers, "").0, 200, "after {line}");
    }
}

#[test]
fn a_session_belongs_to_its_token_and_the_oldest_make_way() {
    let world = World::new();
    let usual =
        ["content-type: application/json".to_owned(), "accept: application/json, text/event-stream".into()];
    let (agent, owner) = (bearer(&world, "token --project ."), bearer(&world, "token"));
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": { "name": "t", "version": "1" } });
    let open = || {
        let mut connection = Connection::to(&world);
        let greeting = json!({ "jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params });
        connection.send(
            "POST /mcp",
            &[&usual[..], std::slice::from_ref(&agent)].concat(),
            &greeting.to_string(),
        );
        format!("mcp-session-id: {}", connection.last_reply.unwrap().header("mcp-session-id").unwrap())
    };
    let notify = |token: &str, session: &str| {
        let notice = r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#;
        Connection::to(&world)
            .send("POST /mcp", &[&usual[..], &[token.into(), session.into()]].concat(), notice)
            .0
    };
    let (idle, busy) = (open(), open());
    assert_eq!((notify(&owner, &idle), notify(&agent, &idle)), (404, 202));
    for _ in 0..128 {
        assert_eq!(notify(&agent, &busy), 202);
        open();
    }
    assert_eq!((notify(&agent, &idle), notify(&agent, &busy)), (404, 202));
}
