//! `cordon.toml`: what an extension says about itself, and asks for.

use std::collections::BTreeMap;

use cordon_policy::{Capability, ExtensionName};
use serde::{Deserialize, Serialize};

use crate::Object;

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub format: u32,
    pub name: ExtensionName,
    pub version: semver::Version,
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub instance: Instance,
    /// Each with the reason that the user is shown.
    #[serde(default)]
    pub capabilities: BTreeMap<Capability, String>,
    /// The defaults.
    #[serde(default)]
    pub settings: Object,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Instance {
    /// A new instance for each call.
    #[default]
    Fresh,
    /// One instance for each checkout, kept between calls.
    Warm,
}
