//! Servers that exit, hang, flood or never start.

use crate::support::mcp::{Mcp, text};
use crate::support::*;

#[track_caller]
fn assert_nothing_is_installed(world: &World) {
    assert_eq!(world.json("ext list"), json!([]));
    eventually("nothing is left of it", || world.server_folders().is_empty() && world.running_servers() == 0);
}

#[test]
fn one_that_cannot_start_is_not_installed() {
    let world = World::bubblewrap();
    for (start, causes) in [
        ("sys.exit('no database here')", &["exited with status 1", "no database here"][..]),
        (
            "print('Listening on port 3000', flush=True); time.sleep(99)",
            &["--limit start-time=6s", "Listening on port 3000"],
        ),
        ("os.close(1); time.sleep(99)", &["closed its output"]),
        ("while True: print('x' * 100000)", &["flooded its output"]),
        ("while True: print('x' * 100000, file=sys.stderr)", &["flooded its output"]),
        ("while True: sys.stdout.write('x' * 100000)", &["--limit result="]),
    ] {
        let source = world.server("demo", json!({ "start": start }));
        let limit = if start.contains("Listening") { "3s" } else { "80s" };
        let failed =
            world.run(&format!("ext install {source} --yes --limit start-time={limit}")).fails(causes[0]);
        causes.iter().for_each(|cause| assert_has(&failed.err, cause));
        assert_nothing_is_installed(&world);
    }
}

#[test]
fn one_that_needs_a_grant_to_start_says_which() {
    let world = World::bubblewrap();
    let settings = world.write(world.user.join("notes/settings.json"), "{}");
    let source = world.server("demo", json!({ "start": format!("open('{}')", settings.display()) }));
    world.run(&format!("ext install {source} --yes")).fails("allow it with: --grant read:");
    assert_nothing_is_installed(&world);
    assert_has(
        world.run(&format!("ext install {source} --yes --grant read:~/notes")).ok().err,
        "It has 1 tool",
    );
}

#[test]
fn one_that_lacks_a_value_lists_its_tools_once_it_has_it() {
    let world = World::bubblewrap();
    let source = world.server("demo", json!({ "start": "assert os.environ['TEAM'].startswith('T')" }));
    assert_has(
        world.run(&format!("ext install {source} --yes --grant env:TEAM")).ok().err,
        "cordon ext config demo env:TEAM=",
    );
    assert_eq!(world.installed_tools(), [""; 0]);
    world.run("ext config demo env:TEAM=T1").ok();
    world.code("text = os.environ['TEAM']").gives("T1");
}

#[test]
fn one_that_lacks_only_a_token_lists_its_tools_at_once() {
    let offer = json!({ "start": "os.environ['TOKEN']" });
    let world =
        World::bubblewrap().with_server(offer, "--grant secret:api=TOKEN --grant net:api.example.test");
    world.code("").fails("cordon secret set api --host api.example.test");
    world.run_with("secret set api --host api.example.test", "a real token").ok();
    world.code("text = 'real' in os.environ['TOKEN']").gives("False");
}

#[test]
fn a_call_that_hangs_fails_alone() {
    let world = World::bubblewrap().with_server(json!({}), "--grant write:project");
    world.run("ext limit demo time=6s").ok();
    let mut mcp = Mcp::connect(&world);
    let hanging = mcp.begin_code("wait_for('never')");
    std::thread::sleep(std::time::Duration::from_secs(3));
    let other = mcp.begin_code("wait_for('go'); text = 'finished'");
    assert_has(text(&mcp.reply(hanging)["result"]), "cordon ext limit demo time=12s");
    world.write("go", "");
    assert_eq!(text(&mcp.reply(other)["result"]), "finished");

    let failed = mcp.code("Path('half.txt').write_text('half'); wait_for('never')");
    assert_has(failed, "rolled back");
    assert!(!world.project.join("half.txt").exists());
}

#[test]
fn sizes_past_the_limits_are_refused_and_those_within_pass() {
    let world = World::bubblewrap().with_server(json!({}), "--limit result=3MiB --limit arguments=2MiB");
    let mut mcp = Mcp::connect(&world);
    assert_eq!(mcp.code(&format!("text = '{}' * 2", "x".repeat(1 << 20))).len(), 2 << 20);
    assert_has(mcp.code(&format!("text = '{}'", "x".repeat(3 << 20))), "past its arguments limit");
    assert_has(mcp.code("text = 'x' * (4 << 20)"), "cordon ext limit demo result=6MiB");
    assert_has(mcp.code("text = b'x' * (3 << 30); time.sleep(60)"), "past its memory limit");
    assert_eq!(mcp.code("text = 'well'"), "well");
}

#[test]
fn what_is_not_protocol_goes_to_the_log_without_its_passwords() {
    let world = World::bubblewrap()
        .with_server(json!({ "start": "print('Starting up')" }), "--env PASSWORD=hunter2hunter2");
    let noise = r#"print('{"level": "info"}'); print(os.environ['PASSWORD'], 'connected', flush=True); text = 'done'"#;
    world.code(noise).gives("done");
    let log = world.audited("log").join("\n");
    ["Starting up", r#"{"level": "info"}"#, "${PASSWORD} connected"]
        .iter()
        .for_each(|line| assert_has(&log, line));
    assert!(!log.contains("hunter2") && !world.read(world.extensions_file()).contains("hunter2"));
}

#[test]
fn a_source_that_cannot_be_used_names_its_cause() {
    let world = World::bubblewrap().with_registry();
    world.publish("library", "1.0.0", 2020, json!({ "package": {}, "files": {} }));
    world.write("broken.mcpb", "no archive");
    world
        .write("server.json", r#"{"name": "a/b", "packages": [{"registryType": "oci", "identifier": "b"}]}"#);
    world.write("settings.json", r#"{"mcpServers": {}}"#);
    containers::set_mode(&world.write("npx", "#!/bin/sh\n"), 0o755);
    for (source, cause) in [
        ("npm:nonesuch", "has no package `nonesuch`"),
        ("npm:library@2.0.0", "has no version"),
        ("npm:library", "has no program"),
        ("pypi:nonesuch", "has no package `nonesuch`"),
        ("pypi:nonesuch --runtime docker", ""),
        ("exec:nonesuch", "there is no program `nonesuch`"),
        ("exec:./npx", "cordon ext install npm:PACKAGE"),
        ("exec:true --runtime wasm", "only a Node.js server"),
        ("exec:true", "exited with status 0"),
        ("broken.mcpb", "not a whole .mcpb bundle"),
        ("missing.mcpb", "No such file"),
        ("server.json", r#"it has ["oci"]"#),
        ("settings.json", "a client's list of servers"),
        ("bundled:search --runtime wasm", "no MCP server"),
    ] {
        let ran = world.run(&format!("ext install --yes {source}"));
        if cause.is_empty() {
            ran.misuses("`wasm` or `container`")
        } else {
            drop(ran.fails(cause))
        }
        assert_nothing_is_installed(&world);
    }
}

#[test]
fn a_missing_runtime_is_named() {
    let mut world = World::bubblewrap();
    world.set("PATH", std::env::var("CORDON_CONTAINER_PATH").unwrap());
    world.run("ext install npm:a --yes").fails("install Node.js");
    world.run("ext install pypi:a --yes").fails("install uv");
}

#[test]
fn a_failure_that_no_refusal_explains_has_a_remedy() {
    let world = World::bubblewrap();
    let start = "sys.exit('the WEATHER_API_KEY environment variable is required') if 'WEATHER_API_KEY' not in os.environ else 0";
    let install = format!("ext install {} --yes", world.server("demo", json!({ "start": start })));
    world.run(&install).fails("--grant secret:demo=WEATHER_API_KEY");
    world.run_with("secret set demo --host api.example.com", "a token").ok();
    world.run(&format!("{install} --grant secret:demo=WEATHER_API_KEY")).ok();
    let write =
        "try: open('/cordon/server/data.json', 'w')\nexcept OSError as error: raise Exception(str(error))";
    world.code(write).fails("--env VARIABLE=/cordon/home/data");
}
