//! What connecting an assistant takes. Settings are changed here as values, and written elsewhere.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cordon_protocol::Object;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::content::{Agent, Command, Generated};

/// What the assistants call Cordon's MCP server.
pub const SERVER: &str = "cordon";

/// Where one installation of an assistant keeps its files.
#[derive(Debug, Clone, PartialEq)]
pub struct Site {
    pub user: PathBuf,
    /// The value of [`crate::Descriptor::folder_variable`].
    pub moved: Option<PathBuf>,
}

/// How an assistant reaches Cordon.
#[derive(Debug, Clone)]
pub struct Wiring {
    /// A program and its arguments, as is the next.
    pub hook: Vec<String>,
    pub mcp: Vec<String>,
    pub mcp_variables: BTreeMap<String, String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SettingsFile {
    pub path: PathBuf,
    pub format: Format,
}

/// What the assistant reads. It takes a file with comments for broken JSON, and runs without it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Format {
    Json,
    JsonWithoutBom,
    /// The exception: it may have comments and trailing commas.
    LooseJson,
    Toml,
}

/// A harmless event for one installed hook.
pub struct Probe {
    pub event: &'static str,
    /// For a shell. None if the hook is missing.
    pub command: Option<String>,
    pub payload: Value,
}

/// An assistant's own record of whether it will run one of Cordon's hooks.
#[derive(Debug, Clone, PartialEq)]
pub struct Trust {
    pub key: String,
    pub hash: String,
    pub command: String,
    /// None if it is trusted and enabled.
    pub obstacle: Option<String>,
}

/// The error says which key of which of [`Setup::settings_files`] has the wrong shape.
pub type Edited = Result<(), Misshapen>;

#[derive(Debug)]
pub struct Misshapen {
    pub file: usize,
    pub why: String,
}

/// Wherever `settings` is passed, it holds the content of each of [`Setup::settings_files`].
pub trait Setup {
    fn folder(&self, site: &Site) -> PathBuf;

    /// The files that it shares with the user and other tools.
    fn settings_files(&self, _: &Site) -> Vec<SettingsFile> {
        Vec::new()
    }

    fn connect(&self, _: &Site, _settings: &mut [Value], _: &Wiring) -> Edited {
        Ok(())
    }

    fn disconnect(&self, _: &Site, _settings: &mut [Value]) {}

    /// Lets these MCP tools run without a prompt, in place of those that were approved earlier.
    fn approve_tools(&self, _settings: &mut [Value], _earlier: &[String], _tools: &[String]) -> Edited {
        Ok(())
    }

    /// A folder in which it looks for skills. All but one read this one.
    fn skills_folder(&self, site: &Site) -> PathBuf {
        site.user.join(".agents/skills")
    }

    fn plugin(&self, _: &Site, _: &Wiring) -> Option<Generated> {
        None
    }

    /// For every folder, or for one project. None if the assistant has no place for it, as for the next.
    fn command(&self, site: &Site, command: &Command, project: Option<&Path>) -> Option<Generated>;

    fn agent(&self, site: &Site, agent: &Agent) -> Option<Generated>;

    fn probes(&self, settings: &[Value], wiring: &Wiring, directory: &str) -> Vec<Probe>;

    /// A setting that keeps the hooks from running, with how to change it.
    fn hooks_switched_off(&self, _: &Site, _settings: &[Value]) -> Option<String> {
        None
    }

    fn hook_trust(&self) -> Option<&dyn HookTrust> {
        None
    }
}

/// For an assistant that runs only the hooks that the user has trusted.
pub trait HookTrust {
    /// How the user does that in the assistant.
    fn by_hand(&self) -> &'static str;

    /// The hash in its settings for each of Cordon's hooks.
    fn recorded(&self, site: &Site, settings: &[Value]) -> Vec<Option<String>>;

    /// Asks the assistant's own program.
    fn ask(&self, site: &Site) -> anyhow::Result<Vec<Trust>>;

    fn grant(&self, settings: &mut [Value], hooks: &[Trust]) -> Edited;
}

impl Wiring {
    /// The hook's command, for a shell.
    pub fn hook_line(&self) -> String {
        let words: Vec<_> = self.hook.iter().map(|word| cordon_policy::text::shell_word(word)).collect();
        words.join(" ")
    }

    /// Sets the keys that are Cordon's in a server's entry, and keeps what the user added.
    pub(crate) fn describe_server(&self, settings: &mut Value, list: &str) -> Result<(), String> {
        let server = object_at(settings, &[list, SERVER])?;
        if server.get("command").is_some_and(|command| !is_cordon(command)) || server.contains_key("url") {
            return Err(format!("`{list}.{SERVER}` is another MCP server; rename or remove it"));
        }
        server.insert("command".into(), json!(self.mcp[0]));
        server.insert("args".into(), json!(self.mcp[1..]));
        let variables = object_at(settings, &[list, SERVER, "env"])?;
        variables.extend(self.mcp_variables.iter().map(|(name, value)| (name.clone(), json!(value))));
        Ok(())
    }
}

pub(crate) fn remove_server(settings: &mut Value, list: &str) {
    if is_cordon(&settings[list][SERVER]["command"]) {
        settings[list].as_object_mut().and_then(|servers| servers.shift_remove(SERVER));
    }
}

fn is_cordon(command: &Value) -> bool {
    command.as_str().is_some_and(|command| Path::new(command).ends_with("cordon"))
}

/// Makes what is missing on the way, as the next does.
pub(crate) fn object_at<'a>(settings: &'a mut Value, keys: &[&str]) -> Result<&'a mut Object, String> {
    let mut object = settings.as_object_mut().ok_or("it must hold an object")?;
    for (depth, key) in keys.iter().enumerate() {
        let inner = object.entry(*key).or_insert(Value::Null);
        if inner.is_null() {
            *inner = json!({});
        }
        object = inner
            .as_object_mut()
            .ok_or_else(|| format!("`{}` must be an object", keys[..=depth].join(".")))?;
    }
    Ok(object)
}

pub(crate) fn list_at<'a>(
    settings: &'a mut Value,
    keys: &[&str],
    key: &str,
) -> Result<&'a mut Vec<Value>, String> {
    let list = object_at(settings, keys)?.entry(key).or_insert(Value::Null);
    if list.is_null() {
        *list = json!([]);
    }
    list.as_array_mut().ok_or_else(|| format!("`{}.{key}` must be a list", keys.join(".")))
}

pub(crate) fn in_file(file: usize) -> impl Fn(String) -> Misshapen {
    move |why| Misshapen { file, why }
}
