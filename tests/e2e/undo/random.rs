//! Seeded random operations, on the host and through the view. `CORDON_SEED` names another first seed, and `CORDON_SEEDS`
//! how many to try.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use crate::support::containers::{assert_same_tree, tree};
use crate::support::*;

const OPERATIONS: &str = include_str!("operations.py");

crate::in_each!([bubblewrap, podman, without_fuse] { the_trees_end_the_same_and_an_undo_gives_the_first_back });

fn seeds(usual_count: u64) -> std::ops::Range<u64> {
    let number = |name, usual| std::env::var(name).map_or(usual, |number: String| number.parse().unwrap());
    let first = number("CORDON_SEED", 1);
    first..first + number("CORDON_SEEDS", usual_count)
}

/// Makes a project for the seed, and gives the line that changes it.
fn plant(world: &mut World, name: &str, seed: u64) -> String {
    world.project = world.user.join(format!("{name}-{seed}"));
    fs::create_dir(&world.project).unwrap();
    let script = world.source("demo", &[]).join("operations.py");
    world.on_host(&format!("python3 {} plant {seed}", script.display()), "").ok();
    format!("python3 {} change {seed} 400", script.display())
}

fn with_script(world: World) -> World {
    world.install_demo(&[("operations.py", OPERATIONS)], "--grant write:project");
    world
}

fn the_trees_end_the_same_and_an_undo_gives_the_first_back(world: World) {
    let mut world = with_script(world);
    for seed in seeds(3) {
        let change = plant(&mut world, "host", seed);
        let (expected, expected_tree) = (world.on_host(&change, "").ok().out, tree(&world.project));
        plant(&mut world, "view", seed);
        let first = tree(&world.project);
        let ran = world.run(&format!("skill run demo operations.py change {seed} 400")).ok();
        assert_eq!(
            ran.out.lines().zip(expected.lines()).find(|(own, other)| own != other),
            None,
            "seed {seed}: {}",
            ran.err
        );
        assert_eq!(ran.err, "");
        assert_same_tree(&expected_tree, &tree(&world.project), &format!("after seed {seed}"));

        // The second undo is of the first, and the third of the second.
        for (round, expected) in [&first, &expected_tree, &first].into_iter().enumerate() {
            world.run("undo --yes").ok();
            assert_same_tree(expected, &tree(&world.project), &format!("after undo {round} of seed {seed}"));
        }
    }
}

#[test]
fn a_kill_at_any_point_loses_nothing() {
    let mut world = with_script(World::bubblewrap());
    for seed in seeds(6) {
        let mut chance = fastrand::Rng::with_seed(seed);
        let mut after_a_moment =
            |longest: u64| std::thread::sleep(Duration::from_micros(chance.u64(..longest * 1000)));
        plant(&mut world, "view", seed);
        let first = tree(&world.project);
        let script = world.user.join(".config/cordon/skills/demo/operations.py");

        // In the run, and then in each of two tries at rolling it back.
        let daemon = world.daemon();
        let mut running =
            world.start_inside(&["python3", script.to_str().unwrap(), "change", &seed.to_string(), "100000"]);
        (0..seed * 7919 % 400 + 1).for_each(|_| assert_ne!(running.line(), ""));
        after_a_moment(3);
        // The client would start the next daemon, and must not tell this one that it has gone.
        let process = rustix::process::Pid::from_raw(daemon as i32).unwrap();
        rustix::process::kill_process(process, rustix::process::Signal::STOP).unwrap();
        running.child.kill().unwrap();
        kill(daemon);
        running.finish();
        eventually("its last thread has ended", || {
            fs::read_dir(format!("/proc/{daemon}/task")).map_or(0, Iterator::count) <= 1
        });
        for _ in 0..2 {
            let mut starting = world.command(&["daemon", "run"]).stderr(Stdio::piped()).spawn().unwrap();
            after_a_moment(150);
            starting.kill().unwrap();
            let ended = starting.wait_with_output().unwrap();
            assert_eq!(ended.status.code(), None, "{}", String::from_utf8_lossy(&ended.stderr));
        }
        let daemon = world.daemon();
        assert_same_tree(&first, &tree(&world.project), &format!("after a kill in the run of seed {seed}"));

        // In an undo, which has then happened whole or not at all.
        world.run(&format!("skill run demo operations.py change {seed} 400")).ok();
        let (second, entry) = (tree(&world.project), world.newest_entry());
        let mut undoing =
            world.command(&["undo", "--yes"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the undo has begun", || {
            super::has_open_entry(&world) || undoing.try_wait().unwrap().is_some()
        });
        after_a_moment(40);
        kill(daemon);
        undoing.wait().unwrap();
        world.daemon();
        if tree(&world.project) != first {
            assert_same_tree(
                &second,
                &tree(&world.project),
                &format!("after a kill in the undo of seed {seed}"),
            );
            world.run(&format!("undo {entry} --yes")).ok();
        }
        assert_same_tree(&first, &tree(&world.project), &format!("after the undo of seed {seed}"));
    }
}
