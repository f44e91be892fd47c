//! Which rule a git command breaks.

use super::settings::{Settings, is_false};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::paths::file_name;
use crate::programs::PICKED;
use crate::rules::*;
use crate::shell::{REVISION, UNKNOWN};

const SOURCE_ENDINGS: &str =
    "rs go py rb js jsx ts tsx c h cpp java kt swift cs php sh sql html css md json toml yaml yml lock";

pub fn broken(
    command: &str,
    options: &Options,
    settings: &Settings,
    is_path: impl FnMut(&str) -> bool,
) -> Option<&'static Rule> {
    match command {
        "push" | "send-pack" if push_deletes(options, settings) => Some(DROP_HISTORY),
        "push" | "send-pack" => push_overwrites(options, settings).then_some(FORCE_PUSH),
        "reset" => options.has("--h[ard] --me[rge]").then_some(HARD_RESET),
        "clean" => {
            (is_forced(options) || settings.values("clean.requireforce").any(is_false)).then_some(GIT_CLEAN)
        }
        _ if discards_edits(command, options, is_path) => Some(DISCARD_EDITS),
        _ => drops_history(command, options, settings).then_some(DROP_HISTORY),
    }
}

pub fn is_forced(options: &Options) -> bool {
    options.has("-f --f[orce]")
}

fn deletes(options: &Options) -> bool {
    options.has("-d --de[lete]")
}

fn push_deletes(options: &Options, settings: &Settings) -> bool {
    deletes(options)
        || options.has("--pru[ne]")
        || refspecs(options, settings).any(|name| name.len() > 1 && name.starts_with(':'))
}

fn push_overwrites(options: &Options, settings: &Settings) -> bool {
    is_forced(options)
        || options.has("--force-w[ith-lease] --m[irror]")
        || settings.values("remote.*.mirror").any(|value| !is_false(value))
        || refspecs(options, settings).any(|name| name.starts_with('+'))
}

fn refspecs<'a>(options: &'a Options, settings: &'a Settings) -> impl Iterator<Item = &'a str> {
    options.operands.iter().copied().chain(settings.values("remote.*.push"))
}

fn discards_edits(command: &str, options: &Options, is_path: impl FnMut(&str) -> bool) -> bool {
    let forced = is_forced(options);
    match command {
        "checkout" | "restore" if options.has("-p --patch") => false,
        // Both sides of a conflict are committed, but a whole folder also holds files that have no conflict.
        "checkout" | "restore" if options.has("--ours --theirs") => {
            options.operands.iter().any(|path| is_many(path))
        }
        "checkout" => forced || options.has("--pathspec-fr[om-file]") || checks_out_paths(options, is_path),
        "restore" => {
            let is_staged = options.has("-S --st[aged]");
            options.has("-W --w[orktree]") || !is_staged
        }
        "switch" => forced || options.has("--di[scard-changes]"),
        "checkout-index" => forced && !options.has("--prefix"),
        "read-tree" => options.has("--reset") && options.has("-u"),
        "rm" => forced && !options.has("--cached"),
        "apply" => {
            // A patch in a file can be applied again.
            let is_piped = options.operands.iter().all(|patch| *patch == "-" || patch.starts_with("/dev/"));
            is_piped && options.has("-R --rev[erse]") && !options.has("--check --cached --stat --numstat")
        }
        // With `--init` it is the usual way to set up a fresh clone.
        "submodule" if options.is("update") => forced && !options.has("--init"),
        "worktree" | "submodule" => forced && options.is("remove|deinit"),
        _ => false,
    }
}

fn drops_history(command: &str, options: &Options, settings: &Settings) -> bool {
    match command {
        "stash" => options.is("clear|drop"),
        "branch" => {
            let rewinds = options.operands.get(1).is_some_and(|start| start.contains(['~', '^']));
            options.has("-D") || is_forced(options) && (deletes(options) || rewinds)
        }
        "reflog" => options.is("expire|delete|drop"),
        "gc" | "maintenance" => {
            let mut times =
                options.values("--pr[une]").chain(settings.values("gc.pruneexpire|gc.*reflogexpire*"));
            times.any(|when| is_among(when, "now all") || when.starts_with("0."))
        }
        "repack" => {
            options.has("-d")
                && options.values("--unpack-unreachable --cruft-expiration").any(|when| when == "now")
        }
        "lfs" => options.is("migrate import|export") && !options.has("--no-rewrite"),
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
pub fn is_path(judge: &mut Judge, folder: &str, operand: &str) -> bool {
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
