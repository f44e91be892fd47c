use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use cordon_protocol::secret::{DEFAULT_HEADER, Secret};
use tokio_util::sync::CancellationToken;

use super::*;
use crate::REQUEST_FAILED;

/// A server with sessions. `answer` gets all but `initialize` and the notifications.
async fn with_sessions(answer: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Server {
    let sessions = AtomicUsize::new(0);
    Server::start(move |seen| match seen.method() {
        "initialize" => {
            let id = format!("s{}", sessions.fetch_add(1, SeqCst) + 1);
            reply(200, &[("mcp-session-id", &id)], seen.result(json!({ "protocolVersion": "2025-06-18" })))
        }
        method if method.starts_with("notifications/") => reply(202, &[], ""),
        _ => answer(seen),
    })
    .await
}

fn stateless(mut params: Value) -> Value {
    params["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": "2026-07-28" });
    params
}

#[tokio::test]
async fn messages_pass_unchanged_in_a_session_that_ends_with_the_input() {
    let server = with_sessions(|seen| match seen.method() {
        "exact" => {
            reply(200, &[], "{\"result\":\n[1.10,12345678901234567890123,\"\\ud800\"],\"id\":\"exact\"}\n")
        }
        "stream" => {
            open_events(format!("data: {{\"method\":\"progress\"}}\n\ndata: {}\n\n", seen.result(json!(2))))
        }
        _ => reply(405, &[], ""),
    })
    .await;
    let state = State::new();
    let mut remote = state.remote(&server);
    remote.headers.insert("x-team", "blue".parse().unwrap());
    let mut client = Client::initialized(remote).await;
    client.send(json!({ "id": "exact", "method": "exact" })).await;
    assert_eq!(client.line().await, r#"{"result": [1.10,12345678901234567890123,"\ud800"],"id":"exact"}"#);
    assert_eq!(client.ask("stream", json!({})).await["method"], "progress");
    assert_eq!(client.next().await["result"], 2);
    client.end().await.unwrap();

    let later = server.seen(|seen| seen.method() != "initialize");
    assert_eq!(later[0].method(), "notifications/initialized");
    assert_eq!(later.last().unwrap().line, "DELETE /mcp");
    for seen in later {
        let headers = ["mcp-session-id", "mcp-protocol-version", "x-team"].map(|name| seen.header(name));
        assert_eq!(headers, ["s1", "2025-06-18", "blue"]);
    }
}

#[tokio::test]
async fn broken_streams_are_resumed_and_no_request_is_sent_twice() {
    let server = with_sessions(|seen| match (seen.method(), seen.header("last-event-id")) {
        ("slow", _) => events("id: p1\nretry: 10\ndata:\n\n"),
        ("lost", _) => events(": nothing to resume from\n\n"),
        (_, "") => events("id: g1\nretry: 10\ndata: {\"method\":\"first\"}\n\n"),
        (_, "g1") => open_events("data: {\"method\":\"second\"}\n\n".into()),
        (_, "p1") => events("id: p2\ndata:\n\n"),
        _ => events("data: {\"id\":\"slow\",\"result\":3}\n\n"),
    })
    .await;
    let state = State::new();
    let mut client = Client::initialized(state.remote(&server)).await;
    assert_eq!(client.next().await["method"], "first");
    assert_eq!(client.next().await["method"], "second");
    assert_eq!(client.ask("slow", json!({})).await["result"], 3);
    assert_error(
        &client.ask("lost", json!({})).await,
        REQUEST_FAILED,
        &["closed its stream", "may have acted"],
    );
    assert_eq!(server.seen(|seen| ["slow", "lost"].contains(&seen.method())).len(), 2);
}

#[tokio::test]
async fn calls_that_find_their_session_expired_share_one_new_one() {
    for (status, words) in [(404, ""), (400, "Bad Request: No valid session ID provided")] {
        let server = with_sessions(move |seen| match (seen.method(), seen.header("mcp-session-id")) {
            ("", _) => reply(405, &[], ""),
            ("call", "s1") => reply(status, &[], words),
            (_, session) => reply(200, &[], seen.result(json!(session))),
        })
        .await;
        let state = State::new();
        let mut client = Client::initialized(state.remote(&server)).await;
        client.ask("resources/subscribe", json!({ "uri": "a:b" })).await;
        for id in 0..5 {
            client.send(json!({ "id": id, "method": "call" })).await;
        }
        for _ in 0..5 {
            assert_eq!(client.next().await["result"], "s2");
        }
        assert_eq!(server.seen(|seen| seen.method() == "initialize").len(), 2);
        let renewed = server.seen(|seen| seen.header("mcp-session-id") == "s2" && !seen.method().is_empty());
        assert_eq!(
            [renewed[0].method(), renewed[1].method()],
            ["notifications/initialized", "resources/subscribe"]
        );
    }
}

#[tokio::test]
async fn a_failure_is_an_error_for_its_request_alone() {
    let elsewhere = Server::start(|_| reply(200, &[], "")).await;
    let other_origin = format!("http://{}/mcp", elsewhere.address);
    let endless = || streamed(futures::stream::repeat("data: aaaaaaaa".repeat(1000)));
    let server = with_sessions(move |seen| match seen.method() {
        "busy" => reply(429, &[("retry-after", "7")], r#"{"message":"slow \u001b[31mdown"}"#),
        "broken" => reply(500, &[], endless()),
        "page" => reply(200, &[], "<html>Welcome</html>"),
        "flood" => reply(200, &[], endless()),
        "flood-events" => events(endless()),
        "away" => reply(307, &[("location", &other_origin)], ""),
        "loop" => reply(307, &[("location", "/mcp")], ""),
        "moved" if seen.line == "POST /mcp" => reply(307, &[("location", "/mcp/")], ""),
        _ => reply(200, &[], seen.result(json!(seen.line))),
    })
    .await;
    let state = State::new();
    let mut client = Client::initialized(state.remote(&server)).await;
    for (method, parts) in [
        ("busy", ["429 Too Many Requests: slow down", "try again in 7s"]),
        ("broken", ["500 Internal Server Error: data: a", "try again later"]),
        ("page", ["Welcome", "MCP endpoint"]),
        ("flood", ["large message", "cordon ext limit far result="]),
        ("flood-events", ["large message", "cordon ext limit far result="]),
        ("away", ["another origin", &elsewhere.address]),
        ("loop", ["in a loop", "check"]),
    ] {
        let response = client.ask(method, json!({})).await;
        assert_eq!(response["id"], method);
        assert_error(&response, REQUEST_FAILED, &parts);
    }
    assert_eq!(client.ask("moved", json!({})).await["result"], "POST /mcp/");
    assert!(elsewhere.seen(|_| true).is_empty());
}

#[tokio::test]
async fn an_ungranted_host_is_refused_with_the_grant_to_give() {
    let server = with_sessions(|_| reply(500, &[], "")).await;
    let state = State::new();
    let mut remote = state.remote(&server);
    remote.gate = Gate::new("far".parse().unwrap(), Vec::new());
    let refusals = Arc::new(Mutex::new(Vec::new()));
    let heard = Arc::clone(&refusals);
    remote.refused = Arc::new(move |refusal| heard.lock().push(refusal));
    let response = Client::start(remote).ask("initialize", json!({})).await;
    assert_error(
        &response,
        REQUEST_FAILED,
        &[&format!("cordon ext grant far net-private:{}", server.address)],
    );
    assert_eq!((refusals.lock().len(), server.seen(|_| true).len()), (1, 0));
}

#[tokio::test]
async fn a_bound_secret_is_sent_and_scrubbed_without_holding_up_a_stream() {
    let server = with_sessions(|seen| match seen.method() {
        "echo" => open_events(format!("data: {}\n\n", seen.result(json!(seen.header("authorization"))))),
        "refuse" => reply(401, &[], format!("{} is revoked", seen.header("authorization"))),
        _ => reply(405, &[], ""),
    })
    .await;
    let state = State::new();
    let mut remote = state.remote(&server);
    let secret = Secret {
        host: server.address.parse().unwrap(),
        header: DEFAULT_HEADER.into(),
        value: "hunter2222".into(),
        placeholder_key: String::new(),
    };
    remote.secrets.insert("key".parse().unwrap(), secret);
    let mut client = Client::initialized(remote).await;
    assert_eq!(client.ask("echo", json!({})).await["result"], "Bearer **********");
    let parts = ["secret `key`: Bearer ********** is revoked", "cordon secret set key"];
    assert_error(&client.ask("refuse", json!({})).await, REQUEST_FAILED, &parts);
}

#[tokio::test]
async fn a_stateless_call_repeats_its_arguments_in_headers() {
    let server = Server::start(|seen| {
        let tool = |name, kind| json!({ "name": name, "inputSchema": { "properties": { "at": { "type": kind, "x-mcp-header": "At" } } } });
        match seen.method() {
            "initialize" => reply(400, &[], r#"{"id":null,"error":{"code":-32022,"message":"no"}}"#),
            "tools/list" => reply(200, &[], seen.result(json!({ "tools": [tool("bad", "object"), tool("sql", "string")] }))),
            _ if seen.header("mcp-param-at").is_empty() => reply(400, &[], r#"{"error":{"code":-32020,"message":"no"}}"#),
            _ => {
                let names = ["mcp-protocol-version", "mcp-method", "mcp-name", "mcp-param-at"];
                reply(200, &[], seen.result(json!(names.map(|name| seen.header(name)))))
            }
        }
    })
    .await;
    let state = State::new();
    let mut client = Client::start(state.remote(&server));
    let refused = client.ask("initialize", json!({})).await;
    assert_eq!((&refused["id"], &refused["error"]["code"]), (&json!("initialize"), &json!(-32022)));
    let called =
        client.ask("tools/call", stateless(json!({ "name": "sql", "arguments": { "at": "eu" } }))).await;
    assert_eq!(called["result"], json!(["2026-07-28", "tools/call", "sql", "eu"]));
    let listed = client.ask("tools/list", stateless(json!({}))).await;
    assert_eq!(listed["result"]["tools"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn cancelling_closes_the_stream_and_is_announced_only_in_a_session() {
    for (params, announcements) in [(json!({}), 1), (stateless(json!({})), 0)] {
        let closed = CancellationToken::new();
        let on_close = closed.clone();
        let server = with_sessions(move |seen| match seen.method() {
            "hang" => {
                let guard = on_close.clone().drop_guard();
                let begun = futures::stream::iter(["data: {\"method\":\"begun\"}\n\n".to_owned()]);
                events(streamed(begun.chain(futures::stream::pending()).inspect(move |_| _ = &guard)))
            }
            _ => reply(200, &[], seen.result(json!("pong"))),
        })
        .await;
        let state = State::new();
        let mut client = Client::initialized(state.remote(&server)).await;
        client.ask("hang", params).await;
        assert_eq!(client.ask("ping", json!({})).await["result"], "pong");
        client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": "hang" } })).await;
        let announced = || server.seen(|seen| seen.method() == "notifications/cancelled").len();
        eventually(|| closed.is_cancelled() && announced() == announcements).await;
    }
}

#[tokio::test]
async fn the_older_transport_is_the_fallback_and_its_end_ends_the_relay() {
    let (stream, pieces) = futures::channel::mpsc::unbounded();
    let pieces = Mutex::new(Some(pieces));
    stream.unbounded_send("event: endpoint\ndata: /messages?s=1\n\n".to_owned()).unwrap();
    let server = Server::start(move |seen| match seen.line.as_str() {
        "GET /mcp" => events(streamed(pieces.lock().take().unwrap())),
        "POST /messages?s=1" => {
            match seen.method() {
                "quit" => stream.close_channel(),
                "notifications/initialized" => {}
                method => stream
                    .unbounded_send(format!("data: {}\n\n", seen.result(json!({ "of": method }))))
                    .unwrap(),
            }
            reply(202, &[], "Accepted")
        }
        _ => reply(405, &[], ""),
    })
    .await;
    let state = State::new();
    let mut client = Client::initialized(state.remote(&server)).await;
    assert_eq!(client.ask("ping", json!({})).await["result"]["of"], "ping");
    client.send(json!({ "id": 1, "method": "quit" })).await;
    assert!(client.relay.await.unwrap().unwrap_err().to_string().contains("closed its stream"));
}

#[tokio::test]
async fn the_older_transport_cannot_send_messages_to_another_origin() {
    let elsewhere = Server::start(|_| reply(202, &[], "")).await;
    let endpoint = format!("event: endpoint\ndata: http://{}/messages\n\n", elsewhere.address);
    let server = Server::start(move |seen| match seen.line.as_str() {
        "GET /mcp" => open_events(endpoint.clone()),
        _ => reply(404, &[], ""),
    })
    .await;
    let state = State::new();
    let response = Client::start(state.remote(&server)).ask("initialize", json!({})).await;
    assert_error(&response, REQUEST_FAILED, &["another origin"]);
    assert!(elsewhere.seen(|_| true).is_empty());
}
