//! An MCP server under measurement, driven by a client that does as little as it can.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::{Value, eventually, json};

/// Assistants written for Node.js give their children socket pairs, and the others pipes.
#[derive(Debug, Clone, Copy)]
pub enum Wire {
    Pipes,
    Sockets,
}

impl Wire {
    /// The reading and the writing end.
    fn pair(self) -> (OwnedFd, OwnedFd) {
        match self {
            Self::Pipes => std::io::pipe().map(|(read, write)| (read.into(), write.into())).unwrap(),
            Self::Sockets => UnixStream::pair().map(|(read, write)| (read.into(), write.into())).unwrap(),
        }
    }
}

pub struct Peer {
    pub name: &'static str,
    /// From before the process was started until it had first listed its tools.
    pub listed_after: Duration,
    process: Child,
    requests: File,
    replies: BufReader<File>,
    sent: u64,
    echo: Value,
}

impl Peer {
    /// Waits until the server has a tool whose name ends in `echo`.
    pub fn connect(name: &'static str, mut command: Command, wire: Wire, echo: &str) -> Self {
        let ((stdin, requests), (replies, stdout)) = (wire.pair(), wire.pair());
        let start = Instant::now();
        let process = command.stdin(stdin).stdout(stdout).stderr(Stdio::null()).spawn().unwrap();
        drop(command);
        let (requests, replies) = (requests.into(), BufReader::new(replies.into()));
        let mut peer = Self {
            name,
            listed_after: Duration::ZERO,
            process,
            requests,
            replies,
            sent: 0,
            echo: Value::Null,
        };
        let client = json!({ "name": "bench", "version": "1" });
        peer.request(
            "initialize",
            &json!({ "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client }),
        );
        peer.requests.write_all(b"{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n").unwrap();
        eventually("the echo tool is listed", || {
            let (_, listed) = peer.request("tools/list", &json!({}));
            peer.listed_after = start.elapsed();
            let mut names =
                listed["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap());
            peer.echo = json!({ "name": names.find(|name| name.ends_with(echo)), "arguments": { "message": "hello" } });
            peer.echo["name"].is_string()
        });
        peer
    }

    /// Calls this tool from now on, with its text in this argument.
    pub fn aim(&mut self, tool: &str, argument: &str) {
        self.echo = json!({ "name": tool, "arguments": { argument: "hello" } });
    }

    pub fn call(&mut self) -> Duration {
        let (time, result) = self.request("tools/call", &self.echo.clone());
        assert!(
            result["content"][0]["text"].as_str().is_some_and(|text| text.contains("Echo: hello")),
            "{result}"
        );
        time
    }

    /// Gives the time, and the result's first text.
    pub fn tool(&mut self, name: &str, arguments: Value) -> (Duration, String) {
        let (time, result) = self.request("tools/call", &json!({ "name": name, "arguments": arguments }));
        assert!(result["isError"] != true, "{result}");
        (time, result["content"][0]["text"].as_str().unwrap().into())
    }

    /// The time runs from just before the write to just after the read of the answer.
    fn request(&mut self, method: &str, params: &Value) -> (Duration, Value) {
        self.sent += 1;
        let request =
            format!("{}\n", json!({ "jsonrpc": "2.0", "id": self.sent, "method": method, "params": params }));
        let mut line = String::with_capacity(1024);
        let start = Instant::now();
        self.requests.write_all(request.as_bytes()).unwrap();
        loop {
            line.clear();
            assert!(self.replies.read_line(&mut line).unwrap() > 0, "{} ended", self.name);
            let time = start.elapsed();
            let mut reply: Value = serde_json::from_str(&line).unwrap();
            if reply["id"] == self.sent {
                return (time, reply["result"].take());
            }
        }
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
