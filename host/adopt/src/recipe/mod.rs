//! What installing a server takes, worked out from an assistant's definition of it.

mod command;
mod remote;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::BTreeMap;
use std::path::Path;

use cordon_assistants::inventory::{Definition, Transport};
use cordon_policy::{Capability, EnvName, HostList};
use cordon_protocol::Digest;
use serde::Serialize;

/// It has no `Debug`, since it holds tokens. `source` and `arguments` hold none, and may be stored and shown.
#[derive(Default, Serialize)]
pub struct Recipe {
    pub source: String,
    pub arguments: Vec<String>,
    /// The values that the server is given. They stay out of `extensions.json`.
    pub variables: BTreeMap<EnvName, String>,
    /// A remote server's other headers. Each value names a variable.
    pub headers: BTreeMap<String, String>,
    pub tokens: Vec<Token>,
    /// What it needs besides its tokens, and besides what the install finds by itself.
    pub grants: Vec<Capability>,
    #[serde(skip)]
    notes: Vec<String>,
}

/// A value that becomes a secret.
#[derive(Serialize)]
pub struct Token {
    /// The variable in which the server finds its placeholder. Without one, Cordon adds its header.
    pub variable: Option<EnvName>,
    /// A header line, with `{}` where the value goes.
    pub header: String,
    pub hosts: HostList,
    pub value: String,
}

impl Recipe {
    /// `project` is the folder to which the server is kept. The error says why it can't be confined.
    pub fn new(definition: &Definition, project: Option<&Path>, user: &Path) -> Result<Self, String> {
        match &definition.transport {
            Transport::Remote { url, headers } => remote::recipe(url, headers, &definition.filled_in),
            Transport::Stdio { command, arguments, variables, folder } => {
                let words = [std::slice::from_ref(command), arguments].concat();
                let start = command::Start { project, folder: folder.as_deref(), user };
                start.recipe(&words, variables.clone(), &definition.filled_in)
            }
        }
    }

    pub fn fingerprint(&self) -> String {
        Digest::of(serde_json::to_vec(self).expect("all its keys are text")).hex()
    }

    /// The values that must not be shown.
    pub fn private_values(&self) -> Vec<String> {
        let held = self.variables.iter().filter(|(name, value)| tokens::is_private(name.as_str(), value));
        held.map(|(_, value)| value).chain(self.tokens.iter().map(|token| &token.value)).cloned().collect()
    }

    /// Says what becomes of its tokens, and what will differ.
    pub fn explain(&self) -> Vec<String> {
        let secrets =
            self.tokens.iter().map(|token| format!("{} becomes a secret for {}", token.label(), token.hosts));
        let held = self.variables.iter().filter(|(name, value)| tokens::is_private(name.as_str(), value));
        let held =
            held.map(|(name, _)| format!("{name} is stored privately, and the server is given its value"));
        secrets.chain(held).chain(self.notes.clone()).collect()
    }
}

impl Token {
    /// Its variable's name, or its header's.
    pub fn label(&self) -> &str {
        self.variable
            .as_ref()
            .map_or_else(|| self.header.split(':').next().unwrap_or_default(), EnvName::as_str)
    }
}
