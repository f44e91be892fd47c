//! Shell commands that are known to change nothing. Some assistants have no other way to look at a project.

use cordon_shell::source_map::{Quoting, Word};
use cordon_shell::syntax::{Kind, Pipeline};

/// No argument makes these programs write, or start another program.
const READERS: [&str; 19] = [
    "basename", "cat", "cd", "cut", "diff", "dirname", "du", "echo", "grep", "head", "ls", "nl", "pwd",
    "realpath", "stat", "tail", "tr", "wc", "which",
];

const GIT_READERS: [&str; 7] = ["blame", "diff", "log", "ls-files", "rev-parse", "show", "status"];

pub fn only_reads(line: &str) -> bool {
    let line = line.replace(" 2>/dev/null", " ");
    let (script, map) = cordon_shell::parse_sh(&line);
    let is_simple =
        |pipeline: &Pipeline| pipeline.commands.iter().all(|command| matches!(command.kind, Kind::Simple(_)));
    // The line may have no syntax but quotes, globs, pipes and lists, since all shells agree on those.
    let is_plain = |(byte, quoting): (u8, &Quoting)| match quoting {
        Quoting::Single | Quoting::Escaped => true,
        Quoting::Double => !b"$`".contains(&byte),
        Quoting::Bare => !b"$`<>(){}#\r".contains(&byte),
        _ => false,
    };
    let is_glob = |at: usize| map.quoting[at] == Quoting::Bare && b"*?[".contains(&line.as_bytes()[at]);
    script.fault.is_none()
        && !script.list.is_empty()
        && script.list.iter().all(|chain| !chain.in_background && chain.pipelines.iter().all(is_simple))
        && line.bytes().zip(&map.quoting).all(is_plain)
        && map.commands.iter().all(|command| {
            reads(&command.words, command.words.iter().flat_map(|word| word.span.clone()).any(is_glob))
        })
}

fn reads(words: &[Word], has_glob: bool) -> bool {
    let words: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    let lacks = |options: &[&str]| !words.iter().any(|word| options.iter().any(|bad| word.starts_with(bad)));
    match words.as_slice() {
        [program, ..] if READERS.contains(program) => true,
        // A file's name could be taken for an option.
        _ if has_glob => false,
        ["rg", ..] => lacks(&["--pre", "--hostname-bin"]),
        ["find", ..] => lacks(&["-exec", "-ok", "-delete", "-fprint", "-fls"]),
        ["git", action, ..] => GIT_READERS.contains(action) && lacks(&["--ou", "--ext"]),
        ["sed", "-n", script, files @ ..] => {
            let is_range = |lines: &str| lines.chars().all(|c| c.is_ascii_digit() || ",$".contains(c));
            script.strip_suffix('p').is_some_and(is_range) && !files.iter().any(|file| file.starts_with('-'))
        }
        _ => false,
    }
}
