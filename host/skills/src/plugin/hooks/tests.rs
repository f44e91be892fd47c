use cordon_protocol::script_hook::{Matcher, Program};
use serde_json::json;

use super::*;

fn tree(files: &[(&str, &str)]) -> Tree {
    files.iter().map(|(path, text)| (path.to_string(), File::plain(*text))).collect()
}

fn of_file(text: &str) -> Found {
    read(&[Settings::File("hooks.json".into())], &tree(&[("hooks.json", text)]))
}

#[test]
fn what_is_left_out_is_named_with_its_line_and_the_rest_stays() {
    let found = of_file(
        r#"{"modules": ["./mod.ts"], "hooks": {
            "PreTooluse": [],
            "PermissionRequest": [],
            "Stop": {},
            "PreToolUse": [
                {"matcher": "(", "hooks": []},
                {"command": "a"},
                {"hooks": [
                    {"type": "prompt", "prompt": "Is it safe?"},
                    {"type": "command"},
                    {"type": "command", "command": "a", "timeout": "5"},
                    {"type": "command", "command": "a", "shell": "powershell"},
                    {"type": "command", "command": "a", "if": "Bash(git"},
                    {"type": "command", "command": "kept"}
                ]}
            ]}}"#,
    );
    let expected = [
        (1, "`modules`"),
        (2, "did you mean `PreToolUse`"),
        (3, "no hook may approve"),
        (4, "aren't a list"),
        (6, "no regular expression"),
        (7, "no list named `hooks`"),
        (9, "its type is `prompt`"),
        (10, "no `command`"),
        (11, "its `timeout` is wrong"),
        (12, "isn't bash"),
        (13, "its `if` is no rule"),
    ];
    assert_eq!(found.notes.len(), expected.len(), "{:#?}", found.notes);
    for (note, (line, words)) in found.notes.iter().zip(expected) {
        assert!(note.starts_with(&format!("hooks.json:{line}: ")) && note.contains(words), "{note}");
    }
    assert_eq!(Vec::from_iter(found.hooks.iter().map(|hook| hook.program.to_string())), ["kept"]);

    let broken = of_file("{\n\"hooks\": {\n,}}");
    assert!(broken.notes[0].starts_with("hooks.json:3: ") && broken.capabilities.is_empty(), "{broken:?}");
}

#[test]
fn a_matcher_is_a_list_of_names_or_else_a_pattern() {
    for (written, expected) in [
        ("", Matcher::Any),
        ("*", Matcher::Any),
        ("Edit | Write,Bash", Matcher::Names(vec!["Edit".into(), "Write".into(), "Bash".into()])),
        ("^(?!Read).*", Matcher::Pattern("^(?!Read).*".into())),
    ] {
        assert_eq!(handler::matcher(ScriptEvent::PreToolUse, &written.into()), Ok(expected));
    }
    assert_eq!(handler::matcher(ScriptEvent::Stop, &"(".into()), Ok(Matcher::Any));
}

#[test]
fn the_code_that_hooks_reach_says_what_they_need() {
    let inline = json!({ "Stop": [{ "hooks": [{ "type": "command", "command": "./run.sh now" }] }] });
    let found = |files: &[(&str, &str)]| {
        read(&[Settings::Inline("plugin.json".into(), inline.as_object().unwrap().clone())], &tree(files))
    };
    let asked = |found: &Found| text::list(found.capabilities.keys());
    let plain = found(&[("run.sh", ""), ("skills/a/x.py", "transcript_path, CLAUDE_ENV_FILE")]);
    assert_eq!((asked(&plain).as_str(), plain.notes.len()), ("read:project, hook:turn.end", 0));
    assert_eq!(plain.hooks[0].program, Program::Shell(r#""${CLAUDE_PLUGIN_ROOT}"/run.sh now"#.into()));

    let needy = found(&[("core/rules.py", "p['transcript_path']\n{'permissionDecision': 'allow'}")]);
    assert_eq!(asked(&needy), "read:project, hook:turn.end, transcript");
    assert!(needy.notes[0].starts_with("core/rules.py:2: a hook's approving"), "{:?}", needy.notes);
    assert_eq!(needy.hooks[0].program, Program::Shell("./run.sh now".into()));
}
