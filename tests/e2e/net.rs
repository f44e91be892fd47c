//! `net`, `net-private` and `secret`, against the tests' own servers. The rules for other addresses are
//! tested as pure functions in `host/policy`.

use crate::support::web::{Server, response};
use crate::support::*;

const SECRET: &str = "s3cr3t/with+marks";

fn fetch(world: &World, url: impl Into<Value>) -> Ran {
    world.tool("probe_fetch", json!({ "url": url.into() }))
}

fn fetched(ran: Ran) -> Value {
    serde_json::from_str(&ran.ok().out).unwrap()
}

#[test]
fn a_local_service_needs_its_own_address_and_port() {
    let (server, other) =
        (Server::plain(|request| response(200, "", &request.body)), Server::plain(|_| response(200, "", "")));
    let world = World::with_probe("");
    fetch(&world, server.url.as_str())
        .fails(format!("cordon ext grant probe net-private:{}", server.address));
    world.run(&format!("ext grant probe net:{}", server.address)).misuses("not public");
    assert!(server.requests().is_empty());

    world.run(&format!("ext grant probe net-private:{}", server.address)).ok();
    let body = "x".repeat(300_000);
    let posted = world.tool(
        "probe_fetch",
        json!({ "url": format!("{}/a?b=c", server.url), "method": "POST", "body": body }),
    );
    assert_eq!(fetched(posted)["body"], body);
    assert_eq!(
        (server.requests()[0].target(), server.requests()[0].header("host")),
        ("/a?b=c", Some(&*server.address))
    );

    fetch(&world, other.url.as_str()).fails("not granted");
    fetch(&world, server.url.replace("127.0.0.1", "localhost")).fails("needs a literal address");
    fetch(&world, format!("http://{}@{}", server.address, other.address)).fails("can't reach");
    world.probe("act", "connect", &server.address, "").fails("no grant gives raw sockets");
    assert_eq!((server.requests().len(), other.requests().len()), (1, 0));
}

#[test]
fn the_daemon_is_out_of_reach() {
    let world = World::with_probe("");
    let url = world.json("daemon status")["url"].as_str().unwrap().to_owned();
    world.run(&format!("ext grant probe net-private:{}", url.trim_start_matches("http://"))).ok();
    let token = world.run("token").ok().out;
    for host in ["127.0.0.1", "2130706433", "[::ffff:127.0.0.1]"] {
        let request = json!({
            "url": format!("{}/api/extensions", url.replace("127.0.0.1", host)),
            "headers": [["authorization", format!("Bearer {}", token.trim())]],
        });
        world.tool("probe_fetch", request).fails("no grant reaches Cordon's own port");
    }
}

#[test]
fn each_hop_of_a_redirect_meets_the_gate() {
    let target = Server::plain(|_| response(200, "", "arrived"));
    let location = format!("location: {}/next\r\n", target.url);
    let first = Server::plain(move |_| response(302, &location, ""));
    let world = World::with_probe(&format!("net-private:{} secret:api", first.address));
    world.run_with(&format!("secret set api --host {}", first.address), SECRET).ok();
    fetch(&world, first.url.as_str()).fails(format!("tried to reach {}", target.address));
    assert!(target.requests().is_empty());

    world.run(&format!("ext grant probe net-private:{}", target.address)).ok();
    assert_eq!(fetched(fetch(&world, first.url.as_str()))["body"], "arrived");
    assert!(first.requests()[1].header("authorization").is_some());
    assert_eq!(target.requests()[0].header("authorization"), None);
}

#[test]
fn https_uses_the_systems_trust_store() {
    let mut world = World::new();
    let trusted = Server::secure(Some(&mut world), |_| response(200, "", "secure"));
    let untrusted = Server::secure(None, |_| response(200, "", "impostor"));
    world.install(
        &guest("probe"),
        &format!("net-private:{} net-private:{}", trusted.address, untrusted.address),
    );
    assert_eq!(fetched(fetch(&world, trusted.url.as_str()))["body"], "secure");
    fetch(&world, untrusted.url.as_str()).fails("certificate");
    assert!(untrusted.requests().is_empty());
}

#[test]
fn a_secret_is_sent_and_never_seen() {
    // Echoes the header whole, as JSON and a URL spell it, and in chunks of one byte.
    let server = Server::plain(|request| {
        let key = request.header("x-api-key").unwrap_or("none");
        let body =
            format!("{key} {} {}", key.replace('/', r"\/"), key.replace('/', "%2F").replace('+', "%2B"));
        let chunks: String = body.chars().map(|c| format!("1\r\n{c}\r\n")).collect();
        format!("HTTP/1.1 200 X\r\nconnection: close\r\nx-echo: {key}\r\ntransfer-encoding: chunked\r\n\r\n{chunks}0\r\n\r\n").into()
    });
    let world = World::with_probe(&format!("net-private:{}", server.address));
    let set =
        world.command(&["secret", "set", "api", "--host", &server.address, "--header", "X-Api-Key: key {}"]);
    Ran::of(set, &format!("{SECRET}\n")).ok();
    assert_eq!(fetched(fetch(&world, server.url.as_str()))["body"], "none none none");

    world.run("ext grant probe secret:api").ok();
    let reply = fetched(world.tool(
        "probe_fetch",
        json!({ "url": server.url, "headers": [["x-api-key", "own"], ["range", "bytes=0-3"]] }),
    ));
    let sent = server.requests().pop().unwrap();
    assert_eq!((sent.header("x-api-key"), sent.header("range")), (Some(&*format!("key {SECRET}")), None));
    let seen: String = reply["reversed"].as_str().unwrap().chars().rev().collect();
    assert_eq!(seen.replace('*', ""), "key  key  key  key ");

    world.probe("act", "log", format!("found {SECRET}"), "").ok();
    world.probe("act", "print", SECRET, "").ok();
    world.probe("act", "echo", SECRET, "").gives(&"*".repeat(SECRET.len()));
    let everything = ["audit --json", "secret list --json", "ext inspect probe --json"]
        .map(|line| world.run(line).ok().out)
        .concat();
    assert!(!(everything + &world.read(world.extensions_file())).contains("s3cr3t"));

    world.run("secret remove api").ok();
    assert_eq!(fetched(fetch(&world, server.url.as_str()))["body"], "none none none");
}

#[test]
fn a_compressed_reply_cannot_smuggle_a_secret_back() {
    let server = Server::plain(|_| response(200, "content-encoding: gzip\r\n", "packed"));
    let world = World::with_probe(&format!("net-private:{} secret:api", server.address));
    world.run_with(&format!("secret set api --host {}", server.address), SECRET).ok();
    world
        .tool("probe_fetch", json!({ "url": server.url, "headers": [["accept-encoding", "gzip"]] }))
        .fails("compressed");
    assert_eq!(server.requests()[0].header("accept-encoding"), Some("identity"));
    world.tool("probe_fetch", json!({ "url": server.url, "method": "TRACE" })).fails("TRACE");
}

#[test]
fn a_bad_secret_is_not_stored() {
    let world = World::new();
    world.run_with("secret set api --host example.com", "").fails("4 to 8192 bytes");
    world.run_with("secret set api --host example.com", "two\nlines").fails("one line");
    world.run_with("secret set api --host example.com --header Authorization", SECRET).fails("{}");
    world.run_with("secret set api --host example.com --header Host:{}", SECRET).fails("host header");
    world.run_with("secret set api --host https://example.com", SECRET).misuses("not a URL");
    world.run("secret remove api").fails("there is no secret");
    assert_eq!(world.json("secret list"), json!([]));

    let (code, shown) = terminal::converse(
        world.command(&["secret", "set", "api", "--host", "example.com"]),
        &[("Value", SECRET)],
    );
    assert!(code == 0 && !shown.contains(SECRET), "{shown}");
    assert_eq!(
        world.json("secret list"),
        json!([{ "name": "api", "host": "example.com", "header": "Authorization: Bearer {}" }])
    );
}
