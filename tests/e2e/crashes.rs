//! `kill -9` loses nothing that was acknowledged.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use crate::support::mcp::{Mcp, text};
use crate::support::*;

const KILLS: u64 = 25;

/// Repeats `attempt` while the daemon is killed again and again, and gives the numbers of those that succeeded.
/// Each kill follows a success by another part of `spread`, so that the kills land all over an attempt.
fn acknowledged(
    world: &World,
    spread: Duration,
    mut attempt: impl FnMut(usize) -> bool + Send,
) -> Vec<usize> {
    let (done, successes) = (AtomicBool::new(false), AtomicUsize::new(0));
    std::thread::scope(|scope| {
        let worker = scope.spawn(|| {
            let numbers = (0..).take_while(|_| !done.load(SeqCst));
            numbers
                .filter(|&number| attempt(number))
                .inspect(|_| _ = successes.fetch_add(1, SeqCst))
                .collect()
        });
        for kill_number in 0..KILLS {
            let before = successes.load(SeqCst);
            eventually("an attempt succeeds", || successes.load(SeqCst) > before + 1 || worker.is_finished());
            let daemon = world.daemon();
            std::thread::sleep(spread.mul_f64((kill_number * 7 % KILLS) as f64 / KILLS as f64));
            kill(daemon);
        }
        done.store(true, SeqCst);
        worker.join().unwrap()
    })
}

#[test]
fn acknowledged_installs_survive_and_none_is_half_done() {
    let world = World::new();
    let installed = acknowledged(&world, Duration::from_millis(300), |number| {
        let component = format!(
            r#"(component
                (core module $m (func (export "n") (result i32) i32.const {number}))
                (core instance $i (instantiate $m))
                (func (export "n") (result u32) (canon lift (core func $i "n"))))"#
        );
        world
            .run(&format!("ext install {} --grant kv", world.assemble(&format!("e{number}"), &component)))
            .code
            == 0
    });
    let listed = world.json("ext list");
    let names: Vec<&str> =
        listed.as_array().unwrap().iter().map(|extension| extension["name"].as_str().unwrap()).collect();
    assert!(
        installed.len() as u64 >= KILLS
            && installed.iter().all(|number| names.contains(&&*format!("e{number}")))
    );
    for (extension, name) in listed.as_array().unwrap().iter().zip(names) {
        assert_eq!(
            (&extension["state"], &extension["capabilities"][0]["granted"]),
            (&json!("enabled"), &json!(true)),
            "{name}"
        );
        world.tool(&format!("{name}_n"), json!({})).gives(&name[1..]);
    }
}

#[test]
fn acknowledged_writes_survive() {
    let world = World::with_probe("kv");
    let mut mcp = Mcp::connect(&world);
    let value = |number: usize| number.to_string().repeat(500);
    let written = acknowledged(&world, Duration::from_millis(20), |number| {
        let arguments = json!({ "op": "set", "a": number.to_string(), "b": value(number) });
        mcp.request("tools/call", json!({ "name": "probe_store", "arguments": arguments }))["result"]["isError"]
            == false
    });
    assert!(written.len() as u64 >= KILLS);
    for number in written {
        assert_eq!(
            text(&mcp.call("probe_store", json!({ "op": "get", "a": number.to_string() }))),
            value(number)
        );
    }
}
