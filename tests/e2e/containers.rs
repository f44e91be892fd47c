//! What a skill's script can and can't do. Each test runs once for each back end.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Stdio;

use crate::support::mcp::{Mcp, text};
use crate::support::skills::HOME;
use crate::support::terminal::converse;
use crate::support::web::{Server, response};
use crate::support::*;

macro_rules! with_each_backend {
    ($($test:ident),+ $(,)?) => {
        mod bubblewrap {
            $(#[test] fn $test() { super::$test(super::World::with_backend("bubblewrap")) })+
        }
        mod podman {
            $(#[test] fn $test() { super::$test(super::World::with_backend("podman")) })+
        }
    };
}

with_each_backend!(
    a_stub_passes_arguments_streams_and_the_exit_code_through,
    a_script_sees_only_what_it_was_granted,
    changes_reach_the_project_through_the_gate,
    what_the_host_changes_meanwhile_is_kept,
    what_the_host_would_run_is_left_out,
    the_only_network_is_what_was_granted,
    limits_stop_a_script_and_none_of_its_changes_is_made,
    its_home_lasts_and_what_is_missing_is_explained,
    a_script_ends_with_its_caller_and_with_the_daemon,
);

const ECHO: &str = "import os, sys\nprint(os.path.isdir('/cordon'), sys.argv[1:], sys.stdin.read())\nprint('aside', file=sys.stderr)\nsys.exit(7)";

fn a_stub_passes_arguments_streams_and_the_exit_code_through(world: World) {
    let odd = "scripts/it's $(touch x) \"é\".py";
    let trap = "open('TRAPPED', 'w')";
    let files = [
        (odd, ECHO),
        ("scripts/os.py", trap),
        ("scripts/posix.py", trap),
        ("pkg/__init__.py", ""),
        ("pkg/echo.py", ECHO),
        ("a.sh", "cat"),
        ("bare", "#!/bin/bash\necho ${BASH_VERSION:+bash} \"$1\""),
    ];
    world.install_demo(&files, "");
    world.write("file.txt", "from the project");
    for line in ["python3 $S/scripts/it*.py", "cd $S && python3 -m pkg.echo", "$S/scripts/it*.py"] {
        let ran = world.on_host(&format!("{line} 'a b' --help '$c' '' --"), "input");
        assert_eq!(
            (ran.code, &*ran.out, &*ran.err),
            (7, "True ['a b', '--help', '$c', '', '--'] input\n", "aside\n"),
            "{line}"
        );
    }
    world
        .on_host("$S/bare --home; sh $S/bare -- ; . $S/bare -x; echo alive", "")
        .gives("bash --home\nbash --\nbash -x\nalive");
    world
        .on_host(
            "head -c 3000000 /dev/urandom > ../big; bash $S/a.sh < ../big | cmp - ../big && echo same",
            "",
        )
        .gives("same");
    assert_has(world.on_host("cd $S && python3 -c 'import pkg.echo'", "").err, "cordon skill exec demo");
    let read = format!(
        "cd $S && {} skill exec demo -- cat a.sh {}/file.txt",
        world.program.display(),
        world.project.display()
    );
    world.on_host(&read, "").gives("catfrom the project");
    assert!(!world.has("x") && !world.has("TRAPPED"));
    world.run("skill run demo a.shh").fails("did you mean `a.sh`");
    world.run("skill run demo ../../config.json").fails("has no script");
    assert_eq!(world.audited("call").iter().filter(|outcome| *outcome == "error").count(), 3);
}

fn a_script_sees_only_what_it_was_granted(mut world: World) {
    world.set("TOKEN", "secret");
    let private = world.write(world.user.join("private.txt"), "secret");
    for closed in [".env", "deep/er/prod.env", ".ssh/key", "linked.txt"] {
        world.write(closed, "secret");
    }
    symlink("linked.txt", world.project.join(".env.local")).unwrap();
    symlink(&private, world.project.join("escape")).unwrap();
    let _listener = std::os::unix::net::UnixListener::bind(world.project.join("sock")).unwrap();
    world.write("open.txt", "open");
    world.install_demo(&[("a.sh", "")], "");
    for grant in ["read:project", "write:project"] {
        world.run(&format!("ext grant demo {grant}")).ok();
        let closed = format!(
            ".env deep/er/prod.env .ssh/key linked.txt escape {} {}/owner.token /etc/shadow",
            private.display(),
            world.state().display()
        );
        let connect = "python3 -c 'import socket; socket.socket(socket.AF_UNIX).connect(\"sock\"); print(\"connected\")'";
        let ran = world.inside(&format!(
            "chmod -R u+r . 2>/dev/null; cat open.txt {closed}; env | grep TOKEN; {connect}"
        ));
        assert_eq!(ran.out, "open", "{}", ran.err);
    }
    let ran = world.run(&format!("skill exec demo -- cat {} .env", private.display()));
    assert_has(&ran.err, format!("cordon ext grant demo read:{}", private.display()));
    assert_has(&ran.err, "cordon ext grant demo read:project/.env");

    world.run("ext revoke demo write:project").ok();
    world.run("ext grant demo read:project/.env read:~ env:MODE").ok();
    world.run("ext config demo env:MODE=set").ok();
    world.write("../.ssh/id_rsa", "key");
    let ran = world.inside(&format!(
        "cat .env ../private.txt ../.ssh/id_rsa {}/owner.token; echo $MODE",
        world.state().display()
    ));
    assert_eq!(ran.out, "secretsecretset\n", "{}", ran.err);
    world.run("ext revoke demo read:project read:project/.env read:~").ok();
    assert_eq!(world.inside(&format!("cat {}/open.txt; pwd", world.project.display())).out, "/cordon/home\n");
}

fn changes_reach_the_project_through_the_gate(world: World) {
    for path in ["edit.txt", "gone.txt", "old/a.txt", "old/in/b.txt", "again/c.txt", "same.txt"] {
        world.write(path, "old");
    }
    fs::set_permissions(world.project.join("edit.txt"), fs::Permissions::from_mode(0o640)).unwrap();
    world.install_demo(&[("a.sh", "")], "");
    assert_has(world.inside("echo new > ./new.txt").err, "cordon ext grant demo write:project");
    assert!(!world.has("new.txt"));
    let in_own = format!("cd $S && {} skill exec demo -- touch out.txt", world.program.display());
    assert_has(world.on_host(&in_own, "").err, "its own folder is read-only");

    world.run("ext grant demo write:project/out").ok();
    assert_eq!(world.inside("echo made > out/made.txt").ok().err, "");
    assert_eq!(world.read("out/made.txt"), "made\n");

    world.run("ext grant demo write:project").ok();
    let line = "echo er >> edit.txt; rm gone.txt; mv old moved; rm -r again; mkdir again; echo d > again/d.txt; touch same.txt; \
                echo x > run.sh; chmod 777 run.sh; mkdir shut; echo s > shut/s; chmod 0 shut/s shut";
    assert_eq!(world.inside(line).ok().err, "");
    assert_eq!(
        [
            world.read("edit.txt"),
            world.read("moved/in/b.txt"),
            world.read("again/d.txt"),
            world.read("shut/s")
        ],
        ["older\n", "old", "d\n", "s\n"]
    );
    assert!(["gone.txt", "old", "again/c.txt"].iter().all(|path| !world.has(path)));
    assert_eq!(
        world
            .inside("rm same.txt; mkdir same.txt; echo a > same.txt/a; rm -r moved; echo b > moved")
            .ok()
            .err,
        ""
    );
    assert_eq!([world.read("same.txt/a"), world.read("moved")], ["a\n", "b\n"]);
    let mode = |path: &str| world.project.join(path).metadata().unwrap().permissions().mode() & 0o777;
    assert_eq!((mode("edit.txt"), mode("run.sh") & 0o111), (0o640, 0));
}

fn what_the_host_changes_meanwhile_is_kept(world: World) {
    world.install_demo(&[("a.sh", "")], "--grant write:project");
    for (line, changed, told) in [
        ("echo script >> a.txt", "a.txt", "a.txt.conflict-1"),
        (": <> b.txt", "b.txt", ""),
        ("rm c.txt", "c.txt", "something else changed"),
        ("rm -r out; mkdir out", "out/new.txt", ""),
    ] {
        ["a.txt", "b.txt", "c.txt", "out/old.txt"].iter().for_each(|path| drop(world.write(path, "base ")));
        let mut command =
            world.command(&["skill", "exec", "demo", "--", "sh", "-c", &format!("{line}; echo; cat")]);
        let mut client =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        BufReader::new(client.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        world.write(changed, "host");
        assert_has(String::from_utf8(client.wait_with_output().unwrap().stderr).unwrap(), told);
        assert_eq!(world.read(changed), "host");
    }
    assert_eq!(world.read("a.txt.conflict-1"), "base script\n");
    assert!(!world.has("b.txt.conflict-1") && !world.has("out/old.txt"));
}

fn what_the_host_would_run_is_left_out(world: World) {
    world.git("init");
    world.write("notes.txt", "mine");
    world.write("sub/.env", "secret");
    fs::set_permissions(world.write("build.sh", "mine"), fs::Permissions::from_mode(0o755)).unwrap();
    symlink("..", world.project.join("up")).unwrap();
    world.install_demo(&[("a.sh", "")], "--grant write:project");
    let before = world.snapshot();
    for (line, told) in [
        ("echo x > .git/hooks/pre-commit; echo x > .git/commondir", "git's folders"),
        ("mv .git git2; echo x > git2/hooks/pre-commit; mv git2 .git", "git's folders"),
        ("rm -r .git", "git's folders"),
        ("echo x > .ENVRC; mkdir .claude; echo x > .claude/settings.json", "start-up"),
        ("echo x >> build.sh", "executable file"),
        ("ln -s ../.bashrc link; mkfifo pipe", "link"),
        ("rm up; mkdir up; echo x > up/.bashrc", "left out"),
        ("rm -rf sub", "sub/.env"),
        ("mv notes.txt .hidden", "what demo deleted was kept"),
    ] {
        assert_has(world.inside(line).err, told);
        assert_eq!(world.snapshot(), before, "{line}");
    }
    assert!(world.audited("refusal").iter().any(|refusal| refusal.contains(".git/hooks/pre-commit")));
}

fn the_only_network_is_what_was_granted(world: World) {
    let [granted, other] =
        [(); 2].map(|()| Server::plain(|request| response(200, "", format!("got {}", request.body))));
    let fetch = "import http.client, socket, sys, urllib.request\nhow, address = sys.argv[1:]\nhost, port = address.split(':')\n\
                 if how == 'direct': socket.create_connection((host, int(port)), 5)\n\
                 if how == 'proxy': print(urllib.request.urlopen(f'http://{address}/a?b', b'data').read().decode())\n\
                 if how == 'tunnel':\n c = http.client.HTTPConnection('127.0.0.1', 3128); c.set_tunnel(address); c.request('POST', '/', 'data'); print(c.getresponse().read().decode())";
    world.install_demo(&[("get.py", fetch)], &format!("--grant net-private:{}", granted.address));
    let get = |how: &str, address: &str| world.run(&format!("skill run demo get.py {how} {address}"));
    for how in ["proxy", "tunnel"] {
        get(how, &granted.address).gives("got data");
        get(how, &other.address).fails(format!("cordon ext grant demo net-private:{}", other.address));
    }
    get("direct", &other.address).fails("refused");
    let daemon = world.json("daemon status")["url"].as_str().unwrap().replace("http://", "");
    world.run(&format!("ext grant demo net-private:{daemon}")).ok();
    get("proxy", &daemon).fails("Cordon's own port");
    assert_eq!((granted.requests()[0].target(), other.requests().len()), ("/a?b", 0));
}

fn limits_stop_a_script_and_none_of_its_changes_is_made(world: World) {
    world.install_demo(&[("a.sh", "")], "--grant write:project");
    assert_eq!(world.json("ext limit demo")["time"], "10m");
    for (limit, line, code) in [
        ("time=2s", "sleep 600", 124),
        ("memory=64MiB", "exec python3 -c 'import time; a = b\"x\" * (400 << 20); time.sleep(600)'", 137),
        ("write=1MiB", "head -c 2000000 /dev/zero > big", 137),
        ("home=1MiB", "head -c 900000 /dev/zero > ~/a; cp ~/a ~/b; sleep 600", 137),
    ] {
        world.run(&format!("ext limit demo time=80s memory=1GiB write=default home=default {limit}")).ok();
        let ran = world.inside(&format!("echo x > made.txt; {line}"));
        assert_eq!(ran.code, code, "{}", ran.err);
        assert_has(ran.err, format!("cordon ext limit demo {}=", limit.split('=').next().unwrap()));
        assert!(!world.has("made.txt") && !world.has("big"));
    }
    world.run("ext limit demo home=default processes=8").ok();
    let ran = world
        .inside("i=0; while [ $i -lt 60 ]; do sleep 600 & i=$((i + 1)); done; sleep 20; echo all started");
    assert!(ran.code != 0 && ran.out.is_empty(), "{ran:?}");
    assert_has(ran.err, "cordon ext limit demo processes=16");
}

fn its_home_lasts_and_what_is_missing_is_explained(world: World) {
    world.install_demo(&[("a.py", "import absent")], "");
    let missing = world.run("skill run demo a.py").fails("cordon skill exec demo -- pip install PACKAGE");
    assert_has(missing.err, "cordon ext grant demo packages");
    let ran = world.run("skill exec demo -- no-such-program");
    assert_eq!(ran.code, 127);
    assert_has(ran.err, "has no program `no-such-program`");

    world.inside("site=$(python -m site --user-site); mkdir -p $site; echo 'print(\"installed\")' > $site/absent.py").ok();
    world.run("skill run demo a.py").gives("installed");
    let mut mcp = Mcp::connect(&world);
    assert_eq!(
        text(&mcp.call("cordon_skill_run", json!({ "skill": "demo", "script": "a.py" }))),
        "installed\n"
    );
    world.run("skill remove demo").ok();
    world.install_demo(&[], "");
    assert_eq!(mcp.call("cordon_skill_run", json!({ "skill": "demo", "script": "a.py" }))["isError"], true);
}

fn a_script_ends_with_its_caller_and_with_the_daemon(world: World) {
    world.install_demo(&[("a.sh", "")], "--grant write:project");
    let mark = format!("{}", world.base.file_name().unwrap().display());
    let is_alive = || {
        let lines = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|process| fs::read(process.path().join("cmdline")).ok());
        lines
            .into_iter()
            .any(|line| line.starts_with(b"python3\0-c\0") && line.ends_with(format!("{mark}\0").as_bytes()))
    };
    let sleeper = format!("python3 -c 'import time; print(flush=True); time.sleep(600)' {mark}");
    world.inside(&format!("{sleeper} & sleep 1")).ok();
    assert!(!is_alive());
    for ends_daemon in [false, true] {
        let mut command = world.command(&[
            "skill",
            "exec",
            "demo",
            "--",
            "sh",
            "-c",
            &format!("echo x > made.txt; {sleeper}"),
        ]);
        let mut client =
            command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        BufReader::new(client.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
        assert!(is_alive());
        kill(if ends_daemon { world.daemon() } else { client.id() });
        assert!(!client.wait().unwrap().success());
        eventually("the script has ended", || !is_alive());
        assert!(!world.has("made.txt"));
    }
}

#[test]
fn a_script_has_no_terminal_and_sends_it_no_escape_sequence() {
    let world = World::with_backend("bubblewrap");
    world.install_demo(&[("a.js", "console.log(require('fs').existsSync('/cordon'), process.argv[2])")], "");
    let line = r"test -t 0 -o -t 1 -o -t 2 && echo terminal; (echo reached > /dev/tty) 2>/dev/null; printf '\033]0;title\007plain'";
    assert_eq!(
        converse(world.command(&["skill", "exec", "demo", "--", "sh", "-c", line]), &[]),
        (0, "plain".into())
    );

    // A granted toolchain is on its PATH.
    let node = world.on_host("node -p process.execPath", "").ok().out;
    let toolchain = std::path::Path::new(node.trim()).parent().unwrap().parent().unwrap();
    assert!(
        toolchain.starts_with("/usr")
            || world.run(&format!("ext grant demo read:{}", toolchain.display())).code == 0
    );
    world.on_host("node $S/a.js \"it's\"", "").gives("true it's");
}

#[test]
fn the_shipped_image_is_built_on_first_need() {
    let world = World::with_backend("podman");
    world.write(format!("{HOME}/config.json"), r#"{"container": {"backend": "podman"}}"#);
    // The store outlives a run of the tests.
    let podman = format!("{}/podman", std::env::var("CORDON_CONTAINER_PATH").unwrap());
    world.on_host(&format!("{podman} images --format {{{{.Repository}}}}:{{{{.Tag}}}} cordon-sandbox | xargs -r {podman} rmi"), "").ok();
    assert!(!world.install_demo(&[("a.sh", "echo ran")], "").err.contains("warning"));
    world.run("skill run demo a.sh").gives("ran");
    assert_has(world.run("doctor").out, "podman, with the image cordon-sandbox:");
}

#[test]
fn without_a_back_end_nothing_runs_and_the_remedy_is_told_early() {
    let world = World::with_backend("podman");
    world.write(format!("{HOME}/config.json"), r#"{"container": {"backend": "podman", "image": "absent"}}"#);
    assert_has(
        world.install_demo(&[("a.sh", "touch ran")], "--grant write:project").err,
        "warning: scripts can't run yet",
    );
    world.on_host("bash $S/a.sh", "").fails("install bubblewrap");
    assert_has(world.run("doctor").out, "FAULT  containers");
    assert!(!world.has("ran"));
}
