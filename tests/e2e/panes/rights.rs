//! What an agent may do, and who is said to have done it.

use super::*;

fn titles(found: &Value) -> Vec<&str> {
    found["panes"].as_array().unwrap().iter().map(|pane| pane["title"].as_str().unwrap()).collect()
}

fn agent_sends(world: &World, target: &Value, text: &str, enter: bool) -> (Value, Value) {
    let prepared = world.as_agent("prepare", json!({ "intent": send(target, text, enter) }));
    (world.as_agent("execute", prepared.clone()), prepared)
}

#[test]
fn an_agent_reaches_only_the_servers_that_the_owner_added() {
    let world = World::with_built_ins().with_terminals();
    let target = world.pane("usual", "cat");
    let resume = json!({ "resume": { "server": target["serverScope"], "cursor": 0 }, "waitMs": 1 });
    let attempts = || {
        let calls = [
            ("prepare", json!({ "intent": read(&target) })),
            ("interactions", resume.clone()),
            ("wait", json!({ "target": target, "quietMs": 1 })),
        ];
        calls.map(|(tool, arguments)| world.as_agent(tool, arguments)["error"].clone())
    };
    assert_eq!(titles(&world.as_agent("panes", json!({}))), [""; 0]);
    assert_eq!(attempts(), ["invalid-target"; 3]);
    let mut api = Api::of(&world);
    let owners = api.reserve(&read(&target));
    api.headers = vec![format!("authorization: Bearer {}", world.run("token --project .").ok().out.trim())];
    assert_eq!(api.post("servers", json!({})), refused(401, "owner-required"));
    assert_eq!(api.post("open", json!({})), refused(401, "owner-required"));

    world.run("automation servers add nothing.sock").fails("no tmux server of yours listens");
    world.run("automation servers add").ok();
    world.run("daemon stop").ok();
    assert_eq!(titles(&world.as_agent("panes", json!({}))), ["usual"]);
    assert_eq!(attempts(), [const { Value::Null }; 3]);
    let listed = &world.json("automation servers list")[0];
    assert_eq!(
        (&listed["added"], &listed["observation"], &listed["nativeObservation"]),
        (&json!(true), &json!("stock-hooks"), &json!("unavailable"))
    );
    api.connection = web::Connection::to(&world);
    assert_eq!(api.post("execute", owners), refused(409, "operation-unavailable"));

    let prepared = world.as_agent("prepare", json!({ "intent": send(&target, "late", true) }));
    world.run("automation servers remove").ok();
    assert!(!world.tmux(&["show-hooks", "-g"]).contains("CORDON"));
    assert_eq!(world.as_agent("execute", prepared)["error"], "invalid-target");
    assert_eq!(attempts(), ["invalid-target"; 3]);
    world.run("automation servers remove").fails("was not added");
}

#[test]
fn what_an_agent_types_into_a_host_pane_passes_the_guard() {
    let world = World::with_built_ins().with_terminals();
    let rules = "bash:\n  blocked: [{ pattern: touch DENYME, reason: Test denial }]\n  confirm: [{ pattern: touch ASKME, reason: Test question }]";
    world.write("../.config/cordon/customizations/security/patterns.yaml", rules);
    let (shell, chat) = (world.pane("shell", BASH), world.pane("chat", "exec cat"));
    world.run("automation servers add").ok();
    let recovery = |(failure, _): &(Value, Value)| {
        failure["recovery"].as_str().unwrap_or_else(|| panic!("{failure}")).to_owned()
    };

    let (allowed, _) = agent_sends(&world, &shell, "touch allowed; (exit 4)", true);
    assert_eq!(world.as_agent("wait", json!({ "handle": allowed["handle"] }))["exitStatus"], 4);
    for (target, text) in
        [(&shell, "touch DENYME"), (&shell, "touch DEx\x7fNYME\r"), (&chat, "!touch DENYME")]
    {
        assert_has(recovery(&agent_sends(&world, target, text, true)), "test-denial");
    }
    assert_eq!(agent_sends(&world, &chat, "please don't (ever) guess", true).0["result"]["submitted"], true);
    agent_sends(&world, &shell, "touch DE", false);
    assert_has(recovery(&agent_sends(&world, &shell, "NYME", true)), "test-denial");
    agent_sends(&world, &shell, "\x15", false);
    assert_has(recovery(&agent_sends(&world, &shell, "touch xx\x17DENYME", true)), "keys edit");
    // What a person has typed counts, and a key that another program took doesn't.
    world.tmux(&["send-keys", "-t", "shell:", "touch DENYME"]);
    eventually("it shows", || world.screen("shell").ends_with("DENYME"));
    assert_has(recovery(&agent_sends(&world, &shell, "\r", false)), "test-denial");
    let cleared = agent_sends(&world, &shell, "\x15read -rsn1; echo taken-$((1+1))", true);
    assert_eq!(cleared.0["result"]["submitted"], true, "{cleared:?}");
    agent_sends(&world, &shell, "q", false);
    world.run("wait output shell --since screen --match taken-2").ok();
    assert_has(recovery(&agent_sends(&world, &shell, "touch DENYME", true)), "test-denial");
    agent_sends(&world, &shell, "touch DE\\", true);
    assert_has(recovery(&agent_sends(&world, &shell, "NYME", true)), "test-denial");
    agent_sends(&world, &shell, "\x03", false);
    eventually("the prompt is back", || world.screen("shell").ends_with("\n$"));

    let held = agent_sends(&world, &shell, "touch ASKME; echo once >> count", true);
    assert_eq!((&held.0["error"], &held.0["handle"]), (&json!("operation-unavailable"), &held.1["handle"]));
    let id = recovery(&held).split("cordon approve ").nth(1).unwrap()[..10].to_owned();
    world.run(&format!("approve {id}")).ok();
    (0..2).for_each(|_| assert_eq!(world.as_agent("execute", held.1.clone())["result"]["submitted"], true));
    world.as_agent("wait", json!({ "handle": held.1["handle"] }));
    assert_has(
        recovery(&agent_sends(&world, &shell, "touch ASKME; echo once >> count", true)),
        "cordon approve",
    );

    world.run("send shell --wait -- ls -1").gives("ASKME\nallowed\ncount");
    assert_eq!(world.read("count"), "once\n");
    world.run("send shell --wait touch DENYME").ok();
}

#[test]
fn a_source_needs_its_own_pane_or_credential() {
    let mut world = World::with_built_ins().with_terminals();
    let [own, target] = ["own", "target"].map(|name| world.pane(name, "exec cat"));
    let credential =
        |pane: &str| world.tmux(&["show-options", "-pv", "-t", pane, "@cordon_source_credential_v1"]);
    let from = |source: &Value| json!({ "version": 1, "intent": { "kind": "read", "target": target, "source": source } });
    let mut api = Api::of(&world);
    api.headers.push(format!("x-cordon-pane-source-credential: {}", credential("%0")));
    assert_eq!((api.get("panes").1["source"].clone(), api.post("reserve", from(&own)).0), (own.clone(), 201));
    assert_eq!(api.post("reserve", from(&target)), refused(409, "invalid-source"));
    api.headers[1] = format!("x-tmux-ide-pane-source-credential: {}", "A".repeat(43));
    assert_eq!(api.get("panes"), refused(409, "invalid-source"));
    // Over the port, saying where one is counts for nothing.
    let tmux = format!(
        "{},{},0",
        world.default_socket().display(),
        world.tmux(&["display-message", "-p", "#{pid}"])
    );
    api.headers.splice(1.., ["cordon-pane: %0".into(), format!("cordon-paths: TMUX={tmux}")]);
    assert_eq!(api.post("reserve", from(&own)), refused(409, "invalid-source"));

    let stale = credential("%0");
    world.set("TMUX", tmux);
    world.set("TMUX_PANE", "%0");
    world.run("automation servers add").ok();
    let unnamed = json!({ "kind": "read", "target": target });
    assert_eq!(world.automate("reserve", &unnamed)["intent"]["source"], own);
    assert_eq!(world.automate("reserve", &read(&target))["intent"]["source"], Value::Null);
    let prepared = mcp::text(&mcp::Mcp::connect(&world).call("tmux_prepare", json!({ "intent": unnamed })));
    assert_eq!(serde_json::from_str::<Value>(&prepared).unwrap()["intent"]["source"], own);

    world.tmux(&["respawn-pane", "-k", "-t", "%0", "cat"]);
    assert_eq!(world.automate("reserve", &from(&own)["intent"])["code"], "invalid-source");
    api.headers.splice(1.., [format!("x-cordon-pane-source-credential: {stale}")]);
    assert_eq!(api.get("panes"), refused(409, "invalid-source"));
}
