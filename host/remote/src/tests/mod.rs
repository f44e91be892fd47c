//! The relay and the logins, against scripted servers on loopback.

mod logins;
mod transport;

use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use cordon_policy::Gate;
use cordon_store::{Identity, Store};
use futures::StreamExt;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, DuplexStream, Lines};
use tokio::task::JoinHandle;

use crate::{Logins, Remote, relay};

const PATIENCE: Duration = Duration::from_secs(60);

/// A request that a scripted server got.
#[derive(Clone)]
struct Seen {
    /// As in `POST /mcp`.
    line: String,
    headers: HeaderMap,
    body: String,
    json: Value,
}

impl Seen {
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    fn method(&self) -> &str {
        self.json["method"].as_str().unwrap_or_default()
    }

    fn result(&self, result: Value) -> String {
        json!({ "jsonrpc": "2.0", "id": self.json["id"], "result": result }).to_string()
    }
}

struct Server {
    address: String,
    seen: Arc<Mutex<Vec<Seen>>>,
}

impl Server {
    async fn start(answer: impl Fn(&Seen) -> Response + Send + Sync + 'static) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let server = Self { address: listener.local_addr().unwrap().to_string(), seen: Arc::default() };
        let seen = Arc::clone(&server.seen);
        let answer = Arc::new(answer);
        let handle = move |method: http::Method, uri: http::Uri, headers: HeaderMap, body: String| async move {
            let json = serde_json::from_str(&body).unwrap_or_default();
            let request = Seen { line: format!("{method} {uri}"), headers, body, json };
            seen.lock().push(request.clone());
            answer(&request)
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(handle)).into_future());
        server
    }

    fn seen(&self, fits: impl Fn(&Seen) -> bool) -> Vec<Seen> {
        self.seen.lock().iter().filter(|seen| fits(seen)).cloned().collect()
    }
}

fn reply(status: u16, headers: &[(&'static str, &str)], body: impl Into<Body>) -> Response {
    let mut response = (StatusCode::from_u16(status).unwrap(), body.into()).into_response();
    for (name, value) in headers {
        response.headers_mut().insert(*name, value.parse().unwrap());
    }
    response
}

fn streamed(pieces: impl futures::Stream<Item = String> + Send + 'static) -> Body {
    Body::from_stream(pieces.map(Ok::<_, std::io::Error>))
}

fn events(body: impl Into<Body>) -> Response {
    reply(200, &[("content-type", "text/event-stream; charset=utf-8")], body)
}

/// A stream that stays open after this text.
fn open_events(text: String) -> Response {
    events(streamed(futures::stream::iter([text]).chain(futures::stream::pending())))
}

/// A daemon's state, which outlives its restarts.
struct State(tempfile::TempDir);

impl State {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn store(&self) -> Arc<Store> {
        Arc::new(Store::open(&self.0.path().join("cordon.db")).unwrap())
    }

    /// The server as a newly started daemon has it.
    fn remote(&self, server: &Server) -> Remote {
        let url = format!("http://{}/mcp", server.address);
        let grants = [format!("net-private:{}", server.address), "secret:key".into()];
        Remote {
            identity: Identity { name: "far".parse().unwrap(), source: format!("mcp:{url}") },
            url: url.parse().unwrap(),
            headers: HeaderMap::new(),
            gate: Gate::new(
                "far".parse().unwrap(),
                grants.iter().map(|grant| grant.parse().unwrap()).collect(),
            ),
            secrets: Default::default(),
            daemon_port: 0,
            limits: Default::default(),
            refused: Arc::new(drop),
            clients: Arc::default(),
            logins: Logins::new(self.store()),
        }
    }
}

struct Client {
    input: DuplexStream,
    output: Lines<BufReader<DuplexStream>>,
    relay: JoinHandle<anyhow::Result<()>>,
}

impl Client {
    fn start(remote: Remote) -> Self {
        let (input, relay_input) = tokio::io::duplex(1 << 16);
        let (output, relay_output) = tokio::io::duplex(1 << 16);
        let relay = tokio::spawn(relay(remote, relay_input, relay_output));
        Self { input, output: BufReader::new(output).lines(), relay }
    }

    async fn initialized(remote: Remote) -> Self {
        let mut client = Self::start(remote);
        let response = client.ask("initialize", json!({ "protocolVersion": "2025-11-25" })).await;
        assert!(response["result"].is_object(), "{response}");
        client.send(json!({ "method": "notifications/initialized" })).await;
        client
    }

    async fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
    }

    async fn line(&mut self) -> String {
        tokio::time::timeout(PATIENCE, self.output.next_line()).await.unwrap().unwrap().unwrap()
    }

    async fn next(&mut self) -> Value {
        serde_json::from_str(&self.line().await).unwrap()
    }

    /// Gives the next message, which is usually the response.
    async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.send(json!({ "id": method, "method": method, "params": params })).await;
        self.next().await
    }

    async fn end(self) -> anyhow::Result<()> {
        drop(self.input);
        self.relay.await.unwrap()
    }
}

async fn eventually(holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(PATIENCE, wait).await.unwrap();
}

#[track_caller]
fn assert_error(response: &Value, code: i64, parts: &[&str]) {
    assert_eq!(response["error"]["code"], code, "{response}");
    for part in parts {
        assert!(response["error"]["message"].as_str().unwrap().contains(part), "no `{part}` in {response}");
    }
}
