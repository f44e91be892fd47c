//! Ctrl+C, crashes and `--resume`.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::{checkout, record, with_uncommitted_work};
use crate::support::*;

/// The second step hangs in the second pass, until `~/go` exists.
const HANGING: &str = r#"
loop: 2
steps:
- name: first
  run: echo first{loop.iteration} | tee -a ~/done >>a.txt; printf {loop.iteration}
- name: second
  run: |
    touch begun{loop.iteration}
    if [ {loop.iteration} = 2 ] && [ ! -e ~/go ]; then sleep 600 & echo $! >~/pid.new; mv ~/pid.new ~/pid; wait; fi
    echo second{steps.first.output} >>~/done
- name: third
  run: cat a.txt; echo {input}
"#;

fn is_resumed_after(signal: Signal, code: Option<i32>, status: &str) {
    let world = with_uncommitted_work();
    let before = checkout(&world);
    world.workflow("w", HANGING);
    let mut run = world.command(&["run", "w", "given"]).stderr(Stdio::null()).spawn().unwrap();
    eventually("the step hangs", || world.has("../pid"));
    world.run("run --resume").fails("is running");
    kill_process(Pid::from_child(&run), signal).unwrap();
    assert_eq!(run.wait().unwrap().code(), code);
    eventually("its children have ended", || !is_running(world.read("../pid").trim().parse().unwrap()));
    assert_eq!((checkout(&world), &record(&world)["status"]), (before.clone(), &json!(status)));

    world.write("../go", "");
    world.run("run --resume").gives("unstaged\nfirst1\nfirst2\ngiven");
    assert_eq!(world.read("../done"), "first1\nsecond1\nfirst2\nsecond2\n");
    assert_eq!((checkout(&world), world.runs().len()), (before, 1));
    assert_eq!(record(&world)["steps"].as_array().unwrap().len(), 6);
    assert_eq!(world.git_says("worktree list").lines().count(), 1);
    world.run("run --resume").fails("is complete");
}

#[test]
fn a_run_resumes_after_ctrl_c() {
    is_resumed_after(Signal::INT, Some(130), "interrupted");
}

#[test]
fn a_run_resumes_after_a_kill() {
    is_resumed_after(Signal::KILL, None, "running");
}

#[test]
fn a_failed_run_resumes_with_the_mended_file() {
    let world = World::new();
    let steps = |last| format!("\n- {{name: a, run: echo a | tee -a done}}\n- name: b\n  run: {last}");
    let failed = world.steps(&steps("false"), "");
    let name = world.runs()[0].file_name().unwrap().to_str().unwrap().to_owned();
    failed.fails(format!("go on with: cordon run --resume {name}"));
    let journal = world.runs()[0].join("journal.jsonl");
    world.write(&journal, &(world.read(&journal) + "{\"name\":\"to"));
    world.steps(&steps("echo {previous.output}"), "--resume").gives("a");
    assert_eq!(world.read("done"), "a\n");
    world.run(&format!("run --resume {name}")).fails("is complete");
}

#[test]
fn ignored_files_are_still_there_for_the_resumed_step() {
    let world = with_uncommitted_work();
    world.workflow(
        "w",
        "steps: [{name: a, run: echo built >out.tmp}, {name: b, run: test -e go && cat out.tmp}]",
    );
    world.run("run w").fails("so it stays");
    let kept =
        world.user.join(format!("app.worktrees/run-{}", world.runs()[0].file_name().unwrap().display()));
    world.write(kept.join("go"), "");
    ["add go", "commit -m mended"]
        .iter()
        .for_each(|line| world.git(&format!("-C {} {line}", kept.display())));
    world.run("run --resume").gives("built");
}
