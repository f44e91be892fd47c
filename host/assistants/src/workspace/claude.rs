use std::path::Path;

use anyhow::Result;
use serde_json::Value;

use super::{Containerized, Program, installed};
use crate::chat::Begin;
use crate::claude::{Claude, STATE};
use crate::setup::{Edited, in_file, object_at};

const PACKAGE: &str = "@anthropic-ai/claude-code";

impl Containerized for Claude {
    /// Its older packages hold a script.
    fn program(&self, found: &Path) -> Result<Program> {
        let file = installed::resolve(found)?;
        let programs = ["", "-musl"].map(|libc| format!("{PACKAGE}-{}{libc}/claude", installed::system()));
        match installed::native(&file, PACKAGE, &programs) {
            Some(native) => Ok(Program::new("claude", &native, &native)),
            None => Program::for_node("claude", &file, PACKAGE).ok_or_else(|| installed::unusable(found))?,
        }
    }

    fn terminal_arguments(&self, begin: &Begin) -> Vec<String> {
        match begin {
            Begin::Fresh => Vec::new(),
            Begin::Resume(id) => vec![format!("--resume={id}")],
            Begin::Fork(id) => vec![format!("--resume={id}"), "--fork-session".into()],
        }
    }

    /// In a chat it trusts the project without asking, so the question would protect nothing.
    fn settle_in(&self, settings: &mut [Value], project: &str) -> Edited {
        let state = object_at(&mut settings[STATE], &[]).map_err(in_file(STATE))?;
        state.entry("hasCompletedOnboarding").or_insert(true.into());
        let own = object_at(&mut settings[STATE], &["projects", project]).map_err(in_file(STATE))?;
        own.entry("hasTrustDialogAccepted").or_insert(true.into());
        Ok(())
    }
}
