//! A new project.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use cordon_policy::ExtensionName;

use crate::{Language, embedded};

/// What a template has in the place of the project's name, and of that name as it starts its tools' names.
const NAME: [&str; 2] = ["extension-name", "extension_name"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Tool,
    Hook,
    /// A tool, and instructions that say when to use it.
    Skill,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Tool, Self::Hook, Self::Skill];

    pub fn name(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Hook => "hook",
            Self::Skill => "skill",
        }
    }
}

/// The folder may exist, if nothing in it would be overwritten.
pub fn create(folder: &Path, name: &ExtensionName, language: Language, kind: Kind) -> Result<()> {
    name.check_third_party()?;
    let code = if kind == Kind::Skill { Kind::Tool } else { kind }.name();
    let parts =
        [format!("common/{code}"), format!("common/{}", kind.name()), format!("{}/{code}", language.name())];
    let parts = parts.map(|part| format!("sdk/templates/{part}"));
    let files: BTreeMap<_, _> = parts.iter().flat_map(|part| embedded::below(part)).collect();
    for file in files.keys().map(|path| folder.join(path)) {
        ensure!(file.symlink_metadata().is_err(), "{} exists already\n  name a new folder", file.display());
    }
    for (path, content) in files {
        let text = String::from_utf8_lossy(content)
            .replace(NAME[0], name.as_str())
            .replace(NAME[1], &name.as_str().replace('-', "_"));
        embedded::write(&folder.join(path), text.as_bytes())?;
    }
    if !folder.join(".gitignore").exists() {
        embedded::write(&folder.join(".gitignore"), b"/*.wasm\n/*.wasm.sig\n/node_modules\n/target\n")?;
    }
    language.unpack_sdk(folder)
}
