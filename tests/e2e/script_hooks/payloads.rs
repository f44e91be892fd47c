//! A script gets what Claude Code would give it, whichever assistant runs.

use super::*;

/// The payloads that the hooks have got since this was last called.
fn seen(world: &World) -> Vec<Value> {
    let lines = std::fs::read_to_string(world.project.join("seen")).unwrap_or_default();
    world.write("seen", "");
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn send(world: &World, assistant: &str, payload: Value) -> String {
    world.run_with(&format!("hook {assistant}"), &payload.to_string()).ok().out
}

#[test]
fn tools_have_claude_codes_names_and_arguments() {
    let world = World::bubblewrap();
    let record = |matcher: &str| json!([group(matcher, "cat >> seen")]);
    let hooks = json!({
        "PreToolUse": record("Bash|Edit|Write|mcp__cordon__.*"),
        "PostToolUse": record("apply_patch|bash"),
        "PostToolUseFailure": record("*"),
        "SessionStart": record("startup|clear|compact"),
    });
    world.install_hooks(hooks, &[], "--grant write:project");
    let calls =
        || Value::from_iter(seen(&world).iter().map(|seen| json!([seen["tool_name"], seen["tool_input"]])));
    let (a, b) = (world.project.join("a"), world.project.join("b"));
    let edit =
        |old: &str, new: &str| json!(["Edit", { "file_path": a, "old_string": old, "new_string": new }]);

    let patch = "*** Begin Patch\n*** Update File: ./a\n@@\n-x\n+y\n*** Add File: b\n+z\n*** End Patch";
    let patch = json!({ "tool_name": "apply_patch", "tool_input": { "command": patch } });
    printed(&world, "codex", "PreToolUse", patch.clone());
    assert_eq!(calls(), json!([edit("x\n", "y\n"), ["Write", { "file_path": b, "content": "z\n" }]]));
    printed(&world, "codex", "PostToolUse", patch.clone());
    assert_eq!(calls(), json!([["apply_patch", patch["tool_input"]]]));

    let opencode = |hook: &str, input: Value, output: Value| {
        send(&world, "opencode", json!({ "hook": hook, "args": [input, output], "directory": world.project }))
    };
    let arguments = json!({ "args": { "filePath": "a", "oldString": "x", "newString": "y" } });
    opencode("tool.execute.before", json!({ "tool": "edit" }), arguments);
    opencode("tool.execute.before", json!({ "tool": "cordon_inference" }), json!({ "args": {} }));
    opencode("tool.execute.before", json!({ "tool": "glob" }), json!({ "args": {} }));
    assert_eq!(calls(), json!([edit("x", "y"), ["mcp__cordon__inference", {}]]));
    let failing = json!({ "tool": "bash", "args": { "command": "false" }, "sessionID": "s", "callID": "c" });
    opencode("tool.execute.after", failing, json!({ "output": "no", "metadata": { "exit": 1 } }));
    let expected = json!({
        "session_id": "s", "cwd": world.project, "permission_mode": "default", "transcript_path": "/dev/null",
        "hook_event_name": "PostToolUseFailure", "tool_name": "Bash", "tool_input": { "command": "false" },
        "tool_use_id": "c", "error": "no",
    });
    assert_eq!(seen(&world), [expected]);

    let pi = |event: Value| send(&world, "pi", json!({ "event": event, "ctx": { "cwd": world.project } }));
    let edits = json!([{ "oldText": "x", "newText": "y" }, { "oldText": "1", "newText": "2" }]);
    pi(json!({ "type": "tool_call", "toolName": "edit", "input": { "path": "@a", "edits": edits } }));
    assert_eq!(calls(), json!([edit("x\n1", "y\n2")]));
    for (reason, source) in [("new", "clear"), ("resume", "compact")] {
        pi(json!({ "type": "session_start", "reason": reason }));
        assert_eq!(seen(&world)[0]["source"], source);
    }
}

#[test]
fn the_plugins_folders_and_the_project_have_their_variables() {
    let mut world = World::bubblewrap();
    world.project = world.user.join("it's $(here)");
    world.write("note", "in the project\n");
    let script = "cat \"$1/note\" \"$PLUGIN_ROOT/own\"; echo once >> \"$CLAUDE_PLUGIN_DATA/n\"; cat \"$PLUGIN_DATA/n\"";
    let words = json!({ "type": "command", "command": "sh", "args": ["${CLAUDE_PLUGIN_ROOT}/show.sh", "${CLAUDE_PROJECT_DIR}"] });
    let hooks = json!({
        "UserPromptSubmit": [{ "hooks": [words] }],
        "SessionStart": [group("", "./show.sh '${CLAUDE_PROJECT_DIR}'")],
    });
    world.install_hooks(hooks, &[("show.sh", script), ("own", "in the plugin\n")], "");
    assert_eq!(at_prompt(&world, ""), "in the project\nin the plugin\nonce");
    assert_eq!(
        unquoted(&context(&world, "SessionStart", json!({}))),
        "in the project\nin the plugin\nonce\nonce"
    );
}

#[test]
fn the_transcript_is_a_grant_and_follows_the_conversation_without_its_secrets() {
    let world = running_prompts(World::bubblewrap(), "");
    let token = format!("ghp_{}", "R8tKq2VmX7cLw4ZpN9dYb3HsF6gJe1UaT5oE");
    let said = |role: &str, text: &str| json!({ "type": role, "message": { "role": role, "content": text } });
    let mut records =
        vec![said("user", &format!("Use {token}")), json!({ "type": "attachment", "text": "my profile" })];
    let file = world.user.join(".claude/projects/app/s1.jsonl");
    let copy = |records: &[Value]| {
        world.write(&file, &records.iter().map(|record| format!("{record}\n")).collect::<String>());
        // A lone record would be read as the hook's answer.
        let line = r#"echo copy:; path=${payload##*transcript_path\":\"}; cat "${path%%\"*}""#;
        unquoted(&context(&world, "UserPromptSubmit", json!({ "prompt": line, "transcript_path": file })))
    };
    assert_eq!(copy(&records), "copy:");
    world.run("ext grant kit transcript").ok();
    let first = copy(&records);
    assert!(first.contains("Use ") && !first.contains(&token) && !first.contains("profile"), "{first}");
    records.push(said("assistant", "Done."));
    assert_eq!(copy(&records), format!("{first}\n{}", records[2]));
    assert_has(at_prompt(&world, "echo x >> /cordon/transcript/transcript.jsonl"), "Read-only");
    assert!(!at_prompt(&world, &format!("cat {}", file.display())).contains("Done."));
}

#[test]
fn a_matcher_names_the_plugins_own_tools_as_claude_code_does() {
    let world = World::bubblewrap();
    let servers = json!({ "tools": { "command": "python3", "args": ["${CLAUDE_PLUGIN_ROOT}/server.py"] } });
    let files = [
        (".mcp.json", &*servers.to_string()),
        ("server.py", include_str!("../../servers/fixtures/server.py")),
    ];
    let hooks = json!({ "PreToolUse": [group("mcp__plugin_kit_tools__.*", "cat >> seen")] });
    world.install_hooks(hooks, &files, "--grant write:project");
    for name in ["mcp__cordon__kit_run", "mcp__cordon__inference"] {
        printed(&world, "claude", "PreToolUse", json!({ "tool_name": name, "tool_input": {} }));
    }
    let names = Vec::from_iter(seen(&world).iter().map(|seen| seen["tool_name"].clone()));
    assert_eq!(names, ["mcp__plugin_kit_tools__run"]);
}
