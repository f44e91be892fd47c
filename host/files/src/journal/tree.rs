//! All that an entry touched, arranged as it is on the disk. It is built from the entry's records alone, so whoever
//! writes the entry and whoever reads it later have the same tree.

use std::collections::{BTreeMap, HashMap};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use super::record::{BLOCK, Before, Fate, Record, Stamp};
use super::repositories::{self, Staged};
use crate::Kind;
use crate::spot::Spot;

pub type ItemId = usize;

const ROOT: ItemId = 0;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Position {
    pub folder: ItemId,
    pub name: OsString,
}

/// A file, folder or link that the entry touched, or a folder above one.
#[derive(Debug)]
pub struct Item {
    /// Where it is, or was last.
    pub position: Position,
    /// Where it was when the entry began. None if the entry made it.
    pub origin: Option<Position>,
    pub is_present: bool,
    /// None for one that the entry made, or only passed through.
    pub before: Option<Before>,
    /// Whether its content, mode or times were changed.
    pub is_changed: bool,
    /// By their offset in the file: each one's offset in the entry, and its length.
    pub blocks: BTreeMap<u64, (u64, u32)>,
    pub left: Option<Stamp>,
    /// For a git index, what it held as the entry left it.
    pub staged: Option<Staged>,
    /// Something else changed it in the middle of the entry.
    pub is_superseded: bool,
    /// It is what a superseded item became.
    pub is_successor: bool,
    /// Set if it was kept before a call that runs outside Cordon.
    pub fate: Option<Fate>,
    /// Set if it was no longer as before when that call ended. The stamp is missing if it was gone.
    pub found: Option<Option<Stamp>>,
    /// It can't be told whether `left` is that call's work or someone's later work.
    pub may_be_later_work: bool,
    pub children: HashMap<OsString, ItemId>,
}

pub struct Tree {
    pub items: Vec<Item>,
    /// The rest is for a call that runs outside Cordon.
    pub description: Option<String>,
    /// Whether its end was heard of.
    pub has_ended: bool,
    /// How many of the files that it may destroy only git can bring back.
    pub left_to_git: u64,
}

impl Item {
    fn at(position: Position, origin: Option<Position>) -> Self {
        Self {
            position,
            origin,
            is_present: true,
            before: None,
            is_changed: false,
            blocks: BTreeMap::new(),
            left: None,
            staged: None,
            is_superseded: false,
            is_successor: false,
            fate: None,
            found: None,
            may_be_later_work: false,
            children: HashMap::new(),
        }
    }

    pub fn is_made(&self) -> bool {
        self.origin.is_none()
    }

    pub fn is_moved(&self) -> bool {
        self.origin.as_ref().is_some_and(|origin| *origin != self.position)
    }

    /// Whether the entry as a whole made a difference to it.
    pub fn differs(&self) -> bool {
        match self.is_made() {
            true => self.is_present,
            false => self.is_changed || self.is_moved() || !self.is_present,
        }
    }

    /// Whether it is a git index, and the one at a spot has the same staged.
    pub fn has_same_staged(&self, spot: &Spot) -> bool {
        self.staged.is_some() && self.staged == repositories::staged(spot)
    }

    /// Whether its blocks hold all of the content that it had.
    pub fn has_all_blocks(&self) -> bool {
        self.before.as_ref().is_some_and(|before| {
            before.stamp.kind != Kind::File || self.blocks.len() as u64 == before.stamp.size.div_ceil(BLOCK)
        })
    }
}

impl Default for Tree {
    fn default() -> Self {
        let root = Position { folder: ROOT, name: "/".into() };
        Self {
            items: vec![Item::at(root.clone(), Some(root))],
            description: None,
            has_ended: false,
            left_to_git: 0,
        }
    }
}

impl Tree {
    /// `end` is where the record ends in the entry's file. Gives the item that it is about, or none if it is damaged.
    pub fn apply(&mut self, record: &Record, end: u64) -> Option<ItemId> {
        let id = match *record {
            Record::Keep { ref path, .. } => self.reach(Path::new(path)),
            Record::Create { ref path } => {
                let position = self.position_of(Path::new(path))?;
                self.add(Item::at(position, None))
            }
            Record::LeftToGit { .. } | Record::Described { .. } | Record::CallEnded => ROOT,
            Record::Block { item, .. }
            | Record::Foreseen { item, .. }
            | Record::Found { item, .. }
            | Record::Superseded { item }
            | Record::Change { item }
            | Record::Rename { item, .. }
            | Record::Remove { item }
            | Record::Staged { item, .. }
            | Record::Left { item, .. } => Some(item).filter(|item| (1..self.items.len()).contains(item))?,
        };
        let item = &mut self.items[id];
        match record {
            Record::Keep { before, .. } => {
                item.left = Some(before.stamp);
                item.before = Some(before.clone());
            }
            Record::Block { offset, length, .. } => drop(item.blocks.insert(*offset, (end, *length))),
            Record::Superseded { .. } => {
                item.is_superseded = true;
                let position = item.position.clone();
                let origin = item.origin.clone().unwrap_or(position.clone());
                if item.is_present {
                    self.add(Item { is_successor: true, ..Item::at(position, Some(origin)) });
                }
            }
            Record::Create { .. } => {}
            Record::Change { .. } => (item.is_changed, item.staged) = (true, None),
            Record::Staged { staged, .. } => item.staged = Some(*staged),
            Record::Rename { to, .. } => {
                let position = self.position_of(Path::new(to))?;
                self.put(id, position);
            }
            Record::Remove { .. } => self.take_out(id),
            Record::Left { stamp, .. } => item.left = *stamp,
            Record::Foreseen { fate, .. } => {
                let known = item.fate.get_or_insert_default();
                known.is_removed |= fate.is_removed;
                known.is_overwritten |= fate.is_overwritten;
            }
            Record::LeftToGit { files } => self.left_to_git = self.left_to_git.saturating_add(*files),
            Record::Described { what } => self.description = Some(what.clone()),
            Record::CallEnded => {
                self.has_ended = true;
                self.items.iter_mut().for_each(|item| item.found = None);
            }
            Record::Found { stamp, .. } => item.found = Some(*stamp),
        }
        Some(id)
    }

    /// Whether it is of a call that runs outside Cordon.
    pub fn is_foreseen(&self) -> bool {
        self.left_to_git > 0 || self.items.iter().any(|item| item.fate.is_some())
    }

    /// Whether such a call had changed anything when it ended.
    pub fn has_run(&self) -> bool {
        self.items.iter().any(|item| item.found.is_some())
    }

    pub fn find(&self, path: &Path) -> Option<ItemId> {
        path.iter().skip(1).try_fold(ROOT, |folder, name| self.child(folder, name))
    }

    pub fn child(&self, folder: ItemId, name: &OsStr) -> Option<ItemId> {
        self.items[folder].children.get(name).copied()
    }

    pub fn path(&self, id: ItemId) -> PathBuf {
        self.path_by(id, |item| &item.position)
    }

    pub fn original_path(&self, id: ItemId) -> PathBuf {
        self.path_by(id, |item| item.origin.as_ref().unwrap_or(&item.position))
    }

    fn path_by(&self, id: ItemId, position: impl Fn(&Item) -> &Position) -> PathBuf {
        let above = |id: &ItemId| (*id != ROOT).then(|| position(&self.items[*id]).folder);
        // The bound ends a loop, which only a damaged entry has.
        let line: Vec<ItemId> = std::iter::successors(Some(id), above).take(self.items.len()).collect();
        line.iter().rev().map(|id| &position(&self.items[*id]).name).collect()
    }

    /// Moves an item, and takes out whatever was there.
    pub fn put(&mut self, id: ItemId, position: Position) {
        self.take_out(id);
        if let Some(replaced) = self.items[position.folder].children.insert(position.name.clone(), id) {
            self.items[replaced].is_present = false;
        }
        self.items[id].position = position;
        self.items[id].is_present = true;
    }

    pub fn take_out(&mut self, id: ItemId) {
        let Position { folder, name } = self.items[id].position.clone();
        if self.child(folder, &name) == Some(id) {
            self.items[folder].children.remove(&name);
        }
        self.items[id].is_present = false;
    }

    fn add(&mut self, item: Item) -> ItemId {
        let position = item.position.clone();
        self.items.push(item);
        self.put(self.items.len() - 1, position);
        self.items.len() - 1
    }

    fn position_of(&mut self, path: &Path) -> Option<Position> {
        Some(Position { name: path.file_name()?.into(), folder: self.reach(path.parent()?) })
    }

    /// Finds the item at a path, and adds those on the way that are not yet known.
    fn reach(&mut self, path: &Path) -> ItemId {
        path.iter().skip(1).fold(ROOT, |folder, name| {
            self.child(folder, name).unwrap_or_else(|| {
                let position = Position { folder, name: name.into() };
                self.add(Item::at(position.clone(), Some(position)))
            })
        })
    }
}
