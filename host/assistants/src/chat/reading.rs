//! Shell commands that are known to change nothing. Some assistants have no other way to look at a project.

/// No argument makes these write, or start another program.
const READERS: [&str; 19] = [
    "basename", "cat", "cd", "cut", "diff", "dirname", "du", "echo", "grep", "head", "ls", "nl", "pwd",
    "realpath", "stat", "tail", "tr", "wc", "which",
];

const GIT_READERS: [&str; 7] = ["blame", "diff", "log", "ls-files", "rev-parse", "show", "status"];

#[derive(Default)]
struct Simple {
    source: String,
    has_glob: bool,
}

pub fn only_reads(line: &str) -> bool {
    split(&line.replace(" 2>/dev/null", " ")).is_some_and(|commands| commands.iter().all(reads))
}

/// None if the line has any syntax but quotes, globs, pipes and lists.
fn split(line: &str) -> Option<Vec<Simple>> {
    let (mut done, mut command, mut quote) = (Vec::new(), Simple::default(), None);
    let mut chars = line.chars().peekable();
    while let Some(c) = chars.next() {
        match (quote, c) {
            (Some(open), _) if c == open => quote = None,
            (Some('\''), _) => {}
            (_, '$' | '`') => return None,
            (_, '\\') => {
                command.source.extend([c, chars.next().filter(|next| *next != '\n')?]);
                continue;
            }
            (Some(_), _) => {}
            (None, '\'' | '"') => quote = Some(c),
            (None, '*' | '?' | '[') => command.has_glob = true,
            (None, '<' | '>' | '(' | ')' | '{' | '}' | '#') => return None,
            (None, '&' | '|' | ';' | '\n') => {
                if chars.next_if_eq(&c).is_none() && c == '&' {
                    return None;
                }
                done.push(std::mem::take(&mut command));
                continue;
            }
            (None, _) => {}
        }
        command.source.push(c);
    }
    done.push(command);
    Some(done)
}

fn reads(command: &Simple) -> bool {
    let words = shlex::split(&command.source).unwrap_or_default();
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    let lacks = |options: &[&str]| !words.iter().any(|word| options.iter().any(|bad| word.starts_with(bad)));
    match words.as_slice() {
        [program, ..] if READERS.contains(program) => true,
        // A file's name could be taken for an option.
        _ if command.has_glob => false,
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
