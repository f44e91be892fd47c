//! A plugin as a part of a package: one tree of files, and the skills, commands, agents and servers in it.

use std::collections::BTreeMap;

use cordon_policy::ExtensionName;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Digest;
use crate::server::{self, RunsIn, Server};

/// The name under which assistants know Cordon's MCP server, as their tools' names have it.
const TOOL_START: &str = "mcp__cordon__";

/// Holds the conversation's id, by which a plugin's command tells its hooks which conversation it was run in.
pub const SESSION_VARIABLE: &str = "CLAUDE_CODE_SESSION_ID";

/// What `${CLAUDE_PLUGIN_DATA}` names: the plugin's private home.
pub const DATA: &str = "/cordon/home";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Plugin {
    /// The name by which its own texts know it. Its extension may have another.
    pub own_name: String,
    /// The digest of its files.
    pub tree: Digest,
    pub scripts: Vec<String>,
    pub members: Vec<Member>,
    /// By their names in the plugin.
    pub servers: BTreeMap<String, PluginServer>,
    /// What it has that can't be confined or can't be used, each with the reason.
    pub left_out: Vec<String>,
}

/// One of a plugin's skills, commands or agents.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PluginMember")]
pub struct Member {
    pub kind: MemberKind,
    /// The name that assistants know. It starts with the plugin's if the plain one was taken.
    pub name: String,
    /// What follows `PLUGIN:` in the plugin's own texts.
    pub own_name: String,
    /// A skill's folder in the plugin, or else the file.
    pub path: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "PluginMemberKind")]
pub enum MemberKind {
    Skill,
    Command,
    Agent,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct PluginServer {
    /// Its tools' names start with this.
    pub label: ExtensionName,
    /// Where it comes from, with its version.
    pub source: String,
    pub server: Server,
}

/// A plugin as `inspect` and `plugin list` show it.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PluginInfo")]
pub struct Info {
    pub tree: Digest,
    pub scripts: Vec<String>,
    pub members: Vec<Member>,
    pub servers: BTreeMap<String, ServerInfo>,
    pub left_out: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "PluginServerInfo")]
pub struct ServerInfo {
    pub source: String,
    pub runs_in: RunsIn,
    #[serde(flatten)]
    pub info: server::Info,
}

impl MemberKind {
    pub fn plural(self) -> &'static str {
        match self {
            Self::Skill => "skills",
            Self::Command => "commands",
            Self::Agent => "agents",
        }
    }

    /// Some assistants keep commands and skills in one folder.
    pub fn shares_names_with(self, other: Self) -> bool {
        (self == Self::Agent) == (other == Self::Agent)
    }
}

impl Plugin {
    pub fn members_of(&self, kind: MemberKind) -> impl Iterator<Item = &Member> {
        self.members.iter().filter(move |member| member.kind == kind)
    }

    /// Each name that Claude Code would give a member or a tool of the plugin's, with the one that it has in Cordon.
    pub fn renames(&self) -> Vec<(String, String)> {
        let plugin = &self.own_name;
        let mut renames: Vec<_> = (self.members.iter())
            .map(|member| (format!("{plugin}:{}", member.own_name), member.name.clone()))
            .collect();
        for (key, PluginServer { server, .. }) in &self.servers {
            for tool in server.newest().into_iter().flat_map(|offer| &offer.tools) {
                // Authors often write the name that the server has outside a plugin.
                let natives = [self.native_start(key), format!("mcp__{key}__")];
                renames.extend(
                    natives.map(|start| (start + &tool.name, format!("{TOOL_START}{}", tool.listed.name))),
                );
            }
        }
        renames
    }

    /// How the names of a server's tools start in Claude Code.
    pub fn native_start(&self, server: &str) -> String {
        let name = format!("plugin_{}_{server}", self.own_name);
        format!("mcp__{}__", name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_"))
    }

    /// Gives a text of the plugin's with the names that its members and tools have in Cordon.
    pub fn translate(&self, text: &str) -> String {
        let mut renames = self.renames();
        renames.sort_by_key(|(native, _)| std::cmp::Reverse(native.len()));
        renames.iter().fold(text.into(), |text, (native, name)| replace_word(&text, native, name))
    }
}

fn replace_word(text: &str, word: &str, replacement: &str) -> String {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_';
    let mut replaced = String::new();
    let mut copied = 0;
    for (start, _) in text.match_indices(word) {
        let end = start + word.len();
        if !text[..start].ends_with(is_in_word) && !text[end..].starts_with(is_in_word) {
            replaced += &text[copied..start];
            replaced += replacement;
            copied = end;
        }
    }
    replaced + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_names_are_translated() {
        let member = |own_name: &str, name: &str| Member {
            kind: MemberKind::Command,
            name: name.into(),
            own_name: own_name.into(),
            path: String::new(),
        };
        let plugin = Plugin {
            own_name: "kit".into(),
            tree: Digest::of(""),
            scripts: Vec::new(),
            members: vec![member("plan", "kit-plan"), member("plan:deep", "plan-deep")],
            servers: BTreeMap::new(),
            left_out: Vec::new(),
        };
        let text = "/kit:plan, `kit:plan:deep`, kit:planner and toolkit:plan";
        assert_eq!(plugin.translate(text), "/kit-plan, `plan-deep`, kit:planner and toolkit:plan");
    }
}
