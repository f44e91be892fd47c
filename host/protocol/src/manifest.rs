//! `cordon.toml`: what an extension says about itself, and asks for.

use std::collections::BTreeMap;

use cordon_policy::{Capability, ExtensionName};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Object;

pub const FORMAT: u32 = 1;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    #[schemars(extend("const" = FORMAT))]
    pub format: u32,
    /// The start of each of its tools' names.
    #[schemars(pattern("^[a-z][a-z0-9-]*$"))]
    pub name: ExtensionName,
    /// A semantic version.
    #[schemars(with = "String", pattern(r"^\d+\.\d+\.\d+([-+].+)?$"), length(max = 64))]
    pub version: semver::Version,
    /// Shown at install.
    #[serde(default)]
    pub description: String,
    #[serde(default)]
    pub instance: Instance,
    /// What it asks for, each with the reason that the user is shown.
    #[serde(default)]
    #[schemars(extend("maxProperties" = 64, "propertyNames" = { "pattern": Capability::PATTERN }))]
    #[schemars(extend("additionalProperties" = { "type": "string", "minLength": 1 }))]
    pub capabilities: BTreeMap<Capability, String>,
    /// Defaults, which `cordon ext config` changes.
    #[serde(default)]
    #[schemars(extend("propertyNames" = { "pattern": "^[A-Za-z0-9_-]{1,64}$" }))]
    #[schemars(extend("additionalProperties" = {
        "type": ["string", "number", "boolean", "array"],
        "items": { "type": ["string", "number", "boolean"] },
    }))]
    pub settings: Object,
    /// What its scripts need from the registries. A skill that doesn't say has them found from its files.
    #[serde(default, skip_serializing_if = "Packages::is_empty")]
    pub packages: Packages,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Packages {
    /// Each is a name with its versions, such as `pypdf>=5`.
    pub pypi: Vec<String>,
    /// Each is a name with its versions, such as `docx@9`.
    pub npm: Vec<String>,
}

impl Packages {
    pub fn is_empty(&self) -> bool {
        self.pypi.is_empty() && self.npm.is_empty()
    }
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Instance {
    /// A new instance for each call.
    #[default]
    Fresh,
    /// One instance for each checkout, kept between calls.
    Warm,
}
