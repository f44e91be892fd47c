//! The user's own rules, from `patterns.yaml`. They add to the built-in ones.

use std::ops::Range;
use std::path::Path;

use cordon_sdk::serde::Deserialize;
use regex_lite::{Regex, RegexBuilder, escape};

use crate::paths::Use;
use crate::rules::Level;

#[derive(Default, Deserialize)]
#[serde(crate = "cordon_sdk::serde", default, deny_unknown_fields)]
struct File {
    version: Option<yaml_serde::Value>,
    bash: Option<Commands>,
    paths: Option<Paths>,
}

#[derive(Default, Deserialize)]
#[serde(crate = "cordon_sdk::serde", default, deny_unknown_fields)]
struct Commands {
    blocked: Option<Vec<Command>>,
    confirm: Option<Vec<Command>>,
    alert: Option<Vec<Command>>,
}

#[derive(Deserialize)]
#[serde(crate = "cordon_sdk::serde", deny_unknown_fields)]
struct Command {
    pattern: String,
    reason: Option<String>,
    /// The rule's name. Without one it is named after its reason.
    id: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(crate = "cordon_sdk::serde", default, deny_unknown_fields, rename_all = "camelCase")]
struct Paths {
    zero_access: Option<Vec<String>>,
    read_only: Option<Vec<String>>,
    confirm_write: Option<Vec<String>>,
    no_delete: Option<Vec<String>>,
}

#[derive(Default)]
pub struct Patterns {
    commands: Vec<CommandRule>,
    paths: Vec<PathRule>,
    /// Why the file is not in use.
    pub fault: Option<String>,
}

struct CommandRule {
    level: Level,
    name: String,
    reason: String,
    regex: Regex,
}

struct PathRule {
    level: Level,
    list: &'static str,
    uses: &'static [Use],
    pattern: String,
    regex: Regex,
}

impl Patterns {
    pub fn broken(fault: String) -> Self {
        Self { fault: Some(fault), ..Self::default() }
    }

    pub fn parse(text: &str) -> Self {
        yaml_serde::from_str::<Option<File>>(text)
            .map_err(|error| error.to_string())
            .and_then(|file| Self::compile(file.unwrap_or_default()))
            .unwrap_or_else(Self::broken)
    }

    fn compile(file: File) -> Result<Self, String> {
        let (commands, paths, mut patterns) =
            (file.bash.unwrap_or_default(), file.paths.unwrap_or_default(), Self::default());
        let version =
            file.version.and_then(|version| version.as_f64().or_else(|| version.as_str()?.parse().ok()));
        if let Some(version) = version.filter(|&version| version >= 2.0) {
            return Err(format!("it has version {version}, and this Cordon reads version 1"));
        }
        let regex = |source: &str| RegexBuilder::new(source).case_insensitive(true).build();
        for (level, list) in
            [(Level::Deny, commands.blocked), (Level::Ask, commands.confirm), (Level::Alert, commands.alert)]
        {
            for Command { pattern, reason, id } in list.into_iter().flatten() {
                // What is no regular expression is looked for as plain text.
                let regex = regex(&pattern)
                    .or_else(|_| regex(&escape(&pattern)))
                    .map_err(|error| format!("`{pattern}`: {error}"))?;
                let name = slug(id.as_ref().or(reason.as_ref()).unwrap_or(&pattern));
                patterns.commands.push(CommandRule {
                    level,
                    name,
                    reason: reason.unwrap_or(format!("matches `{pattern}`")),
                    regex,
                });
            }
        }
        for (level, list, uses, entries) in [
            (
                Level::Deny,
                "zeroAccess",
                &[Use::Read, Use::ReadAll, Use::Write, Use::Delete][..],
                paths.zero_access,
            ),
            (Level::Deny, "readOnly", &[Use::Write, Use::Delete], paths.read_only),
            (Level::Ask, "confirmWrite", &[Use::Write, Use::Delete], paths.confirm_write),
            (Level::Deny, "noDelete", &[Use::Delete], paths.no_delete),
        ] {
            for pattern in entries.into_iter().flatten() {
                let regex =
                    Regex::new(&path_regex(&pattern)).map_err(|error| format!("`{pattern}`: {error}"))?;
                patterns.paths.push(PathRule { level, list, uses, pattern, regex });
            }
        }
        Ok(patterns)
    }

    pub fn has_commands(&self) -> bool {
        !self.commands.is_empty()
    }

    /// The rules that a command line matches. A match that starts inside one of `only_text` doesn't count.
    pub fn of_command(&self, line: &str, only_text: &[Range<usize>]) -> Vec<(Level, String, String)> {
        let is_live = |found: regex_lite::Match| !only_text.iter().any(|text| text.contains(&found.start()));
        let matching = self.commands.iter().filter(|rule| rule.regex.find_iter(line).any(is_live));
        matching.map(|rule| (rule.level, rule.name.clone(), rule.reason.clone())).collect()
    }

    pub fn of_path(&self, path: &Path, used: Use, home: &Path) -> Vec<(Level, String, String)> {
        let full = path.to_string_lossy();
        let short = path.strip_prefix(home).ok().map(|below| format!("~/{}", below.display()));
        let covers = |rule: &&PathRule| {
            // Removing a folder removes what a pattern protects inside it.
            let holds = |path: &str| {
                used == Use::Delete && rule.pattern.starts_with(&format!("{}/", path.trim_end_matches('/')))
            };
            rule.uses.contains(&used)
                && [&*full]
                    .into_iter()
                    .chain(short.as_deref())
                    .any(|path| rule.regex.is_match(path) || holds(path))
        };
        let finding = |rule: &PathRule| {
            (
                rule.level,
                slug(&format!("{} {}", rule.list, rule.pattern)),
                format!("{full} is in your {} list, as `{}`", rule.list, rule.pattern),
            )
        };
        self.paths.iter().filter(covers).map(finding).collect()
    }
}

/// `**` crosses folders and `*` doesn't. A pattern covers what is inside its matches, and a relative one
/// matches in any folder.
fn path_regex(pattern: &str) -> String {
    let start = if pattern.starts_with(['/', '~']) { "^" } else { "(^|/)" };
    let pattern = pattern
        .trim_start_matches("./")
        .trim_start_matches("**/")
        .trim_end_matches("/**")
        .trim_end_matches('/');
    let body = escape(pattern)
        .replace(r"/\*\*/", "/(.*/)?")
        .replace(r"\*\*", ".*")
        .replace(r"\*", "[^/]*")
        .replace(r"\?", "[^/]");
    format!("{start}{body}(/|$)")
}

fn slug(text: &str) -> String {
    let words: Vec<_> =
        text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(8).collect();
    if words.is_empty() { "own-pattern".into() } else { words.join("-").to_lowercase() }
}
