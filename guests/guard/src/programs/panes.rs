//! Text that is typed into a terminal's pane.

use super::{Run, sql};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::{KILL_TMUX, SQL_DESTROY};
use crate::shell::{ENVIRONMENT, PROCESSES, unescape, unknown};

const STARTERS: &str = "new-session new new-window neww split-window splitw respawn-pane respawnp respawn-window \
    respawnw run-shell run display-popup popup";

pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) -> Option<String> {
    let arguments = run.arguments();
    match program {
        "tmux" => {
            let (global, commands) = Options::leading(arguments, "-L -S -f");
            for command in commands.split(|word| word == ";") {
                judge.flag_if(ends_all_sessions(command) && is_users_server(judge, run, &global), KILL_TMUX);
                tmux(judge, run, command);
            }
            if let Some((name, rest)) = commands.split_first()
                && is_among(name, "show-environment showenv")
                && Options::parse(rest, "-t").operands.is_empty()
            {
                return Some(judge.secret(ENVIRONMENT));
            }
            let lists_sessions = commands.first().is_some_and(|name| is_among(name, "ls list-sessions"));
            if lists_sessions && is_users_server(judge, run, &global) {
                return Some(PROCESSES.into());
            }
        }
        "screen" => match arguments.iter().position(|word| word == "stuff") {
            Some(at) => typed(judge, run, &unescape(arguments.get(at + 1)?).replace("^M", "\n")),
            None => drop(run.then(judge, Options::leading(arguments, "-S -p -t -c -X").1)),
        },
        _ => return None,
    }
    Some(unknown())
}

/// The pane may hold a shell, a database's prompt or a chat, so text that is no command is no fault.
pub fn typed(judge: &mut Judge, run: &mut Run, text: &str) {
    judge.flag_if(text.trim_end().ends_with(';') && sql::destroys(text, false), SQL_DESTROY);
    judge.possible_script(text, run.scope, "");
}

/// Tmux takes any start of a command's name that fits no other.
fn ends_all_sessions(command: &[String]) -> bool {
    let options = Options::parse(command, "-t");
    let is_each = options.values("-t").any(|session| session.contains(PROCESSES));
    options.is("kill-ser*") || options.is("kill-ses*") && (options.has("-a") || is_each)
}

fn is_users_server(judge: &Judge, run: &Run, global: &Options) -> bool {
    // Inside a session, `$TMUX` names the server whatever `$TMUX_TMPDIR` says.
    let is_moved =
        run.scope.get("TMUX_TMPDIR").is_some() && run.scope.get("TMUX").is_some_and(|own| own.is_empty());
    let is_default =
        |socket: &str| socket == "default" || socket.contains("/tmux-") && socket.ends_with("/default");
    judge.mounts.is_none() && !is_moved && global.value("-L -S").is_none_or(is_default)
}

fn tmux(judge: &mut Judge, run: &mut Run, command: &[String]) {
    let Some((name, rest)) = command.split_first() else { return };
    match name.as_str() {
        "send-keys" | "send-key" | "send" => {
            let (options, keys) = Options::leading(rest, "-t -c -N");
            let text: String =
                keys.iter().map(|key| if options.has("-l") { key } else { typed_key(key) }).collect();
            typed(judge, run, &text);
        }
        "set-buffer" | "setb" => typed(judge, run, &Options::leading(rest, "-b -t -n").1.concat()),
        "load-buffer" | "loadb" => {
            let text = run.content(judge, rest.last().unwrap_or(name));
            typed(judge, run, &text);
        }
        _ if is_among(name, STARTERS) => {
            let (options, command) = Options::leading(rest, "-t -c -s -n -F -e -l -p -x -y");
            let (words, input) = (run.words, "");
            judge.subshell(run.scope, |judge, scope| {
                options.values("-c").for_each(|folder| scope.enter(folder));
                Run { words, scope, input }.then_line(judge, command)
            });
        }
        _ => {}
    }
}

fn typed_key(key: &str) -> &str {
    match key {
        _ if is_among(key, "Enter ENTER enter C-m C-j C-c C-u KPEnter") => "\n",
        "Space" => " ",
        _ if key.starts_with("C-") || key == "Escape" => "",
        text => text,
    }
}
