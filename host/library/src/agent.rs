//! An agent's file. Its tools may be limited in any assistant's notation, and all of it applies to each.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use cordon_assistants::content::Agent;
use cordon_config::front_matter::Markdown;
use cordon_policy::text;
use serde_json::Value;

use crate::fields::{self, Fields};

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
            name: fields.text("name")?.map_or(name.into(), |given| crate::files::name_of(&given)),
            description: fields.description(&markdown.body, warnings)?,
            model: fields.model()?,
            tools: None,
            denied: Vec::new(),
            asked: Vec::new(),
            mode: fields.text("mode")?,
            hidden: fields.flag("hidden")?.unwrap_or(false),
            extra: fields.extra(&FIELDS),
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

/// What is said of one tool.
#[derive(Clone, Copy, PartialEq)]
enum Level {
    Allow,
    Ask,
    Deny,
    /// Only some of its uses are meant.
    Pattern,
}

fn limit_tools(agent: &mut Agent, fields: &Fields, warnings: &mut Vec<String>) -> Result<()> {
    let tools = fields.get("tools");
    let permissions = fields.get("permissions");
    ensure!(
        permissions.is_null() || permissions.is_object(),
        "`permissions` must hold `allow`, `ask` or `deny`"
    );
    let mut said = [
        if tools.is_object() { switched(tools)? } else { listed(tools, "tools", Level::Allow)? },
        listed(fields.get("disallowed-tools"), "disallowed-tools", Level::Deny)?,
        listed(&permissions["allow"], "permissions.allow", Level::Allow)?,
        listed(&permissions["ask"], "permissions.ask", Level::Ask)?,
        listed(&permissions["deny"], "permissions.deny", Level::Deny)?,
        switched(fields.get("permission"))?,
    ]
    .concat();
    let has_list = !tools.is_null() && !tools.is_object() || !permissions["allow"].is_null();
    let is_closed = has_list || said.contains(&("*".into(), Level::Deny));
    said.retain(|(tool, _)| tool != "*");
    let at = |levels: &[Level]| {
        let mut tools = Vec::new();
        for (tool, _) in said.iter().filter(|(_, level)| levels.contains(level)) {
            tools.extend((!tools.contains(tool)).then(|| tool.clone()));
        }
        tools
    };
    for tool in at(&[Level::Pattern]) {
        warnings.push(format!(
            "a pattern for {tool} can't be passed on, so the agent is denied {tool}; list {tool} without a pattern"
        ));
    }
    (agent.denied, agent.asked) = (at(&[Level::Deny, Level::Pattern]), at(&[Level::Ask]));
    agent.tools = is_closed.then(|| at(&[Level::Allow, Level::Ask]));
    Ok(())
}

fn listed(value: &Value, key: &str, level: Level) -> Result<Vec<(String, Level)>> {
    let tools = fields::texts(value, key)?.into_iter().flat_map(|entry| split(&entry));
    Ok(tools.map(|(tool, is_whole)| (tool, if is_whole { level } else { Level::Pattern })).collect())
}

/// A map from tools to their levels, in which `edit` stands for writing too.
fn switched(value: &Value) -> Result<Vec<(String, Level)>> {
    ensure!(
        value.is_null() || value.is_object(),
        "`permission` must hold tools' names, each with allow, ask or deny"
    );
    let mut said = Vec::new();
    for (key, switch) in value.as_object().into_iter().flatten() {
        let level = match switch {
            _ if *switch == "allow" || *switch == true => Level::Allow,
            _ if *switch == "deny" || *switch == false => Level::Deny,
            _ if *switch == "ask" => Level::Ask,
            Value::Object(_) => Level::Pattern,
            _ => bail!("`{}` must be allow, ask or deny", text::line(key, 60)),
        };
        said.push((spelled(key), level));
        said.extend((key == "edit").then(|| ("Write".into(), level)));
    }
    Ok(said)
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
            ("permissions:\n  allow: ['Read(*)', 'Bash(git log, x)']", Some("Read"), "Bash", ""),
            ("permissions:\n  deny: ['Bash(rm *)', Edit]", None, "Bash Edit", ""),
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
