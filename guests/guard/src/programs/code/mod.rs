//! Code for other interpreters, as far as it plainly runs a command or names a file.

mod calls;
mod library;
mod tokens;

use std::borrow::Cow;

use self::library::Effect;
use self::tokens::Language;
use super::{Run, name, tool};
use crate::judge::Judge;
use crate::options::Options;
use crate::paths::Use;
use crate::rules::{FORK_BOMB, RUN_DOWNLOAD};
use crate::shell::DOWNLOADED;

pub fn is_interpreter(program: &str) -> bool {
    language(program).is_some()
}

/// With the options that give it code, and the others that take a value.
fn language(program: &str) -> Option<(Language, &'static str, &'static str)> {
    Some(match program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "python" | "pypy" => (Language::Python, "-c", "-W -X"),
        "node" | "nodejs" | "bun" | "tsx" => {
            (Language::JavaScript, "-e -p -pe --eval --print", "-r --require --import")
        }
        "deno" => (Language::JavaScript, "", ""),
        // Its strings and comments are near enough to Python's.
        "awk" => (Language::Python, "", "-F -v -i -f"),
        "perl" => (Language::Perl, "-e -E", "-I -M"),
        "ruby" => (Language::Ruby, "-e", "-I -r"),
        "php" => (Language::Php, "-r", "-d"),
        _ => return None,
    })
}

/// Gives the secret that the code prints, if any.
pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) -> Option<String> {
    let (language, inline, valued) = language(program)?;
    let arguments = with_module_apart(language, run.arguments());
    let (options, rest) = Options::leading(&arguments, &format!("{inline} {valued}"));
    let code = match rest.first() {
        _ if options.has("--version --check") => return None,
        _ if language == Language::JavaScript
            && let Some(shown) = options.value("-p -pe --print") =>
        {
            format!("console.log({shown})")
        }
        _ if options.has(inline) => options.values(inline).collect::<Vec<_>>().join("\n"),
        Some(code) if program == "awk" => code.clone(),
        Some(command) if program == "deno" && command == "eval" => rest[1..].join("\n"),
        Some(command) if program == "deno" && command == "run" => {
            let script = Options::leading(&rest[1..], "").1.first()?;
            if script.starts_with("http") && script.contains("://") {
                DOWNLOADED.into()
            } else {
                run.content(judge, script)
            }
        }
        None if program == "awk" => return None,
        Some(script) => {
            // A script or a module, as in `manage.py flush`, may be a tool that has rules of its own.
            tool(judge, name(script), &mut Run { words: rest, scope: run.scope, input: run.input });
            run.content(judge, script)
        }
        None => run.content(judge, "-"),
    };
    judge.flag_if(code.starts_with(DOWNLOADED), RUN_DOWNLOAD);
    if matches!(language, Language::Perl | Language::Ruby) && options.has("-p -n -i") {
        // Its code is mostly patterns, which this doesn't parse.
        run.touch(judge, rest.iter().map(String::as_str).filter(|_| options.has("-i")), Use::Write);
        return None;
    }
    if !judge.spend(code.len() * 4) {
        return None;
    }
    let subject = judge.subject.clone();
    let mut printed = None;
    for effect in calls::effects(&code, language, &run.scope.get_or_unknown("HOME")) {
        judge.subject.clone_from(&subject);
        match effect {
            Effect::Shell(line) => drop(judge.possible_script(&line, run.scope, "")),
            Effect::Program(words) => drop(run.then(judge, &words)),
            Effect::Remove(path, recursive) => run.remove(judge, [&*path], recursive),
            Effect::Touch(path, used) => run.touch(judge, [&*path], used),
            Effect::EndlessForks => judge.flag(FORK_BOMB),
            Effect::Print(marks) => printed = Some(judge.secret(&marks)),
        }
    }
    printed
}

/// Writes Python's `-mjson.tool` as `-m json.tool`, so that the module is an operand as a script is.
fn with_module_apart(language: Language, arguments: &[String]) -> Cow<'_, [String]> {
    let mut options = arguments.iter().take_while(|word| word.starts_with('-'));
    match options.position(|word| word.starts_with("-m") && word.len() > 2) {
        Some(at) if language == Language::Python => {
            let mut apart = arguments.to_vec();
            apart.splice(at..=at, ["-m".into(), arguments[at][2..].into()]);
            apart.into()
        }
        _ => arguments.into(),
    }
}
