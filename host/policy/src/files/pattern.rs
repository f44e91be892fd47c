//! A granted path as it is on this machine, with its wildcards.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::names::is_credential_name;

/// Stands for any number of folders.
pub const ANY_FOLDERS: &str = "**";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Granted {
    /// The part before the first wildcard. It is absolute.
    pub base: PathBuf,
    /// The names after `base`, of which the first has a wildcard.
    pub wildcards: Vec<String>,
    pub writable: bool,
}

/// One name of a path, and whether a grant must spell it out.
pub(super) type Name<'a> = (&'a OsStr, bool);

impl Granted {
    pub fn plain(base: PathBuf, writable: bool) -> Self {
        Self { base, wildcards: Vec::new(), writable }
    }

    /// Whether the grant matches this path or a folder above it.
    pub(super) fn covers(&self, names: &[Name]) -> bool {
        self.after_base(names).is_some_and(|rest| covers(&self.wildcards, rest))
    }

    /// Whether something below this folder may be covered.
    pub(super) fn lies_below(&self, names: &[Name]) -> bool {
        match self.after_base(names) {
            Some(rest) => leads(&self.wildcards, rest),
            None => {
                let mut base = self.base.iter();
                names.iter().all(|(name, _)| base.next() == Some(name))
            }
        }
    }

    pub fn has_wildcards_in(&self, folder: &Path) -> bool {
        !self.wildcards.is_empty() && folder.starts_with(&self.base)
    }

    fn after_base<'a, 'b>(&self, mut names: &'a [Name<'b>]) -> Option<&'a [Name<'b>]> {
        for part in &self.base {
            names = names.split_first().filter(|((name, _), _)| *name == part)?.1;
        }
        Some(names)
    }
}

fn covers(parts: &[String], names: &[Name]) -> bool {
    match (parts, names) {
        ([], _) => names.iter().all(|(_, is_protected)| !is_protected),
        ([part, rest @ ..], _) if part == ANY_FOLDERS => {
            covers(rest, names) || matches!(names, [(_, false), below @ ..] if covers(parts, below))
        }
        ([part, rest @ ..], [name, below @ ..]) => accepts(part, *name) && covers(rest, below),
        (_, []) => false,
    }
}

fn leads(parts: &[String], names: &[Name]) -> bool {
    match (parts, names) {
        ([], _) => false,
        (_, []) => true,
        ([part, rest @ ..], [(_, is_protected), below @ ..]) if part == ANY_FOLDERS => {
            !is_protected && leads(parts, below) || leads(rest, names)
        }
        ([part, rest @ ..], [name, below @ ..]) => accepts(part, *name) && leads(rest, below),
    }
}

/// A wildcard spells a protected name out only if it is one itself, as `*.pem` and `.env.*` are.
fn accepts(part: &str, (name, is_protected): Name) -> bool {
    let spells_it_out =
        || !part.contains('*') || is_credential_name(part.as_ref()) && is_credential_name(name);
    name.to_str().is_some_and(|name| matches(part, name)) && (!is_protected || spells_it_out())
}

/// Whether a name fits a pattern in which each `*` stands for any text.
pub fn matches(pattern: &str, name: &str) -> bool {
    // Most names differ from most patterns at one end, and this runs for each name of each path.
    let differs = |ours: Option<&u8>, theirs: Option<&u8>| ours != Some(&b'*') && ours != theirs;
    let (ours, theirs) = (pattern.as_bytes(), name.as_bytes());
    if differs(ours.first(), theirs.first()) || differs(ours.last(), theirs.last()) {
        return false;
    }
    let Some((first, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, last) = rest.rsplit_once('*').unwrap_or(("", rest));
    let between = name.strip_prefix(first).and_then(|name| name.strip_suffix(last));
    between
        .and_then(|name| middle.split('*').try_fold(name, |name, piece| Some(name.split_once(piece)?.1)))
        .is_some()
}
