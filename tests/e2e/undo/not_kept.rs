//! What the journal can't keep is asked about, in time. The commands here are data, and none is run.

use std::fs::File;
use std::process::Command;

use super::assistants::with_unsaved_work;
use super::journal_size;
use crate::support::hooks::*;
use crate::support::*;

/// Runs a script in a namespace with mounts of its own. In it, `ask COMMAND` prints the guard's answer on one line.
fn with_own_mounts(world: &World, options: &str, script: &str) -> Vec<String> {
    let start = format!(
        "trap '{} daemon stop >/dev/null 2>&1' EXIT\n\
         ask() {{ printf '{{\"hook_event_name\": \"PreToolUse\", \"cwd\": \"%s\", \"tool_name\": \"Bash\", \
         \"tool_input\": {{\"command\": \"%s\"}}}}' \"$PWD\" \"$1\" | {} claude | tr -d '\\n'; echo; }}\n",
        world.program.display(),
        env!("CARGO_BIN_EXE_cordon-hook")
    );
    let mut command = Command::new(format!("{}/bwrap", std::env::var("CORDON_CONTAINER_PATH").unwrap()));
    command
        .args(format!("--unshare-user --dev-bind / / {options} sh -c").split_whitespace())
        .arg(start + script);
    command.env_clear().envs(world.env.clone()).current_dir(&world.project);
    Ran::of(command, "").ok().out.lines().map(Into::into).collect()
}

#[test]
fn what_is_too_large_is_named_and_the_rest_is_kept() {
    let world = with_unsaved_work();
    File::create(world.project.join("docs/huge.bin")).unwrap().set_len(3 << 30).unwrap();
    let (decision, reason) = before(&world, "claude", shell("rm -rf docs"));
    assert_eq!(decision, "ask");
    assert_has(reason, "docs/huge.bin (more than the 2.0GiB");
    assert!((1..100_000).contains(&journal_size(&world)));
    assert_has(before(&world, "claude", shell("git clean -fd")).1, "can't be undone: docs/huge.bin");
    assert_has(world.cordon(&["guard", "check", "rm docs/*.bin"]).ok().out, "not-kept");
    assert_has(context(&world, "PreToolUse", shell("tar xf a.tar")), "docs/huge.bin");
}

#[test]
fn a_full_journal_holds_only_what_would_destroy_something() {
    let world = with_unsaved_work();
    let journal =
        world.write(world.state().join("journal/placeholder"), "").parent().unwrap().display().to_string();
    world.write("large.txt", &"a".repeat(300_000));
    let answers = with_own_mounts(
        &world,
        &format!("--uid 1000 --gid 1000 --perms 0700 --size 131072 --tmpfs {journal}"),
        &format!(
            "ask 'rm large.txt'; ask 'rm src/a.txt'; cat /dev/zero > {journal}/fill; ask 'rm src/a.txt'; ask 'echo > new'"
        ),
    );
    assert_has(&answers[0], "large.txt (the journal's disk is full)");
    assert_has(&answers[2], "src/a.txt (the journal's disk is full)");
    assert_eq!([&answers[1], &answers[3]], [""; 2]);
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let world = with_unsaved_work();
    let script =
        "chmod 200 src/a.txt; chmod 0 docs/deep; ask 'rm src/a.txt'; ask 'rm -rf docs'; chmod 700 docs/deep";
    let answers = with_own_mounts(&world, "--uid 1000 --gid 1000", script);
    assert_has(&answers[0], "src/a.txt (can't be read");
    assert_has(&answers[1], "docs/deep (can't be read");
}

#[test]
fn a_mount_that_never_answers_does_not_hold_up_the_verdict() {
    let world = with_unsaved_work();
    world.write("docs/remote/placeholder", "");
    let mount = "import ctypes, os, sys\n\
        options = f'fd={os.open(\"/dev/fuse\", os.O_RDWR)},rootmode=40000,user_id=0,group_id=0'\n\
        assert ctypes.CDLL(None).mount(b'silent', b'docs/remote', b'fuse', 0, options.encode()) == 0\n\
        print(flush=True); sys.stdin.read()";
    world.write("../mount.py", mount);
    let script = "mkfifo ../stay ../ready; python3 ../mount.py <../stay >../ready & ask ls; exec 3>../stay; read _ <../ready
        ask 'cat docs/remote/a docs/remote/b docs/remote/c docs/remote/d docs/remote/e'
        ask 'rm docs/remote/a'; ask 'rm -rf docs'; ask 'rm src/a.txt'; exec 3>&-; wait";
    let answers = with_own_mounts(&world, "--uid 0 --gid 0 --cap-add ALL", script);
    assert_eq!([&answers[1], &answers[4]], [""; 2]);
    answers[2..4].iter().for_each(|answer| assert_has(answer, "gave no answer in time"));
}
