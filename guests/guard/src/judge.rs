//! Collects what one call would do wrong, and keeps the worst.

use std::path::{Path, PathBuf};

use crate::patterns::Patterns;
use crate::rules::{Level, Rule};
use crate::shell::UNKNOWN;

/// Its paths are free of links.
pub struct Place {
    pub home: PathBuf,
    pub project: Option<PathBuf>,
    pub cordon_home: PathBuf,
    pub cordon_state: PathBuf,
    /// Follows the links in an absolute path.
    pub resolve: fn(&Path) -> PathBuf,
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
    disabled: &'a [String],
    worst: Option<Finding>,
    /// How many more commands may be looked at. Work is bounded by size, so a slow machine gives the same verdict.
    pub budget: u32,
    /// How many scripts are open inside one another.
    pub depth: u32,
    /// The command being judged, for the reason.
    pub subject: String,
}

impl<'a> Judge<'a> {
    pub fn new(place: &'a Place, patterns: &'a Patterns, disabled: &'a [String]) -> Self {
        let mut judge =
            Self { place, patterns, disabled, worst: None, budget: 5000, depth: 0, subject: String::new() };
        if let Some(fault) = &patterns.fault {
            judge.add(
                Level::Alert,
                "patterns",
                format!("patterns.yaml is not in use, only the built-in rules: {fault}"),
            );
        }
        judge
    }

    /// Notes that the current command breaks a built-in rule.
    pub fn flag(&mut self, rule: &Rule) {
        self.add(rule.level, rule.name, format!("`{}` {}", self.subject.replace(UNKNOWN, "…"), rule.effect));
    }

    pub fn flag_if(&mut self, holds: bool, rule: &Rule) {
        if holds {
            self.flag(rule);
        }
    }

    pub fn add(&mut self, level: Level, rule: &str, reason: String) {
        if self.worst.as_ref().is_none_or(|worst| level > worst.level)
            && !self.disabled.iter().any(|off| off == rule)
        {
            self.worst = Some(Finding { level, rule: rule.into(), reason });
        }
    }

    pub fn set_subject(&mut self, words: impl Iterator<Item = impl AsRef<str>>) {
        self.subject.clear();
        for word in words.take(40) {
            self.subject.extend(word.as_ref().chars().take(120).map(|c| if c == '\n' { ' ' } else { c }));
            self.subject.push(' ');
        }
        self.subject.pop();
        self.subject.truncate(self.subject.floor_char_boundary(300));
    }

    pub fn finish(self) -> Option<Finding> {
        self.worst
    }
}
