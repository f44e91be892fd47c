//! Loads every command and agent. A file that can't be used costs only itself.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cordon_assistants::content::{Agent, Command};
use cordon_config::Config;
use cordon_config::front_matter::Markdown;
use cordon_home::Home;
use cordon_skills::folder::Generated;
use cordon_skills::plugin::render::LIBRARY;

use crate::command::{self, CommandFile, check_name};
use crate::files::{name_of, read_text, shipped, visible_entries};
use crate::{agent, scripts};

pub struct Library {
    pub commands: Vec<Entry<CommandFile>>,
    agents: Vec<Entry<BTreeMap<&'static str, Agent>>>,
    scripts: Vec<String>,
}

pub struct Entry<T> {
    pub name: String,
    /// The file's path, with `~` for the user's folder.
    pub file: String,
    pub is_shipped: bool,
    pub is_plugins: bool,
    pub enabled: bool,
    /// The error says why it can't be used.
    pub loaded: Result<T, String>,
    pub warnings: Vec<String>,
}

impl Library {
    pub fn load(home: &Home, config: &Config) -> Self {
        let mut agents = load(home, "agents", None, agent::parse);
        agents.retain(|entry| !entry.is_shipped || config.shipped.has(&entry.name));
        let mut names = BTreeMap::new();
        for entry in agents.iter_mut().filter(|entry| !entry.is_shipped) {
            let Some(agent) = entry.loaded.iter().flat_map(BTreeMap::values).next() else { continue };
            let first = names.entry(agent.name.clone()).or_insert(entry.file.clone());
            if *first != entry.file {
                entry.loaded = Err(format!("{first} has the same `name`"));
            }
        }
        Self { commands: Self::load_commands(home, config), agents, scripts: scripts::notes(home) }
    }

    pub fn load_commands(home: &Home, config: &Config) -> Vec<Entry<CommandFile>> {
        Self::commands_named(home, config, None)
    }

    /// Whether a command of this name is enabled, can be used, and wouldn't give way. No other command is read.
    pub fn has_command(home: &Home, config: &Config, name: &str) -> bool {
        let named = Self::commands_named(home, config, Some(name));
        named.iter().any(|command| !command.is_shipped && command.enabled && command.loaded.is_ok())
    }

    /// Whether the user has a file of this name among their `commands` or their `agents`, whichever `kind` says.
    pub fn is_users(home: &Home, kind: &str, name: &str) -> bool {
        visible_entries(&home.root.join("customizations").join(kind))
            .iter()
            .any(|path| name_of_file(path) == name)
    }

    fn commands_named(home: &Home, config: &Config, only: Option<&str>) -> Vec<Entry<CommandFile>> {
        // Some assistants keep commands and skills in one folder.
        let is_skill = |name: &str| {
            Generated::at(home.skills().join(name)).is_ours()
                && !cordon_skills::shipped::has_folder(home, name)
        };
        let mut commands = load(home, "commands", only, |name, markdown, warnings| {
            command::parse(home, name, markdown, warnings)
        });
        for command in &mut commands {
            command.enabled = !config.commands.disabled.contains(&command.name);
            if command.is_shipped {
                command.enabled &= config.shipped.has(&command.name) && !is_skill(&command.name);
            } else if is_skill(&command.name) {
                command.loaded = Err("a skill has that name".into());
            }
        }
        commands
    }

    /// Whether the command of this name is the one that ships with Cordon, as the next says of an agent.
    pub fn ships_command(&self, name: &str) -> bool {
        self.commands.iter().any(|entry| entry.is_shipped && entry.name == name)
    }

    pub fn ships_agent(&self, name: &str) -> bool {
        let has_name = |entry: &&Entry<BTreeMap<_, Agent>>| {
            entry.loaded.iter().flat_map(BTreeMap::values).any(|agent| agent.name == name)
        };
        self.agents.iter().filter(has_name).all(|entry| entry.is_shipped)
    }

    /// An assistant's commands, each with the project that it is for, unless it is for all.
    pub fn commands_for(&self, assistant: &str) -> Vec<(&Command, Option<&Path>)> {
        let usable =
            self.commands.iter().filter(|entry| entry.enabled).filter_map(|entry| entry.loaded.as_ref().ok());
        let each = usable.flat_map(|file| {
            file.places().into_iter().map(|project| (&file.by_assistant[assistant], project))
        });
        each.collect()
    }

    /// An assistant's agents. The user's come first, since of two with the same name the first is used.
    pub fn agents_for(&self, assistant: &str) -> impl Iterator<Item = &Agent> {
        let (shipped, users): (Vec<_>, Vec<_>) = self.agents.iter().partition(|entry| entry.is_shipped);
        users.into_iter().chain(shipped).filter_map(move |entry| entry.loaded.as_ref().ok()?.get(assistant))
    }

    pub fn notes(&self) -> Vec<String> {
        let commands = self.commands.iter().filter(|entry| entry.enabled).flat_map(Entry::notes);
        commands.chain(self.agents.iter().flat_map(Entry::notes)).chain(self.scripts.clone()).collect()
    }
}

impl<T> Entry<T> {
    pub fn notes(&self) -> Vec<String> {
        let fault = self.loaded.as_ref().err().map(|why| format!("{} was left out: {why}", self.file));
        let warnings = self.warnings.iter().map(|warning| format!("{}: {warning}", self.file));
        fault.into_iter().chain(warnings).collect()
    }
}

fn load<T>(
    home: &Home,
    kind: &str,
    only: Option<&str>,
    parse: impl Fn(&str, Markdown, &mut Vec<String>) -> Result<T>,
) -> Vec<Entry<T>> {
    let entry = |path: PathBuf, is_shipped, text: Result<String>| {
        let name = name_of_file(&path);
        let mut warnings = Vec::new();
        let loaded =
            check_name(&name).and(text).and_then(|text| parse(&name, Markdown::parse(&text)?, &mut warnings));
        warnings.sort();
        warnings.dedup();
        let loaded = loaded.map_err(|error| format!("{error:#}"));
        Entry {
            name,
            file: home.abbreviate(&path),
            is_shipped,
            is_plugins: false,
            enabled: true,
            loaded,
            warnings,
        }
    };
    let is_wanted = |path: &Path| only.is_none_or(|name| name == name_of_file(path));
    let shipped = shipped(Path::new("system").join(kind)).into_iter().filter(|(path, _)| is_wanted(path));
    let mut entries: Vec<_> =
        shipped.map(|(path, text)| entry(home.root.join(path), true, Ok(text.into()))).collect();
    for plugin in Generated::names_in(&home.plugins()) {
        let folder = home.plugins().join(plugin).join(LIBRARY).join(kind);
        for path in visible_entries(&folder).into_iter().filter(|path| is_wanted(path)) {
            let text = read_text(&path);
            // The owner can't mend a stranger's file, and was told at the install what is left out of it.
            let of_plugin = Entry { is_plugins: true, warnings: Vec::new(), ..entry(path, false, text) };
            entries.retain(|other| other.name != of_plugin.name);
            entries.push(of_plugin);
        }
    }
    let folder = home.root.join("customizations").join(kind);
    for path in visible_entries(&folder).into_iter().filter(|path| is_wanted(path)) {
        let text = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "md" => read_text(&path),
            _ if path.is_dir() => Err(anyhow::anyhow!("only the .md files directly in {kind}/ are read")),
            _ => continue,
        };
        let mut users = entry(path, false, text);
        match entries.iter().position(|other| other.name == users.name) {
            Some(at) if entries[at].is_shipped || entries[at].is_plugins => drop(entries.remove(at)),
            Some(at) => users.loaded = Err(format!("{} has the same name", entries[at].file)),
            None => {}
        }
        entries.push(users);
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    entries
}

fn name_of_file(path: &Path) -> String {
    name_of(&path.file_stem().unwrap_or_default().to_string_lossy())
}
