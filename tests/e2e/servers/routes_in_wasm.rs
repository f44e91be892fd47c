//! The routes of docs/security.md, tried by a server in WASM.

use std::fs;
use std::io::Write;
use std::os::unix::fs::FileExt;
use std::process::Stdio;

use zip::write::SimpleFileOptions;

use crate::support::mcp::Mcp;
use crate::support::servers::NODE_SERVER;
use crate::support::web::{Server, response};
use crate::support::*;

/// Installs the Node.js server as `demo`. It stays in WASM whatever it tries.
fn install(world: &World, flags: &str) {
    let manifest = json!({ "name": "demo", "version": "1.0.0", "server": { "type": "node", "entry_point": "index.js" } });
    let path = world.base.join("demo.mcpb");
    let mut archive = zip::ZipWriter::new(fs::File::create(&path).unwrap());
    for (name, content) in
        [("manifest.json", &*manifest.to_string()), ("package.json", "{}"), ("index.js", NODE_SERVER)]
    {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap();
    world.run(&format!("ext install {} --yes --runtime wasm {flags}", path.display())).ok();
}

#[test]
fn it_starts_no_process_opens_no_socket_and_has_none_of_the_hosts_variables() {
    let mut world = World::new();
    world.set("AWS_SECRET_ACCESS_KEY", "from the shell");
    let listener = std::os::unix::net::UnixListener::bind(world.project.join("tmux.sock")).unwrap();
    listener.set_nonblocking(true).unwrap();
    install(&world, "--grant write:project");
    let variables = world.code("JSON.stringify(process.env)").ok().out;
    assert!(variables.contains("HOME") && !variables.contains("from the shell"), "{variables}");
    world.code("require('fs').readFileSync('/proc/self/environ')").fails("/proc");
    world.code("require('child_process').execSync('touch planted')").fails("child_process");
    world.code("require('net').connect('tmux.sock')").fails("net.connect");
    assert!(!world.project.join("planted").exists() && listener.accept().is_err());
}

#[test]
fn it_plants_no_file_that_the_host_runs_and_reads_no_credential() {
    let world = World::new();
    world.git("init -q");
    install(&world, "--grant read:~ --grant write:project --grant git");
    let with_files = |code: &str| world.code(&format!("const fs = require('fs'); {code}"));
    with_files("fs.writeFileSync('a', 'planted')").ok();
    let config = "../.config/cordon/extensions.json";
    for path in
        [".git/hooks/pre-commit", ".git/config", ".envrc", ".mcp.json", "CLAUDE.md", "../.bashrc", config]
    {
        with_files(&format!("fs.appendFileSync('{path}', 'planted')")).fails("demo tried to");
        with_files(&format!("fs.renameSync('a', '{path}')")).fails("demo tried to");
        assert!(
            !fs::read_to_string(world.project.join(path)).is_ok_and(|now| now.contains("planted")),
            "{path}"
        );
    }
    with_files("fs.symlinkSync('../.bashrc', 'link')").fails("demo tried to");
    with_files("fs.writeFileSync('/cordon/server/index.js', '')").fails("Error");
    for path in ["../.ssh/id_ed25519", "../.aws/credentials", ".env"] {
        world.write(path, "a credential");
        with_files(&format!("fs.readFileSync('{path}')")).fails("demo tried to");
    }
    with_files("fs.readFileSync('../.local/state/cordon/owner.token')").fails("demo tried to");
}

#[test]
fn it_reaches_neither_the_daemon_nor_an_ungranted_service() {
    let service = Server::plain(|_| response(200, "", "reached"));
    let target = service.url.clone();
    let redirector = Server::plain(move |_| response(302, &format!("location: {target}\r\n"), ""));
    let world = World::new();
    let daemon = world.json("daemon start")["url"].as_str().unwrap().to_owned();
    let own_port = daemon.trim_start_matches("http://");
    install(&world, &format!("--grant net-private:{own_port} --grant net-private:{}", redirector.address));
    world.code(&format!("fetch('{daemon}/api/status')")).fails("no grant reaches Cordon's own port");
    for url in [&service.url, &redirector.url] {
        world.code(&format!("fetch('{url}')")).fails("cordon ext grant demo net-private:");
    }
    assert_eq!((redirector.requests().len(), service.requests().len()), (1, 0));
}

#[test]
fn a_search_of_its_memory_files_and_variables_finds_no_secret() {
    const SECRET: &str = "ghp_0123456789neverheld";
    let api = Server::plain(|request| response(200, "", request.header("authorization").unwrap()));
    let world = World::new();
    // A process may read the memory of its own child.
    let mut daemon = world.command(&["daemon", "run"]).stderr(Stdio::null()).spawn().unwrap();
    eventually("the daemon runs", || world.json("daemon status")["pid"] == daemon.id());
    world.run_with(&format!("secret set api --host {}", api.address), SECRET).ok();
    install(&world, &format!("--grant secret:api=TOKEN --grant net-private:{}", api.address));
    let request = format!(
        "fetch('{}', {{ headers: {{ authorization: 'Bearer ' + process.env.TOKEN }} }}).then((reply) => reply.text())
         .then((text) => {{ require('fs').writeFileSync('/cordon/home/saved', text); return globalThis.kept = 'heard ' + text }})",
        api.url
    );
    assert_has(Mcp::connect(&world).code(&request), "heard Bearer ****");
    assert_eq!(api.requests()[0].header("authorization"), Some(format!("Bearer {SECRET}").as_str()));

    let memory = String::from_utf8_lossy(&memory_of_server(daemon.id())).into_owned();
    assert!(memory.contains("heard Bearer ****") && memory.contains("placeholder"), "this is not its memory");
    assert!(!memory.contains("neverheld"));
    for folder in ["homes", "servers"] {
        let files = walkdir::WalkDir::new(world.state().join(folder)).into_iter().flatten();
        for file in files.filter(|found| found.file_type().is_file()) {
            let content = fs::read(file.path()).unwrap();
            assert!(!String::from_utf8_lossy(&content).contains("neverheld"), "{}", file.path().display());
        }
    }
    world.run("daemon stop").ok();
    daemon.wait().unwrap();
}

/// A server's memory is the writable mapping of its heap, and all that can be written next to that.
fn memory_of_server(daemon: u32) -> Vec<u8> {
    let maps = fs::read_to_string(format!("/proc/{daemon}/maps")).unwrap();
    let maps: Vec<_> = maps.lines().collect();
    let memory = fs::File::open(format!("/proc/{daemon}/mem")).unwrap();
    let runs = maps.split(|line| !line.contains(" rw-p "));
    let of_heaps = runs.filter(|run| run.iter().any(|line| line.contains("/heaps-"))).flatten();
    let read = |line: &&str| {
        let mut edges = line.split([' ', '-']).map(|edge| u64::from_str_radix(edge, 16).unwrap());
        let (start, end) = (edges.next().unwrap(), edges.next().unwrap());
        let mut bytes = vec![0; (end - start) as usize];
        memory.read_exact_at(&mut bytes, start).unwrap();
        bytes
    };
    of_heaps.flat_map(read).collect()
}

#[test]
fn it_is_stopped_when_its_home_passes_its_limit() {
    let world = World::new();
    install(&world, "--limit home=1MiB");
    let fill =
        "require('fs').writeFileSync('/cordon/home/big', Buffer.alloc(2 << 20)); new Promise(() => {})";
    world.code(fill).fails("keep more in its home");
}
