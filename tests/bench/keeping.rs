//! What it adds to the hook to keep the files that a command would destroy, in a large repository.

use std::time::Duration;

use crate::skills::time;
use crate::support::World;
use crate::{Report, hook, time_in_turns};

const FILES: usize = 100_000;
const CHANGED: usize = 20;
const DEPENDENCIES: usize = 30_000;

const ROUNDS: usize = 21;
const QUICK_ROUNDS: usize = 1000;

pub fn measure(report: &mut Report) {
    let world = repository();
    let installed = hook::installed(&world);
    let words: Vec<&str> = installed.split(' ').collect();
    let judging = |command: &str| -> Duration {
        let (time, printed) = hook::run(&world, &words, command);
        assert!(!printed.contains("can't keep"), "{printed}");
        time
    };
    let entries = || std::fs::read_dir(world.state().join("journal")).map_or(0, Iterator::count);

    println!("Removing {DEPENDENCIES} files of dependencies");
    let [removal, listing] = time_in_turns(
        QUICK_ROUNDS,
        [("rm -rf", &|| judging("rm -rf node_modules")), ("ls", &|| judging("ls node_modules"))],
    );
    assert_eq!(entries(), 0);
    report.ratio("rm -rf node_modules / ls", removal, listing, 1.2);

    for command in
        ["git reset --hard", "git clean -fdx", "rm -rf src", "rm -rf src/p0/m0", "echo x > src/p0/m0/f0.txt"]
    {
        println!(
            "Keeping what `{command}` destroys, with {CHANGED} changed and {CHANGED} new files among {FILES}"
        );
        let before = entries();
        let [keeping, next, status] = time_in_turns(
            ROUNDS,
            [
                ("keeping", &|| judging(command)),
                ("the next hook", &|| judging("ls")),
                ("git status", &|| time(&world, &["/usr/bin/git", "status"])),
            ],
        );
        assert_eq!(entries() - before, ROUNDS);
        // The next event, which is here the `ls`, pays for noting how the call left the files.
        report.ratio("added / git status", (keeping + next).saturating_sub(2 * listing), status, 1.0);
    }
}

/// It has 20 files to a folder.
fn repository() -> World {
    let world = World::new();
    let path = |number: usize| format!("p{}/m{}/f{number}.txt", number / 1000, number / 20 % 50);
    let text = |number: usize| format!("line {number}\n").repeat(100);
    world.write(".gitignore", "node_modules\n");
    (0..FILES).for_each(|number| drop(world.write(format!("src/{}", path(number)), &text(number))));
    (0..DEPENDENCIES).for_each(|number| drop(world.write(format!("node_modules/{}", path(number)), "")));
    for line in ["init", "-c core.looseCompression=0 -c core.fsync=none add .", "-c gc.auto=0 commit -qm all"]
    {
        world.git(line);
    }
    for number in (0..FILES).step_by(FILES / CHANGED) {
        world.write(format!("src/{}", path(number)), &text(number + 1));
        world.write(format!("src/{}.new", path(number)), &text(number));
    }
    world.git("status");
    world.on_host("sync", "").ok();
    world
}
