//! What the guard has the journal keep, and what it makes of the journal's answer.

use cordon_sdk::undo::Outcome;

use super::*;

pub const TABLES: [&str; 2] = [
    include_str!("../../../../tests/cases/guard/losses.txt"),
    include_str!("../../../../tests/cases/guard/losses-by-program.txt"),
];

/// Each as `Effect:path`, from the project. A `?` marks one that is kept only up to a size.
fn losses_of(call: &str) -> String {
    let (place, patterns, mut all) = (place(), Patterns::default(), Vec::new());
    judge_call(&place, call, &patterns).keep_losses(&mut |losses, max_bytes| {
        for loss in losses {
            let path = crate::paths::normal(&loss.path).replace(PROJECT, ".").replace("/home/ada", "~");
            let effect = format!("{:?}", loss.effect).replace("Effect::", "");
            all.push(format!("{}{effect}:{path}", if max_bytes.is_some() { "?" } else { "" }));
        }
        Ok(Outcome { kept: 1, missed: None, worktrees: Vec::new() })
    });
    if all.is_empty() { "-".into() } else { all.join(",") }
}

#[test]
fn each_way_to_destroy_a_file_names_it_to_the_journal() {
    let tables = TABLES.concat();
    let wrong = cases(&tables).filter_map(|(expected, call)| {
        let found = losses_of(&call);
        (found != expected).then(|| format!("{expected} {call:?}: {found}\n"))
    });
    let wrong: String = wrong.collect();
    assert!(wrong.is_empty(), "\n{wrong}");
}

#[test]
fn what_the_journal_cannot_keep_is_never_passed_in_silence() {
    let verdict = |call: &str, missed: Option<&str>, worktree: Option<&str>| {
        let (place, patterns) = (place(), Patterns::default());
        let mut judge = judge_call(&place, call, &patterns);
        judge.keep_losses(&mut |_, _| {
            let worktrees = Vec::from_iter(worktree.map(Into::into));
            Ok(Outcome { kept: 0, missed: missed.map(Into::into), worktrees })
        });
        judge.finish().map(|finding| (finding.level, finding.rule, finding.reason.ends_with("a.db")))
    };
    let found = |level, rule: &str| Some((level, rule.to_owned(), true));
    assert_eq!(verdict("rm -rf docs", None, None), None);
    assert_eq!(verdict("rm -rf docs", Some("a.db"), None), found(Level::Ask, "not-kept"));
    assert_eq!(verdict("rm -rf docs", None, Some("a.db")), found(Level::Ask, "remove-worktree"));
    assert_eq!(verdict("git clean -fdx", Some("a.db"), None), found(Level::Ask, "git-clean"));
    assert_eq!(verdict("tar xf a.tar", Some("a.db"), None), found(Level::Alert, "not-kept"));

    let (place, patterns) = (place(), Patterns::default());
    let mut judge = judge_call(&place, "rm Makefile", &patterns);
    judge.keep_losses(&mut |_, _| cordon_sdk::bail!("the journal is gone"));
    assert_eq!(judge.finish().unwrap().rule, "not-kept");
}
