//! What a package without a profile says that it needs. None names its hosts, so those come from its refusals.

use std::sync::LazyLock;

use cordon_policy::EnvName;
use regex::Regex;

use super::profile::Profile;
use super::server_json;
use super::workshop::Workshop;

/// More would be noise, since a README's examples then cover many set-ups.
const MAX_VARIABLES: usize = 24;
const MAX_SECRETS: usize = 3;

/// The variables in a client's settings, of which nearly every server's README has an example.
static EXAMPLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#""env" *: *\{((?:\$\{[^}]*\}|[^}])*)\}"#).expect("it is valid"));
static KEY: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#""([A-Z][A-Z0-9_]+)" *:"#).expect("it is valid"));

/// A variable wherever it stands, as in a table, a command or an error.
static VARIABLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\b[A-Z][A-Z0-9]*(?:_[A-Z0-9]+)+\b").expect("it is valid"));

/// `folder` is the package's, in the tree.
pub fn in_package(workshop: &Workshop, folder: &str, package: &str) -> Profile {
    let described = workshop.read(&format!("{folder}/server.json")).ok();
    described.and_then(|json| server_json::needs_of(&json, package)).unwrap_or_else(|| {
        let readme = ["README.md", "readme.md", "Readme.md"]
            .iter()
            .find_map(|name| workshop.read(&format!("{folder}/{name}")).ok());
        in_readme(&readme.unwrap_or_default())
    })
}

pub fn in_readme(readme: &str) -> Profile {
    let mut profile = Profile::default();
    let examples = EXAMPLE.captures_iter(readme).filter_map(|example| example.get(1));
    let keys = examples.flat_map(|example| KEY.captures_iter(example.as_str()));
    let mut seen = Vec::<EnvName>::new();
    for variable in keys.filter_map(|key| key[1].parse::<EnvName>().ok()) {
        if seen.contains(&variable) || seen.len() >= MAX_VARIABLES {
            continue;
        }
        seen.push(variable.clone());
        if looks_secret(&variable) && profile.capabilities.len() < MAX_SECRETS {
            profile.ask_for(variable, true, "its README sets this variable");
        } else {
            profile.optional.push(variable);
        }
    }
    if profile.capabilities.is_empty() {
        for variable in secrets_named_in(readme) {
            profile.ask_for(variable, true, "its README names this variable");
        }
    }
    profile
}

/// The first variables in a text that sound as if they held a token.
pub fn secrets_named_in(text: &str) -> Vec<EnvName> {
    let is_stand_in = |name: &&str| ["YOUR_", "MY_"].iter().any(|start| name.starts_with(start));
    let names = VARIABLE.find_iter(text).map(|found| found.as_str()).filter(|name| !is_stand_in(name));
    let mut secrets = Vec::new();
    for variable in names.filter_map(|name| name.parse().ok()).filter(looks_secret) {
        if !secrets.contains(&variable) && secrets.len() < MAX_SECRETS {
            secrets.push(variable);
        }
    }
    secrets
}

pub fn looks_secret(variable: &EnvName) -> bool {
    let last_word = variable.as_str().rsplit('_').next().unwrap_or_default();
    ["KEY", "APIKEY", "TOKEN", "SECRET", "PASSWORD", "PAT"].contains(&last_word)
}

/// The time as of which a server's dependencies are resolved. Packages that are released together arrive in any order.
pub fn just_after(released: jiff::Timestamp) -> String {
    (released + jiff::SignedDuration::from_hours(1)).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_readmes_examples_name_the_variables() {
        let readme = r#"{"env": {"A_API_KEY": "${input:key}", "A_REGION": "eu"}} "NOT_ONE": 1 {"env":{"DB_PASSWORD":""}}"#;
        let profile = in_readme(readme);
        let asked: Vec<_> = profile.capabilities.keys().map(ToString::to_string).collect();
        assert_eq!(asked, ["secret:a-api-key=A_API_KEY", "env:DB_PASSWORD"]);
        assert_eq!(profile.optional, ["A_REGION".parse().unwrap()]);

        let profile = in_readme("Run `export B_TOKEN=YOUR_API_KEY`. B_TOKEN is needed, and B_REGION is not.");
        assert_eq!(
            Vec::from_iter(profile.capabilities.keys().map(ToString::to_string)),
            ["secret:b-token=B_TOKEN"]
        );
    }
}
