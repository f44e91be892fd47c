//! By default the guard is always there, and nothing leaks. The commands here are data, and the secrets are made up.

use std::fs;

use crate::support::hooks::*;
use crate::support::mcp::Mcp;
use crate::support::setup::{CLAUDE, CODEX};
use crate::support::terminal::converse;
use crate::support::*;

const SECRETS: [&str; 4] = ["Zq7Zq7Zq7Zq7", "summer2031", "open the pod", "bay doors"];

fn secrets_in(text: &str) -> Vec<&'static str> {
    SECRETS.into_iter().filter(|secret| text.contains(secret)).collect()
}

/// Looks for the passwords in every file's bytes. The first secret is in the table of secrets.
#[track_caller]
fn assert_none_is_stored(world: &World) {
    world.run("daemon stop").ok();
    let search =
        format!("grep -rlE '{}' ~/.config/cordon ~/.local/state/cordon; true", SECRETS[1..].join("|"));
    world.on_host(&search, "").gives("");
}

#[test]
fn the_logs_hold_no_secrets_and_the_guards_stays_out_of_git() {
    let world = World::with_built_ins();
    world.run_with("secret set api --host api.example.com", SECRETS[0]).ok();
    world.write("a.txt", "a");
    for command in [
        "PGPASSWORD=summer2031 psql -c 'drop database a'",
        "git push --force https://ada:summer2031@example.com/a.git",
        "terraform destroy -var key=Zq7Zq7Zq7Zq7",
        "mysql -p'open the pod bay doors' -e 'drop database a'",
        &format!("terraform destroy {} -var token=summer2031", "-lock ".repeat(45)),
        "API_TOKEN=summer2031 rm a.txt",
    ] {
        let (_, reason) = before(&world, "codex", shell(command));
        if let Some((_, id)) = reason.lines().find_map(|line| line.split_once("cordon approve ")) {
            world.run(&format!("approve {id}")).ok();
        }
    }
    fs::remove_file(world.project.join("a.txt")).unwrap();
    assert_has(world.run("undo --list").ok().out, "API_TOKEN=[redacted] rm a.txt");
    assert_eq!(world.audited("refusal").len(), 5);
    assert_eq!(secrets_in(&world.run("audit").ok().out), [""; 0]);
    let logged = world.on_host("cat ~/.config/cordon/memory/security/*/*/*", "").ok().out;
    assert!(logged.contains("psql") && secrets_in(&logged).is_empty(), "{logged}");
    world.on_host("cd ~/.config/cordon && git init -q && git add -A && git ls-files memory", "").gives("");
    assert_none_is_stored(&world);
}

#[test]
fn what_an_earlier_cordon_logged_is_redacted() {
    let world = World::with_built_ins();
    world.run_with("secret set api --host api.example.com", SECRETS[0]).ok();
    world.run("daemon stop").ok();
    let command = "PGPASSWORD=summer2031 psql Zq7Zq7Zq7Zq7";
    let entry = json!({ "timestamp": "then", "target": command, "reason": "`psql summer2031`", "rule": "sql-destroy" });
    let file = "../.config/cordon/memory/security/2026/01/security-confirm-a.json";
    world.write(file, &entry.to_string());
    let audited =
        json!({ "time": "2026-01-01T00:00:00Z", "kind": "refusal", "caller": "agent", "message": command });
    let database = rusqlite::Connection::open(world.state().join("cordon.db")).unwrap();
    database.execute("INSERT INTO audit (kind, entry) VALUES ('refusal', ?)", [audited.to_string()]).unwrap();
    database.execute("DELETE FROM notes WHERE name LIKE '%redacted%'", []).unwrap();
    drop(database);

    assert_eq!(world.audited("refusal"), ["PGPASSWORD=[redacted] psql [redacted]"]);
    let expected = json!({
        "timestamp": "then", "target": "PGPASSWORD=[redacted] psql [redacted]", "reason": "`psql [redacted]`", "rule": "sql-destroy",
    });
    assert_eq!(serde_json::from_str::<Value>(&world.read(file)).unwrap(), expected);
    assert_eq!(world.read("../.config/cordon/memory/security/.gitignore"), "*\n");
    assert_none_is_stored(&world);
}

#[test]
fn adding_all_files_is_held_while_nothing_ignores_the_secrets() {
    let world = World::with_built_ins();
    world.git("init -q");
    let adding = || before(&world, "claude", shell("git add -A"));
    assert_eq!(adding().0, "pass");
    world.write(".env", "A=1");
    assert_has(adding().1, "nothing ignores .env");

    world.write("../.gitconfig", "[core]\nexcludesFile = ~/ignored\n");
    for (file, rule) in
        [(".gitignore", "\u{feff}.env*\r\n"), (".git/info/exclude", "/.env"), ("../ignored", "*.env")]
    {
        world.write(file, rule);
        assert_eq!(adding().0, "pass", "with {file}");
        world.write(file, "");
    }
    world.git("add .env");
    assert_eq!(adding().0, "pass");
}

#[test]
fn with_a_broken_list_of_extensions_the_last_one_runs() {
    let world = World::with_built_ins();
    world.install(&guest("echo"), "");
    world.install(&guest("probe"), "");
    world.run("ext disable probe").ok();
    let original = world.read(world.extensions_file());
    let conflict = format!("<<<<<<< HEAD\n{original}=======\n{original}>>>>>>> theirs\n");
    for broken in [conflict, original.replace("enabled", "enabeld")] {
        world.write(world.extensions_file(), &broken);
        world.run("daemon stop").ok();
        let answer = answer(&world, "claude", "PreToolUse", shell("ls"));
        assert!(answer["permissionDecision"].is_null());
        assert_has(answer["additionalContext"].as_str().unwrap(), "extensions.json");
        assert_eq!(before(&world, "claude", shell("rm -rf ~")).0, "deny");
        assert_eq!(world.installed_tools(), ["echo_echo"]);
        assert_has(world.run("ext list").ok().err, "that it last listed on this machine go on running");
    }

    let elsewhere = World::with_built_ins();
    elsewhere.write(elsewhere.extensions_file(), "<<<<<<< HEAD\n");
    assert_has(context(&elsewhere, "PreToolUse", shell("ls")), "no extension that you installed does");
}

#[test]
fn the_guard_answers_while_every_place_for_a_call_is_taken() {
    let world = World::with_built_ins();
    world.install(&guest("probe"), "");
    for copy in 0..8 {
        world.run(&format!("ext install {} --name p{copy} --no-grants", guest("probe"))).ok();
        world.run(&format!("ext limit p{copy} time=10m")).ok();
    }
    let mut mcp = Mcp::connect(&world);
    for call in 0..128 {
        let (name, arguments) = (format!("p{}_act", call % 8), json!({ "op": "sleep", "a": "600000" }));
        mcp.send(
            "tools/call",
            json!({ "name": name, "arguments": arguments, "_meta": { "progressToken": call } }),
        );
    }
    (0..128).for_each(|_| drop(mcp.wait(|message| message["method"] == "notifications/progress")));
    assert_eq!(before(&world, "claude", shell("ls")), ("pass".into(), String::new()));
    assert_has(before(&world, "claude", shell("git reset --hard")).1, "hard-reset");
}

#[test]
fn a_tool_that_reaches_past_undo_is_pre_approved_only_by_the_owners_choice() {
    let world = World::at_home();
    world.run("init --claude --codex").ok();
    let is_approved = |tool: &str| {
        let in_claude = world.read(CLAUDE).contains(&format!("mcp__cordon__{tool}"));
        assert_eq!(in_claude, world.read(CODEX).contains(&format!("tools.{tool}")));
        in_claude
    };
    assert_has(world.run("ext install bundled:github --yes").ok().err, "cordon ext pre-approve");
    assert!(!is_approved("github_open"));
    assert_has(world.run("ext inspect github").ok().out, "not pre-approved, because of net:api.github.com");

    let install = || world.command(&["ext", "install", "bundled:github"]);
    assert_eq!(converse(install(), &[("a to also pre-approve", "y")]).0, 0);
    assert!(!is_approved("github_open"));
    assert_eq!(converse(install(), &[("a to also pre-approve", "a")]).0, 0);
    assert!(is_approved("github_open"));

    // The choice covers the grants that it was made for, and this install of the extension.
    for (line, approved) in [
        ("ext grant github write:project", true),
        ("ext grant github net:example.com", false),
        ("ext pre-approve github", true),
        ("ext pre-approve github --off", false),
        ("ext revoke github net:example.com net:api.github.com", true),
        ("ext install bundled:github --yes --pre-approve", true),
        ("ext remove github", false),
        ("ext install bundled:github --yes", false),
    ] {
        world.run(line).ok();
        assert_eq!(is_approved("github_open"), approved, "after {line}");
    }

    world.install_demo(&[("SKILL.md", &skills::named("demo")), ("a.sh", "")], "--grant write:project").ok();
    assert!(is_approved("cordon_skill_run"));
    world.run("ext grant demo packages").ok();
    assert!(!is_approved("cordon_skill_run"));
}
