use std::fs;
use std::path::PathBuf;

use cordon_policy::Capability;
use serde_json::json;

use super::installed;

const NATIVE: &str = "\x7fELF";

struct Case {
    assistant: &'static str,
    /// The first is the one on `PATH`. Each `package.json` is given by its package's name.
    files: &'static [(&'static str, &'static str)],
    /// What the container gets. None if it can't run there.
    root: Option<&'static str>,
}

#[rustfmt::skip]
const CASES: &[Case] = &[
    Case { assistant: "claude", files: &[(".local/share/claude/versions/2", NATIVE)], root: Some(".local/share/claude/versions/2") },
    Case {
        assistant: "claude",
        files: &[
            ("node_modules/@anthropic-ai/claude-code/bin/claude.exe", "echo not installed"),
            ("node_modules/@anthropic-ai/claude-code/package.json", "@anthropic-ai/claude-code"),
            ("node_modules/@anthropic-ai/claude-code-SYSTEM/claude", NATIVE),
        ],
        root: Some("node_modules/@anthropic-ai/claude-code-SYSTEM/claude"),
    },
    Case { assistant: "claude", files: &[(".claude/local/claude", "#!/bin/sh")], root: None },
    Case { assistant: "claude", files: &[(".local/bin/mise", NATIVE)], root: None },
    Case { assistant: "codex", files: &[(".codex/bin/codex", NATIVE)], root: Some(".codex/bin/codex") },
    Case {
        assistant: "codex",
        files: &[(".codex/packages/1/bin/codex", NATIVE), (".codex/packages/1/codex-package.json", "")],
        root: Some(".codex/packages/1"),
    },
    Case {
        assistant: "opencode",
        files: &[
            ("opencode-ai/bin/opencode", "#!/usr/bin/env node"),
            ("opencode-ai/package.json", "opencode-ai"),
            ("opencode-ai/node_modules/opencode-SYSTEM/bin/opencode", NATIVE),
        ],
        root: Some("opencode-ai/node_modules/opencode-SYSTEM/bin/opencode"),
    },
    Case { assistant: "pi", files: &[("pi/pi", NATIVE), ("pi/package.json", "@any/pi-coding-agent")], root: Some("pi") },
    Case { assistant: "pi", files: &[("pi", NATIVE), ("package.json", "@any/pi-coding-agent"), (".pi/agent/auth.json", "")], root: Some("pi") },
];

#[test]
fn finds_each_kind_of_installation() {
    for Case { assistant, files, root } in CASES {
        let folder = tempfile::tempdir().unwrap();
        let user = folder.path().canonicalize().unwrap();
        let place = |path: &str| user.join(path.replace("SYSTEM", &installed::system()));
        for (path, content) in *files {
            fs::create_dir_all(place(path).parent().unwrap()).unwrap();
            let manifest = path.ends_with("package.json").then(|| json!({ "name": content }).to_string());
            fs::write(place(path), manifest.as_deref().unwrap_or(content)).unwrap();
        }
        std::os::unix::fs::symlink(place(files[0].0), place("link")).unwrap();
        let own = |paths: Vec<PathBuf>| {
            paths.into_iter().filter(|path| path.starts_with(&user)).collect::<Vec<_>>()
        };
        let program = crate::named(assistant).unwrap().program(&place("link"));
        assert_eq!(
            program.ok().map(|program| own(program.paths)),
            root.map(|root| vec![place(root)]),
            "{files:?}"
        );
    }
}

#[test]
fn vendor_hosts_can_be_granted() {
    for host in crate::ALL.iter().flat_map(|assistant| assistant.descriptor().vendor_hosts) {
        assert!(format!("net:{host}").parse::<Capability>().is_ok(), "{host}");
    }
}

#[test]
fn settling_in_keeps_the_users_choices() {
    let own =
        json!({ "sandbox_mode": "read-only", "projects": { "/project": { "trust_level": "untrusted" } } });
    let mut settings = [json!({}), own.clone()];
    crate::named("codex").unwrap().settle_in(&mut settings, "/project").unwrap();
    assert_eq!(
        [&settings[1]["sandbox_mode"], &settings[1]["projects"]],
        [&own["sandbox_mode"], &own["projects"]]
    );
    assert_eq!(settings[1]["check_for_update_on_startup"], false);
}
