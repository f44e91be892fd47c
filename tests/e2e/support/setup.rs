//! What the tests of `init` and its neighbours share.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Ran, Value, World};

pub const CLAUDE: &str = ".claude/settings.json";
pub const CODEX: &str = ".codex/config.toml";
pub const ALL: &str = "--claude --codex --opencode --pi";

impl World {
    /// A world whose project is the user's folder, so that paths are relative to that.
    pub fn at_home() -> Self {
        let mut world = Self::with_built_ins();
        world.project = world.user.clone();
        world
    }

    pub fn settings(&self, path: &str) -> Value {
        serde_json::from_str(self.read(path).trim_start_matches('\u{feff}')).unwrap()
    }

    pub fn has(&self, path: &str) -> bool {
        self.project.join(path).symlink_metadata().is_ok()
    }

    /// Every folder and file of the user's, with its content and time, but for Cordon's state and cache.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, String> {
        fn walk(folder: &Path, found: &mut BTreeMap<PathBuf, String>) {
            for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
                let metadata = path.symlink_metadata().unwrap();
                if metadata.is_dir() && (path.ends_with(".local") || path.ends_with(".cache")) {
                    continue;
                }
                let content = fs::read(&path)
                    .map(|bytes| format!("{:?} {}", metadata.modified(), String::from_utf8_lossy(&bytes)));
                found.insert(path.clone(), content.unwrap_or_default());
                if metadata.is_dir() {
                    walk(&path, found);
                }
            }
        }
        let mut found = BTreeMap::new();
        walk(&self.user, &mut found);
        found
    }

    /// Runs a hook's line as an assistant does, but with none of the variables that `init` had.
    pub fn run_installed(&self, line: &str, payload: &Value) -> Ran {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", line]).env_clear().env("HOME", &self.user).current_dir(&self.project);
        Ran::of(shell, &payload.to_string())
    }
}
