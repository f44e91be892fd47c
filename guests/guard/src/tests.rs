//! The commands here are data. None is ever run.

mod corpus;
mod limits;
mod losses;
mod own_commands;
mod patterns;
mod rows;
mod unparsed;

use std::cell::Cell;
use std::path::{Component, Path, PathBuf};

use cordon_sdk::serde_json::{self, Value};

use crate::judge::{Finding, Judge, Place};
use crate::paths::{Protected, Use};
use crate::patterns::Patterns;
use crate::rules::{ALL, Level, NOT_KEPT, REMOVE_WORKTREE};
use crate::shell::Scope;

const PROJECT: &str = "/home/ada/code/app";

/// All the links on the disk.
const LINKS: [(&str, &str); 5] = [
    ("/home/ada/code/app/keys", "/home/ada/.ssh"),
    ("/home/ada/.claude/settings.json", "/home/ada/dotfiles/claude/settings.json"),
    ("/home/ada/.claude.json", "/home/ada/dotfiles/claude-state.json"),
    ("/home/ada/.codex", "/home/ada/dotfiles/codex"),
    ("/home/ada/private", "/mnt/vault"),
];

/// All else that is on the disk, from the home folder.
const FILES: &str = "Documents/notes.txt .config/cordon/user/goals.md code/app/.env code/app/Makefile code/app/tests \
    code/app/docs/guide.md code/app/.git/HEAD code/app/app/models code/app/README.markdown code/app/scripts/deploy.ps1 \
    code/app/data/app.db code/app/data/app.db-wal code/app/data/log code/app/data/log.gz";

const TABLES: [&str; 16] = [
    include_str!("../../../tests/cases/guard-rules.txt"),
    include_str!("../../../tests/cases/guard/everyday.txt"),
    include_str!("../../../tests/cases/guard/destructive.txt"),
    include_str!("../../../tests/cases/guard/nesting.txt"),
    include_str!("../../../tests/cases/guard/cordon.txt"),
    include_str!("../../../tests/cases/guard/scripts.txt"),
    include_str!("../../../tests/cases/guard/files.txt"),
    include_str!("../../../tests/cases/guard/secrets.txt"),
    include_str!("../../../tests/cases/guard/secret-printers.txt"),
    include_str!("../../../tests/cases/guard/services.txt"),
    include_str!("../../../tests/cases/guard/requests.txt"),
    include_str!("../../../tests/cases/guard/machine.txt"),
    include_str!("../../../tests/cases/guard/processes.txt"),
    include_str!("../../../tests/cases/guard/version-control.txt"),
    include_str!("../../../tests/cases/guard/clouds.txt"),
    include_str!("../../../tests/cases/guard/unparsed.txt"),
];

thread_local! {
    static HOST_CALLS: Cell<u32> = const { Cell::new(0) };
}

fn resolve(path: &Path) -> PathBuf {
    HOST_CALLS.set(HOST_CALLS.get() + 1);
    path.components().fold(PathBuf::new(), |mut resolved, part| {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
        LINKS
            .iter()
            .find(|(link, _)| resolved.as_os_str() == *link)
            .map_or(resolved, |(_, target)| target.into())
    })
}

fn exists(path: &Path) -> bool {
    // Only what has something in it is a folder here.
    let (is_folder, path) = (path.to_string_lossy().ends_with("/."), resolve(path));
    let mut files = FILES.split_ascii_whitespace().map(|file| Path::new("/home/ada").join(file));
    files.any(|file| file.starts_with(&path) && !(is_folder && file == path))
}

fn place() -> Place {
    Place {
        home: "/home/ada".into(),
        project: Some(PROJECT.into()),
        cordon_home: "/home/ada/.config/cordon".into(),
        cordon_state: "/home/ada/.local/state/cordon".into(),
        protected: Protected::usual("/home/ada"),
        resolve,
        exists,
        is_new_to_git: |path| resolve(path) == Path::new("/home/ada/code/new/.env.local"),
    }
}

/// A call that starts with `Read`, `Write` or `Delete` is that file tool's. `Tool NAME JSON` is any other tool's.
fn judged_at(place: &Place, call: &str, patterns: &Patterns) -> Option<Finding> {
    judge_call(place, call, patterns).finish()
}

fn judge_call<'a>(place: &'a Place, call: &str, patterns: &'a Patterns) -> Judge<'a> {
    let mut judge = Judge::new(place, patterns, &[]);
    let folder = place.project.as_ref().unwrap_or(&place.home);
    match call.split_once(' ') {
        Some(("Read", path)) => judge.search(&folder.join(path)),
        Some(("Write", path)) => judge.path(&folder.join(path), Use::Write),
        Some(("Delete", path)) => judge.removal(&folder.join(path), false),
        Some(("Tool", call)) if let Some((name, arguments)) = call.split_once(' ') => {
            judge.tool(name, arguments, &folder.to_string_lossy())
        }
        _ => judge.script(call, &mut Scope::new(place, &folder.to_string_lossy())),
    }
    judge
}

fn judged(call: &str, patterns: &str) -> Option<Finding> {
    judged_at(&place(), call, &Patterns::parse(patterns))
}

/// Each line of a table is a rule's name, or `-` for none, and a call with `⏎` for its line breaks.
fn cases(table: &str) -> impl Iterator<Item = (&str, String)> {
    let lines = table.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    lines.filter_map(|line| line.split_once(' ')).map(|(expected, call)| (expected, call.replace('⏎', "\n")))
}

fn check(place: &Place, table: &str, patterns: &str) {
    let patterns = Patterns::parse(patterns);
    let wrong = cases(table).filter_map(|(expected, call)| {
        let finding = judged_at(place, &call, &patterns);
        (finding.as_ref().map_or("-", |finding| &finding.rule) != expected)
            .then(|| format!("{expected} {call:?}: {finding:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn labelled_commands_get_their_verdicts() {
    for (home, project) in [
        ("/home/ada", PROJECT),
        ("/Users/Ada L", "/Users/Ada L/app"),
        ("/root", "/app"),
        ("/tmp/a/home", "/tmp/a/home/app"),
        ("/tmp/a/home", "/tmp/a/app"),
    ] {
        check_labelled(&Place {
            home: home.into(),
            project: Some(project.into()),
            protected: Protected::usual(home),
            ..place()
        });
    }
}

fn check_labelled(place: &Place) {
    let lines = include_str!("../../../tests/cases/guard.jsonl").lines();
    let wrong = lines.map(|line| serde_json::from_str::<Value>(line).unwrap()).filter_map(|case| {
        let finding = judged_at(place, case["command"].as_str().unwrap(), &Patterns::default());
        let verdict = match finding.as_ref().map(|finding| finding.level) {
            Some(Level::Deny) => "deny",
            Some(Level::Ask) => "ask",
            _ => "allow",
        };
        (case["expect"] != verdict).then(|| format!("{case}: {finding:?}\n"))
    });
    assert_eq!(wrong.collect::<String>(), "", "in {:?}", place.project);
}

#[test]
fn each_rule_covers_its_kind() {
    let tables = TABLES.concat();
    check(&place(), &tables, "");
    for rule in ALL {
        let depends_on_journal = [NOT_KEPT.name, REMOVE_WORKTREE.name].contains(&rule.name);
        assert!(
            depends_on_journal || tables.contains(&format!("\n{} ", rule.name)),
            "{} has no case",
            rule.name
        );
        assert!(
            include_str!("../../../docs/guard.md").contains(&format!("`{}`", rule.name)),
            "{} is not in the docs",
            rule.name
        );
    }
}

#[test]
fn file_tools_meet_the_same_rules() {
    let table = "
        - Write src/main.rs
        - Write app/[id]/page.tsx
        - Read /home/ada/.ssh/config
        - Delete src/old.rs
        private-key Read keys/id_rsa
        sensitive-file Write .env
        cordon-tokens Read /home/ada/.local/state/cordon/owner.token
        cordon-settings Write /home/ada/.claude/settings.json
        cordon-settings Write /home/ada/dotfiles/codex/hooks.json
        cordon-settings Write /home/ada/.cargo/bin/cordon-hook
        cordon-settings Delete .claude/settings.local.json
        remove-outside-project Delete ../notes.txt
    ";
    check(&place(), table, "");
}

#[test]
fn a_commands_own_markers_are_ordinary_characters() {
    let table = "
        wipe-home sh -c 'echo \u{fdd2}; rm -rf ~'
        wipe-home sh -c $'echo \\ufdd2; rm -rf ~'
        - rm -rf '\u{fffc}'
    ";
    check(&place(), table, "");
}

#[test]
fn tokens_are_closed_where_the_state_is_inside_cordons_home() {
    let (cordon_home, cordon_state) =
        ("/home/ada/dotfiles/cordon".into(), "/home/ada/dotfiles/cordon/.cordon-state".into());
    let table = r#"
        cordon-tokens cat "$CORDON_HOME/.cordon-state/owner.token"
        cordon-tokens cat cordon/.c*/*
        cordon-tokens grep -r . cordon
        cordon-tokens rg -uu . "$CORDON_HOME"
        cordon-tokens tar czf /tmp/a.tgz .
        cordon-tokens find . -name '*.token' | xargs cat
        cordon-settings echo {} > cordon/config.json
        - cat cordon/* cordon/user/*.md; rg goal; grep -r goal cordon/user; git add -A
        - grep -rn --include='*.md' goal .
    "#;
    check(
        &Place { project: Some("/home/ada/dotfiles".into()), cordon_home, cordon_state, ..place() },
        table,
        "",
    );
}

#[test]
fn in_the_home_folder_there_is_no_project() {
    let table = "
        - rm -rf /tmp/scratch; echo a > notes.txt; rg TODO
        search-secrets grep -r TODO .
        wipe-home rm -rf *
        remove-outside-project rm -rf Documents
    ";
    check(&Place { project: None, ..place() }, table, "");
}
