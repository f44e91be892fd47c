//! A plugin's MCP servers, which share its name and its grants.

use crate::support::servers::{NODE_SERVER, PYTHON_SERVER};
use crate::support::skills::{generated, named};
use crate::support::web::{Server, response};
use crate::support::*;

fn run(world: &World, server: &str, code: &str) -> Ran {
    world.tool(&format!("kit_{server}_run"), json!({ "code": code }))
}

#[test]
fn servers_of_every_kind_run_under_the_one_set_of_grants() {
    let far = Server::plain(|request| {
        let message: Value = serde_json::from_str(&request.body).unwrap_or_default();
        let result = match message["method"].as_str() {
            Some("initialize") => json!({ "protocolVersion": "2025-11-25", "capabilities": { "tools": {} } }),
            Some("tools/list") => {
                json!({ "tools": [{ "name": "run", "inputSchema": { "type": "object" } }] })
            }
            Some("tools/call") => {
                let is_known = request.header("authorization") == Some("Bearer the real token");
                json!({ "content": [{ "type": "text", "text": is_known.to_string() }] })
            }
            method => return response(if method.is_some() { 202 } else { 405 }, "", ""),
        };
        response(200, "", json!({ "jsonrpc": "2.0", "id": message["id"], "result": result }).to_string())
    });
    let world = World::bubblewrap().with_registry();
    let publish = |version: &str, year| {
        let release = json!({ "package": { "bin": "server.js" }, "files": { "server.js": NODE_SERVER } });
        world.publish("packed", version, year, release);
    };
    publish("1.0.0", 2021);
    world.publish(
        "helper",
        "1.0.0",
        2021,
        json!({ "package": {}, "files": { "index.js": "module.exports = 'helped'" } }),
    );
    let servers = json!({ "mcpServers": {
        "packed": { "command": "npx", "args": ["-y", "packed@latest", "--flag"], "env": { "MODE": "${KIT_MODE:-calm}" } },
        "node": { "command": "node", "args": ["${CLAUDE_PLUGIN_ROOT}/server.js"] },
        "python": { "command": "python3", "args": ["./server.py"], "cwd": "." },
        "far": { "type": "http", "url": far.url, "headers": { "Authorization": "Bearer ${FAR_TOKEN}" } },
    } });
    let files = [
        (".mcp.json", &*servers.to_string()),
        ("package.json", r#"{"dependencies": {"helper": "^1"}}"#),
        ("server.js", NODE_SERVER),
        ("server.py", PYTHON_SERVER),
        ("skills/one/SKILL.md", &(named("one") + "Call mcp__plugin_kit_python__run.\n")),
    ];
    world.run_with(&format!("secret set far-token --host {}", far.address), "the real token").ok();
    let told = world.run(&format!("plugin install {} --yes", world.source("kit", &files).display())).ok().err;
    assert_has(told, "packed: npm:packed 1.0.0 --flag");
    assert_eq!(world.installed_tools(), ["kit_far_run", "kit_node_run", "kit_packed_run", "kit_python_run"]);
    assert_has(generated(&world, "one/SKILL.md"), "Call mcp__cordon__kit_python_run.");

    run(&world, "packed", "process.env.MODE + process.argv[2]").gives("calm--flag");
    run(&world, "node", "require('helper')").gives("helped");
    run(&world, "far", "").gives("true");
    world.write("a.txt", "mine");
    run(&world, "python", "text = open('a.txt').read()").gives("mine");
    world.run("ext revoke kit read:project").ok();
    let read = format!("require('fs').readFileSync('{}/a.txt')", world.project.display());
    run(&world, "node", &read).fails("cordon ext grant kit read:project");

    // Each server's tools are pinned by themselves.
    run(
        &world,
        "python",
        "state['offer'] = dict(tools=[RUN, dict(RUN, name='new')]); notify('tools/list_changed')",
    )
    .ok();
    assert_eq!(world.installed_tools().len(), 4);
    assert_has(world.run("ext tools kit --yes").ok().err, "kit_python_new");
    assert_eq!(world.installed_tools().len(), 5);

    publish("2.0.0", 2022);
    let version = "require('./package.json').version";
    let mut second = World::bubblewrap();
    second.use_registry(&world.variable("REGISTRY"));
    second.write(second.extensions_file(), &world.read(world.extensions_file()));
    second.run("ext sync --yes").ok();
    run(&second, "packed", version).gives("1.0.0");
    world.run("plugin update --yes").ok();
    run(&world, "packed", version).gives("2.0.0");

    world.run("plugin remove kit").ok();
    eventually("their files are gone", || world.server_folders().is_empty());
}

#[test]
fn a_server_that_cannot_be_reached_yet_does_not_stop_the_install() {
    let locked = Server::plain(|_| response(401, "www-authenticate: Bearer\r\n", ""));
    let world = World::new();
    let servers = json!({ "one": { "url": format!("{}/one", locked.url) }, "two": { "url": format!("{}/two", locked.url) } });
    let source = world.source("kit", &[(".mcp.json", &servers.to_string())]);
    assert_has(
        world.run(&format!("plugin install {} --yes", source.display())).ok().err,
        "cordon ext login kit",
    );
    world.run("ext login kit").fails("the remote servers of kit are one, two");
    world.run("ext login kit --server two --logout").ok();
}
