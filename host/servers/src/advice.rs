//! What the owner can do about a failure that no refusal explains, as far as the server's own words tell.

use cordon_catalog::{InstalledExtension, secrets_named_in};
use cordon_policy::Capability;
use cordon_protocol::server::TREE;

/// Only so much of an error is looked at.
const MAX_READ: usize = 16 << 10;

/// Node.js reports a folder that it can't make there as missing.
const FAILED_WRITES: [&str; 3] = ["EROFS", "Read-only file system", "mkdir '"];

pub fn for_failure(extension: &InstalledExtension, words: &str) -> Vec<String> {
    let words = &words[..words.floor_char_boundary(MAX_READ)];
    let name = extension.name();
    let mut advice = Vec::new();
    let is_failed_write =
        |line: &str| line.contains(TREE) && FAILED_WRITES.iter().any(|sign| line.contains(sign));
    if words.lines().any(is_failed_write) {
        advice.push(format!(
            "{name} may not write among its installed files\n  \
             if it has a variable for that place, point that at its home: {} --env VARIABLE=/cordon/home/data",
            extension.install_line()
        ));
    }
    let is_granted = |wanted: &_| {
        extension.grants.iter().any(|grant| {
            matches!(grant, Capability::Env(variable) | Capability::SecretVariable(_, variable) if variable == wanted)
        })
    };
    // A tool's error may quote any file, so only a server's talk of its own settings counts.
    let lines =
        words.lines().filter(|line| line.to_lowercase().contains("environment") || line.contains("env var"));
    if let Some(variable) = lines.flat_map(secrets_named_in).find(|variable| !is_granted(variable)) {
        advice.push(format!(
            "{name} names {variable}, which it doesn't have\n  \
             store the token with: cordon secret set {name} --host HOST\n  \
             and give it with: cordon ext grant {name} secret:{name}={variable}"
        ));
    }
    advice
}
