//! Installing script hooks, and what comes of their answers.

use super::*;

fn prints(json: Value) -> String {
    format!("echo '{json}'")
}

#[test]
fn an_install_shows_each_hook_and_names_what_is_left_out() {
    let world = World::bubblewrap();
    let hooks = json!({
        "Stop": [group("", "echo stopping >&2; exit 2")],
        "Notification": [group("", "notify-send hi")],
        "PreToolUse": [group("Bash", "sh $CLAUDE_PLUGIN_ROOT/check.sh"), group("(", "never")],
    });
    let check = "cat \"$(jq -r .transcript_path)\"\necho 'export A=1' >> \"$CLAUDE_ENV_FILE\"\n";
    let screen = world.install_hooks(hooks, &[("check.sh", check)], "").err;
    for line in [
        "echo stopping >&2; exit 2",
        "hook:turn.end",
        "hook:tool.before",
        "check.sh uses `transcript_path`",
        "hooks/hooks.json:14: its Notification hooks are left out",
        "hooks/hooks.json:36: a PreToolUse hook is left out",
        "check.sh:2: what a hook writes to CLAUDE_ENV_FILE is left out",
    ] {
        assert_has(&screen, line);
    }
    assert_eq!(world.json("ext inspect kit")["notes"], json!([]));
    assert_eq!(printed(&world, "claude", "Stop", json!({}))["decision"], "block");
    world.run("ext revoke kit hook:turn.end").ok();
    assert_has(world.run("ext inspect kit").ok().out, "cordon ext grant kit hook:turn.end");
    assert_eq!(printed(&world, "claude", "Stop", json!({})), Value::Null);
}

#[test]
fn exit_codes_and_json_answers_act_as_in_claude_code() {
    let world = World::bubblewrap();
    let ask =
        json!({ "hookSpecificOutput": { "permissionDecision": "ask", "permissionDecisionReason": "Sure?" } });
    let only_if = |rule: &str, command: &str| json!({ "hooks": [{ "type": "command", "command": command, "if": rule }] });
    let hooks = json!({
        "SessionStart": [group("startup|clear", "echo Use kit:plan first.")],
        "UserPromptSubmit": [group("", "! grep -q sk-test || { echo It has a key. >&2; exit 2; }")],
        "PreToolUse": [
            only_if("Bash(make deploy:*)", "echo No deploys. >&2; exit 2"),
            only_if("Bash(make clean)", &prints(ask)),
            only_if("Bash(make warn)", &prints(json!({ "systemMessage": "Careful.\u{1b}[2J" }))),
            only_if("Bash(make halt)", &prints(json!({ "continue": false, "stopReason": "Enough." }))),
            only_if("Bash(make fail)", "echo It broke. >&2; exit 1"),
        ],
        "PostToolUse": [group("^(?!Bash)", &prints(json!({ "decision": "block", "reason": "Lint it." })))],
        "Stop": [group("", &prints(json!({ "decision": "block", "reason": "One.\nTwo.", "systemMessage": "Again" })))],
    });
    world.install_hooks(hooks, &[("commands/plan.md", "Plan it.")], "");
    let plan = world.json("ext inspect kit")["plugin"]["members"][0]["name"].take();
    let at_start = |source: &str| unquoted(&context(&world, "SessionStart", json!({ "source": source })));
    assert_eq!(
        (at_start("startup"), at_start("resume")),
        (format!("Use {} first.", plan.as_str().unwrap()), "".into())
    );

    let prompt = |text: &str| printed(&world, "codex", "UserPromptSubmit", json!({ "prompt": text }));
    assert_eq!(prompt("Hello"), Value::Null);
    assert_has(prompt("sk-test")["reason"].as_str().unwrap(), "by the rule kit: It has a key.");

    let call = |command: &str| printed(&world, "claude", "PreToolUse", shell(command));
    assert_eq!(call("make"), Value::Null);
    let (decision, reason) = before(&world, "claude", shell("cd a && make deploy now"));
    assert_eq!(decision, "deny");
    assert_has(reason, "No deploys.");
    assert_eq!(before(&world, "claude", shell("make clean")).0, "ask");
    assert_has(before(&world, "codex", shell("make clean")).1, "cordon approve");
    assert_eq!(call("make warn"), json!({ "systemMessage": "kit: Careful." }));
    assert_eq!(
        (&call("make halt")["continue"], &call("make halt")["stopReason"]),
        (&json!(false), &json!("kit: Enough."))
    );
    assert_eq!(
        call("make fail"),
        json!({ "systemMessage": "kit: its PreToolUse hook exited with 1: It broke." })
    );
    assert_eq!(call("make fail"), Value::Null);

    assert_eq!(context(&world, "PostToolUse", shell("ls")), "");
    let edit = json!({ "tool_name": "Edit", "tool_input": { "file_path": "a" } });
    assert_eq!(unquoted(&context(&world, "PostToolUse", edit)), "Lint it.");
    let stop = printed(&world, "claude", "Stop", json!({}));
    assert_eq!(
        (unquoted(stop["reason"].as_str().unwrap()).as_str(), notice(&stop)),
        ("One.\nTwo.", "kit: Again")
    );
}

#[test]
fn a_hook_has_its_own_time_and_one_that_passes_it_is_rolled_back() {
    let world = World::bubblewrap();
    let handler = |rule: &str, command: &str, more: Value| {
        let mut handler = json!({ "type": "command", "command": command, "if": rule });
        handler.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        json!({ "hooks": [handler] })
    };
    let hooks = json!({
        "PreToolUse": [
            handler("Bash(slow)", "echo half > kept; sleep 600", json!({ "timeout": 1 })),
            handler("Bash(strict)", "exit 1", json!({ "onFailure": "block" })),
            handler("Bash(loud)", "yes", json!({})),
        ],
        // This is longer than the hook command waits for a silent daemon.
        "Stop": [group("", "sleep 11; echo Tests fail. >&2; exit 2")],
    });
    world.write("kept", "whole");
    world.install_hooks(hooks, &[], "--grant write:project");
    let slow = printed(&world, "claude", "PreToolUse", shell("slow"));
    assert_has(notice(&slow), "passed its own timeout of 1s");
    assert_eq!((&slow["hookSpecificOutput"], world.read("kept").as_str()), (&Value::Null, "whole"));
    assert_eq!(before(&world, "claude", shell("strict")).0, "deny");
    assert_has(notice(&printed(&world, "claude", "PreToolUse", shell("loud"))), "result");
    assert_eq!(printed(&world, "claude", "Stop", json!({}))["decision"], "block");
    world.run("ext limit kit hook-time=200ms").ok();
    assert_has(notice(&printed(&world, "claude", "Stop", json!({}))), "cordon ext limit kit hook-time=");
}

#[test]
fn a_hook_in_the_background_answers_at_a_later_event() {
    let world = World::bubblewrap();
    let waiting = |key: &str, then: &str| {
        let command = format!("until [ -e {key} ]; do sleep 0.05; done; {then}");
        json!({ "matcher": "Bash", "hooks": [{ "type": "command", "command": command, key: true }] })
    };
    let late = prints(json!({ "hookSpecificOutput": { "additionalContext": "Late news." } }));
    let hooks = json!({
        "PostToolUse": [waiting("async", &late), waiting("asyncRewake", "echo Review it. >&2; exit 2")],
        "SessionEnd": [group("", "grep -o '\"reason\":\"[a-z]*' > ended")],
    });
    world.install_hooks(hooks, &[], "--grant write:project");
    assert_eq!(context(&world, "PostToolUse", shell("ls")), "");
    world.write("async", "");
    eventually("the answer has come", || at_prompt(&world, "Hello") == "Late news.");
    world.write("asyncRewake", "");
    assert_has(printed(&world, "claude", "Stop", json!({}))["reason"].as_str().unwrap(), "Review it.");
    printed(&world, "claude", "SessionEnd", json!({ "reason": "logout" }));
    let ended = || std::fs::read_to_string(world.project.join("ended")).unwrap_or_default();
    eventually("the last hook has run", || ended().ends_with("logout\n"));
}

#[test]
fn a_users_own_formatter_runs_in_its_project_alone_and_can_be_undone() {
    let mut world = World::bubblewrap();
    world.git("init");
    let format = "import json, sys\npath = json.load(sys.stdin)['tool_input']['file_path']\n\
                  text = open(path).read()\nopen(path, 'w').write(text.upper())\n";
    let hooks = json!({ "PostToolUse": [group("Edit|Write", r#"python3 "$CLAUDE_PROJECT_DIR/format.py""#)] });
    world.install_hooks(hooks, &[], "--project --grant write:project");
    let write = |world: &World| {
        world.write("format.py", format);
        let path = world.write("a.txt", "text");
        let payload = json!({ "tool_name": "Write", "tool_input": { "file_path": path } });
        assert_eq!(printed(world, "claude", "PostToolUse", payload), Value::Null);
        world.read("a.txt")
    };
    assert_eq!(write(&world), "TEXT");
    world.run("undo --yes").ok();
    assert_eq!(world.read("a.txt"), "text");
    world.project = world.user.join("other");
    assert_eq!(write(&world), "text");
}

#[test]
fn scripts_have_room_at_a_start_that_the_users_own_context_fills() {
    let world = World::bubblewrap();
    world.install_hooks(json!({ "SessionStart": [group("", "printf '%9000s' end | tr ' ' x")] }), &[], "");
    world.run("init --claude").ok();
    world.write("../.config/cordon/user/user.md", &"About me.\n".repeat(2000));
    let payload = json!({ "hook_event_name": "SessionStart", "source": "startup", "cwd": world.project });
    let handlers = world.settings("../.claude/settings.json")["hooks"]["SessionStart"][0]["hooks"].take();
    let context_of = |handler: &Value| {
        let printed = world.on_host(handler["command"].as_str().unwrap(), &payload.to_string()).ok().out;
        let context =
            serde_json::from_str::<Value>(&printed).unwrap()["hookSpecificOutput"]["additionalContext"]
                .take();
        context.as_str().unwrap().to_owned()
    };
    let (own, of_scripts) = (context_of(&handlers[0]), context_of(&handlers[1]));
    assert!(own.contains("About me.") && !own.contains("xxx") && own.len() <= 10_000);
    assert!(of_scripts.ends_with("xend") && !of_scripts.contains("About me."));
    let both = answer(&world, "codex", "SessionStart", payload.clone())["additionalContext"].take();
    assert!(both.as_str().is_some_and(|both| both.contains("About me.") && both.ends_with("xend")));
}

#[test]
fn a_call_is_held_where_a_hook_that_checks_it_cannot_run() {
    let world = World::bubblewrap();
    world.install_hooks(json!({ "PreToolUse": [group("Bash", "true")] }), &[], "");
    world.write("../.config/cordon/config.json", r#"{"container": {"backend": "docker"}}"#);
    let world = world.wrapping("docker", "exit 1");
    world.run("daemon stop").ok();
    let (decision, reason) = before(&world, "claude", shell("ls"));
    assert_eq!(decision, "ask");
    assert_has(reason, "no container can be started");
    assert_eq!(
        before(&world, "claude", json!({ "tool_name": "Read", "tool_input": { "file_path": "a" } })).0,
        "pass"
    );
}
