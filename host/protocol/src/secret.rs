//! Secrets. A value goes in and never comes back out.

use cordon_policy::{HostList, SecretName};
use serde::{Deserialize, Serialize};

pub const DEFAULT_HEADER: &str = "Authorization: Bearer {}";

/// Has no `Debug`, so that it can't end up in a log.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Secret {
    pub host: HostList,
    /// A header line, with `{}` where the value goes.
    pub header: String,
    pub value: String,
    /// A random text of this machine's, from which placeholders are made. The store fills it in.
    #[serde(skip)]
    pub placeholder_key: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SecretInfo {
    pub name: SecretName,
    pub host: HostList,
    pub header: String,
}
