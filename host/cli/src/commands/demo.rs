//! `cordon demo`: the main job from end to end, with the real daemon and the real MCP endpoint.

use std::fs;
use std::io::{BufRead, BufReader, Lines, Write};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};

use anyhow::{Context, Result, ensure};
use cordon_client::Client;
use cordon_home::Home;
use cordon_protocol::audit::Entry;
use cordon_protocol::install::{StageRequest, Staged};
use serde_json::{Value, json};

use super::{audit, scratch};
use crate::connect::post_with_progress;
use crate::install::{consent, flow};
use crate::output::print;

pub fn run() -> Result<()> {
    scratch::with_home("cordon-demo-", show)?;
    print("Nothing is left behind. To keep this extension: cordon ext install bundled:search")
}

fn show(client: &Client, base: &Path) -> Result<()> {
    let project = base.join("project");
    let diary = base.join("private/diary.txt");
    fs::create_dir(&project)?;
    fs::create_dir(base.join("private"))?;
    fs::write(project.join("notes.md"), "# Release notes\nTODO: thank the testers\n")?;
    fs::write(&diary, "Not for extensions.\n")?;

    let request = StageRequest { source: "bundled:search".into(), ..StageRequest::default() };
    let staged: Staged = post_with_progress(client, "compiling the example", "/api/staged", &request)?;
    let title = "1. Install the bundled example into a throwaway home, granting what it asks for.";
    step(title, &consent::screen(&staged, &[]))?;
    let grants = staged.extension.capabilities.iter().map(|asked| asked.capability.clone()).collect();
    flow::install_unasked(client, &staged, grants)?;

    let mut agent = Agent::connect(client.home(), &project)?;
    let tools = agent.request("tools/list", json!({}))?;
    let names = strings_in(&tools["tools"], "name");
    step("2. Start `cordon mcp` in a project, as an assistant does, and list the tools.", &names.join(", "))?;
    let (refused, shown) = agent.read(Path::new("notes.md"))?;
    step("3. Read a file in the project. That was granted.", &shown)?;
    ensure!(!refused, "the read should have been allowed");
    let (refused, shown) = agent.read(&diary)?;
    step("4. Read a file outside it. The sandbox refuses.", &shown)?;
    ensure!(refused, "the read should have been refused");
    agent.leave()?;

    step("5. See it all in `cordon audit`.", &audit::lines(&client.get::<Vec<Entry>>("/api/audit")?))
}

fn step(title: &str, shown: &str) -> Result<()> {
    let indented: String =
        shown.lines().map(|line| format!("    {line}").trim_end().to_owned() + "\n").collect();
    print(format!("{title}\n\n{indented}\n"))
}

/// One field of each object in a JSON array.
fn strings_in<'a>(array: &'a Value, field: &str) -> Vec<&'a str> {
    array.as_array().into_iter().flatten().filter_map(|item| item[field].as_str()).collect()
}

/// Stands in for an assistant.
struct Agent {
    server: Child,
    replies: Lines<BufReader<ChildStdout>>,
    requests: u32,
}

impl Agent {
    fn connect(home: &Home, project: &Path) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("mcp").env("CORDON_HOME", &home.root).current_dir(project);
        let mut server = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let replies = BufReader::new(server.stdout.take().expect("it was piped")).lines();
        let mut agent = Self { server, replies, requests: 0 };
        let client = json!({ "name": "cordon-demo", "version": cordon_protocol::version().to_string() });
        let hello = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client });
        agent.request("initialize", hello)?;
        agent.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))?;
        Ok(agent)
    }

    /// Reads a file with the tool. Gives whether the call failed, and the exchange in words.
    fn read(&mut self, path: &Path) -> Result<(bool, String)> {
        let arguments = json!({ "path": path });
        let result = self.request("tools/call", json!({ "name": "search_read", "arguments": arguments }))?;
        let text = strings_in(&result["content"], "text").join("\n");
        Ok((result["isError"] == true, format!("> search_read {arguments}\n{text}")))
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.send(json!({ "jsonrpc": "2.0", "id": self.requests, "method": method, "params": params }))?;
        loop {
            let mut reply: Value =
                serde_json::from_str(&self.replies.next().context("`cordon mcp` ended early")??)?;
            if reply["id"] == self.requests {
                ensure!(reply["error"].is_null(), "{method} failed: {}", reply["error"]["message"]);
                return Ok(reply["result"].take());
            }
        }
    }

    fn send(&mut self, message: Value) -> Result<()> {
        Ok(self.server.stdin.as_mut().expect("it was piped").write_all(format!("{message}\n").as_bytes())?)
    }

    fn leave(mut self) -> Result<()> {
        drop(self.server.stdin.take());
        Ok(self.server.wait().map(drop)?)
    }
}
