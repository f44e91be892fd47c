//! Installing many skills.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::World;
use crate::support::skills::named;
use crate::{Report, time_in_turns};

const INSTALLS: usize = 7;
const SKILLS: usize = 500;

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
    let folder = origin.source("many", &[]).join("skills").display().to_string();

    println!("Installing {SKILLS} skills, with the daemon running");
    let install = |source: &str| {
        let world = World::with_backend("bubblewrap");
        world.daemon();
        let taken = time_settled(
            &world,
            &[world.program.to_str().unwrap(), "skill", "install", source, "--all", "--yes"],
        );
        assert_eq!(world.skills().len(), SKILLS);
        taken
    };
    let copy = || time_settled(&World::new(), &["cp", "-r", &folder, "copy"]);
    let clone = || {
        let world = World::new();
        time_settled(&world, &["git", "clone", "--quiet", &url, "clone"])
            + time(&world, &["cp", "-r", "clone/skills", "copy"])
    };
    let [from_folder, copy, from_repository, clone] = time_in_turns(
        INSTALLS,
        [
            ("from a folder", &|| install(&folder)),
            ("cp -r", &copy),
            ("from git", &|| install(&url)),
            ("clone and cp", &clone),
        ],
    );
    report.ratio("from a folder / cp -r", from_folder, copy, 3.0);
    report.ratio("from git / (git clone + cp -r)", from_repository, clone, 3.0);
}

/// What the turn before wrote or deleted is first flushed, so that this one doesn't wait for it.
fn time_settled(world: &World, words: &[&str]) -> Duration {
    assert!(Command::new("sync").status().unwrap().success());
    time(world, words)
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
