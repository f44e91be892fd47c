//! The copies of a plugin that assistants load: one of the whole, and one of each skill.

use std::sync::LazyLock;

use cordon_config::front_matter::Markdown;
use cordon_policy::text;
use cordon_protocol::plugin::{Member, MemberKind, Plugin};
use cordon_protocol::{Digest, Object};
use regex::{Captures, Regex};
use serde_json::{Value, json};

use super::blocks::{self, Runner};
use crate::discover::{is_within, join, parent_of};
use crate::render::{self, Launcher, Rendered, Scripts, make_inert};
use crate::scan;
use crate::skill_file::SKILL_FILE;
use crate::tree::{File, Tree, extension_of};

/// The folder in the whole copy that has `commands` and `agents`, in the form that Cordon's library reads.
pub const LIBRARY: &str = ".cordon";

const COMMAND_FIELDS: [&str; 5] =
    ["description", "argument-hint", "model", "disable-model-invocation", "user-invocable"];
const AGENT_FIELDS: [&str; 5] = ["description", "model", "tools", "disallowedTools", "color"];

/// With these a command or an agent would run something, or do more than its caller may.
const ACTING_FIELDS: [&str; 8] = [
    "allowed-tools",
    "hooks",
    "mcpServers",
    "permissionMode",
    "permission",
    "permissions",
    "providers",
    "memory",
];

static PATH_UPWARD: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(^|[\s("'`<])((?:\./)?(?:\.\./)+[\w./-]*\w)"#).expect("it is valid"));

pub struct Copies<'a> {
    pub extension: &'a str,
    pub plugin: &'a Plugin,
    pub files: &'a Tree,
    /// Where the whole copy is.
    pub root: &'a str,
    pub launcher: &'a Launcher,
    /// Whether its container may be used without a prompt.
    pub is_pre_approved: bool,
}

impl Copies<'_> {
    pub fn whole(&self) -> Rendered {
        let translated =
            self.files.iter().map(|(path, file)| (path.clone(), self.translated(path, file, None)));
        let mut rendered = render::render_for(self.extension, &translated.collect(), Some(&self.scripts("")));
        // Each member's notes come with its own copy.
        rendered.notes.clear();
        for member in self.plugin.members.iter().filter(|member| member.kind != MemberKind::Skill) {
            let text = self.document(member, &mut rendered.notes);
            let path = format!("{LIBRARY}/{}/{}.md", member.kind.plural(), member.name);
            rendered.files.insert(path, File::plain(text));
        }
        rendered
    }

    /// `overrides` are the user's own files for this skill.
    pub fn skill(&self, member: &Member, overrides: Tree) -> Rendered {
        let mut files = Tree::new();
        for (path, file) in self.files.iter().filter(|(path, _)| is_within(path, &member.path)) {
            let own_path = path[member.path.len()..].trim_start_matches('/');
            let own_path = if own_path.eq_ignore_ascii_case(SKILL_FILE) { SKILL_FILE } else { own_path };
            files.insert(own_path.into(), self.translated(path, file, Some(&member.path)));
        }
        files.extend(overrides);
        let mut rendered = render::render_for(&member.name, &files, Some(&self.scripts(&member.path)));
        rendered
            .notes
            .iter_mut()
            .for_each(|note| *note = format!("{}/{note}", member.path).trim_start_matches('/').into());
        rendered
    }

    fn scripts<'s>(&'s self, folder: &'s str) -> Scripts<'s> {
        Scripts { launcher: self.launcher, extension: self.extension, folder, loaded: Some(self) }
    }

    /// A skill's copy stands apart from the plugin, so each path that leads out of its `folder` is made whole.
    fn translated(&self, path: &str, file: &File, folder: Option<&str>) -> File {
        let Some(text) = file.text().filter(|_| extension_of(path) == "md") else { return file.clone() };
        let made_whole = |found: &Captures| {
            let is_outside = |target: &String| {
                folder.is_some_and(|folder| !is_within(target, folder))
                    && self.files.keys().any(|file| is_within(file, target))
            };
            match join(parent_of(path), &found[2]).filter(is_outside) {
                Some(target) => format!("{}{}/{target}", &found[1], self.root),
                None => found[0].to_owned(),
            }
        };
        File::plain(self.plugin.translate(&PATH_UPWARD.replace_all(&text, made_whole)))
    }

    /// A command or an agent, with only the fields that describe or limit it.
    fn document(&self, member: &Member, notes: &mut Vec<String>) -> String {
        let file = self.translated(&member.path, &self.files[&member.path], Some("/"));
        let text = scan::document_without_hidden(&member.path, &file, notes);
        let written = Markdown::parse(&text).unwrap_or_else(|_| Markdown::salvage(&text));
        let is_agent = member.kind == MemberKind::Agent;
        let mut fields = Object::new();
        for (key, value) in written.fields {
            let is_kept = if is_agent {
                AGENT_FIELDS.contains(&key.as_str())
            } else {
                COMMAND_FIELDS.contains(&key.as_str())
            };
            match value {
                _ if ACTING_FIELDS.contains(&key.as_str()) => {
                    notes.push(format!("{}: `{key}` was left out", member.path))
                }
                _ if key == "hide-from-slash-command-tool" && !is_agent => {
                    drop(fields.insert("disable-model-invocation".into(), value))
                }
                _ if !is_kept => {}
                _ if key == "tools" || key == "disallowedTools" => {
                    drop(fields.insert(key, self.with_whole_servers(value)))
                }
                Value::String(words) => drop(fields.insert(key, make_inert(&words).0.into())),
                value => drop(fields.insert(key, value)),
            }
        }
        let first_line = written
            .body
            .lines()
            .map(|line| line.trim_start_matches('#').trim())
            .find(|line| !line.is_empty());
        fields.entry("description").or_insert(make_inert(first_line.unwrap_or_default()).0.into());
        let body = match is_agent {
            true => make_inert(&self.with_root(&written.body)).0,
            false => {
                let (body, allowed) = render::Loaded::load(self, &written.body);
                fields.extend(
                    allowed.map(|rule| ("providers".into(), json!({ "claude": { "allowed-tools": rule } }))),
                );
                body
            }
        };
        Markdown { fields, body }
            .render("Generated by Cordon. To change it, put your own of this name in customizations/.")
    }

    /// In a list of tools, a server's name or a wildcard stands for all of its tools.
    fn with_whole_servers(&self, tools: Value) -> Value {
        let listed: Vec<String> = match tools {
            Value::String(tools) if tools.contains("mcp__") => {
                tools.split(',').map(|tool| tool.trim().into()).collect()
            }
            Value::Array(tools) => tools.iter().filter_map(|tool| Some(tool.as_str()?.into())).collect(),
            other => return other,
        };
        let renames = self.plugin.renames();
        let expand = |tool: String| {
            let start =
                if tool.ends_with('*') { tool.trim_end_matches('*').into() } else { format!("{tool}__") };
            let meant =
                renames.iter().filter(|(native, _)| tool.starts_with("mcp__") && native.starts_with(&start));
            let meant: Vec<String> = meant.map(|(_, name)| name.clone()).collect();
            if meant.is_empty() { vec![tool] } else { meant }
        };
        listed.into_iter().flat_map(expand).collect()
    }

    fn with_root(&self, text: &str) -> String {
        text.replace("${CLAUDE_PLUGIN_ROOT}", self.root).replace("${PLUGIN_ROOT}", self.root)
    }
}

impl render::Loaded for Copies<'_> {
    fn load(&self, body: &str) -> (String, Option<String>) {
        let body = self.with_root(body);
        let words = self
            .launcher
            .words("exec", self.extension)
            .into_iter()
            .chain(["--", "bash", "-s"].map(Into::into));
        let command = words.map(|word| text::shell_word(&word).into_owned()).collect::<Vec<_>>().join(" ");
        // These would end the block, or the rule that allows it.
        let is_automatic = self.is_pre_approved && !command.contains(['`', '$', '(', ')', ',']);
        let end = format!("END_{}", Digest::of(format!("{}{}", self.plugin.tree, self.root)).short());
        let allowed = (is_automatic && blocks::has_any(&body)).then(|| format!("Bash({command}:*)"));
        (blocks::confine(&body, &Runner { command, end, is_automatic }), allowed)
    }
}
