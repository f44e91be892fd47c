//! What a probe of the container back ends found.

use serde::{Deserialize, Serialize};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Backend {
    pub name: String,
    pub files: FileAccess,
}

/// How a strict container gets the host's files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum FileAccess {
    Live,
    /// `remedy` says how to get the live view.
    Copy {
        why: String,
        remedy: String,
    },
}
