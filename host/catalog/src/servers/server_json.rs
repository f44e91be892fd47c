//! `server.json`, by which the MCP registry describes a server: its packages, its remote addresses, and their inputs.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use cordon_policy::EnvName;
use serde::Deserialize;

use super::profile::{Profile, variable_for};

/// Until September 2025 the fields were in snake case.
#[derive(Deserialize)]
pub struct Description {
    pub name: String,
    #[serde(default)]
    pub description: String,
    pub version: Option<String>,
    #[serde(default)]
    pub packages: Vec<Package>,
    #[serde(default)]
    pub remotes: Vec<Transport>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Package {
    #[serde(alias = "registry_type", alias = "registry_name")]
    pub registry_type: String,
    #[serde(alias = "name")]
    pub identifier: String,
    pub version: Option<String>,
    #[serde(alias = "file_sha256")]
    pub file_sha256: Option<String>,
    pub transport: Option<Transport>,
    #[serde(default, alias = "package_arguments")]
    package_arguments: Vec<Input>,
    #[serde(default, alias = "environment_variables")]
    environment_variables: Vec<Input>,
}

#[derive(Deserialize)]
pub struct Transport {
    #[serde(rename = "type", alias = "transport_type")]
    pub kind: String,
    url: Option<String>,
    #[serde(default)]
    headers: Vec<Input>,
    #[serde(default)]
    variables: BTreeMap<String, Input>,
}

/// An argument, a variable or a header. Its `value` may name its `variables`, each in braces.
#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Input {
    #[serde(rename = "type")]
    kind: String,
    name: String,
    #[serde(alias = "value_hint")]
    value_hint: String,
    description: String,
    value: Option<String>,
    default: Option<String>,
    #[serde(alias = "is_required")]
    is_required: bool,
    #[serde(alias = "is_secret")]
    is_secret: bool,
    variables: BTreeMap<String, Input>,
}

/// What the `server.json` inside a package says of that package.
pub fn needs_of(json: &str, package: &str) -> Option<Profile> {
    let about = parse(json).ok()?;
    let own = about.packages.iter().find(|listed| listed.identifier == package)?;
    own.needs().ok()
}

/// The registry's own answer has the description under `server`.
pub fn parse(json: &str) -> Result<Description> {
    let mut whole: serde_json::Value = serde_json::from_str(json).context("it is not JSON")?;
    if whole.get("mcpServers").is_some() {
        bail!(
            "it is a client's list of servers, and not a server.json\n  install each by its source, such as npm:PACKAGE"
        );
    }
    let mut described = whole.get_mut("server").map(serde_json::Value::take).unwrap_or(whole);
    drop_nulls(&mut described);
    serde_path_to_error::deserialize(described).context("it is not a server.json")
}

/// Generators write `null` for a field that is not set.
fn drop_nulls(value: &mut serde_json::Value) {
    match value {
        serde_json::Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        serde_json::Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

impl Package {
    pub fn needs(&self) -> Result<Profile> {
        let mut profile = Profile::default();
        for input in &self.environment_variables {
            let variable = input.name.parse()?;
            match &input.value {
                Some(value) => {
                    let value = fill(value, &input.variables, &mut profile)?;
                    profile.variables.insert(variable, value);
                }
                None => input.declare(variable, &mut profile),
            }
        }
        for input in &self.package_arguments {
            let name = if input.name.is_empty() { &input.value_hint } else { &input.name };
            let flag = (input.kind == "named").then(|| input.name.clone());
            // What has no value is the owner's to give, after `--`.
            if input.value.is_some() || input.default.is_some() || input.is_secret && input.is_required {
                let value = input.text(name, &mut profile)?;
                profile.arguments.extend(flag.into_iter().chain([value]));
            }
        }
        Ok(profile)
    }
}

impl Transport {
    /// Gives its URL, its headers, and what the owner must give for those.
    pub fn needs(&self) -> Result<(String, BTreeMap<String, String>, Profile)> {
        let mut profile = Profile::default();
        let url = self.url.as_deref().context("its remote has no URL")?;
        let url = fill(url, &self.variables, &mut profile)?;
        let is_needed = |header: &&Input| header.is_required || header.is_secret || header.value.is_some();
        let mut headers = BTreeMap::new();
        for header in self.headers.iter().filter(is_needed) {
            headers.insert(header.name.clone(), header.text(&header.name, &mut profile)?);
        }
        Ok((url, headers, profile))
    }
}

impl Input {
    /// Its value, with `${VARIABLE}` for each part that the owner gives.
    fn text(&self, name: &str, profile: &mut Profile) -> Result<String> {
        if let Some(value) = &self.value {
            return fill(value, &self.variables, profile);
        }
        let variable = variable_for(name)?;
        self.declare(variable.clone(), profile);
        Ok(format!("${{{variable}}}"))
    }

    fn declare(&self, variable: EnvName, profile: &mut Profile) {
        match self.default.clone().filter(|default| !default.is_empty() && !self.is_secret) {
            Some(default) => drop(profile.variables.insert(variable.clone(), default)),
            None if self.is_required || self.is_secret => {
                return profile.ask_for(variable, self.is_secret, &self.description);
            }
            None => {}
        }
        profile.optional.push(variable);
    }
}

fn fill(template: &str, variables: &BTreeMap<String, Input>, profile: &mut Profile) -> Result<String> {
    variables.iter().try_fold(template.to_owned(), |filled, (name, input)| {
        Ok(filled.replace(&format!("{{{name}}}"), &input.text(name, profile)?))
    })
}
