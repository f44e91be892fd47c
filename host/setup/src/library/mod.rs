//! The commands and agents: those that ship with Cordon, and the user's, which override them by name.

mod agent;
mod command;
mod fields;
mod manifest;
mod scripts;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cordon_assistants::content::{Agent, Command};
use cordon_config::Config;
use cordon_config::front_matter::Markdown;
use cordon_home::{Home, files};
use cordon_skills::folder::Generated;
use include_dir::{Dir, DirEntry, include_dir};

pub use self::command::{CommandFile, check_name, create, projects};
pub(crate) use self::manifest::Manifest;

static SHIPPED: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../guests/content");

const MAX_SIZE: u64 = 1 << 20;

pub struct Library {
    pub commands: Vec<Entry<CommandFile>>,
    agents: Vec<Entry<BTreeMap<&'static str, Agent>>>,
    scripts: Vec<String>,
}

pub struct Entry<T> {
    pub name: String,
    /// With `~` for the user's folder.
    pub file: String,
    pub is_shipped: bool,
    pub enabled: bool,
    /// The error says why it can't be used.
    pub loaded: Result<T, String>,
    pub warnings: Vec<String>,
}

/// Each file below a folder of the shipped content, by its path in the home.
pub fn shipped(folder: impl AsRef<Path>) -> Vec<(&'static Path, &'static str)> {
    let entries = SHIPPED.get_dir(folder).into_iter().flat_map(Dir::entries);
    let files = entries.flat_map(|entry| match entry {
        DirEntry::Dir(inner) => shipped(inner.path()),
        DirEntry::File(file) => Vec::from_iter(file.contents_utf8().map(|text| (file.path(), text))),
    });
    files.collect()
}

/// A file that the user wrote, of up to 1MiB.
pub fn read_text(path: &Path) -> Result<String> {
    files::decode_text(&files::read_bounded(path, MAX_SIZE)?)
}

/// What follows the front matter in a shipped file, such as `agents/engineer.md`, or in the user's that overrides it.
pub fn instructions(home: &Home, path: &str) -> Result<String> {
    let own = home.root.join("customizations").join(path);
    let text = match own.exists() {
        true => read_text(&own),
        false => SHIPPED
            .get_file(format!("system/{path}"))
            .and_then(|file| Some(file.contents_utf8()?.into()))
            .context("it is missing"),
    };
    text.and_then(|text| Ok(Markdown::parse(&text)?.body))
        .with_context(|| format!("can't read {}", own.display()))
}

impl Library {
    /// A file that can't be used costs only itself.
    pub fn load(home: &Home, config: &Config) -> Self {
        let mut agents = load(home, "agents", agent::parse);
        let mut names = BTreeMap::new();
        for entry in agents.iter_mut().filter(|entry| !entry.is_shipped) {
            let name = entry
                .loaded
                .as_ref()
                .ok()
                .and_then(|by_assistant| Some(by_assistant.values().next()?.name.clone()));
            if let Some(first) = name
                .map(|name| names.entry(name).or_insert(entry.file.clone()))
                .filter(|first| **first != entry.file)
            {
                entry.loaded = Err(format!("{first} has the same `name`"));
            }
        }
        Self { commands: Self::load_commands(home, config), agents, scripts: scripts::notes(home) }
    }

    pub fn load_commands(home: &Home, config: &Config) -> Vec<Entry<CommandFile>> {
        let mut commands = load(home, "commands", |name, markdown, warnings| {
            // Some assistants keep both in one folder.
            let is_skill = cordon_skills::shipped::names().any(|own| own == name)
                || Generated::at(home.skills().join(name)).is_ours();
            anyhow::ensure!(!is_skill, "a skill has that name");
            command::parse(home, name, markdown, warnings)
        });
        commands
            .iter_mut()
            .for_each(|command| command.enabled = !config.commands.disabled.contains(&command.name));
        commands
    }

    /// Each with the project that it is for, unless it is for all.
    pub(crate) fn commands_for(&self, assistant: &str) -> Vec<(&Command, Option<&Path>)> {
        let usable =
            self.commands.iter().filter(|entry| entry.enabled).filter_map(|entry| entry.loaded.as_ref().ok());
        let each = usable.flat_map(|file| {
            file.places().into_iter().map(|project| (&file.by_assistant[assistant], project))
        });
        each.collect()
    }

    /// The user's come first, since of two that give themselves one name the first is used.
    pub(crate) fn agents_for(&self, assistant: &str) -> impl Iterator<Item = &Agent> {
        let (shipped, own): (Vec<_>, Vec<_>) = self.agents.iter().partition(|entry| entry.is_shipped);
        own.into_iter().chain(shipped).filter_map(move |entry| entry.loaded.as_ref().ok()?.get(assistant))
    }

    pub fn notes(&self) -> Vec<String> {
        let commands = self.commands.iter().filter(|entry| entry.enabled).flat_map(Entry::notes);
        commands.chain(self.agents.iter().flat_map(Entry::notes)).chain(self.scripts.clone()).collect()
    }
}

impl<T> Entry<T> {
    pub fn notes(&self) -> Vec<String> {
        let fault = self.loaded.as_ref().err().map(|why| format!("{} was left out: {why}", self.file));
        fault
            .into_iter()
            .chain(self.warnings.iter().map(|warning| format!("{}: {warning}", self.file)))
            .collect()
    }
}

fn load<T>(
    home: &Home,
    kind: &str,
    parse: impl Fn(&str, Markdown, &mut Vec<String>) -> Result<T>,
) -> Vec<Entry<T>> {
    let entry = |path: PathBuf, is_shipped, text: Result<String>| {
        let (name, mut warnings) =
            (name_of(&path.file_stem().unwrap_or_default().to_string_lossy()), Vec::new());
        let loaded =
            check_name(&name).and(text).and_then(|text| parse(&name, Markdown::parse(&text)?, &mut warnings));
        warnings.sort();
        warnings.dedup();
        let (file, loaded) = (home.abbreviate(&path), loaded.map_err(|error| format!("{error:#}")));
        Entry { name, file, is_shipped, enabled: true, loaded, warnings }
    };
    let shipped = shipped(Path::new("system").join(kind)).into_iter();
    let mut entries: Vec<_> =
        shipped.map(|(path, text)| entry(home.root.join(path), true, Ok(text.into()))).collect();
    for path in visible_entries(&home.root.join("customizations").join(kind)) {
        let text = match path.extension().map(|extension| extension.to_ascii_lowercase()) {
            Some(extension) if extension == "md" => read_text(&path),
            _ if path.is_dir() => Err(anyhow::anyhow!("only the .md files directly in {kind}/ are read")),
            _ => continue,
        };
        let mut own = entry(path, false, text);
        match entries.iter().position(|other| other.name == own.name) {
            Some(at) if entries[at].is_shipped => drop(entries.remove(at)),
            Some(at) => own.loaded = Err(format!("{} has the same name", entries[at].file)),
            None => {}
        }
        entries.push(own);
    }
    entries.sort_by(|a, b| a.name.cmp(&b.name));
    entries
}

/// `CodeReviewer` and `code_reviewer` are both `code-reviewer`.
fn name_of(written: &str) -> String {
    let mut name = String::new();
    for (before, c) in [' '].into_iter().chain(written.chars()).zip(written.chars()) {
        if c.is_uppercase() && before.is_lowercase() {
            name.push('-');
        }
        name.push(if c == '_' || c == ' ' { '-' } else { c.to_ascii_lowercase() });
    }
    name
}

pub fn visible_entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let visible = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = visible.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}
