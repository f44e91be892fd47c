//! Checks the names, schemas and subscriptions that a stranger's component offers.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use cordon_policy::{ExtensionName, ToolName, text};
use cordon_protocol::hook::Subscription;
use cordon_protocol::package::{Component, ComponentTool, RawSchema, Withheld};
use cordon_protocol::tool::{Hints, Tool};
use cordon_sandbox::{Offer, OfferedTool};

use crate::{matcher, schema};

const MAX_TOOLS: usize = 256;
const MAX_SUBSCRIPTIONS: usize = 32;

/// One assistant cuts a description at about this length.
const MAX_DESCRIPTION: usize = 4000;

/// A tool that can't be offered to agents is withheld, with the reason.
pub fn component(name: &ExtensionName, offer: Offer) -> Result<Component> {
    if offer.tools.len() + offer.withheld.len() > MAX_TOOLS {
        bail!("it offers more than {MAX_TOOLS} tools");
    }
    let mut tools = Vec::new();
    let mut withheld = offer.withheld;
    let mut names = HashSet::new();
    let mut large_patterns = schema::LARGE_PATTERNS;
    for offered in offer.tools {
        match tool(name, &offered, &mut large_patterns) {
            Ok(tool) if !names.insert(tool.listed.name.clone()) => {
                bail!("two of its tools would both be named `{}`", tool.listed.name)
            }
            Ok(tool) => tools.push(tool),
            Err(reason) => withheld.push(Withheld { name: offered.name, reason }),
        }
    }
    for Withheld { name, reason } in &mut withheld {
        *name = text::line(name, 80);
        *reason = text::line(reason, 300);
    }
    if offer.subscriptions.len() > MAX_SUBSCRIPTIONS {
        bail!("it has more than {MAX_SUBSCRIPTIONS} subscriptions");
    }
    let subscriptions = offer.subscriptions.into_iter().map(subscription).collect::<Result<Vec<_>>>()?;
    Ok(Component { tools, withheld, subscriptions })
}

fn subscription((event, matcher): (String, Option<String>)) -> Result<Subscription> {
    let faulty = || format!("its subscription to `{}`", text::line(&event, 80));
    matcher.as_deref().map(matcher::compile).transpose().with_context(faulty)?;
    Ok(Subscription { event: event.parse().with_context(faulty)?, matcher })
}

fn tool(
    extension: &ExtensionName,
    tool: &OfferedTool,
    large_patterns: &mut usize,
) -> Result<ComponentTool, String> {
    let name = ToolName::of(extension, &tool.name).map_err(|invalid| invalid.0)?;
    let description = text::visible(&tool.description).trim().chars().take(MAX_DESCRIPTION).collect();
    let normalised = schema::normalise(&tool.schema, large_patterns);
    let input_schema = Arc::new(normalised.map_err(|why| format!("its schema can't be used: {why}"))?);
    let title = tool.hints.title.as_deref().map(|title| text::line(title, 80));
    let listed = Tool {
        name,
        description,
        input_schema,
        annotations: Hints { title, ..tool.hints },
        other: Default::default(),
    };
    let schema = serde_json::value::to_raw_value(&tool.schema).map_err(|error| error.to_string())?;
    Ok(ComponentTool { listed, schema: RawSchema(schema), export: tool.export.clone() })
}
