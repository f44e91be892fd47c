//! What Codex loads.

use std::path::{Path, PathBuf};

use cordon_home::files;
use serde_json::{Value, json};

use super::definition::Reader;
use super::{
    Approval, Approving, Content, ContentKind, Definition, Edit, Found, Inventoried, Inventory, Machine,
    Rule, Switch, Thing, Transport, members, texts,
};
use crate::codex::Codex;
use crate::json::{each, text};
use crate::setup::{Format, SERVER, SettingsFile, Setup, Site};

fn folder(site: &Site, project: Option<&Path>) -> PathBuf {
    project.map_or_else(|| Codex.folder(site), |project| project.join(".codex"))
}

fn config(site: &Site, project: Option<&Path>) -> SettingsFile {
    SettingsFile { path: folder(site, project).join("config.toml"), format: Format::Toml }
}

impl Inventoried for Codex {
    fn projects(&self, site: &Site, machine: &dyn Machine) -> Vec<PathBuf> {
        members(&machine.read(&config(site, None))["projects"]).map(|(path, _)| path.into()).collect()
    }

    fn inventory(&self, site: &Site, project: Option<&Path>, machine: &dyn Machine) -> Inventory {
        let mut inventory = Inventory::default();
        if project == Some(&site.user) {
            return inventory;
        }
        let file = config(site, project);
        let settings = machine.read(&file);
        let is_approved = project.is_none_or(|project| {
            machine.read(&config(site, None))["projects"][&*project.to_string_lossy()]["trust_level"]
                == "trusted"
        });
        let unless_shared = |switch: Switch| {
            if project.is_some() && machine.is_shared(&file.path) { Switch::Shared } else { switch }
        };

        for (name, entry) in members(&settings["mcp_servers"]) {
            let rules = rules(name, entry).into_iter();
            inventory
                .rules
                .extend(rules.filter(|rule| is_approved || rule.approval != Some(Approval::Allow)));
            let address = ["command", "url"].into_iter().find(|key| entry.get(key).is_some());
            match address {
                _ if entry["enabled"] == false => inventory.off.push(name.clone()),
                None if project.is_some() => inventory.adjusted.push(name.clone()),
                _ => {
                    inventory.has_cordon |= name == SERVER;
                    // It refuses to start if a server has neither of these, even one that is off.
                    let stub = match address {
                        Some("url") => json!({ "url": "https://adopted.invalid", "enabled": false }),
                        _ => json!({ "command": "false", "enabled": false }),
                    };
                    let switch =
                        unless_shared(Switch::by_removal(&file, &["mcp_servers", name], entry, stub));
                    let found = Found::server(name, &file.path, definition(entry, machine), switch);
                    inventory.found.push(Found { is_approved, ..found });
                }
            }
        }
        for (id, entry) in members(&settings["plugins"]) {
            if entry["enabled"] == false {
                inventory.off.push(id.clone());
                continue;
            }
            for (server, choices) in members(&entry["mcp_servers"]) {
                let name = format!("plugin_{}_{server}", id.split('@').next().unwrap_or(id));
                inventory.rules.extend(rules(&name, choices));
                inventory.rules.extend((choices["enabled"] == false).then(|| denial(&name, "*")));
            }
            let edit =
                Edit::set(&file, &["plugins", id, "enabled"], entry.get("enabled"), Some(false.into()));
            let thing = Thing::Plugin(plugin_folder(site, id));
            let switch = unless_shared(Switch::by(vec![edit]));
            inventory.found.push(Found {
                name: id.clone(),
                file: file.path.clone(),
                thing,
                is_approved,
                switch,
            });
        }

        let hooks =
            SettingsFile { path: folder(site, project).join("hooks.json"), format: Format::JsonWithoutBom };
        inventory.add_hooks(&machine.read(&hooks), &hooks.path);
        inventory.add_hooks(&settings, &file.path);
        let notify = texts(&settings["notify"]).collect::<Vec<_>>().join(" ");
        inventory
            .found
            .extend((!notify.is_empty()).then(|| Found::hook(format!("notify: {notify}"), &file.path)));
        let skills_off = each(&settings["skills"]["config"]).filter(|skill| skill["enabled"] == false);
        inventory
            .skills_off
            .extend(skills_off.map(|skill| skill["path"].as_str().unwrap_or(text(&skill["name"])).into()));
        inventory
    }

    fn content(&self, site: &Site, project: Option<&Path>, machine: &dyn Machine) -> Content {
        let own = folder(site, project);
        let file = config(site, project);
        let settings = machine.read(&file);
        let roles = members(&settings["agents"]).filter(|(_, role)| role.is_object());
        Content {
            folders: vec![
                (ContentKind::Skill, project.unwrap_or(&site.user).join(".agents/skills")),
                (ContentKind::Skill, own.join("skills")),
                (ContentKind::Agent, own.join("agents")),
            ],
            defined: roles.map(|(name, _)| (ContentKind::Agent, name.clone(), file.path.clone())).collect(),
        }
    }

    fn approve(&self, site: &Site, approving: &Approving, machine: &dyn Machine) -> Option<Edit> {
        let Approving { project, tool, approval } = *approving;
        let file = config(site, project);
        let mode = match approval {
            _ if project.is_some() && machine.is_shared(&file.path) => return None,
            // A project's list of disabled tools would take the place of the user's.
            Approval::Deny => return None,
            Approval::Allow => "approve",
            Approval::Ask => "prompt",
        };
        let before = machine.read(&file)["mcp_servers"][SERVER]["tools"].get(tool).cloned();
        let after = json!({ "approval_mode": mode });
        Some(Edit::set(&file, &["mcp_servers", SERVER, "tools", tool], before.as_ref(), Some(after)))
    }
}

fn denial(server: &str, tool: &str) -> Rule {
    Rule::new(Codex.tool_name(server, tool), Approval::Deny, 2)
}

fn rules(server: &str, entry: &Value) -> Vec<Rule> {
    let mode = |tool: &str, mode: &Value, rank| {
        let approval = match mode.as_str()? {
            "auto" => None,
            "approve" => Some(Approval::Allow),
            _ => Some(Approval::Ask),
        };
        Some(Rule { pattern: Codex.tool_name(server, tool), approval, rank })
    };
    let default = &entry["default_tools_approval_mode"];
    let mut rules = Vec::from_iter(mode("*", default, 0));
    rules.extend(members(&entry["tools"]).filter_map(|(tool, own)| mode(tool, &own["approval_mode"], 1)));
    if entry["enabled_tools"].is_array() {
        // Each listed tool is let back in, with the mode that it had.
        rules.push(denial(server, "*"));
        for tool in texts(&entry["enabled_tools"]) {
            let modes = [&entry["tools"][tool]["approval_mode"], default, &json!("auto")];
            rules.extend(modes.into_iter().find_map(|own| mode(tool, own, 2)));
        }
    }
    rules.extend(texts(&entry["disabled_tools"]).map(|tool| denial(server, tool)));
    rules
}

/// It fills nothing in, and passes on only the variables that an entry names.
fn definition(entry: &Value, machine: &dyn Machine) -> Result<Definition, String> {
    if entry.get("http_headers_helper").is_some() {
        return Err("a command of yours makes its headers (`http_headers_helper`)".into());
    }
    let as_it_is = |_: &mut Reader, text: &str| Ok(text.into());
    let mut reader = Reader::new(machine, &as_it_is);
    let mut transport = reader.transport(entry, "http_headers")?;
    match &mut transport {
        Transport::Stdio { variables, .. } => {
            for name in each(&entry["env_vars"]).map(|named| named.as_str().unwrap_or(text(&named["name"]))) {
                if !variables.contains_key(name) {
                    variables.insert(name.into(), reader.variable(name)?);
                }
            }
        }
        Transport::Remote { headers, .. } => {
            for (header, name) in reader.table(entry, "env_http_headers")? {
                headers.insert(header, reader.variable(&name)?);
            }
            if let Some(name) = entry["bearer_token_env_var"].as_str() {
                headers.insert("Authorization".into(), format!("Bearer {}", reader.variable(name)?));
            }
        }
    }
    Ok(reader.finish(transport, false))
}

/// It keeps each version of `NAME@MARKETPLACE` in a folder, and uses `local` or else the newest.
fn plugin_folder(site: &Site, id: &str) -> Result<PathBuf, String> {
    let (name, marketplace) = id.split_once('@').unwrap_or((id, ""));
    let versions = files::entries(&Codex.folder(site).join("plugins/cache").join(marketplace).join(name));
    let newest =
        versions.map(|version| version.path()).filter(|folder| folder.is_dir()).max_by_key(|folder| {
            let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let numbers: Vec<u64> = name.split('.').map_while(|part| part.parse().ok()).collect();
            (name == "local", numbers, name)
        });
    match newest {
        Some(folder) if folder.join(".app.json").exists() => {
            Err("it uses a connector that only Codex reaches".into())
        }
        Some(folder) => Ok(folder),
        None => Err("its files are not on this machine".into()),
    }
}
