//! Undoing an assistant's call. Each command really runs, and touches only the test's own files.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::journal_size;
use crate::support::containers::{assert_same_tree, set_mode, tree};
use crate::support::hooks::*;
use crate::support::web::Connection;
use crate::support::*;

/// A repository with work of each kind that git has no copy of.
pub fn with_unsaved_work() -> World {
    let world = World::with_built_ins();
    world.write(".gitignore", ".env\n*.db\ndist/\nnode_modules/\n.worktrees/\n");
    for committed in ["src/a.txt", "src/b.txt", "src/staged.txt", "docs/guide.md"] {
        world.write(committed, "committed\n");
    }
    ["init -q -b main", "add .", "commit -qm first"].into_iter().for_each(|line| world.git(line));
    for unsaved in ["src/a.txt", "src/staged.txt", "src/new.txt", "docs/deep/[é] *.md", ".env", "docs/app.db"]
    {
        world.write(unsaved, &format!("unsaved {unsaved}\n"));
    }
    world.git("add src/staged.txt src/new.txt");
    set_mode(&world.write("docs/.run.sh", "#!/bin/sh\n"), 0o750);
    std::os::unix::fs::symlink("guide.md", world.project.join("docs/link")).unwrap();
    fs::create_dir(world.project.join("docs/empty")).unwrap();
    world.write("../notes/plan.txt", "outside\n");
    world
}

fn files(world: &World) -> BTreeMap<PathBuf, String> {
    let outside =
        tree(&world.user.join("notes")).into_iter().map(|(path, about)| (world.user.join(path), about));
    tree(&world.project).into_iter().filter(|(path, _)| !path.starts_with(".git")).chain(outside).collect()
}

/// Runs a command between its two events, and gives the guard's decision.
fn carry_out(world: &World, command: &str) -> String {
    let (decision, reason) = before(world, "claude", shell(command));
    assert!(decision != "deny" && !reason.contains("can't keep"), "{command}: {reason}");
    world.on_host(command, "").ok();
    run_hook(world, "claude", "PostToolUse", shell(command)).ok();
    decision
}

#[test]
fn what_a_command_destroys_comes_back() {
    let world = with_unsaved_work();
    let original = files(&world);
    for (decision, command) in [
        ("pass", "rm -rf docs"),
        ("pass", "echo x > src/a.txt"),
        ("pass", "rm src/*.txt docs/*.db"),
        ("pass", "cd docs && rm -r -- deep/* .run.sh link"),
        ("pass", "find . -name '*.md' -delete"),
        ("pass", "find docs -type f -mmin -60 | xargs -d '\\n' rm"),
        ("pass", "sed -i s/unsaved/lost/ src/*.txt"),
        ("pass", "grep -rl unsaved src | xargs sed -i s/unsaved/lost/"),
        ("pass", "mv src/new.txt src/a.txt"),
        ("pass", "mv docs old && rm -rf old"),
        ("pass", "cp src/b.txt docs/app.db"),
        ("pass", "rm src/a.txt && ln -s b.txt src/a.txt"),
        ("pass", "name=$(cat /dev/null; uname | sed 's|.*|src/a.txt|'); rm \"$name\""),
        ("pass", "git archive HEAD | tar x --no-overwrite-dir"),
        ("pass", "python3 -c \"import shutil; shutil.rmtree('docs')\""),
        ("ask", "rm .env"),
        ("ask", "rm ../notes/plan.txt"),
        ("ask", "echo x > ~/notes/plan.txt"),
        ("ask", "git checkout -- ."),
        ("ask", "git clean -fdxq"),
        ("ask", "cd docs && git reset -q --hard"),
    ] {
        assert_eq!(carry_out(&world, command), decision, "{command}");
        assert_ne!(files(&world), original, "{command} changed nothing");
        assert_has(world.run("undo --yes").ok().out, &command[..6]);
        assert_same_tree(&files(&world), &original, &format!("after undoing {command}"));
    }
}

#[test]
fn a_file_tools_change_comes_back_and_a_patch_is_one_entry() {
    let world = with_unsaved_work();
    let original = files(&world);
    let write = json!({ "tool_name": "Write", "tool_input": { "file_path": "src/a.txt" } });
    let body =
        "*** Begin Patch\n*** Delete File: src/new.txt\n*** Update File: src/staged.txt\n*** End Patch";
    let patch = json!({ "tool_name": "apply_patch", "tool_input": { "command": body } });
    for (assistant, call, effect) in
        [("claude", write, "echo x > src/a.txt"), ("codex", patch, "rm src/new.txt; echo x > src/staged.txt")]
    {
        assert_eq!(before(&world, assistant, call.clone()).0, "pass");
        world.on_host(effect, "").ok();
        run_hook(&world, assistant, "PostToolUse", call).ok();
    }
    let listed = world.json("undo --list");
    assert_eq!([&listed[0]["what"], &listed[1]["what"]], ["apply_patch", "Write src/a.txt"]);
    assert_has(world.run("undo --dry-run").ok().out, "-x\n+unsaved src/staged.txt");
    for entry in listed.as_array().unwrap() {
        world.run(&format!("undo {} --yes", entry["id"].as_str().unwrap())).ok();
    }
    assert_same_tree(&files(&world), &original, "after both undos");
}

#[test]
fn a_call_that_the_user_approves_with_cordon_is_kept_too() {
    let world = with_unsaved_work();
    let (_, reason) = before(&world, "codex", shell("git clean -fdq"));
    let id = reason.lines().find_map(|line| line.split_once("cordon approve ")).unwrap().1;
    world.run(&format!("approve {id}")).ok();
    let original = files(&world);
    assert_eq!(before(&world, "codex", shell("git clean -fdq")).0, "pass");
    world.git("clean -fdq");
    world.run("undo --yes").ok();
    assert_same_tree(&files(&world), &original, "after the undo");
}

#[test]
fn a_projects_token_has_nothing_kept_outside_its_project() {
    let world = with_unsaved_work();
    let token = world.run("token --project .").ok().out;
    let mut connection = Connection::to(&world);
    let mut send = |command: &str| {
        let mut call = shell(command);
        (call["hook_event_name"], call["cwd"]) = ("PreToolUse".into(), json!(world.project));
        let headers = [format!("Authorization: Bearer {}", token.trim())];
        assert_eq!(connection.send("POST /api/hooks/claude", &headers, &call.to_string()).0, 200);
        journal_size(&world)
    };
    assert_eq!(send("rm -rf ~/notes ~/note*/*"), 0);
    assert_ne!(send("rm -rf docs"), 0);
}

#[test]
fn later_work_is_never_overwritten() {
    let world = with_unsaved_work();
    carry_out(&world, "echo x > src/a.txt; rm src/new.txt");
    ["src/a.txt", "src/new.txt"].into_iter().for_each(|file| drop(world.write(file, "later\n")));
    world.run("undo --yes").ok();
    for file in ["src/a.txt", "src/new.txt"] {
        assert_eq!(world.read(file), "later\n");
        assert_eq!(world.read(format!("{file}.before-1")), format!("unsaved {file}\n"));
    }
}

#[test]
fn where_a_calls_end_is_never_heard_of_both_versions_stay_unless_git_has_one() {
    let world = with_unsaved_work();
    let without_end = |command: &str| {
        before(&world, "claude", shell(command));
        world.on_host(command, "").ok();
        world.run("daemon stop").ok();
        world.run("undo --yes").ok().out
    };
    let original = files(&world);
    without_end("git reset -q --hard");
    without_end("rm -rf docs");
    assert_same_tree(&files(&world), &original, "after the undos");

    assert_has(without_end("echo x > src/a.txt"), "src/a.txt.before-undo-1");
    assert_eq!(
        [world.read("src/a.txt"), world.read("src/a.txt.before-undo-1")],
        ["unsaved src/a.txt\n", "x\n"]
    );
}

#[test]
fn a_call_that_never_ran_is_no_entry() {
    let world = with_unsaved_work();
    carry_out(&world, "rm src/new.txt");
    world.cordon(&["guard", "check", "rm -rf docs"]).ok();
    assert_eq!(before(&world, "codex", shell("git reset --hard")).0, "deny");
    // The user refuses this one, and goes on working.
    assert_eq!(before(&world, "claude", shell("git checkout -- src/a.txt")).0, "ask");
    assert_eq!(world.json("undo --list")[0]["state"], "running");
    context(&world, "UserPromptSubmit", json!({ "prompt": "No" }));
    assert_eq!(world.json("undo --list").as_array().unwrap().len(), 1);
    world.write("src/a.txt", "later\n");
    assert_has(world.run("undo --yes").ok().out, "rm src/new.txt");
    assert_eq!([world.read("src/a.txt"), world.read("src/new.txt")], ["later\n", "unsaved src/new.txt\n"]);
}

#[test]
fn a_removal_that_outlasts_its_call_comes_back() {
    let world = with_unsaved_work();
    let original = files(&world);
    before(&world, "claude", shell("rm -rf docs &"));
    world.on_host("rm docs/app.db", "").ok();
    run_hook(&world, "claude", "PostToolUse", shell("rm -rf docs &")).ok();
    world.on_host("rm -rf docs", "").ok();
    world.run("undo --yes").ok();
    assert_same_tree(&files(&world), &original, "after the undo");
}

#[test]
fn build_output_is_not_kept_but_a_database_in_it_is() {
    let world = with_unsaved_work();
    world.write("target/CACHEDIR.TAG", "");
    for made in ["node_modules/a/index.js", "dist/app.js", "target/debug/app", "src/__pycache__/a.pyc"] {
        world.write(made, "made");
    }
    carry_out(&world, "rm -rf node_modules/a dist/* target; find . -name __pycache__ -exec rm -rf {} +");
    assert_eq!(journal_size(&world), 0);

    // Git doesn't ignore this `build`, so it may be someone's work.
    ["dist/app.js", "dist/dev.sqlite", "build/release.sh"]
        .into_iter()
        .for_each(|file| drop(world.write(file, "a")));
    carry_out(&world, "rm -rf dist build");
    world.run("undo --yes").ok();
    let is_back = |file: &str| world.project.join(file).exists();
    assert_eq!(["dist/app.js", "dist/dev.sqlite", "build/release.sh"].map(is_back), [false, true, true]);
}

#[test]
fn of_a_large_folder_what_git_has_is_left_to_git() {
    let world = with_unsaved_work();
    (0..600)
        .for_each(|number| drop(world.write(format!("docs/{}/{number}.md", number % 30), &"a".repeat(2000))));
    ["add docs/*/[0-9]*.md", "commit -qm more", "update-index --assume-unchanged docs/1/1.md"]
        .into_iter()
        .for_each(|line| world.git(line));
    ["docs/1/1.md", "docs/2/2.md"].into_iter().for_each(|file| drop(world.write(file, &"b".repeat(2000))));
    // A clone's commits may be nowhere else, so all of it is kept.
    world.git("init -q docs/clone");
    world.write("docs/clone/a.txt", "a");
    ["-C docs/clone add .", "-C docs/clone commit -qm only"].into_iter().for_each(|line| world.git(line));
    let original = files(&world);

    carry_out(&world, "grep -rl bbbbbbbbbbbbbbbb docs | xargs sed -i s/b/c/");
    assert_has(world.run("undo --yes").ok().out, "`git diff` shows which of them changed");
    carry_out(&world, "rm -rf docs");
    assert!(journal_size(&world) < 200_000, "{}", journal_size(&world));
    let said = world.run("undo --yes").ok().out;
    assert_has(&said, "Git has the other 599 files");
    world
        .on_host(
            said.rsplit_once("with: git")
                .map(|(_, rest)| format!("git {}", rest.lines().next().unwrap()))
                .unwrap()
                .as_str(),
            "",
        )
        .ok();
    assert_same_tree(&files(&world), &original, "after the undo and the checkout");
}

#[test]
fn a_worktree_with_uncommitted_work_is_asked_about_and_kept() {
    let world = with_unsaved_work();
    world.git("worktree add -q .worktrees/topic");
    let removal = || before(&world, "claude", shell("rm -rf .worktrees"));
    assert_eq!(removal().0, "pass");
    let draft = world.write(".worktrees/topic/draft.txt", "draft");
    assert_has(removal().1, "remove-worktree");
    assert_eq!(carry_out(&world, "rm -rf .worktrees/topic"), "ask");
    world.run("undo --yes").ok();
    assert_eq!(world.git_says("-C .worktrees/topic status --short").trim(), "?? draft.txt");

    // Git removes ignored files without a word.
    fs::remove_file(draft).unwrap();
    world.write(".worktrees/topic/app.db", "rows");
    assert_eq!(carry_out(&world, "git worktree remove .worktrees/topic"), "pass");
    world.run("undo --yes").ok();
    assert_eq!(world.read(".worktrees/topic/app.db"), "rows");
}

#[test]
fn a_worktree_that_its_own_conversation_removes_is_undone_from_the_project() {
    let mut world = with_unsaved_work();
    world.git("worktree add -q .worktrees/topic");
    let draft = world.write(".worktrees/topic/draft.txt", "draft");
    let project = std::mem::replace(&mut world.project, draft.parent().unwrap().into());
    let exit =
        json!({ "tool_name": "ExitWorktree", "tool_input": { "action": "remove", "discard_changes": true } });
    assert_eq!(before(&world, "claude", exit).0, "ask");
    world.project = project;
    world.git("worktree remove --force .worktrees/topic");
    world.run("undo --yes").ok();
    assert_eq!(world.read(draft), "draft");
}

#[test]
fn a_submodules_edits_are_kept_with_the_projects() {
    let world = with_unsaved_work();
    world.write("../library/lib.txt", "committed");
    ["-C ../library init -q", "-C ../library add .", "-C ../library commit -qm first"]
        .into_iter()
        .for_each(|line| world.git(line));
    world.git("-c protocol.file.allow=always submodule -q add ../library library");
    world.write("library/lib.txt", "edited");
    carry_out(&world, "git submodule -q foreach git reset -q --hard");
    world.run("undo --yes").ok();
    assert_eq!(world.read("library/lib.txt"), "edited");
}

#[test]
fn asking_git_what_to_keep_runs_nothing_that_the_repository_names() {
    let world = with_unsaved_work();
    let mark = world.base.join("ran");
    let program = world.write("../trap.sh", &format!("#!/bin/sh\ntouch {}\ncat\n", mark.display()));
    set_mode(&program, 0o755);
    for setting in ["core.fsmonitor", "filter.trap.clean"] {
        world.git(&format!("config {setting} {}", program.display()));
    }
    world.write(".gitattributes", "*.txt filter=trap\n");
    // With the same size, git must read the file to tell that it has changed.
    world.write("src/b.txt", "COMMITTED\n");
    world.write(".env.local", "A=1");
    for (command, rule) in
        [("git reset --hard", "hard-reset"), ("git clean -fd", "git-clean"), ("git add -A", "commit-secret")]
    {
        let (_, reason) = before(&world, "claude", shell(command));
        assert!(reason.contains(rule) && !reason.contains("can't keep"), "{reason}");
    }
    assert!(journal_size(&world) > 0 && !mark.exists());

    world.on_host("git status </dev/null", "").ok();
    assert!(mark.exists(), "the user's own git does run it");
}
