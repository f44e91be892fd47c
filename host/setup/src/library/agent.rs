//! An agent's file. Its tools may be limited in any assistant's notation, and all of it applies to each.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use cordon_assistants::content::Agent;
use cordon_config::front_matter::Markdown;
use cordon_policy::text;
use serde_json::Value;

use super::fields::{self, Fields};

/// `capability` and `color` only label an agent.
#[rustfmt::skip]
const FIELDS: [&str; 11] = [
    "name", "description", "model", "mode", "hidden", "tools", "disallowed-tools", "permissions", "permission",
    "capability", "color",
];

const TOOLS: [&str; 9] = ["Read", "Grep", "Glob", "Bash", "Edit", "Write", "WebFetch", "WebSearch", "Task"];

pub(super) fn parse(
    name: &str,
    markdown: Markdown,
    warnings: &mut Vec<String>,
) -> Result<BTreeMap<&'static str, Agent>> {
    ensure!(!markdown.body.trim().is_empty(), "it has no instructions below its front matter");
    let mut by_assistant = BTreeMap::new();
    for (assistant, fields) in Fields::by_assistant(&markdown.fields, &FIELDS, warnings)? {
        let mut agent = Agent {
            name: fields.text("name")?.map_or(name.into(), |given| super::name_of(&given)),
            description: fields.description(&markdown.body, warnings)?,
            model: fields.model()?,
            tools: None,
            denied: Vec::new(),
            asked: Vec::new(),
            mode: fields.text("mode")?,
            hidden: fields.flag("hidden")?.unwrap_or(false),
            body: markdown.body.clone(),
        };
        super::check_name(&agent.name)?;
        let is_mode = |mode: &str| ["subagent", "primary", "all"].contains(&mode);
        ensure!(agent.mode.as_deref().is_none_or(is_mode), "`mode` must be subagent, primary or all");
        limit_tools(&mut agent, &fields, warnings)?;
        by_assistant.insert(assistant, agent);
    }
    Ok(by_assistant)
}

fn limit_tools(agent: &mut Agent, fields: &Fields, warnings: &mut Vec<String>) -> Result<()> {
    let permissions = fields.get("permissions");
    ensure!(
        permissions.is_null() || permissions.is_object(),
        "`permissions` must hold `allow`, `ask` or `deny`"
    );
    let mut narrowed = Vec::new();
    let mut listed = |value: &Value, key: &str| -> Result<Vec<String>> {
        let entries = fields::texts(value, key)?;
        let (whole, parts): (Vec<_>, Vec<_>) =
            entries.iter().flat_map(|entry| split(entry)).partition(|(_, is_whole)| *is_whole);
        let parts = parts.into_iter().map(|(tool, _)| tool);
        let mut tools: Vec<String> = whole.into_iter().map(|(tool, _)| tool).collect();
        narrowed.extend(parts.clone());
        tools.extend(parts.filter(|_| !key.contains("deny") && !key.contains("disallowed")));
        Ok(tools)
    };
    let mut switches = Vec::new();
    for (key, value) in [("tools", fields.get("tools")), ("permissions.allow", &permissions["allow"])] {
        match value {
            Value::Null => {}
            Value::Object(map) if key == "tools" => switches.extend(map),
            _ => agent.tools.get_or_insert_default().extend(listed(value, key)?),
        }
    }
    agent.denied = listed(fields.get("disallowed-tools"), "disallowed-tools")?;
    agent.denied.extend(listed(&permissions["deny"], "permissions.deny")?);
    agent.asked = listed(&permissions["ask"], "permissions.ask")?;
    agent.tools.iter_mut().for_each(|tools| tools.extend(agent.asked.clone()));
    match fields.get("permission") {
        Value::Null => {}
        Value::Object(map) => switches.extend(map),
        _ => bail!("`permission` must hold tools' names, each with allow, ask or deny"),
    }
    let (mut only, mut denies_the_rest) = (Vec::new(), false);
    for (key, switch) in switches {
        let tools = if key == "edit" { vec!["Edit".into(), "Write".into()] } else { vec![spelled(key)] };
        match (key.as_str(), switch.as_str().or(switch.as_bool().map(|on| if on { "allow" } else { "deny" })))
        {
            ("*", level) => denies_the_rest = level == Some("deny"),
            (_, Some("deny")) => agent.denied.extend(tools),
            (_, Some("allow")) => only.extend(tools),
            (_, Some("ask")) => {
                agent.asked.extend(tools.clone());
                only.extend(tools);
            }
            (_, None) if switch.is_object() => {
                narrowed.extend(tools.clone());
                only.extend(tools);
            }
            _ => bail!("`{}` must be allow, ask or deny", text::line(key, 60)),
        }
    }
    if denies_the_rest {
        agent.tools.get_or_insert(only);
    }
    for tool in narrowed {
        warnings.push(format!(
            "a pattern for {tool} can't be passed on: an agent has a tool whole, or not at all"
        ));
        agent.asked.push(tool);
    }
    for tools in agent.tools.iter_mut().chain([&mut agent.denied, &mut agent.asked]) {
        let mut seen = Vec::new();
        tools.retain(|tool| {
            !seen.contains(tool) && {
                seen.push(tool.clone());
                true
            }
        });
    }
    Ok(())
}

/// The tools in a text such as `Read(*), Bash(git log, git diff)`, and whether each is meant whole.
fn split(entry: &str) -> Vec<(String, bool)> {
    let mut depth = 0_u32;
    let pieces = entry.split(|c: char| {
        depth = match c {
            '(' => depth + 1,
            ')' => depth.saturating_sub(1),
            _ => depth,
        };
        depth == 0 && (c == ',' || c == ' ')
    });
    let tool = |piece: &str| match piece.split_once('(') {
        Some((name, pattern)) => (spelled(name), ["*)", "**)", "domain:*)"].contains(&pattern)),
        None => (spelled(piece), true),
    };
    pieces.filter(|piece| !piece.is_empty()).map(tool).collect()
}

fn spelled(name: &str) -> String {
    TOOLS.into_iter().find(|known| known.eq_ignore_ascii_case(name)).unwrap_or(name).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tools_are_limited_in_any_notation() {
        for (front, tools, denied, asked) in [
            ("", None, "", ""),
            ("tools: []", Some(""), "", ""),
            ("tools: Bash, read\ndisallowedTools: Write", Some("Bash Read"), "Write", ""),
            ("permissions:\n  allow: ['Read(*)', 'Bash(git log, x)']", Some("Read Bash"), "", "Bash"),
            ("permissions:\n  deny: ['Bash(rm *)', Edit]", None, "Edit", "Bash"),
            ("permission:\n  edit: deny\n  bash: ask\n  read: allow", None, "Edit Write", "Bash"),
            ("permission:\n  '*': deny\n  read: allow", Some("Read"), "", ""),
            ("tools:\n  write: false\n  bash: true", None, "Write", ""),
        ] {
            let markdown = Markdown::parse(&format!("---\n{front}\n---\nBody")).unwrap();
            let agent = parse("a", markdown, &mut Vec::new()).unwrap().into_values().next().unwrap();
            let found =
                (agent.tools.map(|tools| tools.join(" ")), agent.denied.join(" "), agent.asked.join(" "));
            assert_eq!(found, (tools.map(Into::into), denied.into(), asked.into()), "{front}");
        }
    }
}
