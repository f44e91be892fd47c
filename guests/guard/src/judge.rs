//! Collects what one call would do wrong, keeps the worst, and bounds the work of finding out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::losses::Losses;
use crate::paths::Mounts;
use crate::paths::Protected;
use crate::patterns::Patterns;
use crate::rules::{Level, Rule, UNDECIDED};
use crate::shell::{self, UNKNOWN, is_marker, unknown};

// Work is counted in bytes handled, never by the clock, so that a slow machine gives the same verdict.
// This is enough for 40,000 commands, and for reading any call's text twenty times over.
const BUDGET: usize = 8_000_000;
const BUDGET_PER_BYTE: usize = 20;
const COST_OF_A_STEP: usize = 100;

/// Commands inside commands. Real ones stay far below this, and it fits the stack many times over.
const MAX_DEPTH: u32 = 48;

/// Its paths are free of links.
pub struct Place {
    pub home: PathBuf,
    pub project: Option<PathBuf>,
    pub cordon_home: PathBuf,
    pub cordon_state: PathBuf,
    pub protected: Rc<Protected>,
    /// Follows the links in an absolute path.
    pub resolve: fn(&Path) -> PathBuf,
    /// Whether anything is at an absolute path.
    pub exists: fn(&Path) -> bool,
    /// Whether git neither tracks nor ignores a file.
    pub is_new_to_git: fn(&Path) -> bool,
}

#[derive(Debug)]
pub struct Finding {
    pub level: Level,
    pub rule: String,
    pub reason: String,
}

pub struct Judge<'a> {
    pub place: &'a Place,
    pub patterns: &'a Patterns,
    pub state: shell::State,
    /// Set while the command runs in a container.
    pub mounts: Option<Mounts>,
    /// Set while the command runs on another machine.
    pub is_remote: bool,
    /// Each answer of [`Place::resolve`], since it is a call to the host.
    pub resolved: BTreeMap<String, String>,
    pub losses: Losses,
    /// The command being judged, for the reason.
    pub subject: String,
    disabled: &'a [String],
    worst: Option<Finding>,
    budget: usize,
    depth: u32,
}

impl<'a> Judge<'a> {
    pub fn new(place: &'a Place, patterns: &'a Patterns, disabled: &'a [String]) -> Self {
        let alert =
            |fault: &String| Finding { level: Level::Alert, rule: "patterns".into(), reason: fault.clone() };
        Self {
            place,
            patterns,
            state: shell::State::default(),
            mounts: None,
            is_remote: false,
            resolved: BTreeMap::new(),
            losses: Losses::default(),
            subject: String::new(),
            disabled,
            worst: patterns.fault.as_ref().map(alert).filter(|alert| !disabled.contains(&alert.rule)),
            budget: BUDGET,
            depth: 0,
        }
    }

    /// Notes that the current command breaks a built-in rule.
    pub fn flag(&mut self, rule: &Rule) {
        if self.counts(rule.level, rule.name) {
            self.add(rule.level, rule.name, format!("`{}` {}", self.subject, rule.effect));
        }
    }

    pub fn flag_if(&mut self, holds: bool, rule: &Rule) {
        if holds {
            self.flag(rule);
        }
    }

    pub fn undecided(&mut self, source: &str, why: &str) {
        if self.counts(UNDECIDED.level, UNDECIDED.name) {
            self.set_subject([source].into_iter());
            self.add(
                UNDECIDED.level,
                UNDECIDED.name,
                format!("`{}` {}: {why}", self.subject, UNDECIDED.effect),
            );
        }
    }

    pub fn add(&mut self, level: Level, rule: &str, reason: String) {
        if self.counts(level, rule) {
            self.worst = Some(Finding { level, rule: rule.into(), reason });
        }
    }

    /// Runs a step whose findings don't count for the call, and gives the worst of them.
    pub fn on_trial<T>(&mut self, step: impl FnOnce(&mut Self) -> T) -> (T, Option<Finding>) {
        let before = self.worst.take();
        let result = step(self);
        (result, std::mem::replace(&mut self.worst, before))
    }

    /// Adds a sentence to the reason for which the call is held. False if it isn't held.
    pub fn add_to_question(&mut self, sentence: &str) -> bool {
        let question = self.worst.as_mut().filter(|worst| worst.level == Level::Ask);
        question.map(|question| question.reason += &format!(". {sentence}")).is_some()
    }

    /// Of the worst finding so far.
    pub fn level(&self) -> Option<Level> {
        self.worst.as_ref().map(|worst| worst.level)
    }

    fn counts(&self, level: Level, rule: &str) -> bool {
        self.worst.as_ref().is_none_or(|worst| level > worst.level)
            && !self.disabled.iter().any(|off| off == rule)
    }

    pub fn set_subject<'w>(&mut self, words: impl Iterator<Item = &'w str>) {
        let shown = |c| match c {
            '\n' => Some(' '),
            UNKNOWN => Some('…'),
            _ if is_marker(c) => None,
            _ => Some(c),
        };
        self.subject.clear();
        for word in words.take(40) {
            self.subject.extend(word.chars().take(120).filter_map(shown));
            self.subject.push(' ');
        }
        self.subject.pop();
        self.subject.truncate(self.subject.floor_char_boundary(300));
    }

    pub fn allow_for(&mut self, source: &str) {
        self.budget = self.budget.saturating_add(source.len().saturating_mul(BUDGET_PER_BYTE));
    }

    /// Whether there is room for this much more work. Once there isn't, the call is undecided.
    pub fn spend(&mut self, cost: usize) -> bool {
        if (1..=cost).contains(&self.budget) {
            self.undecided(&self.subject.clone(), "the script expands to too much");
        }
        self.budget = self.budget.saturating_sub(cost);
        self.budget > 0
    }

    /// Whether the current command is inside no other, so that the assistant sees what it prints.
    pub fn is_outermost(&self) -> bool {
        self.depth == 0
    }

    /// Takes a step that may lead to further ones, and gives what it prints.
    pub fn deeper(&mut self, step: impl FnOnce(&mut Self) -> String) -> String {
        if self.depth == MAX_DEPTH {
            self.undecided(&self.subject.clone(), "it is nested too deeply");
            return unknown();
        }
        if !self.spend(COST_OF_A_STEP) {
            return String::new();
        }
        self.depth += 1;
        let output = step(self);
        self.depth -= 1;
        // Passing text on is only a copy, which is cheap beside reading it.
        self.spend(output.len() / 8);
        output
    }

    pub fn finish(self) -> Option<Finding> {
        self.worst
    }
}
