//! A full disk, and damaged files of Cordon's own.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::process::Command;

use crate::support::mcp::Mcp;
use crate::support::*;

fn overwrite(file: &Path, at: u64, length: usize) {
    fs::File::options().write(true).open(file).unwrap().write_all_at(&vec![0xa5; length], at).unwrap();
}

/// Stops the daemon, and leaves all of each database in its main file.
fn settle(world: &World) {
    world.run("daemon repair").gives("No database is damaged.");
}

#[test]
fn a_bad_page_costs_only_its_own_rows() {
    let world = World::with_probe("kv");
    let (mut mcp, value) = (Mcp::connect(&world), |key| format!("<{key}>").repeat(100));
    (0..100).for_each(|key| {
        drop(mcp.call("probe_store", json!({ "op": "set", "a": key.to_string(), "b": value(key) })))
    });
    drop(mcp);
    settle(&world);
    let database = world.state().join("cordon.db");
    let (bytes, wanted) = (fs::read(&database).unwrap(), value(50));
    let at = bytes.windows(wanted.len()).position(|own| own == wanted.as_bytes()).unwrap();
    overwrite(&database, at as u64 / 4096 * 4096, 4096);

    world.probe("store", "get", "50", "").fails("cordon daemon repair");
    let repaired = world.json("daemon repair")[0].take();
    assert_eq!(
        (&repaired["incomplete"], Path::new(repaired["copy"].as_str().unwrap()).exists()),
        (&json!(["kv"]), true)
    );
    assert!(world.probe("store", "keys", "", "").ok().out.split(' ').count() >= 85);
    for key in [0, 99] {
        world.probe("store", "get", key.to_string(), "").gives(&value(key));
    }
    settle(&world);
}

#[test]
fn a_database_that_does_not_open_is_named_with_the_remedy() {
    let world = World::with_probe("kv");
    for name in ["panes.db", "channels.db", "cordon.db"] {
        settle(&world);
        overwrite(&world.state().join(name), 0, 200);
        assert_has(world.run("ext list").fails("cordon daemon repair").err, name);
        assert_has(world.run("doctor").out, "cordon daemon repair");
        assert_has(world.run("daemon repair").ok().out, name);
        world.run("ext list").ok();
    }
    world.run("ext sync --yes").ok();
    world.probe("store", "count", "n", "").gives("1");
}

#[test]
fn a_damaged_cache_mends_itself() {
    fn damage_all(folder: &Path, damage: fn(&Path, u64)) {
        for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                damage_all(&path, damage)
            } else {
                damage(&path, path.metadata().unwrap().len())
            }
        }
    }
    let world = World::new();
    world.install(&guest("echo"), "");
    let damages: [fn(&Path, u64); 3] = [
        |file, _| overwrite(file, 0, 4096),
        |file, length| overwrite(file, length / 8, length as usize / 2),
        |file, length| fs::File::options().write(true).open(file).unwrap().set_len(length / 2).unwrap(),
    ];
    for damage in damages {
        world.run("daemon stop").ok();
        damage_all(&world.user.join(".cache/cordon"), damage);
        world.tool("echo_echo", json!({ "message": "hi" })).gives("Echo: hi");
    }
}

/// The user's folder is a small file system of its own, which only this script sees.
const FILLING: &str = r#"
cd; exec 2>&1; trap '"$0" daemon stop' EXIT
store() { printf '{"op": "%s", "a": "%s", "b": "x", "n": 300000}' "$1" "$2" | "$0" tool probe_store; }
"$0" ext install "$1/probe.wasm" --grant kv >/dev/null 2>&1 && store set before || exit
cat /dev/zero >filler 2>/dev/null
echo ==write; store fill large
echo ==install; "$0" ext install "$1/echo.wasm" --yes
echo ==change; "$0" ext revoke probe kv
echo ==read; store get before
echo ==restart; "$0" daemon stop; store get before
rm filler
echo ==after; store fill large; store keys ''; "$0" ext install "$1/echo.wasm" --yes >/dev/null 2>&1 && "$0" daemon repair
"#;

#[test]
fn a_full_disk_gives_clear_errors_and_loses_nothing() {
    let world = World::with_backend("bubblewrap");
    let mut shell = Command::new("bwrap");
    shell
        .env_clear()
        .envs(world.env.clone())
        .args(["--dev-bind", "/", "/", "--size", "40000000", "--tmpfs"])
        .arg(&world.user);
    shell
        .args(["--chdir", "/", "sh", "-c", FILLING])
        .arg(&world.program)
        .arg(Path::new(&guest("echo")).parent().unwrap());
    let printed = Ran::of(shell, "").ok().out;
    let part = |name| printed.split("==").find_map(|part| part.strip_prefix(name)).unwrap();
    for name in ["write", "install", "change"] {
        assert_has(part(name), "free some space");
    }
    for name in ["read", "restart"] {
        assert!(part(name).ends_with("\nx\n"), "{printed}");
    }
    assert_has(part("after"), "before large\nNo database is damaged.");
}
