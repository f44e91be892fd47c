use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use super::{Containerized, Program, installed};
use crate::chat::Begin;
use crate::codex::{CONFIG, Codex};
use crate::plain;
use crate::setup::{Edited, in_file, object_at};

impl Containerized for Codex {
    /// Its helpers are in the folder that has its manifest.
    fn program(&self, found: &Path) -> Result<Program> {
        let native =
            plain::codex::native(&installed::resolve(found)?).filter(|file| installed::is_native(file));
        let native = installed::resolve(&native.ok_or_else(|| installed::unusable(found))?)?;
        let folder = native.ancestors().nth(2).filter(|folder| folder.join("codex-package.json").is_file());
        Ok(Program::new("codex", &native, folder.unwrap_or(&native)))
    }

    fn terminal_arguments(&self, begin: &Begin) -> Vec<String> {
        match begin {
            Begin::Fresh => Vec::new(),
            Begin::Resume(id) => vec!["resume".into(), id.clone()],
            Begin::Fork(id) => vec!["fork".into(), id.clone()],
        }
    }

    fn settle_in(&self, settings: &mut [Value], project: &str) -> Edited {
        let mut defaults = vec![
            // Its own sandbox may not work inside the container.
            (vec![], "sandbox_mode", json!("danger-full-access")),
            (vec![], "check_for_update_on_startup", json!(false)),
            (vec!["analytics"], "enabled", json!(false)),
            // Containers share the home, and one's commands must not run in another.
            (vec!["features"], "daemon_auto_start", json!(false)),
            // It fetches their list from a host that the container can't reach.
            (vec!["features"], "plugins", json!(false)),
        ];
        // Trust would load the project's own rules and hooks, which is for the user to decide.
        if !Path::new(project).join(".codex").exists() {
            defaults.push((vec!["projects", project], "trust_level", json!("trusted")));
        }
        for (table, key, value) in defaults {
            object_at(&mut settings[CONFIG], &table).map_err(in_file(CONFIG))?.entry(key).or_insert(value);
        }
        Ok(())
    }
}
