//! `cordon run`. Steps that need an assistant, and `cordon optimize`, are tested in `tests/assistants`.

mod branches;
mod faults;
mod resuming;
mod steps;

use crate::support::*;

/// That of the last run.
fn record(world: &World) -> Value {
    serde_json::from_str(&world.read(world.runs().pop().unwrap().join("run.json"))).unwrap()
}

/// Everything about the user's checkout that a run must leave alone, with the index byte for byte.
fn checkout(world: &World) -> (Vec<String>, Vec<u8>) {
    let said = [
        "rev-parse HEAD",
        "status --porcelain --branch --ignored",
        "diff",
        "diff --cached",
        "stash list",
        "reflog",
    ];
    (said.map(|line| world.git_says(line)).into(), std::fs::read(world.project.join(".git/index")).unwrap())
}

/// Gives the project staged, unstaged, untracked and ignored changes.
fn with_uncommitted_work() -> World {
    let world = World::with_repository();
    world.write("a.txt", "staged\n");
    world.git("add a.txt");
    world.write("a.txt", "unstaged\n");
    world.write("src/new.txt", "untracked\n");
    world.write(".gitignore", "*.tmp\n");
    world.write("cache.tmp", "ignored\n");
    world
}
