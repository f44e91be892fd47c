//! The `inference` tool. `tests/assistants` asks the real assistants.

use std::os::unix::fs::PermissionsExt;

use super::*;

fn ask(world: &World, prompt: &str) -> Ran {
    world.tool("inference", json!({ "prompt": prompt }))
}

#[test]
fn a_question_goes_to_the_configured_model_and_is_audited() {
    let model = model(|_, prompt| format!("You said {prompt}").into());
    let world = World::asking(&model, json!({ "inference": { "model": "tiny", "secret": "local" } }));
    ask(&world, "hi").fails(format!("cordon secret set local --host {}", model.address));
    world.run_with(&format!("secret set local --host {}", model.address), "made-up-key").ok();
    world
        .tool("inference", json!({ "prompt": "\"é\"\n$(x)", "systemPrompt": "Be brief" }))
        .gives("You said \"é\"\n$(x)");
    let [request] = model.requests().try_into().unwrap();
    assert_eq!(
        (request.target(), request.header("authorization")),
        ("/v1/chat/completions", Some("Bearer made-up-key"))
    );
    assert_eq!(question(&request).0, "Be brief");
    assert!(request.body.contains(r#""model":"tiny""#) && !request.body.contains("tools"));
    assert_eq!(world.audited("inference"), [format!("{} (tiny): ok", model.url)]);

    world
        .tool("inference", json!({ "prompt": "```{\"a\": [1]}```", "expectJson": true }))
        .gives(r#"{"a":[1]}"#);
    world.tool("inference", json!({ "prompt": "words", "expectJson": true })).fails("not the JSON");
    world
        .tool("inference", json!({ "prompt": "{\"a\": [1],\n \"b\": \"to\n```", "expectJson": true }))
        .fails("not the JSON");
    ask(&world, " ").fails("needs some text");
}

#[test]
fn the_daily_cap_outlasts_the_daemon() {
    let model = model(|_, _| "yes".into());
    let world = World::asking(&model, json!({ "inference": { "daily_cap": 4 } }));
    for _ in 0..2 {
        ask(&world, "hi").gives("yes");
        world.run("daemon stop").ok();
    }
    ask(&world, "hi").fails("raise inference.daily_cap");
    assert_has(world.run("memory stats").ok().out, "2 of 4");
    assert_eq!(model.requests().len(), 2);
}

#[test]
fn with_no_model_the_error_says_how_to_get_one() {
    let world = World::with_built_ins();
    ask(&world, "hi").fails("set inference.url in config.json");
    for (inference, cause) in [
        (json!({ "url": "localhost:11434" }), "must be like http://127.0.0.1:11434/v1"),
        (json!({ "provider": "claud" }), "inference.provider"),
        (json!({ "model": "tiny" }), "are for inference.url"),
    ] {
        world.configure(json!({ "inference": inference }));
        ask(&world, "hi").fails(cause);
    }
}

#[test]
fn a_model_that_hangs_is_given_up() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (world, url) = (World::with_built_ins(), format!("http://{}", silent.local_addr().unwrap()));
    world.configure(json!({ "inference": { "url": url, "timeout_seconds": 1, "retry_seconds": 0 } }));
    ask(&world, "hi").fails("it gave no answer in 1s; inference.timeout_seconds");
    world.converse("one", "Hello");
    assert_has(world.only_summary(), "plain: true");
    assert_eq!(world.audited("inference"), vec![format!("{url}: failed"); 4]);
}

#[test]
fn an_assistant_that_hangs_leaves_no_process_behind() {
    let mut world = World::with_built_ins();
    let program =
        world.write("bin/pi", "#!/bin/sh\nsleep 600 &\necho $$ $! > ~/new && mv ~/new ~/pids\nwait\n");
    std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    world.set("PATH", format!("{}/bin:/usr/bin:/bin", world.project.display()));
    let pids = world.user.join("pids");
    for (seconds, cause) in [(3, "no answer in 3s"), (600, "daemon")] {
        world.configure(json!({ "inference": { "provider": "pi", "timeout_seconds": seconds } }));
        let daemon = world.daemon();
        std::thread::scope(|scope| {
            scope.spawn(|| ask(&world, "hi").fails(cause));
            eventually("it has started", || pids.exists());
            (seconds == 600).then(|| kill(daemon));
        });
        for pid in world.read(&pids).split_whitespace() {
            eventually("it has ended", || !is_running(pid.parse().unwrap()));
        }
        std::fs::remove_file(&pids).unwrap();
    }
}

#[test]
fn a_conversation_goes_only_to_its_own_assistant_or_to_the_one_that_is_named() {
    let mut world = World::with_built_ins();
    for name in ["claude", "pi"] {
        let program =
            world.write(format!("bin/{name}"), &format!("#!/bin/sh\necho {name} >> ~/asked\nexit 1\n"));
        std::fs::set_permissions(program, PermissionsExt::from_mode(0o755)).unwrap();
    }
    world.set("PATH", format!("{}/bin:/usr/bin:/bin", world.project.display()));
    let asked_with = |provider: &str, act: &dyn Fn()| {
        let providers = json!({ "claude": { "enabled": true }, "pi": { "enabled": true } });
        world.configure(
            json!({ "providers": providers, "inference": { "provider": provider, "retry_seconds": 0 } }),
        );
        world.write("../asked", "");
        act();
        let mut asked: Vec<String> = world.read("../asked").lines().map(Into::into).collect();
        asked.dedup();
        asked.join(" ")
    };
    assert_eq!(asked_with("auto", &|| world.converse("one", "Hello")), "claude");
    assert_eq!(asked_with("pi", &|| world.converse("two", "Hello")), "pi");
    assert_eq!(asked_with("auto", &|| drop(ask(&world, "hi").fails("claude"))), "claude");

    // An agent's question may quote its conversation.
    let event = json!({ "type": "tool_call", "toolName": "inference", "input": {} });
    let call = json!({ "event": event, "ctx": { "sessionId": "s", "cwd": world.project } });
    world.run_with("hook pi", &call.to_string()).ok();
    assert_eq!(asked_with("auto", &|| drop(ask(&world, "hi").fails("pi"))), "pi");
}
