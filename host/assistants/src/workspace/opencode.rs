use std::path::Path;

use anyhow::Result;
use cordon_home::files;

use super::{Containerized, MODEL_HOSTS, Program, installed, switched_on};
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

    fn vendor_hosts(&self) -> &'static [&'static str] {
        MODEL_HOSTS
    }

    fn login_files(&self) -> &'static [&'static str] {
        &[".local/share/opencode/auth.json"]
    }

    fn how_to_sign_in(&self) -> &'static str {
        "type /connect, and choose an API key or a headless method"
    }

    fn workspace_variables(&self) -> Vec<(String, String)> {
        switched_on(&[
            "OPENCODE_DISABLE_AUTOUPDATE",
            "OPENCODE_DISABLE_LSP_DOWNLOAD",
            "OPENCODE_DISABLE_MODELS_FETCH",
        ])
    }

    fn terminal_arguments(&self, begin: &Begin) -> Vec<String> {
        match begin {
            Begin::Fresh => Vec::new(),
            Begin::Resume(id) => vec![format!("--session={id}")],
            Begin::Fork(id) => vec![format!("--session={id}"), "--fork".into()],
        }
    }

    /// Once there is a plugin, it waits for npm to install this package, unless that seems done. Cordon's needs none.
    fn first_files(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("package.json", r#"{"dependencies":{"@opencode-ai/plugin":"*"}}"#),
            ("package-lock.json", r#"{"packages":{"":{"dependencies":{"@opencode-ai/plugin":"*"}}}}"#),
            ("node_modules/.keep", ""),
        ]
    }
}
