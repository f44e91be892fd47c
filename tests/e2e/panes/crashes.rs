//! At most once, whatever happens to the daemon.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use super::*;

const SENDS: usize = 1000;
const SENDERS: usize = 4;
const RETRIES: usize = 3;
const KILLS: usize = 40;

struct Port {
    address: std::sync::Mutex<String>,
    token: String,
}

impl Port {
    /// Repeats the request until a daemon answers it.
    fn ask(&self, line: &str, body: &Value) -> Value {
        let (body, mut answer) = (body.to_string(), None);
        let attempt = || {
            let mut stream = TcpStream::connect(self.address.lock().unwrap().clone()).ok()?;
            let (token, length, mut reply) = (&self.token, body.len(), String::new());
            let head = format!(
                "host: localhost\r\nauthorization: Bearer {token}\r\nconnection: close\r\ncontent-length: {length}"
            );
            stream.write_all(format!("{line} HTTP/1.1\r\n{head}\r\n\r\n{body}").as_bytes()).ok()?;
            stream.read_to_string(&mut reply).ok()?;
            serde_json::from_str(reply.strip_prefix("HTTP/")?.split_once("\r\n\r\n")?.1).ok()
        };
        eventually("a daemon answers", || {
            answer = attempt();
            answer.is_some()
        });
        answer.unwrap()
    }
}

#[test]
fn no_send_arrives_twice_and_each_completed_one_arrives() {
    let world = world();
    let target = world.recorder("in", "stty -echo");
    let start = || {
        let status = world.json("daemon start");
        (
            status["pid"].as_u64().unwrap() as u32,
            status["url"].as_str().unwrap().trim_start_matches("http://").to_owned(),
        )
    };
    let (mut pid, address) = start();
    let (port, next) = (
        Port { address: address.into(), token: world.run("token").ok().out.trim().into() },
        AtomicUsize::new(0),
    );
    let send_one = |number: usize| {
        let intent = send(&target, &format!("send-{number}"), true);
        let handle = port.ask("POST /api/v1/automation/reserve", &json!({ "version": 1, "intent": intent }))
            ["handle"]
            .take();
        let execution = json!({ "version": 1, "handle": handle, "intent": intent });
        let answers = std::thread::scope(|scope| {
            [(); RETRIES]
                .map(|()| scope.spawn(|| port.ask("POST /api/v1/automation/execute", &execution)))
                .map(|retry| retry.join().unwrap())
        });
        let route = format!(
            "GET /api/v1/automation/operations/{}/{}",
            handle["generation"].as_str().unwrap(),
            handle["operationId"].as_str().unwrap()
        );
        let status = port.ask(&route, &Value::Null)["status"].take();
        let is_complete = answers.iter().any(|answer| answer["result"]["submitted"] == true);
        assert_eq!(status, if is_complete { "completed" } else { "outcome-unknown" }, "{answers:?}");
        (number, is_complete)
    };
    let outcomes: Vec<(usize, bool)> = std::thread::scope(|scope| {
        let numbers =
            || std::iter::repeat_with(|| next.fetch_add(1, SeqCst)).take_while(|number| *number < SENDS);
        let senders =
            [(); SENDERS].map(|()| scope.spawn(move || numbers().map(send_one).collect::<Vec<_>>()));
        let mut seed = 0x2545_f491_4f6c_dd1d_u64;
        for round in 0..KILLS {
            seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let moment = round * SENDS / KILLS + (seed >> 40) as usize % (SENDS / KILLS);
            while next.load(SeqCst) < moment && !senders.iter().all(|sender| sender.is_finished()) {
                std::thread::sleep(Duration::from_micros(200));
            }
            std::thread::sleep(Duration::from_micros((seed >> 20) % 3000));
            kill(pid);
            let address;
            (pid, address) = start();
            *port.address.lock().unwrap() = address;
        }
        senders.into_iter().flat_map(|sender| sender.join().unwrap()).collect()
    });

    Api::of(&world).run(&send(&target, "end", true));
    eventually("all has arrived", || world.read("in").ends_with("end\n"));
    let input = world.read("in");
    let arrived: Vec<usize> = input
        .lines()
        .filter(|line| *line != "end")
        .map(|line| line.strip_prefix("send-").unwrap().parse().unwrap())
        .collect();
    let once: HashSet<usize> = arrived.iter().copied().collect();
    assert_eq!((outcomes.len(), once.len()), (SENDS, arrived.len()));
    let (complete, unknown): (Vec<_>, Vec<_>) =
        outcomes.into_iter().partition(|(_, is_complete)| *is_complete);
    assert!(complete.iter().all(|(number, _)| once.contains(number)));
    // A pane takes one send at a time, so a kill can cut only one short.
    assert!(unknown.len() <= KILLS, "{}", unknown.len());
    println!("{} completed, {} unknown, {} arrived", complete.len(), unknown.len(), arrived.len());
}
