//! Takes the keys out of a remote server's URL and headers.

use std::collections::BTreeMap;

use base64::Engine;
use cordon_catalog::Origin;
use cordon_policy::{EnvName, HostList};
use cordon_protocol::secret::DEFAULT_HEADER;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::{Recipe, Token, tokens};

pub fn recipe(
    url: &str,
    headers: &BTreeMap<String, String>,
    filled_in: &BTreeMap<String, String>,
) -> Result<Recipe, String> {
    let mut parsed = Url::parse(url).ok().filter(Url::has_host).ok_or("its `url` is not a URL")?;
    let host = tokens::host_in(url).and_then(|grant| grant.to_string().split_once(':')?.1.parse().ok());
    let hosts =
        HostList(vec![host.ok_or("it is reached over plain http, or at an address that can't be granted")?]);
    let mut headers: BTreeMap<_, _> =
        headers.iter().map(|(name, value)| (name.to_lowercase(), value.trim().to_owned())).collect();
    if !parsed.username().is_empty() {
        let login = format!("{}:{}", parsed.username(), parsed.password().unwrap_or_default());
        let login = base64::prelude::BASE64_STANDARD.encode(percent_decode_str(&login).collect::<Vec<_>>());
        headers.entry("authorization".into()).or_insert(format!("Basic {login}"));
        let _ = (parsed.set_username(""), parsed.set_password(None));
    }

    let mut recipe = Recipe::default();
    for (name, value) in headers {
        let (scheme, key) = match value.split_once(' ').filter(|_| name == "authorization") {
            Some((scheme, key)) => (format!("{scheme} "), key.trim()),
            None => (String::new(), value.as_str()),
        };
        if tokens::is_private(&name, key) && tokens::is_token(key) {
            let header = format!("{name}: {scheme}{{}}").replace("authorization:", "Authorization:");
            recipe.tokens.push(Token { variable: None, header, hosts: hosts.clone(), value: key.into() });
        } else {
            let variable = variable("HEADER", &name)?;
            recipe.headers.insert(name, format!("${{{variable}}}"));
            recipe.variables.insert(variable, value);
        }
    }

    let mut keys = BTreeMap::new();
    let rest = tokens::with_references(
        parsed[Position::BeforePath..Position::AfterQuery].into(),
        filled_in,
        &mut keys,
    );
    let (path, query) = rest.split_once('?').map_or((&*rest, None), |(path, query)| (path, Some(query)));
    let mut hide = |label: &str, value: &str, is_key: bool| match variable("URL", label) {
        Ok(name) if is_key && !value.contains("${") && !keys.contains_key(&name) => {
            keys.insert(name.clone(), value.to_owned());
            format!("${{{name}}}")
        }
        _ => value.to_owned(),
    };
    let segments = path
        .split('/')
        .enumerate()
        .map(|(at, part)| hide(&format!("part_{at}"), part, tokens::looks_like_key(part)));
    let mut url = parsed[..Position::BeforePath].to_owned() + &segments.collect::<Vec<_>>().join("/");
    for (at, pair) in query.into_iter().flat_map(|query| query.split('&')).enumerate() {
        url.push(if at == 0 { '?' } else { '&' });
        url += &match pair.split_once('=') {
            Some((name, value)) => format!("{name}={}", hide(name, value, tokens::is_private(name, value))),
            None => hide(&format!("query_{at}"), pair, tokens::looks_like_key(pair)),
        };
    }
    for (name, written) in keys {
        // A secret is escaped where it takes its placeholder's place, so it is stored without escapes.
        let value = percent_decode_str(&written).decode_utf8_lossy().into_owned();
        if tokens::is_token(&value) {
            recipe.tokens.push(Token {
                variable: Some(name),
                header: DEFAULT_HEADER.into(),
                hosts: hosts.clone(),
                value,
            });
        } else {
            recipe.variables.insert(name, written);
        }
    }
    recipe.source = format!("mcp:{url}");
    Origin::of_package(&recipe.source, "/".as_ref())
        .map_err(|_| "its URL holds a key that can't be taken out")?;
    Ok(recipe)
}

/// `mcp-remote` only passes messages on to a URL, as Cordon does itself.
pub fn behind_relay(
    given: &[String],
    variables: &BTreeMap<String, String>,
    filled_in: &BTreeMap<String, String>,
) -> Result<Recipe, String> {
    let url = given.iter().find(|word| word.starts_with("http")).ok_or("mcp-remote is given no URL")?;
    if given.iter().any(|word| word == "--ignore-tool") {
        return Err("mcp-remote hides some of its tools (`--ignore-tool`)".into());
    }
    let mut headers = BTreeMap::new();
    for pair in given.windows(2).filter(|pair| pair[0] == "--header") {
        let (name, value) = pair[1].split_once(':').ok_or("mcp-remote is given a header without a name")?;
        let fill =
            |value: String, (name, own): (&String, &String)| value.replace(&format!("${{{name}}}"), own);
        headers.insert(name.trim().into(), variables.iter().fold(value.into(), fill));
    }
    recipe(url, &headers, filled_in)
}

fn variable(start: &str, label: &str) -> Result<EnvName, String> {
    let label = label.to_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    format!("{start}_{label}").parse().map_err(|_| "one of its headers has too long a name".into())
}
