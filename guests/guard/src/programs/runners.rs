//! The shell's own commands, and programs that run other commands.

use super::Run;
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::paths::Use;
use crate::rules::{RUN_DOWNLOAD, UNDECIDED};
use crate::shell::{DOWNLOADED, Scope, Stream, UNKNOWN};

/// Each with its options that take a value, and how many operands come before the command.
const WRAPPERS: &[(&str, &str, usize)] = &[
    ("sudo doas", "-u -g -h -p -C -D -R -T -U --user --group --host --prompt --chdir", 0),
    ("env", "-u -C --unset --chdir", 0),
    ("nice ionice", "-n -c -p --adjustment --class", 0),
    ("timeout gtimeout", "-k -s --kill-after --signal", 1),
    ("stdbuf", "-i -o -e", 0),
    ("flock chroot taskset", "-w -E --timeout", 1),
    ("nohup command builtin exec time setsid busybox caffeinate unbuffer chronic noglob", "-a -f -o", 0),
    ("npx bunx pnpx uvx", "-p --package --from --with", 0),
];

/// Programs that run a command after these words.
const RUN_AFTER: &[(&str, &str)] = &[
    ("uv poetry pipenv pdm pipx", "run"),
    ("bundle npm pnpm yarn", "exec"),
    ("pnpm yarn", "dlx"),
    ("bun", "x"),
];

const SHELLS: &str = "sh bash zsh dash ksh ash fish";
const INTERPRETERS: &str = "python python3 node perl ruby php";

/// None if the program is none of these.
pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) -> Option<Stream> {
    let arguments = run.arguments();
    if let Some(body) = run.scope.functions.remove(program) {
        let mut scope = with_arguments(run.scope, arguments);
        let output = judge.compound(&body, &mut scope, run.input);
        run.scope.folders = scope.folders;
        run.scope.functions.insert(program.into(), body);
        return Some(output);
    }
    if let Some((_, valued, skipped)) = WRAPPERS.iter().find(|(names, ..)| is_among(program, names)) {
        return Some(wrapper(judge, program, run, valued, *skipped));
    }
    if RUN_AFTER
        .iter()
        .any(|(names, word)| is_among(program, names) && arguments.first().is_some_and(|first| first == word))
    {
        return Some(run.then(judge, Options::leading(&arguments[1..], "--with --project --package").1));
    }
    match program {
        _ if is_among(program, SHELLS) || is_among(program, "source .") => return Some(shell(judge, run)),
        _ if is_among(program, INTERPRETERS) => {
            judge.flag_if(run.input.is_download && arguments.iter().all(|word| word == "-"), RUN_DOWNLOAD);
            return None;
        }
        "pnpm" | "yarn" | "bun"
            if !arguments.is_empty() && !is_among(&arguments[0], "run add remove install") =>
        {
            return Some(run.then(judge, arguments));
        }
        "cd" | "pushd" => {
            let folder = Options::parse(arguments, "").operands.first().map(|&folder| folder.to_owned());
            let known = |name: &str| run.scope.variables.get(name).cloned().unwrap_or(UNKNOWN.into());
            let folder = folder
                .map_or_else(|| known("HOME"), |folder| if folder == "-" { known("OLDPWD") } else { folder });
            run.scope.enter(&folder);
        }
        "popd" => {
            let folder = run.scope.variables.get("OLDPWD").cloned();
            run.scope.enter(&folder.unwrap_or(UNKNOWN.into()));
        }
        "export" | "declare" | "local" | "readonly" | "typeset" => {
            run.scope.variables.extend(assignments(arguments))
        }
        "unset" => run.scope.variables.extend(arguments.iter().map(|name| (name.clone(), String::new()))),
        "read" => {
            let line = run
                .input
                .text
                .as_deref()
                .and_then(|text| text.lines().next())
                .map_or(UNKNOWN.into(), String::from);
            run.scope.variables.extend(arguments.iter().map(|name| (name.clone(), line.clone())));
        }
        "eval" => return Some(script(judge, &arguments.join(" "), run.scope, run.input)),
        "watch" => drop(script(
            judge,
            &Options::leading(arguments, "-n --interval").1.join(" "),
            &mut run.scope.clone(),
            run.input,
        )),
        "trap" => {
            drop(script(judge, Options::leading(arguments, "").1.first()?, &mut run.scope.clone(), run.input))
        }
        "su" => drop(script(
            judge,
            Options::parse(arguments, "-c --command -s").values("-c --command").next()?,
            run.scope,
            run.input,
        )),
        "xargs" | "parallel" => xargs(judge, run),
        "ssh" => {
            let (_, rest) = Options::leading(arguments, "-i -p -l -o -F -J -L -R -D -b -c -E -S -W");
            let command = rest.get(1..).filter(|words| !words.is_empty()).map(|words| words.join(" "));
            // A login starts in a home folder, which is as precious there as here.
            let mut remote = Scope::new(judge.place, &judge.place.home.to_string_lossy());
            script(judge, &command.or(run.input.text.clone())?, &mut remote, run.input);
        }
        _ if program.contains(UNKNOWN)
            && arguments.iter().any(|word| is_among(word, "-rf -fr --force --hard")) =>
        {
            judge.flag(UNDECIDED)
        }
        _ => return None,
    }
    Some(Stream::default())
}

fn wrapper(judge: &mut Judge, program: &str, run: &mut Run, valued: &str, skipped: usize) -> Stream {
    let (options, rest) = Options::leading(run.arguments(), valued);
    if program == "command" && options.has("-v -V") {
        return Stream { text: rest.first().cloned(), is_download: false };
    }
    let rest = rest.get(skipped..).unwrap_or_default();
    let (assigned, command) =
        rest.split_at(rest.iter().take_while(|word| word.contains('=') && !word.contains(' ')).count());
    let mut scope = run.scope.clone();
    scope.variables.extend(assignments(assigned));
    options
        .values(if program == "env" { "-C --chdir" } else { "-D --chdir" })
        .for_each(|folder| scope.enter(folder));
    // `env -S` and `flock FILE -c` take the command as one word.
    match command {
        [flag, line] if flag == "-c" => script(judge, line, &mut scope, run.input),
        [line, ..] if options.has("-S") && line.contains(' ') => {
            script(judge, &command.join(" "), &mut scope, run.input)
        }
        _ if program == "builtin" || program == "command" => run.then(judge, command),
        _ => Run { words: run.words, scope: &mut scope, input: run.input }.then(judge, command),
    }
}

fn shell(judge: &mut Judge, run: &mut Run) -> Stream {
    let (options, rest) = Options::leading(run.arguments(), "-o -O --rcfile --init-file");
    match rest.split_first() {
        _ if options.has("-n") => Stream::default(),
        Some((source, rest)) if options.has("-c") => script(
            judge,
            source,
            &mut with_arguments(run.scope, rest.get(1..).unwrap_or_default()),
            run.input,
        ),
        Some((file, _)) if !options.has("-s") && !is_among(file, "- /dev/stdin") => {
            run.scope.paths(file).iter().for_each(|path| judge.path(path, Use::Read));
            Stream::default()
        }
        // What it reads is code.
        _ => {
            judge.flag_if(run.input.is_download, RUN_DOWNLOAD);
            let source = run.input.text.clone().unwrap_or_default();
            script(judge, &source, &mut run.scope.clone(), &Stream::default())
        }
    }
}

pub fn script(judge: &mut Judge, source: &str, scope: &mut Scope, input: &Stream) -> Stream {
    judge.flag_if(source.trim_start().starts_with(DOWNLOADED), RUN_DOWNLOAD);
    judge.script_with(source, scope, input)
}

fn xargs(judge: &mut Judge, run: &mut Run) {
    let (options, command) =
        Options::leading(run.arguments(), "-I -n -P -L -d -a -s -E -j --max-args --max-procs --delimiter");
    let unknown = UNKNOWN.to_string();
    let items: Vec<&str> =
        run.input.text.as_deref().unwrap_or(&unknown).split_whitespace().take(64).collect();
    let marker =
        options.values("-I").next().or(command.iter().any(|word| word.contains("{}")).then_some("{}"));
    let mut run = Run { words: run.words, scope: run.scope, input: &Stream::default() };
    match marker {
        Some(marker) => items.iter().for_each(|item| {
            drop(run.then(judge, &command.iter().map(|word| word.replace(marker, item)).collect::<Vec<_>>()))
        }),
        None if command.is_empty() => {}
        None => drop(run.then(
            judge,
            &command.iter().cloned().chain(items.into_iter().map(Into::into)).collect::<Vec<_>>(),
        )),
    }
}

fn assignments(words: &[String]) -> impl Iterator<Item = (String, String)> {
    words.iter().filter_map(|word| word.split_once('=')).map(|(name, value)| (name.into(), value.into()))
}

fn with_arguments(scope: &Scope, arguments: &[String]) -> Scope {
    let mut scope = scope.clone();
    scope
        .variables
        .extend(arguments.iter().zip(1..).map(|(argument, index)| (format!("{index}"), argument.clone())));
    scope.variables.insert("@".into(), arguments.join(" "));
    scope
}
