//! What each program would do with its arguments.

mod cordon;
mod data;
mod files;
mod git;
mod infrastructure;
mod runners;

use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::shell::{Line, Scope, Stream, UNKNOWN};

/// One program about to run.
pub struct Run<'a> {
    /// Expanded, with the program first.
    pub words: &'a [String],
    pub scope: &'a mut Scope,
    pub input: &'a Stream,
}

impl<'a> Run<'a> {
    fn arguments(&self) -> &'a [String] {
        &self.words[1..]
    }

    /// Judges the program that this one starts.
    fn then(&mut self, judge: &mut Judge, words: &[String]) -> Stream {
        let mut line = Line::default();
        line.push(words, &[], judge.patterns.has_commands());
        judge.own_patterns(&line);
        run(judge, Run { words, scope: self.scope, input: self.input })
    }
}

/// Without its folder, or a version as in `prisma@latest`.
pub fn name(program: &str) -> &str {
    let name = program.rsplit('/').next().unwrap_or(program);
    name.split('@').next().unwrap_or(name)
}

/// Whether the arguments are messages or search patterns, which mention commands without running them.
pub fn takes_only_text(words: &[String]) -> bool {
    let (program, first) = (name(&words[0]), words.get(1).map_or("", String::as_str));
    is_among(program, "echo printf grep egrep fgrep rg ag sed awk jq man which type help : true")
        || program == "git" && is_among(first, "commit log grep tag notes show")
        || is_among(program, "gh glab") && is_among(first, "issue pr mr search")
}

/// Judges one program, and gives what it prints where that can be told.
pub fn run(judge: &mut Judge, mut run: Run) -> Stream {
    let Some(program) = run.words.first().map(|program| name(program)) else { return Stream::default() };
    judge.set_subject(run.words.iter());
    if let Some(output) = runners::judge(judge, program, &mut run) {
        return output;
    }
    let asks_for_help = run.arguments().iter().take_while(|word| *word != "--").any(|word| word == "--help");
    if !asks_for_help {
        files::judge(judge, program, &mut run);
        judge.set_subject(run.words.iter());
        git::judge(judge, program, &run);
        data::judge(judge, program, &run);
        infrastructure::judge(judge, program, &run);
        cordon::judge(judge, program, &mut run);
    }
    output(judge, program, &run)
}

fn output(judge: &Judge, program: &str, run: &Run) -> Stream {
    let options = Options::parse(run.arguments(), "-p --tmpdir -t");
    let text = match program {
        "echo" => Some(
            run.arguments()
                .iter()
                .skip_while(|word| is_among(word, "-n -e -ne"))
                .cloned()
                .collect::<Vec<_>>()
                .join(" "),
        ),
        "printf" => run.arguments().split_first().map(|(format, values)| {
            let filled = values.iter().fold(format.clone(), |text, value| {
                if text.contains("%s") { text.replacen("%s", value, 1) } else { text + value + "\n" }
            });
            filled.replace("\\n", "\n")
        }),
        "cat" | "tee" | "sort" | "uniq" | "head" | "tail" | "grep" => return run.input.clone(),
        "pwd" => run.scope.variables.get("PWD").cloned(),
        "whoami" => run.scope.variables.get("USER").cloned(),
        "mktemp" => Some("/tmp/tmp.made".into()),
        "date" => Some("1".into()),
        "which" | "realpath" | "readlink" => options.operands.first().map(|&operand| operand.into()),
        "git" if run.arguments() == ["rev-parse", "--show-toplevel"] => {
            judge.place.project.as_ref().map(|project| project.to_string_lossy().into())
        }
        "find" => Some(files::found_by(run.arguments()).join("\n")),
        "ls" if options.operands.is_empty() => Some("*".into()),
        "ls" => Some(
            options
                .operands
                .iter()
                .map(|operand| format!("{operand}/{UNKNOWN}x"))
                .collect::<Vec<_>>()
                .join("\n"),
        ),
        _ => None,
    };
    Stream { text, is_download: is_among(program, "curl wget") }
}
