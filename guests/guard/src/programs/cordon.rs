//! Cordon's own commands, and text that is typed into a pane.

use super::{Run, runners};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::{CORDON_APPROVE, CORDON_OWNER};
use crate::shell::Stream;

/// What an agent may run unasked. Everything else is the owner's, so a new command starts out guarded.
const FOR_AGENTS: &[&str] = &[
    "mcp|tool|hook|audit|demo|doctor|help|send|wait",
    "ext list|inspect|build",
    "secret|commands list",
    "daemon status|start",
    "guard check",
];

pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) {
    let options = Options::parse(run.arguments(), "-t --target");
    let typed = match program {
        "cordon" if options.is("approve") => return judge.flag(CORDON_APPROVE),
        "cordon" if options.is("send") => options.operands.last().map(|&text| text.to_owned()),
        "cordon" => {
            let only_shows =
                options.is("ext limit|config") && options.operands.len() == 3 && !options.has("--unset");
            let is_owners = !options.operands.is_empty()
                && !only_shows
                && !FOR_AGENTS.iter().any(|words| options.is(words));
            return judge.flag_if(is_owners, CORDON_OWNER);
        }
        "tmux" => typed_by_tmux(run.arguments()),
        _ => None,
    };
    // The pane may hold something other than a shell, so text that is no command is no fault.
    if let Some(typed) = typed.filter(|typed| crate::shell::parses(typed)) {
        runners::script(judge, &typed, &mut run.scope.clone(), &Stream::default());
    }
}

fn typed_by_tmux(arguments: &[String]) -> Option<String> {
    let (command, rest) = Options::leading(arguments, "-L -S -f").1.split_first()?;
    let (_, words) = Options::leading(rest, "-t -c -s -n -F -e -N -x -y");
    match command.as_str() {
        "send-keys" | "send" => Some(words.iter().map(|key| typed_key(key)).collect()),
        _ => is_among(
            command,
            "new-session new new-window neww split-window splitw respawn-pane run-shell run",
        )
        .then(|| words.join(" ")),
    }
}

fn typed_key(key: &str) -> &str {
    match key {
        _ if is_among(key, "Enter C-m C-j KPEnter") => "\n",
        "Space" => " ",
        _ if key.starts_with("C-") => "",
        text => text,
    }
}
