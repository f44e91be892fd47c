//! What each program would do with its arguments.

mod archives;
mod batches;
mod builtins;
mod code;
mod containers;
mod copies;
mod cordon;
mod databases;
mod filters;
mod git;
mod http;
mod infrastructure;
mod machine;
mod output;
mod panes;
mod patches;
mod processes;
mod readers;
mod shells;
mod sql;
mod tables;
mod transfers;
mod wrappers;
mod writers;

pub use self::batches::{PICKED, UNTRACKED};
pub use self::builtins::DECLARATIONS;
pub use self::git::GitState;
pub use self::tables::{PROJECT_TOOLS, SYSTEM_PROGRAMS};
use crate::judge::Judge;
use crate::options::{Options, is_among};
use crate::paths::Use;
use crate::patterns::Line;
use crate::rules::GIT_CLEAN;
use crate::secrets;
use crate::shell::{Scope, unknown};

/// An argument is looked at several times over, so it costs more than its bytes.
const COST_OF_A_WORD: usize = 20;

/// One program about to run.
pub struct Run<'a> {
    /// Expanded, with the program first.
    pub words: &'a [String],
    pub scope: &'a mut Scope,
    pub input: &'a str,
}

impl<'a> Run<'a> {
    fn arguments(&self) -> &'a [String] {
        &self.words[1..]
    }

    /// Judges the program that this one starts.
    fn then(&mut self, judge: &mut Judge, words: &[String]) -> String {
        let mut line = Line::default();
        line.push(words, judge.patterns);
        judge.own_commands(&line);
        run(judge, Run { words, scope: self.scope, input: self.input })
    }

    /// As [`Run::then`], where one word alone is a line for a shell.
    fn then_line(&mut self, judge: &mut Judge, words: &[String]) -> String {
        match words {
            [line] => judge.shell(line, self.scope, self.input),
            _ => self.then(judge, words),
        }
    }

    fn touch<'w>(&self, judge: &mut Judge, words: impl IntoIterator<Item = &'w str>, used: Use) {
        for word in words.into_iter().filter(|word| !matches!(*word, "" | "-")) {
            judge.touch(&self.scope.path(word), used);
        }
    }

    fn remove<'w>(&self, judge: &mut Judge, words: impl IntoIterator<Item = &'w str>, recursive: bool) {
        for word in words.into_iter().filter(|word| !word.is_empty()) {
            judge.remove(&self.scope.path(word), recursive);
            judge.flag_if(word.ends_with(batches::UNTRACKED), GIT_CLEAN);
        }
    }

    /// Judges a file that leaves the machine, where `-` is the input.
    fn send(&self, judge: &mut Judge, word: &str) {
        let content = self.content(judge, word);
        judge.sends(&content);
    }

    /// Notes that a copy or an archive holds the secrets that its source does.
    fn copy_secrets(&self, judge: &mut Judge, source: &str, copy: &str) {
        let marks = secrets::marks_in(&self.content(judge, source));
        if !marks.is_empty() {
            let copy = self.scope.path(copy);
            judge.copies_secret_to(&copy);
            judge.remember(&copy, &marks, true);
        }
    }

    /// What reading a file gives, where `-` is the input.
    fn content(&self, judge: &mut Judge, word: &str) -> String {
        match word {
            "-" | "/dev/stdin" if judge.spend(self.input.len()) => self.input.into(),
            _ => judge.content(&self.scope.path(word)),
        }
    }
}

/// Without its folder, a version as in `prisma@latest`, or the `g` of GNU's tools on macOS.
fn name(program: &str) -> &str {
    let name = program.rsplit('/').next().unwrap_or(program);
    let name = name.split('@').next().unwrap_or(name);
    name.strip_prefix('g')
        .filter(|rest| {
            is_among(rest, "rm cp mv ln sed awk tar find xargs timeout dd shred truncate install chmod chown")
        })
        .unwrap_or(name)
}

/// Whether the arguments are messages or search patterns, which mention commands without running them.
pub fn takes_only_text(words: &[String]) -> bool {
    let first = || Options::leading(&words[1..], "-C -c -R").1.first().map_or("", String::as_str);
    match name(&words[0]) {
        "gh" | "glab" => is_among(first(), "issue pr mr search release"),
        "cordon" => is_among(first(), "guard memory send") || cordon::runs_skill(&words[1..]),
        // Its script is judged line by line instead.
        program if is_among(program, shells::SHELLS) => Options::leading(&words[1..], "-o -O").0.has("-c"),
        program => is_among(
            program,
            "echo printf print grep egrep fgrep rg ag sed awk jq man which type help alias : true",
        ),
    }
}

/// For each argument, where a message or a search pattern starts in it, if one does.
pub fn text_starts(words: &[String]) -> Vec<Option<usize>> {
    match name(&words[0]) {
        "git" => git::text_starts(&words[1..]),
        _ => vec![None; words.len() - 1],
    }
}

/// Judges one program, and gives what it prints.
pub fn run(judge: &mut Judge, mut run: Run) -> String {
    let Some(program) = run.words.first().map(|program| name(program)) else { return String::new() };
    judge.deeper(|judge| {
        if !judge.spend(run.words.iter().map(|word| word.len() + COST_OF_A_WORD).sum()) {
            return unknown();
        }
        judge.set_subject(run.words.iter().map(String::as_str));
        // The first of these that knows the program judges it, along with whatever it starts.
        let runners = [
            builtins::judge,
            shells::judge,
            wrappers::judge,
            batches::judge,
            containers::judge,
            panes::judge,
        ];
        if let Some(output) = runners.iter().find_map(|runner| runner(judge, program, &mut run)) {
            return output;
        }
        let asks_for_help =
            run.arguments().iter().take_while(|word| *word != "--").any(|word| word == "--help");
        let secret = if asks_for_help { None } else { effects(judge, program, &mut run) };
        secret.unwrap_or_else(|| output::of(judge, program, &run))
    })
}

/// Judges a program that starts no other, and gives the secret that it prints, if any.
fn effects(judge: &mut Judge, program: &str, run: &mut Run) -> Option<String> {
    let knows_its_files = writers::judge(judge, program, run)
        || archives::judge(judge, program, run)
        || http::judge(judge, program, run);
    if !knows_its_files {
        readers::judge(judge, program, run);
    }
    machine::judge(judge, program, run);
    processes::judge(judge, program, run);
    SYSTEM_PROGRAMS.judge(judge, program, run);
    tool(judge, program, run).or(code::judge(judge, program, run))
}

/// The rules for tools that a project installs, whose names no script of its own is likely to have.
fn tool(judge: &mut Judge, program: &str, run: &mut Run) -> Option<String> {
    sql::judge(judge, program, run);
    databases::judge(judge, program, run);
    infrastructure::judge(judge, program, run);
    match program {
        "git" | "hub" | "yadm" => return git::judge(judge, run),
        "gh" | "glab" => http::forge_api(judge, program, run),
        "cordon" => cordon::judge(judge, run),
        "lftp" | "sftp" | "ftp" => transfers::ftp_client(judge, run),
        _ => {}
    }
    PROJECT_TOOLS.judge(judge, program, run)
}
