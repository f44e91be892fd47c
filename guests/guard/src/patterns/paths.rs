//! The user's rules for paths. Both a rule and the path that it is tried on may hold wildcards.

use super::slug;
use crate::judge::Judge;
use crate::paths::Use;
use crate::paths::glob::{self, Reach};
use crate::rules::Level;

pub struct PathRule {
    pub level: Level,
    pub list: &'static str,
    pub applies: fn(Use) -> bool,
    pub pattern: String,
}

impl Judge<'_> {
    pub fn own_paths(&mut self, path: &str, used: Use) {
        for rule in self.patterns.paths.iter().filter(|rule| (rule.applies)(used)) {
            if self.spend(path.len()) && self.is_covered(path, used, &rule.pattern) {
                let reason = format!("{path} is in your {} list, as `{}`", rule.list, rule.pattern);
                self.add(rule.level, &slug(&format!("{} {}", rule.list, rule.pattern)), reason);
            }
        }
    }

    fn is_covered(&mut self, path: &str, used: Use, pattern: &str) -> bool {
        let pattern = pattern.trim_end_matches("/**");
        let in_home = ["~", "$HOME", "${HOME}"].iter().find_map(|home| pattern.strip_prefix(home));
        let pattern = match in_home.filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => format!("{}{rest}", self.place.home()),
            None if pattern.starts_with('/') => pattern.into(),
            None => return used.extends_to(reach(path, &format!("**/{}", pattern.trim_start_matches("./")))),
        };
        // The folder that it names may itself be a link.
        let plain =
            pattern.find(['*', '?', '[']).map_or(pattern.len(), |at| pattern[..at].rfind('/').unwrap_or(0));
        let resolved = self.resolve(&pattern[..plain]) + &pattern[plain..];
        used.extends_to(reach(path, &pattern))
            || resolved != pattern && used.extends_to(reach(path, &resolved))
    }
}

/// A pattern covers what is inside its matches. `**` crosses folders, and `*` doesn't.
fn reach(path: &str, pattern: &str) -> Reach {
    let pattern: Vec<&str> = glob::parts(pattern).collect();
    let first_crossing = pattern.iter().position(|part| part.starts_with("**")).unwrap_or(pattern.len());
    // Whether the path so far can match each start of the pattern.
    let mut matched = vec![false; pattern.len() + 1];
    matched[0] = true;
    for name in glob::parts(path) {
        let mut next = vec![false; matched.len()];
        for (at, part) in pattern.iter().enumerate() {
            matched[at + 1] |= matched[at] && *part == "**";
            next[at] |= matched[at] && (part.starts_with("**") || name == "**" && at < first_crossing);
            next[at + 1] |= matched[at] && (*part == "**" || overlap(part, name, at < first_crossing));
        }
        if next[pattern.len()] {
            return Reach::Within;
        }
        matched = next;
    }
    // Any folder could hold a match of what follows `**`, so that alone says nothing.
    let is_named = |at: usize| {
        at <= first_crossing && first_crossing > 0
            || at > 0 && !pattern[at - 1].starts_with('*') && !pattern[at].starts_with("**")
    };
    match (0..pattern.len()).find(|&at| matched[at] && is_named(at)) {
        Some(at) => Reach::Above { is_hidden: pattern[at..].iter().any(|part| part.starts_with('.')) },
        None => Reach::Apart,
    }
}

/// Where a pattern doesn't say which folder it means, a bare `*` in a command is not taken to reach it.
fn overlap(part: &str, name: &str, is_anchored: bool) -> bool {
    part == name
        || glob::matches(part, name)
        || (is_anchored || name.contains(|c| c != '*')) && glob::covers(name, part)
}
