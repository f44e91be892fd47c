//! Shells, here and on other machines, and scripts that the same call wrote.

use super::{Run, code, name};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::paths::Use;
use crate::rules::{RUN_DOWNLOAD, SEND_SECRET};
use crate::shell::{DECODED, DOWNLOADED, ENVIRONMENT, SECRET_FILE, Scope, UNKNOWN, unknown};

pub const SHELLS: &str = "sh bash zsh dash ksh mksh ash fish csh tcsh";

pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) -> Option<String> {
    let arguments = run.arguments();
    match program {
        // Such a script has its service's name, which may be that of a program.
        _ if run.words[0].starts_with("/etc/init.d/") => {
            Some(run.then(judge, &[&["service".into(), program.into()], arguments].concat()))
        }
        _ if is_among(program, SHELLS) => Some(shell(judge, run)),
        "source" | "." => {
            let file = arguments.first()?;
            run.touch(judge, [file.as_str()], Use::Read);
            let source = run.content(judge, file);
            Some(judge.evaluate(&source, run.scope, &unknown()))
        }
        "ssh" => ssh(judge, run),
        "at" | "batch" => Some(judge.possible_script(run.input, run.scope, "")),
        _ if program.starts_with(UNKNOWN) => {
            judge.flag_if(program == DOWNLOADED, RUN_DOWNLOAD);
            if program == DECODED || arguments.iter().any(|word| is_among(word, "-rf -fr --hard")) {
                judge.undecided(&judge.subject.clone(), "what it runs is not known");
            }
            // It may be a wrapper or nothing, as `$SUDO` is.
            let (_, command) =
                arguments.split_at(arguments.iter().take_while(|word| word.contains(UNKNOWN)).count());
            run.then(judge, command);
            Some(unknown())
        }
        _ if run.words[0].contains('/') && !judge.state.written.is_empty() => written_script(judge, run),
        _ => None,
    }
}

fn shell(judge: &mut Judge, run: &mut Run) -> String {
    let arguments: Vec<String> = (run.arguments().iter())
        .map(|word| word.strip_prefix('+').map_or_else(|| word.clone(), |off| format!("-{off}")))
        .collect();
    let (options, rest) = Options::leading(&arguments, "-o -O --rcfile --init-file --command");
    let (source, parameters, input) = match (options.value("--command"), rest) {
        _ if options.has("-n --version --help") => return unknown(),
        (Some(source), _) => (source.to_owned(), rest, run.input),
        (_, [source, parameters @ ..]) if options.has("-c") => (source.clone(), parameters, run.input),
        (_, [file, ..]) if !options.has("-s") => {
            run.touch(judge, [file.as_str()], Use::Read);
            (run.content(judge, file), rest, if file == "-" || file == "/dev/stdin" { "" } else { run.input })
        }
        _ => (run.content(judge, "-"), &[&[unknown()], rest].concat()[..], ""),
    };
    judge.subshell(run.scope, |judge, scope| {
        scope.set("0", parameters.first().unwrap_or(&run.words[0]));
        scope.set_array("@", parameters.get(1..).unwrap_or_default());
        judge.evaluate(&source, scope, input)
    })
}

fn written_script(judge: &mut Judge, run: &mut Run) -> Option<String> {
    let source = Some(run.content(judge, &run.words[0])).filter(|source| *source != unknown())?;
    let first_line = source.lines().next()?.strip_prefix("#!").unwrap_or("sh");
    let interpreter =
        first_line.split(' ').map(name).find(|word| is_among(word, SHELLS) || code::is_interpreter(word))?;
    Some(run.then(judge, &[&[interpreter.into()], run.words].concat()))
}

fn ssh(judge: &mut Judge, run: &mut Run) -> Option<String> {
    let valued = "-i -p -l -o -F -J -L -R -D -b -B -c -e -E -m -O -S -w -W";
    let (_, command) = Options::leading(Options::leading(run.arguments(), valued).1.get(1..)?, valued);
    // One credential that is piped in is for signing in there, and a whole file of them is being handed over.
    if judge.spend(run.input.len() / 8) {
        judge.flag_if(run.input.contains(ENVIRONMENT) || run.input.contains(SECRET_FILE), SEND_SECRET);
    }
    // A login starts in a home folder, which is as precious there as here.
    let mut remote = Scope::new(judge.place, judge.place.home());
    let was_remote = std::mem::replace(&mut judge.is_remote, true);
    let output = match command {
        [] => judge.possible_script(run.input, &mut remote, ""),
        _ => judge.shell(&command.join(" "), &mut remote, run.input),
    };
    judge.is_remote = was_remote;
    Some(output)
}
