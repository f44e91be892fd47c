//! The settings that a call gives git, since some of them do what an option does.

use crate::options::{Options, is_among, is_one_of};
use crate::shell::Scope;

/// No real call sets more, and each git command looks through them all.
const MAX_SETTINGS: usize = 32;

/// Each name in lower case, as git compares them, with its value.
#[derive(Default, Clone)]
pub struct Settings(Vec<(String, String)>);

impl Settings {
    /// These, with the ones from a command's `-c` and its environment.
    pub fn for_command(&self, global: &Options, scope: &Scope) -> Self {
        let mut settings = self.clone();
        for setting in global.values("-c") {
            let (name, value) = setting.split_once('=').unwrap_or((setting, "true"));
            settings.set(name, value);
        }
        for (name, variable) in global.values("--config-env").filter_map(|setting| setting.split_once('=')) {
            settings.set(name, &scope.get_or_unknown(variable));
        }
        let count = scope.get("GIT_CONFIG_COUNT").and_then(|count| count.parse().ok()).unwrap_or(0);
        for index in 0..MAX_SETTINGS.min(count) {
            let variable = |part: &str| scope.get_or_unknown(&format!("GIT_CONFIG_{part}_{index}"));
            settings.set(&variable("KEY"), &variable("VALUE"));
        }
        settings
    }

    pub fn set(&mut self, name: &str, value: &str) {
        let name = name.to_ascii_lowercase();
        // Only these bear on a verdict.
        if is_one_of(&name, "alias.*|clean.*|gc.*|remote.*") && self.0.len() < MAX_SETTINGS {
            self.0.push((name, value.into()));
        }
    }

    /// How many bytes they have, for the cost of copying them.
    pub fn size(&self) -> usize {
        self.0.iter().map(|(name, value)| name.len() + value.len()).sum()
    }

    pub fn values(&self, names: &'static str) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(name, _)| is_one_of(name, names)).map(|(_, value)| value.as_str())
    }

    pub fn alias(&self, command: &str) -> Option<&str> {
        let found = self.0.iter().rfind(|(name, _)| name.strip_prefix("alias.") == Some(command));
        // Git ignores an alias that has the name of one of its commands, as one that starts with itself must.
        found
            .map(|(_, meaning)| meaning.as_str())
            .filter(|meaning| meaning.split(' ').next() != Some(command))
    }
}

pub fn is_false(value: &str) -> bool {
    value.is_empty() || is_among(&value.to_ascii_lowercase(), "false no off 0")
}
