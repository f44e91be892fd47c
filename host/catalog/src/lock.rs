//! What pins an MCP server's files.

use anyhow::{Context, Result};
use cordon_protocol::Digest;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// Every package of a server's tree, with its version and hash. Each is one line of `extensions.json`.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Lock(Vec<Box<RawValue>>);

impl Lock {
    pub fn of(entries: impl IntoIterator<Item = Value>) -> Self {
        Self(entries.into_iter().filter_map(|entry| to_raw_value(&entry).ok()).collect())
    }

    pub fn entries<T: DeserializeOwned>(&self) -> Result<Vec<T>> {
        let entries = self.0.iter().map(|entry| serde_json::from_str(entry.get()));
        entries.collect::<Result<_, _>>().context("its lock in extensions.json is damaged")
    }

    /// It is the same however an editor has laid the file out.
    pub fn digest(&self) -> Option<Digest> {
        let mut entries = Value::from(self.entries::<Value>().ok()?);
        entries.sort_all_objects();
        (!self.0.is_empty()).then(|| Digest::of(entries.to_string()))
    }
}
