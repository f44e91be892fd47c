//! What opencode loads.

use std::path::{Path, PathBuf};

use cordon_home::files;
use serde_json::{Value, json};

use super::definition::Reader;
use super::rules::plain;
use super::{
    Approval, Approving, Content, ContentKind, Definition, Edit, Found, Inventoried, Inventory, Machine,
    Rule, Switch, Transport, members, texts,
};
use crate::json::{each, text};
use crate::opencode::Opencode;
use crate::setup::{Format, SERVER, SettingsFile, Setup, Site};

const APPROVALS: [(&str, Approval); 3] =
    [("allow", Approval::Allow), ("ask", Approval::Ask), ("deny", Approval::Deny)];

/// A file that an entry names with `{file:PATH}` holds a key, or a line or two.
const MAX_INCLUDED: u64 = 64 << 10;

fn folder(site: &Site, project: Option<&Path>) -> PathBuf {
    project.map_or_else(|| Opencode.folder(site), |project| project.join(".opencode"))
}

/// The files of a scope, each of which holds over those before it.
fn configs(site: &Site, project: Option<&Path>) -> Vec<SettingsFile> {
    let own = folder(site, project);
    let first = match project {
        Some(project) => vec![project.join("opencode.json"), project.join("opencode.jsonc")],
        None => vec![own.join("config.json")],
    };
    let paths = first.into_iter().chain(["opencode.json", "opencode.jsonc"].map(|name| own.join(name)));
    paths.map(|path| SettingsFile { path, format: Format::LooseJson }).collect()
}

/// The file in which a setting has the last word, unless git tracks it.
fn last_config(site: &Site, project: Option<&Path>, machine: &dyn Machine) -> Option<SettingsFile> {
    let configs = configs(site, project);
    let is_own = |file: &&SettingsFile| project.is_none() || !machine.is_shared(&file.path);
    let last = configs.iter().rposition(|file| file.path.exists()).unwrap_or(0);
    // It reads the first two only for what is older, or is shared with a project.
    let usable = configs[last..]
        .iter()
        .filter(|file| file.path.exists() || file.path.starts_with(folder(site, project)));
    usable.into_iter().find(is_own).cloned()
}

impl Inventoried for Opencode {
    fn inventory(&self, site: &Site, project: Option<&Path>, machine: &dyn Machine) -> Inventory {
        let mut inventory = Inventory::default();
        for file in configs(site, project) {
            let settings = machine.read(&file);
            // It never asks before it runs what a project lists, so only the user's own file shows agreement.
            let is_approved = project.is_none() || !machine.is_shared(&file.path);
            inventory.rules.extend(rules(&settings));
            for (_, agent) in members(&settings["agent"]) {
                inventory.matchers.extend(rules(agent).into_iter().map(|rule| rule.pattern));
            }
            for (name, entry) in members(&settings["mcp"]) {
                let is_listed_earlier = inventory.found.iter().any(|found| found.name == *name);
                if entry["enabled"] == false {
                    inventory.off.push(name.clone());
                    continue;
                } else if entry.get("type").is_none() && (project.is_some() || is_listed_earlier) {
                    inventory.adjusted.push(name.clone());
                    let is_off = || self.inventory(site, None, machine).off.contains(name);
                    if project.is_some() && entry["enabled"] == true && is_off() {
                        let reason = "it is off in your own settings, and this project switches it on";
                        inventory.found.push(Found::server(
                            name,
                            &file.path,
                            Err(reason.into()),
                            Switch::Never,
                        ));
                    }
                    continue;
                }
                let off = json!({ "enabled": false });
                let switch = match is_approved {
                    true => Switch::by_removal(&file, &["mcp", name], entry, off),
                    false => last_config(site, project, machine).map_or(Switch::Shared, |own| {
                        let before = machine.read(&own)["mcp"].get(name).cloned();
                        Switch::by(vec![Edit::set(&own, &["mcp", name], before.as_ref(), Some(off))])
                    }),
                };
                let definition = definition(entry, &file.path, site, is_approved, machine);
                inventory
                    .found
                    .push(Found { is_approved, ..Found::server(name, &file.path, definition, switch) });
            }
            let packages =
                each(&settings["plugin"]).map(|plugin| plugin.as_str().unwrap_or(text(&plugin[0])));
            inventory.found.extend(packages.map(|package| Found::module(package, &file.path)));
        }
        for name in ["plugin", "plugins", "tool", "tools"] {
            inventory.add_modules(&folder(site, project).join(name));
        }
        inventory
    }

    fn content(&self, site: &Site, project: Option<&Path>, machine: &dyn Machine) -> Content {
        let base = project.unwrap_or(&site.user);
        let mut content = Content::default();
        content
            .folders
            .extend([".agents/skills", ".claude/skills"].map(|path| (ContentKind::Skill, base.join(path))));
        let kinds =
            [(ContentKind::Skill, "skill"), (ContentKind::Command, "command"), (ContentKind::Agent, "agent")];
        for own in [folder(site, project), base.join(".opencode")] {
            for (kind, name) in kinds {
                content.folders.extend([name.into(), format!("{name}s")].map(|name| (kind, own.join(name))));
            }
        }
        for file in configs(site, project) {
            let settings = machine.read(&file);
            let more = texts(&settings["skills"]["paths"])
                .map(|path| base.join(files::expand_tilde(path, &site.user)));
            content.folders.extend(more.map(|folder| (ContentKind::Skill, folder)));
            // An entry without a text of its own only adjusts the file of that name, as by choosing its model.
            for (kind, key, body) in
                [(ContentKind::Command, "command", "template"), (ContentKind::Agent, "agent", "prompt")]
            {
                let whole = members(&settings[key]).filter(|(_, entry)| entry.get(body).is_some());
                content.defined.extend(whole.map(|(name, _)| (kind, name.clone(), file.path.clone())));
            }
        }
        content
    }

    fn tool_name(&self, server: &str, tool: &str) -> String {
        format!("{}_{}", plain(server), plain(tool))
    }

    fn usual_approval(&self) -> Approval {
        Approval::Allow
    }

    fn approve(&self, site: &Site, approving: &Approving, machine: &dyn Machine) -> Option<Edit> {
        let file = last_config(site, approving.project, machine)?;
        let (word, _) = APPROVALS.iter().find(|(_, approval)| *approval == approving.approval)?;
        let tool = self.tool_name(SERVER, approving.tool);
        let permission = &machine.read(&file)["permission"];
        (!permission.is_string())
            .then(|| Edit::set(&file, &["permission", &tool], permission.get(&tool), Some((*word).into())))
    }
}

/// `tools` is the older form, and `permission` holds over it.
fn rules(settings: &Value) -> Vec<Rule> {
    let switch = |is_on: &Value| if *is_on == false { Approval::Deny } else { Approval::Allow };
    let mut rules: Vec<_> =
        members(&settings["tools"]).map(|(tools, is_on)| Rule::new(tools, switch(is_on), 0)).collect();
    let permission = &settings["permission"];
    for (tools, said) in
        members(permission).map(|(tools, said)| (tools.as_str(), said)).chain([("*", permission)])
    {
        // An MCP tool's call has no pattern of its own, so only `*` matches it.
        let word = if said.is_object() && tools != "*" { &said["*"] } else { said };
        let approval = APPROVALS.iter().find(|(known, _)| word == known);
        rules.extend(approval.map(|(_, approval)| Rule::new(tools, *approval, 1)));
    }
    rules
}

fn definition(
    entry: &Value,
    file: &Path,
    site: &Site,
    is_approved: bool,
    machine: &dyn Machine,
) -> Result<Definition, String> {
    let include = |reader: &mut Reader, path: &str| {
        if !is_approved {
            return Err(format!("it came with the project, and would be given the file {path}"));
        }
        let bytes = files::read_bounded(
            &file.with_file_name("").join(files::expand_tilde(path, &site.user)),
            MAX_INCLUDED,
        );
        let text = bytes.map_err(Into::into).and_then(|bytes| files::decode_text(&bytes));
        let text = text.map_err(|error| format!("it needs the file {path}, which can't be read: {error}"))?;
        Ok(reader.note("KEY_FROM_FILE", text.trim().into()))
    };
    let expand = |reader: &mut Reader, text: &str| {
        let text = reader.replace(text, "{env:", Reader::variable)?;
        reader.replace(&text, "{file:", include)
    };
    let mut reader = Reader::new(machine, &expand);
    let transport = if entry.get("command").is_some() {
        let mut arguments = reader.list(entry, "command")?.into_iter();
        Transport::Stdio {
            command: arguments.next().ok_or("its `command` is empty")?,
            arguments: arguments.collect(),
            variables: reader.table(entry, "environment")?,
            folder: reader.folder(entry)?,
        }
    } else {
        reader.remote(entry, "headers")?
    };
    Ok(reader.finish(transport, true))
}
