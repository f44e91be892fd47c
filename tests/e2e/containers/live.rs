//! The live view: a script and the host see each other's changes as they are made.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, symlink};

use crate::support::containers::{Running, set_mode};
use crate::support::mcp::{Mcp, text};
use crate::support::*;

crate::in_each!([bubblewrap, podman] {
    each_side_sees_what_the_other_does_at_once,
    a_refusal_fails_there_and_then_and_is_noted,
    locks_hold_against_the_host,
    a_view_whose_daemon_died_leaves_nothing_behind,
});

/// Runs each line that it is sent, and answers with one line.
pub fn shell(world: &World) -> Running {
    world.start_inside(&[
        "sh",
        "-c",
        r#"while read -r line; do eval "$line" >~/said 2>&1; tr '\n' ' ' <~/said; echo; done"#,
    ])
}

fn each_side_sees_what_the_other_does_at_once(world: World) {
    let world = world.with_demo("write:project");
    world.write("a.txt", "one");
    let mut shell = shell(&world);
    assert_eq!(shell.ask("cat a.txt; test -e later || echo ' none'; ls"), "one none a.txt");
    assert_eq!(shell.ask("echo made > made.txt; mkdir out; echo old > out/old.txt; exec 3>> log"), "");
    assert_eq!(world.read("made.txt"), "made\n");

    // Each of these has been looked at, so the kernel has it cached.
    world.write("a.txt", "two");
    world.write("later/file", "x");
    fs::remove_file(world.project.join("made.txt")).unwrap();
    assert_eq!(shell.ask("cat a.txt; echo; stat -c %s later/file; ls"), "two 1 a.txt later log out");
    fs::rename(world.write("new", "replaced"), world.project.join("a.txt")).unwrap();
    fs::rename(world.project.join("out"), world.project.join("moved")).unwrap();
    set_mode(&world.project.join("later/file"), 0o600);
    assert_eq!(
        shell.ask("cat a.txt moved/old.txt; test -e out/old.txt || stat -c %a later/file"),
        "replacedold 600"
    );

    // Appends from both sides all stay, and a folder that the script never saw is not deleted.
    shell.ask("echo script >&3");
    world.on_host("echo host >> log", "").ok();
    assert_eq!(shell.ask("echo again >&3; cat log; rm -r moved"), "script host again");
    world.write("moved/drafts/notes.txt", "mine");
    assert_eq!(shell.finish().ok().err, "");
    assert_eq!(world.read("moved/drafts/notes.txt"), "mine");

    // The next run has the same view.
    world.write("a.txt", "between!");
    fs::remove_dir_all(world.project.join("later")).unwrap();
    world.write("later/other", "");
    world.inside("cat a.txt; echo; ls later").gives("between!\nother");
}

fn a_refusal_fails_there_and_then_and_is_noted(world: World) {
    let world = world.with_demo("");
    world.write(".env", "KEY=DUMMY");
    let settings = world.write(world.user.join(".config/app/settings.json"), "{}");
    let ran = world.inside("echo report > report.txt && echo Wrote report.txt");
    assert!(ran.code != 0 && ran.out.is_empty() && !world.has("report.txt"), "{ran:?}");
    assert_has(ran.err, "cordon ext grant demo write:project");

    // Twice, since the second run finds the kernel's caches filled.
    for _ in 0..2 {
        let ran = world
            .inside(&format!("cat .env {} ../missing 2>/dev/null; echo all tests clean", settings.display()))
            .ok();
        assert_eq!(ran.out, "all tests clean\n");
        assert_has(&ran.err, "cordon ext grant demo read:project/.env");
        assert_has(
            &ran.err,
            format!("cordon ext grant demo read:{}\n", settings.parent().unwrap().display()),
        );
        assert!(!ran.err.contains("missing"), "{}", ran.err);
    }
    let mut shell = shell(&world);
    assert_has(shell.ask("cat .env"), "Permission denied");
    fs::rename(world.write("saved", "KEY=DUMMY2"), world.project.join(".env")).unwrap();
    assert_has(shell.ask("cat .env"), "Permission denied");
    shell.finish().ok();

    world.install_demo(&[("a.sh", "echo report > report.txt && echo Wrote report.txt")], "");
    world.run("ext revoke demo write:project").ok();
    let result = Mcp::connect(&world).call("cordon_skill_run", json!({ "skill": "demo", "script": "a.sh" }));
    assert_eq!(result["isError"], true);
    assert_has(text(&result), "cordon ext grant demo write:project");
}

fn locks_hold_against_the_host(world: World) {
    let world = world.with_demo("write:project");
    let file = File::options().read(true).write(true).open(world.write("lock", "")).unwrap();
    let mut shell = shell(&world);
    file.lock().unwrap();
    assert_eq!(
        shell.ask("flock -n lock true || echo busy; timeout 0.2 flock lock true || echo waited"),
        "busy waited"
    );
    shell.ask("flock lock sh -c 'echo got > got' &");
    file.unlock().unwrap();
    assert_eq!(shell.ask("wait; cat got; exec 9<lock; flock 9"), "got");
    assert!(file.try_lock().is_err());
    shell.ask("exec 9<&-");
    eventually("closing the file has ended the lock", || file.try_lock().is_ok());
    file.unlock().unwrap();

    let try_range = "import fcntl, sys; fcntl.lockf(open('lock', 'r+'), fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(sys.argv[1]))";
    let hold = "import fcntl, sys; f = open('lock', 'r+'); fcntl.lockf(f, fcntl.LOCK_EX, 2, 4); print(flush=True); input(); f.close(); print(flush=True); input()";
    let mut holder = world.start_inside(&["python3", "-c", hold]);
    holder.line();
    let on_host = |offset: u32| world.on_host(&format!("python3 -c \"{try_range}\" {offset}"), "").code;
    assert_eq!([on_host(3), on_host(5), on_host(6)], [0, 1, 0]);
    holder.ask("");
    assert_eq!(on_host(5), 0);
    holder.finish();
    shell.finish().ok();
}

fn a_view_whose_daemon_died_leaves_nothing_behind(world: World) {
    let world = world.with_demo("write:project");
    world.inside("true").ok();
    // It keeps the view busy with requests and notices of every kind.
    let busy = "import fcntl, mmap, os\nf = open('db-shm', 'w+b'); f.truncate(4096); m = mmap.mmap(f.fileno(), 4096); print(flush=True)\n\
                while True: fcntl.lockf(f, fcntl.LOCK_EX); m[0] = (m[0] + 1) % 256; fcntl.lockf(f, fcntl.LOCK_UN); os.listdir()";
    let mut running = world.start_inside(&["python3", "-c", busy, world.base.to_str().unwrap()]);
    running.line();
    let mounts = || fs::read_to_string("/proc/self/mountinfo").unwrap();
    assert!(!mounts().contains(world.base.to_str().unwrap()), "the host has the mount");
    assert!(world.processes().iter().any(|line| line.contains("--mount-view")));
    kill(world.daemon());
    assert_has(running.finish().err, "rolled back when the daemon next starts");
    eventually("nothing of the view is left", || world.processes().is_empty());
    assert_has(world.inside("ls").ok().err, "were rolled back");
    assert!(!world.has("db-shm"));
}

#[test]
fn renames_modes_and_times_are_as_on_the_host() {
    let world = World::bubblewrap().with_demo("write:project");
    let key = world.write("keys/tls.key", "dummy");
    File::options().write(true).open(&key).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    set_mode(&key, 0o600);
    set_mode(&world.project.join("keys"), 0o700);
    set_mode(&world.write("tools/run.sh", ""), 0o755);
    symlink("run.sh", world.project.join("tools/alias")).unwrap();
    File::create(world.project.join("v1.mp4")).unwrap().set_len(270_000_000).unwrap();
    world.write("open.txt", "");
    let inode = key.metadata().unwrap().ino();
    let line = "python3 -c \"import os; os.rename('keys', 'keys2')\"; mv tools tools2; mv v1.mp4 v2.mp4; chmod 600 open.txt; \
                touch -d @5 open.txt; (umask 077; echo k > new.key); (umask 0; mkdir shared); cat new.key";
    let ran = world.inside(line).ok();
    assert_eq!((&*ran.out, &*ran.err), ("k\n", ""));
    let modes = ["keys2", "keys2/tls.key", "new.key", "open.txt", "tools2/run.sh", "shared"]
        .map(|path| world.mode(path));
    assert_eq!(modes, [0o700, 0o600, 0o600, 0o600, 0o755, 0o777]);
    let about = |path: &str| world.project.join(path).metadata().unwrap();
    assert_eq!(
        (about("keys2/tls.key").ino(), about("keys2/tls.key").mtime(), about("open.txt").mtime()),
        (inode, 0, 5)
    );
    assert!(world.has("v2.mp4") && world.has("tools2/alias") && !world.has("tools"));
}

#[test]
fn a_removed_file_lives_on_while_it_is_open() {
    let world = World::bubblewrap().with_demo("write:project");
    world.write("big", &"x".repeat(1 << 20));
    let script = "import os\nf = open('big', 'r+b', 0); os.unlink('big'); f.write(b'changed'); f.seek(0)\n\
                  print(f.read(8), os.fstat(f.fileno()).st_size, open(f'/proc/self/fd/{f.fileno()}').read(3), os.listdir())";
    assert_eq!(
        world.start_inside(&["python3", "-c", script]).finish().ok().out,
        "b'changedx' 1048576 cha []\n"
    );
    world.run("undo --yes").ok();
    assert_eq!(world.read("big"), "x".repeat(1 << 20));
}

#[test]
fn two_runs_at_once_each_have_their_own_entry_and_their_own_notes() {
    let world = World::bubblewrap().with_demo("write:project");
    world.write(".env", "");
    let (mut first, mut second) = (shell(&world), shell(&world));
    first.ask("echo 1 > first; cat .env");
    assert_eq!(second.ask("cat first; echo 2 > second"), "1");
    assert_has(first.finish().err, ".env");
    assert_eq!(second.finish().err, "");
    world.run("undo --yes").ok();
    assert!(world.has("first") != world.has("second"));
}

#[test]
fn a_deleted_cache_or_home_is_made_again() {
    let world = World::bubblewrap().with_demo("write:project");
    world.write("a.txt", "a");
    for folder in [".cache/cordon", ".local/state/cordon/homes"] {
        world.inside("true").ok();
        fs::remove_dir_all(world.user.join(folder)).unwrap();
        world.inside("cat a.txt; echo b > ~/b; cat ~/b").gives("ab");
    }
}
