//! Follows a script as the shell would run it, taking every branch.
//!
//! Each step takes the text on its standard input and gives the text that it prints, with [`UNKNOWN`] for
//! whatever can't be told.

mod marks;
mod scope;
mod simple;
mod unparsed;
mod words;

use std::collections::BTreeMap;

use cordon_shell::syntax::{Chain, Command, Kind, Pipeline, Word};
use cordon_shell::{Fault, unmarked};
pub use cordon_shell::{closing_quote, is_marker, unescape};

pub use self::marks::*;
pub use self::scope::Scope;
use crate::judge::Judge;
use crate::patterns::Line;
use crate::programs::GitState;
use crate::secrets;

/// What the shells of one call have done so far, apart from setting variables.
#[derive(Default)]
pub struct State {
    /// What was put in files, by path, since a later command may run it.
    pub written: BTreeMap<String, String>,
    /// They run when their shell ends, with the variables as they are then.
    pub traps: Vec<String>,
    pub calls: Vec<Call>,
    /// The command or the variable that the latest secret came from, for the reason.
    pub secret_source: String,
    pub git: GitState,
    /// How many pipelines and background jobs the current command is inside.
    forks: u32,
}

/// A function that is running.
pub struct Call {
    words: Vec<String>,
    forks: u32,
    pub locals: Vec<String>,
}

impl Judge<'_> {
    /// Judges a whole call.
    pub fn script(&mut self, source: &str, scope: &mut Scope) {
        self.allow_for(source);
        self.shell(&source.chars().map(unmarked).collect::<String>(), scope, &unknown());
    }

    /// Runs a script in a shell of its own.
    pub fn shell(&mut self, source: &str, scope: &mut Scope, input: &str) -> String {
        self.subshell(scope, |judge, scope| judge.evaluate(source, scope, input))
    }

    /// Runs a script in the current shell.
    pub fn evaluate(&mut self, source: &str, scope: &mut Scope, input: &str) -> String {
        self.source(source, scope, input, true)
    }

    /// For text that may be meant for something other than a shell, so that bad syntax is no fault.
    pub fn possible_script(&mut self, source: &str, scope: &mut Scope, input: &str) -> String {
        self.subshell(scope, |judge, scope| judge.source(source, scope, input, false))
    }

    fn source(&mut self, source: &str, scope: &mut Scope, input: &str, must_parse: bool) -> String {
        if !self.spend(source.len()) {
            return unknown();
        }
        let script = cordon_shell::parse(source);
        let mut output = self.list(&script.list, scope, input);
        match script.fault {
            Some(Fault::TooComplex) => self.undecided(source, "it is nested too deeply"),
            Some(Fault::Syntax) if must_parse => output += &self.unparsed(script.unfinished, scope, input),
            _ => {}
        }
        output
    }

    pub fn subshell(
        &mut self,
        scope: &mut Scope,
        run: impl FnOnce(&mut Self, &mut Scope) -> String,
    ) -> String {
        scope.apart(|scope| self.with_traps(scope, run)).0
    }

    fn with_traps(&mut self, scope: &mut Scope, run: impl FnOnce(&mut Self, &mut Scope) -> String) -> String {
        let outer = self.state.traps.len();
        let output = run(self, scope);
        for trap in self.state.traps.split_off(outer) {
            self.deeper(|judge| judge.shell(&trap, scope, &unknown()));
        }
        output
    }

    fn list(&mut self, list: &[Chain], scope: &mut Scope, input: &str) -> String {
        let mut whole = Line::default();
        let chain = |chain: &Chain| match chain.in_background {
            true => {
                self.forked(scope, |judge, scope| judge.chain(&chain.pipelines, scope, input, &mut whole))
            }
            false => self.chain(&chain.pipelines, scope, input, &mut whole),
        };
        let output = list.iter().map(chain).collect();
        self.own_sequences(&whole);
        output
    }

    fn forked(&mut self, scope: &mut Scope, run: impl FnOnce(&mut Self, &mut Scope) -> String) -> String {
        self.state.forks += 1;
        let output = self.subshell(scope, run);
        self.state.forks -= 1;
        output
    }

    /// Commands are taken to succeed, so what follows `&&` runs. What follows a test or `||` only may.
    fn chain(&mut self, pipelines: &[Pipeline], scope: &mut Scope, input: &str, whole: &mut Line) -> String {
        let is_test =
            |command: &Command| matches!(command.kind, Kind::Test(_)) || command.has_word(&["[", "test"]);
        let last_sure =
            pipelines.windows(2).position(|pair| pair[1].is_fallback || is_test(&pair[0].commands[0]));
        let (sure, unsure) = pipelines.split_at(last_sure.map_or(pipelines.len(), |last| last + 1));
        let mut separator = "; ";
        let mut step = |pipeline: &Pipeline, scope: &mut Scope| {
            let (output, line) = self.pipeline(pipeline, scope, input);
            whole.append(if pipeline.is_fallback { " || " } else { separator }, line);
            separator = " && ";
            output
        };
        let mut output: String = sure.iter().map(|pipeline| step(pipeline, scope)).collect();
        for run in unsure.chunk_by(|_, next| !next.is_fallback) {
            let (printed, changes) =
                scope.apart(|scope| run.iter().map(|pipeline| step(pipeline, scope)).collect::<String>());
            scope.merge(vec![changes, Default::default()]);
            output += &if run[0].is_fallback { secrets::marks_in(&printed) } else { printed };
        }
        output
    }

    fn pipeline(&mut self, pipeline: &Pipeline, scope: &mut Scope, input: &str) -> (String, Line) {
        let mut piped = None::<String>;
        let mut line = Line::default();
        for command in &pipeline.commands {
            let input = piped.as_deref().unwrap_or(input);
            piped = Some(match pipeline.commands.len() {
                1 => self.command(command, scope, input, &mut line),
                _ => self.forked(scope, |judge, scope| judge.command(command, scope, input, &mut line)),
            });
        }
        self.own_commands(&line);
        let output = piped.unwrap_or_default();
        if self.is_outermost() {
            self.prints(&output);
        }
        (output, line)
    }

    fn command(&mut self, command: &Command, scope: &mut Scope, input: &str, line: &mut Line) -> String {
        self.deeper(|judge| match &command.kind {
            Kind::Simple(words) => judge.simple(words, &command.redirects, scope, input, line),
            kind => judge.redirected(&command.redirects, &[], scope, input, line, |judge, scope, input| {
                judge.compound(kind, scope, input)
            }),
        })
    }

    fn compound(&mut self, kind: &Kind, scope: &mut Scope, input: &str) -> String {
        match kind {
            Kind::Group(list) => return self.list(list, scope, input),
            Kind::Subshell(list) => {
                return self.subshell(scope, |judge, scope| judge.list(list, scope, input));
            }
            Kind::While { condition, body } => return self.while_loop(condition, body, scope, input),
            Kind::For { name, values, body } => {
                return self.for_loop(name, values.as_deref(), body, scope, input);
            }
            Kind::Choice { conditions, arms } => {
                let printed = secrets::marks_in(&self.list(conditions, scope, input));
                let (outputs, changes): (String, _) =
                    arms.iter().map(|arm| scope.apart(|scope| self.list(arm, scope, input))).unzip();
                scope.merge(changes);
                return printed + &outputs;
            }
            Kind::Function { name, body } => scope.define(name, body.clone()),
            Kind::Test(words) | Kind::Simple(words) => {
                words.iter().for_each(|word| drop(self.text(word, scope)))
            }
        }
        String::new()
    }

    /// One that reads goes round once for each line of its input, and any other once.
    fn while_loop(&mut self, condition: &[Chain], body: &[Chain], scope: &mut Scope, input: &str) -> String {
        let reads = condition.iter().any(|chain| chain.pipelines[0].commands[0].has_word(&["read"]));
        let rounds = if reads && !input.is_empty() && self.spend(input.len()) {
            input.lines().collect()
        } else {
            vec![input]
        };
        let round = |input| {
            self.list(condition, scope, input);
            self.list(body, scope, input)
        };
        rounds.into_iter().map(round).collect()
    }

    fn for_loop(
        &mut self,
        name: &str,
        words: Option<&[Word]>,
        body: &[Chain],
        scope: &mut Scope,
        input: &str,
    ) -> String {
        let values = self.each_choice(scope, |judge, scope| {
            let fields = words.map(|words| words.iter().flat_map(|word| judge.fields(word, scope)).collect());
            fields
                .unwrap_or_else(|| scope.get_or_unknown("@").split(SPLIT).map(Into::into).collect::<Vec<_>>())
        });
        let round = |value: &String| {
            scope.set(name, value);
            if self.spend(value.len()) { self.list(body, scope, input) } else { String::new() }
        };
        let values = Some(values.concat()).filter(|values| !values.is_empty());
        values.unwrap_or_else(|| vec![unknown()]).iter().map(round).collect()
    }

    /// Runs a step again for each further value of the variables that it reads.
    fn each_choice<T>(
        &mut self,
        scope: &mut Scope,
        mut run: impl FnMut(&mut Self, &mut Scope) -> T,
    ) -> Vec<T> {
        let outer = (scope.choice, scope.choices.replace(1));
        let mut results = Vec::new();
        let mut changes = Vec::new();
        while results.len() < scope.choices.get() {
            scope.choice = results.len();
            let (result, changed) = scope.apart(|scope| run(self, scope));
            results.push(result);
            changes.push(changed);
        }
        scope.merge(changes);
        scope.choice = outer.0;
        scope.choices.set(outer.1);
        results
    }
}
