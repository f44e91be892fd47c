//! A script's work on files through the live view, against the same script on the host.

use std::fs;
use std::time::Duration;

use crate::skills::time;
use crate::support::{Ran, World, eventually};
use crate::{Report, time_in_turns};

/// Between two runs, as between two of an assistant's commands. What a run leaves to do in the background then slows no
/// other contestant.
const PAUSE: Duration = Duration::from_millis(60);

const TRIVIAL_RUNS: usize = 200;
const WRITES: usize = 10_000;

/// Runs its arguments, and prints how long they took. Starting the run is measured apart.
const TIMED: &str = "#!/bin/bash\nstart=$EPOCHREALTIME\neval \"$*\" >~/printed\necho $((${EPOCHREALTIME/./} - ${start/./}))\n";

pub fn measure(report: &mut Report) {
    for (files, rounds) in [(10, 41), (100_000, 5)] {
        let world = project(files);
        println!("A project of {files} files of 20 kB on average");
        starting(report, &world);
        for (name, line) in [
            ("grep -r", "grep -r --exclude-dir=.git needle ."),
            ("git status", "git --no-optional-locks status"),
        ] {
            reading(report, &world, name, line, rounds);
        }
        writing(report, &world);
    }
}

/// A committed tree with 20 files to a folder, of sizes from 1 to 75 kB.
fn project(files: usize) -> World {
    let world = World::bubblewrap();
    let mut chance = fastrand::Rng::with_seed(1);
    let words: String = (0..40_000)
        .map(|_| format!("word{}{}", chance.u16(..900), [" ", " ", " ", "\n"][chance.usize(..4)]))
        .collect();
    for number in 0..files {
        let (start, size) = (chance.usize(..200_000), 1000 + (chance.f64().powi(3) * 76_000.0) as usize);
        let path = format!("src/p{}/m{}/f{number}.txt", number / 1000, number / 20 % 50);
        world.write(path, &format!("{number} {}", &words[start..start + size]));
    }
    for line in [
        "init",
        "-c core.looseCompression=0 -c core.fsync=none add .",
        "-c gc.auto=0 commit -qm all",
        "status",
    ] {
        world.git(line);
    }
    let scripts = [
        ("trivial.sh", "#!/bin/sh\necho ran\n"),
        ("append.sh", "#!/bin/sh\necho line >> large.log\n"),
        ("timed.sh", TIMED),
    ];
    world.install_demo(&scripts, "--grant write:project");
    world.on_host("sync", "").ok();
    world
}

fn starting(report: &mut Report, world: &World) {
    let large = world.write("large.log", &"line\n".repeat(40_000_000));
    let (cordon, script) = (world.program.to_str().unwrap(), world.source("demo", &[]).join("trivial.sh"));
    let rested = |words: &[&str]| {
        std::thread::sleep(PAUSE);
        time(world, words)
    };
    let run = [cordon, "skill", "run", "demo", "trivial.sh"];
    let [trivial, direct, floor, append] = time_in_turns(
        TRIVIAL_RUNS,
        [
            ("skill run", &|| rested(&run)),
            ("directly", &|| rested(&["/bin/sh", script.to_str().unwrap()])),
            ("/bin/true", &|| rested(&["/bin/true"])),
            ("appending", &|| rested(&[cordon, "skill", "run", "demo", "append.sh"])),
        ],
    );
    report.ratio("(skill run - directly) / true", trivial - direct, floor, 12.0);
    report.ratio("a line onto 200 MB / a trivial run", append, trivial, 2.0);
    time_in_turns(TRIVIAL_RUNS, [("with no pause", &|| time(world, &run))]);
    let first = || {
        restart(world);
        time(world, &run)
    };
    time_in_turns(11, [("a daemon's first", &first)]);
    fs::remove_file(large).unwrap();
}

/// Cold is a new view, with the host's own caches as warm as they are for the native run.
fn reading(report: &mut Report, world: &World, name: &str, line: &str, rounds: usize) {
    let cold = || {
        restart(world);
        inside(world, line)
    };
    let warm = || {
        inside(world, line);
        inside(world, line)
    };
    let [native, cold, warm] =
        time_in_turns(rounds, [(name, &|| natively(world, line)), ("cold", &cold), ("warm", &warm)]);
    report.ratio(&format!("{name}, warm / native"), warm, native, 1.5);
    report.ratio(&format!("{name}, cold / native"), cold, native, 4.0);
}

fn writing(report: &mut Report, world: &World) {
    let line = format!("for ((n = 0; n < {WRITES}; n++)); do echo \"line $n\" > out/f$n; done");
    let in_new_folder = |run: fn(&World, &str) -> Duration| {
        let _ = fs::remove_dir_all(world.project.join("out"));
        world.on_host("mkdir out; sync", "").ok();
        run(world, &line)
    };
    let [native, viewed] = time_in_turns(
        7,
        [("new files", &|| in_new_folder(natively)), ("in the view", &|| in_new_folder(inside))],
    );
    report.ratio("10,000 small new files / native", viewed, native, 2.5);
    let over_old_files = |run: fn(&World, &str) -> Duration| {
        world.on_host("sync", "").ok();
        run(world, &line)
    };
    let [native, viewed] = time_in_turns(
        5,
        [("rewrites", &|| over_old_files(natively)), ("in the view", &|| over_old_files(inside))],
    );
    report.ratio("10,000 small rewrites / native", viewed, native, 2.5);
}

fn restart(world: &World) {
    world.run("daemon stop").ok();
    world.daemon();
    // The kernel takes a while to free a large view's caches.
    eventually("the old view has gone", || {
        !world.processes().iter().any(|line| line.contains("--mount-view"))
    });
    std::thread::sleep(PAUSE);
}

fn inside(world: &World, line: &str) -> Duration {
    reported(Ran::of(world.command(&["skill", "run", "demo", "timed.sh", line]), ""))
}

fn natively(world: &World, line: &str) -> Duration {
    let mut bash = std::process::Command::new("/bin/bash");
    bash.arg(world.source("demo", &[]).join("timed.sh")).arg(line);
    bash.env_clear().envs(world.env.clone()).env("LANG", "C.UTF-8").current_dir(&world.project);
    reported(Ran::of(bash, ""))
}

fn reported(ran: Ran) -> Duration {
    assert_eq!(ran.err, "");
    Duration::from_micros(ran.out.trim().parse().unwrap())
}
