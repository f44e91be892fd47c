//! Programs that apply a patch.

use super::Run;
use crate::judge::Judge;
use crate::options::Options;
use crate::paths::{Use, file_name};
use crate::shell::UNKNOWN;

pub fn patch(judge: &mut Judge, run: &Run) {
    let options = Options::parse(run.arguments(), "-p -i -d -o -F --strip --input --directory --output");
    if options.has("-C --dry[-run] --check --version") {
        return;
    }
    let folder = run.scope.path(options.value("-d --directory").unwrap_or("."));
    match options.value("-o --output").or(options.operands.first().copied()) {
        Some(file) if file.starts_with('/') => run.touch(judge, [file], Use::Write),
        Some(file) => judge.touch(&format!("{folder}/{file}"), Use::Write),
        None => {
            let diff = run.content(judge, options.value("-i --input").unwrap_or("-"));
            apply(judge, &diff, &folder, options.value("-p --strip").and_then(|count| count.parse().ok()));
        }
    }
}

/// Judges a unified diff. `stripped` is how many folders go from the start of each name, where None means all.
pub fn apply(judge: &mut Judge, diff: &str, folder: &str, stripped: Option<usize>) {
    let mut has_names = false;
    for (old, new) in diff.lines().zip(diff.lines().skip(1)) {
        let Some((old, new)) = old.strip_prefix("--- ").zip(new.strip_prefix("+++ ")) else { continue };
        let path = |header: &str| {
            let name = header.split('\t').next().unwrap_or(header);
            let name = stripped
                .map_or(Some(file_name(name)), |count| name.splitn(count.saturating_add(1), '/').last());
            format!("{folder}/{}", name.unwrap_or_default())
        };
        if !judge.spend(folder.len()) {
            return;
        }
        has_names = true;
        match new.starts_with("/dev/null") {
            true => judge.remove(&path(old), false),
            false => judge.touch(&path(new), Use::Write),
        }
    }
    if !has_names && diff.contains(UNKNOWN) {
        judge.may_overwrite_in(folder);
    }
}

/// Codex's own format, which it also sends through the shell.
pub fn codex_patch(judge: &mut Judge, run: &Run) {
    let text = run.arguments().first().cloned().unwrap_or_else(|| run.content(judge, "-"));
    for (action, file) in text.lines().filter_map(|line| line.strip_prefix("*** ")?.split_once(": ")) {
        match action {
            "Delete File" => run.remove(judge, [file], false),
            _ => run.touch(judge, [file], Use::Write),
        }
    }
}
