//! Installing, with consent, and what is refused.

use std::fs;

use crate::support::terminal::converse;
use crate::support::web::{Server, response};
use crate::support::*;

const ASKING: &str =
    "[capabilities]\n\"read:project\" = \"to find notes\"\n\"net:api.example.com\" = \"to file them\"";

fn granted(world: &World, name: &str) -> Vec<String> {
    let extension = world.json(&format!("ext inspect {name}"));
    let held = extension["capabilities"].as_array().unwrap().iter().filter(|state| state["granted"] == true);
    held.map(|state| state["capability"].as_str().unwrap().into()).collect()
}

#[track_caller]
fn assert_nothing_is_installed(world: &World) {
    assert_eq!(world.json("ext list"), json!([]));
    assert_eq!(fs::read_dir(world.state().join("components")).unwrap().count(), 0);
}

#[test]
fn without_a_terminal_a_flag_gives_consent() {
    let world = World::new();
    let notes = world.repack("echo", "notes", ASKING);
    let screen = world.run(&format!("ext install {notes}")).fails("--yes").err;
    for part in [
        "read:project",
        "\"to find notes\"",
        "net:api.example.com",
        "\"to file them\"",
        "leaves open:",
        "notes_echo",
    ] {
        assert_has(&screen, part);
    }
    assert_nothing_is_installed(&world);

    world.run(&format!("ext install {notes} --name all --yes --grant kv")).ok();
    world.run(&format!("ext install {notes} --name some --grant read:project/docs")).ok();
    world.run(&format!("ext install {notes} --name none --no-grants")).ok();
    assert_eq!(granted(&world, "all"), ["read:project", "net:api.example.com", "kv"]);
    assert_eq!(granted(&world, "some"), ["read:project/docs"]);
    assert_eq!(granted(&world, "none"), [""; 0]);
}

#[test]
fn on_a_terminal_the_owner_is_asked() {
    let world = World::new();
    let notes = world.repack("echo", "notes", ASKING);
    let install = |name| world.command(&["ext", "install", &notes, "--name", name]);
    assert_eq!(converse(install("declined"), &[("[y/N", "")]).0, 1);
    assert_nothing_is_installed(&world);
    assert_eq!(converse(install("all"), &[("[y/N", "y")]).0, 0);
    assert_eq!(
        converse(install("some"), &[("[y/N", "c"), ("Grant read:project?", "n"), ("Grant net:", "y")]).0,
        0
    );
    assert_eq!(granted(&world, "all"), ["read:project", "net:api.example.com"]);
    assert_eq!(granted(&world, "some"), ["net:api.example.com"]);
}

#[test]
fn a_bad_component_is_refused_with_its_cause() {
    let world = World::new();
    let file = |name: &str, bytes: &[u8]| {
        fs::write(world.base.join(name), bytes).unwrap();
        world.base.join(name).display().to_string()
    };
    let echo = fs::read(guest("echo")).unwrap();
    let with_manifest = |name: &str, manifest: &str| {
        world.assemble(name, &format!(r#"(component (@custom "cordon.manifest" "format = 1\nname = 'x'\nversion = '1.0.0'\n{manifest}"))"#))
    };
    let importing = |name: &str, import: &str| {
        world.assemble(name, &format!(r#"(component (import "{import}" (instance (export "f" (func)))))"#))
    };
    let mut damaged = echo.clone();
    damaged[echo.len() / 2..][..64].fill(0xff);
    for (source, cause) in [
        (file("cut.wasm", &echo[..echo.len() / 2]), "truncated"),
        (file("header.wasm", &echo[..6]), "truncated"),
        (file("damaged.wasm", &damaged), "not a valid component"),
        (file("empty.wasm", b""), "it is empty"),
        (file("page.wasm", b"<html>"), "not WebAssembly"),
        (world.assemble("core", "(module)"), "core WebAssembly module"),
        (world.assemble("idle", "(component)"), "no function that can be a tool"),
        (importing("unknown", "acme:db/query@1.0.0"), "acme:db/query@1.0.0"),
        (importing("later", "cordon:ext/kv@0.2.0"), "built for cordon:ext@0.2.0"),
        (importing("patch", "cordon:ext/log@0.1.99"), "install a newer Cordon"),
        (importing("wasi", "wasi:cli/stdout@0.3.0"), "Cordon runs WASI 0.2"),
        (with_manifest("key", "instanse = 'warm'"), "line 4: unknown field `instanse`"),
        (with_manifest("capability", r"[capabilities]\n'raed:project' = 'x'"), "did you mean `read`"),
        (
            world.repack("echo", "greedy", "[capabilities]\n\"write:~\" = \"to help\""),
            "the home folder as a whole",
        ),
        (world.repack("echo", "tmux", ""), "kept for Cordon's own"),
        (world.scripted("twice", json!([{ "name": "a-b" }, { "name": "a_b" }])), "both be named `twice_a_b`"),
        (format!("{} --limit component=1KiB", guest("echo")), "--limit component=2KiB"),
        ("missing.wasm".into(), "No such file"),
        (".".into(), "cordon ext build"),
        ("bundled:nothing".into(), "github and search"),
        ("http://127.0.0.1/a.wasm".into(), "use an https URL"),
    ] {
        world.run(&format!("ext install {source} --yes")).fails(cause);
        assert_nothing_is_installed(&world);
    }
}

#[test]
fn a_clash_refuses_the_install() {
    let world = World::new();
    world.install(&world.scripted("notes", json!([{ "name": "find-all" }])), "");
    let before = world.read(world.extensions_file());
    world
        .run(&format!("ext install {} --yes", world.scripted("notes-find", json!([{ "name": "all" }]))))
        .fails("`notes_find_all` would clash");
    world.run(&format!("ext install {} --name notes --yes", guest("echo"))).fails("already installed from");
    assert_eq!(world.read(world.extensions_file()), before);
}

#[test]
fn a_new_version_keeps_its_data_and_needs_consent_for_more() {
    let world = World::new();
    let source = world.repack("probe", "probe", "[capabilities]\nkv = \"to remember\"");
    world.run(&format!("ext install {source} --yes --limit time=9s")).ok();
    world.probe("store", "set", "k", "kept").ok();

    world.repack("probe", "probe", "[capabilities]\nkv = \"to remember\"\n\"write:project\" = \"to save\"");
    assert_has(world.run(&format!("ext install {source}")).fails("--yes").err, "write:project");
    world.probe("store", "get", "k", "").gives("kept");
    world.run(&format!("ext install {source} --no-grants")).ok();
    world.probe("store", "get", "k", "").gives("kept");
    assert_eq!(granted(&world, "probe"), ["kv"]);
    assert_eq!(world.json("ext limit probe")["time"], "9s");

    // Only the version before it is kept, for a rollback.
    world.repack("probe", "probe", "[capabilities]\nkv = \"to remember more\"");
    world.run(&format!("ext install {source} --no-grants")).ok();
    assert_eq!(fs::read_dir(world.state().join("components")).unwrap().count(), 2);
}

#[test]
fn a_component_comes_from_an_https_url() {
    let mut world = World::new();
    let echo = fs::read(guest("echo")).unwrap();
    let plain = Server::plain(|_| response(200, "", ""));
    let downgrade = format!("location: {}/echo.wasm\r\n", plain.url);
    let server = Server::secure(Some(&mut world), move |request| match request.target() {
        "/echo.wasm" => response(200, "", &echo),
        "/moved" => response(302, "location: /echo.wasm\r\n", ""),
        "/downgraded" => response(302, &downgrade, ""),
        "/broken" => response(200, "", &echo)[..5000].into(),
        _ => response(404, "", ""),
    });
    let install = |path: &str| world.run(&format!("ext install {}{path} --yes", server.url));
    install("/missing").fails("404");
    install("/broken").fails("broke off");
    install("/downgraded").fails("scheme is not allowed");
    install("/echo.wasm --limit component=1KiB").fails("larger than the component limit");
    let untrusted = Server::secure(None, |_| response(200, "", ""));
    world.run(&format!("ext install {}/a.wasm --yes", untrusted.url)).fails("certificate");
    assert_nothing_is_installed(&world);
    assert!(plain.requests().is_empty());

    install("/moved").ok();
    world.tool("echo_echo", json!({ "message": "hi" })).gives("Echo: hi");
    assert_eq!(world.json("ext inspect echo")["source"], format!("{}/moved", server.url));
}

#[test]
fn building_names_what_is_missing() {
    let world = World::new();
    world.run("ext build").fails("has no cordon.toml");
    world.write("cordon.toml", "format = 1\nname = \"x\"\nversion = \"1.0.0\"\ndescripton = \"\"");
    world.run("ext build").fails("cordon.toml: line 4: unknown field `descripton`");
    world.write("cordon.toml", "format = 1\nname = \"x\"\nversion = \"1.0.0\"");
    world.run("ext build").fails("has no Cargo.toml");
}
