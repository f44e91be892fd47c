pub mod authors;
pub mod containers;
pub mod hooks;
pub mod mcp;
pub mod registry;
pub mod servers;
pub mod setup;
pub mod site;
pub mod skills;
pub mod terminal;
pub mod tmux;
pub mod web;
mod workflows;
mod world;

use std::time::{Duration, Instant};

pub use serde_json::{Value, json};
pub use world::{Ran, World, guest};

/// Only a test that is failing waits this long.
pub const PATIENCE: Duration = Duration::from_secs(90);

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, part: impl AsRef<str>) {
    assert!(text.as_ref().contains(part.as_ref()), "expected {:?} in:\n{}", part.as_ref(), text.as_ref());
}

/// Counts a process that has ended and not been collected as ended.
pub fn is_running(pid: u32) -> bool {
    let listed =
        std::process::Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap();
    listed.stdout.trim_ascii().first().is_some_and(|state| *state != b'Z')
}

pub fn kill(pid: u32) {
    rustix::process::kill_process(
        rustix::process::Pid::from_raw(pid as i32).unwrap(),
        rustix::process::Signal::KILL,
    )
    .unwrap();
    eventually("the process is gone", || !is_running(pid));
}
