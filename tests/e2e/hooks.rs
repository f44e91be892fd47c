//! Hooks, the guard and approvals, through `cordon-hook`. The commands here are data, and none is run.

use std::collections::{BTreeMap, BTreeSet};

use crate::support::hooks::*;
use crate::support::*;

#[test]
fn the_guard_judges_commands_and_file_tools_alike() {
    let world = World::with_built_ins();
    for line in include_str!("../cases/guard.jsonl").lines() {
        let case: Value = serde_json::from_str(line).unwrap();
        let checked =
            Ran::of(world.command(&["guard", "check", "--json", case["command"].as_str().unwrap()]), "");
        assert_eq!(
            serde_json::from_str::<Value>(&checked.ok().out).unwrap()["verdict"],
            case["expect"],
            "{line}"
        );
    }
    assert_eq!(answer(&world, "claude", "PreToolUse", shell("ls")), Value::Null);

    std::os::unix::fs::symlink(world.user.join(".ssh/id_rsa"), world.project.join("innocent")).unwrap();
    let patch = |body: &str| json!({ "tool_name": "apply_patch", "tool_input": { "command": format!("*** Begin Patch\n{body}\n*** End Patch") } });
    for (payload, decision, rule) in [
        (
            json!({ "tool_name": "Read", "tool_input": { "file_path": "innocent" } }),
            "deny",
            "guard disable private-key",
        ),
        (json!({ "tool_name": "Write", "tool_input": { "file_path": ".env" } }), "ask", "sensitive-file"),
        (patch("*** Add File: a.txt\n+*** Delete File: ../x"), "pass", ""),
        (patch("*** Add File: a.txt\n+a\n*** Delete File: ../notes.txt"), "deny", "remove-outside-project"),
        (
            patch("*** Update File: a.txt\n*** Move to: ../.config/cordon/config.json"),
            "deny",
            "cordon-settings",
        ),
    ] {
        let assistant = if payload["tool_name"] == "apply_patch" { "codex" } else { "claude" };
        let (given, reason) = before(&world, assistant, payload.clone());
        assert_eq!(given, decision, "{payload}: {reason}");
        assert_has(reason, rule);
    }
    let folder =
        |path: std::path::PathBuf| path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    let logged: Vec<_> =
        folder(world.user.join(".config/cordon/memory/security")).flat_map(folder).flat_map(folder).collect();
    assert_eq!(logged.len(), 4);
    assert!(logged.iter().any(|file| world.read(file).contains("\"event_type\": \"block\"")));
}

#[test]
fn where_nobody_can_be_asked_the_user_approves_once() {
    let mut world = World::with_built_ins();
    let reset = || shell("git reset --hard");
    let (decision, reason) = before(&world, "codex", reset());
    assert_eq!(decision, "deny");
    let line = reason.lines().find_map(|line| line.split_once("with: cordon approve")).unwrap().1;
    assert_has(world.run(&format!("approve {line}")).ok().err, "git reset --hard");

    assert_eq!(before(&world, "codex", shell("git reset --hard HEAD~1")).0, "deny");
    let approved = std::mem::replace(&mut world.project, world.base.clone());
    assert_eq!(before(&world, "codex", reset()).0, "deny");
    world.project = approved;
    assert_eq!(before(&world, "codex", reset()).0, "pass");
    assert_eq!(before(&world, "codex", reset()).0, "deny");
    world.run(&format!("approve {line}")).fails("no call is held");
}

#[test]
fn the_user_adds_rules_and_switches_them_off() {
    let world = World::with_built_ins();
    let check = |command: &str| Ran::of(world.command(&["guard", "check", command]), "").ok().out;
    let patterns = "../.config/cordon/customizations/security/patterns.yaml";
    world.write(
        patterns,
        "\u{feff}bash:\r\n  blocked:\r\n    - pattern: make deploy\r\n      reason: No deploys\r\n",
    );
    assert_eq!(check("make deploy"), "deny, by the rule no-deploys: No deploys\n");
    world.write(patterns, "bash:\n\tblocked:\n\t\t- {pattern:\u{a0}make\u{a0}deploy, reason: Нет}");
    assert_eq!(check("make deploy"), "deny, by the rule make-deploy: Нет\n");
    world.write(patterns, "bash:\n  blocked: [\n");
    assert_has(check("make deploy"), "line 3");
    assert_has(check("git clean -f"), "ask, by the rule git-clean");

    let config = world.write("../.config/cordon/config.json", r#"{"mine": 1}"#);
    world.run("guard disable git-clean").ok();
    assert_has(check("git clean -f"), "allow");
    assert_has(world.read(&config), "\"mine\": 1");
    let rules = world.json("guard rules")["rules"].take();
    assert!(rules.as_array().unwrap().iter().all(|rule| rule["enabled"] == (rule["name"] != "git-clean")));
    world.run("guard disable force-psuh").fails("did you mean `force-push`");
    world.run("guard enable git-clean").ok();
    assert_has(check("git clean -f"), "ask");
    world.write(&config, "{");
    world.run("guard disable git-clean").fails("nothing was changed");
    assert_eq!(world.read(config), "{");
}

#[test]
fn a_hook_sees_only_what_it_was_granted_and_the_strictest_answer_wins() {
    let world = World::with_built_ins();
    world.install(&guest("hook"), "");
    world.write("../.config/cordon/config.json", r#"{"reasoning": {"enabled": false}}"#);
    let prompt = || json!({ "prompt": "private" });
    assert_eq!(context(&world, "UserPromptSubmit", prompt()), "");
    world.run("ext grant hook hook:prompt.submit hook:tool.before hook:tool.after hook:session.end").ok();
    assert_eq!(
        context(&world, "UserPromptSubmit", prompt()),
        "From the third-party extension hook:\n> claude Event::PromptSubmit(\"private\")"
    );
    assert_eq!(
        context(&world, "PreToolUse", json!({ "tool_name": "Read", "tool_input": { "file_path": "a" } })),
        ""
    );
    assert_has(
        context(&world, "PostToolUseFailure", json!({ "tool_name": "x", "tool_input": {}, "error": "no" })),
        "failed: true",
    );
    assert_eq!(answer(&world, "claude", "SessionEnd", json!({ "reason": "bye" })), Value::Null);
    eventually("the hook has run", || {
        world.audited("log").iter().any(|line| line.contains("SessionEnd(\"bye\")"))
    });

    world.run("ext config hook answer=long").ok();
    assert!((9_990..=10_000).contains(&context(&world, "UserPromptSubmit", prompt()).encode_utf16().count()));
    world.run("ext config hook answer=deny:never").ok();
    let (decision, reason) = before(&world, "claude", shell("git reset --hard"));
    assert_eq!(decision, "deny");
    assert_has(reason, "cordon ext disable hook");
    assert_has(context(&world, "PostToolUse", shell("ls")), "> never");

    world.write("../.config/cordon/user/user.md", "Ada");
    for (asked, grant, expected) in [
        ("profile:user/user.md", "", "not granted"),
        ("profile:user/user.md", "profile", "Ok(Some(\"Ada\"))"),
        ("profile:user/../extensions.json", "", "the profile is only"),
        ("resolve:/a/../b", "", "not granted"),
        ("resolve:/a/../b", "paths", "Ok(\"/b\")"),
    ] {
        world.run(&format!("ext config hook answer={asked}")).ok();
        assert!(grant.is_empty() || world.run(&format!("ext grant hook {grant}")).code == 0);
        assert_has(context(&world, "UserPromptSubmit", prompt()), expected);
    }
}

#[test]
fn a_denied_prompt_is_kept_from_the_model() {
    let world = World::with_built_ins();
    world.install(&guest("hook"), "hook:prompt.submit");
    world.run("ext config hook answer=stop-prompt:sk-test").ok();
    for assistant in ["claude", "codex"] {
        let printed = printed(&world, assistant, "UserPromptSubmit", json!({ "prompt": "Use sk-test" }));
        assert_eq!(printed["decision"], "block");
        assert_has(printed["reason"].as_str().unwrap(), "by the rule hook/keys: It holds a key.");
    }
    assert_eq!(world.audited("refusal"), ["hook/keys: It holds a key."; 2]);
    assert!(printed(&world, "claude", "UserPromptSubmit", json!({ "prompt": "Hi" }))["decision"].is_null());
    world.run("ext config hook answer=ask:Sure?").ok();
    assert_has(context(&world, "UserPromptSubmit", json!({ "prompt": "Hi" })), "> Sure?");
}

#[test]
fn a_hook_has_a_turn_go_on_at_most_eight_times_in_a_row() {
    let world = World::with_built_ins();
    world.install(&guest("hook"), "");
    world.run("ext config hook answer=go-on:100").ok();
    let stop = |assistant| printed(&world, assistant, "Stop", json!({ "last_assistant_message": "Done." }));
    assert_eq!(stop("claude"), Value::Null);
    world.run("ext grant hook hook:turn.end").ok();
    assert_has(world.read(world.extensions_file()), "\"format\": 2");
    let goes_on = |round: u32| {
        let reason = format!("From the third-party extension hook:\n> Round {round} follows Done.");
        json!({ "decision": "block", "reason": reason })
    };
    (1..=8).for_each(|round| assert_eq!(stop("claude"), goes_on(round)));
    assert_eq!(stop("codex"), goes_on(1));
    let ended = stop("claude");
    assert!(ended["decision"].is_null());
    assert_has(ended["systemMessage"].as_str().unwrap(), "8 times in a row");

    assert_eq!(stop("claude"), goes_on(1));
    printed(&world, "claude", "PostToolUse", shell("ls"));
    (2..=9).for_each(|round| assert_eq!(stop("claude"), goes_on(round)));
    printed(&world, "claude", "UserPromptSubmit", json!({ "prompt": "Something else" }));
    assert_eq!(stop("claude"), goes_on(1));
    for answer in ["show", "ask:Sure?", "panic"] {
        world.run(&format!("ext config hook answer={answer}")).ok();
        assert_eq!(stop("claude"), Value::Null, "{answer}");
    }
}

#[test]
fn a_failure_holds_a_call_and_never_a_turn() {
    let world = World::with_built_ins();
    world.install(&guest("hook"), "hook:tool.before hook:prompt.submit");
    for (failure, cause) in [("panic", "crashed"), ("sleep", "hook-time limit of 2s")] {
        world.run(&format!("ext config hook answer={failure}")).ok();
        let (decision, reason) = before(&world, "claude", shell("ls"));
        assert_eq!(decision, "ask");
        assert_has(reason, cause);
        assert_eq!(answer(&world, "claude", "UserPromptSubmit", json!({})), Value::Null);
    }
    assert_eq!(run_hook(&world, "claude", "PreToolUse", json!({ "tool_name": "Bash" })).code, 2);
    assert_eq!(world.run_with("hook claude", "not json").code, 2);

    world.run("daemon stop").ok();
    world.write(world.state().join("cordon.db"), &"not a database".repeat(100));
    for journal in ["cordon.db-wal", "cordon.db-shm"] {
        let _ = std::fs::remove_file(world.state().join(journal));
    }
    let denied = run_hook(&world, "codex", "PreToolUse", shell("ls"));
    assert_eq!(denied.code, 2);
    assert_has(denied.err, "cordon.db");
    run_hook(&world, "codex", "UserPromptSubmit", json!({})).gives("");
}

#[test]
fn a_daemon_that_hangs_holds_up_no_turn_for_long_and_lets_no_call_through() {
    use rustix::process::{Pid, Signal, kill_process};
    let world = World::with_built_ins();
    let daemon = world.daemon();
    kill_process(Pid::from_raw(daemon as i32).unwrap(), Signal::STOP).unwrap();
    let (prompt, call) = std::thread::scope(|scope| {
        let prompt = scope.spawn(|| run_hook(&world, "claude", "UserPromptSubmit", json!({})));
        let call = run_hook(&world, "claude", "PreToolUse", shell("ls"));
        (prompt.join().unwrap(), call)
    });
    kill(daemon);
    prompt.gives("");
    assert_eq!(call.code, 2);
    assert_has(call.err, format!("kill -9 {daemon}"));
}

#[test]
fn the_plugins_events_are_the_same_events() {
    let world = World::with_built_ins();
    world.install(&guest("hook"), "hook:tool.after");
    let ask = |assistant: &str, payload: Value| {
        world.run_with(&format!("hook {assistant}"), &payload.to_string()).ok().out
    };
    let opencode = |tool: &str, args: Value| {
        ask(
            "opencode",
            json!({ "hook": "tool.execute.before", "args": [{ "tool": tool }, { "args": args }], "directory": world.project }),
        )
    };
    let pi = |tool: &str, input: Value, has_ui: bool| {
        let event = json!({ "type": "tool_call", "toolName": tool, "input": input });
        ask("pi", json!({ "event": event, "ctx": { "cwd": world.project, "hasUI": has_ui } }))
    };
    assert_eq!(opencode("bash", json!({ "command": "rm -r build" })), "");
    assert_has(opencode("bash", json!({ "command": "rm -r build", "workdir": ".." })), "cordon approve");
    assert_has(opencode("apply_patch", json!({ "patchText": "*** Add File: .env\n+a" })), "sensitive-file");
    assert_has(opencode("read", json!({ "filePath": "../.ssh/id_rsa" })), "private-key");
    assert_has(opencode("grep", json!({ "path": "../.ssh" })), "private-key");
    assert_eq!(opencode("grep", json!({ "include": "*.rs" })), "");
    for path in ["@~/.ssh/id_rsa", &format!("file://{}/%2essh/id_rsa", world.user.display())] {
        assert!(pi("read", json!({ "path": path }), true).starts_with("{\"deny\":"), "{path}");
    }
    assert!(pi("edit", json!({ "path": ".env" }), true).starts_with("{\"ask\":"));
    assert_has(pi("edit", json!({ "path": ".env" }), false), "cordon approve");

    let result = json!({ "output": "no", "metadata": { "exit": 1 } });
    let args = json!([{ "tool": "bash", "args": { "command": "false" } }, result]);
    let after =
        ask("opencode", json!({ "hook": "tool.execute.after", "args": args, "directory": world.project }));
    assert_has(after, "failed: true");
    let cut = json!({ "hook_event_name": "PreToolUse", "cwd": world.project, "tool_name": "Bash", "tool_input": { "command": "echo HALF" } });
    world.run_with("hook claude", &cut.to_string().replace("HALF", r"\ud83d \ud83e\udd80 \\ud83d")).gives("");
}

#[test]
fn the_guard_has_the_gates_list_and_follows_a_moved_profile() {
    let mut world = World::with_built_ins();
    // The guard's own tests take the list from this file.
    world.install(&guest("hook"), "hook:prompt.submit profile");
    world.run("ext config hook answer=profile:system/protected.json").ok();
    let told = context(&world, "UserPromptSubmit", json!({ "prompt": "" }))
        .replace(world.user.to_str().unwrap(), "~");
    let list: String =
        serde_json::from_str(told.split_once("Ok(Some(").unwrap().1.split("))").next().unwrap()).unwrap();
    let sorted = |list: &str| serde_json::from_str::<BTreeMap<String, BTreeSet<String>>>(list).unwrap();
    assert_eq!(sorted(&list), sorted(include_str!("../cases/guard/protected.json")));

    let commands = [
        "cat ~/.claude-work/.credentials.json",
        "echo {} > ~/.claude-work/settings.json",
        "grep -r hooks ~/.claude-work",
    ];
    let verdicts = |world: &World| commands.map(|command| before(world, "claude", shell(command)).0);
    assert_eq!(verdicts(&world), ["pass", "pass", "pass"]);
    world.set("CLAUDE_CONFIG_DIR", world.user.join(".claude-work"));
    assert_eq!(verdicts(&world), ["deny", "ask", "ask"]);
    world.write("../.config/cordon/config.json", "{ broken");
    assert_eq!(verdicts(&world)[0], "deny");
}
