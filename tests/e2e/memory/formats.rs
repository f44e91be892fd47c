//! The four assistants' transcripts, whole and damaged. With no model, the summary shows what was read.

use std::io::Write;

use super::*;

fn lines(records: impl IntoIterator<Item = Value>) -> String {
    records.into_iter().map(|record| format!("{record}\n")).collect()
}

#[test]
fn each_format_gives_the_same_plain_summary() {
    let world = World::with_built_ins();
    let (cwd, file) = (&world.project, world.project.join("a.rs"));
    let text = |words: &str| json!([{ "type": "text", "text": words }]);
    let claude = lines([
        json!({ "type": "attachment", "attachment": { "content": "noise" } }),
        json!({ "type": "user", "isMeta": true, "message": { "content": "noise" } }),
        json!({ "type": "user", "message": { "content": "Fix it" } }),
        json!({ "type": "assistant", "message": { "content": [
            { "type": "tool_use", "name": "Write", "input": { "file_path": file, "content": "noise" } },
            { "type": "tool_use", "name": "Bash", "input": { "command": "make" } },
        ] } }),
        json!({ "type": "user", "message": { "content": [{ "type": "tool_result", "is_error": true, "content": "no rule" }] } }),
        json!({ "type": "assistant", "message": { "content": text("Done.") } }),
    ]);
    let item =
        |item: Value| json!({ "type": "event_msg", "payload": { "type": "item_completed", "item": item } });
    let codex = lines([
        json!({ "type": "response_item", "payload": { "role": "user", "content": text("noise") } }),
        item(json!({ "type": "UserMessage", "content": text("Fix it") })),
        item(
            json!({ "type": "FileChange", "status": "completed", "changes": { file.to_str().unwrap(): { "type": "add" } } }),
        ),
        item(json!({ "type": "CommandExecution", "command": ["/bin/bash", "-lc", "make"], "exit_code": 2 })),
        item(json!({ "type": "AgentMessage", "content": [{ "type": "Text", "text": "Done." }] })),
    ]);
    let message = |message: Value| json!({ "type": "message", "message": message });
    let pi = lines([
        json!({ "type": "session", "version": 3 }),
        message(json!({ "role": "user", "content": text("Fix it") })),
        message(json!({ "role": "assistant", "content": [
            { "type": "toolCall", "name": "write", "arguments": { "path": file, "content": "noise" } },
            { "type": "toolCall", "name": "bash", "arguments": { "command": "make" } },
        ] })),
        message(json!({ "role": "toolResult", "isError": true, "content": text("no rule") })),
        message(json!({ "role": "assistant", "content": text("Done.") })),
    ]);
    let opencode = json!([
        { "info": { "role": "user" }, "parts": [{ "type": "text", "text": "noise", "synthetic": true }, { "type": "text", "text": "Fix it" }] },
        { "info": { "role": "assistant" }, "parts": [
            { "type": "tool", "tool": "write", "state": { "input": { "filePath": file, "content": "noise" } } },
            { "type": "tool", "tool": "bash", "state": { "input": { "command": "make" }, "error": "no rule" } },
            { "type": "text", "text": "Done." },
        ] },
    ]);
    let pi =
        json!({ "cwd": cwd, "sessionId": "p", "sessionFile": world.write(world.base.join("pi.jsonl"), &pi) });
    let opencode = json!([{ "sessionID": "o" }, { "messages": opencode }]);
    for (assistant, payload) in [
        ("claude", world.ending("a", &claude)),
        ("codex", world.ending("c", &codex)),
        ("pi", json!({ "event": { "type": "session_shutdown" }, "ctx": pi }).to_string()),
        ("opencode", json!({ "hook": "session.end", "directory": cwd, "args": opencode }).to_string()),
    ] {
        world.end(assistant, &payload);
        let summary = world.only_summary();
        assert_has(&summary, format!("provider: {assistant}\n"));
        assert_eq!(
            summary.split_once("\n---\n\n").unwrap().1,
            format!(
                "# Fix it\n\n## Summary\n\nThe assistant ended with: Done.\n\n## Prompts\n\n- Fix it\n\n\
                 ## Files Modified\n\n- {}\n\n## Commands\n\n- make (failed)\n",
                file.display()
            ),
            "{assistant}"
        );
        std::fs::remove_file(&world.summary_files()[0]).unwrap();
    }
}

#[test]
fn what_can_be_read_of_a_damaged_transcript_is_kept() {
    let world = World::with_built_ins();
    let payload = world.ending("unknown", "\0\0\n[1, 2]\n{\"role\": \"human\", \"text\": \"Hello\"}\nnull");
    world.end("claude", &payload);
    let path = world.base.join("unknown.jsonl");
    std::fs::remove_file(&path).unwrap();
    world.end("claude", &payload);
    assert_has(world.audited("log").join("\n"), format!("can't read {}", path.display()));
    assert!(std::process::Command::new("mkfifo").arg(&path).status().unwrap().success());
    world.end("claude", &payload);
    assert!(world.summary_files().is_empty());

    let torn = [
        said("First").replace('\n', "\r\n"),
        said("Lost")[..30].into(),
        "\n".into(),
        said("Half X").replace('X', "\\ud83d"),
        said("Lost")[..45].into(),
    ];
    world.end("claude", &world.ending("torn", &torn.concat()));
    assert!(world.only_summary().ends_with("## Prompts\n\n- First\n- Half \u{fffd}\n"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_transcript_of_500_mb_is_never_held_whole() {
    let world = World::with_built_ins();
    let payload = world.ending("huge", &said("The start"));
    let mut file = std::fs::File::options().append(true).open(world.base.join("huge.jsonl")).unwrap();
    let step =
        format!("{}\n", json!({ "type": "assistant", "message": { "content": "word ".repeat(20_000) } }));
    (0..1000).for_each(|_| file.write_all(step.as_bytes()).unwrap());
    // One line of 400 MB, which takes no room on the disk.
    file.set_len(500_000_000).unwrap();
    write!(file, "\n{}", said("The end")).unwrap();
    world.end("claude", &payload);
    assert_has(world.only_summary(), "- The start\n- The end\n");

    let status = std::fs::read_to_string(format!("/proc/{}/status", world.daemon())).unwrap();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB")).unwrap();
    assert!(peak.parse::<u32>().unwrap() < 200_000, "{peak} kB");
}
