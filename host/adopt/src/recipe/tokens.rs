//! Finds the tokens among a server's variables and arguments, and the hosts that they are for.

use std::collections::BTreeMap;

use cordon_catalog::{Profile, arguments, names_token};
use cordon_policy::{Capability, EnvName, HostList, HostPattern, is_loopback_name};
use cordon_protocol::secret::DEFAULT_HEADER;
use cordon_redaction::Redactor;
use url::Url;

use super::{Recipe, Token};

/// A shorter value is a setting or a stand-in, and masking it would garble replies.
const MIN_TOKEN: usize = 8;

/// A word of letters and digits that is this long was made by a machine, and may be a key.
const MIN_RANDOM: usize = 20;

/// Starts the name of the variable that stands for an argument.
const ARGUMENT: &str = "ARGUMENT_";

/// Whether a value under this label, such as a variable's or a header's name, must not be stored in the open or shown.
pub fn is_private(label: &str, value: &str) -> bool {
    let label = label.to_lowercase();
    let mut words = label.split(|c: char| !c.is_ascii_alphanumeric());
    let is_labelled = words.any(|word| {
        ["pat", "auth", "authorization", "cookie", "pass", "pwd", "sig", "argument"].contains(&word)
            || ["key", "token", "secret", "password"].iter().any(|ending| word.ends_with(ending))
    });
    !value.starts_with('/') && (is_labelled && !value.is_empty() || looks_like_key(value))
}

pub fn looks_like_key(text: &str) -> bool {
    let is_random = |word: &str| {
        word.len() >= MIN_RANDOM
            && word.contains(|c: char| c.is_ascii_digit())
            && word.contains(char::is_alphabetic)
    };
    let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-' && c != '_');
    words.any(is_random) || Redactor::default().redact(text) != text
}

/// Whether a value can travel as a secret.
pub fn is_token(value: &str) -> bool {
    value.len() >= MIN_TOKEN
        && value.chars().all(|c| c.is_ascii_graphic() && c != '"')
        && !value.starts_with('/')
}

/// Puts `${NAME}` back where one of the user's private variables was filled in, and adds that to `variables`.
pub fn with_references(
    mut text: String,
    filled_in: &BTreeMap<String, String>,
    variables: &mut BTreeMap<EnvName, String>,
) -> String {
    for (name, value) in filled_in.iter().filter(|(name, value)| is_token(value) && is_private(name, value)) {
        let Some(name) =
            name.parse::<EnvName>().ok().filter(|_| text.contains(value) && !value.contains("://"))
        else {
            continue;
        };
        if variables.entry(name.clone()).or_insert(value.clone()) == value {
            text = text.replace(value, &format!("${{{name}}}"));
        }
    }
    text
}

/// Moves into variables what may be a key, and what the install would not take for one.
pub fn out_of_arguments(
    given: Vec<String>,
    filled_in: &BTreeMap<String, String>,
    variables: &mut BTreeMap<EnvName, String>,
) -> Vec<String> {
    let mut stored = Vec::new();
    for (index, word) in given.into_iter().enumerate() {
        let word = with_references(word, filled_in, variables);
        let at = word.find('=').filter(|_| word.starts_with('-')).map_or(0, |at| at + 1);
        let (flag, value) = word.split_at(at);
        let is_plain = value.starts_with(['/', '.', '~', '-']) || value.contains("${");
        // The install takes a password out of a URL by itself, and leaves the rest to be seen.
        let has_login = Url::parse(value).is_ok_and(|url| url.password().is_some() && url.query().is_none());
        if is_plain || has_login || !looks_like_key(value) || is_file_name(value) {
            stored.push(word);
            continue;
        }
        let name: EnvName = format!("{ARGUMENT}{}", index + 1).parse().expect("it is a valid name");
        stored.push(format!("{flag}${{{name}}}"));
        variables.insert(name, value.into());
    }
    stored
}

fn is_file_name(value: &str) -> bool {
    !value.contains(':')
        && [".js", ".mjs", ".ts", ".py", ".json", ".db"].iter().any(|ending| value.ends_with(ending))
}

/// Makes a secret of each token whose host is known. The others stay variables.
pub fn out_of_variables(recipe: &mut Recipe, profile: &Profile) {
    let names: Vec<EnvName> =
        recipe.variables.keys().filter(|name| holds_token(recipe, name, profile)).cloned().collect();
    for name in &names {
        let hosts = hosts_of(recipe, name, names.len() == 1, profile);
        let patterns =
            hosts.iter().filter_map(|host| host.to_string().split_once(':')?.1.parse::<HostPattern>().ok());
        let patterns: Vec<_> = patterns.collect();
        if patterns.is_empty() {
            continue;
        }
        let value = recipe.variables.remove(name).unwrap_or_default();
        let header = DEFAULT_HEADER.into();
        recipe.tokens.push(Token { variable: Some(name.clone()), header, hosts: HostList(patterns), value });
        recipe.grants.extend(hosts);
    }
}

fn holds_token(recipe: &Recipe, name: &EnvName, profile: &Profile) -> bool {
    let value = &recipe.variables[name];
    let stated = profile.capabilities.keys().find_map(|capability| match capability {
        Capability::SecretVariable(_, variable) => (variable == name).then_some(true),
        Capability::Env(variable) => (variable == name).then_some(false),
        _ => None,
    });
    let guessed = || {
        let reference = format!("${{{name}}}");
        let at = recipe.arguments.iter().position(|word| word.contains(&reference));
        // An argument is known by its flag.
        let label = match at.filter(|_| name.as_str().starts_with(ARGUMENT)) {
            Some(at) => recipe.arguments[at]
                .split_once('=')
                .map_or(recipe.arguments[at.saturating_sub(1)].as_str(), |(flag, _)| flag),
            None => name.as_str(),
        };
        let label = label.trim_start_matches('-').replace('-', "_").to_uppercase();
        // What is called a secret mostly signs requests, and a placeholder can't do that.
        let signs = label.ends_with("SECRET") && !label.ends_with("CLIENT_SECRET");
        !signs && label.parse().is_ok_and(|label| names_token(&label))
    };
    is_token(value) && stated.unwrap_or_else(guessed)
}

/// The grants for the hosts that a token is for. `is_only` says that the server has no other token.
fn hosts_of(recipe: &Recipe, token: &EnvName, is_only: bool, profile: &Profile) -> Vec<Capability> {
    let service = |name: &EnvName| name.as_str().split('_').next().map(str::to_uppercase);
    let variables =
        || recipe.variables.iter().filter(|(name, _)| !name.as_str().to_uppercase().ends_with("PROXY"));
    let of_service = variables()
        .filter(|(name, _)| !token.as_str().starts_with(ARGUMENT) && service(name) == service(token));
    let of_service = of_service.filter_map(|(name, value)| match name.as_str().ends_with("_HOST") {
        true if !value.contains("://") => host_in(&format!("https://{value}")),
        _ => host_in(value),
    });
    let in_arguments = recipe.arguments.iter().map(|word| {
        word.split_once('=').filter(|_| word.starts_with('-')).map_or(&**word, |(_, value)| value)
    });
    let is_general = |name: &EnvName| {
        ["API", "BASE", "URL", "SERVER", "ENDPOINT"].iter().any(|word| service(name).as_deref() == Some(word))
    };
    let general = variables()
        .filter(|(name, _)| is_general(name) || is_general(token) || !token.as_str().contains('_'));
    let named =
        in_arguments.chain(general.map(|(_, value)| value.as_str())).filter(|_| is_only).filter_map(host_in);
    // A server that was installed by hand has the variables of its package.
    let known =
        Some(profile.clone()).filter(|profile| profile.is_shipped).or_else(|| Profile::with_secret(token));
    let of_profile = known.into_iter().flat_map(|profile| profile.capabilities.into_keys());
    let of_profile = of_profile.filter(|capability| matches!(capability, Capability::Net(_)));

    let mut hosts: Vec<_> = of_service.collect();
    if hosts.is_empty() {
        hosts.extend(named.chain(of_profile));
    }
    hosts.sort();
    hosts.dedup();
    hosts
}

/// A secret goes only over TLS, or to this machine.
pub fn host_in(text: &str) -> Option<Capability> {
    let url = Url::parse(text).ok()?;
    let is_safe = url.scheme() == "https" || url.scheme() == "http" && is_loopback_name(url.host_str()?);
    arguments::host_in(text).filter(|_| is_safe)
}
