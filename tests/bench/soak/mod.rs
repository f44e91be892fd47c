//! A million mixed operations from 64 clients, while the owner installs and revokes and the daemon is killed.

mod client;

use std::process::Command;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use self::client::Client;
use crate::Report;
use crate::support::{Ran, Value, World, guest, json, kill};

const CLIENTS: usize = 64;
const PANES: usize = 8;
const ROUNDS: usize = 10;

/// The daemon is killed in the first rounds. One then lives through the rest, so that a leak has time to show.
const ROUNDS_WITH_KILLS: usize = 4;

/// By its end that daemon is warm, and the busiest logs have reached their bounds.
const SETTLED_ROUND: usize = 6;

struct Shared {
    world: World,
    panes: Vec<Value>,
    /// Odd while the daemon is down.
    era: AtomicU64,
    excused: AtomicU64,
}

impl Shared {
    /// An operation may fail only if the daemon was killed under it.
    fn attempt<T>(&self, operation: impl FnOnce() -> Result<T, String>) -> Option<T> {
        while self.era.load(SeqCst) % 2 == 1 {
            std::thread::sleep(Duration::from_millis(5));
        }
        let (era, done) = (self.era.load(SeqCst), operation());
        if let Err(why) = &done {
            assert!(era % 2 == 1 || era != self.era.load(SeqCst), "it failed with no kill: {why}");
            self.excused.fetch_add(1, SeqCst);
        }
        done.ok()
    }

    /// One turn of the owner's. What is acknowledged holds for the next call.
    fn meddle(&self, turn: usize, kills: bool) {
        let world = &self.world;
        let component = format!(
            r#"(component (core module $m (func (export "n") (result i32) i32.const {turn})) (core instance $i (instantiate $m))
                (func (export "n") (result u32) (canon lift (core func $i "n"))))"#
        );
        world.run(&format!("ext install {} --no-grants", world.assemble("passing", &component))).ok();
        let (change, is_granted) = if turn.is_multiple_of(2) { ("revoke", false) } else { ("grant", true) };
        world.run(&format!("ext {change} probe read:project")).ok();
        if kills {
            self.era.fetch_add(1, SeqCst);
            kill(world.daemon());
            world.daemon();
            self.era.fetch_add(1, SeqCst);
        }
        world.tool("passing_n", json!({})).gives(&turn.to_string());
        assert_eq!(world.probe("file", "read", "a.txt", "").out == "committed\n", is_granted);
        turn.is_multiple_of(3).then(|| world.run("ext remove passing").ok());
    }

    /// The daemon's memory and descriptors, and the disk that the user's folder takes.
    fn usage(&self) -> [f64; 3] {
        let process = format!("/proc/{}", self.world.daemon());
        let status = std::fs::read_to_string(format!("{process}/status")).unwrap();
        let mut du = Command::new("du");
        du.arg("-sk").arg(&self.world.user);
        let megabytes = |text: &str| text.split_whitespace().next().unwrap().parse::<f64>().unwrap() / 1000.0;
        let descriptors = std::fs::read_dir(format!("{process}/fd")).unwrap().count();
        [
            megabytes(status.split_once("VmRSS:").unwrap().1),
            descriptors as f64,
            megabytes(&Ran::of(du, "").out),
        ]
    }
}

pub fn measure(report: &mut Report) {
    let total = std::env::var("CORDON_SOAK").map_or(1_000_000, |count| count.parse::<usize>().unwrap());
    let world = World::with_repository().with_terminals();
    world.install(&guest("echo"), "");
    world.install(&guest("probe"), "kv");
    world
        .run(&format!(
            "ext install {} --name rogue --no-grants --limit time=100ms --limit memory=16MiB",
            guest("probe")
        ))
        .ok();
    world.run("init --claude").ok();
    let panes = (0..PANES)
        .map(|pane| world.recorder(&format!("pane{pane}"), &format!("stty -echo; echo this is pane{pane}")))
        .collect();
    world.run("automation servers add").ok();
    let shared = Shared { world, panes, era: AtomicU64::new(0), excused: AtomicU64::new(0) };
    let mut clients: Vec<_> = (0..CLIENTS).map(|number| Client::new(&shared, number)).collect();

    println!("{total} operations from {CLIENTS} clients");
    let (start, mut turns, mut usages) = (Instant::now(), 1.., Vec::new());
    for round in 1..=ROUNDS {
        std::thread::scope(|scope| {
            let count = total.div_ceil(ROUNDS * CLIENTS);
            let busy: Vec<_> = clients
                .iter_mut()
                .map(|client| scope.spawn(move || (0..count).for_each(|_| client.act())))
                .collect();
            while !busy.iter().all(|client| client.is_finished()) {
                shared.meddle(turns.next().unwrap(), round <= ROUNDS_WITH_KILLS);
                std::thread::sleep(Duration::from_secs(2));
            }
        });
        let usage @ [memory, descriptors, disk] = shared.usage();
        println!(
            "  round {round:>2} at {:>4}s: {memory:.0} MB of memory, {descriptors} descriptors, {disk:.1} MB of disk",
            start.elapsed().as_secs()
        );
        usages.push(usage);
    }
    clients.iter_mut().for_each(Client::audit);
    let (kills, excused) = (shared.era.load(SeqCst) / 2, shared.excused.load(SeqCst));
    println!(
        "  {} installs and changes of a grant; {kills} kills, under which {excused} operations failed; no wrong answer or lost write",
        turns.start - 1
    );
    for (at, what) in ["memory", "descriptors", "disk"].iter().enumerate() {
        report.check(
            &format!("{what}, round {ROUNDS} / round {SETTLED_ROUND}"),
            usages[ROUNDS - 1][at] / usages[SETTLED_ROUND - 1][at],
            1.15,
        );
    }
}
