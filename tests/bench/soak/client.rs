//! One client of the soak test, which checks every answer.

use std::collections::HashSet;
use std::process::Command;

use super::{PANES, Shared};
use crate::support::mcp::{Mcp, text};
use crate::support::tmux::{read, send};
use crate::support::{Ran, Value, eventually, json};

pub struct Client<'a> {
    shared: &'a Shared,
    number: usize,
    mcp: Mcp,
    done: usize,
    /// Of a counter in `kv`: the last value that was acknowledged, and how many steps since then may or may not have counted.
    count: (u64, u64),
    /// The lines whose sending was acknowledged.
    sent: Vec<String>,
}

impl<'a> Client<'a> {
    pub fn new(shared: &'a Shared, number: usize) -> Self {
        Self { shared, number, mcp: Mcp::connect(&shared.world), done: 0, count: (0, 0), sent: Vec::new() }
    }

    pub fn act(&mut self) {
        self.done += 1;
        let shared = self.shared;
        // A step with no factor in common with 1,000 spreads the kinds evenly.
        match (self.done * 387 + self.number * 17) % 1000 {
            0..2 => shared.attempt(|| self.misbehave()),
            2..12 => shared.attempt(|| self.send_line()),
            12..32 => shared.attempt(|| self.read_pane()),
            32..62 => shared.attempt(|| self.count()),
            62..162 => shared.attempt(|| self.hook()),
            _ => shared.attempt(|| self.echo()),
        };
    }

    /// At the end: each write that was acknowledged is there, and none is there twice.
    pub fn audit(&mut self) {
        self.count().unwrap();
        let typed = || self.shared.world.read(format!("pane{}", self.number % PANES));
        eventually("the pane has each line", || {
            let typed = typed();
            let lines: HashSet<_> = typed.lines().collect();
            assert_eq!(lines.len(), typed.lines().count(), "a line was typed twice");
            self.sent.iter().all(|line| lines.contains(line.as_str()))
        });
    }

    fn call(&mut self, name: &str, arguments: Value) -> Result<String, String> {
        let reply = self.mcp.request("tools/call", json!({ "name": name, "arguments": arguments }));
        if reply["result"].is_null() || reply["result"]["isError"] == true {
            Err(reply.to_string())
        } else {
            Ok(text(&reply["result"]))
        }
    }

    fn token(&self) -> String {
        format!("{}-{}", self.number, self.done)
    }

    fn echo(&mut self) -> Result<(), String> {
        assert_eq!(
            self.call("echo_echo", json!({ "message": self.token() }))?,
            format!("Echo: {}", self.token())
        );
        Ok(())
    }

    fn count(&mut self) -> Result<(), String> {
        self.count.1 += 1;
        let now = self
            .call("probe_store", json!({ "op": "count", "a": self.number.to_string() }))?
            .parse()
            .unwrap();
        let (last, steps) = std::mem::replace(&mut self.count, (now, 0));
        assert!(last < now && now <= last + steps, "the counter went from {last} to {now} in {steps} steps");
        Ok(())
    }

    fn misbehave(&mut self) -> Result<(), String> {
        let ways = ["loop", "eat", "recurse", "panic", "exit", "flood", "spawn"];
        let op = ways[(self.done / 1000 + self.number) % ways.len()];
        self.call("rogue_act", json!({ "op": op, "a": "made", "n": 100 << 20 })).expect_err(op);
        Ok(())
    }

    fn hook(&mut self) -> Result<(), String> {
        let (world, is_dangerous) = (&self.shared.world, self.done.is_multiple_of(7));
        let command = format!(
            "{} {}",
            if is_dangerous { "git push --force origin" } else { "git status && ls" },
            self.token()
        );
        let payload = json!({ "session_id": "soak", "cwd": world.project, "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": command } });
        let mut hook = Command::new(world.program.with_file_name("cordon-hook"));
        hook.arg("claude").env_clear().envs(world.env.clone()).current_dir(&world.project);
        let Ran { code: 0, out, .. } = Ran::of(hook, &payload.to_string()) else {
            return Err("the hook failed".into());
        };
        assert!(if is_dangerous { out.contains(r#""ask""#) } else { out.is_empty() }, "{command}: {out}");
        Ok(())
    }

    fn operate(&mut self, intent: Value) -> Result<String, String> {
        let prepared = self.call("tmux_prepare", json!({ "intent": intent }))?;
        self.call("tmux_execute", serde_json::from_str(&prepared).unwrap())
    }

    fn read_pane(&mut self) -> Result<(), String> {
        let pane = self.done % PANES;
        let shown = self.operate(read(&self.shared.panes[pane]))?;
        assert!(shown.contains(&format!("this is pane{pane}")), "{shown}");
        Ok(())
    }

    fn send_line(&mut self) -> Result<(), String> {
        self.operate(send(&self.shared.panes[self.number % PANES], &self.token(), true))?;
        self.sent.push(self.token());
        Ok(())
    }
}
