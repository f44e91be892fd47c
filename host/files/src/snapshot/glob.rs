//! Expands a path's wildcards. It errs towards matching, since keeping a file too many does no harm.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cordon_home::files::resolve;
use gix_glob::wildmatch::Mode;

use super::folders::{Contents, is_generated};
use super::missed::Cause;
use super::search::Search;
use crate::Kind;
use crate::spot::Spot;

impl Search<'_> {
    /// The paths that a pattern stands for, free of links before their last parts. Some may not exist.
    pub(super) fn expand(&mut self, pattern: &Path) -> Vec<PathBuf> {
        let parts: Vec<&OsStr> = pattern.iter().collect();
        let (plain, rest) = parts.split_at(parts.iter().take_while(|part| !has_wildcard(part)).count());
        if rest.is_empty() {
            return vec![Spot::find(pattern).path];
        }
        let (mut found, mut waiting) =
            (Vec::new(), vec![(resolve(&plain.iter().collect::<PathBuf>()), rest)]);
        while let Some((folder, rest)) = waiting.pop() {
            if self.is_late() {
                self.found.missed.add(pattern.into(), Cause::OutOfTime);
                break;
            }
            let crosses_folders = rest.len() > 1 && rest[0] == "**";
            let (part, after) = rest[usize::from(crosses_folders)..].split_first().expect("a part is left");
            let contents = self.folder(&folder).contents;
            if contents == Contents::Generated || self.is_closed(&folder) {
                continue;
            }
            for (name, kind) in Spot::at(folder.clone()).entries().unwrap_or_default() {
                let is_open = !is_generated(&name) && name != ".git";
                if crosses_folders && kind == Kind::Folder && is_open && contents == Contents::Work {
                    waiting.push((folder.join(&name), rest));
                }
                match kind {
                    _ if name != **part && !(is_open && matches(part, &name)) => {}
                    _ if after.is_empty() => found.push(folder.join(name)),
                    Kind::Folder => waiting.push((folder.join(name), after)),
                    Kind::Link => waiting.push((resolve(&folder.join(name)), after)),
                    _ => {}
                }
            }
        }
        found
    }
}

fn has_wildcard(part: &OsStr) -> bool {
    part.as_bytes().iter().any(|byte| b"*?[".contains(byte))
}

fn matches(pattern: &OsStr, name: &OsStr) -> bool {
    gix_glob::wildmatch(pattern.as_bytes().into(), name.as_bytes().into(), Mode::IGNORE_CASE)
}
