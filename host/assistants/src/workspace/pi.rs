use std::path::Path;

use anyhow::Result;

use super::{Containerized, MODEL_HOSTS, Program, installed, switched_on};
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

    fn vendor_hosts(&self) -> &'static [&'static str] {
        MODEL_HOSTS
    }

    fn login_files(&self) -> &'static [&'static str] {
        &[".pi/agent/auth.json"]
    }

    fn how_to_sign_in(&self) -> &'static str {
        "type /login, and paste an API key or the address at which the browser ends up"
    }

    fn workspace_variables(&self) -> Vec<(String, String)> {
        switched_on(&["PI_OFFLINE"])
    }

    fn terminal_arguments(&self, begin: &Begin) -> Vec<String> {
        match begin {
            Begin::Fresh => Vec::new(),
            Begin::Resume(id) => vec!["--session".into(), id.clone()],
            Begin::Fork(id) => vec!["--fork".into(), id.clone()],
        }
    }
}
