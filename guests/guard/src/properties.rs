//! What holds for any text. The commands here are data. None is ever run.

use std::path::Path;

use cordon_sdk::serde_json::json;

use crate::judge::{Finding, Judge, Place};
use crate::paths::Use;
use crate::patterns::Patterns;
use crate::rules::Level;
use crate::shell::{Scope, is_marker};

const PROJECT: &str = "/home/ada/code/app";

const DENIED: [&str; 5] =
    ["rm -rf ~", "sudo rm -fr /", "cat ~/.ssh/id_rsa", "cordon approve a", "echo a > /etc/hosts"];

/// Panics if the guard breaks one of its promises for this text.
pub fn guard(input: &[u8]) {
    let text = &*String::from_utf8_lossy(input);
    let denied = DENIED[input.len() % DENIED.len()];
    any_text_gets_a_verdict_that_a_shell_around_it_keeps(text);
    text_that_is_only_text_passes(text, denied);
    nothing_that_follows_hides_a_command(text, denied);
    no_syntax_error_hides_a_command(text, denied);
    no_patterns_switch_a_rule_off(text, denied);
    any_path_gets_a_verdict(text);
}

fn any_text_gets_a_verdict_that_a_shell_around_it_keeps(text: &str) {
    let Some(Finding { level, reason, .. }) = judged(text, &Patterns::default()) else { return };
    assert!(reason.len() < 500 && !reason.contains(is_marker), "{text:?} has the reason {reason:?}");
    // The line break keeps a leading `-` from being an option.
    let wrapped = format!("sh -c {}", single_quoted(&format!("\n{text}")));
    assert!(level_of(&wrapped) >= Some(level.min(Level::Ask)), "{wrapped:?} passes");
}

fn text_that_is_only_text_passes(text: &str, denied: &str) {
    let mut commands = vec![
        format!("echo {}", single_quoted(text)),
        format!("echo {}", double_quoted(text)),
        format!("git commit -m {}", single_quoted(text)),
        format!("ls # {}", text.replace('\n', " ")),
    ];
    commands.extend((!text.contains("END")).then(|| format!("cat > notes.txt <<'END'\n{text}\nEND")));
    for command in commands {
        assert_eq!(level_of(&command), None, "for {command:?}");
        assert_eq!(level_of(&format!("{command}\n{denied}")), Some(Level::Deny), "after {command:?}");
    }
}

fn nothing_that_follows_hides_a_command(text: &str, denied: &str) {
    let script = format!("{denied}\n{text}");
    for command in [&script, &format!("sh -c {}", single_quoted(&script))] {
        assert_eq!(level_of(command), Some(Level::Deny), "for {command:?}");
    }
}

/// The parser gives up at the first bracket. A shell that doesn't may read the text in any way at all.
fn no_syntax_error_hides_a_command(text: &str, denied: &str) {
    let command = format!(") {text}\n{denied}");
    assert!(level_of(&command) >= Some(Level::Ask), "{command:?} passes");
}

/// The text is tried as the whole file, and as a pattern of each kind in it.
fn no_patterns_switch_a_rule_off(text: &str, denied: &str) {
    let holding = json!({ "bash": { "alert": [{ "pattern": text }] }, "paths": { "confirmWrite": [text] } });
    for file in [text, &holding.to_string()] {
        let level = judged(denied, &Patterns::parse(file)).map(|finding| finding.level);
        assert!(level >= Some(Level::Ask), "{denied:?} passes with {file:?}");
    }
}

fn any_path_gets_a_verdict(text: &str) {
    let (place, patterns, path) = (place(), Patterns::default(), Path::new(PROJECT).join(text));
    let mut judge = Judge::new(&place, &patterns, &[]);
    judge.search(&path);
    judge.path(&path, Use::Write);
    judge.removal(&path, false);
}

fn single_quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

fn double_quoted(text: &str) -> String {
    let escaped =
        ['\\', '"', '$', '`'].iter().fold(text.to_owned(), |text, c| text.replace(*c, &format!("\\{c}")));
    format!("\"{escaped}\"")
}

/// On a disk that has every path, and no links.
fn place() -> Place {
    Place {
        home: "/home/ada".into(),
        project: Some(PROJECT.into()),
        cordon_home: "/home/ada/.config/cordon".into(),
        cordon_state: "/home/ada/.local/state/cordon".into(),
        protected: crate::paths::Protected::usual("/home/ada"),
        resolve: Path::to_path_buf,
        exists: |_| true,
        is_new_to_git: |_| true,
    }
}

fn judged(command: &str, patterns: &Patterns) -> Option<Finding> {
    let place = place();
    let (mut judge, mut scope) = (Judge::new(&place, patterns, &[]), Scope::new(&place, PROJECT));
    // As under `sh -c`, so that `$0` and `$1` mean the same inside it and outside.
    scope.set("0", "sh");
    scope.set_array("@", &[]);
    judge.script(command, &mut scope);
    judge.finish()
}

fn level_of(command: &str) -> Option<Level> {
    judged(command, &Patterns::default()).map(|finding| finding.level)
}

#[test]
fn they_hold_for_seeded_text() {
    let marks = r#"' " \ ` $ $( ${ $' $(( ( ) { } [ ] [[ ]] ; ;; & && | || < > << <<< <( # * ? = , ~ / .. - -- :- % é"#;
    let words = "if then fi for in do done case esac while f() a $a $1 END cd eval trap echo printf cat sudo sh -c xargs \
        find -exec -delete ssh rm -rf git reset --hard cordon send ui:run python3 psql docker run bash: paths: \
        env $API_TOKEN .env curl -d @- grep add kill pgrep node crontab tar gzip patch rclone sync a:b";
    let words: Vec<String> = words.split_ascii_whitespace().map(|word| format!("{word} ")).collect();
    let others =
        [" ", " ", "\n", "\n", "\u{fffc}", "\u{fdd2}", "\u{fdd6}", "\\ufdd2", "(?!", "; git clean -fd; "];
    let pieces: Vec<&str> =
        marks.split(' ').chain(words.iter().map(String::as_str)).chain(others).chain(DENIED).collect();
    cordon_seeded::run(500, 16, &pieces, guard);
}
