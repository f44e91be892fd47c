//! Names that have been checked, and so are safe in a path, a header or a message.

use std::borrow::Borrow;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::{Invalid, serde_as_text, text};

macro_rules! checked_name {
    ($(#[$doc:meta])* $type:ident, $what:literal, $rule:literal, $is_valid:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $type(Arc<str>);

        impl $type {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $type {
            type Err = Invalid;

            fn from_str(name: &str) -> Result<Self, Invalid> {
                let is_valid: fn(&str) -> bool = $is_valid;
                if is_valid(name) {
                    return Ok(Self(name.into()));
                }
                Err(Invalid(format!("`{}` can't be {}: use {}", text::line(name, 80), $what, $rule)))
            }
        }

        impl fmt::Display for $type {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.pad(&self.0)
            }
        }

        impl Borrow<str> for $type {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        serde_as_text!($type);
    };
}

/// Assistants put up to 13 characters (`mcp__cordon__`) in front, and model APIs allow 64.
const MAX_TOOL_NAME: usize = 51;

/// Kept for Cordon's own tools, so that a stranger's tool can't pass for one.
const RESERVED_PREFIXES: [&str; 3] = ["cordon_", "tmux_", "ui_"];

fn is_word(name: &str, max: usize, others: &str) -> bool {
    name.len() <= max
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || others.contains(c))
}

checked_name!(
    /// What an extension is installed as.
    ExtensionName,
    "an extension's name",
    "up to 64 lower-case letters, digits, `-` and `_`, starting with a letter or digit",
    |name| is_word(name, 64, "-_")
);

checked_name!(
    /// What the owner stored a secret as.
    SecretName,
    "a secret's name",
    "up to 64 lower-case letters, digits, `-` and `_`, starting with a letter or digit",
    |name| is_word(name, 64, "-_")
);

checked_name!(
    /// The name of an environment variable.
    EnvName,
    "a variable's name",
    "up to 128 letters, digits and `_`, not starting with a digit",
    |name| name.len() <= 128
        && name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
);

checked_name!(
    /// A tool's name as agents see it.
    ToolName,
    "a tool's name",
    "up to 51 lower-case letters, digits and `_`",
    |name| is_word(name, MAX_TOOL_NAME, "_")
);

impl ToolName {
    /// `EXTENSION_TOOL`, the name of a third party's tool.
    pub fn of(extension: &ExtensionName, tool: &str) -> Result<Self, Invalid> {
        let shown = text::line(tool, 80);
        if tool.is_empty() || !tool.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
            return Err(Invalid(format!("the name `{shown}` must be letters, digits, `-` and `_`")));
        }
        let name = format!("{extension}_{tool}").replace('-', "_").to_ascii_lowercase();
        if name.len() > MAX_TOOL_NAME {
            return Err(Invalid(format!(
                "`{}` is longer than the {MAX_TOOL_NAME} characters that assistants allow; a shorter --name helps",
                text::line(&name, 80)
            )));
        }
        Ok(Self(name.into()))
    }

    /// As [`ToolName::of`], for a tool whose author never heard of Cordon, so no name is refused. A name that is too
    /// long, or that `is_taken`, is cut and ends in a hash of the whole.
    pub fn fitted(extension: &ExtensionName, tool: &str, is_taken: impl Fn(&str) -> bool) -> Self {
        let whole = format!("{extension}_{tool}");
        let plain = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '_' };
        let mut name: String = whole.chars().map(plain).collect();
        if name.len() > MAX_TOOL_NAME || is_taken(&name) {
            // FNV-1a, since people write these names down and they must never change.
            let step = |hash: u32, byte: u8| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193);
            let ending = format!("_{:06x}", whole.bytes().fold(0x811c_9dc5, step) >> 8);
            name.truncate(MAX_TOOL_NAME - ending.len());
            name += &ending;
        }
        Self(name.into())
    }
}

impl ExtensionName {
    /// Refuses a name whose tools would look like Cordon's own.
    pub fn check_third_party(&self) -> Result<(), Invalid> {
        let start = format!("{self}_").replace('-', "_");
        match RESERVED_PREFIXES.iter().find(|prefix| start.starts_with(**prefix)) {
            Some(prefix) => Err(Invalid(format!(
                "the name `{self}` would give tools that start with `{prefix}`, which is kept for Cordon's own\n  \
                 choose another with --name"
            ))),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extension_names() {
        for name in ["a", "issue-notes", "x_2", "3d"] {
            assert!(name.parse::<ExtensionName>().is_ok(), "{name}");
        }
        for name in ["", "A", "-a", "a/b", "..", "a b", "a\x1b[0m", &"a".repeat(65)] {
            assert!(name.parse::<ExtensionName>().is_err(), "{name}");
        }
    }

    #[test]
    fn tool_names() {
        let notes = "issue-notes".parse().unwrap();
        assert_eq!(ToolName::of(&notes, "Find-TODO").unwrap().as_str(), "issue_notes_find_todo");
        assert_eq!(ToolName::of(&notes, &"t".repeat(39)).unwrap().as_str().len(), 51);
        assert!(ToolName::of(&notes, &"t".repeat(40)).is_err());
        assert!(ToolName::of(&notes, "a.b").is_err());
    }

    #[test]
    fn any_name_is_fitted() {
        let hub = "hub".parse().unwrap();
        let fitted = |tool: &str| ToolName::fitted(&hub, tool, |name| name == "hub_taken").to_string();
        assert_eq!(fitted("API.get-User"), "hub_api_get_user");
        assert_eq!(fitted("größe"), "hub_gr__e");
        let names =
            ["Taken".into(), "TAKEN".into(), "t".repeat(60), "t".repeat(61)].map(|tool| fitted(&tool));
        assert_eq!(std::collections::BTreeSet::from(names.clone()).len(), 4);
        assert!(names.iter().all(|name| name.starts_with("hub_t") && name.parse::<ToolName>().is_ok()));
    }

    #[test]
    fn reserved_names() {
        for (name, allowed) in [("cordon", false), ("tmux-x", false), ("ui", false), ("uid", true)] {
            assert_eq!(name.parse::<ExtensionName>().unwrap().check_third_party().is_ok(), allowed, "{name}");
        }
    }
}
