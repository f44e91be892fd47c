//! `config.json`, in Cordon's home. Keys that this version doesn't know are left as they are.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, ensure};
use cordon_home::Home;
use cordon_home::files::{self, Stamp};
use cordon_policy::text;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{Document, InferenceSettings, MemorySettings, Syntax};

const MAX_SIZE: u64 = 1 << 20;

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Config {
    pub reasoning: Reasoning,
    pub permissions: Permissions,
    pub providers: BTreeMap<String, Provider>,
    /// The assistant's name, for the start context.
    pub assistant: Named,
    /// Your name, for the start context.
    pub principal: Named,
    /// The commands that are switched off.
    pub commands: Switches,
    /// The skills, commands and agents that come with Cordon.
    pub shipped: Shipped,
    /// The guard's rules that are switched off.
    pub guard: Switches,
    pub container: ContainerSettings,
    pub memory: MemorySettings,
    pub inference: InferenceSettings,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ContainerSettings {
    /// What runs skills' scripts and workspaces.
    pub backend: Backend,
    /// For Docker and Podman, in place of the one that Cordon builds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    /// The first of the others that works.
    #[default]
    Auto,
    Bubblewrap,
    Podman,
    Docker,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Reasoning {
    /// Whether sessions get the reasoning framework, and prompts its reminder.
    pub enabled: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Permissions {
    /// Whether assistants are told that sandboxed tools need no prompt.
    pub managed: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Provider {
    /// `cordon reload` connects the assistant if true, and disconnects it if false.
    enabled: Option<bool>,
    /// The assistant's model for inference. `auto` is its own choice.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summarization_model: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Named {
    pub name: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Switches {
    pub disabled: Vec<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Shipped {
    /// Whether assistants get any of them.
    pub enabled: bool,
    /// The names of those that they don't get.
    pub disabled: Vec<String>,
}

impl Default for Shipped {
    fn default() -> Self {
        Self { enabled: true, disabled: Vec::new() }
    }
}

impl Shipped {
    /// Whether assistants get the one of this name.
    pub fn has(&self, name: &str) -> bool {
        self.enabled && !self.disabled.iter().any(|off| off == name)
    }
}

impl Default for Reasoning {
    fn default() -> Self {
        Self { enabled: true }
    }
}

impl Default for Permissions {
    fn default() -> Self {
        Self { managed: true }
    }
}

impl Config {
    pub fn is_enabled(&self, provider: &str) -> bool {
        self.providers.get(provider).is_some_and(|provider| provider.enabled == Some(true))
    }

    /// Leaving one out is not enough to lose its guard.
    pub fn is_disabled(&self, provider: &str) -> bool {
        self.providers.get(provider).is_some_and(|provider| provider.enabled == Some(false))
    }
}

/// The file as it was read, and the changes made to it since.
pub struct ConfigFile {
    pub read: Document,
    pub config: Config,
    value: Value,
    unknown: Vec<String>,
}

impl ConfigFile {
    pub fn read(home: &Home) -> Result<Self> {
        Self::try_read(home)
            .map_err(|error| anyhow!("{error:#}\n  mend the file, or delete it to get the defaults"))
    }

    fn try_read(home: &Home) -> Result<Self> {
        let (path, mut unknown) = (home.config_file(), Vec::new());
        ensure!(
            !path.metadata().is_ok_and(|file| file.len() > MAX_SIZE),
            "can't use {}: it is larger than 1MiB",
            path.display()
        );
        let read = Document::read(&path, Syntax::LooseJson)?;
        let mut note = |key: serde_ignored::Path| unknown.push(key.to_string());
        let config: Config = serde_path_to_error::deserialize(serde_ignored::Deserializer::new(
            without_nulls(read.value.clone()),
            &mut note,
        ))
        .map_err(|error| {
            anyhow!(
                "can't use {}: `{}`: {}",
                path.display(),
                error.path(),
                text::without_type_names(&error.inner().to_string())
            )
        })?;
        unknown.retain(|key| key != "$schema" && key != "version");
        let mut value = read.value.clone();
        if read.text.is_none() {
            value = json!({ "$schema": "system/schemas/config.json", "version": cordon_protocol::version() });
            let Value::Object(defaults) = serde_json::to_value(&config)? else {
                unreachable!("it is a struct")
            };
            defaults.into_iter().for_each(|(key, default)| value[key] = default);
        }
        Ok(Self { read, config, value, unknown })
    }

    /// One for each key that has no effect.
    pub fn notes(&self) -> Vec<String> {
        let known = serde_json::to_value(&self.config).unwrap_or_default();
        let note = |key: &String| {
            let (above, name) = key.rsplit_once('.').map_or((Some(&known), &key[..]), |(above, name)| {
                (known.pointer(&format!("/{}", above.replace('.', "/"))), name)
            });
            let siblings =
                above.and_then(Value::as_object).into_iter().flat_map(|own| own.keys().map(String::as_str));
            format!(
                "config.json has `{}`, which is no setting{}",
                text::line(key, 80),
                text::did_you_mean(name, siblings)
            )
        };
        self.unknown.iter().take(20).map(note).collect()
    }

    pub fn set_provider(&mut self, name: &str, enabled: bool) {
        if self.config.is_enabled(name) != enabled {
            self.config.providers.entry(name.into()).or_default().enabled = Some(enabled);
            self.set(&["providers", name, "enabled"], enabled.into());
        }
    }

    /// Says whether that changed anything, as the next does.
    pub fn switch_rule(&mut self, name: &str, enabled: bool) -> bool {
        let changed = self.config.guard.switch(name, enabled);
        self.set(&["guard", "disabled"], json!(self.config.guard.disabled));
        changed
    }

    pub fn switch_command(&mut self, name: &str, enabled: bool) -> bool {
        let changed = self.config.commands.switch(name, enabled);
        self.set(&["commands", "disabled"], json!(self.config.commands.disabled));
        changed
    }

    pub fn switch_all_shipped(&mut self, enabled: bool) {
        self.config.shipped = Shipped { enabled, disabled: Vec::new() };
        self.set(&["shipped"], json!(self.config.shipped));
    }

    /// Enabling one while all are off leaves the others of `all` off, by name.
    pub fn switch_shipped(&mut self, name: &str, enabled: bool, all: &[&str]) {
        let shipped = &mut self.config.shipped;
        if enabled && !shipped.enabled {
            *shipped = Shipped { enabled, disabled: all.iter().map(|name| (*name).into()).collect() };
        }
        shipped.disabled.retain(|off| off != name);
        shipped.disabled.extend((!enabled).then(|| name.into()));
        self.set(&["shipped"], json!(self.config.shipped));
        if enabled && self.config.commands.disabled.iter().any(|off| off == name) {
            self.switch_command(name, true);
        }
    }

    fn set(&mut self, keys: &[&str], value: Value) {
        let mut place = &mut self.value;
        for key in keys {
            // Serde reads a list as a struct too.
            if !place.is_object() {
                *place = json!({});
            }
            place = &mut place[key];
        }
        *place = value;
    }

    /// The file with the changes in it.
    pub fn changed(&self) -> Result<Document> {
        self.read.with_value(&self.value)
    }

    pub fn save(&self) -> Result<()> {
        files::replace(&self.read.path, self.changed()?.text.unwrap_or_default().as_bytes(), 0o644)
    }
}

/// A null is a key that isn't set.
fn without_nulls(value: Value) -> Value {
    let Value::Object(members) = value else { return value };
    members
        .into_iter()
        .filter(|(_, value)| !value.is_null())
        .map(|(key, value)| (key, without_nulls(value)))
        .collect()
}

impl Switches {
    fn switch(&mut self, name: &str, enabled: bool) -> bool {
        let was_enabled = !self.disabled.iter().any(|off| off == name);
        if enabled {
            self.disabled.retain(|off| off != name);
        } else if was_enabled {
            self.disabled.push(name.into());
        }
        was_enabled != enabled
    }
}

/// The settings in force, for a process that asks often. It costs one `stat` while the file stays the same.
pub struct Watched {
    home: Home,
    path: PathBuf,
    loaded: Mutex<Option<(Stamp, Loaded)>>,
}

type Loaded = Result<Arc<Config>, String>;

impl Watched {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), path: home.config_file(), loaded: Mutex::default() }
    }

    pub fn get(&self) -> Loaded {
        let (stamp, mut loaded) = (Stamp::of(&self.path), self.loaded.lock());
        loaded.take_if(|(known, _)| *known != stamp);
        let load = || ConfigFile::try_read(&self.home).map(|file| Arc::new(file.config));
        loaded.get_or_insert_with(|| (stamp, load().map_err(|error| format!("{error:#}")))).1.clone()
    }
}
