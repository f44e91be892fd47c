//! `extensions.json`: what the owner wants installed. It may come from another machine, so by itself it
//! allows nothing.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::{anyhow, bail};
use cordon_home::files;
use cordon_policy::{Capability, ExtensionName, Limits};
use cordon_protocol::skill::Pin;
use cordon_protocol::{Error, Object};
use cordon_store::Store;
use serde::{Deserialize, Serialize};

use crate::Result;

const FORMAT: u32 = 1;
const MAX_SIZE: u64 = 16 << 20;

/// The store's note of what the file held when it was last read whole.
const LAST_READ: &str = "extensions-last-read";

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wishes {
    format: u32,
    #[serde(default)]
    pub extensions: BTreeMap<ExtensionName, Wish>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Wish {
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub digest: String,
    /// In a registry: the `:TAG` or `@DIGEST` that an update follows, and the digest of the manifest that it gave.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
    /// After a rollback, the signer that updates must have, since going back doesn't move the pin.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trusted: Option<String>,
    /// For a skill that Cordon packed: where it came from, and the digest of its files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pin: Option<Pin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<String>,
    #[serde(default = "enabled")]
    pub enabled: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaces: Option<ExtensionName>,
    #[serde(default)]
    pub grants: Vec<Capability>,
    /// Only those that differ from the manifest's.
    #[serde(default, skip_serializing_if = "Object::is_empty")]
    pub settings: Object,
    #[serde(default, skip_serializing_if = "Limits::is_default")]
    pub limits: Limits,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub previous: Option<Release>,
}

/// The part of a wish that an update replaces, and a rollback brings back.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Release {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    pub digest: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reference: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signer: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pin: Option<Pin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tree: Option<String>,
}

impl Wish {
    pub fn new(source: String, digest: String) -> Self {
        Self {
            source,
            digest,
            version: None,
            pin: None,
            tree: None,
            enabled: true,
            replaces: None,
            grants: Vec::new(),
            settings: Object::new(),
            limits: Limits::default(),
            reference: None,
            revision: None,
            signer: None,
            trusted: None,
            previous: None,
        }
    }

    /// Who must have signed the component with this digest.
    pub fn pinned_signer(&self, digest: &str) -> Option<&str> {
        self.trusted.as_ref().filter(|_| digest != self.digest).or(self.signer.as_ref()).map(String::as_str)
    }

    /// Also gives the one that it had.
    pub fn with_release(self, release: Release) -> (Self, Release) {
        let Self { version, digest, reference, revision, signer, pin, tree, .. } = self.clone();
        let old = Release { version, digest, reference, revision, signer, pin, tree };
        let Release { version, digest, reference, revision, signer, pin, tree } = release;
        (Self { version, digest, reference, revision, signer, pin, tree, ..self }, old)
    }
}

fn enabled() -> bool {
    true
}

impl Wishes {
    /// While the file can't be used, this gives what it last held on this machine, with the fault.
    pub fn read_or_recall(path: &Path, store: &Store) -> Result<(Self, Option<Error>)> {
        let last = store.note(LAST_READ)?;
        let fault = match Self::read(path) {
            Ok(wishes) => {
                let text = serde_json::to_string(&wishes).map_err(anyhow::Error::from)?;
                let is_known = last.map_or(wishes.extensions.is_empty(), |last| last == text);
                if !is_known && let Err(error) = store.set_note(LAST_READ, &text) {
                    tracing::error!("can't keep a copy of {}: {error:#}", path.display());
                }
                return Ok((wishes, None));
            }
            Err(fault) => fault,
        };
        let last = last.and_then(|last| Self::parse(last.as_bytes()).ok());
        let meanwhile = match last {
            Some(_) => "the guard and the extensions that it last listed on this machine go on running",
            None => "the guard goes on running, and no extension that you installed does",
        };
        let message = format!("{}\n  meanwhile, {meanwhile}", fault.message);
        Ok((last.unwrap_or_else(Self::none), Some(Error { message, ..fault })))
    }

    fn none() -> Self {
        Self { format: FORMAT, extensions: BTreeMap::new() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let parsed = match files::read_bounded(path, MAX_SIZE) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::none()),
            Err(error) if error.kind() == ErrorKind::FileTooLarge => Err(error.into()),
            Err(error) => return Err(anyhow!("can't read {}: {error}", path.display()).into()),
            Ok(bytes) => Self::parse(&bytes),
        };
        parsed.map_err(|error| {
            Error::invalid(format!(
                "can't use {}: {error}\n  the file is left as it is until you mend it",
                path.display()
            ))
        })
    }

    fn parse(bytes: &[u8]) -> anyhow::Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            format: u32,
        }
        let text = files::decode_text(bytes)?;
        let wishes = serde_json::from_str::<Self>(&text);
        // A newer format may have keys that this one doesn't, and then its number is the better message.
        let format = match &wishes {
            Ok(wishes) => wishes.format,
            Err(_) => serde_json::from_str::<Versioned>(&text).map_or(FORMAT, |versioned| versioned.format),
        };
        if format != FORMAT {
            bail!("it has format {format}, and this Cordon reads format {FORMAT}");
        }
        Ok(wishes?)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let text = serde_json::to_string_pretty(self).map_err(anyhow::Error::from)? + "\n";
        Ok(files::replace(path, text.as_bytes(), 0o644)?)
    }
}
