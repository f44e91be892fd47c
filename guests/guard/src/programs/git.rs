//! Git's ways to lose work.

use super::Run;
use crate::judge::Judge;
use crate::options::Options;
use crate::rules::*;

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    let (_, rest) = Options::leading(run.arguments(), "-C -c --git-dir --work-tree --namespace");
    let Some((command, arguments)) = rest.split_first().filter(|_| program == "git") else { return };
    let valued = match command.as_str() {
        "push" => "-o --push-option --repo",
        "clean" => "-e --exclude",
        "checkout" | "switch" => "-b -B -c -C --orphan",
        "restore" => "-s --source",
        _ => "-m --message",
    };
    let options = Options::parse(arguments, valued);
    let forced = options.has("-f --force");
    let any_operand = |holds: fn(&str) -> bool| options.operands.iter().any(|operand| holds(operand));
    let (holds, rule) = match command.as_str() {
        _ if options.has("-h") => return,
        "push" | "clean" | "prune" if options.has("-n --dry-run") => return,
        "push"
            if options.has("-d --delete --prune")
                || any_operand(|name| name.len() > 1 && name.starts_with(':')) =>
        {
            (true, DROP_HISTORY)
        }
        "push" => (
            forced || options.has("--force-with-lease --mirror") || any_operand(|name| name.starts_with('+')),
            FORCE_PUSH,
        ),
        "reset" => (options.has_start_of("--hard", 4), HARD_RESET),
        "clean" => (options.has("-f") || options.has_start_of("--force", 3), GIT_CLEAN),
        // Taking one side of a conflict loses nothing, since both are committed.
        "checkout" | "restore" if options.has("--ours --theirs -p --patch") => return,
        "checkout" => {
            let after_separator =
                options.before_separator.is_some_and(|before| options.operands.len() > before);
            let names_paths = options.operands.len() > 1 || any_operand(looks_like_path);
            (forced || after_separator || names_paths && !options.has("-b -B --orphan"), DISCARD_EDITS)
        }
        "restore" => (options.has("-W --worktree") || !options.has("-S --staged"), DISCARD_EDITS),
        "switch" => (forced || options.has("--discard-changes"), DISCARD_EDITS),
        "worktree" => (options.is("remove") && forced, DISCARD_EDITS),
        "stash" => (options.is("clear|drop"), DROP_HISTORY),
        "branch" => (options.has("-D") || options.has("-d --delete") && forced, DROP_HISTORY),
        "reflog" => (options.is("expire|delete|drop"), DROP_HISTORY),
        "gc" => (options.values("--prune").any(|when| when == "now" || when == "all"), DROP_HISTORY),
        "update-ref" => (options.has("-d"), DROP_HISTORY),
        "filter-branch" | "filter-repo" | "prune" => (true, DROP_HISTORY),
        _ => return,
    };
    judge.flag_if(holds, rule);
}

/// What git doesn't allow as a branch's name, or what ends like a file's.
fn looks_like_path(operand: &str) -> bool {
    let has_extension = operand
        .rsplit_once('.')
        .is_some_and(|(_, end)| end != "x" && end.len() <= 4 && end.chars().all(char::is_alphabetic));
    operand.starts_with(['.', '/', ':']) || operand.ends_with('/') || operand.contains('*') || has_extension
}
