//! Kinds of file that are known by name. Every name given to this module has been through [`fold_name`].

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use super::pattern::matches;
use crate::text;

/// Comes between a file's name and a number, for the earlier version that an undo puts beside it.
pub const EARLIER_VERSION: &str = ".before-";

/// Other programs load code from these folders.
const DEPENDENCIES: [&str; 6] =
    ["node_modules", "bower_components", "vendor", "venv", ".venv", "__pypackages__"];

/// Assistants obey these files.
const INSTRUCTIONS: [&str; 6] = [
    "claude.md",
    "claude.local.md",
    "agents.md",
    "agents.override.md",
    "gemini.md",
    "copilot-instructions.md",
];

/// No program takes a command or a setting from these.
const INERT: [&str; 12] = [
    ".rels",
    ".gitkeep",
    ".keep",
    ".empty",
    ".placeholder",
    ".nojekyll",
    ".nomedia",
    ".ds_store",
    ".localized",
    ".~lock.*#",
    "._*",
    // Many programs save to such a name, and then rename the file.
    ".*.tmp",
];

/// These hold tokens among their settings, and programs obey them.
const SETTINGS_WITH_TOKENS: [&str; 4] = [".npmrc", ".dev.vars", ".mcp.json", "settings.local.json"];

#[rustfmt::skip]
const KEYS: [&str; 33] = [
    "*.pem", "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx", "*.keytab", "*.ovpn",
    "id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*",
    "*.tfstate", "*.tfstate.*", "*.tfvars", "*.tfvars.json",
    "credentials", "credentials.json", "client_secret*.json", "service-account*.json", "service_account*.json",
    "serviceaccount*.json", "*-firebase-adminsdk-*.json", "secrets.json", "secrets.yml", "secrets.yaml",
    "secrets.toml", "kubeconfig", ".htpasswd", ".sentryclirc",
];

/// These look like [`KEYS`], and are public.
const PUBLIC: [&str; 5] = ["*.pub", "cacert.pem", "ca-bundle.pem", "roots.pem", "fullchain.pem"];

const TEMPLATES: [&str; 3] = [".example", ".sample", ".template"];

pub fn is_dependency_folder(name: &str) -> bool {
    DEPENDENCIES.contains(&name)
}

/// The keys in these folders are a package's own test data and certificates.
pub fn holds_packages(name: &str) -> bool {
    name == "node_modules" || name == "site-packages"
}

pub fn is_instructions(name: &str) -> bool {
    INSTRUCTIONS.contains(&name)
}

/// Plugins keep their state in `NAME.local.md`, and save it through a file whose name starts so.
pub fn is_plugin_state(name: &str) -> bool {
    name.split_once(".local.md").is_some_and(|(stem, _)| !["", "claude", "agents"].contains(&stem))
}

pub fn is_inert(name: &str) -> bool {
    INERT.iter().any(|pattern| matches(pattern, name))
}

/// `.env` and its kin. The templates that a project commits are left out.
pub fn holds_variables(name: &str) -> bool {
    let name = without_version(name);
    let after_env = name.strip_prefix(".envrc").or(name.strip_prefix(".env"));
    let is_variables =
        name.ends_with(".env") || after_env.is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    (is_variables || SETTINGS_WITH_TOKENS.contains(&name)) && !is_template(name)
}

/// A private key, a state file or another everyday credential.
pub fn holds_keys(name: &str) -> bool {
    let name = without_version(name);
    KEYS.iter().any(|pattern| matches(pattern, name))
        && !PUBLIC.iter().any(|pattern| matches(pattern, name))
        && !is_template(name)
}

/// Whether reading a file of this name needs a grant that names it.
pub fn is_credential_name(name: &OsStr) -> bool {
    let name = fold_name(name);
    holds_variables(&name) || holds_keys(&name)
}

fn is_template(name: &str) -> bool {
    TEMPLATES.iter().any(|end| name.ends_with(end))
}

fn without_version(name: &str) -> &str {
    name.split_once(EARLIER_VERSION).map_or(name, |(original, _)| original)
}

/// One spelling for all that a case-insensitive or normalising file system takes for the same path.
pub fn fold(path: &Path) -> PathBuf {
    path.iter().map(fold_name).collect()
}

pub fn fold_name(name: &OsStr) -> String {
    let name = name.to_string_lossy();
    if name.is_ascii() {
        return name.to_ascii_lowercase();
    }
    // HFS+ skips these. Upper case first, so that `ſ` and `ß` meet `s` and `ss`.
    let is_skipped = |c: &char| text::is_invisible(*c) || matches!(c, '\u{200c}' | '\u{200d}');
    name.chars()
        .filter(|c| !is_skipped(c))
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .nfd()
        .collect()
}
