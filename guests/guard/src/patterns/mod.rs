//! The user's own rules, from `patterns.yaml`. They add to the built-in ones.

mod commands;
mod expression;
mod file;
mod paths;

use self::commands::CommandRule;
pub use self::commands::Line;
use self::expression::Expression;
use self::file::{Command, File, Text};
use self::paths::PathRule;
use crate::paths::Use;
use crate::rules::Level;

#[derive(Default)]
pub struct Patterns {
    commands: Vec<CommandRule>,
    paths: Vec<PathRule>,
    /// Tells the user that the file, or one of its patterns, is not in use, and why.
    pub fault: Option<String>,
}

impl Patterns {
    pub fn broken(why: String) -> Self {
        let fault = format!("patterns.yaml is not in use, only the built-in rules: {why}");
        Self { fault: Some(fault), ..Self::default() }
    }

    pub fn parse(text: &str) -> Self {
        if text.is_empty() {
            Self::default()
        } else {
            File::read(text).map_or_else(Self::broken, Self::compile)
        }
    }

    /// Each of the user's rules, with its name and what it is about.
    pub fn listed(&self) -> Vec<(Level, String, String)> {
        let commands = self.commands.iter().map(|rule| (rule.level, rule.name.clone(), rule.reason.clone()));
        let paths = self.paths.iter().map(|rule| (rule.level, format!("{} {}", rule.list, rule.pattern)));
        commands.chain(paths.map(|(level, about)| (level, slug(&about), about))).collect()
    }

    fn compile(file: File) -> Self {
        let (commands, paths) = (file.bash.unwrap_or_default(), file.paths.unwrap_or_default());
        let mut patterns = Self::default();
        for (level, list) in
            [(Level::Deny, commands.blocked), (Level::Ask, commands.confirm), (Level::Alert, commands.alert)]
        {
            list.into_iter().flat_map(|list| list.0).for_each(|command| patterns.add_command(level, command));
        }
        let mut add = |level, list, applies, entries: Option<file::List<Text>>| {
            let entries =
                entries.into_iter().flat_map(|list| list.0).filter(|Text(pattern)| !pattern.is_empty());
            patterns.paths.extend(entries.map(|Text(pattern)| PathRule { level, list, applies, pattern }));
        };
        let changes: fn(Use) -> bool = |used| !used.is_read();
        add(Level::Deny, "readOnly", changes, paths.read_only);
        add(Level::Deny, "zeroAccess", |_| true, paths.zero_access);
        add(Level::Ask, "confirmWrite", changes, paths.confirm_write);
        add(Level::Deny, "noDelete", |used| used == Use::Delete, paths.no_delete);
        patterns
    }

    /// One that can't be used is reported, and the others stay on.
    fn add_command(&mut self, level: Level, Command { pattern: Text(pattern), reason, id }: Command) {
        let [reason, id] =
            [reason, id].map(|text| text.map(|Text(text)| text).filter(|text| !text.is_empty()));
        match if pattern.is_empty() { Err("it is empty".into()) } else { Expression::new(&pattern) } {
            Ok(expression) => {
                let name = slug(
                    id.as_ref().or(reason.as_ref().filter(|reason| reason.is_ascii())).unwrap_or(&pattern),
                );
                let reason = reason.unwrap_or(format!("matches `{pattern}`"));
                let spans_commands = ["&&", r"\&\&", r"\|\|", ";"].iter().any(|mark| pattern.contains(mark));
                self.commands.push(CommandRule { level, name, reason, expression, spans_commands });
            }
            Err(why) => {
                self.fault
                    .get_or_insert(format!("the pattern `{pattern}` in patterns.yaml is not in use: {why}"));
            }
        }
    }
}

/// A name has only ASCII. Where that leaves part of the text out, a checksum keeps it apart from others.
fn slug(text: &str) -> String {
    let words: Vec<_> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(8).collect();
    let mut name = if words.is_empty() { "own".into() } else { words.join("-").to_lowercase() };
    name.truncate(80);
    if words.is_empty() || !text.is_ascii() {
        name += &format!(
            "-{:04x}",
            text.bytes().fold(0u16, |sum, byte| sum.wrapping_mul(31).wrapping_add(byte.into()))
        );
    }
    name
}
