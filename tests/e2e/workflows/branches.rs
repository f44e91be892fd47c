//! `state: git-branch`.

use std::os::unix::fs::PermissionsExt;

use super::{checkout, record, with_uncommitted_work};
use crate::support::*;

#[test]
fn steps_work_on_a_branch_and_leave_the_checkout_alone() {
    let world = with_uncommitted_work();
    let before = checkout(&world);
    world.workflow(
        "w",
        r#"
loop: 2
steps:
- name: edit
  run: echo {loop.iteration} >>a.txt
- name: look
  run: cat a.txt src/new.txt; test ! -e cache.tmp
"#,
    );
    world.run("run w").gives("unstaged\n1\n2\nuntracked");
    assert_eq!(checkout(&world), before);
    let branch = record(&world)["branch"].as_str().unwrap().to_owned();
    assert_eq!(branch, format!("cordon/run-{}", world.runs()[0].file_name().unwrap().display()));
    assert_eq!(
        world.git_says(&format!("log --format=%s {branch}")),
        "cordon(edit)[2/2]: w\ncordon(edit)[1/2]: w\ncordon: uncommitted work before w\nfirst\n"
    );
    assert_eq!(world.git_says("worktree list").lines().count(), 1);
}

#[test]
fn a_failed_step_is_committed_too_whatever_hooks_say() {
    let world = World::with_repository();
    let hook = world.write(".git/hooks/pre-commit", "#!/bin/sh\nexit 1\n");
    std::fs::set_permissions(hook, std::fs::Permissions::from_mode(0o755)).unwrap();
    world.git("config commit.gpgSign true");
    world.workflow("w", "steps: [{name: half, run: touch b.txt; false}]");
    world.run("run w").fails("half failed");
    let branch = record(&world)["branch"].as_str().unwrap().to_owned();
    assert_eq!(
        world.git_says(&format!("show --format=%s --name-only {branch}")),
        "cordon(half): w\n\nb.txt\n"
    );
}

#[test]
fn a_run_starts_in_the_same_subfolder() {
    let world = with_uncommitted_work();
    world.workflow("w", "steps: [{name: a, run: cat new.txt}]");
    let mut command = world.command(&["run", "w"]);
    command.current_dir(world.project.join("src"));
    Ran::of(command, "").gives("untracked");
}

#[test]
fn a_run_from_a_git_hook_does_not_reach_the_users_index() {
    let mut world = with_uncommitted_work();
    world.set("GIT_INDEX_FILE", world.project.join(".git/index"));
    world.set("GIT_DIR", world.project.join(".git"));
    let before = checkout(&world);
    world.workflow("w", "steps: [{name: a, run: touch b.txt && git add b.txt && git rm -q a.txt}]");
    world.run("run w").ok();
    assert_eq!(checkout(&world), before);
}

#[test]
fn a_step_that_switches_branch_loses_nothing() {
    let world = World::with_repository();
    world.git("branch other");
    let other = world.git_says("rev-parse other");
    world.workflow(
        "w",
        "steps: [{name: first, run: touch c.txt}, {name: a, run: git checkout -q other && echo work >b.txt}]",
    );
    world.run("run w").ok();
    assert_eq!(
        world.git_says(&format!("show {}:b.txt", record(&world)["branch"].as_str().unwrap())),
        "work\n"
    );
    assert_has(world.git_says("log --format=%s --branches"), "cordon(first)");
    assert_eq!(world.git_says("rev-parse other"), other);
}

#[test]
fn a_later_step_can_finish_a_rebase_and_an_inner_repository_stays() {
    let world = World::with_repository();
    ["config user.name t", "config user.email t@example.com", "switch -qc other"]
        .into_iter()
        .for_each(|line| world.git(line));
    world.write("a.txt", "theirs\n");
    ["commit -qam theirs", "switch -q main"].into_iter().for_each(|line| world.git(line));
    let steps = r"
steps:
- {name: edit, run: echo ours >a.txt}
- {name: rebase, run: git rebase other, allow-failure: true}
- {name: resolve, run: echo both >a.txt; git add .; GIT_EDITOR=true git rebase --continue}
- {name: clone, run: git clone -q ~/app inner}
";
    world.workflow("w", steps);
    assert_has(world.run("run w").ok().err, "so it stays");
    let branch = record(&world)["branch"].as_str().unwrap().to_owned();
    assert_eq!(
        world.git_says(&format!("log --format=%s {branch}")),
        "cordon(clone): w\ncordon(edit): w\ntheirs\nfirst\n"
    );
    assert_eq!(world.git_says("worktree list").lines().count(), 2);
}
