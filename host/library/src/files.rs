//! Reads the shipped content, and the user's files that override it.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cordon_config::front_matter::Markdown;
use cordon_home::{Home, files};
use include_dir::{Dir, DirEntry, include_dir};

static SHIPPED: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../guests/content");

pub const MAX_SIZE: u64 = 1 << 20;

/// Each file below a folder of the shipped content, by its path in the home.
pub fn shipped(folder: impl AsRef<Path>) -> Vec<(&'static Path, &'static str)> {
    let entries = SHIPPED.get_dir(folder).into_iter().flat_map(Dir::entries);
    let files = entries.flat_map(|entry| match entry {
        DirEntry::Dir(inner) => shipped(inner.path()),
        DirEntry::File(file) => Vec::from_iter(file.contents_utf8().map(|text| (file.path(), text))),
    });
    files.collect()
}

/// A file that the user wrote, of up to 1MiB.
pub fn read_text(path: &Path) -> Result<String> {
    files::decode_text(&files::read_bounded(path, MAX_SIZE)?)
}

/// What follows the front matter in a shipped file, such as `agents/engineer.md`, or in the user's that overrides it.
pub fn instructions(home: &Home, path: &str) -> Result<String> {
    let overriding = home.root.join("customizations").join(path);
    let text = match overriding.exists() {
        true => read_text(&overriding),
        false => SHIPPED
            .get_file(format!("system/{path}"))
            .and_then(|file| Some(file.contents_utf8()?.into()))
            .context("it is missing"),
    };
    text.and_then(|text| Ok(Markdown::parse(&text)?.body))
        .with_context(|| format!("can't read {}", overriding.display()))
}

pub fn visible_entries(folder: &Path) -> Vec<PathBuf> {
    let visible =
        files::entries(folder).filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = visible.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

/// `CodeReviewer` and `code_reviewer` are both `code-reviewer`.
pub fn name_of(written: &str) -> String {
    let mut name = String::new();
    for (before, c) in [' '].into_iter().chain(written.chars()).zip(written.chars()) {
        if c.is_uppercase() && before.is_lowercase() {
            name.push('-');
        }
        name.push(if c == '_' || c == ' ' { '-' } else { c.to_ascii_lowercase() });
    }
    name
}
