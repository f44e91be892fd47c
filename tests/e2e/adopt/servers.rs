//! Servers from all four assistants' settings, their tokens, and giving them back.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::support::servers::{NODE_SERVER, PYTHON_SERVER};
use crate::support::setup::ALL;
use crate::support::terminal::converse;
use crate::support::web::response;

#[test]
fn one_server_in_four_assistants_becomes_one_and_uninstall_gives_back_each_byte() {
    let mut world = World::bubblewrap().with_compiled_built_ins();
    world.set("NOTES_KEY", TOKEN);
    let api = Server::plain(|_| response(200, "", "noted"));
    let script = world.script("notes", &["run"]);
    let variables = |token: &str| json!({ "NOTES_API_TOKEN": token, "NOTES_URL": api.url });
    let entry = |token: &str| json!({ "command": "python3", "args": [script], "env": variables(token) });
    let boxed = json!({ "command": "docker", "args": ["run", "-i", "image"] });
    world.write_json(
        CLAUDE_STATE,
        json!({ "mcpServers": { "notes": entry(TOKEN), "boxed": boxed }, "last": 1 }),
    );
    world.write_json(PI, json!({ "mcpServers": { "my-notes": entry("$NOTES_KEY") } }));
    let local = json!({ "type": "local", "command": ["python3", script], "environment": variables("{env:NOTES_KEY}") });
    world.write(OPENCODE, &format!("{{\n  // mine\n  \"mcp\": {{ \"notes\": {local}, }},\n}}\n"));
    let table = format!(
        "command = 'python3'  # mine\nargs = ['{script}']\nenv = {{ NOTES_API_TOKEN = '{TOKEN}', NOTES_URL = '{}' }}",
        api.url
    );
    world.write(CODEX, &format!("[mcp_servers.notes]\n{table}\n\n[features]\napps = false\n"));
    let files = [CLAUDE_STATE, CODEX, OPENCODE, PI];
    let before = files.map(|file| world.read(file));

    let mut said = world.run(&format!("init {ALL}")).ok().err;
    assert_has(&said, "These run outside the sandbox: notes.");
    let connected = world.snapshot();
    assert_eq!(world.plan(), ["notes adoptable", "boxed stays"]);
    said += &world.run("adopt --dry-run").ok().out;
    assert_has(&said, format!("NOTES_API_TOKEN becomes a secret for {}", api.address));
    assert_has(&said, "it is started with docker, which starts a container of its own");
    said += &world.run("adopt").fails("accept the plan with --yes").err;
    assert_eq!(world.snapshot(), connected);

    said += &world.run("adopt --yes").ok().err;
    assert_eq!(world.installed_tools(), ["notes_run"]);
    let code = "import urllib.request as web; key = os.environ['NOTES_API_TOKEN']\n\
                web.urlopen(web.Request(os.environ['NOTES_URL'], headers={'X-Key': key})); text = key";
    assert_has(world.tool("notes_run", json!({ "code": code })).ok().out, "placeholder");
    assert_eq!(api.requests()[0].header("x-key"), Some(TOKEN));
    assert!(files.iter().all(|file| !world.read(file).contains(&script)));
    assert!(world.snapshot().values().all(|content| !content.contains(TOKEN)));
    let ledger = world.state().join("setup.json").metadata().unwrap();
    assert_eq!(ledger.permissions().mode() & 0o077, 0);
    assert_eq!(world.plan(), ["boxed stays"]);
    world.run("adopt notes --yes").ok();
    world.run("adopt boxed --yes").fails("starts a container of its own");
    world.run("adopt boxd --yes").fails("did you mean `boxed`");

    said += &world.run("uninstall --dry-run").ok().out;
    said += &world.run("audit").ok().out;
    said += &world.run("uninstall").ok().err;
    assert_eq!(files.map(|file| world.read(file)), before);
    assert!(!said.contains(TOKEN), "{said}");
}

#[test]
fn packages_are_installed_from_their_registries() {
    let world = World::bubblewrap().with_compiled_built_ins().with_registry();
    let package = json!({ "bin": { "demo-mcp": "./server.js" } });
    world.publish(
        "demo-mcp",
        "1.0.0",
        2021,
        json!({ "package": package, "files": { "server.js": NODE_SERVER } }),
    );
    let files = json!({ "demo_server.py": PYTHON_SERVER });
    world.publish(
        "py-demo",
        "1.0",
        2021,
        json!({ "scripts": { "py-demo": "demo_server:main" }, "files": files }),
    );
    let servers = json!({
        "js": { "command": "npx", "args": ["-y", "demo-mcp@latest", "--api-key", TOKEN] },
        "py": { "command": "uvx", "args": ["py-demo==1.0", "."] },
        "gone": { "command": "bunx", "args": ["none-such"] },
    });
    world.write_json(CLAUDE_STATE, json!({ "mcpServers": servers }));
    world.run("init --claude").ok();
    world.run("adopt --yes").fails("gone stays outside");
    world.tool("js_run", json!({ "code": "process.argv.at(-1)" })).gives(TOKEN);
    world.tool("py_run", json!({ "code": "text = sys.argv[1]" })).gives(world.project.to_str().unwrap());
    assert!(!world.read(world.extensions_file()).contains(TOKEN));
    assert_eq!(
        Vec::from_iter(world.settings(CLAUDE_STATE)["mcpServers"].as_object().unwrap().keys()),
        ["gone", "cordon"]
    );
}

#[test]
fn a_remote_servers_keys_become_secrets_and_no_secret_of_the_owners_is_touched() {
    let world = World::with_built_ins();
    let server = far();
    let mut entry = remote_entry(&server);
    entry["url"] = format!("{}/mcp?api_key=key-in-the-url", server.url).into();
    entry["headers"]["X-Toolsets"] = "issues".into();
    world.write_json(CLAUDE_STATE, json!({ "mcpServers": { "far": entry } }));
    world.run("init --claude").ok();
    world.run_with(&format!("secret set far --host {}", server.address), "another-account").ok();

    let (code, shown) = converse(world.command(&["adopt"]), &[("Which?", "far"), ("Install it", "y")]);
    assert_eq!(code, 0, "{shown}");
    world.tool("far_whoami", json!({})).ok();
    let request = server.requests().into_iter().rfind(|request| request.body.contains("tools/call")).unwrap();
    assert_eq!(
        (request.target(), request.header("authorization"), request.header("x-toolsets")),
        ("/mcp?api_key=key-in-the-url", Some(&*format!("Bearer {TOKEN}")), Some("issues"))
    );
    let stored = world.read(world.extensions_file()) + &shown;
    assert!(!stored.contains(TOKEN) && !stored.contains("key-in-the-url"), "{stored}");
    assert_eq!(world.json("secret list").as_array().unwrap().len(), 3);

    assert_has(world.run("ext remove far").ok().err, "is as it was before `cordon adopt`");
    assert_eq!(world.settings(CLAUDE_STATE)["mcpServers"]["far"], entry);
}

#[test]
fn an_original_stays_unless_the_confined_one_answers() {
    let world = World::bubblewrap().with_compiled_built_ins();
    let closed = Server::plain(|_| response(500, "", ""));
    let crash = world
        .write("../servers/crash/crash.py", "import os, sys; sys.exit('bad key ' + os.environ['PASSWORD'])");
    let servers = json!({ "far": remote_entry(&closed), "crash": { "command": "python3", "args": [crash], "env": { "PASSWORD": TOKEN } } });
    world.write_json(CLAUDE_STATE, json!({ "mcpServers": servers }));
    world.run("init --claude").ok();
    let before = world.read(CLAUDE_STATE);
    let ran = world.run("adopt --yes --json");
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(
        (ran.code, &report["items"][0]["status"], &report["items"][1]["status"]),
        (1, &json!("failed"), &json!("failed"))
    );
    assert_has(&ran.err, "bad key");
    assert!(!(ran.out + &ran.err).contains(TOKEN));
    assert_eq!(
        (world.read(CLAUDE_STATE), world.json("ext list"), world.json("secret list")),
        (before, json!([]), json!([]))
    );
}

#[test]
fn a_file_that_does_not_parse_is_named_and_never_written() {
    let world = World::with_built_ins();
    let server = far();
    world.run("init --claude --pi").ok();
    let mut state = world.settings(CLAUDE_STATE);
    state["mcpServers"]["far"] = remote_entry(&server);
    state["mcpServers"]["odd"] = json!({ "command": "x", "args": "not a list" });
    world.write_json(CLAUDE_STATE, state);
    let broken = format!("{{ \"mcpServers\": {{\n \"a\": \"{TOKEN}\" \"b\" }}");
    world.write(PI, &broken);
    world.write_json(OPENCODE, json!({ "mcp": { "other": { "type": "remote", "url": server.url } } }));
    let told = world.run("adopt --yes").fails("mcp.json").err;
    for part in ["line 2", "its `args` must be a list", "opencode is not connected", "Adopted far"] {
        assert_has(&told, part);
    }
    assert!(world.read(PI) == broken && !told.contains(TOKEN));
    assert!(world.settings(OPENCODE)["mcp"]["other"].is_object());
}

#[test]
fn what_the_user_wrote_since_is_kept_when_an_original_comes_back() {
    let world = World::with_built_ins();
    let servers = [far(), far()];
    let [a, b] = servers.each_ref().map(remote_entry);
    world.write_json(CLAUDE_STATE, json!({ "mcpServers": { "a": a, "b": b } }));
    world.run("init --claude").ok();
    world.run("adopt --yes").ok();
    let mut state = world.settings(CLAUDE_STATE);
    state["numStartups"] = 9.into();
    state["mcpServers"]["b"] = json!({ "command": "newer" });
    world.write_json(CLAUDE_STATE, state);
    let told = world.run("uninstall").ok().err;
    assert_eq!(
        world.settings(CLAUDE_STATE),
        json!({ "mcpServers": { "a": a, "b": { "command": "newer" } }, "numStartups": 9 })
    );
    let kept = told.split_once("what it was is kept as ~/").unwrap().1.lines().next().unwrap();
    assert_eq!(world.settings(&format!("../{kept}")), b);
}

#[test]
fn doctor_lists_all_that_runs_outside() {
    let world = World::with_built_ins();
    world.run(&format!("init {ALL}")).ok();
    let outside = || {
        let report: Value = serde_json::from_str(&world.run("doctor --json").out).unwrap();
        let checks =
            report["checks"].as_array().unwrap().iter().filter(|check| check["subject"] == "outside");
        checks.map(|check| format!("{} {}\n", check["message"], check["fix"])).collect::<String>()
    };
    assert_has(outside(), "no server, plugin, hook or skill's script runs outside");

    let mut settings = world.settings(CLAUDE);
    let command = format!("notify --token {TOKEN}");
    settings["hooks"]["Notification"] = json!([{ "hooks": [{ "type": "command", "command": command }] }]);
    world.write_json(CLAUDE, settings);
    world.write_json(
        PI,
        json!({ "mcpServers": { "on": { "command": "a" }, "asleep": { "command": "b", "enabled": false } } }),
    );
    world.write("../.config/opencode/plugins/mine.ts", "");
    world.write("../.pi/agent/settings.json", r#"{ "packages": ["npm:pi-tools"] }"#);
    for (path, text) in
        [("scripted/SKILL.md", "Run it."), ("scripted/run.py", "print()"), ("prose/SKILL.md", "Think.")]
    {
        world.write(format!("../.agents/skills/{path}"), text);
    }
    let outside = outside();
    for part in [
        "server `on`",
        "cordon adopt on",
        "hook `Notification: notify",
        "plugin `mine`",
        "`npm:pi-tools`",
        "skill `scripted`",
    ] {
        assert_has(&outside, part);
    }
    assert!(["asleep", "prose", "cordon.js", TOKEN].iter().all(|part| !outside.contains(part)), "{outside}");
}
