use std::path::Path;

use anyhow::Result;

use super::{Containerized, Program, installed};
use crate::chat::Begin;
use crate::pi::Pi;

/// Its scope has changed before.
const PACKAGE: &str = "/pi-coding-agent";

impl Containerized for Pi {
    /// The native build reads its manifest and themes from beside itself.
    fn program(&self, found: &Path) -> Result<Program> {
        let file = installed::resolve(found)?;
        if !installed::is_native(&file) {
            return Program::for_node("pi", &file, PACKAGE).ok_or_else(|| installed::unusable(found))?;
        }
        let is_alone = |folder: &&Path| ![".pi", "auth.json"].iter().any(|name| folder.join(name).exists());
        Ok(Program::new("pi", &file, installed::package_of(&file, PACKAGE).filter(is_alone).unwrap_or(&file)))
    }

    fn terminal_arguments(&self, begin: &Begin) -> Vec<String> {
        match begin {
            Begin::Fresh => Vec::new(),
            Begin::Resume(id) => vec!["--session".into(), id.clone()],
            Begin::Fork(id) => vec!["--fork".into(), id.clone()],
        }
    }
}
