//! Tells when a project was saved. Looking again is simpler than watching, and works with any editor and file system.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cordon_home::files::Stamp;
use walkdir::{DirEntry, WalkDir};

/// Builds and editors write these.
const NOT_SOURCE: [&str; 7] =
    ["target", "node_modules", "__pycache__", "venv", "Cargo.lock", "package-lock.json", crate::cases::FILE];
const NOT_SOURCE_ENDINGS: [&str; 4] = [".wasm", ".sig", "~", "#"];

/// Two are equal if no source file changed between them.
pub fn stamps(project: &Path) -> BTreeMap<PathBuf, Stamp> {
    let sources = WalkDir::new(project).min_depth(1).into_iter().filter_entry(is_source).flatten();
    let files = sources.filter(|entry| !entry.file_type().is_dir());
    files.map(|file| (file.path().into(), Stamp::of(file.path()))).collect()
}

fn is_source(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    !name.starts_with('.')
        && !NOT_SOURCE.contains(&&*name)
        && !NOT_SOURCE_ENDINGS.iter().any(|end| name.ends_with(end))
}
