//! Installing many skills.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::World;
use crate::support::skills::named;
use crate::{Report, time_in_turns};

const INSTALLS: usize = 11;
const SKILLS: usize = 50;

pub fn measure(report: &mut Report) {
    let origin = World::new();
    for number in 0..SKILLS {
        // The median of three public collections: five files and 38 kB, with 6 kB in SKILL.md.
        let name = format!("skill-{number}");
        let lines = |size: usize, start: &str| -> String {
            let line =
                |at| format!("{start}Step {at:03} of {name}: read the `input`, and write what it means.\n");
            (0..size / line(0).len()).map(line).collect()
        };
        for (path, content) in [
            ("SKILL.md", named(&name) + &lines(6000, "")),
            ("LICENSE.txt", lines(10_000, "")),
            ("references/api.md", lines(10_000, "- ")),
            ("scripts/convert.py", lines(9000, "# ")),
            ("scripts/check.sh", lines(3000, "# ")),
        ] {
            origin.source("many", &[(&format!("skills/{name}/{path}"), &content)]);
        }
    }
    let url = origin.commit("many");

    println!("Installing {SKILLS} skills from a local repository, with the daemon running");
    let install = || {
        let world = World::with_backend("bubblewrap");
        world.daemon();
        let taken =
            time(&world, &[world.program.to_str().unwrap(), "skill", "install", &url, "--all", "--yes"]);
        assert_eq!(world.skills().len(), SKILLS);
        taken
    };
    let copy = || {
        let world = World::new();
        time(&world, &["git", "clone", "--quiet", &url, "clone"])
            + time(&world, &["cp", "-r", "clone/skills", "copy"])
    };
    let [install, copy] = time_in_turns(INSTALLS, [("Cordon", &install), ("clone and cp", &copy)]);
    report.ratio("Cordon / (git clone + cp -r)", install, copy, 5.0);
}

/// From before the process starts until it has ended.
pub fn time(world: &World, words: &[&str]) -> Duration {
    let mut process = Command::new(words[0]);
    process
        .args(&words[1..])
        .env_clear()
        .envs(world.env.clone())
        .current_dir(&world.project)
        .stdin(Stdio::null());
    let start = Instant::now();
    let ran = process.output().unwrap();
    let taken = start.elapsed();
    assert!(ran.status.success(), "{ran:?}");
    taken
}
