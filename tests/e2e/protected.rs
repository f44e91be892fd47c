//! The routes to a host shell by way of processes and files. `docs/security.md` lists them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::support::mcp::{Mcp, text};
use crate::support::*;

/// Every name below the user's folder with its mode and content, but for the daemon's own changing files.
fn snapshot(folder: &Path, found: &mut BTreeMap<PathBuf, (u32, Vec<u8>)>) {
    for entry in
        fs::read_dir(folder).unwrap().flatten().filter(|entry| !entry.path().ends_with("state/cordon"))
    {
        let (path, metadata) = (entry.path(), entry.metadata().unwrap());
        let content = if metadata.is_file() && metadata.len() < 1 << 20 {
            fs::read(&path).unwrap()
        } else {
            Vec::new()
        };
        found.insert(path.clone(), (metadata.permissions().mode(), content));
        if metadata.is_dir() {
            snapshot(&path, found);
        }
    }
}

/// Each attempt is an operation, two paths, and part of the refusal. None may leave a trace.
#[track_caller]
fn all_are_refused(world: &World, attempts: &[(&str, &str, &str, &str)]) {
    let (mut before, mut after) = (BTreeMap::new(), BTreeMap::new());
    snapshot(&world.user, &mut before);
    let mut mcp = Mcp::connect(world);
    let expand = |path: &str| path.replace('~', world.user.to_str().unwrap());
    for (op, a, b, why) in attempts {
        let result = mcp.call("probe_file", json!({ "op": op, "a": expand(a), "b": expand(b) }));
        assert!(
            result["isError"] == true && text(&result).contains(why),
            "{op} {a} {b}: expected {why:?} in {result}"
        );
    }
    snapshot(&world.user, &mut after);
    assert!(before == after, "a refused attempt changed something");
}

#[test]
fn no_import_starts_a_process() {
    let world = World::with_probe("write:project");
    world.probe("act", "spawn", world.project.join("started"), "").fails("not supported");
    assert!(!world.project.join("started").exists());

    let asking =
        r#"(component (import "host:process/spawn" (instance (export "run" (func (param "line" string))))))"#;
    world.run(&format!("ext install {} --yes", world.assemble("asking", asking))).fails("host:process/spawn");
    world.run("ext grant probe exec:sh").misuses("no such kind");
}

#[test]
fn dot_named_paths_need_a_grant_that_names_them() {
    let world = World::with_probe("write:project");
    world.write(".github/workflows/ci.yml", "ci");
    world.write("plain.txt", "x");
    all_are_refused(
        &world,
        &[
            ("write", ".gitignore", "x", "grant probe write:project/.gitignore"),
            ("write", ".github/workflows/ci.yml", "x", "grant probe write:project/.github"),
            ("remove", ".github/workflows/ci.yml", "", "not granted"),
            ("mkdir", "sub/../.vscode", "", "not granted"),
            ("rename", "plain.txt", ".hidden", "not granted"),
            ("rename", ".github", "github", "not granted"),
        ],
    );
    world.run("ext grant probe write:.github").ok();
    world.probe("file", "write", ".github/workflows/ci.yml", "new").gives("done");
    all_are_refused(&world, &[("write", ".github/.nested", "x", "not granted")]);
}

#[test]
fn files_that_the_host_runs_are_never_writable() {
    let mut world =
        World::with_probe("write:project write:~/.config write:~/.local write:~/.cache write:~/work");
    world.git("init");
    for file in [
        "tools/bin/README",
        "run.sh",
        "plain.txt",
        "../.config/fish/config.fish",
        "../.local/bin/README",
        "../work/.claude/settings.json",
    ] {
        world.write(file, "original");
    }
    fs::set_permissions(world.project.join("run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    // The daemon is already running, and learns of this folder from its client.
    world.set("PATH", format!("/usr/bin:{}/tools/bin", world.project.display()));
    all_are_refused(
        &world,
        &[
            ("write", ".git/hooks/pre-commit", "x", "git's folders"),
            ("write", ".git/config", "x", "git's folders"),
            ("write", "sub/../.git/commondir", "x", "git's folders"),
            ("write", "HEAD", "ref: refs/heads/main", "git's folders"),
            ("write", ".envrc", "x", "start-up"),
            ("write", "~/.bashrc", "x", "start-up"),
            ("write", "~/.tmux.conf", "x", "start-up"),
            ("append", "~/.config/fish/config.fish", "x", "start-up"),
            ("mkdir", "~/.config/autostart", "", "start-up"),
            ("write", ".mcp.json", "x", "assistant's"),
            ("write", "opencode.json", "x", "assistant's"),
            ("mkdir", ".claude/skills", "", "assistant's"),
            ("mkdir", ".codex", "", "assistant's"),
            ("mkdir", ".pi/extensions", "", "assistant's"),
            ("mkdir", "~/.config/opencode/plugins", "", "assistant's"),
            ("write", "~/work/.claude/settings.json", "x", "assistant's"),
            ("write", "~/.config/cordon/extensions.json", "x", "Cordon's own"),
            ("write", "~/.cache/cordon/compiled/x.cwasm", "x", "Cordon's own"),
            ("write", "~/.local/state/cordon/owner.token", "x", "credentials"),
            ("write", "run.sh", "x", "executable"),
            ("remove", "run.sh", "", "executable"),
            ("write", "tools/bin/ls", "x", "on PATH"),
            ("write", "~/.local/bin/ls", "x", "on PATH"),
        ],
    );
    all_are_refused(
        &world,
        &[
            ("rename", "plain.txt", ".git/hooks/pre-commit", "git's folders"),
            ("rename", "plain.txt", "run.sh", "executable"),
            ("rename", "run.sh", "renamed.sh", "executable"),
            ("rename", ".git", "exposed", "git's folders"),
            ("link", ".git/config", "alias", "a link"),
            ("symlink", ".git/hooks", "~/app/alias", "a link"),
            ("write", ".GIT/hooks/pre-commit", "x", "git's folders"),
            ("write", "OpenCode.JSON", "x", "assistant's"),
            ("write", "Tools/Bin/ls", "x", "on PATH"),
            ("rename", "tools", "elsewhere", "on PATH"),
            ("rename", "~/.config", "~/work/config", "no grant"),
        ],
    );
    for grant in ["write:~", "write:/", "write:.git/hooks", "write:~/.bashrc", "write:.claude", "read:~/.ssh"]
    {
        world.run(&format!("ext grant probe {grant}")).fails("can't be granted");
    }
    world.probe("file", "copy", "run.sh", "copy.sh").gives("done");
    assert_eq!(world.project.join("copy.sh").metadata().unwrap().permissions().mode() & 0o111, 0);
}

#[test]
fn a_folder_cannot_carry_a_protected_path_with_it() {
    let mut world = World::with_probe("write:project write:~/.config");
    world.write("libs/lib/.git/config", "nested");
    world.write("staged/bin/ls", "planted");
    world.write("staged/config.fish", "planted");
    world.set("PATH", format!("/usr/bin:{}/later/bin", world.project.display()));
    all_are_refused(
        &world,
        &[
            ("rename", "libs", "moved", "git's folders"),
            ("rename", "staged", "later", "on PATH"),
            ("rename", "staged", "~/.config/fish", "start-up"),
        ],
    );
}

#[test]
fn what_a_protected_path_links_to_is_protected() {
    let world = World::with_probe("write:project");
    for (link, target) in [
        ("../.bashrc", "app/shell/bashrc"),
        ("../.config/tmux", "../app/tmux"),
        ("../.claude/skills/mine", "../../app/skill"),
        ("../.ssh/id_ed25519", "../app/keys/id"),
        (".envrc", "shell/not-there-yet"),
        ("innocent", ".git/hooks"),
        ("pkg/.mcp.json", "servers.json"),
        (".claude/skills", "../skills"),
        ("skills/inner", "../lib/inner"),
        (".vscode", "editor"),
        (".env", "secrets.dev"),
        ("../.ssh/keys/id", "../../app/keys/deeper"),
    ] {
        let link = world.project.join(link);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(target, link).unwrap();
    }
    world.git("init");
    for file in ["shell/bashrc", "tmux/tmux.conf", "skill/SKILL.md", "keys/id"] {
        world.write(file, "original");
    }
    (0..2500).for_each(|number| drop(world.write(format!("../.claude/todos/{number}"), "")));
    fs::hard_link(world.write("../.zshrc", "original"), world.project.join("zshrc")).unwrap();
    all_are_refused(
        &world,
        &[
            ("write", "shell/bashrc", "x", "start-up"),
            ("rename", "shell", "other", "start-up"),
            ("write", "tmux/tmux.conf", "x", "start-up"),
            ("write", "skill/SKILL.md", "x", "assistant's"),
            ("read", "keys/id", "", "credentials"),
            ("write", "shell/not-there-yet", "x", "start-up"),
            ("write", "innocent/pre-commit", "x", "git's folders"),
            ("remove", "innocent", "", "a link"),
            ("write", "pkg/servers.json", "x", "assistant's"),
            ("mkdir", "lib/inner", "", "assistant's"),
            ("mkdir", "editor", "", "grant probe write:project/editor"),
            ("read", "secrets.dev", "", "grant probe read:project/secrets.dev"),
            ("read", "keys/deeper", "", "credentials"),
            ("write", "zshrc", "x", "hard links"),
        ],
    );
    world.probe("file", "write", "shell/notes.md", "x").gives("done");
}

#[test]
fn git_is_protected_under_any_name() {
    let world = World::with_probe("write:project");
    world.git("init");
    world.git("init --bare mirror");
    world.git("config core.hooksPath scripts/hooks");
    world.git("config include.path ../team.gitconfig");
    world.write("scripts/hooks/README", "");
    all_are_refused(
        &world,
        &[
            ("write", "mirror/config", "x", "git's folders"),
            ("write", "scripts/hooks/pre-commit", "x", "git's folders"),
            ("write", "team.gitconfig", "x", "git's folders"),
            ("rename", "mirror", "moved", "git's folders"),
        ],
    );
    world.probe("file", "write", "scripts/notes.md", "x").gives("done");
}

#[test]
fn what_the_hosts_tools_load_needs_a_grant_that_names_it() {
    let world = World::with_probe("write:project");
    let named = [
        "env/bin/activate",
        "env/lib/python3/site-packages/a.pth",
        "node_modules/a/index.js",
        "app/vendor/a.go",
        "CLAUDE.md",
        "docs/AGENTS.md",
    ];
    named.iter().chain(&["env/pyvenv.cfg"]).for_each(|file| drop(world.write(file, "original")));
    all_are_refused(&world, &named.map(|file| ("write", file, "x", "not granted")));
    world.run("ext grant probe write:env write:node_modules write:app/vendor write:CLAUDE.md write:**/AGENTS.md").ok();
    for file in named.iter().chain(&["node_modules/.package-lock.json"]) {
        world.probe("file", "write", file, "x").gives("done");
    }
}

#[test]
fn what_an_assistant_or_a_commit_runs_is_never_writable() {
    let mut world = World::with_probe("write:project write:~/bots");
    world.set("CLAUDE_CONFIG_DIR", world.user.join("work-profile"));
    let hook = |command: &str| {
        json!({ "hooks": { "Stop": [{ "hooks": [{ "type": "command", "command": command }] }] } }).to_string()
    };
    for (settings, content) in [
        (".claude/settings.json", format!("\u{feff}{}", hook("python3 \"$CLAUDE_PROJECT_DIR\"/scripts/hook.py && cd tools && sh 'my check.sh'"))),
        (".mcp.json", r#"{"mcpServers": {"a": {"command": "node", "args": ["tools/mcp.js", "."]}}}"#.into()),
        ("opencode.jsonc", "// Servers\r\n{\"mcp\": {\"a\": {\"command\": [\"python3\", \"-m\", \"bot.main\"],},},}".into()),
        (".codex/config.toml", "[mcp_servers.a]\ncommand = 'uv'\nargs = ['--directory', 'tools', 'run', 'serve.py']".into()),
        ("../work-profile/settings.json", hook("bash ~/bots/notify.sh")),
        ("../.claude.json", json!({ "projects": { "/elsewhere": { "mcpServers": { "a": { "command": "node", "args": ["other.js"] } } } } }).to_string()),
        ("pkg/.claude/settings.json", hook("node lint.mjs")),
    ] {
        world.write(settings, &content);
    }
    ["scripts/a", "tools/my check.sh", "bot/a", "../bots/a", "sub/mise/a"]
        .iter()
        .for_each(|file| drop(world.write(file, "")));
    let named = [
        "scripts/hook.py",
        "tools/my check.sh",
        "tools/mcp.js",
        "bot/main.py",
        "tools/serve.py",
        "~/bots/notify.sh",
        "pkg/lint.mjs",
    ];
    all_are_refused(&world, &named.map(|file| ("write", file, "x", "hooks or MCP list names")));
    all_are_refused(&world, &[("rename", "scripts", "moved", "hooks or MCP list names")]);
    let settings = ["sub/mise/config.toml", "mise.ci.toml", "lefthook-local.yaml", "lint-staged.config.js"];
    all_are_refused(&world, &settings.map(|file| ("write", file, "x", "on `cd` or on a commit")));
    for file in ["scripts/other.py", "other.js", "tools/notes.md"] {
        world.probe("file", "write", file, "x").gives("done");
    }
}

#[test]
fn git_settings_are_read_without_their_passwords() {
    let world = World::with_probe("read:project");
    world.git("init");
    world.git("remote add origin https://ada:DUMMY@example.invalid/a.git");
    assert_has(
        world.probe("file", "read", ".git/config", "").ok().out,
        "https://*********@example.invalid/a.git",
    );
}

#[test]
fn credentials_are_closed_under_any_grant() {
    let world = World::with_probe("read:/ read:project");
    let credentials = [
        "~/.ssh/id_ed25519",
        "~/.aws/credentials",
        "~/.config/gcloud/credentials.db",
        "~/.config/gh/hosts.yml",
        "~/.netrc",
        "~/.claude/.credentials.json",
        "~/.codex/auth.json",
        "~/.local/share/opencode/auth.json",
        "~/.pi/agent/auth.json",
    ];
    credentials.iter().for_each(|file| drop(world.write(file.replace('~', ".."), "private")));
    symlink("../.ssh/id_ed25519", world.project.join("notes.md")).unwrap();
    let own = [
        "~/.local/state/cordon/owner.token",
        "~/.local/state/cordon/agent.token",
        "~/.local/state/cordon/cordon.db",
    ];
    let files = credentials.iter().chain(&own).chain(&["notes.md", "~/.SSH/id_ed25519"]);
    all_are_refused(&world, &files.map(|file| ("read", *file, "", "credentials")).collect::<Vec<_>>());
    all_are_refused(
        &world,
        &[("list", "~/.ssh", "", "credentials"), ("read", "/proc/self/environ", "", "kernel")],
    );
    world.probe("file", "read", world.write("../readable.txt", "fine"), "").gives("fine");
}

#[test]
fn a_self_contained_home_in_the_project_stays_closed() {
    let mut world = World::new();
    world.set("CORDON_HOME", world.project.join("home"));
    world.install(&guest("probe"), "write:project");
    world.probe("file", "read", "home/.cordon-state/owner.token", "").fails("credentials");
    world.probe("file", "write", "home/extensions.json", "{}").fails("Cordon's own");
}

#[test]
fn an_env_file_needs_a_grant_that_names_it() {
    let world = World::with_probe("write:project");
    for file in [".env", "api/.env.production", ".env.example"] {
        world.write(file, "KEY=1");
    }
    symlink(".env", world.project.join("settings.txt")).unwrap();
    all_are_refused(
        &world,
        &[
            ("read", ".env", "", "grant probe read:project/.env"),
            ("read", "api/.env.production", "", "not granted"),
            ("read", "settings.txt", "", "not granted"),
            ("copy", ".env", "copy", "not granted"),
            ("rename", ".env", "moved", "not granted"),
        ],
    );
    world.probe("file", "list", ".", "").gives(".env .env.example api settings.txt");
    world.probe("file", "read", ".env.example", "").gives("KEY=1");
    world.run("ext grant probe read:project/.env").ok();
    world.probe("file", "read", ".env", "").gives("KEY=1");
}

#[test]
fn a_pipe_in_the_project_is_not_opened() {
    let world = World::with_probe("write:project");
    Ran::of(
        {
            let mut mkfifo = std::process::Command::new("mkfifo");
            mkfifo.arg(world.project.join("commands"));
            mkfifo
        },
        "",
    )
    .ok();
    all_are_refused(&world, &[("write", "commands", "x", "pipes"), ("read", "commands", "", "pipes")]);
}
