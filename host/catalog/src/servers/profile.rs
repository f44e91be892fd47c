//! What a server needs: from the profiles that Cordon ships, or else from what its package declares.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use cordon_policy::{Capability, EnvName, ExtensionName, Limit, text};
use cordon_protocol::server::RunsIn;
use serde::Deserialize;

use crate::built_in;

static SHIPPED: LazyLock<BTreeMap<String, Profile>> =
    LazyLock::new(|| toml::from_str(include_str!("../../profiles.toml")).expect("a test reads it"));

/// These words say what every server is, and nothing about this one.
const EMPTY_WORDS: [&str; 8] =
    ["mcp", "server", "servers", "modelcontextprotocol", "www", "api", "index", "main"];

/// `profiles.toml` says what each field is for.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Profile {
    pub name: Option<ExtensionName>,
    pub program: Option<String>,
    pub arguments: Vec<String>,
    pub default_arguments: Vec<String>,
    pub instance: Option<String>,
    pub runtime: Option<RunsIn>,
    pub runtime_reason: Option<String>,
    pub variables: BTreeMap<EnvName, String>,
    pub optional: Vec<EnvName>,
    pub limits: BTreeMap<Limit, String>,
    pub capabilities: BTreeMap<Capability, String>,
    /// Whether it is one of Cordon's.
    #[serde(skip)]
    pub is_shipped: bool,
}

impl Profile {
    pub fn shipped(source: &str) -> Option<Self> {
        SHIPPED.get(source).map(|profile| Self { is_shipped: true, ..profile.clone() })
    }

    /// The shipped profile that has this variable as a secret.
    pub fn with_secret(variable: &EnvName) -> Option<Self> {
        let is_it =
            |asked: &Capability| matches!(asked, Capability::SecretVariable(_, own) if own == variable);
        SHIPPED.values().find(|profile| profile.capabilities.keys().any(is_it)).cloned()
    }

    /// Asks for a variable's value. A token becomes a secret that the server never holds. A password or a signing key
    /// doesn't travel in an HTTP request as it is, so the server must be given it.
    pub fn ask_for(&mut self, variable: EnvName, is_secret: bool, reason: &str) {
        let is_swapped = is_secret && !must_be_held(&variable);
        let capability = match variable.as_str().to_lowercase().replace('_', "-").parse() {
            Ok(secret) if is_swapped => Capability::SecretVariable(secret, variable),
            _ => Capability::Env(variable),
        };
        let reason = Some(text::line(reason, 200)).filter(|reason| !reason.is_empty());
        self.capabilities.insert(capability, reason.unwrap_or("its package declares this variable".into()));
    }
}

/// Whether a variable's name says that it holds a token for which a placeholder can stand.
pub fn names_token(variable: &EnvName) -> bool {
    super::declared::looks_secret(variable) && !must_be_held(variable)
}

fn must_be_held(variable: &EnvName) -> bool {
    let upper = variable.as_str().to_uppercase();
    let words = ["PASS", "PWD", "URL", "URI", "DSN", "CONNECTION", "PRIVATE_KEY", "SECRET_ACCESS", "SIGNING"];
    words.iter().any(|word| upper.contains(word))
}

/// An extension's name for a package, a program or a host, such as `github` for `@modelcontextprotocol/server-github`.
pub fn name_for(address: &str) -> Option<ExtensionName> {
    let plain = |part: &str| {
        let part = part.to_lowercase();
        let words = part.split(|c: char| !c.is_ascii_alphanumeric());
        words.filter(|word| !word.is_empty() && !EMPTY_WORDS.contains(word)).collect::<Vec<_>>().join("-")
    };
    let name = address.rsplit('/').map(plain).find(|name| !name.is_empty())?;
    let is_free =
        |name: &ExtensionName| name.check_third_party().is_ok() && built_in::named(name.as_str()).is_err();
    name.parse().ok().filter(is_free).or_else(|| format!("mcp-{name}").parse().ok())
}

/// The variable that stands for an input, such as `API_KEY` for `--api-key`.
pub fn variable_for(name: &str) -> Result<EnvName> {
    let upper = name.trim_start_matches('-').to_uppercase();
    Ok(upper.replace(|c: char| !c.is_ascii_alphanumeric(), "_").parse()?)
}

/// Which of a package's programs is the server.
pub fn choose_program<'a>(programs: &[&'a str], package: &str, profile: &Profile) -> Result<&'a str> {
    let unscoped = package.rsplit('/').next().unwrap_or(package);
    let named = |name: &str| programs.iter().find(|program| **program == name);
    let with = |word: &str| {
        programs.iter().filter(|program| program.contains(word)).min_by_key(|program| program.len())
    };
    let chosen = (profile.program.as_deref().and_then(named))
        .or_else(|| named(unscoped).filter(|own| own.contains("mcp")))
        .or_else(|| with("mcp"))
        .or_else(|| named(unscoped))
        .or_else(|| with("server"))
        .or_else(|| programs.first().filter(|_| programs.len() == 1));
    chosen.copied().with_context(|| {
        format!(
            "it has several programs, and none is plainly the server: {}\n  \
             install it yourself, and then: cordon ext install exec:PROGRAM",
            text::line(&text::list(programs), 300)
        )
    })
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use cordon_policy::Limits;
    use cordon_protocol::server::PER_SESSION;

    use super::*;
    use crate::Origin;

    #[test]
    fn each_shipped_profile_can_be_used() {
        let mut names = BTreeSet::new();
        for (source, profile) in &*SHIPPED {
            assert_eq!(Origin::of_package(source, "/".as_ref()).unwrap().to_string(), *source);
            let name = profile.name.clone().unwrap();
            assert!(name.check_third_party().is_ok() && built_in::named(name.as_str()).is_err(), "{source}");
            assert!(names.insert(name), "{source}");
            assert!(profile.instance.as_deref().is_none_or(|instance| instance == PER_SESSION), "{source}");
            assert_eq!(profile.runtime.is_some(), profile.runtime_reason.is_some(), "{source}");
            Limits::default().set_all(&profile.limits).unwrap();
        }
    }

    #[test]
    fn names_say_what_is_particular() {
        for (address, name) in [
            ("@modelcontextprotocol/server-github", "github"),
            ("@Sentry/mcp-server", "sentry"),
            ("awslabs-aws-pricing-mcp-server", "awslabs-aws-pricing"),
            ("tmux-mcp", "mcp-tmux"),
            ("/home/ada/notes/server", "notes"),
        ] {
            assert_eq!(name_for(address).unwrap().as_str(), name);
        }
    }
}
