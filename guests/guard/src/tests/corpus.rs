//! Runs a collection of real commands through the guard, to see what it stops. None is ever run by a shell.

use super::*;

/// Reads the file that `GUARD_CORPUS` names. Each line is an object with a `command`, and with the `cwd` and `home`
/// in which it was given, if those are known. Each one that is stopped is printed with its `rule` and `reason`.
#[test]
#[ignore = "it needs a file of commands"]
fn print_what_is_stopped() {
    let file = std::env::var("GUARD_CORPUS").expect("GUARD_CORPUS names a JSONL file");
    let lines = std::fs::read_to_string(file).unwrap();
    let mut stopped = 0;
    for line in lines.lines() {
        let mut record: Value = serde_json::from_str(line).unwrap();
        if let Some(Finding { rule, reason, .. }) = finding_for(&record) {
            record["rule"] = rule.into();
            record["reason"] = reason.into();
            println!("{record}");
            stopped += 1;
        }
    }
    println!("{stopped} of {} commands are stopped", lines.lines().count());
}

/// The disk on which the command was given is not known, so it is judged on an empty one.
fn finding_for(record: &Value) -> Option<Finding> {
    let home = record["home"].as_str().unwrap_or("/home/ada");
    let folder = record["cwd"].as_str().unwrap_or(PROJECT);
    let place = Place {
        home: home.into(),
        project: (folder != home && folder != "/").then(|| folder.into()),
        cordon_home: format!("{home}/.config/cordon").into(),
        cordon_state: format!("{home}/.local/state/cordon").into(),
        protected: Protected::usual(home),
        resolve: Path::to_path_buf,
        exists: |_| false,
        is_new_to_git: |_| false,
    };
    let patterns = Patterns::default();
    let mut judge = Judge::new(&place, &patterns, &[]);
    judge.script(record["command"].as_str().unwrap(), &mut Scope::new(&place, folder));
    judge.finish()
}
