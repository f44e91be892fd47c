//! Servers' prompts and instructions, from what the owner has approved.

use std::sync::Arc;

use cordon_catalog::InstalledExtension;
use cordon_policy::{Caller, text};
use cordon_protocol::server::Prompt;
use cordon_protocol::{Error, Object, Result};
use serde_json::Value;

use crate::exchange::Exchange;
use crate::pool::{Client, Servers};

impl Servers {
    /// As MCP's `prompts/list` has them.
    pub fn prompts(&self, caller: &Caller) -> Result<Vec<Object>> {
        let listed = |prompt: &Prompt| {
            let name = ("name".to_owned(), Value::from(prompt.listed_name.as_str()));
            [name].into_iter().chain(prompt.fields.clone()).collect()
        };
        Ok(self.offered_to(caller)?.iter().flat_map(|extension| prompts_of(extension).map(listed)).collect())
    }

    /// `params` are those of `prompts/get`.
    pub fn get_prompt(self: &Arc<Self>, client: &Client, mut params: Object) -> Result<Exchange> {
        let name = params.entry("name").or_insert(Value::Null);
        let (extension, prompt) = self.find_prompt(&client.caller, name)?;
        *name = prompt.name.into();
        self.exchange(&extension, client, "prompts/get", params, Some(&prompt.listed_name))
    }

    /// `params` are those of `completion/complete`. Gives none if the server has no completions.
    pub async fn complete(self: &Arc<Self>, client: &Client, mut params: Object) -> Result<Option<Exchange>> {
        let reference = params.entry("ref").or_insert(Value::Null);
        let extension = match reference["uri"].as_str() {
            Some(uri) => {
                let (extension, own) = self.find_resource(client, uri).await?;
                reference["uri"] = own.into();
                extension
            }
            None => {
                let (extension, prompt) = self.find_prompt(&client.caller, &reference["name"])?;
                reference["name"] = prompt.name.into();
                extension
            }
        };
        let offer = extension.server().and_then(|server| server.newest());
        let has_completions = offer.is_some_and(|offer| offer.capabilities.contains_key("completions"));
        has_completions
            .then(|| self.exchange(&extension, client, "completion/complete", params, None))
            .transpose()
    }

    /// What the servers tell a model about their use, each under its extension's name.
    pub fn instructions(&self, caller: &Caller) -> Option<String> {
        let section = |extension: &Arc<InstalledExtension>| {
            let name = extension.label();
            let start = name.as_str().replace('-', "_");
            let words = extension.server()?.instructions()?.trim();
            Some(format!("## {name}\n\nThe names of its tools start with `{start}_`.\n\n{words}"))
        };
        let sections: Vec<_> = self.offered_to(caller).ok()?.iter().filter_map(section).collect();
        (!sections.is_empty()).then(|| sections.join("\n\n"))
    }

    fn find_prompt(&self, caller: &Caller, name: &Value) -> Result<(Arc<InstalledExtension>, Prompt)> {
        let name = name.as_str().unwrap_or_default();
        let find = |extension: Arc<InstalledExtension>| {
            let prompt = prompts_of(&extension).find(|prompt| prompt.listed_name.as_str() == name)?.clone();
            Some((extension, prompt))
        };
        let found = self.offered_to(caller)?.into_iter().find_map(find);
        found.ok_or_else(|| Error::not_found(format!("there is no prompt `{}`", text::line(name, 80))))
    }
}

fn prompts_of(extension: &InstalledExtension) -> impl Iterator<Item = &Prompt> {
    extension.server().into_iter().flat_map(|server| server.prompts())
}
