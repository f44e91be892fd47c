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
}

/// A pipeline as the user's patterns see it: expanded, without quotes or heredocs.
#[derive(Default)]
pub struct Line {
    text: String,
    /// A match that starts in one of these doesn't count.
    only_text: Vec<Range<usize>>,
}

impl Line {
    pub fn push(&mut self, words: &[String], patterns: &Patterns) {
        let Some((program, arguments)) = words.split_first().filter(|_| !patterns.commands.is_empty()) else {
            return;
        };
        self.text += if self.text.is_empty() { "" } else { " | " };
        // A pattern may name a script by its path, and a program in a `bin` folder by its name alone.
        self.text += program
            .rsplit_once("bin/")
            .filter(|_| program.starts_with('/'))
            .map_or(program, |(_, name)| name);
        let start = self.text.len();
        self.text.extend(arguments.iter().flat_map(|argument| [" ", argument]));
        if programs::takes_only_text(words) {
            self.text.truncate(self.text.floor_char_boundary(start + MAX_TEXT));
            self.only_text.push(start..self.text.len());
        }
    }

    pub fn redirect(&mut self, operator: &str, target: &str) {
        if !self.text.is_empty() {
            self.text.extend([" ", operator, " ", target]);
        }
    }
}

impl Judge<'_> {
    pub fn own_commands(&mut self, line: &Line) {
        for rule in &self.patterns.commands {
            let mut from = 0;
            while from < line.text.len()
                && self.spend(line.text.len() - from)
                && let Some((start, holds)) = rule.expression.candidate(&line.text, from)
            {
                match line.only_text.iter().find(|text| text.contains(&start)) {
                    Some(text) => from = text.end,
                    None if holds => {
                        self.add(rule.level, &rule.name, rule.reason.clone());
                        break;
                    }
                    None => from = line.text.ceil_char_boundary(start + 1),
                }
            }
        }
    }
}
