//! An SQLite database is several files that only make sense together. Undoing some of them, or any while a program has
//! the database open, would corrupt it.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use rustix::fs::OFlags;
use rustix::process::{Flock, FlockType, fcntl_getlk};

use super::entry::Entry;
use super::tree::ItemId;
use crate::spot::Spot;

const COMPANIONS: [&str; 3] = ["-wal", "-shm", "-journal"];

/// The items that belong to a database which something else has changed since the entry began, or has locked now.
pub fn in_use(entry: &Entry, items: &[(PathBuf, ItemId)]) -> HashSet<ItemId> {
    let mut databases: HashMap<PathBuf, Vec<ItemId>> = HashMap::new();
    for id in 0..entry.tree.items.len() {
        if let Some(main) = main_file(Path::new(&entry.tree.items[id].position.name)) {
            databases.entry(entry.tree.path(id).with_file_name(main)).or_default();
        }
    }
    for (path, id) in items {
        let main = main_file(path).unwrap_or(path.clone());
        databases.entry(main).and_modify(|members| members.push(*id));
    }
    databases.retain(|main, members| {
        let items = || members.iter().map(|id| &entry.tree.items[*id]);
        let last_change = items().filter_map(|item| item.left).map(|left| left.modified).max();
        let has_later_work = |spot: &Spot| {
            let Ok(now) = spot.status else { return false };
            match entry.tree.find(&spot.path).map(|id| &entry.tree.items[id]) {
                Some(item) => item.left != Some(now.into()),
                None => Some(now.modified) > last_change && now.size > 0,
            }
        };
        let mut files = [""].into_iter().chain(COMPANIONS).map(|ending| {
            Spot::at(OsString::from_vec([main.as_os_str().as_bytes(), ending.as_bytes()].concat()).into())
        });
        items().any(|item| item.is_superseded) || files.any(|spot| has_later_work(&spot) || is_locked(&spot))
    });
    databases.into_values().flatten().collect()
}

/// The database that a file is a companion of, if it is one.
fn main_file(path: &Path) -> Option<PathBuf> {
    let bytes = path.as_os_str().as_bytes();
    let main = COMPANIONS.iter().find_map(|ending| bytes.strip_suffix(ending.as_bytes()))?;
    Some(OsString::from_vec(main.into()).into())
}

fn is_locked(spot: &Spot) -> bool {
    let holder =
        spot.open(OFlags::RDONLY, 0).and_then(|file| fcntl_getlk(file, &Flock::from(FlockType::WriteLock)));
    matches!(holder, Ok(Some(_)))
}
