//! The daemon's side of the window. `tests/window` has the window itself, and `tests/assistants` the chats.

mod bridge;
mod extension;
mod files;
mod notes;
mod roster;
mod terminals;

use std::net::TcpStream;

use tungstenite::client::IntoClientRequest;
use tungstenite::{Message, WebSocket};

use crate::support::tmux::Api;
use crate::support::web::Connection;
use crate::support::*;

/// Its project has the channel `ch-1`.
fn world() -> World {
    let world = World::with_backend("bubblewrap").with_terminals();
    world.run("channel new").gives("ch-1");
    world
}

fn repository(world: &World) {
    world.write("a.txt", "one\n");
    ["init -b main", "add .", "commit -m first"].into_iter().for_each(|line| world.git(line));
}

/// `line` is a method and a route, in which `~` stands for that channel's.
fn ask(world: &World, line: &str, body: Value) -> (u16, Value) {
    let mut api = Api::of(world);
    api.connection.send(&line.replace('~', "/api/channels/ch-1"), &api.headers, &body.to_string())
}

#[track_caller]
fn done(world: &World, line: &str, body: Value) -> Value {
    let (status, answer) = ask(world, line, body);
    assert_eq!(status, 200, "{line}: {answer}");
    answer
}

#[track_caller]
fn get(world: &World, route: &str) -> Value {
    done(world, &format!("GET {route}"), json!({}))
}

#[track_caller]
fn refuses(world: &World, line: &str, body: Value, status: u16, cause: &str) {
    let (given, answer) = ask(world, line, body);
    assert_eq!(given, status, "{line}: {answer}");
    assert_has(answer.to_string(), cause);
}

struct Socket(WebSocket<TcpStream>);

impl Socket {
    fn with(world: &World, route: &str, protocols: &str) -> Option<Self> {
        let address = Connection::to(world).address;
        let mut request = format!("ws://{address}/api/ws/{route}").into_client_request().unwrap();
        request.headers_mut().insert("sec-websocket-protocol", protocols.parse().unwrap());
        let stream = TcpStream::connect(address).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        tungstenite::client(request, stream).ok().map(|(socket, _)| Self(socket))
    }

    fn to(world: &World, route: &str) -> Self {
        Self::with(world, route, &format!("cordon, cordon.token.{}", world.run("token").ok().out.trim()))
            .unwrap()
    }

    fn send(&mut self, message: Value) {
        self.0.send(Message::text(message.to_string())).unwrap();
    }

    /// Output is given as a string.
    #[track_caller]
    fn next(&mut self) -> Value {
        match self.0.read().unwrap() {
            Message::Text(text) => serde_json::from_str(&text).unwrap(),
            other => String::from_utf8_lossy(&other.into_data()).into(),
        }
    }

    #[track_caller]
    fn next_of(&mut self, kind: &str) -> Value {
        std::iter::repeat_with(|| self.next()).find(|message| message["type"] == kind).unwrap()
    }
}
