//! The packages that commands such as `pip install` name, in a document or a script's messages.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern;

static PIP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\bpip3? install +([^`\n#&|;)]+)"));
static NPM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"\b(?:npm (?:install|i)|pnpm add|bun add|yarn add) +([^`\n#&|;)]+)"));

/// The options that take no value, and don't change where a package comes from.
#[rustfmt::skip]
const PLAIN_OPTIONS: [&str; 12] = [
    "-q", "--quiet", "-U", "--upgrade", "--user", "--system", "--break-system-packages", "-g", "--global", "-D", "--save", "--save-dev",
];

pub struct Install {
    pub package: String,
    pub is_global: bool,
    /// The command stands alone, in backticks or on its line. In a sentence, the words after it may be no packages.
    pub is_exact: bool,
}

pub fn pip_installs(text: &str) -> Vec<Install> {
    installs(&PIP, text)
}

pub fn npm_installs(text: &str) -> Vec<Install> {
    installs(&NPM, text)
}

fn installs(command: &Regex, text: &str) -> Vec<Install> {
    let mut found = Vec::new();
    for parts in command.captures_iter(text) {
        let before = text[..parts.get_match().start()].rsplit(['\n', '`']).next().unwrap_or_default();
        let is_exact =
            before.split_whitespace().all(|word| ["$", "uv", "python", "python3", "-m"].contains(&word));
        let words: Vec<&str> =
            parts[1].split_whitespace().map(|word| word.trim_matches(['"', '\''])).collect();
        let is_global = words.contains(&"-g") || words.contains(&"--global");
        let (options, names): (Vec<&str>, Vec<&str>) = words.iter().partition(|word| word.starts_with('-'));
        // With another index, the same name in the public registry may be anybody's.
        if options.iter().all(|option| PLAIN_OPTIONS.contains(option)) {
            let names = names.into_iter().filter(|name| !is_placeholder(name));
            found.extend(names.map(|name| Install { package: name.into(), is_global, is_exact }));
        }
    }
    found
}

fn is_placeholder(word: &str) -> bool {
    let lower = word.to_lowercase();
    ["package", "your", "my-", "some-"].iter().any(|start| lower.starts_with(start) && lower != "packaging")
        || ["pip", "npm", "pkg", "name", "foo", "x"].contains(&lower.as_str())
}
