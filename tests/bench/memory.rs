//! Searching memory, and loading it at a conversation's start.

use std::cell::RefCell;
use std::process::Command;
use std::time::{Duration, Instant};

use crate::peer::{Peer, Wire};
use crate::support::{Ran, World, json};
use crate::{Report, time_in_turns};

const SIZES: [usize; 2] = [1000, 10_000];
const ROUNDS: usize = 101;
const LEARNINGS: usize = 100;

/// One summary in twenty holds it.
const WORD: &str = "websocket";

pub fn measure(report: &mut Report) {
    let worlds = SIZES.map(with_summaries);
    for (world, size) in worlds.iter().zip(SIZES) {
        println!("A search of {size} summaries");
        let start = Instant::now();
        assert_eq!(world.json("memory stats")["sessions"], size);
        println!("  starting and indexing took {:.1?}", start.elapsed());
        let peer = RefCell::new(Peer::connect("Cordon", world.command(&["mcp"]), Wire::Pipes, ""));
        let own = || {
            let (time, found) = peer.borrow_mut().tool("memory_search", json!({ "query": WORD }));
            assert_eq!(found.matches(WORD).count(), 10, "{found}");
            time
        };
        let [own, rg] = time_in_turns(ROUNDS, [("Cordon", &own), ("rg -il", &|| ripgrep(world, size))]);
        if size == SIZES[1] {
            report.ratio("Cordon / rg", own, rg, 0.2);
        }
    }
    println!("The hook at a conversation's start");
    let [few, many] =
        time_in_turns(ROUNDS, [("1,000", &|| start(&worlds[0])), ("10,000", &|| start(&worlds[1]))]);
    report.ratio("10,000 / 1,000", many, few, 2.0);
}

fn ripgrep(world: &World, size: usize) -> Duration {
    let mut rg = Command::new(std::env::var("CORDON_PEER_SEARCH").expect("run tests/bench/run"));
    rg.args(["-il", WORD]).arg(world.user.join(".config/cordon/memory"));
    let start = Instant::now();
    let listed = rg.output().unwrap().stdout;
    let time = start.elapsed();
    assert_eq!(listed.iter().filter(|&&byte| byte == b'\n').count(), size / 20);
    time
}

fn start(world: &World) -> Duration {
    let payload = json!({ "hook_event_name": "SessionStart", "cwd": world.project }).to_string();
    let start = Instant::now();
    let told = Ran::of(world.command(&["hook", "claude"]), &payload).ok().out;
    let time = start.elapsed();
    assert!(told.contains("## Learnings") && told.contains("## The latest conversations"), "{told}");
    time
}

/// All are of one project, so that its scope rules none out. Each has about 2 kB.
fn with_summaries(count: usize) -> World {
    let (world, mut seed) = (World::new(), 1_u64);
    // As in prose, the nth commonest word is about 1/n as common as the first.
    let mut words = |count: usize| {
        let word = |_| {
            seed = seed.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            let rank = 20_000_f64.powf((seed >> 40) as f64 / f64::from(1 << 24)) as usize;
            let letters = rank.to_string().into_bytes().into_iter().map(|digit| usize::from(digit - b'0'));
            letters.map(|digit| ["ka", "ti", "ro", "me", "su", "na", "lo", "pe", "di", "vu"][digit]).collect()
        };
        (0..count).map(word).collect::<Vec<String>>().join(" ")
    };
    let (folder, cwd) = (world.user.join(".config/cordon/memory"), world.project.display());
    for n in 0..count {
        let date = jiff::civil::date(2020, 1, 1) + jiff::Span::new().days(n as i64 / 5);
        let (title, before, after, decisions) = (words(6), words(150), words(50), words(150));
        let word = if n % 20 == 0 { WORD } else { "" };
        world.write(
            folder.join(format!("sessions/{date}-{n:08x}.md")),
            &format!(
                "---\ndate: {date}\ncwd: {cwd}\ntags: [work]\nprovider: claude\nsession_id: s{n}\n---\n\n\
                 # {title}\n\n## Summary\n\n{before} {word} {after}\n\n## Decisions\n\n- {decisions}\n"
            ),
        );
    }
    let learning = |n| {
        format!(
            "\n---\n\n<!-- fact | cwd: {cwd} | exposures: 2026-01-01@{n:08x} -->\n\n### {}\n\n{}\n",
            words(5),
            words(30)
        )
    };
    world.write(folder.join("learnings.md"), &(0..LEARNINGS).map(learning).collect::<String>());
    world
}
