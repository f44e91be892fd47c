//! Where there is no live view, a script works on a copy.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;

use super::live::shell;
use crate::support::containers::{assert_same_tree, set_mode, tree};
use crate::support::*;

crate::in_each!([without_fuse, remote_podman] { its_changes_land_whole_or_not_at_all });

/// The one folder of changes that did not land, which is then deleted.
fn take_kept(world: &World, said: &str) -> Vec<String> {
    let folder = PathBuf::from(said.split("they are kept in ").nth(1).expect(said).lines().next().unwrap());
    let kept = tree(&folder.join("files").join(world.project.strip_prefix("/").unwrap()));
    fs::remove_dir_all(folder).unwrap();
    kept.keys().map(|path| path.display().to_string()).collect()
}

fn its_changes_land_whole_or_not_at_all(world: World) {
    world.write("conf.json", "ORIGINAL");
    world.write("old/a.txt", "a");
    set_mode(&world.write("tools/run.sh", ""), 0o755);
    let world = world.with_demo("write:project");
    let first = tree(&world.project);
    let ran = world.inside(
        "set -e; rm -r old; echo NEW > conf.json; mkdir zz; echo x > zz/a; echo x > ~/.b; cp ~/.b tools/.b",
    );
    assert_eq!(ran.code, 1, "{}", ran.err);
    assert_has(&ran.err, "cordon ext grant demo write:project/tools/.b");
    assert_eq!(take_kept(&world, &ran.err), ["conf.json", "tools", "tools/.b", "zz", "zz/a"]);
    assert_same_tree(&first, &tree(&world.project), "after a refusal");

    let mut running = shell(&world);
    assert_eq!(
        running.ask("cat conf.json; ls; echo script > conf.json; echo b > old/b.txt"),
        "ORIGINALconf.json old tools"
    );
    world.write("conf.json", "host");
    let ran = running.finish();
    assert_eq!((ran.code, world.read("conf.json"), world.has("old/b.txt")), (1, "host".into(), false));
    assert_has(&ran.err, "something else changed");
    assert_eq!(take_kept(&world, &ran.err), ["conf.json", "old", "old/b.txt"]);

    let second = tree(&world.project);
    let ran = world.inside("mv tools bin; mv old/a.txt a.txt; echo er >> conf.json; chmod 600 conf.json; rmdir old; echo file > old; exit 3");
    assert_eq!((ran.code, &*ran.err), (3, ""));
    assert_eq!(
        [world.read("conf.json"), world.read("a.txt"), world.read("old")],
        ["hoster\n", "a", "file\n"]
    );
    assert_eq!([world.mode("conf.json"), world.mode("bin/run.sh")], [0o600, 0o755]);
    world.run("undo --yes").ok();
    assert_same_tree(&second, &tree(&world.project), "after the undo");
}

#[test]
fn only_what_has_changed_is_copied_again() {
    let world = World::without_fuse().with_demo("");
    for path in ["same.txt", "changed.txt", "gone.txt", ".env"] {
        world.write(path, "one");
    }
    // A file that has only just been written is copied again, in case it changes within the same tick.
    eventually("the copy is kept", || {
        world.inside("stat -c %z same.txt").out == world.inside("stat -c %z same.txt").out
    });
    let kept = world.inside("stat -c %z same.txt").out;
    world.write("changed.txt", "two");
    fs::remove_file(world.project.join("gone.txt")).unwrap();
    world.run("daemon stop").ok();
    let ran = world.inside("stat -c %z same.txt; cat changed.txt; ls; cat .env 2>/dev/null; true").ok();
    assert_eq!(ran.out, format!("{kept}twochanged.txt\nsame.txt\n"));
    assert_has(ran.err, "cordon ext grant demo read:project/.env");

    // With no grant to write, the run fails although the script did not.
    let ran = world.inside("echo report > report.txt && echo Wrote report.txt");
    assert_eq!(ran.code, 1);
    assert_has(ran.err, "cordon ext grant demo write:project");
    world.inside("ls").gives("changed.txt\nsame.txt");
}

#[test]
fn appending_to_a_large_file_changes_it_in_place() {
    let world = World::without_fuse().with_demo("write:project");
    let inode = world.write("log", &"x".repeat(4 << 20)).metadata().unwrap().ino();
    world.inside("echo line >> log").ok();
    assert_eq!(
        world.project.join("log").metadata().map(|now| (now.ino(), now.len())).unwrap(),
        (inode, (4 << 20) + 5)
    );
    assert!(crate::undo::journal_size(&world) < 200_000);
}
