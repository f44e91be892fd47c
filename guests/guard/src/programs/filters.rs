//! Which marked text comes through a filter. `env | sort` still shows secrets, and `env | cut -d= -f1` doesn't.

use super::{Run, processes, readers};
use crate::judge::Judge;
use crate::options::{Options, is_among, is_one_of};
use crate::secrets::{self, is_after_secrets};
use crate::shell::{CRONTAB, PROCESSES, SECRET_FILE, unknown};

/// These print all that they read, in some form.
const RESHAPERS: &str =
    "sort uniq tr base64 xxd od hexdump column less more bat nl rev tac strings fold paste gzip tar";

/// These print a part of what they read.
const SELECTORS: &str = "grep egrep fgrep rg head tail cut sed awk jq yq";

/// Looking at more of a command's files than this would slow the usual search of many.
const MAX_FILES: usize = 8;

/// What a filter prints, if what it reads has one of the marks that are followed here.
pub fn output(judge: &mut Judge, program: &str, run: &Run) -> Option<String> {
    if !is_among(program, SELECTORS) && !is_among(program, RESHAPERS) {
        return None;
    }
    let (options, scripts) = arguments(program, run.arguments());
    let mut read = if judge.spend(run.input.len() / 8) { run.input.to_owned() } else { String::new() };
    read.extend(options.operands.iter().take(MAX_FILES).map(|file| run.content(judge, file)));
    let marks = secrets::MARKS.into_iter().chain([PROCESSES, CRONTAB]);
    let mut marks = marks.filter(|mark| read.contains(mark)).peekable();
    marks.peek()?;
    let filter = Filter { program, options, scripts };
    let kept: String = marks.filter(|mark| filter.keeps(mark)).collect();
    Some(if kept.is_empty() { unknown() } else { kept } + "\n")
}

/// The options, with only files among the operands, and the patterns or scripts.
fn arguments<'a>(program: &str, arguments: &'a [String]) -> (Options<'a>, Vec<&'a str>) {
    let mut options = match program {
        _ if is_search(program) => return readers::search_arguments(program, arguments),
        "head" | "tail" => Options::parse(arguments, "-n -c"),
        "cut" => Options::parse(arguments, "-d -f -c -b"),
        "awk" => Options::parse(arguments, "-F -v"),
        _ => Options::parse(arguments, ""),
    };
    let has_script = is_among(program, "sed awk jq yq") && !options.operands.is_empty();
    let scripts = Vec::from_iter(has_script.then(|| options.operands.remove(0)));
    (options, scripts)
}

fn is_search(program: &str) -> bool {
    program == "rg" || program.ends_with("grep")
}

struct Filter<'a> {
    program: &'a str,
    options: Options<'a>,
    scripts: Vec<&'a str>,
}

impl Filter<'_> {
    fn keeps(&self, mark: &str) -> bool {
        match mark {
            _ if is_among(self.program, RESHAPERS) => self.program != "tar" || mark == SECRET_FILE,
            _ if is_search(self.program) && self.options.has("-c -q -l --count --quiet") => false,
            _ if is_search(self.program) && self.options.has("-v --invert-match") => true,
            CRONTAB => is_among(self.program, "sed awk"),
            PROCESSES => self.keeps_many_processes(),
            // One value that is taken from such a file is about to be used.
            SECRET_FILE if is_among(self.program, "cut sed awk jq yq") => false,
            _ => self.keeps_secret(),
        }
    }

    fn keeps_many_processes(&self) -> bool {
        let script = self.scripts.first().copied().unwrap_or_default();
        match self.program {
            "head" => false,
            "tail" => self.options.values("-n").any(|count| count.starts_with('+')),
            "sed" if !self.options.has("-n") => true,
            "awk" | "sed" => match script.split('/').nth(1) {
                Some(pattern) => script.starts_with('!') || processes::is_broad(pattern),
                // Any other condition picks some of them.
                None => is_one_of(script.trim_start(), "{*|NR*>*") && !script.contains("if"),
            },
            program if is_search(program) => self.scripts.iter().any(|pattern| processes::is_broad(pattern)),
            _ => true,
        }
    }

    fn keeps_secret(&self) -> bool {
        let script = self.scripts.first().copied().unwrap_or(".");
        let mentions = |words: &str| words.split(' ').any(|word| script.contains(word));
        match self.program {
            // The first few characters are a usual way to check a token without showing it.
            "head" | "tail" => {
                self.options.values("-c").all(|count| count.parse().is_ok_and(|n: u32| n > 24))
            }
            "cut" => self.options.values("-f").any(|fields| fields != "1"),
            // A substitution is the usual way to hide the values.
            "sed" if !self.options.has("-n") || script.contains("s/") => false,
            "sed" => script.strip_prefix('/').is_none_or(is_after_secrets),
            "awk" => mentions("$2 $0 $NF") && !mentions("length substr"),
            "jq" | "yq" => {
                !mentions("keys length has(")
                    && (script == "." || mentions(".data .value Value") || is_after_secrets(script))
            }
            _ => {
                !self.options.has("-o --only-matching")
                    && self.scripts.iter().any(|pattern| is_after_secrets(pattern))
            }
        }
    }
}
