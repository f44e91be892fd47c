//! Killing processes by a name that unrelated ones share, such as the user's editor and other assistants.

use super::Run;
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::{BROAD_KILL, POWER};
use crate::shell::PROCESSES;

/// Runtimes, shells, terminals, editors, browsers and assistants, in lower case and without a version.
const SHARED_NAMES: &str = "node nodejs bun deno npm npx pnpm yarn python java ruby perl php dotnet cargo go \
    sh bash zsh fish ssh sshd tmux screen terminal iterm code cursor electron vim nvim emacs \
    chrome chromium firefox safari docker dockerd containerd systemd claude codex opencode cordon";

/// These signals test, resume or notify a process.
const HARMLESS_SIGNALS: &str = "0 CONT USR1 USR2 INFO WINCH";

const PGREP_VALUED: &str =
    "-u -U -G -P -g -s -t -F -d --euid --uid --parent --pgroup --session --terminal --pidfile --signal";
const PGREP_NARROWING: &str =
    "-P -g -s -t -F -n -o --parent --pgroup --session --terminal --pidfile --newest --oldest";

pub fn judge(judge: &mut Judge, program: &str, run: &Run) {
    if !is_among(program, "kill pkill killall fkill fkill-cli taskkill") || judge.mounts.is_some() {
        return;
    }
    let (signal, arguments) = signal(program, run.arguments());
    if is_among(signal.trim_start_matches("SIG"), HARMLESS_SIGNALS) {
        return;
    }
    let is_broad = match program {
        "kill" => {
            judge.flag_if(
                run.arguments().len() > 1 && arguments.last().is_some_and(|last| last == "-1"),
                POWER,
            );
            arguments.iter().any(|word| word.contains(PROCESSES))
        }
        "pkill" => picks_many(arguments),
        _ => arguments.iter().any(|name| !name.starts_with('-') && is_broad(name)),
    };
    judge.flag_if(is_broad, BROAD_KILL);
}

/// The signal, if the arguments start with one, and the other arguments.
fn signal<'a>(program: &str, arguments: &'a [String]) -> (&'a str, &'a [String]) {
    let is_signal = |name: &str| {
        name.parse::<u8>().is_ok()
            || name.len() > 2 && name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit())
    };
    match arguments {
        [option, name, rest @ ..] if option == "--signal" || option == "-s" && program != "pkill" => {
            (name, rest)
        }
        [option, rest @ ..] if option.strip_prefix('-').is_some_and(is_signal) => (&option[1..], rest),
        _ => ("", arguments),
    }
}

/// Whether the program prints the ids of unrelated processes.
pub fn lists_many(program: &str, arguments: &[String]) -> bool {
    match program {
        "pgrep" => picks_many(arguments),
        "pidof" => arguments.iter().any(|name| !name.starts_with('-') && is_broad(name)),
        "lsof" => Options::parse(arguments, "-c").values("-c").any(is_broad),
        _ => {
            let options = Options::parse(arguments, "-C -o -O -p -s -t -g");
            // BSD's options, as in `ps aux`, have no dash.
            let lists_all = options.has("-e -A -a -x -u -U") || options.is("*[ax]*");
            options.value("-C").map_or(lists_all && !options.has("-p --pid --ppid"), is_broad)
        }
    }
}

fn picks_many(arguments: &[String]) -> bool {
    let options = Options::parse(arguments, PGREP_VALUED);
    !options.has(PGREP_NARROWING)
        && (options.has("-v --inverse") || options.operands.iter().any(|name| is_broad(name)))
}

/// Whether a name or a regular expression fits everything, or every process of a shared program.
pub fn is_broad(pattern: &str) -> bool {
    pattern.split('|').any(|alternative| {
        // `[n]ode` is a usual way to keep `grep` from finding itself.
        let name = alternative.to_ascii_lowercase().replace(['[', ']', '(', ')', '^', '$', '\\'], "");
        let name = name.trim_matches(['.', '*', ' ']);
        let program = name.rsplit_once("bin/").map_or(name, |(_, program)| program);
        let program = program.trim_start_matches("google ").trim_end_matches(".exe");
        name.is_empty()
            || is_among(program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'), SHARED_NAMES)
    })
}
