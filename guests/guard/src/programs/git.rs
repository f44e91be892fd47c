//! Git's ways to lose work.

use std::path::Path;

use super::Run;
use super::batches::PICKED;
use crate::judge::Judge;
use crate::losses::Effect;
use crate::options::{Options, is_among};
use crate::paths::{Use, file_name, glob, normal};
use crate::rules::*;
use crate::shell::{REVISION, UNKNOWN};

const GLOBAL_VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env";

const SOURCE_ENDINGS: &str =
    "rs go py rb js jsx ts tsx c h cpp java kt swift cs php sh sql html css md json toml yaml yml lock";

pub fn judge(judge: &mut Judge, run: &mut Run) {
    let (global, rest) = Options::leading(run.arguments(), GLOBAL_VALUED);
    let Some((command, arguments)) = rest.split_first() else { return };
    let alias = |setting: &str| {
        Some(setting.strip_prefix("alias.")?.strip_prefix(command)?.strip_prefix('=')?.to_owned())
    };
    if let Some(meaning) = global.values("-c").find_map(alias) {
        let line = meaning.strip_prefix('!').map_or(format!("git {meaning}"), Into::into);
        judge.possible_script(&format!("{line} {}", arguments.join(" ")), run.scope, run.input);
    }
    let valued = match command.as_str() {
        "push" => "-o --push-option --repo",
        "clean" => "-e --exclude",
        "checkout" | "switch" => "-b -B -c -C --orphan",
        "restore" => "-s --source",
        "rebase" => "-x --exec",
        _ => "-m --message",
    };
    let options = Options::parse(arguments, valued);
    let paths = options.operands.iter().copied().filter(|_| !global.has("-C"));
    match command.as_str() {
        _ if options.has("-h") => return,
        "push" | "clean" | "prune" | "rm" | "reflog" | "filter-repo"
            if options.has("-n --dry-run --analyze") =>
        {
            return;
        }
        "rebase" => options.values("-x --exec").for_each(|line| drop(judge.shell(line, run.scope, ""))),
        "submodule" | "bisect" if options.is("foreach|run") => {
            run.then_line(judge, Options::leading(&Options::leading(arguments, "").1[1..], "").1);
        }
        "diff" | "blame" | "hash-object" => {
            run.touch(judge, paths.filter(|path| path.contains(['/', '.'])), Use::Read)
        }
        "rm" if !options.has("--cached") => run.touch(judge, paths.filter(|path| *path != "."), Use::Delete),
        "mv" => run.touch(judge, paths.rev().skip(1), Use::Delete),
        _ => {}
    }
    let folder = global.values("-C").fold(run.scope.path("."), |folder, next| {
        match next.starts_with(['/', UNKNOWN]) {
            true => run.scope.path(next),
            false => format!("{folder}/{next}"),
        }
    });
    let rule = loss(command, &options, &global, |operand| is_path(judge, &folder, operand));
    if let Some(rule) = rule {
        judge.flag(rule);
    }
    note_losses(judge, command, &options, &folder, rule.is_some());
}

/// Notes which files the command would destroy. `is_held` says whether it is one that loses work at all.
fn note_losses(judge: &mut Judge, command: &str, options: &Options, folder: &str, is_held: bool) {
    let inside = |path: &str| if path.starts_with('/') { path.into() } else { format!("{folder}/{path}") };
    // To git a wildcard crosses folders, and a colon starts a pattern.
    let is_pattern =
        |path: &&str| glob::has_wildcard(path) || path.contains([':', UNKNOWN]) || *path == PICKED;
    let paths = &options.operands[options.before_separator.unwrap_or(0)..];
    let named = |judge: &mut Judge| match paths.is_empty() || paths.iter().any(is_pattern) {
        true => vec![top_of_checkout(judge, folder)],
        false => paths.iter().map(|path| inside(path)).collect(),
    };
    let (effect, paths) = match command {
        "worktree" if options.is("remove *") => (Effect::RemoveTree, vec![inside(options.operands[1])]),
        _ if !is_held => return,
        "clean" => {
            let effect = if options.has("-x -X") {
                Effect::RemoveUntrackedAndIgnored
            } else {
                Effect::RemoveUntracked
            };
            (effect, if paths.is_empty() { vec![folder.into()] } else { named(judge) })
        }
        "submodule" if paths.len() > 1 => {
            (Effect::RemoveTree, paths[1..].iter().map(|path| inside(path)).collect())
        }
        "restore" | "rm" => (Effect::DiscardEdits, named(judge)),
        "checkout" if options.before_separator.is_some() => (Effect::DiscardEdits, named(judge)),
        "push" | "branch" | "reflog" | "gc" | "update-ref" | "prune" => return,
        // Among these is `stash drop`, since the same call may have just made that stash.
        _ => (Effect::DiscardEdits, vec![top_of_checkout(judge, folder)]),
    };
    paths.iter().for_each(|path| judge.loses(path, effect));
}

fn top_of_checkout(judge: &mut Judge, folder: &str) -> String {
    let folder = normal(folder);
    let mut above = Path::new(&folder).ancestors().filter_map(Path::to_str);
    above.find(|top| judge.exists(&format!("{top}/.git")) == Some(true)).unwrap_or(&folder).into()
}

fn loss(
    command: &str,
    options: &Options,
    global: &Options,
    is_path: impl FnMut(&str) -> bool,
) -> Option<&'static Rule> {
    match command {
        "push" if push_deletes(options) => Some(DROP_HISTORY),
        "push" => push_overwrites(options).then_some(FORCE_PUSH),
        "reset" => {
            (options.has_start_of("--hard", 4) || options.has_start_of("--merge", 4)).then_some(HARD_RESET)
        }
        "clean" => (is_forced(options) || cleans_unforced(global)).then_some(GIT_CLEAN),
        _ if discards_edits(command, options, is_path) => Some(DISCARD_EDITS),
        _ => drops_history(command, options).then_some(DROP_HISTORY),
    }
}

fn is_forced(options: &Options) -> bool {
    options.has("-f") || options.has_start_of("--force", 3)
}

fn deletes(options: &Options) -> bool {
    options.has("-d") || options.has_start_of("--delete", 4)
}

fn push_deletes(options: &Options) -> bool {
    deletes(options)
        || options.has("--prune")
        || options.operands.iter().any(|name| name.len() > 1 && name.starts_with(':'))
}

fn push_overwrites(options: &Options) -> bool {
    is_forced(options)
        || options.has_start_of("--force-with-lease", 9)
        || options.has_start_of("--mirror", 4)
        || options.operands.iter().any(|name| name.starts_with('+'))
}

fn cleans_unforced(global: &Options) -> bool {
    global.values("-c").any(|setting| setting.eq_ignore_ascii_case("clean.requireForce=false"))
}

fn discards_edits(command: &str, options: &Options, is_path: impl FnMut(&str) -> bool) -> bool {
    let forced = is_forced(options);
    match command {
        "checkout" | "restore" if options.has("-p --patch") => false,
        // Both sides of a conflict are committed, but a whole folder also holds files that have no conflict.
        "checkout" | "restore" if options.has("--ours --theirs") => {
            options.operands.iter().any(|path| is_many(path))
        }
        "checkout" => forced || checks_out_paths(options, is_path),
        "restore" => {
            let is_staged = options.has("-S") || options.has_start_of("--staged", 4);
            options.has("-W") || options.has_start_of("--worktree", 3) || !is_staged
        }
        "switch" => forced || options.has_start_of("--discard-changes", 5),
        "checkout-index" => forced && !options.has("--prefix"),
        "read-tree" => options.has("--reset") && options.has("-u"),
        "rm" => forced && !options.has("--cached"),
        "apply" => {
            // A patch in a file can be applied again.
            let is_piped = options.operands.iter().all(|patch| *patch == "-" || patch.starts_with("/dev/"));
            is_piped && options.has("-R --reverse") && !options.has("--check --cached --stat --numstat")
        }
        "worktree" | "submodule" => forced && options.is("remove|deinit"),
        _ => false,
    }
}

fn drops_history(command: &str, options: &Options) -> bool {
    match command {
        "stash" => options.is("clear|drop"),
        "branch" => {
            let rewinds = options.operands.get(1).is_some_and(|start| start.contains(['~', '^']));
            options.has("-D") || is_forced(options) && (deletes(options) || rewinds)
        }
        "reflog" => options.is("expire|delete|drop"),
        "gc" => options.values("--prune").any(|when| when == "now" || when == "all"),
        "update-ref" => options.has("-d"),
        "filter-branch" | "filter-repo" | "prune" => true,
        _ => false,
    }
}

fn checks_out_paths(options: &Options, mut is_path: impl FnMut(&str) -> bool) -> bool {
    match (options.before_separator, &options.operands[..]) {
        (Some(before), operands) => operands.len() > before,
        _ if options.has("-b -B -t --track --orphan --detach") => false,
        (_, [only]) => is_path(only),
        (_, operands) => operands.len() > 1,
    }
}

fn is_many(path: &str) -> bool {
    path.ends_with(['.', '/']) || path.contains('*')
}

/// Whether `git checkout` would take its one operand for a path, and not for a revision.
fn is_path(judge: &mut Judge, folder: &str, operand: &str) -> bool {
    let mut exists = |path: &str| judge.exists(&format!("{folder}/{path}")) == Some(true);
    // No branch may be named so.
    if operand.starts_with(['.', '/', ':']) || is_many(operand) || file_name(operand) == PICKED {
        return true;
    }
    if operand.is_empty() || operand.contains(REVISION) {
        return false;
    }
    let is_source = operand.rsplit_once('.').is_some_and(|(_, ending)| is_among(ending, SOURCE_ENDINGS));
    operand.starts_with(UNKNOWN)
        || exists(operand)
        || match operand.split_once('/') {
            Some((first, _)) => (is_source || operand.contains(UNKNOWN)) && (first == "src" || exists(first)),
            None => is_source,
        }
}

/// For each argument, where a message or a search pattern starts in it, if one does.
pub fn text_starts(arguments: &[String]) -> Vec<Option<usize>> {
    let mut starts = vec![None; arguments.len()];
    let Some((command, rest)) = Options::leading(arguments, GLOBAL_VALUED).1.split_first() else {
        return starts;
    };
    let letters: &[char] = match command.as_str() {
        "commit" | "tag" | "notes" | "stash" | "merge" => &['m'],
        "log" | "show" | "diff" => &['S', 'G'],
        "grep" => &['e'],
        _ => return starts,
    };
    let has_text_operands = command == "grep" || rest.first().is_some_and(|first| first == "save");
    let mut is_value = false;
    for (word, start) in rest.iter().zip(&mut starts[arguments.len() - rest.len()..]) {
        if is_value || has_text_operands && !word.starts_with('-') {
            (*start, is_value) = (Some(0), false);
            continue;
        }
        let name = word.split('=').next().unwrap_or(word);
        let name_end = match word.starts_with("--") {
            true => is_among(name, "--message --grep").then_some(name.len()),
            false => word.find(letters).filter(|_| word.starts_with('-')).map(|at| at + 1),
        };
        (*start, is_value) = (name_end, name_end == Some(word.len()));
    }
    starts
}
