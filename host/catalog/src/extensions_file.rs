//! `extensions.json`: what the owner wants installed. It may come from another machine, so by itself it
//! allows nothing.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{anyhow, bail};
use cordon_home::files;
use cordon_policy::{Capability, ExtensionName, HookEvent, Limit, Limits, ToolName, text};
use cordon_protocol::server::RunsIn;
use cordon_protocol::skill::Pin;
use cordon_protocol::{Digest, Error, Object, Result};
use cordon_store::Store;
use serde::{Deserialize, Serialize};

use crate::lock::Lock;

/// Format 2 adds the grants `git`, `undo`, `web`, `hook:turn.end` and `secret:NAME=VARIABLE`, wildcards in paths, MCP servers,
/// plugins, and the fields `projects`, `not_in`, `asks`, `hidden` and `publisher`.
const NEWEST_FORMAT: u32 = 2;
const MAX_HOOK_TIME_IN_FORMAT_1: u64 = 60_000;
const MAX_SIZE: u64 = 16 << 20;

/// The store's note of what the file held when it was last read whole.
const LAST_READ: &str = "extensions-last-read";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtensionsFile {
    format: u32,
    #[serde(default)]
    pub extensions: BTreeMap<ExtensionName, ExtensionEntry>,
    /// What pins each MCP server's files. They are long, so they come last.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub locks: BTreeMap<Digest, Lock>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ExtensionEntry {
    pub source: String,
    #[serde(flatten)]
    pub release: Release,
    /// After a rollback, the signer that updates must have, since going back doesn't move the pin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trusted: Option<String>,
    #[serde(default = "enabled")]
    pub enabled: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<ExtensionName>,
    #[serde(default)]
    pub grants: Vec<Capability>,
    /// The settings that differ from the manifest's.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub settings: Object,
    #[serde(default, skip_serializing_if = "Limits::is_default")]
    pub limits: Limits,
    /// If there are any, it is offered only in these projects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub projects: Vec<String>,
    /// It is not offered in these projects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_in: Vec<String>,
    /// Whether Cordon pre-approves none of its tools, whatever its grants are.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub asks: bool,
    /// Its tools that agents are not offered.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hidden: Vec<ToolName>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous: Option<Release>,
}

/// The part of an entry that an update replaces, and a rollback brings back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub digest: Digest,
    /// In a registry: the `:TAG` or `@DIGEST` that an update follows, and the digest of the manifest that it gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
    /// For a skill that Cordon packed: where it came from, and the digest of its files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pin: Option<Pin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<Digest>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub server: Option<ServerRelease>,
    /// For a plugin, `pin` names its marketplace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plugin: Option<PluginRelease>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PluginRelease {
    /// Its name in the marketplace.
    pub name: String,
    /// The commit or version, if it lies outside the marketplace.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// Those of its servers that have packages.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub servers: BTreeMap<String, PinnedServer>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PinnedServer {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Its key in `locks`.
    pub lock: Digest,
}

/// With its source and version, this is all that makes up an MCP server.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerRelease {
    /// The owner's arguments, with a variable in the place of each password.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<String>,
    /// A remote server's headers.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub headers: BTreeMap<String, String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runtime: Option<RunsIn>,
    /// Its key in `locks`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lock: Option<Digest>,
}

fn enabled() -> bool {
    true
}

impl Release {
    fn locks(&self) -> impl Iterator<Item = Digest> {
        let of_plugin =
            self.plugin.iter().flat_map(|plugin| plugin.servers.values()).map(|server| server.lock);
        self.server.iter().filter_map(|server| server.lock).chain(of_plugin)
    }
}

impl ExtensionEntry {
    pub fn new(source: String, release: Release) -> Self {
        Self {
            source,
            release,
            trusted: None,
            enabled: true,
            replaces: None,
            grants: Vec::new(),
            settings: Object::new(),
            limits: Limits::default(),
            projects: Vec::new(),
            not_in: Vec::new(),
            asks: false,
            hidden: Vec::new(),
            previous: None,
        }
    }

    /// Who must have signed the package with this digest.
    pub fn pinned_signer(&self, digest: Digest) -> Option<&str> {
        let trusted = self.trusted.as_deref().filter(|_| digest != self.release.digest);
        trusted.or(self.release.signer.as_deref())
    }
}

impl ExtensionsFile {
    /// While the file can't be used, this gives what it last held on this machine, with the fault.
    pub fn read_or_recall(path: &Path, store: &Store) -> Result<(Self, Option<Error>)> {
        let last = store.note(LAST_READ)?;
        let fault = match Self::read(path) {
            Ok(file) => {
                let json = file.to_json();
                let is_known = last.map_or(file.extensions.is_empty(), |last| last == json);
                if !is_known && let Err(error) = store.set_note(LAST_READ, &json) {
                    tracing::error!("can't keep a copy of {}: {error:#}", path.display());
                }
                return Ok((file, None));
            }
            Err(fault) => fault,
        };
        let last = last.and_then(|last| Self::parse(last.as_bytes()).ok());
        let meanwhile = match last {
            Some(_) => "the guard and the extensions that it last listed on this machine go on running",
            None => "the guard goes on running, and no extension that you installed does",
        };
        let message = format!("{}\n  meanwhile, {meanwhile}", fault.message);
        Ok((last.unwrap_or_default(), Some(Error { message, ..fault })))
    }

    pub fn read(path: &Path) -> Result<Self> {
        let parsed = match files::read_bounded(path, MAX_SIZE) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::default()),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => Err(error.into()),
            Err(error) => return Err(anyhow!("can't read {}: {error}", path.display()).into()),
            Ok(bytes) => Self::parse(&bytes),
        };
        parsed.map_err(|error| {
            let why = text::without_type_names(&error.to_string());
            let path = path.display();
            Error::invalid(format!("can't use {path}: {why}\n  the file is left as it is until you mend it"))
        })
    }

    fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        #[serde(expecting = "an object with a `format`")]
        struct Versioned {
            format: u32,
        }
        let json = files::decode_text(bytes)?;
        // A newer format may have keys that this one doesn't, so its number is read first.
        match serde_json::from_str(&json)? {
            Versioned { format: 1..=NEWEST_FORMAT } => Ok(serde_json::from_str(&json)?),
            Versioned { format: 0 } => bail!("there is no format 0"),
            Versioned { format } => bail!(
                "it has format {format}, and this Cordon reads formats up to {NEWEST_FORMAT}\n  \
                 a newer Cordon wrote it; get that one with: cordon update"
            ),
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        Ok(files::replace(path, self.to_json().as_bytes(), 0o644)?)
    }

    /// The file lives in dotfiles, where an older Cordon may read it. So it states the oldest format that can hold it.
    fn to_json(&self) -> String {
        let needs_format_2 = |grant: &Capability| match grant {
            Capability::Read(path) | Capability::Write(path) => path.has_wildcards(),
            Capability::Hook(event) => *event == HookEvent::TurnEnd,
            other => matches!(
                other,
                Capability::Git
                    | Capability::Listen
                    | Capability::Undo
                    | Capability::Web
                    | Capability::SecretVariable(..)
            ),
        };
        let is_format_2 = |entry: &ExtensionEntry| {
            entry.grants.iter().any(needs_format_2)
                || entry.release.server.is_some()
                || entry.release.plugin.is_some()
                || entry.limits.changed().any(Limit::is_for_servers)
                || entry.limits.get(Limit::HookTime) > MAX_HOOK_TIME_IN_FORMAT_1
                || !entry.projects.is_empty()
                || !entry.not_in.is_empty()
                || entry.asks
                || !entry.hidden.is_empty()
                || entry
                    .previous
                    .iter()
                    .chain([&entry.release])
                    .flat_map(|release| &release.pin)
                    .any(Pin::names_publisher)
        };
        let format = if self.extensions.values().any(is_format_2) { 2 } else { 1 };
        let mut file = Self { format, ..self.clone() };
        let releases =
            self.extensions.values().flat_map(|entry| entry.previous.iter().chain([&entry.release]));
        let in_use: Vec<_> = releases.flat_map(Release::locks).collect();
        file.locks.retain(|digest, _| in_use.contains(digest));
        serde_json::to_string_pretty(&file).expect("all its keys are text") + "\n"
    }
}
