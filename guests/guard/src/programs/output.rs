//! What a program prints, as far as that can be told, since another may run it or delete it.

use super::batches::{PICKED, UNTRACKED};
use super::{Run, databases, filters, processes, readers};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::paths::glob::has_wildcard;
use crate::paths::{file_name, normal};
use crate::secrets;
use crate::shell::{
    ALL_KEYS, CRONTAB, DECODED, DOWNLOADED, ENVIRONMENT, PROCESSES, REVISION, UNKNOWN, unescape, unknown,
};

const PRINT_REVISIONS: &str =
    "branch|tag|describe|log|rev-parse|rev-list|merge-base|symbolic-ref|for-each-ref";

pub fn of(judge: &mut Judge, program: &str, run: &Run) -> String {
    if let Some(marks) = filters::output(judge, program, run) {
        return marks;
    }
    let arguments = run.arguments();
    let options = Options::parse(arguments, "");
    let first = options.operands.first().copied();
    let line = match program {
        "echo" | "print" => {
            let flags = arguments.iter().take_while(|word| is_among(word, "-n -e -E -ne -en -r --")).count();
            // The shells of zsh and dash always read escapes.
            Some(arguments[flags..].join(" ").replace("\\n", "\n"))
        }
        "printf" => return printf(judge, Options::leading(arguments, "-v").1),
        "cat" if first.is_some() => {
            return options.operands.iter().map(|file| run.content(judge, file)).collect();
        }
        "cat" | "tee" => return run.content(judge, "-"),
        "uniq" if first.is_none() && options.has("-u -d") => return selection(judge, "head", run),
        "sort" | "uniq" if first.is_none() => return run.content(judge, "-"),
        "grep" | "egrep" | "rg" | "head" | "tail" => return selection(judge, program, run),
        "mkdir" | "touch" | "rm" | "cp" | "mv" | "chmod" | "true" | ":" | "[" | "test" | "sleep" | "exit" => {
            return String::new();
        }
        "curl" | "wget" | "fetch" | "http" | "https" | "xh" | "lwp-request" => Some(DOWNLOADED.into()),
        "gh" if first == Some("api") => Some(DOWNLOADED.into()),
        "base64" | "xxd" if options.has("-d -D -r --decode") => Some(DECODED.into()),
        "pwd" => Some(run.scope.get_or_unknown("PWD")),
        "whoami" => Some(run.scope.get_or_unknown("USER")),
        "printenv" if first.is_none() => Some(judge.secret(ENVIRONMENT)),
        "printenv" => Some(variables(judge, run, &options.operands)),
        "ps" | "pgrep" | "pidof" | "lsof" if processes::lists_many(program, arguments) => {
            Some(PROCESSES.into())
        }
        "crontab" if options.has("-l") => Some(CRONTAB.into()),
        "redis-cli" | "valkey-cli" if databases::lists_all_keys(arguments) => Some(ALL_KEYS.into()),
        "date" | "seq" | "uuidgen" => Some("1".into()),
        "mktemp" => Some("/tmp/tmp.made".into()),
        "which" => first.map(location),
        "realpath" | "readlink" => first.map(|word| normal(&run.scope.path(word))),
        "dirname" => {
            first.filter(|word| !file_name(word).contains(UNKNOWN)).map(|word| folder_of(word).into())
        }
        // The names that one folder has are not all that another has.
        "basename" => first.map(|word| if file_name(word) == "*" { PICKED } else { file_name(word) }.into()),
        "git" if options.is("rev-parse") && options.has("--show-toplevel") => {
            judge.place.project().map(Into::into)
        }
        "git" if lists_all_untracked(&options) => Some(UNTRACKED.into()),
        "git" if options.mentions("ls-files") || options.has("--name-only") => Some(PICKED.into()),
        "git" if options.mentions(PRINT_REVISIONS) => Some(REVISION.into()),
        "ls" => Some(listing(&options)),
        "jq" if matches!(first, Some("env" | "$ENV")) => Some(judge.secret(ENVIRONMENT)),
        "jq" if run.input != DOWNLOADED => jq(arguments),
        _ => None,
    };
    // What a filter makes of a download is a download, and so with revisions.
    let filtered = || [DOWNLOADED, REVISION].into_iter().find(|kind| run.input.starts_with(kind));
    line.or_else(|| filtered().map(Into::into)).unwrap_or_else(unknown) + "\n"
}

pub fn variables(judge: &mut Judge, run: &Run, names: &[&str]) -> String {
    let value = |name: &&str| match (run.scope.get(name), secrets::in_variable(name)) {
        (Some(value), _) if judge.spend(value.len()) => value.to_string(),
        (_, Some(mark)) => judge.secret(mark),
        _ => unknown(),
    };
    names.iter().map(value).collect::<Vec<_>>().join("\n")
}

/// Files that are picked by a pattern, such as `*.orig`, are meant.
fn lists_all_untracked(options: &Options) -> bool {
    options.mentions("ls-files")
        && options.has("-o --others")
        && !options.operands.iter().any(|word| has_wildcard(word))
}

/// Where `which` finds a program.
pub fn location(program: &str) -> String {
    format!("/usr/local/bin/{program}")
}

fn folder_of(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) => folder,
        None => ".",
    }
}

/// Of a folder it prints the bare names.
fn listing(options: &Options) -> String {
    let is_printed = |word: &&&str| {
        options.has("-d") || has_wildcard(word) || file_name(word).trim_start_matches('.').contains('.')
    };
    let printed: Vec<&str> = options.operands.iter().take(64).filter(is_printed).copied().collect();
    if printed.is_empty() { "*".into() } else { printed.join("\n") }
}

/// Some of the input's lines, so that a glob for everything no longer is one.
fn selection(judge: &mut Judge, program: &str, run: &Run) -> String {
    let options = match program {
        "head" | "tail" => Options::parse(run.arguments(), "-n -c"),
        _ => readers::search_arguments(program, run.arguments()).0,
    };
    if options.has("-l --files --files-with-matches") {
        let roots = if options.operands.is_empty() { &["."] } else { &options.operands[..] };
        return roots.iter().map(|root| format!("{root}/**/{PICKED}\n")).collect();
    }
    match options.operands.is_empty() {
        true => run.content(judge, "-").replace("*\n", &format!("{PICKED}\n")),
        false => unknown() + "\n",
    }
}

fn printf(judge: &mut Judge, arguments: &[String]) -> String {
    let Some((format, mut values)) = arguments.split_first() else { return String::new() };
    let (format, mut text) = (unescape(format), String::new());
    // The format is used again for as long as values are left.
    while judge.spend(format.len()) {
        let (mut rest, left) = (format.as_str(), values.len());
        while let Some((before, after)) = rest.split_once('%') {
            let after = after.trim_start_matches(|c: char| c.is_ascii_digit() || "-+.".contains(c));
            text += before;
            text += if after.starts_with('%') {
                "%"
            } else {
                values.split_off_first().map_or("", String::as_str)
            };
            rest = &after[after.ceil_char_boundary(1)..];
        }
        text += rest;
        if values.is_empty() || values.len() == left {
            break;
        }
    }
    text
}

/// A program that builds an intent for a pane stands for that intent.
fn jq(arguments: &[String]) -> Option<String> {
    let program = arguments.iter().find(|word| word.contains('{') && word.contains("text"))?;
    let given = arguments.windows(3).filter(|three| three[0] == "--arg").take(8);
    Some(given.fold(program.clone(), |program, three| {
        program.replacen(&format!("${}", three[1]), &format!("{:?}", three[2]), 1)
    }))
}
