//! The SDKs, templates and WIT, as they travel inside `cordon`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

const FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/embedded.rs"));

/// The files below one of the repository's folders, by their paths in it.
pub fn below(folder: &str) -> impl Iterator<Item = (&'static str, &'static [u8])> {
    FILES
        .iter()
        .filter_map(move |(path, content)| Some((path.strip_prefix(folder)?.strip_prefix('/')?, *content)))
}

pub fn text(path: &str) -> &'static str {
    let found = FILES.iter().find(|(own, _)| *own == path);
    found.and_then(|(_, content)| str::from_utf8(content).ok()).expect("it is embedded")
}

/// Differs whenever a file does whose path starts with one of these.
pub fn key(starts: &[&str]) -> String {
    let mut hash = Sha256::new();
    for (path, content) in FILES.iter().filter(|(path, _)| starts.iter().any(|start| path.starts_with(start)))
    {
        hash.update(Sha256::digest(path));
        hash.update(Sha256::digest(content));
    }
    hex::encode(&hash.finalize()[..6])
}

/// Makes `to` a copy of that folder. One that is current isn't touched, so that compilers rebuild nothing.
pub fn unpack(folder: &str, to: &Path) -> Result<()> {
    let (stamp, key) = (to.join(".version"), key(&[&format!("{folder}/")]));
    let is_whole =
        || below(folder).all(|(path, content)| fs::read(to.join(path)).is_ok_and(|found| found == content));
    if fs::read_to_string(&stamp).is_ok_and(|found| found == key) && is_whole() {
        return Ok(());
    }
    let _ = fs::remove_dir_all(to);
    below(folder).try_for_each(|(path, content)| write(&to.join(path), content))?;
    write(&stamp, key.as_bytes())
}

pub fn write(file: &Path, content: &[u8]) -> Result<()> {
    let made = file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, content));
    made.with_context(|| format!("can't write {}", file.display()))
}
