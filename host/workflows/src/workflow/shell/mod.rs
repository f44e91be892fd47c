//! A `run` step's script. Each placeholder becomes a shell variable, quoted to suit its place, so the text that the shell
//! parses is the same whatever the values are.

mod programs;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::ops::Range;
use std::os::unix::ffi::OsStringExt;
use std::process::Command;

use anyhow::{Result, ensure};
use cordon_shell::source_map::{Quoting, SourceMap};
use tempfile::NamedTempFile;

use self::programs::Danger;
use super::template::{self, Earlier, Fault, Variable};

/// The script is one argument, of which Linux takes 128KiB.
const MAX_SCRIPT: usize = 100 << 10;

/// Values go in the environment until they add up to this, and the rest in files. Each program that the script starts
/// inherits the environment, and has that much less room for its arguments.
const MAX_ENVIRONMENT: usize = 16 << 10;

/// In many shells, `echo` reads backslashes in its arguments, and takes some of them for options. The first argument of this
/// stand-in is what ends the line.
const ECHO: &str = r#"cordon_echo() { cordon_end=$1 cordon_gap=; shift; for cordon_word do printf %s "$cordon_gap$cordon_word"; cordon_gap=' '; done; printf %b "$cordon_end"; }; "#;

pub struct Script {
    pub source: String,
    code: String,
    /// `cordon_N` holds the value of the variable at index N.
    variables: Vec<(String, Variable)>,
}

type Edits = Vec<(Range<usize>, String)>;

impl Script {
    pub fn parse(source: &str, earlier_steps: &Earlier, faults: &mut Vec<Fault>) -> Self {
        let mut script = Self { source: source.into(), code: String::new(), variables: Vec::new() };
        if source.len() > MAX_SCRIPT || source.contains('\0') {
            faults
                .push((0..0, "a script may have 100KiB, and no NUL; put it in a file, and run that".into()));
            return script;
        }
        let (_, map) = cordon_shell::parse_sh(source);
        let dangers: Vec<_> = map.commands.iter().flat_map(programs::dangers).collect();
        let mut edits = Edits::new();
        let mut texts = Vec::new();
        for found in template::braced(source) {
            let at = found.span.start;
            let quoting = map.quoting[found.span.start];
            // As in `${input}`, which is the shell's own if the script gives it a value.
            let is_parameter = quoting == Quoting::Parameter && source[..at].ends_with('$');
            let is_set = || map.commands.iter().any(|command| programs::sets(command, found.name));
            if found.is_escaped {
                edits.push((at - 1..at, String::new()));
                continue;
            } else if quoting == Quoting::Comment || is_parameter && !found.name.contains('.') && is_set() {
                continue;
            }
            let may_be_code = !matches!(quoting, Quoting::Bare | Quoting::Double | Quoting::Heredoc);
            let variable = match found.variable(earlier_steps, may_be_code) {
                Ok(Some(variable)) => variable,
                other => {
                    faults.extend(other.err());
                    continue;
                }
            };
            let danger = danger_at(at, &map, &dangers)
                .filter(|danger| !danger.spares_numbers() || !variable.is_number());
            if let Some(why) = objection(quoting, danger, is_parameter) {
                faults.push((found.span.clone(), format!("`{{{}}}` {why}", found.name)));
            }
            texts.extend((!variable.is_number()).then_some(at));
            let known = script.variables.iter().position(|(_, known)| *known == variable);
            let name = format!("${{cordon_{}}}", known.unwrap_or(script.variables.len()));
            script.variables.extend(known.is_none().then(|| (found.name.into(), variable)));
            edits.push(match quoting {
                Quoting::Bare => (found.span, format!("\"{name}\"")),
                Quoting::Single => (found.span, format!("'\"{name}\"'")),
                _ => (found.span, name),
            });
        }
        open_heredocs(source, &map, &mut edits);
        if replace_echo(&map, &texts, &mut edits) {
            script.code += ECHO;
        }
        edits.sort_by_key(|(span, _)| (span.start, span.end));
        let mut done = 0;
        // A backslash that is dropped needs no escape.
        for (span, text) in edits {
            if span.start >= done {
                script.code.extend([&source[done..span.start], &text]);
                done = span.end;
            }
        }
        script.code += &source[done..];
        script
    }

    /// The files must outlast the command.
    pub fn command(
        &self,
        shell: &str,
        mut value_of: impl FnMut(&Variable) -> Result<Vec<u8>>,
    ) -> Result<(Command, Vec<NamedTempFile>)> {
        let mut command = Command::new(shell);
        let mut opening = String::new();
        let mut files = Vec::new();
        let mut room = MAX_ENVIRONMENT;
        for (number, (written, variable)) in self.variables.iter().enumerate() {
            let name = format!("cordon_{number}");
            let value = value_of(variable)?;
            ensure!(
                !value.contains(&0),
                "{{{written}}} has a NUL byte, which no shell can hold; read it from the step's `.file`"
            );
            if value.len() <= room {
                room -= value.len();
                command.env(name, OsString::from_vec(value));
            } else {
                let file = NamedTempFile::with_prefix("cordon-value-")?;
                std::fs::write(&file, value)?;
                command.env_remove(&name).env(format!("{name}_file"), file.path());
                // The dot keeps the value's last newlines.
                opening += &format!(
                    r#"{name}=$(command -p cat "${name}_file" && echo .) || exit; {name}=${{{name}%.}}; "#
                );
                files.push(file);
            }
        }
        command.arg("-c").arg("--").arg(opening + &self.code).arg("sh");
        Ok((command, files))
    }
}

/// A heredoc's body counts as being where its delimiter is.
fn danger_at(at: usize, map: &SourceMap, dangers: &[(Range<usize>, Danger)]) -> Option<Danger> {
    let around = map
        .heredocs
        .iter()
        .filter(|heredoc| heredoc.body.contains(&at))
        .map(|heredoc| heredoc.delimiter.start);
    let offsets: Vec<usize> = around.chain([at]).collect();
    let found = dangers.iter().filter(|(span, _)| offsets.iter().any(|offset| span.contains(offset)));
    found.map(|(_, danger)| *danger).min_by_key(|danger| danger.spares_numbers())
}

fn objection(quoting: Quoting, danger: Option<Danger>, is_parameter: bool) -> Option<&'static str> {
    Some(match (quoting, danger) {
        (Quoting::Unparsed, _) => {
            "is in or after a command that doesn't parse, so it can't be quoted; check the script with `sh -n`"
        }
        _ if is_parameter => "follows a `$`, so the shell would take it for its own; drop the `$`",
        (Quoting::Arithmetic, _) | (_, Some(Danger::Arithmetic)) => {
            "is in arithmetic, which can run its text; compare with `[`, or compute with `expr`"
        }
        (_, Some(Danger::Program)) => {
            "is in command position, so its value would be run; name the program, and pass it as an argument"
        }
        (_, Some(Danger::ShellCode)) => {
            "would be read as code, as by `eval` or `sh -c`; pass it as an argument, as in: sh -c 'ls \"$1\"' sh VALUE"
        }
        (_, Some(Danger::OtherCode)) => {
            "would be part of a program's source; pass it as an argument after that"
        }
        (_, Some(Danger::Name)) => "would name a variable; only a value can come from a placeholder",
        (_, Some(Danger::Format)) => {
            "would be printf's format; pass it after one, as in: printf '%s\\n' VALUE"
        }
        (Quoting::Delimiter, _) => "can't be a heredoc's delimiter",
        (Quoting::Parameter | Quoting::Unportable, _) => {
            "is where shells differ about quoting; first assign it to a variable, and use that"
        }
        _ => return None,
    })
}

/// A quoted heredoc expands nothing. One with a placeholder becomes a plain one, with all its other text escaped.
fn open_heredocs(source: &str, map: &SourceMap, edits: &mut Edits) {
    for heredoc in map.heredocs.iter().filter(|heredoc| heredoc.is_quoted) {
        let body = &source[heredoc.body.clone()];
        if edits.iter().any(|(span, text)| heredoc.body.contains(&span.start) && !text.is_empty()) {
            // Dash loses a byte that is not ASCII after a line's start that is also the delimiter's.
            let is_free =
                |letter: &char| !body.lines().any(|line| line.trim_start_matches('\t').starts_with(*letter));
            let letter = ('A'..='Z').rev().chain(['_']).find(is_free).unwrap_or('_');
            let delimiter = (0..)
                .map(|number| format!("{letter}_END_{number}"))
                .find(|delimiter| !source.contains(delimiter))
                .unwrap_or_default();
            let special = body.match_indices(['\\', '$', '`']).map(|(at, c)| (heredoc.body.start + at, c));
            edits.extend(special.map(|(at, c)| (at..at + 1, format!("\\{c}"))));
            edits.push((heredoc.delimiter.clone(), delimiter.clone()));
            edits.extend(heredoc.terminator.clone().map(|span| (span, delimiter)));
        }
    }
}

/// Says whether any `echo` is given a text's placeholder. `echo -e` asks for its backslashes to be read, and stays.
fn replace_echo(map: &SourceMap, texts: &[usize], edits: &mut Edits) -> bool {
    let before = edits.len();
    for words in map.commands.iter().map(programs::invocation) {
        let [echo, first, ..] = words else { continue };
        let has_text = || words.iter().any(|word| texts.iter().any(|at| word.span.contains(at)));
        match first.text.as_str() {
            _ if echo.text != "echo" || !has_text() => {}
            "-e" | "-E" | "-ne" | "-en" => {}
            "-n" => {
                edits.extend([(echo.span.clone(), "cordon_echo".into()), (first.span.clone(), "''".into())])
            }
            _ => edits.push((echo.span.clone(), r"cordon_echo '\n'".into())),
        }
    }
    edits.len() > before
}
