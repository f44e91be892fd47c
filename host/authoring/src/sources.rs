//! Tells when a project was saved. Looking again is simpler than watching, and works with any editor and file system.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use cordon_home::files::Stamp;

/// Builds and editors write these.
const NOT_SOURCE: [&str; 7] =
    ["target", "node_modules", "__pycache__", "venv", "Cargo.lock", "package-lock.json", crate::cases::FILE];
const NOT_SOURCE_ENDINGS: [&str; 4] = [".wasm", ".sig", "~", "#"];

/// Two are equal if no source file changed between them.
pub fn stamps(project: &Path) -> BTreeMap<PathBuf, Stamp> {
    let (mut stamps, mut waiting) = (BTreeMap::new(), vec![project.to_owned()]);
    while let Some(folder) = waiting.pop() {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with('.')
                || NOT_SOURCE.contains(&name.as_str())
                || NOT_SOURCE_ENDINGS.iter().any(|end| name.ends_with(end))
            {
                continue;
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                waiting.push(entry.path());
            } else {
                stamps.insert(entry.path(), Stamp::of(&entry.path()));
            }
        }
    }
    stamps
}
