//! A server is offered only where it was, and a project's files are not the user's to change.

use super::*;

#[test]
fn a_server_keeps_its_projects() {
    let mut world = World::with_built_ins();
    let servers = [far(), far()];
    let [local, usual] = servers.each_ref().map(remote_entry);
    let path =
        |name: &str| world.write(format!("../{name}/README"), "").parent().unwrap().canonicalize().unwrap();
    let [app, api, quiet] = ["app", "api", "quiet"].map(|name| path(name).display().to_string());
    let projects = json!({
        app: { "mcpServers": { "far": local } },
        api: { "mcpServers": { "far": local } },
        quiet: { "disabledMcpServers": ["far"] },
    });
    world.write_json(CLAUDE_STATE, json!({ "mcpServers": { "far": usual }, "projects": projects }));
    let before = world.read(CLAUDE_STATE);
    world.run("init --claude").ok();
    world.run("adopt --yes").ok();
    let offered = ["app", "api", "quiet", "other"].map(|folder| world.tools_in(folder).join(" "));
    assert_eq!(offered, ["far_api_whoami", "far_api_whoami", "", "far_whoami"]);
    assert!(!world.read(CLAUDE_STATE).contains(TOKEN));
    world.run("uninstall").ok();
    assert_eq!(world.read(CLAUDE_STATE), before);
}

#[test]
fn a_projects_list_is_not_rewritten_and_only_what_was_approved_moves_unasked() {
    let mut world = World::with_built_ins();
    let servers = [far(), far(), far(), far()];
    let [agreed, unseen, refused, team] =
        servers.each_ref().map(|server| json!({ "type": "http", "url": server.url }));
    world.write_json(
        ".mcp.json",
        json!({ "mcpServers": { "agreed": agreed, "unseen": unseen, "refused": refused } }),
    );
    // A project can't approve its own servers.
    world.write_json(".claude/settings.json", json!({ "enableAllProjectMcpServers": true }));
    world.write(".codex/config.toml", &format!("[mcp_servers.team]\nurl = {}\n", team["url"]));
    ["init", "add .", "commit -m first"].iter().for_each(|line| world.git(line));
    let choices = json!({ "enabledMcpjsonServers": ["agreed"], "disabledMcpjsonServers": ["refused"] });
    world.write_json(".claude/settings.local.json", choices);
    world.write(CODEX, &format!("[projects.'{}']\ntrust_level = 'trusted'\n", world.project.display()));
    let shared = [".mcp.json", ".claude/settings.json", ".codex/config.toml"];
    let before = shared.map(|file| world.read(file));
    world.run("init --claude --codex").ok();

    assert_eq!(world.plan(), ["agreed adoptable", "unseen on-request", "team stays"]);
    assert_has(world.run("adopt --yes").ok().err, "git tracks ~/app/.codex/config.toml");
    assert_eq!((world.installed_tools(), world.tools_in("other")), (vec!["agreed_whoami".into()], vec![]));
    assert!(servers[1..].iter().all(|server| server.requests().is_empty()));
    world.run("adopt unseen --yes").ok();
    let state = world.settings(CLAUDE_STATE);
    assert_eq!(
        state["projects"][world.project.to_str().unwrap()]["disabledMcpServers"],
        json!(["agreed", "unseen"])
    );
    assert_eq!((world.plan(), shared.map(|file| world.read(file))), (vec!["team stays".into()], before));
    world.run("uninstall").ok();
    assert!(!world.has(CLAUDE_STATE));
}

#[test]
fn the_name_of_the_users_server_never_picks_one_that_came_with_a_project() {
    let world = World::with_built_ins();
    let server = far();
    world.write_json(CLAUDE_STATE, json!({ "mcpServers": { "far": { "command": "docker" } } }));
    world.write_json(".mcp.json", json!({ "mcpServers": { "far": remote_entry(&server) } }));
    world.run("init --claude").ok();
    assert_eq!(world.plan(), ["far-app on-request", "far stays"]);
    world.run("adopt far --yes").fails("started with docker");
    assert!(server.requests().is_empty());
}
