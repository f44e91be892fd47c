//! The user's rules for commands.

use std::ops::Range;

use super::Patterns;
use super::expression::Expression;
use crate::judge::Judge;
use crate::programs;
use crate::rules::Level;

/// A long message says no more to a pattern than its start does.
const MAX_TEXT: usize = 1000;

pub struct CommandRule {
    pub level: Level,
    pub name: String,
    pub reason: String,
    pub expression: Expression,
    /// Only a pattern that names `&&`, `||` or `;` sees past one, so that `.*` stays within a pipeline.
    pub spans_commands: bool,
}

/// Commands as the user's patterns see them: expanded, without quotes or heredocs.
#[derive(Default)]
pub struct Line {
    pieces: Vec<Piece>,
    /// The first piece of the last command.
    last_command: usize,
}

struct Piece {
    code: String,
    /// Follows the code. A match that starts in it doesn't count.
    text: String,
    is_assignment: bool,
}

impl Line {
    pub fn push(&mut self, words: &[String], patterns: &Patterns) {
        self.last_command = self.pieces.len();
        let Some((program, arguments)) = words.split_first().filter(|_| !patterns.commands.is_empty()) else {
            return;
        };
        self.separate(" | ");
        self.last_command = self.pieces.len();
        // A pattern may name a script by its path, and a program in a `bin` folder by its name alone.
        let program = program
            .rsplit_once("bin/")
            .filter(|_| program.starts_with('/'))
            .map_or(&**program, |(_, name)| name);
        if programs::takes_only_text(words) {
            return self
                .add(program, &arguments.iter().flat_map(|argument| [" ", argument]).collect::<String>());
        }
        self.add(program, "");
        for (argument, text_start) in arguments.iter().zip(programs::text_starts(words)) {
            let (code, text) = argument.split_at(text_start.unwrap_or(argument.len()));
            self.add(&format!(" {code}"), text);
        }
    }

    /// Adds the assignments that lead the last command. A value of several words is text.
    pub fn put_in_front(&mut self, assignments: &[String], patterns: &Patterns) {
        if patterns.commands.is_empty() {
            return;
        }
        let command = self.pieces.split_off(self.last_command);
        for assignment in assignments {
            let text_start = assignment.find('=').filter(|_| assignment.contains([' ', '\n']));
            let (code, text) = assignment.split_at(text_start.unwrap_or(assignment.len()));
            self.add(code, text);
            self.add(" ", "");
        }
        self.pieces[self.last_command..].iter_mut().for_each(|piece| piece.is_assignment = true);
        self.pieces.extend(command);
    }

    pub fn redirect(&mut self, operator: &str, target: &str) {
        self.separate(&format!(" {operator} {target}"));
    }

    pub fn append(&mut self, separator: &str, next: Self) {
        if !next.pieces.is_empty() {
            self.separate(separator);
            self.pieces.extend(next.pieces);
        }
    }

    fn separate(&mut self, separator: &str) {
        if !self.pieces.is_empty() {
            self.add(separator, "");
        }
    }

    fn add(&mut self, code: &str, text: &str) {
        let text = text[..text.floor_char_boundary(MAX_TEXT)].into();
        self.pieces.push(Piece { code: code.into(), text, is_assignment: false });
    }

    /// With the parts of it that are only text.
    fn spelled(&self, with_assignments: bool) -> (String, Vec<Range<usize>>) {
        let (mut line, mut only_text) = (String::new(), Vec::new());
        for piece in self.pieces.iter().filter(|piece| with_assignments || !piece.is_assignment) {
            line += &piece.code;
            if !piece.text.is_empty() {
                only_text.push(line.len()..line.len() + piece.text.len());
                line += &piece.text;
            }
        }
        (line, only_text)
    }
}

impl Judge<'_> {
    /// Judges one pipeline.
    pub fn own_commands(&mut self, line: &Line) {
        self.try_rules(line, |_| true);
    }

    /// Judges pipelines that follow one another.
    pub fn own_sequences(&mut self, line: &Line) {
        self.try_rules(line, |rule| rule.spans_commands);
    }

    /// Without the assignments too, so that they don't hide a command from `^`.
    fn try_rules(&mut self, line: &Line, applies: fn(&CommandRule) -> bool) {
        let has_assignments = line.pieces.iter().any(|piece| piece.is_assignment);
        for with_assignments in [false].into_iter().chain(has_assignments.then_some(true)) {
            let (line, only_text) = line.spelled(with_assignments);
            for rule in self.patterns.commands.iter().filter(|rule| applies(rule)) {
                if self.matches(&rule.expression, &line, &only_text) {
                    self.add(rule.level, &rule.name, rule.reason.clone());
                }
            }
        }
    }

    fn matches(&mut self, expression: &Expression, line: &str, only_text: &[Range<usize>]) -> bool {
        let mut from = 0;
        while from < line.len()
            && self.spend(line.len() - from)
            && let Some((start, holds)) = expression.candidate(line, from)
        {
            from = match only_text.iter().find(|text| text.contains(&start)) {
                Some(text) => text.end,
                None if holds => return true,
                None => line.ceil_char_boundary(start + 1),
            };
        }
        false
    }
}
