//! Works out how to undo an entry, from what it did and what is on the disk now. Nothing here changes a file.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use cordon_policy::EARLIER_VERSION;
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::entry::Entry;
use super::foreseen::InGit;
use super::tree::{ItemId, Position};
use super::{databases, record::Stamp, repositories};
use crate::Kind;
use crate::spot::Spot;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Step {
    Remove,
    /// Gives it back its content, its position, or both.
    Revert {
        content: bool,
        position: bool,
    },
    /// If its place is taken, it is put beside that.
    Recreate,
    /// Its earlier version takes its place. It may be later work, so it is put beside that.
    Exchange,
    /// It holds later work. Its earlier version is put beside it, if the entry has that whole.
    Keep {
        with_earlier: bool,
    },
}

/// The steps by item, with the deepest item first.
pub type Plan = Vec<(ItemId, Step)>;

pub fn plan(entry: &Entry) -> Plan {
    let tree = &entry.tree;
    let mut items: Vec<(PathBuf, ItemId)> =
        (0..tree.items.len()).filter(|id| tree.items[*id].differs()).map(|id| (tree.path(id), id)).collect();
    items.sort_by(|a, b| b.cmp(a));
    let in_use = databases::in_use(entry, &items);
    let mut leaving = HashSet::new();
    let mut in_git = InGit::default();
    let mut plan = Plan::new();
    for (path, id) in items {
        let step = match in_use.contains(&id) {
            _ if tree.items[id].is_made() && repositories::is_object(&path) => None,
            true => tree.items[id].is_present.then_some(Step::Keep { with_earlier: false }),
            false => {
                let spot = Spot::at(path);
                let may_lose_work = tree.items[id].may_be_later_work
                    && !has_earlier_content(entry, id, &spot)
                    && !in_git.has(&spot);
                if may_lose_work { Some(Step::Exchange) } else { step(entry, id, &spot, &leaving) }
            }
        };
        if matches!(step, Some(Step::Remove | Step::Revert { position: true, .. })) {
            leaving.insert(id);
        }
        plan.extend(step.map(|step| (id, step)));
    }
    repositories::keep_those_with_later_work(entry, &mut plan);
    plan
}

fn step(entry: &Entry, id: ItemId, spot: &Spot, leaving: &HashSet<ItemId>) -> Option<Step> {
    let item = &entry.tree.items[id];
    if item.is_superseded {
        // Its successor goes back to the version that something else wrote.
        return (!item.is_successor)
            .then(|| Step::Keep { with_earlier: item.is_changed && entry.has_whole(id) });
    } else if !item.is_present {
        return entry.has_whole(id).then_some(Step::Recreate);
    }
    let now: Stamp = match spot.status {
        Ok(status) => status.into(),
        // The entry closed a folder above it, which the undo opens first.
        Err(Errno::ACCESS) => item.left?,
        Err(_) => {
            return (item.is_changed && item.has_all_blocks()).then_some(Step::Keep { with_earlier: true });
        }
    };
    let is_folder = now.kind == Kind::Folder && item.left.is_some_and(|left| left.kind == Kind::Folder);
    let is_as_left = item.left == Some(now) || is_folder || item.has_same_staged(spot);
    let Some(before) = &item.before else {
        let leaves =
            |name: &OsString| entry.tree.child(id, name).is_some_and(|child| leaving.contains(&child));
        let is_emptied = || spot.entries().into_iter().flatten().all(|(name, _)| leaves(&name));
        let goes = is_as_left && (!is_folder || is_emptied());
        return Some(if goes { Step::Remove } else { Step::Keep { with_earlier: false } });
    };
    if is_as_left {
        let content = item.is_changed && (!is_folder || item.left.is_some_and(|left| left.mode == now.mode));
        return (content || item.is_moved()).then_some(Step::Revert { content, position: item.is_moved() });
    }
    let is_back = !item.is_moved() && (now == before.stamp || has_earlier_content(entry, id, spot));
    (!is_back).then(|| Step::Keep { with_earlier: item.is_changed && item.has_all_blocks() && !is_folder })
}

/// Whether what is at a spot is what the item was, so that bringing the item back would give nothing new.
pub fn has_earlier_content(entry: &Entry, id: ItemId, spot: &Spot) -> bool {
    let (Some(before), Ok(now)) = (&entry.tree.items[id].before, spot.status) else { return false };
    let has_same_bytes = || {
        let current = spot.open(OFlags::RDONLY, 0).ok()?;
        let linked = entry.linked(id).and_then(|path| File::open(path).ok());
        let is_there = |(offset, block): (u64, Vec<u8>)| {
            let mut found = vec![0; block.len()];
            current.read_exact_at(&mut found, offset).is_ok() && found == block
        };
        Some(entry.content(id, linked.as_ref()).all(|block| block.is_ok_and(is_there)))
    };
    match now.kind {
        kind if kind != before.stamp.kind => false,
        Kind::File => now.size == before.stamp.size && entry.has_whole(id) && has_same_bytes() == Some(true),
        Kind::Link => spot.link_target().ok().map(OsString::from) == before.target,
        _ => true,
    }
}

/// The first free name for an earlier version of what is at a path.
pub fn beside(path: &Path) -> PathBuf {
    free_name(path, EARLIER_VERSION)
}

/// The first free name for the version that an undo moves out of the way.
pub fn aside(path: &Path) -> PathBuf {
    free_name(path, &format!("{EARLIER_VERSION}undo-"))
}

fn free_name(path: &Path, mark: &str) -> PathBuf {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    // A name has at most 255 bytes.
    let name = &name[..name.floor_char_boundary(230)];
    let mut names = (1..).map(|number| path.with_file_name(format!("{name}{mark}{number}")));
    names.find(|path| path.symlink_metadata().is_err()).expect("the numbers don't end")
}

/// For a dry run: what holds an item's old place and won't leave it.
pub fn blocker(entry: &Entry, id: ItemId, steps: &HashMap<ItemId, Step>) -> Option<Spot> {
    let Position { folder, name } = entry.tree.items[id].origin.as_ref()?;
    let leaves = |id| matches!(steps.get(&id), Some(Step::Remove | Step::Revert { position: true, .. }));
    if !entry.tree.items[*folder].is_present || entry.tree.child(*folder, name).is_some_and(leaves) {
        return None;
    }
    Some(Spot::at(entry.tree.path(*folder).join(name))).filter(|spot| spot.status.is_ok())
}
