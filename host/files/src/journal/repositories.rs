//! A repository's index, references and logs only make sense together, so an undo puts all of them back or none.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::entry::Entry;
use super::plan::{Plan, Step};
use super::tree::ItemId;
use crate::spot::Spot;

/// Stands for what an index has staged. `git status` writes the index anew and leaves that as it is.
pub type Staged = [u8; 32];

/// One of these changes with each commit, reset and switch.
const MOVES_WITH_HEAD: [&str; 3] = ["HEAD", "logs/HEAD", "reftable/tables.list"];

/// Whether it is in a repository's store of objects, from which an undo removes nothing. A later commit, branch or stash may need
/// any of them, and git prunes what is unused.
pub fn is_object(path: &Path) -> bool {
    let mut in_git_folder = path.iter().skip_while(|name| !name.as_encoded_bytes().ends_with(b".git"));
    in_git_folder.any(|name| name == "objects")
}

pub fn is_index(path: &Path) -> bool {
    path.ends_with("index") && git_folder(path).is_some()
}

/// None if it can't be read as an index.
pub fn staged(spot: &Spot) -> Option<Staged> {
    let index = crate::git_index::decode(spot)?;
    let mut digest = Sha256::new();
    for entry in index.entries() {
        let (mode, flags) = (entry.mode.bits().to_le_bytes(), entry.flags.bits().to_le_bytes());
        for part in [entry.id.as_bytes(), &mode, &flags, entry.path(&index), b"\0"] {
            digest.update(part);
        }
    }
    Some(digest.finalize().into())
}

/// For each repository that holds later work, puts one step that keeps its git folder in the place of those inside it.
pub fn keep_those_with_later_work(entry: &Entry, plan: &mut Plan) {
    let mut has_later_work: HashMap<PathBuf, bool> = HashMap::new();
    for (id, step) in plan.iter() {
        let path = entry.tree.path(*id);
        if let Some(folder) = git_folder(&path).filter(|_| !is_object(&path)) {
            *has_later_work.entry(folder.into()).or_default() |=
                matches!(step, Step::Keep { .. }) || is_index(&path) && has_head_moved(entry, *id, &path);
        }
    }
    has_later_work.retain(|_, has_later_work| *has_later_work);
    if has_later_work.is_empty() {
        return;
    }
    plan.retain(|(id, step)| {
        let path = entry.tree.path(*id);
        // A lock that a stopped git left behind would block every later one.
        let is_lock = *step == Step::Remove && path.extension().is_some_and(|ending| ending == "lock");
        is_lock || git_folder(&path).is_none_or(|folder| !has_later_work.contains_key(folder))
    });
    let folders = has_later_work.keys().filter_map(|folder| entry.tree.find(folder));
    plan.extend(folders.map(|id| (id, Step::Keep { with_earlier: false })));
}

/// Whether something else has moved `HEAD` since the entry left this index.
fn has_head_moved(entry: &Entry, index: ItemId, path: &Path) -> bool {
    let Some(left) = entry.tree.items[index].left else { return false };
    MOVES_WITH_HEAD.iter().any(|name| {
        let spot = Spot::at(path.with_file_name(name));
        let is_untouched = entry.tree.find(&spot.path).is_none_or(|id| !entry.tree.items[id].differs());
        is_untouched && spot.status.is_ok_and(|now| now.modified > left.modified)
    })
}

/// The git folder that a path is in.
fn git_folder(path: &Path) -> Option<&Path> {
    path.ancestors().skip(1).find(|folder| folder.ends_with(".git"))
}
