//! A script's streams, network, limits and end.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::symlink;
use std::process::Stdio;

use crate::support::mcp::{Mcp, text};
use crate::support::terminal::converse;
use crate::support::web::{Server, response};
use crate::support::*;

crate::in_each!([bubblewrap, podman, remote_podman] {
    a_stub_passes_arguments_streams_and_the_exit_code_through,
    a_script_sees_only_what_it_was_granted,
    the_only_network_is_what_was_granted,
    many_large_requests_cross_the_proxy_at_once,
    limits_stop_a_script_and_none_of_its_changes_stays,
    a_closed_pipe_or_its_own_kill_is_no_stop,
    its_home_lasts_and_what_is_missing_is_explained,
    a_script_ends_with_its_caller_and_with_the_daemon,
});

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
    let in_own = format!("cd $S && {} skill exec demo -- touch out.txt", world.program.display());
    assert_has(world.on_host(&in_own, "").err, "its own files and packages are read-only");
    world.run("skill run demo a.shh").fails("did you mean `a.sh`");
    world.run("skill run demo ../../config.json").fails("has no script");
    assert_eq!(world.audited("call").iter().filter(|outcome| *outcome == "error").count(), 4);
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
    // A granted folder is made if it is missing.
    world.run("ext grant demo write:project/out").ok();
    assert_eq!(world.inside("echo made > out/made.txt").ok().err, "");
    assert_eq!(world.read("out/made.txt"), "made\n");
}

fn a_closed_pipe_or_its_own_kill_is_no_stop(world: World) {
    let world = world.with_demo("write:project");
    let cordon = world.program.display();
    // Its input is never read, and never ends.
    let line = format!(
        "yes | {cordon} skill exec demo -- sh -c 'echo new > made.txt; yes' | head -1; echo ${{PIPESTATUS[1]}}"
    );
    let ran = world.on_host(&line, "").ok();
    assert_eq!((&*ran.out, &*ran.err, world.read("made.txt")), ("y\n141\n", "", "new\n".into()));
    for (file, ending) in [("killed.txt", "timeout -s KILL 0.1 sleep 60"), ("exited.txt", "exit 137")] {
        let ran = world.inside(&format!("echo new > {file}; {ending}"));
        assert_eq!(
            (ran.code, ran.err.contains("cordon"), world.has(file)),
            (137, false, true),
            "{}",
            ran.err
        );
    }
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

fn many_large_requests_cross_the_proxy_at_once(world: World) {
    let echo = Server::plain(|request| response(200, "", request.body.clone()));
    let fetch = "import concurrent.futures, sys, urllib.request\n\
                 body = lambda number: b'%8d' % number * 100000\n\
                 echoes = lambda number: urllib.request.urlopen(f'http://{sys.argv[1]}', body(number)).read() == body(number)\n\
                 print(sum(concurrent.futures.ThreadPoolExecutor(20).map(echoes, range(40))))";
    world.install_demo(&[("get.py", fetch)], &format!("--grant net-private:{}", echo.address));
    world.run(&format!("skill run demo get.py {}", echo.address)).gives("40");
}

fn limits_stop_a_script_and_none_of_its_changes_stays(world: World) {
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
        world.daemon();
        eventually("it is rolled back", || !world.has("made.txt"));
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
