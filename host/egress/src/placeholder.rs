//! `secret:NAME=VARIABLE`: what a program finds in place of a secret.

use cordon_policy::{ExtensionName, Gate, SecretName};
use cordon_protocol::Digest;
use cordon_protocol::secret::Secret;

use crate::Secrets;

/// How well-known services' tokens start. Some programs check that, or choose an API by it. Only a listed start is kept,
/// since any other could be part of what is secret. URLs, JSON and headers leave all these characters as they are.
const TOKEN_PREFIXES: &str = "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- gldt- \
    xoxb- xoxp- xoxc- xoxd- xoxe- xoxe.xoxb- xoxe.xoxp- xapp- \
    sk_ sk_test_ sk_live_ rk_ rk_test_ rk_live_ pk_test_ pk_live_ sk- sk-proj- sk-ant- sk-or- \
    ntn_ secret_ sbp_ sb_secret_ sntrys_ sntryu_ figd_ figu_ tvly- tvly-dev- fc- ctx7sk- \
    hf_ npm_ pypi- lin_api_ pplx- dop_v1_ shpat_ glsa_ re_ SG. AIza ATATT";

/// The variables in which an extension finds its placeholders. A secret that isn't set has one too, so that a server
/// can start and list its tools.
pub fn placeholder_variables(gate: &Gate, secrets: &Secrets) -> Vec<(String, String)> {
    let variables = gate.secret_variables();
    variables
        .map(|(name, variable)| {
            (variable.to_string(), placeholder(gate.extension(), name, secrets.get(name)))
        })
        .collect()
}

pub(crate) fn placeholder(extension: &ExtensionName, name: &SecretName, secret: Option<&Secret>) -> String {
    secret.map_or("", known_prefix).to_owned() + &marker(extension, name, secret)
}

/// The part of a placeholder that follows the prefix. The value is no part of it, so it tells nothing of the value.
/// The key is, or a stranger could work it out, put it in a text that the program sends on, and have the secret published.
pub(crate) fn marker(extension: &ExtensionName, name: &SecretName, secret: Option<&Secret>) -> String {
    let key = secret.map_or("", |secret| &secret.placeholder_key);
    format!("cordon0placeholder0{}", &Digest::of(format!("{extension}/{name}/{key}")).hex()[..24])
}

fn known_prefix(secret: &Secret) -> &'static str {
    let fits = |prefix: &&str| secret.value.len() > prefix.len() && secret.value.starts_with(prefix);
    TOKEN_PREFIXES.split_whitespace().filter(fits).max_by_key(|prefix| prefix.len()).unwrap_or_default()
}
