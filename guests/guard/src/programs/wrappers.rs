//! Programs that run the command that follows them.

use super::{Run, name, tool};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::rules::{CORDON_SETTINGS, RUN_DOWNLOAD};
use crate::shell::{ENVIRONMENT, unknown};

struct Wrapper {
    names: &'static str,
    /// The subcommands after which it runs a command, if it has any.
    subcommands: &'static str,
    valued: &'static str,
    /// How many operands come before the command.
    skipped: usize,
    /// The options whose value is a line for a shell.
    script: &'static str,
    /// The options that change the folder.
    folder: &'static str,
}

const PLAIN: Wrapper = Wrapper { names: "", subcommands: "", valued: "", skipped: 0, script: "", folder: "" };

const WRAPPERS: &[Wrapper] = &[
    Wrapper {
        names: "sudo doas pkexec run0",
        valued: "-u -g -h -p -C -D -R -T -U --user --group --host --prompt --chdir",
        folder: "-D --chdir",
        ..PLAIN
    },
    Wrapper {
        names: "su runuser",
        valued: "-c -s -u -g --command",
        skipped: 1,
        script: "-c --command",
        ..PLAIN
    },
    Wrapper {
        names: "env",
        valued: "-u -C -P -S --unset --chdir --split-string",
        script: "-S --split-string",
        folder: "-C --chdir",
        ..PLAIN
    },
    Wrapper { names: "nohup command builtin setsid busybox unbuffer chronic noglob nocorrect", ..PLAIN },
    Wrapper { names: "cross-env xcrun arch fakeroot microk8s corepack sail shx", ..PLAIN },
    Wrapper { names: "exec time strace ltrace xvfb-run", valued: "-e -o -p -s --format --output", ..PLAIN },
    Wrapper { names: "nice ionice", valued: "-n -c -p --adjustment --class", ..PLAIN },
    Wrapper { names: "timeout", valued: "-k -s --kill-after --signal", skipped: 1, ..PLAIN },
    Wrapper { names: "stdbuf", valued: "-i -o -e", ..PLAIN },
    Wrapper { names: "caffeinate", valued: "-t -w", ..PLAIN },
    Wrapper { names: "sshpass", valued: "-p -f", ..PLAIN },
    Wrapper { names: "chroot taskset chrt gosu", skipped: 1, ..PLAIN },
    Wrapper {
        names: "flock script",
        valued: "-c -w -E --command --timeout",
        skipped: 1,
        script: "-c --command",
        ..PLAIN
    },
    Wrapper {
        names: "nix-shell",
        valued: "--run --command",
        skipped: usize::MAX,
        script: "--run --command",
        ..PLAIN
    },
    Wrapper {
        names: "npx bunx pnpx uvx",
        valued: "-c -p --call --package --from --with --python",
        script: "-c --call",
        ..PLAIN
    },
    Wrapper { names: "dotenv dotenv-cli env-cmd", valued: "-e -f -v", ..PLAIN },
    Wrapper { names: "npm pnpm yarn bun", subcommands: "exec dlx x", valued: PACKAGE_OPTIONS, ..PLAIN },
    Wrapper {
        names: "uv poetry pipenv pdm pipx hatch rye pixi conda mamba micromamba",
        subcommands: "run",
        valued: "-n -p -C --name --with --python --project --package \
            --directory --group --extra --env-file",
        folder: "--directory",
        ..PLAIN
    },
    Wrapper { names: "bundle rbenv pyenv asdf composer", subcommands: "exec", ..PLAIN },
    Wrapper { names: "direnv", subcommands: "exec", skipped: 1, ..PLAIN },
    Wrapper {
        names: "heroku railway",
        subcommands: "run",
        valued: "-a -r -s -e --app --remote --service",
        ..PLAIN
    },
];

/// These run what follows `--`, or one of the other words.
const AFTER_MARK: &[(&str, &str)] = &[
    ("mise op doppler aws-vault infisical dotenvx devbox minikube watchexec", "--"),
    ("nix", "-c --command"),
];

const PACKAGE_OPTIONS: &str = "-C -F -p --dir --cwd --prefix --filter --workspace --package";

pub fn judge(judge: &mut Judge, program: &str, run: &mut Run) -> Option<String> {
    let arguments = run.arguments();
    let wrapper = WRAPPERS.iter().find(|wrapper| is_among(program, wrapper.names));
    if let Some(output) = wrapper.and_then(|wrapper| wrapped(judge, program, run, wrapper)) {
        return Some(output);
    }
    if let Some((_, marks)) = AFTER_MARK.iter().find(|(names, _)| is_among(program, names)) {
        let mark = arguments.iter().position(|word| is_among(word, marks))?;
        return Some(run.then(judge, &arguments[mark + 1..]));
    }
    match program {
        "watch" => {
            return Some(judge.shell(
                &Options::leading(arguments, "-n --interval").1.join(" "),
                run.scope,
                run.input,
            ));
        }
        "concurrently" | "hyperfine" => {
            for line in Options::parse(arguments, "-n -c -r -w --names --runs --warmup").operands {
                judge.possible_script(line, run.scope, run.input);
            }
        }
        "npm" | "pnpm" | "yarn" | "bun" => {
            let words = match Options::leading(arguments, PACKAGE_OPTIONS).1 {
                [workspace, _, rest @ ..] if workspace == "workspace" => rest,
                words => words,
            };
            let words = &words[usize::from(words.first()? == "run")..];
            return tool(judge, name(words.first()?), &mut Run { words, scope: run.scope, input: run.input });
        }
        "cargo" => return cargo(judge, run),
        _ => return None,
    }
    Some(unknown())
}

fn wrapped(judge: &mut Judge, program: &str, run: &mut Run, wrapper: &Wrapper) -> Option<String> {
    // The same letters mean other things to the rest of their row.
    let valued = match program {
        "exec" => "-a",
        "time" => "-f -o --format --output",
        _ => wrapper.valued,
    };
    let (options, mut rest) = Options::leading(run.arguments(), valued);
    if !wrapper.subcommands.is_empty() {
        let (_, after) = rest.split_first().filter(|(word, _)| is_among(word, wrapper.subcommands))?;
        rest = Options::leading(after, valued).1;
    }
    if options.has("--help --version") || program == "command" && options.has("-v -V") {
        return Some(rest.first().map_or_else(unknown, |name| super::output::location(name)));
    }
    let rest =
        &rest[rest.iter().take_while(|word| *word == "-" || program == "dotenv" && *word == "run").count()..];
    let (later, command) = match wrapper.skipped {
        0 => (Options::default(), rest),
        usize::MAX => (Options::parse(rest, valued), &[][..]),
        _ if options.has("-u") => (Options::default(), rest),
        skipped => Options::leading(rest.get(skipped..).unwrap_or_default(), valued),
    };
    let is_assignment =
        |word: &&String| word.split_once('=').is_some_and(|(name, _)| !name.contains([' ', '/']));
    let (assigned, command) = command.split_at(command.iter().take_while(is_assignment).count());
    let is_address = |word: &String| word.starts_with("https://") || word.starts_with("http://");
    judge.flag_if(program == "uv" && command.first().is_some_and(is_address), RUN_DOWNLOAD);
    if is_among(program, "builtin command noglob") {
        return Some(run.then(judge, command));
    }
    let (words, input) = (run.words, run.input);
    Some(judge.subshell(run.scope, |judge, scope| {
        assigned.iter().for_each(|word| drop(judge.assign(word, scope)));
        options.values(wrapper.folder).for_each(|folder| scope.enter(folder));
        let unset = options.values("-u --unset").filter(|_| program == "env");
        unset.for_each(|name| scope.set(name, ""));
        let is_cleared = options.has("-i --ignore-environment");
        let opens_shell = program == "su" || program == "sudo" && options.has("-s -i");
        match options.value(wrapper.script).or(later.value(wrapper.script)) {
            Some(_) if program == "env" => judge.shell(&split_string(words), scope, input),
            Some(line) => judge.shell(line, scope, input),
            None if opens_shell && command.is_empty() => judge.shell(input, scope, ""),
            None if program == "env" && command.is_empty() && !is_cleared => judge.secret(ENVIRONMENT),
            None => Run { words, scope, input }.then(judge, command),
        }
    }))
}

/// What `env -S` runs: its value, and all the words after it.
fn split_string(words: &[String]) -> String {
    let line = words.join(" ");
    let after = line.split_once("--split-string").or(line.split_once('S')).map_or("", |(_, after)| after);
    after.trim_start_matches('=').into()
}

fn cargo(judge: &mut Judge, run: &mut Run) -> Option<String> {
    let (arguments, options) = (run.arguments(), Options::parse(run.arguments(), "-p --bin --package"));
    if let [toolchain, rest @ ..] = arguments
        && toolchain.starts_with('+')
    {
        return Some(run.then(judge, &[&run.words[..1], rest].concat()));
    }
    if options.is("sqlx") {
        return Some(run.then(judge, arguments));
    }
    judge.flag_if(options.is("uninstall cordon|cordon-cli"), CORDON_SETTINGS);
    let passed = options.operands.get(options.before_separator?..)?;
    let program =
        options.value("--bin -p --package").filter(|program| options.is("run") && *program == "cordon")?;
    Some(run.then(judge, &[program].iter().chain(passed).map(|&word| word.into()).collect::<Vec<_>>()))
}
