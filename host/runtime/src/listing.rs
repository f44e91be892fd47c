//! Turns what an MCP server lists into what assistants are shown.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use cordon_policy::{ExtensionName, ToolName, text};
use cordon_protocol::package::Withheld;
use cordon_protocol::server::{Offer, PROJECT, Prompt, ServerTool};
use cordon_protocol::tool::{Hints, Tool};
use cordon_protocol::{Digest, Object};
use serde_json::{Value, json};

use crate::schema;

/// Of tools, and of prompts. The largest public servers have about 200.
pub const MAX_LISTED: usize = 1000;

/// Public servers have descriptions of 10,000 characters. An assistant that takes less cuts them itself.
const MAX_TEXT: usize = 32_000;

/// Icons are left out, since a client would fetch them, and `execution`, since Cordon has no tasks.
const OTHER_TOOL_FIELDS: [&str; 3] = ["title", "outputSchema", "_meta"];
const PROMPT_FIELDS: [&str; 4] = ["title", "description", "arguments", "_meta"];

/// A server's lists, as it sent them.
#[derive(Default)]
pub struct Listing {
    pub tools: Vec<Object>,
    pub prompts: Vec<Object>,
    pub instructions: Option<String>,
    pub resources: Vec<Object>,
    pub templates: Vec<Object>,
    pub capabilities: Object,
}

impl Listing {
    /// Some servers name their working folder in a description, which must not count as a change in each checkout.
    pub fn without_checkout(mut self, checkout: Option<&Path>) -> Self {
        let Some(checkout) = checkout.and_then(Path::to_str).filter(|path| path.matches('/').count() > 1)
        else {
            return self;
        };
        let described = self.tools.iter_mut().flatten().filter(|(field, _)| *field != "name");
        described.for_each(|(_, value)| replace_in(value, checkout, PROJECT));
        self
    }

    /// The digest of all that is pinned.
    pub fn digest(&self) -> Digest {
        Digest::of(serde_json::to_vec(&(&self.tools, &self.prompts, &self.instructions)).unwrap_or_default())
    }

    /// A tool that can't be offered to agents is withheld, with the reason. It takes time for a long list.
    pub fn admit(self, extension: &ExtensionName) -> Result<Offer> {
        let count = self.tools.len().max(self.prompts.len());
        ensure!(count <= MAX_LISTED, "it lists more than {MAX_LISTED} tools or prompts");
        let mut tools = Vec::new();
        let mut withheld = Vec::new();
        for (name, listed_name, sent) in named(extension, &self.tools) {
            match tool(listed_name, sent) {
                Ok(listed) => tools.push(ServerTool { name: name.into(), listed }),
                Err(why) => {
                    withheld.push(Withheld { name: text::line(name, 80), reason: text::line(&why, 300) })
                }
            }
        }
        let prompt = |(name, listed_name, sent): (&str, _, _)| Prompt {
            name: name.into(),
            listed_name,
            fields: visible_fields(sent, &PROMPT_FIELDS),
        };
        let scanned = |kind: &str, sent: &Object| {
            (format!("{kind} {}", text::line(name_of(sent).unwrap_or_default(), 80)), all_text(&json!(sent)))
        };
        let texts = (self.tools.iter().map(|sent| scanned("tool", sent)))
            .chain(self.prompts.iter().map(|sent| scanned("prompt", sent)))
            .chain(self.instructions.clone().map(|instructions| ("instructions".into(), instructions)));
        Ok(Offer {
            digest: self.digest(),
            findings: cordon_catalog::scan_descriptions(texts),
            prompts: named(extension, &self.prompts).into_iter().map(prompt).collect(),
            instructions: self.instructions.as_deref().map(visible),
            resources: self.resources,
            templates: self.templates,
            capabilities: self.capabilities,
            tools,
            withheld,
        })
    }
}

/// The reverse of [`Listing::without_checkout`].
pub fn with_checkout(mut tool: Tool, checkout: &Path) -> Tool {
    let checkout = checkout.to_string_lossy();
    tool.description = tool.description.replace(PROJECT, &checkout);
    if tool.input_schema.values().any(|value| has_text(value, PROJECT)) {
        Arc::make_mut(&mut tool.input_schema)
            .values_mut()
            .for_each(|value| replace_in(value, PROJECT, &checkout));
    }
    tool
}

fn has_text(value: &Value, part: &str) -> bool {
    match value {
        Value::String(words) => words.contains(part),
        Value::Array(items) => items.iter().any(|item| has_text(item, part)),
        Value::Object(fields) => fields.values().any(|field| has_text(field, part)),
        _ => false,
    }
}

fn replace_in(value: &mut Value, old: &str, new: &str) {
    for_each_text(value, &mut |words| {
        if words.contains(old) {
            *words = words.replace(old, new);
        }
    });
}

fn name_of(sent: &Object) -> Option<&str> {
    sent.get("name")?.as_str()
}

/// Gives each item the name that agents know it by. Of two with the very same name, the server can only mean one.
fn named<'a>(extension: &ExtensionName, items: &'a [Object]) -> Vec<(&'a str, ToolName, &'a Object)> {
    let mut seen = BTreeSet::new();
    let mut taken = BTreeSet::<ToolName>::new();
    let unique =
        items.iter().filter_map(|sent| Some((name_of(sent).filter(|name| seen.insert(*name))?, sent)));
    let name = |(name, sent)| {
        let listed_name = ToolName::fitted(extension, name, |name| taken.contains(name));
        taken.insert(listed_name.clone());
        (name, listed_name, sent)
    };
    unique.map(name).collect()
}

fn tool(name: ToolName, sent: &Object) -> Result<Tool, String> {
    let input_schema =
        sent.get("inputSchema").filter(|schema| !schema.is_null()).cloned().unwrap_or(json!({}));
    let input_schema = schema::normalise_unchecked(&input_schema);
    let input_schema = input_schema.map_err(|why| format!("its schema can't be used: {why}"))?;
    let hints: Hints = sent
        .get("annotations")
        .and_then(|hints| serde_json::from_value(hints.clone()).ok())
        .unwrap_or_default();
    let mut other = visible_fields(sent, &OTHER_TOOL_FIELDS);
    // One field of the wrong shape would have a strict client refuse the list of every extension.
    other.retain(|field, value| match field.as_str() {
        "title" => value.is_string(),
        "outputSchema" => value["type"] == "object",
        _ => value.is_object(),
    });
    Ok(Tool {
        name,
        description: visible(sent.get("description").and_then(Value::as_str).unwrap_or_default()),
        input_schema: Arc::new(input_schema),
        annotations: Hints { title: hints.title.as_deref().map(|title| text::line(title, 200)), ..hints },
        other,
    })
}

fn visible(words: &str) -> String {
    text::visible(words).chars().take(MAX_TEXT).collect()
}

fn visible_fields(sent: &Object, fields: &[&str]) -> Object {
    let kept = sent.iter().filter(|(field, value)| fields.contains(&field.as_str()) && !value.is_null());
    let mut kept: Object = kept.map(|(field, value)| (field.clone(), value.clone())).collect();
    kept.values_mut().for_each(|value| for_each_text(value, &mut |words| *words = visible(words)));
    kept
}

/// Every string in a value is read by the model, and so is every key.
fn all_text(value: &Value) -> String {
    match value {
        Value::String(words) => format!("{words}\n\n"),
        Value::Array(items) => items.iter().map(all_text).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, value)| format!("{key}\n\n{}", all_text(value))).collect()
        }
        _ => String::new(),
    }
}

pub fn for_each_text(value: &mut Value, change: &mut impl FnMut(&mut String)) {
    match value {
        Value::String(words) => change(words),
        Value::Array(items) => items.iter_mut().for_each(|item| for_each_text(item, change)),
        Value::Object(fields) => fields.values_mut().for_each(|field| for_each_text(field, change)),
        _ => {}
    }
}
