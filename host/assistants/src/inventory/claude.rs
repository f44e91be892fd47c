//! What Claude Code loads.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::definition::Reader;
use super::rules::plain;
use super::{
    Approval, Approving, Content, ContentKind, Definition, Edit, Found, Inventoried, Inventory, Machine,
    Rule, Switch, Thing, members, texts,
};
use crate::claude::{Claude, STATE};
use crate::json::{each, text};
use crate::setup::{Format, SERVER, SettingsFile, Setup, Site};

/// An organisation's settings, whose rules hold over the user's.
const MANAGED: [&str; 2] = [
    "/etc/claude-code/managed-settings.json",
    "/Library/Application Support/ClaudeCode/managed-settings.json",
];

/// Its lists of rules. Wherever they are written, each holds over those before it.
const LISTS: [(&str, Approval); 3] =
    [("allow", Approval::Allow), ("ask", Approval::Ask), ("deny", Approval::Deny)];

fn file(path: PathBuf) -> SettingsFile {
    SettingsFile { path, format: Format::Json }
}

/// The settings of a scope that are the user's alone.
fn own_settings(site: &Site, project: Option<&Path>) -> SettingsFile {
    file(project.map_or_else(
        || Claude.folder(site).join("settings.json"),
        |project| project.join(".claude/settings.local.json"),
    ))
}

fn state_file(site: &Site) -> SettingsFile {
    Claude.settings_files(site).swap_remove(STATE)
}

impl Inventoried for Claude {
    fn projects(&self, site: &Site, machine: &dyn Machine) -> Vec<PathBuf> {
        members(&machine.read(&state_file(site))["projects"]).map(|(path, _)| path.into()).collect()
    }

    fn inventory(&self, site: &Site, project: Option<&Path>, machine: &dyn Machine) -> Inventory {
        let mut scope = Scope { site, project, machine, inventory: Inventory::default() };
        match project {
            None => scope.read_user(),
            Some(project) => scope.read_project(project),
        }
        scope.inventory
    }

    fn content(&self, site: &Site, project: Option<&Path>, machine: &dyn Machine) -> Content {
        let own = project.map_or_else(|| self.folder(site), |project| project.join(".claude"));
        let mut folders =
            vec![(ContentKind::Skill, own.join("skills")), (ContentKind::Command, own.join("commands"))];
        // A project's agent wins over the user's, though its skills and commands don't.
        if project.is_none() {
            folders.push((ContentKind::Agent, own.join("agents")));
            // A plugin's skill or command is called by its bare name while nothing else has that.
            let settings = machine.read(&own_settings(site, None));
            let enabled = members(&settings["enabledPlugins"]).filter(|(_, is_on)| **is_on == true);
            for plugin in enabled.filter_map(|(id, _)| plugin_folder(site, id, None, machine)) {
                folders.extend(
                    ["skills", "commands"].map(|name| (ContentKind::PluginMember, plugin.join(name))),
                );
            }
        }
        Content { folders, defined: Vec::new() }
    }

    fn prefers_skills(&self) -> bool {
        true
    }

    fn tool_name(&self, server: &str, tool: &str) -> String {
        format!("mcp__{}__{}", plain(server), plain(tool))
    }

    fn approve(&self, site: &Site, approving: &Approving, machine: &dyn Machine) -> Option<Edit> {
        let settings = own_settings(site, approving.project);
        let (list, _) = LISTS.iter().find(|(_, approval)| *approval == approving.approval)?;
        let is_shared = approving.project.is_some() && machine.is_shared(&settings.path);
        (!is_shared)
            .then(|| Edit::add(&settings, &["permissions", list], &self.tool_name(SERVER, approving.tool)))
    }
}

struct Scope<'a> {
    site: &'a Site,
    project: Option<&'a Path>,
    machine: &'a dyn Machine,
    inventory: Inventory,
}

impl Scope<'_> {
    fn read_user(&mut self) {
        let state = state_file(self.site);
        for (name, entry) in members(&self.machine.read(&state)["mcpServers"]) {
            self.inventory.has_cordon |= name == SERVER;
            let switch = Switch::by(vec![Edit::set(&state, &["mcpServers", name], Some(entry), None)]);
            self.inventory.found.push(Found::server(name, &state.path, self.definition(entry), switch));
        }
        self.read_settings(&own_settings(self.site, None), true);
        for managed in MANAGED.map(|path| self.machine.read(&file(path.into()))) {
            self.read_rules(&managed, true);
            let denied = each(&managed["deniedMcpServers"]).map(|denied| text(&denied["serverName"]).into());
            self.inventory.off.extend(denied);
        }
    }

    fn read_project(&mut self, project: &Path) {
        let state = state_file(self.site);
        let key = project.to_string_lossy();
        let remembered = self.machine.read(&state)["projects"][&*key].clone();
        // This is what `/mcp` writes to switch a server off in one project.
        let disable = |name: &str| Edit::add(&state, &["projects", &key, "disabledMcpServers"], name);
        let removal = |removal: Edit, name: &str| Switch::Edits {
            with_namesake: vec![removal.clone(), disable(name)],
            alone: vec![removal],
        };
        self.inventory.off.extend(texts(&remembered["disabledMcpServers"]).map(Into::into));
        let list = file(project.join(".mcp.json"));
        for (name, entry) in members(&remembered["mcpServers"]) {
            let edit = Edit::set(&state, &["projects", &key, "mcpServers", name], Some(entry), None);
            let switch = match self.machine.read(&list)["mcpServers"].get(name) {
                Some(_) => Switch::by(vec![edit, disable(name)]),
                None => removal(edit, name),
            };
            self.inventory.found.push(Found::server(name, &state.path, self.definition(entry), switch));
        }
        if project == self.site.user {
            return;
        }

        // What came with the project counts only once the user has trusted the folder.
        let is_trusted = remembered["hasTrustDialogAccepted"] == true;
        let local = own_settings(self.site, Some(project));
        let is_local_own = is_trusted || !self.machine.is_shared(&local.path);
        let mut choices = vec![(self.machine.read(&own_settings(self.site, None)), true)];
        for (settings, counts) in
            [(file(project.join(".claude/settings.json")), is_trusted), (local, is_local_own)]
        {
            self.read_settings(&settings, counts);
            choices.push((self.machine.read(&settings), counts));
        }
        choices.push((remembered.clone().into(), true));

        for (name, entry) in members(&self.machine.read(&list)["mcpServers"]) {
            let lists = |settings: &Value, key: &str| texts(&settings[key]).any(|listed| listed == name);
            let is_rejected = choices.iter().any(|(settings, _)| lists(settings, "disabledMcpjsonServers"));
            if is_rejected || remembered["mcpServers"].get(name).is_some() {
                continue;
            }
            let is_approved = choices.iter().any(|(settings, counts)| {
                *counts
                    && (lists(settings, "enabledMcpjsonServers")
                        || settings["enableAllProjectMcpServers"] == true)
            });
            let switch = match self.machine.is_shared(&list.path) {
                true => Switch::by(vec![disable(name)]),
                false => removal(Edit::set(&list, &["mcpServers", name], Some(entry), None), name),
            };
            let found = Found::server(name, &list.path, self.definition(entry), switch);
            self.inventory.found.push(Found { is_approved, ..found });
        }
    }

    /// `is_approved` says whether the user has agreed to what the file allows.
    fn read_settings(&mut self, settings: &SettingsFile, is_approved: bool) {
        let values = self.machine.read(settings);
        self.read_rules(&values, is_approved);
        let skills_off = members(&values["skillOverrides"]).filter(|(_, state)| *state == "off");
        self.inventory.skills_off.extend(skills_off.map(|(name, _)| name.clone()));
        self.inventory.add_hooks(&values, &settings.path);
        let own = own_settings(self.site, self.project);
        for (id, is_on) in members(&values["enabledPlugins"]) {
            // A later file of the same project has the last word.
            self.inventory.found.retain(|found| found.name != *id);
            self.inventory.off.retain(|off| off != id);
            if *is_on == false {
                self.inventory.off.push(id.clone());
                continue;
            }
            let before = self.machine.read(&own)["enabledPlugins"].get(id).cloned();
            let switch = match self.project.is_some() && self.machine.is_shared(&own.path) {
                true => Switch::Shared,
                false => Switch::by(vec![Edit::set(
                    &own,
                    &["enabledPlugins", id],
                    before.as_ref(),
                    Some(false.into()),
                )]),
            };
            let folder = plugin_folder(self.site, id, self.project, self.machine);
            let thing = Thing::Plugin(folder.ok_or("its files are not on this machine".into()));
            self.inventory.found.push(Found {
                name: id.clone(),
                file: settings.path.clone(),
                thing,
                is_approved,
                switch,
            });
        }
    }

    fn read_rules(&mut self, settings: &Value, may_allow: bool) {
        for (rank, (list, approval)) in (0..).zip(LISTS) {
            for rule in texts(&settings["permissions"][list]).map(|rule| rule.trim().trim_end_matches("(*)"))
            {
                let (server, tool) = match rule.strip_prefix("mcp__") {
                    Some(name) => name.split_once("__").unwrap_or((name, "*")),
                    None if rule.contains('*') && !rule.contains('(') && approval != Approval::Allow => {
                        self.inventory.rules.push(Rule::new(rule, approval, rank));
                        continue;
                    }
                    None => continue,
                };
                // It ignores a rule that would allow the tools of servers which it doesn't name.
                if approval != Approval::Allow || may_allow && !server.contains('*') {
                    self.inventory.rules.push(Rule::new(format!("mcp__{server}__{tool}"), approval, rank));
                }
            }
        }
    }

    fn definition(&self, entry: &Value) -> Result<Definition, String> {
        if entry.get("headersHelper").is_some() {
            return Err("a command of yours makes its headers (`headersHelper`)".into());
        } else if !["", "stdio", "http", "streamable-http", "sse"].contains(&text(&entry["type"])) {
            return Err("Cordon speaks MCP only over stdio and HTTP".into());
        }
        let expand = |reader: &mut Reader, text: &str| {
            reader.replace(text, "${", |reader, reference| match reference.split_once(":-") {
                _ if reference.split(':').next() == Some("CLAUDE_PROJECT_DIR") => Ok(".".into()),
                Some((name, default)) => Ok(reader.variable(name).unwrap_or(default.into())),
                None => reader.variable(reference),
            })
        };
        let mut reader = Reader::new(self.machine, &expand);
        let transport = reader.transport(entry, "headers")?;
        Ok(reader.finish(transport, true))
    }
}

/// Where the files of an installed plugin are. `id` is `NAME@MARKETPLACE`.
fn plugin_folder(site: &Site, id: &str, project: Option<&Path>, machine: &dyn Machine) -> Option<PathBuf> {
    let installed = machine.read(&file(Claude.folder(site).join("plugins/installed_plugins.json")));
    // The first format had one record for each plugin, and the second has one for each scope.
    let records = &installed["plugins"][id];
    let mut records: Vec<&Value> = each(records).chain([records]).collect();
    records.sort_by_key(|record| record["projectPath"].as_str().map(Path::new) != project);
    let folders = records.iter().filter_map(|record| record["installPath"].as_str()).map(PathBuf::from);
    folders.into_iter().find(|folder| folder.is_absolute() && folder.is_dir())
}
