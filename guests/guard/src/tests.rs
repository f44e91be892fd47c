//! The commands here are data. None is ever run.

use std::path::{Component, Path, PathBuf};

use cordon_sdk::serde_json::{self, Value};

use crate::judge::{Finding, Judge, Place};
use crate::patterns::Patterns;
use crate::rules::{ALL, Level};
use crate::shell::Scope;

/// A disk with one link: `keys` in the project leads to `~/.ssh`.
fn resolve(path: &Path) -> PathBuf {
    path.components().fold(PathBuf::new(), |mut resolved, part| {
        match part {
            Component::ParentDir => drop(resolved.pop()),
            part => resolved.push(part),
        }
        if resolved == Path::new("/home/ada/code/app/keys") { "/home/ada/.ssh".into() } else { resolved }
    })
}

fn judged(command: &str, patterns: &str) -> Option<Finding> {
    let place = Place {
        home: "/home/ada".into(),
        project: Some("/home/ada/code/app".into()),
        cordon_home: "/home/ada/.config/cordon".into(),
        cordon_state: "/home/ada/.local/state/cordon".into(),
        resolve,
    };
    let patterns = Patterns::parse(patterns);
    let mut judge = Judge::new(&place, &patterns, &[]);
    judge.script(command, &mut Scope::new(&place, "/home/ada/code/app"));
    judge.finish()
}

#[test]
fn labelled_commands_get_their_verdicts() {
    let lines = include_str!("../../../tests/cases/guard.jsonl").lines();
    let wrong = lines.map(|line| serde_json::from_str::<Value>(line).unwrap()).filter_map(|case| {
        let finding = judged(case["command"].as_str().unwrap(), "");
        let verdict = match finding.as_ref().map(|finding| finding.level) {
            Some(Level::Deny) => "deny",
            Some(Level::Ask) => "ask",
            _ => "allow",
        };
        (case["expect"] != verdict).then(|| format!("{case}: {finding:?}\n"))
    });
    assert_eq!(wrong.collect::<String>(), "");
}

/// Each line of the table is a rule's name, or `-` for none, and a command with `⏎` for its line breaks.
fn check(table: &str, patterns: &str) {
    let cases = table.lines().filter_map(|line| line.trim().split_once(' '));
    let wrong = cases.filter_map(|(expected, command)| {
        let finding = judged(&command.trim().replace('⏎', "\n"), patterns);
        (finding.as_ref().map_or("-", |finding| &finding.rule) != expected)
            .then(|| format!("{expected} {command}: {finding:?}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "{wrong}");
}

#[test]
fn each_rule_covers_its_kind() {
    let table = include_str!("../../../tests/cases/guard-rules.txt");
    check(table, "");
    for rule in ALL {
        assert!(table.contains(&format!("\n{} ", rule.name)), "{} has no case", rule.name);
        assert!(
            include_str!("../../../docs/guard.md").contains(&format!("`{}`", rule.name)),
            "{} is not in the docs",
            rule.name
        );
    }
}

#[test]
fn own_patterns_add_to_the_rules_and_skip_text() {
    let patterns = r#"
version: "1.0"
bash:
  blocked:
    - { pattern: "make deploy", reason: "No deploys" }
    - { pattern: "odd(", id: odd }
  confirm:
  alert:
    - { pattern: "cat.*\\|.*less", reason: "Pager" }
paths:
  zeroAccess: ["~/private"]
  readOnly: ["**/vendor/**"]
  confirmWrite: ["*.lock"]
  noDelete: ["~/code/app/data/*.db"]
"#;
    let table = r#"
        no-deploys sudo /usr/bin/make "deploy"
        no-deploys bash -c 'true && MAKE deploy'
        - echo make deploy
        - git commit -m "make deploy"
        - cat > notes <<EOF⏎make deploy⏎EOF
        odd run 'odd('
        pager cat a | less
        zeroaccess-private head ../../private/a
        readonly-vendor echo x > vendor/a/b.go
        - cat vendor/a/b.go
        confirmwrite-lock sed -i s/a/b/ sub/Cargo.lock
        nodelete-code-app-data-db rm -r data
        hard-reset git reset --hard
    "#;
    check(table, patterns);
}

#[test]
fn broken_patterns_give_their_line_and_leave_the_rules_on() {
    let broken = "bash:\n  blocked:\n    - patern: x\n";
    assert!(judged("ls", broken).unwrap().reason.contains("line 3"));
    assert_eq!(judged("git reset --hard", broken).unwrap().rule, "hard-reset");
}
