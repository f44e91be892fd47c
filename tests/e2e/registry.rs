//! Publishing, signatures, updates, rollbacks and rebuilding a machine.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::registry::{LOGIN, Registry};
use crate::support::skills::named;
use crate::support::web::{Server, response};
use crate::support::*;

/// The probe as `notes` in this version, whose setting `v` tells which one runs.
fn release(world: &World, version: &str, asks: &str) -> String {
    let folder = world.base.join(format!("notes-{version}"));
    let manifest = format!(
        "format = 1\nname = 'notes'\nversion = '{version}'\ndescription = \"Two\\tparts\"\n[settings]\nv = '{version}'\n[capabilities]\n{asks}"
    );
    world.write(folder.join("cordon.toml"), &manifest);
    world
        .run(&format!("ext build {} --component {}", folder.display(), guest("probe")))
        .ok()
        .out
        .trim()
        .into()
}

fn running(world: &World) -> String {
    let settings = world.tool("notes_act", json!({ "op": "settings" })).ok().out;
    serde_json::from_str::<Value>(&settings).unwrap()["v"].as_str().unwrap().into()
}

/// Gives its file and its fingerprint.
fn key(world: &World, kind: &str) -> (String, String) {
    let file = world.base.join(kind).display().to_string();
    let made =
        world.on_host(&format!("ssh-keygen -q -t {kind} -N '' -f {file} && ssh-keygen -lf {file}"), "").ok();
    (file, made.out.split(' ').nth(1).unwrap().into())
}

fn publisher() -> World {
    let mut world = World::new();
    world.set("PATH", std::env::var("PATH").unwrap());
    world
}

#[test]
fn publish_install_update_and_roll_back() {
    let world = publisher();
    let registry = Registry::start(&world, false);
    let place = format!("oci://{}/ada/notes", registry.address);
    let publish =
        |version, asks| world.run(&format!("ext publish {place} {}", release(&world, version, asks)));
    world.run(&format!("ext install {place} --yes")).fails("no such repository");
    assert_has(publish("1.0.0", "kv = 'a'\npaths = 'b'").ok().err, "as 1.0.0 and latest");
    world.run(&format!("ext install {place} --yes")).ok();
    world.tool("notes_store", json!({ "op": "set", "a": "k", "b": "kept" })).ok();
    assert_has(world.run("ext update").ok().err, "notes is up to date");
    world.run("ext rollback notes").fails("no earlier version");

    publish("1.0.0", "").fails("raise `version`");
    publish("1.1.0", "kv = 'a'\nprofile = 'to greet you'").ok();
    for older in ["1.0.1", "2.0.0-beta"] {
        assert!(!publish(older, "").ok().err.contains("latest"));
    }
    assert_has(world.run("ext update").fails("--yes").err, "to greet you");
    assert_eq!(running(&world), "1.0.0");
    world.run("ext update notes --yes").ok();
    assert_eq!(running(&world), "1.1.0");

    world.run("ext revoke notes paths").ok();
    world.run("daemon stop").ok();
    world.run(&format!("ext install {place}:2.0.0-beta --name beta --yes")).ok();
    drop(registry);
    world.run("ext update notes --yes").fails("can't reach");
    assert_has(world.run("ext rollback notes").ok().err, "back at 1.0.0");
    assert_eq!(running(&world), "1.0.0");
    assert_has(world.run("ext list").out, "kv profile\n");
    world.tool("notes_store", json!({ "op": "get", "a": "k" })).gives("kept");
    world.run("ext rollback notes").ok();
    assert_eq!(running(&world), "1.1.0");
}

#[test]
fn oras_pulls_what_is_published_and_the_reverse() {
    let world = publisher();
    let registry = Registry::start(&world, false);
    let (file, place) = (release(&world, "1.0.0", ""), format!("{}/ada/notes", registry.address));
    world.run(&format!("ext publish oci://{place} {file} --key {}", key(&world, "ed25519").0)).ok();
    let oras = |line: &str| world.on_host(&format!("oras {line} --plain-http"), "").ok().out;
    oras(&format!("pull {place}:1.0.0"));
    assert!(fs::read(world.project.join("notes.wasm")).unwrap() == fs::read(&file).unwrap());
    let [manifest, config]: [Value; 2] = ["fetch", "fetch-config"]
        .map(|what| serde_json::from_str(&oras(&format!("manifest {what} {place}:latest"))).unwrap());
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(
        (&config["os"], &config["layerDigests"][0]),
        (&json!("wasip2"), &manifest["layers"][0]["digest"])
    );
    assert_eq!(config["component"]["exports"], json!(["cordon:ext/tools@0.1.1"]));

    oras(&format!("push {place}:text notes.wasm"));
    world.run(&format!("ext install oci://{place}:text --yes")).fails("not a Wasm artifact");
    oras(&format!("push {place}:theirs notes.wasm:application/wasm"));
    world.run(&format!("ext install oci://{place}:theirs --yes")).ok();
    assert_eq!(running(&world), "1.0.0");
}

#[test]
fn the_signer_is_pinned_and_a_change_stops_an_update() {
    let world = publisher();
    let registry = Registry::start(&world, false);
    let place = format!("oci://{}/notes", registry.address);
    let [first, second, third] = ["ed25519", "rsa", "ecdsa"].map(|kind| key(&world, kind));
    let publish = |version, flags: String| {
        world.run(&format!("ext publish {place} {} {flags}", release(&world, version, ""))).ok()
    };
    publish("1.0.0", format!("--key {}", first.0));
    world
        .run(&format!("ext install {place} --yes --signer {}", second.1))
        .fails(format!("signed by {}", first.1));
    assert_has(world.run(&format!("ext install {place} --yes")).ok().err, &first.1);

    for (version, flags, signer) in [
        ("2.0.0", format!("--key {}", second.0), &*second.1),
        ("3.0.0", format!("--key {}", third.0), &third.1),
        ("4.0.0", String::new(), "none"),
    ] {
        let before = running(&world);
        publish(version, flags);
        for line in ["ext update --yes", "ext update --yolo", &format!("ext install {place} --yes")] {
            world.run(line).fails(format!("pass --signer {signer}"));
        }
        assert_eq!(running(&world), before);
        world.run(&format!("ext update notes --yes --signer {signer}")).ok();
        assert_eq!(running(&world), version);
    }
}

#[test]
fn neither_a_rollback_nor_a_second_name_moves_the_pin() {
    let world = publisher();
    let registry = Registry::start(&world, false);
    let place = format!("oci://{}/notes", registry.address);
    let [own, other] = ["ed25519", "ecdsa"].map(|kind| key(&world, kind));
    let publish = |version, flags: String| {
        world.run(&format!("ext publish {place} {} {flags}", release(&world, version, "kv = 'a'")))
    };
    publish("1.0.0", String::new()).ok();
    world.run(&format!("ext install {place} --yes")).ok();
    world.run("ext revoke notes kv").ok();
    publish("2.0.0", format!("--key {}", own.0)).ok();
    publish("2.0.0", String::new()).fails("another build or signer");
    assert_has(world.run("ext update --yes").ok().err, "Updated notes, with: no grants");
    world.run("ext rollback notes").ok();

    publish("3.0.0", format!("--key {}", other.0)).ok();
    world.run(&format!("ext install {place} --yes --name second")).fails("pinned signer");
    world.run(&format!("ext install {place} --yes --name second --signer {}", other.1)).ok();
    for line in ["ext update notes --yes", &format!("ext install {place} --yes")] {
        world.run(line).fails(format!("the pinned signer is {}", own.1));
    }
}

#[test]
fn a_file_and_a_download_are_checked_against_the_signature_beside_them() {
    let mut world = publisher();
    let ((key, signer), file) = (key(&world, "ed25519"), release(&world, "1.0.0", ""));
    world.on_host(&format!("ssh-keygen -q -Y sign -n cordon-extension -f {key} {file}"), "").ok();
    let own = file.clone();
    let server = Server::secure(Some(&mut world), move |request| {
        response(
            200,
            "",
            fs::read(own.clone() + if request.target().ends_with(".sig") { ".sig" } else { "" }).unwrap(),
        )
    });
    for (name, source) in [("notes", file.clone()), ("other", format!("{}/notes.wasm", server.url))] {
        world
            .run(&format!("ext install {source} --yes --name {name} --digest sha256:{}", "0".repeat(64)))
            .fails("its digest is sha256:");
        assert_eq!(world.json(&format!("ext install {source} --yes --name {name}"))["signer"], *signer);
    }
    fs::copy(release(&world, "2.0.0", ""), &file).unwrap();
    assert_eq!(world.run("ext update --yes").err.matches("its signature doesn't match it").count(), 2);
    assert_eq!(running(&world), "1.0.0");
}

#[test]
fn a_damaged_or_broken_off_download_leaves_the_installed_version() {
    let world = publisher();
    let registry = Registry::start(&world, false);
    let place = format!("oci://{}/notes", registry.address);
    world.run(&format!("ext publish {place} {}", release(&world, "1.0.0", ""))).ok();
    world.run(&format!("ext install {place} --yes --limit component=1KiB")).fails("--limit component=");
    world.run(&format!("ext install {place} --yes")).ok();
    let new = release(&world, "2.0.0", "");
    world.run(&format!("ext publish {place} {new}")).ok();
    let blob = registry.blob(&world.on_host(&format!("sha256sum {new}"), "").out[..64]);
    let whole = fs::read(&blob).unwrap();
    for (content, cause) in [
        ([&whole[1..], &[0]].concat(), "damaged or was changed"),
        (whole[..1000].to_vec(), "broke off after 1000"),
    ] {
        fs::write(&blob, content).unwrap();
        world.run("ext update --yes").fails(cause);
        assert_eq!(running(&world), "1.0.0");
    }
    world.run("ext install oci://UPPER/Case --yes").fails("in lower case");
}

#[test]
fn a_private_registry_takes_dockers_login() {
    let mut world = publisher();
    let registry = Registry::start(&world, true);
    let (place, file) = (format!("oci://{}/notes", registry.address), release(&world, "1.0.0", ""));
    for line in [format!("ext publish {place} {file}"), format!("ext install {place} --yes")] {
        world.run(&line).fails(format!("docker login {}", registry.address));
    }
    world.write(
        "../.docker/config.json",
        &json!({ "auths": { &registry.address: { "auth": LOGIN } } }).to_string(),
    );
    world.run(&format!("ext publish {place} {file}")).ok();

    // The daemon is running already, and has no such helper on its PATH.
    let helper = world.write(
        "../bin/docker-credential-test",
        "#!/bin/sh\ncat >/dev/null\necho '{\"Username\": \"ada\", \"Secret\": \"made-up\"}'",
    );
    fs::set_permissions(&helper, fs::Permissions::from_mode(0o755)).unwrap();
    world.set("PATH", format!("{}:/usr/bin:/bin", helper.parent().unwrap().display()));
    world.write("../.docker/config.json", r#"{"credsStore": "test"}"#);
    world.run(&format!("ext install {place} --yes")).ok();
    assert!(!world.read(world.extensions_file()).contains("made-up"));
}

#[test]
fn sync_rebuilds_a_machine_by_digest_under_another_home() {
    let (old, new) = (publisher(), World::new());
    let registry = Registry::start(&old, false);
    let (place, (key, _)) = (format!("oci://{}/notes", registry.address), key(&old, "ed25519"));
    let publish = |version| {
        old.run(&format!(
            "ext publish {place} {} --key {key}",
            release(&old, version, "profile = 'declined'")
        ))
        .ok()
    };
    publish("1.0.0");
    old.run(&format!("ext install {place} --grant read:~/notes --grant secret:api --limit time=5s")).ok();
    for (name, world) in [("here", &old), ("here", &new), ("lost", &old)] {
        fs::copy(guest("echo"), world.user.join(format!("{name}.wasm"))).unwrap();
    }
    ["here", "lost"]
        .iter()
        .for_each(|name| drop(old.run(&format!("ext install ../{name}.wasm --name {name} --yes")).ok()));
    old.source("skills", &[("SKILL.md", &named("demo"))]);
    old.run(&format!("skill install {} --yes", old.commit("skills"))).ok();
    // Both sources move on.
    publish("2.0.0");
    old.source("skills", &[("SKILL.md", &(named("demo") + "Later."))]);
    old.commit("skills");

    let wishes = old.read(old.extensions_file());
    new.write(new.extensions_file(), &wishes);
    new.write("../notes/a.txt", "mine");
    let unasked = new.run("ext sync").fails("--yes").err;
    assert!(
        unasked.contains("read:~/notes") && !unasked.contains("declined") && new.installed_tools().is_empty()
    );
    let told = new.run("ext sync --yes").fails("its source ~/lost.wasm is not on this machine").err;
    assert_has(told, "cordon secret set api");
    assert_eq!((running(&new), new.read(new.extensions_file())), ("1.0.0".into(), wishes.clone()));
    new.tool("notes_file", json!({ "op": "read", "a": new.user.join("notes/a.txt") })).gives("mine");
    assert!(!new.read("../.config/cordon/skills/demo/SKILL.md").contains("Later"));

    new.write("../lost.wasm", "another file");
    new.run("ext sync --yes").fails("its digest is");
    fs::copy(guest("echo"), new.user.join("lost.wasm")).unwrap();
    new.write(new.extensions_file(), &wishes.replace("\"secret:api\"", "\"secret:api\", \"kv\""));
    new.tool("notes_store", json!({ "op": "get" })).fails("kv");
    new.run("ext sync --yes").ok();
    new.tool("notes_store", json!({ "op": "get" })).gives("(none)");
    assert_has(new.run("ext sync").ok().err, "All that extensions.json lists is installed");
    new.run("ext update notes --no-grants").ok();
    assert_eq!(running(&new), "2.0.0");
}
