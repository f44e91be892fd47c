//! `cordon undo`.

use std::fs;

use crate::support::containers::{assert_same_tree, set_mode, tree};
use crate::support::terminal::converse;
use crate::support::*;

#[test]
fn it_shows_asks_undoes_and_is_undone() {
    let world = World::bubblewrap().with_demo("write:project");
    world.run("undo").fails("nothing to undo");
    for path in ["edit.txt", "gone.txt", "old/a.txt"] {
        world.write(path, "one\n");
    }
    let first = tree(&world.project);
    world.inside("echo two > edit.txt; rm gone.txt; mv old new; echo made > made.txt").ok();
    world.inside("cat edit.txt").ok();
    let (second, entry) = (tree(&world.project), world.newest_entry());
    let listed = world.json("undo --list");
    assert_eq!(
        (listed.as_array().unwrap().len(), &listed[0]["extension"], &listed[0]["changed"]),
        (1, &json!("demo"), &json!(4))
    );
    assert_has(world.run("undo --list").ok().out, "edit.txt, gone.txt, made.txt, new");

    let shown = world.run("undo --dry-run").ok().out;
    for part in [
        "restore     edit.txt",
        "bring back  gone.txt",
        "remove      made.txt",
        "move back   old",
        "-two\n+one\n",
        "-made\n",
    ] {
        assert_has(&shown, part);
    }
    assert_eq!(world.json("undo --dry-run")["changes"][0]["action"], "restore");
    world.run("undo").fails(format!("cordon undo {entry} --yes"));
    assert_eq!(converse(world.command(&["undo"]), &[("Undo it?", "n\n")]).0, 1);
    assert_same_tree(&second, &tree(&world.project), "before any undo");

    assert_eq!(converse(world.command(&["undo"]), &[("Undo it?", "y\n")]).0, 0);
    assert_same_tree(&first, &tree(&world.project), "after the undo");
    assert_eq!(world.json("undo --list")[1]["state"], "undone");
    world.run(&format!("undo {entry} --yes")).fails("undone already");
    world.run("undo nonsense! --yes").fails("has no entry");
    world.run("undo --yes").ok();
    assert_same_tree(&second, &tree(&world.project), "after undoing the undo");
    assert_eq!(world.audited("change").iter().filter(|change| change.starts_with("undid")).count(), 2);
    assert_eq!(world.mode("../.local/state/cordon/journal"), 0o700);
}

#[test]
fn a_replaced_file_is_shown_as_one_change() {
    let world = World::bubblewrap().with_demo("write:project");
    world.write("a.txt", "one\n");
    world.inside("sed -i s/one/two/ a.txt").ok();
    let changes = world.json("undo --dry-run")["changes"].take();
    assert_eq!((changes.as_array().unwrap().len(), &changes[0]["action"]), (1, &json!("restore")));
    assert_has(changes[0]["diff"].as_str().unwrap(), "-two\n+one\n");
}

#[test]
fn later_work_is_never_overwritten() {
    let world = World::bubblewrap().with_demo("write:project");
    for path in ["edited.txt", "removed.txt", "moved.txt", "plain.txt"] {
        world.write(path, "first");
    }
    world.inside("echo script | tee edited.txt plain.txt made.txt; rm removed.txt; mv moved.txt there.txt; mkdir out; touch out/a").ok();
    for path in ["edited.txt", "removed.txt", "moved.txt", "made.txt", "out/mine.txt"] {
        world.write(path, "later work");
    }
    let steps = |undo: Value| {
        let step = |step: &Value| [&step["path"], &step["action"], &step["earlier"]].map(Value::to_string);
        let mut steps: Vec<_> = undo["changes"].as_array().unwrap().iter().map(step).collect();
        steps.sort();
        steps
    };
    assert_eq!(steps(world.json("undo --dry-run")), steps(world.json("undo --yes")));
    for path in ["edited.txt", "removed.txt", "moved.txt", "made.txt", "out/mine.txt"] {
        assert_eq!(world.read(path), "later work");
    }
    for path in ["edited.txt.before-1", "removed.txt.before-1", "moved.txt.before-1", "plain.txt"] {
        assert_eq!(world.read(path), "first");
    }
    assert!(!world.has("out/a"));
}

#[test]
fn entries_are_undone_one_by_one_and_each_project_has_its_own() {
    let mut world = World::with_probe("write:project");
    world.write("a.txt", "0");
    let mut entries = Vec::new();
    for text in ["1", "2"] {
        world.probe("file", "write", "a.txt", text).ok();
        entries.push(world.newest_entry());
    }
    let other = world.write("../other/a.txt", "").parent().unwrap().to_owned();
    let project = std::mem::replace(&mut world.project, other);
    world.run("undo --yes").fails("nothing to undo in this project");
    world.project = project;
    for (entry, expected) in entries.iter().rev().zip(["1", "0"]) {
        world.run(&format!("undo {entry} --yes")).ok();
        assert_eq!(world.read("a.txt"), expected);
    }
    assert_eq!(tree(&world.project).len(), 1);
}

#[test]
fn a_large_file_is_not_copied_to_append_to_it_or_to_remove_it() {
    let world = World::bubblewrap().with_demo("write:project");
    set_mode(&world.write("log", &"line\n".repeat(2_000_000)), 0o640);
    let first = tree(&world.project);
    for line in
        ["echo more >> log", "printf x | dd of=log bs=1 seek=5000000 conv=notrunc 2>/dev/null", "rm log"]
    {
        world.inside(line).ok();
        assert_ne!(tree(&world.project), first);
        world.run("undo --yes").ok();
        assert_same_tree(&first, &tree(&world.project), line);
    }
    assert!(super::journal_size(&world) < 400_000);
}

#[test]
fn an_undo_follows_no_link_that_has_appeared_since() {
    let world = World::bubblewrap().with_demo("write:project");
    world.write("folder/file", "content");
    world.inside("rm folder/file").ok();
    fs::remove_dir(world.project.join("folder")).unwrap();
    fs::create_dir(world.user.join("elsewhere")).unwrap();
    std::os::unix::fs::symlink("../elsewhere", world.project.join("folder")).unwrap();
    assert_has(world.run("undo --yes").err, "1 of the steps failed");
    assert!(!world.has("../elsewhere/file"));
    fs::remove_file(world.project.join("folder")).unwrap();
    world.run("undo --yes").ok();
    assert_eq!(world.read("folder/file"), "content");
}

#[test]
fn entries_go_after_seven_days_or_past_two_gibibytes() {
    let world = World::with_probe("write:project");
    let journal = world.state().join("journal");
    let entries = ["a", "b", "c"].map(|name| {
        world.probe("file", "write", name, "x").ok();
        world.newest_entry()
    });
    // An id is a time, in microseconds and base 36.
    let file = |id: &str| journal.join(format!("{id}.done"));
    fs::rename(file(&entries[0]), file("g000000000")).unwrap();
    world.run("daemon stop").ok();
    world.daemon();
    eventually("the old entry has gone", || !file("g000000000").exists());
    assert_eq!(world.json("undo --list").as_array().unwrap().len(), 2);

    let removed = world.write(journal.join(format!("{}.removed/1", entries[1])), "");
    fs::File::options().write(true).open(&removed).unwrap().set_len(2 << 30).unwrap();
    world.run("daemon stop").ok();
    world.daemon();
    eventually("the large entry has gone", || !removed.exists() && !file(&entries[1]).exists());
    assert_eq!(world.newest_entry(), entries[2]);
}
