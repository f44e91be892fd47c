//! A bare MCP client on `cordon mcp`, for what the official clients refuse to send.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};

use super::{PATIENCE, Value, World, json};

pub struct Mcp {
    pub process: Child,
    lines: Receiver<String>,
    /// Messages that arrived while another was being waited for.
    pub passed: Vec<Value>,
    next_id: u64,
}

impl Mcp {
    /// Has sent nothing yet.
    pub fn start(world: &World) -> Self {
        let mut process =
            world.command(&["mcp"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = channel();
        let output = BufReader::new(process.stdout.take().unwrap());
        std::thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { process, lines, passed: Vec::new(), next_id: 0 }
    }

    pub fn connect(world: &World) -> Self {
        let mut mcp = Self::start(world);
        let client = json!({ "name": "test", "version": "1" });
        mcp.request(
            "initialize",
            json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client }),
        );
        mcp.notify("notifications/initialized", json!({}));
        mcp
    }

    pub fn write(&mut self, bytes: impl AsRef<[u8]>) {
        self.process.stdin.as_mut().unwrap().write_all(bytes.as_ref()).unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.write(format!("{}\n", json!({ "jsonrpc": "2.0", "method": method, "params": params })));
    }

    pub fn send(&mut self, method: &str, params: Value) -> u64 {
        self.next_id += 1;
        self.write(format!(
            "{}\n",
            json!({ "jsonrpc": "2.0", "id": self.next_id, "method": method, "params": params })
        ));
        self.next_id
    }

    /// The first message that fits. Fails on any line that is not JSON-RPC.
    #[track_caller]
    pub fn wait(&mut self, fits: impl Fn(&Value) -> bool) -> Value {
        loop {
            if let Some(index) = self.passed.iter().position(&fits) {
                return self.passed.remove(index);
            }
            let line = self
                .lines
                .recv_timeout(PATIENCE)
                .unwrap_or_else(|error| panic!("{error}, after {:?}", self.passed));
            let message: Value = serde_json::from_str(&line).unwrap_or_else(|_| panic!("not JSON: {line}"));
            assert_eq!(message["jsonrpc"], "2.0");
            self.passed.push(message);
        }
    }

    #[track_caller]
    pub fn reply(&mut self, id: u64) -> Value {
        self.wait(|message| message["id"] == id)
    }

    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        let id = self.send(method, params);
        self.reply(id)
    }

    #[track_caller]
    pub fn call(&mut self, name: &str, arguments: Value) -> Value {
        let mut reply = self.request("tools/call", json!({ "name": name, "arguments": arguments }));
        assert!(reply["error"].is_null(), "{reply}");
        reply["result"].take()
    }

    /// Starts a `probe_act` that reports progress, and waits until the guest is running.
    pub fn begin(&mut self, arguments: Value) -> u64 {
        let token = self.next_id + 1;
        let id = self.send(
            "tools/call",
            json!({ "name": "probe_act", "arguments": arguments, "_meta": { "progressToken": token } }),
        );
        self.wait(|message| message["params"]["progressToken"] == token);
        id
    }

    pub fn tools(&mut self) -> Vec<Value> {
        self.request("tools/list", json!({}))["result"]["tools"].as_array().unwrap().clone()
    }
}

impl Drop for Mcp {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// All of a result's text.
pub fn text(result: &Value) -> String {
    let blocks = result["content"].as_array().unwrap_or_else(|| panic!("not a result: {result}"));
    blocks.iter().filter_map(|block| block["text"].as_str()).collect::<Vec<_>>().join("\n")
}
