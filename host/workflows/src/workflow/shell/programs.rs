//! The places in a command where even a quoted value would be run, or read as code.

use std::ops::Range;

use cordon_shell::source_map::{EXPANSION, SimpleCommand, Word};

const SHELLS: [&str; 10] = ["sh", "bash", "dash", "ash", "zsh", "ksh", "mksh", "fish", "csh", "tcsh"];

/// Interpreters, each with the letters of its options that take code.
const INTERPRETERS: [(&str, &str); 7] = [
    ("python", "c"),
    ("node", "ep"),
    ("bun", "ep"),
    ("perl", "eE"),
    ("ruby", "e"),
    ("php", "r"),
    ("osascript", "e"),
];

/// Programs that run the command that follows, each with its options that take a value.
const WRAPPERS: [(&str, &str); 14] = [
    ("builtin", ""),
    ("busybox", ""),
    ("command", ""),
    ("doas", "-u -C"),
    ("env", "-u -C"),
    ("exec", "-a"),
    ("nice", "-n"),
    ("nohup", ""),
    ("setsid", ""),
    ("stdbuf", "-i -o -e"),
    ("sudo", "-u -g -C -D -p -T"),
    ("time", "-f -o"),
    ("timeout", "-k -s --kill-after --signal"),
    ("xargs", "-I -n -P -L -d -a -s -E"),
];

/// Programs that pass their input to a command among their arguments.
const RELAYS: [&str; 5] = ["docker", "podman", "kubectl", "ssh", "chroot"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Danger {
    Program,
    ShellCode,
    OtherCode,
    Arithmetic,
    Name,
    Format,
}

impl Danger {
    pub fn spares_numbers(self) -> bool {
        matches!(self, Self::Format | Self::OtherCode)
    }
}

pub type DangerSpans = Vec<(Range<usize>, Danger)>;

fn is_assignment(word: &Word) -> bool {
    word.text.split_once('=').is_some_and(|(name, _)| {
        let name = name.strip_suffix('+').unwrap_or(name);
        name.starts_with(|c: char| !c.is_ascii_digit())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    })
}

fn program(word: &Word) -> &str {
    word.text.rsplit('/').next().unwrap_or_default()
}

fn all<'a>(words: impl IntoIterator<Item = &'a Word>, danger: Danger) -> DangerSpans {
    words.into_iter().map(|word| (word.span.clone(), danger)).collect()
}

/// The words from the program's name on.
pub fn invocation(command: &SimpleCommand) -> &[Word] {
    &command.words[command.words.iter().take_while(|word| is_assignment(word)).count()..]
}

/// Whether the command gives a value to this variable of the shell's.
pub fn sets(command: &SimpleCommand, name: &str) -> bool {
    let takes_names = invocation(command)
        .first()
        .is_some_and(|first| ["for", "read", "local", "select", "getopts"].contains(&first.text.as_str()));
    command.words.iter().any(|word| {
        word.text
            .strip_prefix(name)
            .is_some_and(|rest| rest.starts_with('=') || takes_names && rest.is_empty())
    })
}

pub fn dangers(command: &SimpleCommand) -> DangerSpans {
    let mut words = invocation(command);
    let mut found = DangerSpans::new();
    let mut takes_input_as_words = false;
    // As in `docker exec box sh -c …` and `find . -exec …`.
    for (at, word) in words.iter().enumerate().skip(1) {
        let is_run = ["-exec", "-execdir", "-ok"].contains(&words[at - 1].text.as_str());
        found.extend(all(is_run.then_some(word), Danger::Program));
        match code_of(program(word), &words[at + 1..]) {
            Some(Ok(spans)) => found.extend(spans),
            Some(Err(None)) if SHELLS.contains(&program(word)) && RELAYS.contains(&program(&words[0])) => {
                found.extend(input(command))
            }
            _ => {}
        }
    }
    while let Some((first, mut rest)) = words.split_first() {
        found.push((first.span.clone(), Danger::Program));
        let Some((name, valued)) = WRAPPERS.into_iter().find(|(name, _)| *name == program(first)) else {
            let is_fed = arguments(program(first), rest, &mut found);
            let becomes_code = takes_input_as_words && matches!(code_of(program(first), rest), Some(Ok(_)));
            found.extend(input(command).filter(|_| is_fed || becomes_code));
            break;
        };
        while let Some(word) = rest.first().filter(|word| {
            word.text.starts_with(|c: char| c == '-' || c.is_ascii_digit() && name != "timeout")
                || is_assignment(word)
        }) {
            match (name, word.text.as_str()) {
                ("command", "-v" | "-V") => return found,
                ("env", "-S") | ("sudo", "-s" | "-i") => found.extend(all(rest, Danger::ShellCode)),
                ("xargs", option) => {
                    takes_input_as_words |= option.starts_with("-I") || option.starts_with("-i")
                }
                _ => {}
            }
            rest = rest
                .get(1 + usize::from(valued.split(' ').any(|option| option == word.text))..)
                .unwrap_or_default();
        }
        takes_input_as_words |= name == "xargs" && rest.last().is_some_and(|last| last.text == "-c");
        words = rest.get(usize::from(name == "timeout")..).unwrap_or_default();
    }
    found
}

fn input(command: &SimpleCommand) -> impl Iterator<Item = (Range<usize>, Danger)> {
    command.piped_input.iter().chain(&command.redirected_input).map(|span| (span.clone(), Danger::ShellCode))
}

/// Says whether the program runs its input.
fn arguments(name: &str, words: &[Word], found: &mut DangerSpans) -> bool {
    let after = |option: &'static str| words.iter().skip_while(move |word| word.text != option).nth(1);
    let is_input = |word: &Word| ["-", "/dev/stdin"].contains(&word.text.as_str());
    let has = |options: &[&str]| words.iter().any(|word| options.contains(&word.text.as_str()));
    found.extend(match name {
        "eval" | "trap" | "alias" | "watch" | "ssh" | "parallel" => all(words, Danger::ShellCode),
        "su" | "runuser" | "flock" | "script" => all(after("-c"), Danger::ShellCode),
        "." | "source" => all(words.first(), Danger::Program),
        "let" => all(words, Danger::Arithmetic),
        "[[" if has(&["-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"]) => all(words, Danger::Arithmetic),
        "declare" | "typeset" | "local" if has(&["-i", "-a", "-A", "-n"]) => all(words, Danger::Arithmetic),
        "export" | "readonly" | "declare" | "typeset" | "local" | "unset" => {
            all(words.iter().filter(|word| !is_assignment(word)), Danger::Name)
        }
        "printf" => all(words.iter().find(|word| word.text != "--"), Danger::Format),
        "awk" | "gawk" | "mawk" if !has(&["-f"]) => {
            let is_value = |at: usize| at > 0 && ["-v", "-F"].contains(&words[at - 1].text.as_str());
            all(
                (0..words.len())
                    .find(|at| !words[*at].text.starts_with('-') && !is_value(*at))
                    .map(|at| &words[at]),
                Danger::OtherCode,
            )
        }
        _ => match code_of(name, words) {
            Some(Ok(spans)) => spans,
            Some(Err(script)) => {
                let is_told = SHELLS.contains(&name) && has(&["-s"]);
                let only_checks = words
                    .first()
                    .is_some_and(|first| first.text == if SHELLS.contains(&name) { "-n" } else { "--check" });
                found.extend(all(script.filter(|_| !is_told && !only_checks), Danger::Program));
                return is_told || script.is_none_or(is_input);
            }
            None => DangerSpans::new(),
        },
    });
    matches!(name, "." | "source") && words.first().is_some_and(is_input)
        || name == "ssh" && words.iter().filter(|word| !word.text.starts_with('-')).count() == 1
}

/// For a shell or an interpreter: the code among its arguments, or else the word that names its script.
fn code_of<'a>(name: &str, words: &'a [Word]) -> Option<Result<DangerSpans, Option<&'a Word>>> {
    // As in `$SHELL -c`.
    let may_be_shell = name.starts_with(EXPANSION) && words.first().is_some_and(|first| first.text == "-c");
    let stem = name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let interpreter = INTERPRETERS
        .into_iter()
        .find(|(interpreter, _)| *interpreter == stem)
        .map(|(_, letters)| (letters, Danger::OtherCode));
    let (letters, danger) =
        interpreter.or((SHELLS.contains(&name) || may_be_shell).then_some(("c", Danger::ShellCode)))?;
    let is_option = |word: &Word| word.text.len() > 1 && word.text.starts_with(['-', '+']);
    let valued: &[char] = if danger == Danger::ShellCode { &['o', 'O'] } else { &['W', 'X'] };
    let is_value = |at: usize| at > 0 && is_option(&words[at - 1]) && words[at - 1].text.ends_with(valued);
    let operand =
        (0..words.len()).find(|at| !is_option(&words[*at]) && !is_value(*at)).unwrap_or(words.len());
    let takes_code = |word: &Word| match word.text.strip_prefix("--") {
        Some(long) => ["eval", "print", "command"].iter().any(|option| long.starts_with(option)),
        None => is_option(word) && word.text.contains(|c| letters.contains(c)),
    };
    Some(match words[..operand].iter().any(takes_code) {
        true => Ok(all(words.iter().take(operand + 1), danger)),
        false => Err(words.get(operand)),
    })
}
