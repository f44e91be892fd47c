//! `setup.json`, in the state folder: what Cordon put where on this machine, and what was there before.

use std::collections::{BTreeMap, BTreeSet};
use std::io::ErrorKind;
use std::path::PathBuf;

use anyhow::{Result, anyhow, ensure};
use cordon_home::{Home, files};
use serde::{Deserialize, Serialize};

use crate::adoption::Adoption;
use crate::connection::Connection;
use crate::raw_skills::Replaced;

const FORMAT: u32 = 1;

/// The ledger may be large, since it holds copies of settings files.
const MAX_SIZE: u64 = 512 << 20;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    format: u32,
    pub connections: Vec<Connection>,
    pub settings: BTreeMap<PathBuf, Edited>,
    pub system: Digests,
    /// The folders that Cordon created.
    pub folders: BTreeSet<PathBuf>,
    /// The projects that have a skill, a command or an agent to which a shipped one gave way.
    pub projects: BTreeSet<PathBuf>,
    /// The raw skills whose places installed ones have taken.
    pub skills: Vec<Replaced>,
    pub adoptions: BTreeMap<String, Adoption>,
}

/// Generated files, as they were written.
pub type Digests = BTreeMap<PathBuf, String>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Edited {
    /// The text without Cordon's entries, or none if there was no file.
    pub original: Option<String>,
    /// The digest of the text with them.
    pub written: String,
}

pub fn digest(text: &str) -> String {
    cordon_protocol::Digest::of(text).hex()
}

impl Ledger {
    pub fn read(home: &Home) -> Result<Self> {
        let path = home.state.join("setup.json");
        let read = || {
            let ledger: Self = match files::read_bounded(&path, MAX_SIZE) {
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    Self { format: FORMAT, ..Self::default() }
                }
                bytes => serde_json::from_slice(&bytes?)?,
            };
            let format = ledger.format;
            ensure!(format == FORMAT, "it has format {format}, and this Cordon reads {FORMAT}");
            Ok(ledger)
        };
        let remedy = "delete it, and run `cordon init` to make it again";
        read().map_err(|error| anyhow!("can't use {}: {error}\n  {remedy}", path.display()))
    }

    pub fn write(&self, home: &Home) -> Result<()> {
        files::replace(&home.state.join("setup.json"), &serde_json::to_vec_pretty(self)?, 0o600)
    }

    /// The ledger that holds until every file is as in `later`. It forgets nothing, so that a write which
    /// fails can be redone.
    pub fn on_the_way_to(&self, later: &Self) -> Self {
        let joined = |earlier: &Digests, later: &Digests| -> Digests {
            later.clone().into_iter().chain(earlier.clone()).collect()
        };
        let mut both = self.clone();
        both.settings.extend(later.settings.clone());
        both.system = joined(&self.system, &later.system);
        both.folders.extend(later.folders.clone());
        both.skills.retain(|skill| !later.skills.contains(skill));
        both.skills.extend(later.skills.clone());
        for new in &later.connections {
            let Some(known) = both.connections.iter_mut().find(|known| known.is_same(new)) else {
                both.connections.push(new.clone());
                continue;
            };
            known.generated = joined(&known.generated, &new.generated);
            known.adopted.retain(|adopted| !new.adopted.contains(adopted));
            known.adopted.extend(new.adopted.clone());
            known.approved.retain(|tool| !new.approved.contains(tool));
            known.approved.extend(new.approved.clone());
        }
        both
    }

    pub fn add(&mut self, new: Connection) {
        if !self.connections.iter().any(|known| known.is_same(&new)) {
            self.connections.push(new);
        }
    }
}
