//! The network of a program that ignores the proxy variables. The tests' names lead only to the tests' own servers.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, UdpSocket};
use std::process::Command;
use std::sync::{Arc, Mutex};

use crate::support::site::{Site, echo};
use crate::support::*;

crate::in_each!([bubblewrap, podman, remote_podman] {
    a_granted_name_is_reached_and_another_is_refused_with_its_grant,
    a_granted_port_of_this_machine_is_plain_tcp,
    a_job_has_none_of_the_rights_that_set_its_network_up,
});

/// Python's sockets know nothing of proxies. It prints the server's greeting, and its answer to a line.
const TALK: &str = "import socket, sys\nserver = socket.create_connection((sys.argv[1], int(sys.argv[2])), 60).makefile('rw')\n\
                    greeting = server.readline().strip(); print('ping', file=server, flush=True); print(greeting, server.readline(), end='')";

/// A server that speaks first, as MySQL and SSH do. Gives its port.
fn greeter(address: &str) -> u16 {
    let listener = TcpListener::bind(address).unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let _ = writeln!(client, "{}", address.ip());
            let line = BufReader::new(&client).lines().next().and_then(Result::ok).unwrap_or_default();
            let _ = writeln!(client, "{}", line.to_uppercase());
        }
    });
    address.port()
}

fn talk(world: &World, host: &str, port: u16) -> Ran {
    world.start_inside(&["python3", "-c", TALK, host, &port.to_string()]).finish()
}

/// Under bubblewrap this is the system's Node.js, which up to version 20 has no support for proxies at all.
fn fetch(world: &World, url: &str) -> Ran {
    let script = format!("fetch('{url}').then((reply) => console.log(reply.status))");
    world.inside(&format!("unset NODE_USE_ENV_PROXY; node -e \"{script}\""))
}

fn a_granted_name_is_reached_and_another_is_refused_with_its_grant(mut world: World) {
    let site = Site::at("127.0.0.1:0", &mut world, echo).into_proxy_of(&mut world);
    let world = world.with_demo("");
    fetch(&world, "https://api.example.test").fails("cordon ext grant demo net:api.example.test");

    world.run("ext grant demo net:api.example.test").ok();
    fetch(&world, "https://other.example.test").fails("cordon ext grant demo net:other.example.test");
    assert!(site.requests().is_empty());
    for url in ["https://api.example.test/secure", "http://api.example.test/plain"] {
        fetch(&world, url).gives("200");
        assert!(url.ends_with(site.last().target()));
    }
    let is_public = "import ipaddress, socket; print(ipaddress.ip_address(socket.gethostbyname('api.example.test')).is_global)";
    world.start_inside(&["python3", "-c", is_public]).finish().gives("True");

    world.run("ext grant demo web").ok();
    fetch(&world, "https://other.example.test").gives("200");
    let count = site.requests().len();
    fetch(&world, "http://127.0.0.1").fails("this machine needs a literal address");
    assert_eq!(site.requests().len(), count);
}

fn a_granted_port_of_this_machine_is_plain_tcp(world: World) {
    let granted = greeter("127.0.0.1:0");
    let other = greeter("127.0.0.1:0");
    let world = world.with_demo(&format!("net-private:127.0.0.1:{granted}"));
    for host in ["127.0.0.1", "localhost"] {
        talk(&world, host, granted).gives("127.0.0.1 PING");
    }
    talk(&world, "127.0.0.1", other).fails("Connection refused");
    let own_server = format!(
        "import socket; server = socket.create_server(('', {other})); socket.create_connection(('localhost', {other})).send(b'own')\n\
         print(server.accept()[0].recv(3).decode())"
    );
    world.start_inside(&["python3", "-c", &own_server]).finish().gives("own");

    let daemon = world.json("daemon status")["url"].as_str().unwrap().replace("http://", "");
    world.run(&format!("ext grant demo net-private:{daemon}")).ok();
    fetch(&world, &format!("http://{daemon}")).fails("Cordon's own port");
}

fn a_job_has_none_of_the_rights_that_set_its_network_up(world: World) {
    let world = world.with_demo("web");
    world
        .inside("grep -h ^Cap /proc/self/status /proc/1/status | cut -f2 | sort -u")
        .gives("0000000000000000");
}

/// Runs the calling test again in a network of its own, which has these addresses and no way out. Says whether this is
/// that run.
fn is_in_own_network(addresses: &[&str], hosts_file: &str) -> bool {
    const MARK: &str = "CORDON_TEST_HAS_OWN_NETWORK";
    // The request sets an alias's address, as `ifconfig lo:0 ADDRESS` does.
    const ADD: &str = "import fcntl, socket, struct, sys\nfor number, address in enumerate(sys.argv[1:]):\n \
        fcntl.ioctl(socket.socket(), 0x8916, struct.pack('16sH2x4s16x', b'lo:%d' % number, socket.AF_INET, socket.inet_aton(address)))";
    if std::env::var_os(MARK).is_some() {
        assert!(Command::new("python3").args(["-c", ADD]).args(addresses).status().unwrap().success());
        return true;
    }
    let world = World::new();
    let mut again = Command::new(format!("{}/bwrap", std::env::var("CORDON_CONTAINER_PATH").unwrap()));
    again.args("--unshare-user --unshare-net --uid 0 --gid 0 --cap-add ALL --dev-bind / /".split(' '));
    for (file, content) in [
        ("hosts", hosts_file),
        ("resolv.conf", "nameserver 127.0.0.1\n"),
        ("nsswitch.conf", "hosts: files dns\n"),
    ] {
        let real = std::fs::canonicalize(format!("/etc/{file}")).unwrap();
        again.arg("--ro-bind").args([world.write(file, content), real]);
    }
    again.arg(std::env::current_exe().unwrap()).args(["--exact", std::thread::current().name().unwrap()]);
    again.env(MARK, "1");
    assert_has(Ran::of(again, "").ok().out, "1 passed");
    false
}

/// Gives a private address for a name that starts with `inner`, and a public one for any other. It keeps the queries.
fn name_server() -> Arc<Mutex<String>> {
    let socket = UdpSocket::bind("127.0.0.1:53").unwrap();
    let asked = Arc::<Mutex<String>>::default();
    let seen = Arc::clone(&asked);
    std::thread::spawn(move || {
        let mut query = [0; 512];
        while let Ok((length, asker)) = socket.recv_from(&mut query) {
            let question = &query[12..length];
            seen.lock().unwrap().push_str(&String::from_utf8_lossy(question));
            let wants_ipv4 = question.ends_with(&[0, 1, 0, 1]);
            let mut reply =
                [&query[..2], &[0x81, 0x80, 0, 1, 0, wants_ipv4.into(), 0, 0, 0, 0], question].concat();
            if wants_ipv4 {
                reply.extend([0xc0, 12, 0, 1, 0, 1, 0, 0, 0, 60, 0, 4]);
                reply.extend(if question[1..].starts_with(b"inner") {
                    [10, 0, 0, 5]
                } else {
                    [203, 0, 113, 7]
                });
            }
            socket.send_to(&reply, asker).unwrap();
        }
    });
    asked
}

#[test]
fn a_granted_port_of_another_machine_is_plain_tcp_and_no_other_name_is_looked_up() {
    if !is_in_own_network(
        &["203.0.113.7", "10.0.0.5", "10.0.0.6"],
        "127.0.0.1 localhost\n10.0.0.6 listed.example.test\n",
    ) {
        return;
    }
    let asked = name_server();
    for address in ["203.0.113.7:5432", "10.0.0.5:5432", "10.0.0.6:5432", "10.0.0.5:80"] {
        greeter(address);
    }
    let world = World::bubblewrap().with_demo("net:db.example.test:5432 net:inner.example.test:5432");
    talk(&world, "db.example.test", 5432).gives("203.0.113.7 PING");
    for host in ["inner.example.test", "10.0.0.5", "listed.example.test"] {
        let refused = talk(&world, host, 5432);
        assert!(!refused.out.contains("PING"));
        assert_has(refused.err, "cordon ext grant demo net-private:");
    }
    talk(&world, "carried-out.example.test", 5432).fails("net:carried-out.example.test");
    assert_has(&*asked.lock().unwrap(), "inner");
    assert!(!asked.lock().unwrap().contains("carried-out"));

    world.run("ext grant demo net-private:10.0.0.5:5432 net-private:listed.example.test:5432 web").ok();
    talk(&world, "10.0.0.5", 5432).gives("10.0.0.5 PING");
    talk(&world, "listed.example.test", 5432).gives("10.0.0.6 PING");
    assert_has(talk(&world, "inner.example.test", 80).err, "net-private:inner.example.test");
}
