//! The skills that are part of Cordon. They have no scripts, and each gives way to anything else of its name.

use std::fs;

use anyhow::Result;
use cordon_config::{Config, ConfigFile};
use cordon_home::{Home, files};
use include_dir::{Dir, include_dir};

use crate::tree::{File, Tree};

static SKILLS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../guests/content/system/skills");

/// In `skills/`, this file lists the shipped skills whose names installed ones have taken.
const TAKEN: &str = ".taken";

pub fn names() -> impl Iterator<Item = &'static str> {
    SKILLS.dirs().filter_map(|skill| skill.path().to_str())
}

pub fn files(name: &str) -> Tree {
    let files = SKILLS.get_dir(name).into_iter().flat_map(Dir::files);
    files
        .filter_map(|file| Some((file.path().file_name()?.to_str()?.into(), File::plain(file.contents()))))
        .collect()
}

/// Gives the shipped skills that get a folder in `skills/`, and records the names that installed skills have.
pub fn choose(home: &Home, is_installed: impl Fn(&str) -> bool) -> Result<Vec<&'static str>> {
    let path = home.skills().join(TAKEN);
    let taken: String = names().filter(|name| is_installed(name)).map(|name| format!("{name}\n")).collect();
    if fs::read_to_string(&path).unwrap_or_default() != taken {
        files::replace(&path, taken.as_bytes(), 0o644)?;
    }
    let config = ConfigFile::read(home).map(|file| file.config).unwrap_or_default();
    Ok(names().filter(|name| !is_installed(name) && is_wanted(home, &config, name)).collect())
}

/// Whether the folder of this name in `skills/` is a shipped skill's, and not an installed one's.
pub fn has_folder(home: &Home, name: &str) -> bool {
    let taken = || fs::read_to_string(home.skills().join(TAKEN)).unwrap_or_default();
    names().any(|shipped| shipped == name) && !taken().lines().any(|taken| taken == name)
}

/// Some assistants keep commands and skills in one folder, so a command of the user's takes a skill's place.
pub fn is_wanted(home: &Home, config: &Config, name: &str) -> bool {
    let command = home.root.join(format!("customizations/commands/{name}.md"));
    config.shipped.has(name) && (!command.exists() || config.commands.disabled.iter().any(|off| off == name))
}
