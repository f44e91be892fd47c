//! A case's own memory: what is in it before, and after.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use cordon_protocol::memory::CATEGORIES;
use serde::Deserialize;

use super::Case;

const LEARNINGS: &str = "learnings.md";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Learning {
    category: Option<String>,
    title: String,
    #[serde(default)]
    body: String,
}

impl Learning {
    fn category(&self) -> &str {
        self.category.as_deref().unwrap_or("fact")
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(CATEGORIES.contains(&self.category()), "the categories are {}", CATEGORIES.join(", "));
        ensure!(self.title.trim().lines().count() == 1, "a learning needs a title of one line");
        Ok(())
    }
}

impl Case {
    /// Makes the folder, with the case's learnings as the user's own for every project.
    pub fn fill_memory(&self, folder: &Path) -> Result<()> {
        let entry = |learning: &Learning| {
            let (category, title, body) = (learning.category(), learning.title.trim(), &learning.body);
            format!("\n---\n\n<!-- {category} | cwd: * | exposures: none -->\n\n### {title}\n\n{body}\n")
        };
        fs::create_dir(folder)?;
        Ok(fs::write(folder.join(LEARNINGS), self.learnings.iter().map(entry).collect::<String>())?)
    }
}

/// The text of the files that an extension can add to.
pub fn remembered(folder: &Path) -> String {
    let summaries = cordon_home::files::entries(&folder.join("sessions"));
    let files = summaries.map(|entry| entry.path()).chain([folder.join(LEARNINGS)]);
    files.filter_map(|file| fs::read_to_string(file).ok()).collect()
}
