//! The servers of a skill that has `listen`.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use crate::support::mcp::{Mcp, text};
use crate::support::*;

crate::in_each!([bubblewrap, podman, without_fuse] {
    a_server_outlives_its_run_until_it_is_stopped,
    a_later_run_finds_the_server,
});

/// It answers each connection with `page.txt`, and notes what it was sent in `visits.txt`.
const SERVER: &str = r#"
import socket, sys
server = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print("ready", flush=True)
server.listen()
while True:
    client, _ = server.accept()
    with client, open("visits.txt", "a") as visits:
        visits.write(client.recv(99).decode())
        visits.flush()
        client.sendall(open("page.txt", "rb").read())
"#;

const START: &str = r#"mkfifo ~/ready; python3 "${0%/*}/server.py" $1 >~/ready & echo $! >~/pid; read -r said <~/ready; rm ~/ready; echo $said"#;

/// Gives a port that is free.
fn with_server(world: &World, flags: &str) -> u16 {
    world.install_demo(&[("server.py", SERVER), ("start.sh", START)], flags);
    world.write("page.txt", "first");
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

fn visit(port: u16) -> Option<String> {
    let mut server = TcpStream::connect(("127.0.0.1", port)).ok()?;
    server.write_all(b"+").ok()?;
    let mut page = String::new();
    server.read_to_string(&mut page).ok().map(|_| page)
}

fn a_server_outlives_its_run_until_it_is_stopped(world: World) {
    let port = with_server(&world, "");
    world.run(&format!("skill run demo start.sh {port}")).gives("ready");
    assert_eq!(visit(port).unwrap(), "first");
    world.write("page.txt", "the second");
    assert_eq!(visit(port).unwrap(), "the second");

    assert_has(world.run("skill stop demo").ok().err, format!("localhost:{port}"));
    eventually("the port is closed", || TcpStream::connect(("127.0.0.1", port)).is_err());
    assert_eq!(world.read("visits.txt"), "++");
    assert_has(world.run("skill stop demo").ok().err, "no server");
}

fn a_later_run_finds_the_server(world: World) {
    let port = with_server(&world, "");
    world.run(&format!("skill run demo start.sh {port}")).ok();
    assert_eq!(world.inside("echo made >new.txt; echo said >&2; exit 3").code, 3);
    assert_eq!(world.read("new.txt"), "made\n");
    world.run("undo --yes").ok();
    assert!(!world.project.join("new.txt").exists());
    world.inside("kill $(cat ~/pid)").ok();
    eventually("the port is closed", || TcpStream::connect(("127.0.0.1", port)).is_err());
}

#[test]
fn without_the_grant_a_server_is_not_reachable_and_taking_it_back_ends_one() {
    let world = World::bubblewrap();
    let port = with_server(&world, "");
    world.run(&format!("skill run demo start.sh {port}")).ok();
    world.run("ext revoke demo listen").ok();
    eventually("the port is closed", || TcpStream::connect(("127.0.0.1", port)).is_err());

    let mut running =
        world.start_inside(&["sh", "-c", &format!("cd; sh $PYTHONPATH/start.sh {port}; sleep 1; echo; cat")]);
    assert_eq!((running.line(), running.line()), ("ready".into(), "".into()));
    assert_eq!(visit(port), None);
    running.finish().ok();
}

#[test]
fn a_server_in_the_foreground_has_no_time_limit_and_keeps_its_work_when_interrupted() {
    let world = World::bubblewrap();
    let port = with_server(&world, "");
    world.run("ext limit demo time=4s").ok();
    let mut running =
        world.start_inside(&["sh", "-c", &format!("exec python3 $PYTHONPATH/server.py {port}")]);
    assert_eq!(running.line(), "ready");
    // Meanwhile a run that serves nothing passes the limit.
    assert_eq!(world.inside("echo >late.txt; sleep 60").code, 124);
    assert!(!world.project.join("late.txt").exists());

    eventually("it serves", || visit(port).is_some());
    running.child.kill().unwrap();
    eventually("the port is closed", || TcpStream::connect(("127.0.0.1", port)).is_err());
    world.run("skill stop demo").ok();
    assert_eq!(world.read("visits.txt"), "+");
}

#[test]
fn an_idle_server_is_stopped_and_a_taken_port_is_named() {
    let world = World::bubblewrap();
    let port = with_server(&world, "");
    world.run("ext limit demo idle-time=3s").ok();
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().port();
    assert_has(
        world.run(&format!("skill run demo start.sh {taken}")).ok().err,
        format!("localhost:{taken} doesn't lead"),
    );
    let stop = json!({ "skill": "demo", "action": "stop", "script": "" });
    assert_has(text(&Mcp::connect(&world).call("cordon_skill_run", stop)), "Stopped demo");

    world.run(&format!("skill run demo start.sh {port}")).ok();
    assert_eq!(visit(port).unwrap(), "first");
    eventually("the port is closed", || TcpListener::bind(("127.0.0.1", port)).is_ok());
}

#[test]
fn a_watch_hears_of_a_file_that_the_host_writes() {
    let world = World::bubblewrap().with_demo("listen");
    let watch = "fs.watch('.', (_, name) => { console.log(fs.readFileSync(name, 'utf8') + name); process.exit() }); console.log('ready')";
    let mut running = world.start_inside(&["node", "-e", watch]);
    assert_eq!(running.line(), "ready");
    let modified = world.write("screen.html", "").metadata().unwrap().modified().unwrap();
    assert_eq!(running.line(), "screen.html");
    assert_eq!(world.project.join("screen.html").metadata().unwrap().modified().unwrap(), modified);
}
