//! Git's ways to lose work.

use super::Run;
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::paths::Use;
use crate::rules::*;

/// A name under one of these is a branch, even if it ends like a file.
const BRANCH_FOLDERS: &str =
    "origin upstream feature feat fix bugfix hotfix chore release refactor topic dependabot renovate";

pub fn judge(judge: &mut Judge, run: &mut Run) {
    let (global, rest) =
        Options::leading(run.arguments(), "-C -c --git-dir --work-tree --namespace --config-env");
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
    let needs_no_force =
        global.values("-c").any(|setting| setting.eq_ignore_ascii_case("clean.requireForce=false"));
    if let Some(rule) = loss(command, &options, needs_no_force) {
        judge.flag(rule);
    }
}

fn loss(command: &str, options: &Options, needs_no_force: bool) -> Option<&'static Rule> {
    let forced = options.has("-f") || options.has_start_of("--force", 3);
    let deletes = options.has("-d") || options.has_start_of("--delete", 4);
    let any_operand = |holds: fn(&str) -> bool| options.operands.iter().any(|operand| holds(operand));
    let (holds, rule) = match command {
        "push"
            if deletes
                || options.has("--prune")
                || any_operand(|name| name.len() > 1 && name.starts_with(':')) =>
        {
            (true, DROP_HISTORY)
        }
        "push" => {
            let overwrites =
                options.has_start_of("--force-with-lease", 9) || options.has_start_of("--mirror", 4);
            (forced || overwrites || any_operand(|name| name.starts_with('+')), FORCE_PUSH)
        }
        "reset" => (options.has_start_of("--hard", 4), HARD_RESET),
        "clean" => (forced || needs_no_force, GIT_CLEAN),
        // Taking one side of a conflict loses nothing, since both are committed.
        "checkout" | "restore" if options.has("--ours --theirs -p --patch") => return None,
        "checkout" => {
            let after_separator =
                options.before_separator.is_some_and(|before| options.operands.len() > before);
            let names_paths = options.operands.len() > 1 || any_operand(looks_like_path);
            (
                forced || after_separator || names_paths && !options.has("-b -B -t --track --orphan"),
                DISCARD_EDITS,
            )
        }
        "restore" => {
            let is_staged = options.has("-S") || options.has_start_of("--staged", 4);
            (options.has("-W") || options.has_start_of("--worktree", 3) || !is_staged, DISCARD_EDITS)
        }
        "switch" => (forced || options.has_start_of("--discard-changes", 5), DISCARD_EDITS),
        "checkout-index" => (forced && !options.has("--prefix"), DISCARD_EDITS),
        "read-tree" => (options.has("--reset") && options.has("-u"), DISCARD_EDITS),
        "rm" => (forced && !options.has("--cached") && options.mentions(".|*"), DISCARD_EDITS),
        "worktree" | "submodule" => (options.is("remove|deinit") && forced, DISCARD_EDITS),
        "stash" => (options.is("clear|drop"), DROP_HISTORY),
        "branch" => (options.has("-D") || deletes && forced, DROP_HISTORY),
        "reflog" => (options.is("expire|delete|drop"), DROP_HISTORY),
        "gc" => (options.values("--prune").any(|when| when == "now" || when == "all"), DROP_HISTORY),
        "update-ref" => (options.has("-d"), DROP_HISTORY),
        "filter-branch" | "filter-repo" | "prune" => (true, DROP_HISTORY),
        _ => return None,
    };
    holds.then_some(rule)
}

/// What git doesn't allow as a branch's name, or what is named like a file.
fn looks_like_path(operand: &str) -> bool {
    let is_branch = operand.split_once('/').is_some_and(|(folder, _)| is_among(folder, BRANCH_FOLDERS));
    let is_extension = |end: &str| end != "x" && end.len() <= 4 && end.chars().all(char::is_alphabetic);
    operand.starts_with(['.', '/', ':'])
        || operand.ends_with('/')
        || operand.contains('*')
        || is_among(operand, "src Makefile Dockerfile Gemfile LICENSE README")
        || !is_branch && operand.rsplit_once('.').is_some_and(|(_, end)| is_extension(end))
}
