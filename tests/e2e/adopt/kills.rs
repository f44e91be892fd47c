//! An adoption that is killed leaves its server usable, and never with more approval than it had.

use std::process::Stdio;

use cordon_home::files::Stamp;

use super::*;

/// Kills `cordon adopt` as soon as its files have changed so many times. Gives false if it had ended by then.
fn kill_after(world: &World, changes: usize, daemon: Option<u32>) -> bool {
    let settings = [CLAUDE_STATE, CLAUDE, PI].map(|file| world.project.join(file));
    let watched = [&settings[..], &[world.extensions_file(), world.state().join("setup.json")]].concat();
    let stamps = || watched.iter().map(|file| Stamp::of(file)).collect::<Vec<_>>();
    let mut last = stamps();
    let mut seen = 0;
    let mut adopt =
        world.command(&["adopt", "--yes"]).stdin(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    while seen < changes {
        if adopt.try_wait().unwrap().is_some() {
            return false;
        }
        let now = stamps();
        seen += now.iter().zip(&last).filter(|(now, last)| now != last).count();
        last = now;
        std::thread::sleep(std::time::Duration::from_micros(100));
    }
    adopt.kill().unwrap();
    daemon.into_iter().for_each(kill);
    adopt.wait().unwrap();
    true
}

#[test]
fn a_kill_at_any_step_leaves_the_server_usable_and_the_next_run_finishes() {
    let world = World::with_built_ins();
    let server = far();
    let entry = remote_entry(&server);
    world.write_json(CLAUDE_STATE, json!({ "mcpServers": { "far": entry } }));
    world.write_json(CLAUDE, json!({ "permissions": { "allow": ["mcp__far"] } }));
    world.write_json(PI, json!({ "mcpServers": { "far": entry } }));
    let files = [CLAUDE_STATE, CLAUDE, PI];
    let untouched = files.map(|file| world.settings(file));
    world.run("init --claude --pi").ok();
    let connected = files.map(|file| world.settings(file));
    let originals = || [CLAUDE_STATE, PI].map(|file| world.settings(file)["mcpServers"]["far"] == entry);
    let is_confined = || {
        let called = world.tool("far_whoami", json!({})).code == 0;
        called
            && server.requests().last().unwrap().header("authorization") == Some(&format!("Bearer {TOKEN}"))
    };

    let mut kills = 0;
    while kill_after(&world, 1 + kills / 2, (kills % 2 == 1).then(|| world.daemon())) {
        kills += 1;
        assert!(originals() == [true; 2] || is_confined(), "after kill {kills}");
        world.run("adopt --yes").ok();
        assert!(originals() == [false; 2] && is_confined(), "after kill {kills}");
        assert_has(world.read(CLAUDE), "mcp__cordon__far_whoami");
        assert_eq!(
            [world.json("ext list"), world.json("secret list")].map(|all| all.as_array().unwrap().len()),
            [1, 1]
        );
        world.run("ext remove far").ok();
        world.run("secret remove far").ok();
        assert_eq!(files.map(|file| world.settings(file)), connected, "after kill {kills}");
    }
    println!("{kills} kills");
    assert!(kills >= 6, "{kills}");
    world.run("uninstall").ok();
    assert_eq!(files.map(|file| world.settings(file)), untouched);
}
