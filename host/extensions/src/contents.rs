//! What a component was found to offer at install. It is stored, so listing tools runs no guest.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use cordon_policy::{ExtensionName, ToolName, text};
use cordon_protocol::extension::Withheld;
use cordon_protocol::hook::Subscription;
use cordon_protocol::manifest::Manifest;
use cordon_protocol::skill::Skill;
use cordon_protocol::tool::{Hints, Tool};
use cordon_sandbox::{Entry, Offer, OfferedTool};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::schema;

const MAX_TOOLS: usize = 256;
const MAX_SUBSCRIPTIONS: usize = 32;

/// One assistant cuts a description at about this length.
const MAX_DESCRIPTION: usize = 4000;

#[derive(Debug, Serialize, Deserialize)]
pub struct Contents {
    pub manifest: Option<Manifest>,
    pub tools: Vec<StoredTool>,
    pub withheld: Vec<Withheld>,
    pub subscriptions: Vec<Subscription>,
    /// The built-in whose place the owner agreed that it takes.
    #[serde(default)]
    pub replaces: Option<ExtensionName>,
    pub skill: Option<Skill>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StoredTool {
    pub listed: Tool,
    /// As the guest gave it.
    pub schema: Box<RawValue>,
    pub entry: Entry,
}

impl Contents {
    pub fn new(
        name: &ExtensionName,
        manifest: Option<Manifest>,
        offer: Offer,
        skill: Option<Skill>,
    ) -> Result<Self> {
        if offer.tools.len() + offer.withheld.len() > MAX_TOOLS {
            bail!("it offers more than {MAX_TOOLS} tools");
        }
        let (mut tools, mut withheld, mut names) = (Vec::new(), offer.withheld, HashSet::new());
        let mut large_patterns = schema::LARGE_PATTERNS;
        for offered in offer.tools {
            match admit(name, &offered, &mut large_patterns) {
                Ok(tool) if !names.insert(tool.listed.name.clone()) => {
                    bail!("two of its tools would both be named `{}`", tool.listed.name)
                }
                Ok(tool) => tools.push(tool),
                Err(reason) => withheld.push(Withheld { name: offered.name, reason }),
            }
        }
        for Withheld { name, reason } in &mut withheld {
            (*name, *reason) = (text::line(name, 80), text::line(reason, 300));
        }
        if offer.subscriptions.len() > MAX_SUBSCRIPTIONS {
            bail!("it has more than {MAX_SUBSCRIPTIONS} subscriptions");
        }
        let subscriptions = offer.subscriptions.into_iter().map(subscription).collect::<Result<Vec<_>>>()?;
        if tools.is_empty() && subscriptions.is_empty() && skill.is_none() {
            let reasons: String =
                withheld.iter().map(|tool| format!("\n  {}: {}", tool.name, tool.reason)).collect();
            bail!("it exports no function that can be a tool{reasons}");
        }
        Ok(Self { manifest, tools, withheld, subscriptions, replaces: None, skill })
    }

    pub fn stored(&self) -> Result<String> {
        Ok(serde_json::to_string(self)?)
    }
}

fn subscription((event, matcher): (String, Option<String>)) -> Result<Subscription> {
    let faulty = || format!("its subscription to `{}`", text::line(&event, 80));
    matcher.as_deref().map(crate::dispatch::compile_matcher).transpose().with_context(faulty)?;
    Ok(Subscription { event: event.parse().with_context(faulty)?, matcher })
}

fn admit(
    extension: &ExtensionName,
    tool: &OfferedTool,
    large_patterns: &mut usize,
) -> Result<StoredTool, String> {
    let listed = Tool {
        name: ToolName::of(extension, &tool.name).map_err(|invalid| invalid.0)?,
        description: text::visible(&tool.description).trim().chars().take(MAX_DESCRIPTION).collect(),
        input_schema: Arc::new(
            schema::normalise(&tool.schema, large_patterns)
                .map_err(|why| format!("its schema can't be used: {why}"))?,
        ),
        annotations: Hints {
            title: tool.hints.title.as_deref().map(|title| text::line(title, 80)),
            ..tool.hints
        },
    };
    let schema = serde_json::value::to_raw_value(&tool.schema).map_err(|error| error.to_string())?;
    Ok(StoredTool { listed, schema, entry: tool.entry.clone() })
}
