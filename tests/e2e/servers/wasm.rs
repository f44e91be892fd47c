//! Node.js servers in WASM. The server is `probe/`, whose tools run cases and give a line for each.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use zip::write::SimpleFileOptions;

use crate::support::*;

const PROBE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/e2e/servers/probe");

/// Packs the probe as a bundle, with `start` in front of its entry's own code.
fn bundle(world: &World, start: &str) -> String {
    let manifest = json!({
        "name": "probe",
        "version": "1.0.0",
        "server": { "type": "node", "entry_point": "index.js" },
    });
    let path = world.base.join("probe.mcpb");
    let mut archive = zip::ZipWriter::new(fs::File::create(&path).unwrap());
    let mut add = |name: &str, content: String| {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    };
    add("manifest.json", manifest.to_string());
    for file in files_below(PROBE.as_ref()) {
        let name = file.strip_prefix(PROBE).unwrap().to_str().unwrap();
        let start = if name == "index.js" { start } else { "" };
        add(name, format!("{start}{}", fs::read_to_string(&file).unwrap()));
    }
    archive.finish().unwrap();
    path.display().to_string()
}

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

fn install(world: &World, start: &str, flags: &str) -> Ran {
    world.run(&format!("ext install {} {flags}", bundle(world, start)))
}

/// A world that has containers, and a Node.js for them.
fn with_containers() -> World {
    let mut world = World::bubblewrap();
    let node = cordon_home::files::find_program("node").expect("Node.js is not set up: run tests/run");
    let programs = std::env::var("CORDON_CONTAINER_PATH").unwrap();
    world.set("PATH", format!("{programs}:{}:/usr/bin:/bin", node.parent().unwrap().display()));
    world
}

fn runs_in(world: &World) -> Value {
    world.json("ext inspect probe")["runs_in"].clone()
}

fn call(world: &World, cases: &str, input: &str) -> Ran {
    world.tool(&format!("probe_{cases}"), json!({ "input": input }))
}

fn saved_heaps(world: &World) -> Vec<PathBuf> {
    let is_heap = |file: &PathBuf| file.to_str().unwrap().contains("/heaps-");
    files_below(&world.user).into_iter().filter(is_heap).collect()
}

#[test]
fn the_prebuilt_runner_matches_its_sources() {
    let mut digest = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/../../guests/node-runner/build"));
    digest.arg("--digest");
    let recorded = include_str!("../../../guests/prebuilt/node/sources.sha256");
    assert_eq!(Ran::of(digest, "").ok().out, recorded, "run guests/node-runner/build");
}

#[test]
fn the_layer_gives_what_node_gives() {
    let mut web = Command::new("node");
    web.arg(format!("{PROBE}/fixtures/echo.js")).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut web = web.spawn().unwrap();
    let port = BufReader::new(web.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let url = format!("http://127.0.0.1:{port}");

    let world = World::new();
    let grants = format!("--grant read:project --grant write:project --grant net-private:127.0.0.1:{port}");
    install(&world, "", &grants).ok();
    assert_eq!(runs_in(&world), "wasm");
    let folder = world.project.join("empty");
    fs::create_dir(&folder).unwrap();

    let inputs = [
        ("modules", ""),
        ("language", ""),
        ("library", ""),
        ("requests", &url),
        ("files", folder.to_str().unwrap()),
    ];
    for (cases, input) in inputs {
        let mut node = Command::new("node");
        node.args([&format!("{PROBE}/index.js"), cases, input]).env("LC_ALL", "C.UTF-8").env_remove("TZ");
        let native = Ran::of(node, "").ok().out;
        assert!(native.lines().count() > 5, "{native}");
        let confined = call(&world, cases, input).ok().out;
        assert_eq!(confined.lines().collect::<Vec<_>>(), native.lines().collect::<Vec<_>>());
    }
    drop(web.stdin.take());
    web.wait().unwrap();
}

#[test]
fn a_saved_start_holds_nothing_that_differs_between_runs() {
    let mut world = World::new();
    let start_in = |world: &mut World, folder: &str, word: &str| {
        world.project = world.user.join(folder);
        fs::create_dir_all(&world.project).unwrap();
        install(world, "", &format!("--grant read:project --grant env:PROBE_WORD --env PROBE_WORD={word}"))
            .ok();
        let lines: Vec<String> = call(world, "start", "").ok().out.lines().map(Into::into).collect();
        assert_eq!(lines[0], format!("folder: '{}'", world.project.display()));
        assert_eq!(lines[3], format!("variable: '{word}'"));
        lines
    };
    let first = start_in(&mut world, "one", "marmalade");
    let second = start_in(&mut world, "two", "gooseberry");
    assert!(first.iter().zip(&second).all(|(first, second)| first != second), "{first:?} {second:?}");

    let heaps = saved_heaps(&world);
    assert!(heaps.iter().any(|heap| heap.to_str().unwrap().contains("/ahead-")), "{heaps:?}");
    for heap in &heaps {
        let content = String::from_utf8_lossy(&fs::read(heap).unwrap()).into_owned();
        assert!(
            content.contains("PROBE_WORD")
                && !content.contains("marmalade")
                && !content.contains("gooseberry")
        );
    }
}

#[test]
fn damaged_heaps_are_made_again() {
    let world = World::new();
    install(&world, "", "--no-grants").ok();
    let expected = call(&world, "modules", "").ok().out;
    world.run("daemon stop").ok();
    let heaps = saved_heaps(&world);
    assert!(heaps.len() >= 2, "{heaps:?}");
    for heap in heaps {
        let mut content = fs::read(&heap).unwrap();
        let middle = content.len() / 2;
        content[middle] ^= 1;
        fs::write(heap, content).unwrap();
    }
    assert_eq!(call(&world, "modules", "").ok().out, expected);
}

#[test]
fn using_what_the_layer_lacks_fails_the_call_and_moves_the_server_to_a_container() {
    let world = with_containers();
    install(&world, "", "--no-grants").ok();
    assert_eq!(runs_in(&world), "wasm");
    let failed = call(&world, "lacking", "");
    assert_ne!(failed.code, 0);
    assert_has(failed.out + &failed.err, "used `crypto.createCipheriv`");
    assert_eq!(runs_in(&world), "container");
    call(&world, "lacking", "").gives("cipher: '377222e061a924c591cd9c27ea163ed4'");
}

#[test]
fn a_server_that_imports_a_missing_module_runs_in_a_container_unless_its_owner_says_otherwise() {
    let world = with_containers();
    let start = "import 'node:child_process';";
    install(&world, start, "--no-grants").ok();
    assert_eq!(runs_in(&world), "container");
    assert_has(world.run("ext inspect probe").ok().out, "imports node:child_process");

    install(&world, start, "--no-grants --runtime wasm").ok();
    assert_eq!(runs_in(&world), "wasm");
    assert_has(call(&world, "modules", "").ok().out, "cycle: [ 'b', 'c', 'a' ]");
}

#[test]
fn loading_reads_no_file_outside_the_servers_own() {
    let world = World::new();
    let outside = world.write("notes.js", "export default 'kept to myself';");
    let refused =
        install(&world, &format!("import '{}';", outside.display()), "--grant read:project --runtime wasm");
    assert_ne!(refused.code, 0);
    assert_has(refused.err, "imports a file outside its own");
}

#[test]
fn each_call_of_a_long_run_hears_of_its_refusal() {
    let world = World::new();
    install(&world, "", "--no-grants").ok();
    for number in 0..40 {
        let file = world.write(format!("{number}.txt"), "kept to myself");
        let refused = call(&world, "reading", file.to_str().unwrap());
        let said = refused.out + &refused.err;
        assert!(!said.contains("kept to myself"));
        assert_has(said, format!("tried to read {}", file.display()));
    }
}

#[test]
fn a_server_is_held_to_its_memory_limit() {
    let world = World::new();
    install(&world, "", "--no-grants --limit memory=64MiB").ok();
    let stopped = call(&world, "greedy", "");
    assert_ne!(stopped.code, 0);
    assert_has(stopped.out + &stopped.err, "64MiB");
    assert_eq!(runs_in(&world), "wasm");
    call(&world, "modules", "").ok();
}
