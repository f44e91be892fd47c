//! `server.json`, by which the MCP registry describes a server: its packages, its remote addresses, and their inputs.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use cordon_home::files;
use cordon_policy::{EnvName, text};
use serde::Deserialize;

use super::profile::{Profile, name_for};
use super::workshop::Workshop;
use super::{Fetched, bundle, npm, pypi};
use crate::origin::Origin;
use crate::origin::server::ServerOrigin;

/// Until September 2025 the fields were in snake case.
#[derive(Deserialize)]
struct Description {
    name: String,
    #[serde(default)]
    description: String,
    version: Option<String>,
    #[serde(default)]
    packages: Vec<Package>,
    #[serde(default)]
    remotes: Vec<Transport>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Package {
    #[serde(alias = "registry_type", alias = "registry_name")]
    registry_type: String,
    #[serde(alias = "name")]
    identifier: String,
    version: Option<String>,
    #[serde(alias = "file_sha256")]
    file_sha256: Option<String>,
    transport: Option<Transport>,
    #[serde(default, alias = "package_arguments")]
    package_arguments: Vec<Input>,
    #[serde(default, alias = "environment_variables")]
    environment_variables: Vec<Input>,
}

#[derive(Deserialize)]
struct Transport {
    #[serde(rename = "type", alias = "transport_type")]
    kind: String,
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

pub async fn install(workshop: &Workshop<'_>, file: &Origin) -> Result<Fetched> {
    let about = parse(&files::decode_text(&workshop.download(file).await?)?)?;
    let is_usable = |package: &&Package| {
        ["npm", "pypi", "mcpb"].contains(&package.registry_type.as_str())
            && package.transport.as_ref().is_none_or(|transport| transport.kind == "stdio")
    };
    let mut fetched = match (about.packages.iter().find(is_usable), about.remotes.first()) {
        (Some(package), _) => package.install(workshop).await?,
        (None, Some(remote)) => remote.describe()?,
        (None, None) => bail!(
            "it lists no package from npm or PyPI and no bundle that speaks stdio, and no remote address; it has {}\n  \
             install the server yourself, and then: cordon ext install exec:PROGRAM",
            text::line(&text::list(about.packages.iter().map(|package| &package.registry_type)), 200)
        ),
    };
    fetched.profile.name = fetched.profile.name.or(name_for(&about.name));
    Ok(Fetched { version: fetched.version.or(about.version), description: about.description, ..fetched })
}

/// What the `server.json` inside a package says of that package.
pub fn needs_of(json: &str, package: &str) -> Option<Profile> {
    let about = parse(json).ok()?;
    let own = about.packages.iter().find(|listed| listed.identifier == package)?;
    own.needs().ok()
}

/// The registry's own answer has the description under `server`.
fn parse(json: &str) -> Result<Description> {
    let mut whole: serde_json::Value = serde_json::from_str(json).context("it is not JSON")?;
    if whole.get("mcpServers").is_some() {
        bail!(
            "it is a client's list of servers, and not a server.json\n  install each by its source, such as npm:PACKAGE"
        );
    }
    let described = whole.get_mut("server").map(serde_json::Value::take).unwrap_or(whole);
    serde_json::from_value(described).context("it is not a server.json")
}

impl Package {
    async fn install(&self, workshop: &Workshop<'_>) -> Result<Fetched> {
        let version = self.version.as_deref().filter(|version| !version.is_empty());
        let spelled = |between: &str| {
            version
                .map_or(self.identifier.clone(), |version| format!("{}{between}{version}", self.identifier))
        };
        let origin = match self.registry_type.as_str() {
            "npm" => ServerOrigin::npm(&spelled("@"))?,
            "pypi" => ServerOrigin::pypi(&spelled("=="))?,
            _ => {
                let file @ Origin::Https(_) = Origin::of_file(&self.identifier, "/".as_ref())? else {
                    bail!("its bundle is not at an https URL");
                };
                return bundle::install(workshop, &file, self.file_sha256.as_deref()).await;
            }
        };
        let mut fetched = match origin {
            ServerOrigin::Npm { package, version } => {
                npm::install(workshop, &package, version.as_deref()).await?
            }
            ServerOrigin::PyPi { package, version } => {
                pypi::install(workshop, &package, version.as_deref()).await?
            }
            _ => unreachable!("it was parsed as one of those"),
        };
        if !fetched.profile.is_shipped {
            fetched.profile = self.needs()?;
        }
        Ok(fetched)
    }

    fn needs(&self) -> Result<Profile> {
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
    fn describe(&self) -> Result<Fetched> {
        let mut profile = Profile::default();
        let url = fill(self.url.as_deref().context("its remote has no URL")?, &self.variables, &mut profile)?;
        ServerOrigin::remote(&url)?;
        let needed = self
            .headers
            .iter()
            .filter(|header| header.is_required || header.is_secret || header.value.is_some());
        let headers =
            needed.map(|header| Ok((header.name.clone(), header.text(&header.name, &mut profile)?)));
        let headers = headers.collect::<Result<_>>()?;
        Ok(Fetched { profile, ..Fetched::remote(&url, headers) })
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

/// The variable that stands for an input, such as `API_KEY` for `--api-key`.
pub(super) fn variable_for(name: &str) -> Result<EnvName> {
    let upper = name.trim_start_matches('-').to_uppercase();
    Ok(upper.replace(|c: char| !c.is_ascii_alphanumeric(), "_").parse()?)
}
