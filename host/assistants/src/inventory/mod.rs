//! What an assistant loads besides Cordon: the user's MCP servers, plugins, hooks, skills, commands and agents.
//!
//! Each adapter reads its own settings into these types, and says which edits would switch a thing off.

mod claude;
mod codex;
mod definition;
mod edit;
mod opencode;
mod pi;
mod rules;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use serde_json::Value;

pub use self::definition::{Definition, Transport};
pub use self::edit::{Edit, Operation};
pub use self::rules::{Approval, Rule};
use crate::command_hooks::settings as hooks;
use crate::json::text;
use crate::setup::{SettingsFile, Site};

/// The files and variables of the user's machine.
pub trait Machine {
    /// Gives null for a file that is missing or doesn't parse.
    fn read(&self, file: &SettingsFile) -> Rc<Value>;

    /// Whether git tracks the file, so that a change to it would reach other people.
    fn is_shared(&self, path: &Path) -> bool;

    fn variable(&self, name: &str) -> Option<String>;
}

/// Wherever `project` is passed, none stands for the user's own settings, which hold everywhere.
pub trait Inventoried {
    /// The folders in which it remembers having been used.
    fn projects(&self, _: &Site, _: &dyn Machine) -> Vec<PathBuf> {
        Vec::new()
    }

    /// What the settings of one scope define.
    fn inventory(&self, site: &Site, project: Option<&Path>, machine: &dyn Machine) -> Inventory;

    /// Where it finds skills, commands and agents in one scope.
    fn content(&self, site: &Site, project: Option<&Path>, machine: &dyn Machine) -> Content;

    /// Whether a skill hides a command of the same name.
    fn prefers_skills(&self) -> bool {
        false
    }

    /// A server's tool, as its [`Rule`]s name it.
    fn tool_name(&self, server: &str, tool: &str) -> String {
        format!("{server}/{tool}")
    }

    /// What holds for a tool that no rule names.
    fn usual_approval(&self) -> Approval {
        Approval::Ask
    }

    /// The edit that gives one of Cordon's tools this approval. None if it has no setting for that.
    fn approve(&self, _: &Site, _: &Approving, _: &dyn Machine) -> Option<Edit> {
        None
    }
}

pub struct Approving<'a> {
    pub project: Option<&'a Path>,
    pub tool: &'a str,
    pub approval: Approval,
}

#[derive(Default)]
pub struct Inventory {
    pub found: Vec<Found>,
    /// Of two that match a tool, the one with the higher rank holds.
    pub rules: Vec<Rule>,
    /// The servers and plugins that this scope switches off, wherever they are defined.
    pub off: Vec<String>,
    /// The skills that it switches off, by name or by path.
    pub skills_off: Vec<String>,
    /// The servers of the user's whose settings this project changes in part.
    pub adjusted: Vec<String>,
    /// Patterns of tools' names in hooks and in agents' settings, which would not match a tool under its new name.
    pub matchers: Vec<String>,
    /// Whether these settings list Cordon's own server, or load the plugin that adds it.
    pub has_cordon: bool,
}

/// One entry of the settings.
#[derive(Clone)]
pub struct Found {
    pub name: String,
    pub file: PathBuf,
    pub thing: Thing,
    /// False if it came with a project, and the user has never agreed to it.
    pub is_approved: bool,
    pub switch: Switch,
}

#[derive(Clone)]
pub enum Thing {
    /// The error says why the entry can't be used outside the assistant.
    Server(Result<Definition, String>),
    /// The folder with its files, or why Cordon can't run it.
    Plugin(Result<PathBuf, String>),
    Hook,
}

/// How an entry is switched off.
#[derive(Clone)]
pub enum Switch {
    Edits {
        alone: Vec<Edit>,
        /// These take the place of the others if another scope has an entry of the same name, which must
        /// neither come to light nor lose what it builds on.
        with_namesake: Vec<Edit>,
    },
    /// Only a change to a file that git tracks would do it.
    Shared,
    Never,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ContentKind {
    Skill,
    Command,
    Agent,
    /// A skill or a command of a plugin that the assistant runs itself.
    PluginMember,
}

#[derive(Default)]
pub struct Content {
    pub folders: Vec<(ContentKind, PathBuf)>,
    /// Those that a settings file defines, each with its name and that file.
    pub defined: Vec<(ContentKind, String, PathBuf)>,
}

impl Switch {
    fn by(edits: Vec<Edit>) -> Self {
        Self::Edits { with_namesake: edits.clone(), alone: edits }
    }

    /// For a server that is switched off by taking it out of its list. A `stub` is an entry that is off, and has no keys.
    fn by_removal(file: &SettingsFile, keys: &[&str], entry: &Value, stub: Value) -> Self {
        let set = |after| vec![Edit::set(file, keys, Some(entry), after)];
        Self::Edits { alone: set(None), with_namesake: set(Some(stub)) }
    }
}

impl Found {
    fn server(name: &str, file: &Path, definition: Result<Definition, String>, switch: Switch) -> Self {
        Self {
            name: name.into(),
            file: file.into(),
            thing: Thing::Server(definition),
            is_approved: true,
            switch,
        }
    }

    fn hook(name: String, file: &Path) -> Self {
        Self { name, file: file.into(), thing: Thing::Hook, is_approved: true, switch: Switch::Never }
    }

    /// A plugin that is loaded into the assistant's own process.
    fn module(name: &str, file: &Path) -> Self {
        let thing = Thing::Plugin(Err("it is code that runs inside the assistant's own process".into()));
        Self { thing, ..Self::hook(name.into(), file) }
    }
}

impl Inventory {
    /// Adds the hooks of a file in the format of `command_hooks`, but for Cordon's own.
    fn add_hooks(&mut self, settings: &Value, file: &Path) {
        for hook in hooks::handlers(settings).into_iter().filter(|hook| !hooks::is_ours(hook.handler)) {
            self.matchers.push(text(&settings["hooks"][hook.event][hook.group]["matcher"]).into());
            if let Some(does) = hook.handler["command"].as_str().or(hook.handler["url"].as_str()) {
                self.found.push(Found::hook(format!("{}: {does}", hook.event), file));
            }
        }
    }

    /// Adds the scripts and packages in a folder from which the assistant loads modules, but for Cordon's own.
    fn add_modules(&mut self, folder: &Path) {
        let mut paths: Vec<_> = cordon_home::files::entries(folder).map(|entry| entry.path()).collect();
        paths.sort();
        for path in paths {
            let is_script = |path: &Path| path.extension().is_some_and(|end| end == "js" || end == "ts");
            let is_package =
                ["index.ts", "index.js", "package.json"].iter().any(|name| path.join(name).is_file());
            if path.ends_with("cordon.js") {
                self.has_cordon = true;
            } else if is_script(&path) || is_package {
                self.found
                    .push(Found::module(&path.file_stem().unwrap_or_default().to_string_lossy(), &path));
            }
        }
    }
}

/// The members of an object, and none of anything else.
fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

/// The strings in a list.
fn texts(list: &Value) -> impl Iterator<Item = &str> {
    crate::json::each(list).filter_map(Value::as_str)
}
