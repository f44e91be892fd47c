//! What Pi loads.

use std::path::{Path, PathBuf};

use cordon_home::files;
use serde_json::{Value, json};

use super::definition::Reader;
use super::{
    Approval, Content, ContentKind, Definition, Found, Inventoried, Inventory, Machine, Rule, Switch,
    Transport, members, texts,
};
use crate::json::{each, text};
use crate::pi::Pi;
use crate::setup::{Format, SettingsFile, Setup, Site};

fn folder(site: &Site, project: Option<&Path>) -> PathBuf {
    project.map_or_else(|| Pi.folder(site), |project| project.join(".pi"))
}

fn file(site: &Site, project: Option<&Path>, name: &str) -> SettingsFile {
    SettingsFile { path: folder(site, project).join(name), format: Format::Json }
}

/// The decision for the nearest folder holds.
fn is_trusted(site: &Site, project: &Path, machine: &dyn Machine) -> bool {
    let decisions = machine.read(&file(site, None, "trust.json"));
    let nearest = project.ancestors().find_map(|folder| decisions[&*folder.to_string_lossy()].as_bool());
    nearest.unwrap_or_else(|| {
        machine.read(&file(site, None, "settings.json"))["defaultProjectTrust"] == "always"
    })
}

impl Inventoried for Pi {
    fn projects(&self, site: &Site, machine: &dyn Machine) -> Vec<PathBuf> {
        let decisions = machine.read(&file(site, None, "trust.json"));
        members(&decisions)
            .filter(|(_, is_trusted)| **is_trusted == true)
            .map(|(path, _)| path.into())
            .collect()
    }

    fn inventory(&self, site: &Site, project: Option<&Path>, machine: &dyn Machine) -> Inventory {
        let mut inventory = Inventory::default();
        let list = file(site, project, "mcp.json");
        for (name, entry) in members(&machine.read(&list)["mcpServers"]) {
            inventory.rules.extend(rules(name, entry));
            if entry["enabled"] == false {
                inventory.off.push(name.clone());
            } else if project.is_some() && ["command", "url"].iter().all(|key| entry.get(key).is_none()) {
                inventory.adjusted.push(name.clone());
            } else {
                let stub = json!({ "command": "false", "enabled": false });
                let switch = match project.is_some() && machine.is_shared(&list.path) {
                    true => Switch::Shared,
                    false => Switch::by_removal(&list, &["mcpServers", name], entry, stub),
                };
                let found = Found::server(name, &list.path, definition(entry, site, machine), switch);
                let is_approved = project.is_none_or(|project| is_trusted(site, project, machine));
                inventory.found.push(Found { is_approved, ..found });
            }
        }
        let settings_file = file(site, project, "settings.json");
        let settings = machine.read(&settings_file);
        let packages =
            each(&settings["packages"]).map(|package| package.as_str().unwrap_or(text(&package["source"])));
        let modules = packages.chain(added(&settings["extensions"]));
        inventory.found.extend(modules.map(|name| Found::module(name, &settings_file.path)));
        inventory.add_modules(&folder(site, project).join("extensions"));
        inventory
    }

    fn content(&self, site: &Site, project: Option<&Path>, machine: &dyn Machine) -> Content {
        let own = folder(site, project);
        let settings = machine.read(&file(site, project, "settings.json"));
        let mut folders = vec![(ContentKind::Skill, project.unwrap_or(&site.user).join(".agents/skills"))];
        for (kind, name) in [(ContentKind::Skill, "skills"), (ContentKind::Command, "prompts")] {
            let paths = [name].into_iter().chain(added(&settings[name]));
            folders.extend(paths.map(|path| (kind, own.join(files::expand_tilde(path, &site.user)))));
        }
        Content { folders, defined: Vec::new() }
    }

    fn usual_approval(&self) -> Approval {
        Approval::Allow
    }
}

/// The paths that a list in its settings adds. The others take something away.
fn added(list: &Value) -> impl Iterator<Item = &str> {
    texts(list)
        .filter(|path| !path.starts_with(['-', '!']) && !path.contains("builtin:"))
        .map(|path| path.trim_start_matches('+'))
}

/// It never asks, and only hides. An exact name holds over the patterns, and the first pattern over later ones.
fn rules(server: &str, entry: &Value) -> Vec<Rule> {
    let rule = |tools: &str, exposure: &Value, rank| {
        let approval = if exposure.as_str()? == "hidden" { Approval::Deny } else { Approval::Allow };
        Some(Rule::new(Pi.tool_name(server, tools), approval, rank))
    };
    let own = members(&entry["toolExposure"]);
    let own =
        own.filter_map(|(tools, exposure)| rule(tools, exposure, if tools.contains('*') { 1 } else { 2 }));
    let mut rules: Vec<_> = own.chain(rule("*", &entry["exposure"], 0)).collect();
    rules.reverse();
    rules
}

fn definition(entry: &Value, site: &Site, machine: &dyn Machine) -> Result<Definition, String> {
    if entry.get("auth").is_some() {
        return Err("it signs in with one of Pi's own logins (`auth`)".into());
    }
    let as_it_is = |_: &mut Reader, text: &str| Ok(text.into());
    let mut reader = Reader::new(machine, &as_it_is);
    let mut transport = reader.transport(entry, "headers")?;
    let values = match &mut transport {
        Transport::Stdio { command, arguments, variables, folder } => {
            for word in arguments.iter_mut().chain([command]).filter(|word| word.starts_with("~/")) {
                *word = files::expand_tilde(&*word, &site.user).to_string_lossy().into();
            }
            *folder = folder.take().map(|folder| files::expand_tilde(folder, &site.user));
            variables
        }
        Transport::Remote { headers, .. } => headers,
    };
    for (name, value) in values {
        if value.starts_with('!') {
            return Err(format!("a command of yours makes its `{name}`"));
        }
        *value = expand(&mut reader, value)?;
    }
    Ok(reader.finish(transport, true))
}

/// It fills in `$NAME` and `${NAME}`. `$$` and `$!` stand for their second character.
fn expand(reader: &mut Reader, text: &str) -> Result<String, String> {
    let mut filled = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        filled += before;
        let word = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
        let braced = after.strip_prefix('{').and_then(|inside| inside.split_once('}'));
        let (value, remaining) = match braced {
            Some((name, remaining)) => (reader.variable(name)?, remaining),
            None if after.starts_with(['$', '!']) => (after[..1].into(), &after[1..]),
            None if word == 0 || after.starts_with(|c: char| c.is_ascii_digit()) => ("$".into(), after),
            None => (reader.variable(&after[..word])?, &after[word..]),
        };
        filled += &value;
        rest = remaining;
    }
    Ok(filled + rest)
}
