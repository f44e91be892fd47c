//! Tool calls over MCP, starting, and the idle daemon.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::peer::{Peer, Wire};
use crate::support::{World, guest, json};
use crate::{Report, median, time_in_turns};

const WARM_UP: usize = 10_000;
const ROUNDS: usize = 40;
const CALLS_IN_A_ROUND: usize = 250;
const STARTS: usize = 21;
const MANY: usize = 200;

/// Longer than the daemon keeps a component loaded that nobody calls.
const SETTLE: Duration = Duration::from_secs(12);
const IDLE: Duration = Duration::from_secs(20);

pub fn measure(report: &mut Report) {
    let wassette = std::env::args().skip_while(|argument| argument != "--wassette").nth(1);
    let one = World::new();
    one.install(&guest("echo"), "");

    for wire in [Wire::Pipes, Wire::Sockets] {
        println!("An echo call over {wire:?}");
        let mut peers = vec![cordon(&one, wire), Peer::connect("reference", reference(), wire, "echo")];
        peers.extend(wassette.iter().map(|program| self::wassette(program, &one, wire)));
        let medians = call_in_turns(&mut peers);
        report.ratio("Cordon / reference", medians[0], medians[1], 2.0);
        match medians.get(2) {
            Some(wassette) => report.ratio("Cordon / Wassette", medians[0], *wassette, 1.0 / 3.0),
            None => println!("  Wassette was NOT measured: pass --wassette PATH"),
        }

        println!("From starting the server to its list of tools, over {wire:?}");
        let own = || Peer::connect("Cordon", one.command(&["mcp"]), wire, "").listed_after;
        let other = || Peer::connect("reference", reference(), wire, "").listed_after;
        let [own, other] = time_in_turns(STARTS, [("Cordon", &own), ("reference", &other)]);
        report.ratio("Cordon / reference", own, other, 0.05);
    }
    with_many_extensions(report, &one);
}

fn with_many_extensions(report: &mut Report, one: &World) {
    println!("Installing {MANY} extensions, each a different file");
    let many = World::new();
    let names: Vec<String> =
        ["echo".into()].into_iter().chain((1..MANY).map(|number| format!("other{number}"))).collect();
    for name in &names {
        many.run(&format!("ext install {} --yes", many.repack("echo", name, ""))).ok();
    }

    for wire in [Wire::Pipes, Wire::Sockets] {
        println!("An echo call over {wire:?}, with 1 and with {MANY} installed");
        let medians = call_in_turns(&mut [cordon(one, wire), cordon(&many, wire)]);
        report.ratio("200 / 1", medians[1], medians[0], 1.2);
    }

    println!("From no daemon to the answer of a first call");
    let start = |world: &World| {
        world.run("daemon stop").ok();
        let start = Instant::now();
        world.tool("echo_echo", json!({ "message": "hello" })).gives("Echo: hello");
        start.elapsed()
    };
    let [with_one, with_many] =
        time_in_turns(STARTS, [("1 installed", &|| start(one)), ("200 installed", &|| start(&many))]);
    report.ratio("200 / 1", with_many, with_one, 2.0);

    println!("The idle daemon, with a client connected, after each of the {MANY} was called");
    let mut client = cordon(&many, Wire::Pipes);
    (0..WARM_UP).for_each(|_| _ = client.call());
    names
        .iter()
        .for_each(|name| many.tool(&format!("{name}_echo"), json!({ "message": "a" })).gives("Echo: a"));
    let daemon = many.daemon();
    std::thread::sleep(SETTLE);
    let before = cpu_time(daemon);
    std::thread::sleep(IDLE);
    report.check(
        &format!("processor time in {IDLE:?}, in ms"),
        (cpu_time(daemon) - before).as_secs_f64() * 1e3,
        0.0,
    );
    report.check("resident memory, in MB", resident_bytes(daemon) / 1e6, 50.0);
}

fn cordon(world: &World, wire: Wire) -> Peer {
    Peer::connect("Cordon", world.command(&["mcp"]), wire, "echo_echo")
}

fn reference() -> Command {
    let mut node = Command::new("node");
    node.args([&std::env::var("CORDON_REFERENCE").expect("run tests/bench/run"), "stdio"]);
    node
}

/// Wassette runs plain components, so it gets the same function as one.
fn wassette(program: &str, world: &World, wire: Wire) -> Peer {
    let folder = world.base.join("wassette");
    std::fs::create_dir_all(&folder).unwrap();
    std::fs::copy(guest("plain-echo"), folder.join("echo.wasm")).unwrap();
    let has_run =
        Command::new(program).args(["run", "--help"]).output().expect("can't run Wassette").status.success();
    let mut command = Command::new(program);
    command
        .args(if has_run { &["run"][..] } else { &["serve", "--stdio"] })
        .arg("--component-dir")
        .arg(folder);
    command.env_clear().envs(world.env.clone()).env("RUST_LOG", "error");
    Peer::connect("Wassette", command, wire, "echo")
}

pub fn call_in_turns(peers: &mut [Peer]) -> Vec<Duration> {
    peers.iter_mut().for_each(|peer| (0..WARM_UP).for_each(|_| _ = peer.call()));
    let mut times = vec![Vec::new(); peers.len()];
    for _ in 0..ROUNDS {
        for (peer, times) in peers.iter_mut().zip(&mut times) {
            times.extend((0..CALLS_IN_A_ROUND).map(|_| peer.call()));
        }
    }
    peers.iter().zip(times).map(|(peer, times)| median(peer.name, times)).collect()
}

/// Of all its threads, from the scheduler's own count in nanoseconds.
fn cpu_time(pid: u32) -> Duration {
    let threads = std::fs::read_dir(format!("/proc/{pid}/task")).expect("this part needs Linux").flatten();
    let counts = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("schedstat")).ok());
    Duration::from_nanos(counts.map(|count| count.split(' ').next().unwrap().parse::<u64>().unwrap()).sum())
}

fn resident_bytes(pid: u32) -> f64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmRSS:")?.trim().strip_suffix(" kB"));
    kibibytes.unwrap().parse::<f64>().unwrap() * 1024.0
}
