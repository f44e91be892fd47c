//! Secrets that a program uses and never holds.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::sync::{Mutex, mpsc};

use crate::support::site::{Site, echo};
use crate::support::web::response;
use crate::support::*;

crate::in_each!([bubblewrap, podman] {
    a_placeholder_is_swapped_with_or_without_the_proxy_variables,
    only_the_secrets_host_gets_it,
    events_arrive_as_they_are_sent,
});

/// Each spelling escapes some of it.
const SECRET: &str = r#"ghp_s3cr3t/with+"marks""#;
const IN_URL: &str = "ghp_s3cr3t%2Fwith%2B%22marks%22";
const API: &str = "https://api.example.test";
const UNPROXIED: &str = "unset http_proxy https_proxy HTTP_PROXY HTTPS_PROXY;";

/// `demo` may reach two hosts, and the secret is bound to one of them.
fn with_api(mut world: World, secret_grant: &str) -> (World, Site) {
    let site = Site::at("127.0.0.1:0", &mut world, echo).into_proxy_of(&mut world);
    let world = world.with_demo(&format!("net:api.example.test net:other.example.test {secret_grant}"));
    world.run_with("secret set api --host api.example.test", SECRET).ok();
    (world, site)
}

#[track_caller]
fn assert_masked(ran: Ran) {
    let Ran { out, err, .. } = ran.ok();
    assert!(out.contains("********") && !(out.clone() + &err).contains("s3cr3t"), "{out}{err}");
}

fn a_placeholder_is_swapped_with_or_without_the_proxy_variables(world: World) {
    let (world, site) = with_api(world, "secret:api=TOKEN");
    let python = format!(
        r#"python3 -c 'import json, os, urllib.request as web; token = os.environ["TOKEN"]
request = web.Request("{API}/", json.dumps(dict(key=token)).encode(), {{"Content-Type": "application/json", "X-Key": token}})
print(web.urlopen(request).read().decode())'"#
    );
    let node = format!(
        r#"node -e 'const key = process.env.TOKEN, headers = {{ "content-type": "application/json", "x-key": key }};
fetch("{API}/", {{ method: "POST", headers, body: JSON.stringify({{ key }}) }}).then((reply) => reply.text()).then(console.log)'"#
    );
    for (number, line) in [&python, &node]
        .into_iter()
        .flat_map(|line| [line.clone(), format!("{UNPROXIED} {line}")])
        .enumerate()
    {
        assert_masked(world.inside(&line));
        let sent: Vec<_> = site.requests().into_iter().filter(|request| request.target() == "/").collect();
        assert_eq!(
            (sent[number].header("x-key"), sent[number].header("authorization")),
            (Some(SECRET), None)
        );
        assert_eq!(serde_json::from_str::<Value>(&sent[number].body).unwrap(), json!({ "key": SECRET }));
    }
}

fn only_the_secrets_host_gets_it(world: World) {
    let (world, site) = with_api(world, "secret:api=TOKEN");
    let placeholder = world.inside("printf %s $TOKEN").ok().out;
    assert!(placeholder.starts_with("ghp_") && !placeholder.contains("s3cr3t"), "{placeholder}");
    let get = |host: &str, headers: &str| {
        world.inside(&format!(
            r#"python3 -c 'import http.client, os
server = http.client.HTTPSConnection("{host}"); server.request("GET", "/", headers=dict(key=os.environ["TOKEN"], {headers}))
server.getresponse().read(); print(server.sock.getpeercert()["issuer"])'"#
        ))
    };
    assert_has(get("other.example.test", "").ok().out, "self signed");
    assert_eq!(site.last().header("key"), Some(&*placeholder));

    assert_has(get("api.example.test", r#"Host="other.example.test""#).ok().out, "Cordon");
    assert_eq!(
        (site.last().header("key"), site.last().header("host")),
        (Some(SECRET), Some("api.example.test"))
    );

    world.run_with("secret set api --host api.example.test --host other.example.test", SECRET).ok();
    get("other.example.test", "").ok();
    assert_eq!(site.last().header("key"), Some(SECRET));

    let count = site.requests().len();
    let in_the_clear = r#"python3 -c 'import os, urllib.request as web; web.urlopen("http://api.example.test/" + os.environ["TOKEN"])'"#;
    for start in ["", UNPROXIED] {
        world.inside(&format!("{start} {in_the_clear}")).fails("a secret is sent only over https");
    }
    assert_eq!(site.requests().len(), count);
}

fn events_arrive_as_they_are_sent(mut world: World) {
    let (go_on, may_go_on) = mpsc::channel();
    let may_go_on = Mutex::new(may_go_on);
    let site = Site::at("127.0.0.1:0", &mut world, move |_, client| {
        client.write_all(
            b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n",
        )?;
        // The secret is split between two pieces, and the next piece is sent only once the last event has arrived.
        for piece in ["data: first\ndata: ghp_s3c", "r3t/with+\"marks\"\n", ""] {
            write!(client, "{:x}\r\n{piece}\r\n", piece.len())?;
            client.flush()?;
            let _ = may_go_on.lock().unwrap().recv();
        }
        Ok(())
    });
    let world = world.with_demo(&format!("net-private:{} secret:api", site.address));
    world.run_with(&format!("secret set api --host {}", site.address), SECRET).ok();
    let read = "import sys, urllib.request as web\nfor line in web.urlopen(sys.argv[1], timeout=60): print(line.decode(), end='', flush=True)";
    let url = format!("https://{}", site.address.replace("127.0.0.1", "localhost"));
    let mut running = world.start_inside(&["python3", "-c", read, &url]);
    for event in ["first".into(), "*".repeat(SECRET.len())] {
        assert_eq!(running.line(), format!("data: {event}"));
        go_on.send(()).unwrap();
    }
    running.finish().gives("");
    assert_eq!(site.last().header("authorization"), Some(&*format!("Bearer {SECRET}")));
}

#[test]
fn each_place_gets_the_secret_in_its_own_spelling() {
    let (world, site) = with_api(World::bubblewrap(), "secret:api=TOKEN");
    let curl = |arguments: &str| world.inside(&format!("curl --silent --show-error --include {arguments}"));

    assert_masked(curl(&format!(
        r#"-H "Authorization: Bearer $TOKEN" -d "a=$TOKEN&b=$TOKEN" "{API}/$TOKEN/x?key=$TOKEN""#
    )));
    let sent = site.last();
    assert_eq!(sent.header("authorization"), Some(&*format!("Bearer {SECRET}")));
    assert_eq!(sent.target(), format!("/{IN_URL}/x?key={IN_URL}"));
    assert_eq!(sent.body, format!("a={IN_URL}&b={IN_URL}"));

    let basic = world.on_host(&format!("printf %s 'ada:{SECRET}' | base64"), "").ok().out;
    let echoed = curl(&format!("-u ada:$TOKEN --compressed -r 0-3 {API}")).ok().out;
    let sent = site.last();
    assert_eq!(sent.header("authorization"), Some(&*format!("Basic {}", basic.trim())));
    assert_eq!((sent.header("accept-encoding"), sent.header("range")), (Some("identity"), None));
    assert!(!echoed.contains(&basic[8..16]), "{echoed}");

    assert_masked(curl(&format!(
        "-H 'Transfer-Encoding: chunked' -H 'Content-Type: text/plain' -d $TOKEN {API}"
    )));
    assert_eq!(site.last().body, SECRET);

    world.inside("head -c 3000000 /dev/zero > ~/upload").ok();
    curl(&format!("--data-binary @$HOME/upload -o /dev/null {API}")).ok();
    assert_eq!(site.last().body.len(), 3_000_000);

    curl(&format!("-o /dev/null -o /dev/null -w %{{num_connects}} {API}/1 {API}/2")).gives("10");
    assert_has(curl(&format!("-H 'Upgrade: websocket' {API}")).ok().err, "open a WebSocket");
}

#[test]
fn a_secret_without_a_variable_is_added_as_its_header() {
    let (world, site) = with_api(World::bubblewrap(), "secret:api");
    assert_masked(world.inside(&format!("curl --silent {API}")));
    assert_eq!(site.last().header("authorization"), Some(&*format!("Bearer {SECRET}")));

    world.run("ext revoke demo secret:api").ok();
    world.inside(&format!("curl --silent {API}")).ok();
    assert_eq!(site.last().header("authorization"), None);
}

#[test]
fn a_host_that_cannot_be_trusted_or_checked_gives_and_gets_nothing() {
    let mut world = World::bubblewrap();
    let impostor = Site::at("127.0.0.1:0", &mut world, echo);
    // Only the later site's certificate is trusted.
    let packing = Site::at("127.0.0.1:0", &mut world, |_, client| {
        client.write_all(&response(200, "content-encoding: gzip\r\n", "packed"))
    });
    let world = world.with_demo(&format!(
        "net-private:{} net-private:{} secret:api=TOKEN",
        impostor.address, packing.address
    ));
    for (site, told) in [(&impostor, "certificate"), (&packing, "compressed")] {
        world.run_with(&format!("secret set api --host {}", site.address), SECRET).ok();
        let out = world.inside(&format!("curl --silent https://{}/$TOKEN", site.address)).ok().out;
        assert!(out.contains(told) && !out.contains("s3cr3t"), "{out}");
    }
    assert!(impostor.requests().is_empty());
}

#[test]
fn an_unset_secret_has_a_placeholder_and_its_use_gives_the_remedy() {
    let mut world = World::bubblewrap();
    let site = Site::at("127.0.0.1:0", &mut world, echo);
    let address = &site.address;
    let world = world.with_demo(&format!("net-private:{address} secret:api=TOKEN"));
    let remedy = format!("cordon secret set api --host {address}");
    assert_has(world.run("ext inspect demo").ok().out, &remedy);
    let get = |scheme: &str| world.inside(&format!("curl --silent -H key:$TOKEN {scheme}://{address}")).ok();

    assert_has(get("http").out, &remedy);
    assert!(site.requests().is_empty());
    assert_has(get("https").err, &remedy);

    world.run_with(&format!("secret set api --host {address}"), SECRET).ok();
    for scheme in ["http", "https"] {
        assert_masked(get(scheme));
        assert_eq!(site.last().header("key"), Some(SECRET));
    }
}

#[test]
fn a_placeholder_outlasts_its_value_and_is_of_no_use_on_another_machine() {
    let placeholder = |world: &World| world.inside("printf %s $TOKEN").ok().out;
    let (world, site) = with_api(World::bubblewrap(), "secret:api=TOKEN");
    let own = placeholder(&world);
    world.run_with("secret set api --host api.example.test", "ghp_another").ok();
    world.run("daemon stop").ok();
    assert_eq!(placeholder(&world), own);

    let strangers = placeholder(&with_api(World::bubblewrap(), "secret:api=TOKEN").0);
    world.inside(&format!("curl --silent -d '{own} {strangers}' {API}")).ok();
    assert_eq!(site.last().body, format!("ghp_another {strangers}"));
}

#[test]
fn a_search_of_a_programs_memory_files_and_variables_finds_no_secret() {
    let (world, site) = with_api(World::bubblewrap(), "secret:api=TOKEN");
    let keep = format!(
        "import os, sys, urllib.request as web\n\
         reply = web.urlopen(web.Request('{API}', headers=dict(authorization=os.environ['TOKEN'])))\n\
         kept = reply.reason + str(reply.headers) + reply.read().decode()\n\
         open(os.environ['HOME'] + '/kept', 'w').write(kept); print(os.environ['TOKEN'], flush=True); sys.stdin.read()"
    );
    let marker = world.base.join("marker").display().to_string();
    let mut running = world.start_inside(&["python3", "-c", &keep, &marker]);
    let placeholder = running.line();
    assert_eq!(site.last().header("authorization"), Some(SECRET));

    let is_program = |process: &fs::DirEntry| {
        let line = fs::read_to_string(process.path().join("cmdline")).unwrap_or_default();
        line.starts_with("python3\0") && line.contains(&marker)
    };
    let process = fs::read_dir("/proc").unwrap().flatten().find(is_program).unwrap().path();
    let mut found = fs::read(process.join("environ")).unwrap();
    let memory = File::open(process.join("mem")).unwrap();
    for region in
        fs::read_to_string(process.join("maps")).unwrap().lines().filter(|line| line.contains(" rw"))
    {
        let (start, end) = region.split(' ').next().unwrap().split_once('-').unwrap();
        let [start, end] = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
        let mut bytes = vec![0; (end - start) as usize];
        memory.read_exact_at(&mut bytes, start).unwrap();
        found.extend(bytes);
    }
    let found = String::from_utf8_lossy(&found);
    assert!(found.contains(&placeholder) && found.contains("x-echo: ****") && !found.contains("s3cr3t"));
    running.finish().ok();

    let search =
        "grep -rlsF -e $0 /cordon/home /cordon/trust /cordon/tools /tmp /dev/shm /etc/resolv.conf; true";
    for (text, files) in [("x-echo", "/cordon/home/kept"), ("s3cr3t", ""), ("PRIVATE", "")] {
        world.start_inside(&["sh", "-c", search, text]).finish().gives(files);
    }
    assert!(!world.run("audit --json").ok().out.contains("s3cr3t"));
}

#[test]
fn a_components_placeholder_is_swapped_too() {
    let mut world = World::new();
    let site = Site::at("127.0.0.1:0", &mut world, echo);
    world.install(&guest("probe"), &format!("net-private:{} secret:api=TOKEN", site.address));
    let post = || {
        let variables = world.probe("act", "env", "", "").ok().out;
        let token = variables.trim().trim_start_matches("TOKEN=").trim_end_matches(';');
        let url = format!("https://{}/?key={token}", site.address);
        let headers = [["x-key", token], ["content-type", "application/json"]];
        let body = json!([token]).to_string();
        world.tool("probe_fetch", json!({ "url": url, "method": "POST", "headers": headers, "body": body }))
    };
    post().fails(format!("cordon secret set api --host {}", site.address));
    assert!(site.requests().is_empty());

    world.run_with(&format!("secret set api --host {}", site.address), SECRET).ok();
    let reply: Value = serde_json::from_str(&post().ok().out).unwrap();
    assert!(!reply["reversed"].as_str().unwrap().contains("t3rc3s"));
    let sent = site.last();
    assert_eq!((sent.target(), sent.header("x-key")), (&*format!("/?key={IN_URL}"), Some(SECRET)));
    assert_eq!((sent.header("authorization"), &sent.body), (None, &json!([SECRET]).to_string()));
}
