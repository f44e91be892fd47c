//! The installed set, and `extensions.json`.

use std::fs;

use crate::support::*;

#[test]
fn disabling_hides_the_tools_until_they_are_enabled() {
    let world = World::with_probe("kv");
    world.run("ext disable probe").ok();
    assert_eq!(world.installed_tools(), [""; 0]);
    world.probe("act", "echo", "a", "").fails("cordon ext enable probe");
    assert_has(world.run("ext list").ok().out, "disabled");
    world.run("ext enable probe").ok();
    world.probe("store", "set", "k", "v").gives("done");
    assert_eq!(world.audited("change")[1..], ["disabled", "enabled"]);
}

#[test]
fn removing_takes_the_grants_and_the_data() {
    let world = World::with_probe("kv");
    world.probe("store", "set", "k", "v").ok();
    world.run("ext remove probe --keep-data").ok();
    world.install(&guest("probe"), "");
    world.probe("store", "get", "k", "").fails("not granted");
    world.run("ext grant probe kv").ok();
    world.probe("store", "get", "k", "").gives("v");

    world.run("ext remove probe").ok();
    assert_eq!(fs::read_dir(world.state().join("components")).unwrap().count(), 0);
    world.install(&guest("probe"), "kv");
    world.probe("store", "get", "k", "").gives("(none)");
}

#[test]
fn another_source_does_not_inherit_data() {
    let world = World::with_probe("kv");
    world.probe("store", "set", "k", "v").ok();
    world.run("ext remove probe --keep-data").ok();
    fs::copy(guest("probe"), world.project.join("probe.wasm")).unwrap();
    world.install("probe.wasm", "kv");
    world.probe("store", "get", "k", "").gives("(none)");
}

#[test]
fn mistakes_change_nothing() {
    let world = World::with_probe("kv");
    let before = world.read(world.extensions_file());
    world.run("ext grant prob kv").fails("did you mean `probe`");
    world.run("ext grant probe read:project write:~").fails("can't be granted");
    world.run("ext revoke probe kv read:project").fails("was not granted `read:project`; it has kv");
    world.run("ext limit probe time=2").misuses("needs a number and a unit");
    world.run("ext limit probe memroy=1MiB").misuses("did you mean `memory`");
    world.run("ext config probe label").misuses("needs an `=`");
    assert_eq!(world.read(world.extensions_file()), before);
    world.probe("store", "set", "k", "v").gives("done");
}

#[test]
fn the_home_holds_only_what_can_be_shared() {
    let world = World::new();
    fs::copy(guest("probe"), world.project.join("probe.wasm")).unwrap();
    world.install("probe.wasm", &format!("read:{}/notes", world.user.display()));
    world.run("ext config probe count=9").ok();
    world.run("ext limit probe time=2s memory=64MiB").ok();
    world.run("ext limit probe memory=default").ok();
    let wishes: Value = serde_json::from_str(&world.read(world.extensions_file())).unwrap();
    assert_eq!(
        wishes,
        json!({ "format": 1, "extensions": { "probe": {
        "source": "~/app/probe.wasm",
        "version": "0.1.0",
        "digest": world.json("ext inspect probe")["digest"],
        "enabled": true,
        "grants": ["read:~/notes"],
        "settings": { "count": 9 },
        "limits": { "time": "2s" },
    } } })
    );
    assert_eq!(fs::read_dir(world.extensions_file().parent().unwrap()).unwrap().count(), 1);
}

#[test]
fn editing_the_file_can_take_rights_away_and_never_adds_them() {
    let world = World::with_probe("kv");
    let original = world.read(world.extensions_file());
    world.write("a.txt", "a");
    world.write(world.extensions_file(), &original.replace("\"kv\"", "\"read:project\""));
    world.probe("store", "get", "k", "").fails("not granted");
    world.probe("file", "read", "a.txt", "").fails("not granted");
    assert_has(world.run("ext inspect probe").ok().out, "cordon ext grant probe read:project");

    world.write(world.extensions_file(), &original.replace("probe.wasm", "other.wasm"));
    assert_eq!(world.json("ext list")[0]["state"], "needs-consent");
    world.probe("act", "echo", "a", "").fails("there is no tool");
    world.run("ext grant probe kv").fails("cordon ext install");

    world.write(world.extensions_file(), &format!("\u{feff}{}", original.replace('\n', "\r\n")));
    world.probe("store", "get", "k", "").gives("(none)");
}

#[test]
fn a_file_from_another_machine_runs_nothing() {
    let (first, second) = (World::with_probe("kv"), World::new());
    second.write(second.extensions_file(), &first.read(first.extensions_file()));
    assert_eq!(second.installed_tools(), [""; 0]);
    second.install(&guest("probe"), "");
    second.probe("store", "get", "k", "").fails("not granted");
}

#[test]
fn a_broken_file_is_reported_and_left_alone() {
    let world = World::with_probe("");
    let original = world.read(world.extensions_file());
    for (broken, cause) in [
        (original.replace("\"enabled\": true,", "\"enabled\": true"), "at line 9"),
        (original.replace("enabled", "enabeld"), "unknown field `enabeld`"),
        (original.replace("\"format\": 1,", "\"format\": 3, \"later\": 1,"), "format 3"),
        (String::new(), "extensions.json"),
    ] {
        world.write(world.extensions_file(), &broken);
        world.probe("act", "echo", "a", "").gives("a");
        assert_has(world.run("ext list").ok().err, cause);
        world.run(&format!("ext install {} --yes", guest("echo"))).fails(cause);
        world.run("ext disable probe").fails(cause);
        assert_eq!(world.read(world.extensions_file()), broken);
    }
    world.write(world.extensions_file(), &original);
    world.probe("act", "echo", "a", "").gives("a");
}

#[test]
fn a_linked_file_stays_a_link() {
    let world = World::with_probe("");
    let real = world.user.join("dotfiles.json");
    fs::rename(world.extensions_file(), &real).unwrap();
    std::os::unix::fs::symlink(&real, world.extensions_file()).unwrap();
    world.run("ext grant probe kv").ok();
    assert!(world.extensions_file().is_symlink());
    assert_has(world.read(real), "\"kv\"");
}

#[test]
fn the_cache_is_used_and_mends_itself() {
    let world = World::new();
    world.install(&guest("echo"), "");
    let engine =
        fs::read_dir(world.user.join(".cache/cordon/compiled")).unwrap().next().unwrap().unwrap().path();
    let compiled = fs::read_dir(engine).unwrap().next().unwrap().unwrap().path();
    let after_restart = |damage: &dyn Fn()| {
        world.run("daemon stop").ok();
        damage();
        world.tool("echo_echo", json!({ "message": "a" }))
    };
    let made = || compiled.metadata().unwrap().modified().unwrap();
    let first = made();
    after_restart(&|| {}).gives("Echo: a");
    assert_eq!(made(), first);
    after_restart(&|| fs::write(&compiled, &fs::read(&compiled).unwrap()[..1000]).unwrap()).gives("Echo: a");
    after_restart(&|| fs::remove_dir_all(world.user.join(".cache")).unwrap()).gives("Echo: a");

    let component = fs::read_dir(world.state().join("components")).unwrap().next().unwrap().unwrap().path();
    after_restart(&|| [&compiled, &component].into_iter().for_each(|file| fs::write(file, "x").unwrap()))
        .fails("install it again");
    world.run(&format!("ext install {} --yes", guest("echo"))).ok();
    world.tool("echo_echo", json!({ "message": "a" })).gives("Echo: a");
}

#[test]
fn what_an_earlier_version_left_is_deleted_with_no_install() {
    let world = World::with_built_ins();
    let code = world.write(world.user.join(".cache/cordon/compiled/earlier/0.cwasm"), "");
    world.run("daemon start").ok();
    assert!(!code.exists());
    let component = world.write(world.state().join(format!("components/{}.wasm", "0".repeat(64))), "");
    world.run("daemon stop").ok();
    world.run("daemon start").ok();
    eventually("the component is deleted", || !component.exists());
}
