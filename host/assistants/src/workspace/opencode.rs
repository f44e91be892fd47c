use std::path::Path;

use anyhow::Result;
use cordon_home::files;

use super::{Containerized, Program, installed};
use crate::chat::Begin;
use crate::opencode::Opencode;

impl Containerized for Opencode {
    /// It searches with ripgrep, which it can't download there.
    fn program(&self, found: &Path) -> Result<Program> {
        let programs = ["-baseline", "", "-baseline-musl", "-musl"]
            .map(|variant| format!("opencode-{}{variant}/bin/opencode", installed::system()));
        let native = installed::native(&installed::resolve(found)?, "opencode-ai", &programs);
        let native = native.ok_or_else(|| installed::unusable(found))?;
        let program = Program::new("opencode", &native, &native);
        let ripgrep = files::find_program("rg").and_then(|found| installed::resolve(&found).ok());
        Ok(match ripgrep.filter(|file| installed::is_native(file)) {
            Some(ripgrep) => program.with("rg", &ripgrep),
            None => program,
        })
    }

    fn terminal_arguments(&self, begin: &Begin) -> Vec<String> {
        match begin {
            Begin::Fresh => Vec::new(),
            Begin::Resume(id) => vec![format!("--session={id}")],
            Begin::Fork(id) => vec![format!("--session={id}"), "--fork".into()],
        }
    }
}
