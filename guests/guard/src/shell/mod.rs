//! Follows a script as the shell would run it, taking every branch.

mod heredocs;
mod words;

pub use self::words::DOWNLOADED;

use std::collections::HashMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use brush_parser::ast::{
    self, CommandPrefixOrSuffixItem as Item, CompoundCommand as Compound, IoFileRedirectKind,
    IoFileRedirectTarget, IoRedirect,
};
use brush_parser::{Parser, ParserOptions};

use crate::judge::{Judge, Place};
use crate::paths::Use;
use crate::programs::{self, Run};
use crate::rules::{FORK_BOMB, UNDECIDED};

/// Stands in a word for what is not known until the command runs.
pub const UNKNOWN: char = '\u{fffc}';

/// Scripts inside scripts. Real commands stay far below this.
const MAX_DEPTH: u32 = 16;

/// A loop's body is judged once for each of this many values.
const MAX_ROUNDS: usize = 64;

#[derive(Clone, Default)]
pub struct Scope {
    pub variables: HashMap<String, String>,
    /// Each folder that the shell may be in, since a `cd` can fail.
    pub folders: Vec<PathBuf>,
    pub functions: HashMap<String, Compound>,
}

/// What flows through a pipe, as far as can be told.
#[derive(Clone, Default)]
pub struct Stream {
    pub text: Option<String>,
    pub is_download: bool,
}

impl Scope {
    pub fn new(place: &Place, folder: &str) -> Self {
        let variables = [("HOME", &*place.home.to_string_lossy()), ("TMPDIR", "/tmp"), ("PWD", folder)];
        let mut variables: HashMap<_, _> =
            variables.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        variables.extend(place.home.file_name().map(|name| ("USER".into(), name.to_string_lossy().into())));
        Self { variables, folders: vec![folder.into()], functions: HashMap::new() }
    }

    /// Each absolute path that a word may mean.
    pub fn paths(&self, word: &str) -> Vec<PathBuf> {
        match word.starts_with(['/', UNKNOWN]) {
            true => vec![Path::new("/").join(word)],
            false => self.folders.iter().map(|folder| folder.join(word)).collect(),
        }
    }

    pub fn enter(&mut self, folder: &str) {
        self.folders = self.paths(folder);
        self.folders.dedup();
        let new = self.folders[0].to_string_lossy().into();
        let old = self.variables.insert("PWD".into(), new);
        self.variables.extend(old.map(|old| ("OLDPWD".into(), old)));
    }
}

impl Judge<'_> {
    pub fn script(&mut self, source: &str, scope: &mut Scope) {
        self.script_with(source, scope, &Stream::default());
    }

    pub fn script_with(&mut self, source: &str, scope: &mut Scope, input: &Stream) -> Stream {
        let parsed = Parser::new(source.as_bytes(), &ParserOptions::default()).parse_program();
        let Some(program) = parsed.ok().filter(|_| self.depth < MAX_DEPTH) else {
            self.undecided(source);
            return Stream::default();
        };
        self.depth += 1;
        let outputs: Vec<_> =
            program.complete_commands.iter().map(|list| self.list(list, scope, input)).collect();
        self.depth -= 1;
        joined(outputs)
    }

    fn undecided(&mut self, source: &str) {
        self.set_subject([source].into_iter());
        self.flag(UNDECIDED);
    }

    fn list(&mut self, list: &ast::CompoundList, scope: &mut Scope, input: &Stream) -> Stream {
        let mut outputs = Vec::new();
        for ast::CompoundListItem(chain, _) in &list.0 {
            outputs.push(self.pipeline(&chain.first, scope, input));
            for ast::AndOr::And(pipeline) | ast::AndOr::Or(pipeline) in &chain.additional {
                outputs.push(self.pipeline(pipeline, scope, input));
            }
        }
        joined(outputs)
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline, scope: &mut Scope, input: &Stream) -> Stream {
        let (mut stream, mut line) = (input.clone(), Line::default());
        for command in &pipeline.seq {
            // Each part of a longer pipeline runs in a shell of its own.
            let mut own = (pipeline.seq.len() > 1).then(|| scope.clone());
            stream = self.command(command, own.as_mut().unwrap_or(scope), stream, &mut line);
        }
        self.own_patterns(&line);
        stream
    }

    fn command(
        &mut self,
        command: &ast::Command,
        scope: &mut Scope,
        mut input: Stream,
        line: &mut Line,
    ) -> Stream {
        let Some(left) = self.budget.checked_sub(1) else {
            self.undecided("a script this long");
            return input;
        };
        self.budget = left;
        match command {
            ast::Command::Simple(simple) => return self.simple(simple, scope, input, line),
            ast::Command::Compound(compound, redirects) => {
                redirects
                    .iter()
                    .flat_map(|list| &list.0)
                    .for_each(|redirect| self.redirect(redirect, scope, &mut input));
                return self.compound(compound, scope, &input);
            }
            ast::Command::Function(function) => {
                let (name, body) = (&function.fname.value, &function.body.0);
                if starts_itself_beside(name, body) {
                    self.set_subject([format!("{name}()")].iter());
                    self.flag(FORK_BOMB);
                }
                scope.functions.insert(name.clone(), body.clone());
            }
            ast::Command::ExtendedTest(test, _) => self.test(&test.expr, scope),
        }
        Stream::default()
    }

    fn test(&mut self, test: &ast::ExtendedTestExpr, scope: &mut Scope) {
        use ast::ExtendedTestExpr::*;
        match test {
            And(left, right) | Or(left, right) => {
                [left, right].into_iter().for_each(|side| self.test(side, scope))
            }
            Not(inner) | Parenthesized(inner) => self.test(inner, scope),
            UnaryTest(_, word) => drop(self.text(&word.value, scope)),
            BinaryTest(_, left, right) => drop([left, right].map(|word| self.text(&word.value, scope))),
        }
    }

    pub fn compound(&mut self, compound: &Compound, scope: &mut Scope, input: &Stream) -> Stream {
        match compound {
            Compound::BraceGroup(group) => return self.list(&group.list, scope, input),
            Compound::Subshell(subshell) => return self.list(&subshell.list, &mut scope.clone(), input),
            Compound::Arithmetic(arithmetic) => drop(self.document(&arithmetic.expr.value, scope)),
            Compound::ArithmeticForClause(clause) => drop(self.list(&clause.body.list, scope, input)),
            Compound::ForClause(clause) => {
                let mut values: Vec<String> =
                    clause.values.iter().flatten().flat_map(|word| self.fields(&word.value, scope)).collect();
                if values.is_empty() || values.len() > MAX_ROUNDS {
                    values.truncate(MAX_ROUNDS);
                    values.push(UNKNOWN.into());
                }
                for value in values {
                    let mut round = scope.clone();
                    round.variables.insert(clause.variable_name.clone(), value);
                    self.list(&clause.body.list, &mut round, input);
                }
            }
            Compound::CaseClause(clause) => {
                self.text(&clause.value.value, scope);
                self.branches(clause.cases.iter().filter_map(|case| case.cmd.as_ref()), scope, input);
            }
            Compound::IfClause(clause) => {
                self.list(&clause.condition, scope, input);
                let others = clause
                    .elses
                    .iter()
                    .flatten()
                    .flat_map(|other| other.condition.iter().chain([&other.body]));
                self.branches([&clause.then].into_iter().chain(others), scope, input);
            }
            Compound::WhileClause(clause) | Compound::UntilClause(clause) => {
                self.list(&clause.0, scope, input);
                self.list(&clause.1.list, scope, input);
            }
            Compound::Coprocess(coprocess) => {
                drop(self.command(&coprocess.body, scope, input.clone(), &mut Line::default()))
            }
        }
        Stream::default()
    }

    /// After them, the shell may be wherever any left it, and a variable that they set differently is unknown.
    fn branches<'l>(
        &mut self,
        branches: impl Iterator<Item = &'l ast::CompoundList>,
        scope: &mut Scope,
        input: &Stream,
    ) {
        let before = scope.clone();
        for branch in branches {
            let mut own = before.clone();
            self.list(branch, &mut own, input);
            own.folders.retain(|folder| !scope.folders.contains(folder));
            scope.folders.extend(own.folders.into_iter().take(8usize.saturating_sub(scope.folders.len())));
            scope.functions.extend(own.functions);
            for (name, value) in
                own.variables.into_iter().filter(|(name, value)| before.variables.get(name) != Some(value))
            {
                scope.variables.entry(name).and_modify(|known| *known = UNKNOWN.into()).or_insert(value);
            }
        }
    }

    fn simple(
        &mut self,
        simple: &ast::SimpleCommand,
        scope: &mut Scope,
        mut input: Stream,
        line: &mut Line,
    ) -> Stream {
        let (mut words, mut assignments, mut redirects) = (Vec::new(), Vec::new(), Vec::new());
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            match item {
                Item::AssignmentWord(assignment, _) => assignments.push(self.assignment(assignment, scope)),
                Item::IoRedirect(redirect) => redirects.push(redirect),
                _ => {}
            }
        }
        words.extend(simple.word_or_name.iter().flat_map(|word| self.fields(&word.value, scope)));
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            match item {
                Item::Word(word) => words.extend(self.fields(&word.value, scope)),
                Item::AssignmentWord(assignment, _) => {
                    let (name, value) = self.assignment(assignment, scope);
                    words.push(format!("{name}={value}"));
                }
                Item::IoRedirect(redirect) => redirects.push(redirect),
                // It is read as a file, which for a shell is as good as its input.
                Item::ProcessSubstitution(_, subshell) => {
                    input = self.list(&subshell.list, &mut scope.clone(), &Stream::default())
                }
            }
        }
        for redirect in &redirects {
            self.set_subject(words.iter().cloned().chain([redirect.to_string()]));
            self.redirect(redirect, scope, &mut input);
        }
        line.push(&words, &redirects, self.patterns.has_commands());
        if words.is_empty() {
            scope.variables.extend(assignments);
            return Stream::default();
        }
        // Assignments in front of a command hold for that command alone.
        let mut own = (!assignments.is_empty()).then(|| scope.clone());
        let scope = own.as_mut().unwrap_or(scope);
        scope.variables.extend(assignments);
        programs::run(self, Run { words: &words, scope, input: &input })
    }

    fn assignment(&mut self, assignment: &ast::Assignment, scope: &mut Scope) -> (String, String) {
        let (ast::AssignmentName::VariableName(name) | ast::AssignmentName::ArrayElementName(name, _)) =
            &assignment.name;
        let mut value = match &assignment.value {
            ast::AssignmentValue::Scalar(word) => self.text(&word.value, scope),
            ast::AssignmentValue::Array(items) => {
                items.iter().map(|(_, word)| self.text(&word.value, scope)).collect::<Vec<_>>().join(" ")
            }
        };
        if assignment.append {
            value.insert_str(0, scope.variables.get(name).map_or("", String::as_str));
        }
        (name.clone(), value)
    }

    fn redirect(&mut self, redirect: &IoRedirect, scope: &mut Scope, input: &mut Stream) {
        let subject = self.subject.clone();
        let (word, used) = match redirect {
            IoRedirect::HereDocument(_, here) if !here.requires_expansion => {
                return input.text = Some(heredocs::unseal(&here.doc.value).into());
            }
            IoRedirect::HereDocument(_, here) => {
                return input.text = Some(self.document(&heredocs::unseal(&here.doc.value), scope));
            }
            IoRedirect::HereString(_, word) => return input.text = Some(self.text(&word.value, scope)),
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, subshell)) => {
                return *input = self.list(&subshell.list, &mut scope.clone(), &Stream::default());
            }
            IoRedirect::File(_, IoFileRedirectKind::Read, IoFileRedirectTarget::Filename(word)) => {
                (word, Use::Read)
            }
            IoRedirect::File(_, _, IoFileRedirectTarget::Filename(word))
            | IoRedirect::OutputAndError(word, _) => (word, Use::Write),
            IoRedirect::File(..) => return,
        };
        let target = self.text(&word.value, scope);
        self.subject = subject;
        scope.paths(&target).iter().for_each(|path| self.path(path, used));
    }

    pub fn own_patterns(&mut self, line: &Line) {
        for (level, rule, reason) in self.patterns.of_command(&line.text, &line.only_text) {
            self.add(level, &rule, reason);
        }
    }
}

/// A pipeline as the user's patterns see it: expanded, without quotes or heredocs.
#[derive(Default)]
pub struct Line {
    text: String,
    only_text: Vec<Range<usize>>,
}

impl Line {
    pub fn push(&mut self, words: &[String], redirects: &[&IoRedirect], is_wanted: bool) {
        let Some((program, arguments)) = words.split_first().filter(|_| is_wanted) else { return };
        self.text += if self.text.is_empty() { "" } else { " | " };
        self.text += programs::name(program);
        let start = self.text.len();
        self.text.extend(arguments.iter().flat_map(|argument| [" ", argument]));
        self.only_text.extend(programs::takes_only_text(words).then_some(start..self.text.len()));
        let to_files = redirects.iter().filter(|redirect| matches!(redirect, IoRedirect::File(..)));
        self.text.extend(to_files.map(|redirect| format!(" {redirect}")));
    }
}

fn joined(mut outputs: Vec<Stream>) -> Stream {
    if outputs.len() == 1 {
        return outputs.remove(0);
    }
    let texts: Vec<&str> = outputs.iter().filter_map(|output| output.text.as_deref()).collect();
    Stream {
        text: (!texts.is_empty()).then(|| texts.join("\n")),
        is_download: outputs.iter().any(|output| output.is_download),
    }
}

/// Whether a function calls itself twice in a pipeline, or in the background.
fn starts_itself_beside(name: &str, body: &Compound) -> bool {
    let list = match body {
        Compound::BraceGroup(group) => &group.list,
        Compound::Subshell(subshell) => &subshell.list,
        _ => return false,
    };
    let is_call = |command: &&ast::Command| matches!(command, ast::Command::Simple(simple) if simple.word_or_name.as_ref().is_some_and(|word| word.value == name));
    list.0.iter().any(|ast::CompoundListItem(chain, separator)| {
        let calls = chain.first.seq.iter().filter(is_call).count();
        calls > 1 || calls == 1 && matches!(separator, ast::SeparatorOperator::Async)
    })
}

pub fn parses(source: &str) -> bool {
    Parser::new(source.as_bytes(), &ParserOptions::default()).parse_program().is_ok()
}
