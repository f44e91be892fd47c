//! What a workflow adds to the processes that its steps start.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::support::World;
use crate::{Report, time_in_turns};

const ROUNDS: usize = 21;

const SHELL_LOOP: &str = "i=0; while [ $i -lt 100 ]; do /bin/sh -c true; i=$((i + 1)); done";

pub fn measure(report: &mut Report) {
    let world = World::new();
    for count in [100, 1000] {
        let steps: String = (0..count).map(|step| format!("\n- name: s{step}\n  run: 'true'")).collect();
        world.workflow(&format!("w{count}"), &format!("state: none\nsteps:{steps}"));
    }
    let time = |mut command: Command| {
        let start = Instant::now();
        assert!(command.stderr(Stdio::null()).status().unwrap().success());
        start.elapsed()
    };
    let shell = || {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", SHELL_LOOP]).env_clear().envs(world.env.clone());
        time(command)
    };
    println!("Trivial `run` steps");
    let (few, many) = (|| time(world.command(&["run", "w100"])), || time(world.command(&["run", "w1000"])));
    let [shell, few, many] =
        time_in_turns(ROUNDS, [("shell loop", &shell), ("100 steps", &few), ("1,000 steps", &many)]);
    report.ratio("100 steps / 100 times `sh -c`", few, shell, 3.0);
    report.ratio("1,000 steps / 100 steps", many, few, 12.0);
}
