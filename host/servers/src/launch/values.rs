//! A server's variables and arguments, with every `${NAME}` filled in.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use cordon_catalog::InstalledExtension;
use cordon_container::placeholder_variables;
use cordon_policy::Capability;
use cordon_protocol::server::{PROJECT, Server};

/// In a trial, the value of a variable that the owner has yet to set.
const STAND_IN: &str = "not-set";

/// `${browser}` is the first of these that exists. Debian's `/usr/bin/chromium` is a script that lists its working folder.
const BROWSER: &str = "${browser}";
const BROWSERS: [&str; 4] = [
    "/usr/lib/chromium/chromium",
    "/usr/bin/chromium",
    "/opt/google/chrome/chrome",
    "/usr/bin/chromium-browser",
];

pub struct Values<'a> {
    server: &'a Server,
    /// The variables that the owner has granted, with the placeholders of secrets.
    granted: BTreeMap<String, String>,
    /// The variables that it could have been given, and was not.
    unset: Vec<String>,
    project: Option<&'a Path>,
}

/// The extension as its server runs. A server without a token often works in part, and one with a placeholder for none
/// would send that. So only a trial that `has_stand_ins` gets the placeholders of secrets that aren't set.
pub fn as_it_runs(extension: &InstalledExtension, has_stand_ins: bool) -> InstalledExtension {
    let mut running = extension.clone();
    running.grants.retain(|grant| match grant {
        Capability::SecretVariable(name, _) => has_stand_ins || extension.secrets.contains_key(name),
        _ => true,
    });
    for grant in extension.grants.iter().filter(|_| has_stand_ins) {
        if let Capability::Env(name) = grant {
            running.variables.entry(name.clone()).or_insert(STAND_IN.into());
        }
    }
    running
}

impl<'a> Values<'a> {
    pub fn new(extension: &'a InstalledExtension, project: Option<&'a Path>) -> Result<Self> {
        let server = extension.require_server()?;
        let gate = extension.gate();
        let shown = extension.variables.iter().filter(|(name, _)| gate.shows_variable(name));
        let mut granted: BTreeMap<_, _> =
            shown.map(|(name, value)| (name.to_string(), value.clone())).collect();
        granted.extend(placeholder_variables(&gate, &extension.secrets));
        let asked = extension.manifest().into_iter().flat_map(|manifest| manifest.capabilities.keys());
        let known = asked.chain(&extension.grants).filter_map(|capability| match capability {
            Capability::Env(name) | Capability::SecretVariable(_, name) => Some(name),
            _ => None,
        });
        let is_unset =
            |name: &String| !granted.contains_key(name) && !server.variables.contains_key(name.as_str());
        let unset = known.chain(&server.optional).map(ToString::to_string).filter(is_unset).collect();
        Ok(Self { server, granted, unset, project })
    }

    pub fn variables(&self) -> Result<Vec<(String, String)>> {
        // Some Python servers build a description from a set, which must not change its order at each start.
        let mut variables = BTreeMap::from([("PYTHONHASHSEED".to_owned(), "0".to_owned())]);
        for (name, value) in &self.server.variables {
            variables.extend(self.fill(value)?.map(|value| (name.to_string(), value)));
        }
        variables.extend(self.granted.clone());
        Ok(variables.into_iter().collect())
    }

    /// An argument that needs a variable which isn't set is left out, with the flag before it.
    pub fn arguments(&self) -> Result<Vec<String>> {
        let mut filled: Vec<String> = Vec::new();
        for argument in &self.server.arguments {
            match self.fill(argument)? {
                Some(argument) => filled.push(argument),
                None if argument.starts_with('-') => {}
                None => drop(filled.pop_if(|flag| flag.starts_with('-') && !flag.contains('='))),
            }
        }
        Ok(filled)
    }

    /// Gives none if it needs a variable that isn't set. A name that Cordon doesn't know stays, for the server to fill
    /// in. What is filled in is not looked at again, so a value stays text.
    pub fn fill(&self, template: &str) -> Result<Option<String>> {
        let mut filled = String::new();
        let mut rest = template;
        while let Some((start, length)) =
            rest.find("${").and_then(|start| Some((start, rest[start..].find('}')? + 1)))
        {
            let reference = &rest[start..start + length];
            let name = &reference[2..length - 1];
            filled += &rest[..start];
            filled += match reference {
                PROJECT => self.project.and_then(Path::to_str).context(
                    "it works on the caller's project, and this caller has none\n  call it from a project's folder",
                )?,
                BROWSER => BROWSERS.into_iter().find(|path| Path::new(path).exists()).unwrap_or(BROWSERS[1]),
                _ if self.unset.iter().any(|unset| unset == name) => return Ok(None),
                _ => self.granted.get(name).or_else(|| self.server.variables.get(name)).map_or(reference, String::as_str),
            };
            rest = &rest[start + length..];
        }
        Ok(Some(filled + rest))
    }
}
