//! Pane automation over MCP, beside libtmux-mcp on the same tmux server.

use std::cell::RefCell;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::peer::{Peer, Wire};
use crate::support::tmux::{BASH, read, send};
use crate::support::{Value, World, eventually, json};
use crate::{Report, time_in_turns};

const ROUNDS: usize = 300;
const SWEEPS: usize = 60;
const SCREENFUL: &str = "seq -f 'line %g of a screen that is full of output' 30; exec cat";

fn connect(world: &World) -> RefCell<Peer> {
    world.run("automation servers add").ok();
    RefCell::new(Peer::connect("cordon", world.command(&["mcp"]), Wire::Pipes, ""))
}

/// Prepare and execute.
fn operate(cordon: &RefCell<Peer>, intent: Value) -> (Duration, Value) {
    let (preparing, prepared) = cordon.borrow_mut().tool("tmux_prepare", json!({ "intent": intent }));
    let (executing, executed) =
        cordon.borrow_mut().tool("tmux_execute", serde_json::from_str(&prepared).unwrap());
    (preparing + executing, serde_json::from_str(&executed).unwrap())
}

fn read_screen(cordon: &RefCell<Peer>, target: &Value) -> Duration {
    let (time, executed) = operate(cordon, read(target));
    assert!(executed["read"]["text"].as_str().unwrap().contains("line 30"));
    time
}

pub fn measure(report: &mut Report) {
    let world = World::new().with_terminals();
    let (screen, shell) = (world.pane("screen", SCREENFUL), world.pane("own", BASH));
    world.pane("peer", BASH);
    eventually("the screen is full", || world.screen("screen").contains("line 30"));
    let mut command = Command::new(std::env::var("CORDON_PEER_TMUX").expect("run tests/bench/run"));
    command.env_clear().envs(world.env.clone()).env("LIBTMUX_SOCKET_PATH", world.default_socket());
    command.env("FASTMCP_CHECK_FOR_UPDATES", "off").env("FASTMCP_SHOW_SERVER_BANNER", "false");
    let (cordon, peer) =
        (connect(&world), RefCell::new(Peer::connect("libtmux-mcp", command, Wire::Pipes, "")));
    let ask_peer = |tool: &str, arguments: Value, expected: &str| {
        let (time, text) = peer.borrow_mut().tool(tool, arguments);
        assert!(text.contains(expected), "{text}");
        time
    };

    println!("Reading a pane with one screen of text");
    let capture = || ask_peer("capture_pane", json!({ "pane_id": "%0" }), "line 30");
    let [own, other] =
        time_in_turns(ROUNDS, [("cordon", &|| read_screen(&cordon, &screen)), ("libtmux-mcp", &capture)]);
    report.ratio("prepare and execute / capture_pane", own, other, 0.1);

    println!("Running a command in bash, and getting its output and exit status");
    let run = || {
        let (sending, sent) = operate(&cordon, send(&shell, "echo $((6 * 7))", true));
        let (waiting, waited) = cordon.borrow_mut().tool("tmux_wait", json!({ "handle": sent["handle"] }));
        assert!(waited.contains(r#""exitStatus":0,"output":"42\n""#), "{waited}");
        sending + waiting
    };
    let run_peer = || ask_peer("run_command", json!({ "pane_id": "%2", "command": "echo $((6 * 7))" }), "42");
    let [own, other] = time_in_turns(ROUNDS, [("cordon", &run), ("libtmux-mcp", &run_peer)]);
    report.ratio("prepare, execute and wait / run_command", own, other, 0.2);

    let [few, many] = [20, 200].map(Crowd::of);
    println!("Listing, for each pane");
    let [at_few, at_many] =
        time_in_turns(ROUNDS, [("20 panes", &|| few.list()), ("200 panes", &|| many.list())]);
    report.ratio("200 / 20", at_many, at_few, 1.0);
    println!("Reading them all, for each pane");
    let [at_few, at_many] =
        time_in_turns(SWEEPS, [("20 panes", &|| few.read_all()), ("200 panes", &|| many.read_all())]);
    report.ratio("200 / 20", at_many, at_few, 1.0);
    println!("The same with no Cordon, as one bare capture-pane in control mode");
    time_in_turns(SWEEPS, [("20 panes", &|| few.capture_all()), ("200 panes", &|| many.capture_all())]);
}

struct Crowd {
    cordon: RefCell<Peer>,
    targets: Vec<Value>,
    world: World,
}

impl Crowd {
    fn of(count: usize) -> Self {
        let world = World::new().with_terminals();
        world.pane("crowd", SCREENFUL);
        (1..count).for_each(|_| drop(world.tmux(&["new-window", SCREENFUL])));
        eventually("the last screen is full", || world.screen("crowd").contains("line 30"));
        let targets = world.json("automation panes")["panes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|pane| pane["endpoint"].clone())
            .collect();
        Self { cordon: connect(&world), targets, world }
    }

    fn list(&self) -> Duration {
        self.cordon.borrow_mut().tool("tmux_panes", json!({})).0 / self.targets.len() as u32
    }

    fn capture_all(&self) -> Duration {
        let mut tmux = Command::new("tmux");
        tmux.args(["-C", "attach-session", "-f", "no-output"]).env_clear().envs(self.world.env.clone());
        let mut tmux = tmux.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut input, mut lines) = (
            tmux.stdin.take().unwrap(),
            BufReader::new(tmux.stdout.take().unwrap()).lines().map(Result::unwrap),
        );
        lines.find(|line| line.starts_with("%session-changed")).unwrap();
        let start = Instant::now();
        for pane in 0..self.targets.len() {
            input.write_all(format!("capture-pane -p -e -J -t %{pane}\n").as_bytes()).unwrap();
            lines.find(|line| line.starts_with("%end")).unwrap();
        }
        let time = start.elapsed();
        // With many panes, tmux 3.3 doesn't always leave at the end of its input.
        tmux.kill().unwrap();
        tmux.wait().unwrap();
        time / self.targets.len() as u32
    }

    fn read_all(&self) -> Duration {
        self.targets.iter().map(|target| read_screen(&self.cordon, target)).sum::<Duration>()
            / self.targets.len() as u32
    }
}
