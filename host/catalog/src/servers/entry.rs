//! A server as a plugin lists it: a URL, a command that downloads a package, or a program among the plugin's files.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use cordon_policy::{Capability, EnvName};
use cordon_protocol::Object;
use cordon_protocol::plugin::DATA;
use cordon_protocol::server::{PROJECT, TREE};
use cordon_skills::tree::Tree;
use regex::{Captures, Regex};
use serde::Deserialize;

use super::bundle::FOLDER;
use super::declared::looks_secret;
use super::fetched::Fetched;
use super::in_plugin;
use super::launchers::source_of_command;
use super::profile::{Profile, variable_for};
use super::workshop::Workshop;
use crate::origin::server::ServerOrigin;

/// `${NAME}`, or `${NAME:-DEFAULT}`.
static REFERENCE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\$\{([\w.-]+?)(?::-([^}]*))?\}").expect("it is valid"));

/// The last four fields are Codex's.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Entry {
    url: Option<String>,
    #[serde(alias = "http_headers")]
    headers: BTreeMap<String, String>,
    command: Option<String>,
    args: Vec<String>,
    env: BTreeMap<EnvName, String>,
    env_vars: Vec<EnvName>,
    env_http_headers: BTreeMap<String, String>,
    bearer_token_env_var: Option<String>,
}

pub struct InPlugin<'a> {
    pub entry: &'a Object,
    pub files: &'a Tree,
    /// What the plugin's manifest asks the user for.
    pub user_config: &'a Object,
    /// The version of its package that is wanted, if it is being restored.
    pub version: Option<&'a str>,
}

pub struct Listed {
    pub fetched: Fetched,
    pub arguments: Vec<String>,
    /// Where it comes from, for the consent screen.
    pub source: String,
}

/// Fills in what Cordon knows, and collects the variables that the owner is to give.
struct References<'a> {
    user_config: &'a Object,
    /// Each with its default.
    named: BTreeMap<EnvName, (String, bool)>,
}

pub async fn install(workshop: &Workshop<'_>, server: &InPlugin<'_>) -> Result<Listed> {
    let mut entry: Entry = serde_path_to_error::deserialize(serde_json::Value::from(server.entry.clone()))?;
    let mut references = References { user_config: server.user_config, named: BTreeMap::new() };
    let by_variable =
        entry.env_http_headers.iter().map(|(header, variable)| (header.clone(), format!("${{{variable}}}")));
    entry.headers.extend(by_variable.collect::<Vec<_>>());
    let bearer = entry
        .bearer_token_env_var
        .map(|variable| ("Authorization".into(), format!("Bearer ${{{variable}}}")));
    entry.headers.extend(bearer);
    let mut arguments: Vec<String> = entry.args.iter().map(|word| references.fill(word)).collect();

    let (mut fetched, source) = if let Some(url) = &entry.url {
        let url = references.fill(url);
        let origin = ServerOrigin::remote(&url)?;
        let headers = entry.headers.iter().map(|(name, value)| (name.clone(), references.fill(value)));
        (Fetched::remote(&url, headers.collect()), origin.to_string())
    } else {
        let command = references.fill(&entry.command.context("it has neither a `command` nor a `url`")?);
        match source_of_command(&command, &arguments)? {
            Some((mut origin, own)) => {
                arguments = own;
                if let (
                    ServerOrigin::Npm { version, .. } | ServerOrigin::PyPi { version, .. },
                    Some(pinned),
                ) = (&mut origin, server.version)
                {
                    *version = Some(pinned.into());
                }
                let fetched = Box::pin(workshop.fetch(&origin, &[])).await?;
                let version = fetched.version.as_deref().unwrap_or_default();
                let source = format!("{} {version}", origin.without_version());
                (fetched, source)
            }
            None => in_plugin::install(workshop, server.files, &command, &mut arguments).await?,
        }
    };
    for (variable, template) in entry.env {
        let value = references.fill(&template);
        if value != format!("${{{variable}}}") {
            fetched.profile.variables.insert(variable, value);
        }
    }
    fetched.profile.optional.extend(entry.env_vars);
    references.declare(&mut fetched.profile);
    arguments.iter_mut().filter(|word| *word == ".").for_each(|word| *word = PROJECT.into());
    Ok(Listed { fetched, arguments, source })
}

impl References<'_> {
    fn fill(&mut self, template: &str) -> String {
        let replace = |found: &Captures| match &found[1] {
            "CLAUDE_PLUGIN_ROOT" | "PLUGIN_ROOT" => format!("{TREE}/{FOLDER}"),
            "CLAUDE_PLUGIN_DATA" | "PLUGIN_DATA" | "HOME" => DATA.into(),
            "CLAUDE_PROJECT_DIR" | "PWD" | "workspaceFolder" => PROJECT.into(),
            name => {
                let key = name.strip_prefix("user_config.");
                let Ok(variable) = key.map_or_else(|| Ok(name.parse()?), variable_for) else {
                    return found[0].into();
                };
                let asked = key.and_then(|key| self.user_config.get(key)).cloned().unwrap_or_default();
                let usual = Some(&asked["default"]).filter(|value| !value.is_null());
                let usual = usual.map(|value| value.as_str().map_or(value.to_string(), Into::into));
                let default =
                    found.get(2).map(|default| default.as_str().into()).or(usual).unwrap_or_default();
                let is_secret = asked["sensitive"] == true || looks_secret(&variable);
                let reference = format!("${{{variable}}}");
                self.named.insert(variable, (default, is_secret));
                reference
            }
        };
        REFERENCE.replace_all(template, replace).into()
    }

    fn declare(self, profile: &mut Profile) {
        for (variable, (default, is_secret)) in self.named {
            let is_about = |asked: &Capability| matches!(asked, Capability::Env(name) | Capability::SecretVariable(_, name) if *name == variable);
            if !default.is_empty() {
                profile.variables.insert(variable.clone(), default);
                profile.optional.push(variable);
            } else if !profile.capabilities.keys().any(is_about) {
                profile.ask_for(variable, is_secret, "its server's entry names this variable");
            }
        }
    }
}
