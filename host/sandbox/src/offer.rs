//! What a component offers, before names and schemas are checked.

use cordon_protocol::package::{ToolExport, Withheld};
use cordon_protocol::tool::Hints;
use serde_json::Value;

use crate::bindings::tools;

#[derive(Debug, Default)]
pub struct Offer {
    pub tools: Vec<OfferedTool>,
    pub withheld: Vec<Withheld>,
    /// Each an event and a matcher.
    pub subscriptions: Vec<(String, Option<String>)>,
}

/// Its text is the guest's own, and not yet safe to show.
#[derive(Debug)]
pub struct OfferedTool {
    pub name: String,
    pub description: String,
    pub schema: Value,
    pub hints: Hints,
    pub export: ToolExport,
}

impl Offer {
    pub(crate) fn add_listed(&mut self, listed: Vec<tools::Tool>) {
        for tools::Tool { name, description, input_schema, hints } in listed {
            let hints = if hints.trim().is_empty() { "{}" } else { &hints };
            let reason = match (serde_json::from_str(&input_schema), serde_json::from_str(hints)) {
                (Ok(schema), Ok(hints)) => {
                    self.tools.push(OfferedTool {
                        export: ToolExport::Listed(name.clone()),
                        name,
                        description,
                        schema,
                        hints,
                    });
                    continue;
                }
                (Err(error), _) => format!("its schema is not JSON: {error}"),
                (_, Err(error)) => format!("its hints can't be read: {error}"),
            };
            self.withheld.push(Withheld { name, reason });
        }
    }
}
