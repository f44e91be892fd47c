//! Which files a git command would destroy.

use std::path::Path;

use super::rules::is_forced;
use super::within;
use crate::judge::Judge;
use crate::losses::Effect;
use crate::options::Options;
use crate::paths::{Use, file_name, glob, normal};
use crate::programs::{PICKED, Run, copies, patches};
use crate::shell::UNKNOWN;

/// For the commands that write files as other programs do, without breaking one of git's rules.
pub fn note_writes(judge: &mut Judge, run: &Run, command: &str, options: &Options, folder: &str) {
    match (command, &options.operands[..]) {
        ("mv", [sources @ .., target]) if is_forced(options) => {
            let target = within(folder, target);
            let is_folder = judge.exists(&format!("{target}/.")) == Some(true);
            for source in sources.iter().take(256) {
                let destination =
                    if is_folder { format!("{target}/{}", file_name(source)) } else { target.clone() };
                judge.touch(&destination, Use::Write);
                copies::moved(judge, &normal(&within(folder, source)), &destination);
            }
        }
        ("apply", files)
            if options.has("--apply") || !options.has("--check --cached --stat --numstat --summary") =>
        {
            let stripped = options.value("-p").and_then(|count| count.parse().ok()).unwrap_or(1);
            for file in if files.is_empty() { &["-"] } else { files } {
                let diff = run.content(judge, file);
                patches::apply(judge, &diff, folder, Some(stripped));
            }
        }
        ("merge-file", [current, ..]) if !options.has("-p --stdout") => {
            judge.touch(&within(folder, current), Use::Write)
        }
        ("bundle", ["create", file, ..]) => judge.touch(&within(folder, file), Use::Write),
        ("archive" | "diff", _) => {
            options.values("-o --output").for_each(|file| judge.touch(&within(folder, file), Use::Write))
        }
        ("stash", _) if !options.is("show") && options.has("-a --al[l]") => {
            judge.state.git.stashed = Some(Effect::RemoveUntrackedAndIgnored)
        }
        ("stash", _) if !options.is("show") && options.has("-u --inc[lude-untracked]") => {
            judge.state.git.stashed.get_or_insert(Effect::RemoveUntracked);
        }
        _ => {}
    }
}

/// Notes which files the command would destroy. `is_held` says whether it is one that loses work at all.
pub fn note_losses(judge: &mut Judge, command: &str, options: &Options, folder: &str, is_held: bool) {
    let inside = |path: &str| within(folder, path);
    // To git a wildcard crosses folders, and a colon starts a pattern.
    let is_pattern =
        |path: &&str| glob::has_wildcard(path) || path.contains([':', UNKNOWN]) || *path == PICKED;
    let paths = &options.operands[options.before_separator.unwrap_or(0)..];
    let named = |judge: &mut Judge| match paths.is_empty() || paths.iter().any(is_pattern) {
        true => vec![top_of_checkout(judge, folder)],
        false => paths.iter().map(|path| inside(path)).collect(),
    };
    // What comes from another commit also replaces a file that git doesn't track here.
    let from_commit = match command {
        "checkout" if options.before_separator.is_none() => paths.get(1..).unwrap_or_default(),
        "checkout" if options.before_separator != Some(0) && !options.is("HEAD") => paths,
        "restore" if options.has("-s --so[urce]") => paths,
        _ => &[],
    };
    for path in from_commit.iter().filter(|path| is_held && !is_pattern(path)) {
        judge.loses(&inside(path), Effect::OverwriteFile);
    }
    if let Some(untracked) = judge.state.git.stashed.filter(|_| is_held && command == "stash") {
        let top = top_of_checkout(judge, folder);
        judge.loses(&top, untracked);
    }
    let (effect, paths) = match command {
        "worktree" if options.is("remove *") => (Effect::RemoveTree, vec![inside(options.operands[1])]),
        // These are the usual ways out of a conflict, so they pass, but they drop what was resolved by hand.
        "merge" | "rebase" | "cherry-pick" | "revert" | "am" if options.has("--ab[ort] --sk[ip]") => {
            (Effect::DiscardEdits, vec![top_of_checkout(judge, folder)])
        }
        "checkout" | "restore" if options.has("--ours --theirs") => (Effect::DiscardEdits, named(judge)),
        // An assistant pipes in the answers to these commands' questions.
        "checkout" | "restore" if options.has("-p --patch") => (Effect::DiscardEdits, named(judge)),
        "clean" if !is_held && options.has("-i --i[nteractive]") => {
            (Effect::RemoveUntracked, vec![folder.into()])
        }
        _ if !is_held => return,
        "clean" => {
            let effect = if options.has("-x -X") {
                Effect::RemoveUntrackedAndIgnored
            } else {
                Effect::RemoveUntracked
            };
            (effect, if paths.is_empty() { vec![folder.into()] } else { named(judge) })
        }
        "submodule" if options.is("deinit *") => {
            (Effect::RemoveTree, options.operands[1..].iter().map(|path| inside(path)).collect())
        }
        "restore" | "rm" => (Effect::DiscardEdits, named(judge)),
        "checkout" if options.before_separator.is_some() => (Effect::DiscardEdits, named(judge)),
        "push" | "send-pack" | "branch" | "reflog" | "gc" | "maintenance" | "repack" | "update-ref"
        | "prune" => return,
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
