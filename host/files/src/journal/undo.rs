//! Undoes an entry, through the same write path as any other change.
//!
//! All that the entry made or moved is taken out of the way first, and then all is put back from the top down. So the order
//! of the entry's own renames doesn't matter, and on a full disk room is freed before any is needed.

use std::fs::File;
use std::path::{Path, PathBuf};

use cordon_home::files::UNFINISHED;
use cordon_protocol::undo::{UndoAction, UndoStep};
use rustix::fs::{AtFlags, Gid, OFlags, Timespec, Timestamps, UTIME_OMIT, Uid};
use rustix::io::Errno;

use super::entry::Entry;
use super::plan::{Step, aside, beside, has_earlier_content, plan};
use super::record::Before;
use super::tree::{ItemId, Position};
use crate::spot::{Spot, errno};
use crate::writer::{Failure, Target, Writer};
use crate::{Kind, Status};

type Result<T> = std::result::Result<T, Failure>;

struct Undoing<'a> {
    /// Its tree follows each step, so that it always says where an item is.
    entry: &'a mut Entry,
    writer: &'a mut Writer,
    /// Each folder whose mode is set last, since it may not let its owner in.
    folder_modes: Vec<(ItemId, u32)>,
    done: Vec<UndoStep>,
}

pub fn undo(entry: &mut Entry, writer: &mut Writer) -> Vec<UndoStep> {
    let mut undoing = Undoing { entry, writer, folder_modes: Vec::new(), done: Vec::new() };
    let opened = undoing.open_folders();
    let mut steps = Vec::new();
    for (id, step) in plan(undoing.entry) {
        let path = undoing.entry.tree.path(id);
        match undoing.clear_the_way(id, step) {
            Ok(Some(action)) => undoing.report(&path, Ok(Some(action))),
            Ok(None) => steps.push((undoing.entry.tree.original_path(id), path, id, step)),
            Err(failure) => undoing.report(&path, Err(failure)),
        }
    }
    steps.sort_by(|a, b| a.0.cmp(&b.0));
    for (original, last, id, step) in steps {
        let action = undoing.put_back(id, step, &last);
        undoing.report(if matches!(step, Step::Keep { .. }) { &last } else { &original }, action);
    }
    undoing.close_folders(opened);
    undoing.done
}

impl Undoing<'_> {
    fn spot(&self, id: ItemId) -> Spot {
        Spot::at(self.entry.tree.path(id))
    }

    fn before(&self, id: ItemId) -> Result<Before> {
        Ok(self.entry.tree.items[id].before.clone().ok_or(Errno::NOENT)?)
    }

    fn report(&mut self, path: &Path, action: Result<Option<UndoAction>>) {
        let failed = |failure| {
            let error = match failure {
                Failure::Disk(error) => std::io::Error::from(error).to_string(),
                Failure::Journal(error) => {
                    format!("the journal can't keep it: {}", std::io::Error::from(error))
                }
            };
            Some(UndoAction::Failed { error })
        };
        let step = |action| UndoStep { path: path.to_string_lossy().into(), action, diff: None };
        self.done.extend(action.unwrap_or_else(failed).map(step));
    }

    /// Lets the owner into each folder that the entry closed. Gives those with the modes that they had.
    fn open_folders(&mut self) -> Vec<(ItemId, u32)> {
        let tree = &self.entry.tree;
        let is_closed = |id: &ItemId| {
            let item = &tree.items[*id];
            item.is_present
                && item.left.is_some_and(|left| left.kind == Kind::Folder && left.mode & 0o700 != 0o700)
        };
        let mut closed: Vec<_> =
            (0..tree.items.len()).filter(is_closed).map(|id| (tree.path(id), id)).collect();
        closed.sort();
        let mut opened = Vec::new();
        for (path, id) in closed {
            let spot = Spot::at(path);
            let Some(mode) = spot.status.ok().filter(|now| now.kind == Kind::Folder).map(|now| now.mode)
            else {
                continue;
            };
            if self.writer.set_mode(Target::At(&spot), mode | 0o700).is_ok() {
                opened.push((id, mode));
                let left = self.entry.tree.items[id].left.as_mut().filter(|left| left.mode == mode);
                left.into_iter().for_each(|left| left.mode |= 0o700);
            }
        }
        opened
    }

    fn close_folders(&mut self, opened: Vec<(ItemId, u32)>) {
        let modes: std::collections::HashMap<_, _> =
            opened.into_iter().chain(self.folder_modes.drain(..)).collect();
        let tree = &self.entry.tree;
        let present = modes.into_iter().filter(|(id, _)| tree.items[*id].is_present);
        let mut folders: Vec<_> = present.map(|(id, mode)| (tree.path(id), mode)).collect();
        folders.sort_by(|a, b| b.cmp(a));
        for (path, mode) in folders {
            let set = self.writer.set_mode(Target::At(&Spot::at(path.clone())), mode);
            self.report(&path, set.map(|_| None));
        }
    }

    /// Gives the action if nothing more is to be done for the item.
    fn clear_the_way(&mut self, id: ItemId, step: Step) -> Result<Option<UndoAction>> {
        match step {
            Step::Remove => match self.writer.remove(&self.spot(id)) {
                Err(Failure::Disk(Errno::NOTEMPTY | Errno::EXIST)) => {
                    return Ok(Some(UndoAction::Keep { earlier: None }));
                }
                removed => {
                    removed?;
                    self.entry.tree.take_out(id);
                    return Ok(Some(UndoAction::Remove));
                }
            },
            Step::Revert { content, position } => {
                let (spot, size) = (self.spot(id), self.before(id)?.stamp.size);
                if content && spot.status.is_ok_and(|now| now.kind == Kind::File && now.size > size) {
                    let file = self.open_to_write(id)?;
                    self.writer.set_size(Target::At(&self.spot(id)), &file, size)?;
                }
                if position {
                    self.set_aside(id)?;
                }
            }
            Step::Recreate | Step::Exchange | Step::Keep { .. } => {}
        }
        Ok(None)
    }

    /// Moves an item to a name of its own, in a folder that the undo won't remove.
    fn set_aside(&mut self, id: ItemId) -> Result<()> {
        let items = &self.entry.tree.items;
        let mut above =
            std::iter::successors(Some(items[id].position.folder), |id| Some(items[*id].position.folder));
        let folder = above.find(|folder| !items[*folder].is_made()).expect("no entry makes the root");
        let position =
            Position { folder, name: format!("{UNFINISHED}undo-{}-{id}", std::process::id()).into() };
        self.writer.rename(&self.spot(id), &Spot::at(self.entry.tree.path(folder).join(&position.name)))?;
        self.entry.tree.put(id, position);
        Ok(())
    }

    /// `last` is where the entry left the item.
    fn put_back(&mut self, id: ItemId, step: Step, last: &Path) -> Result<Option<UndoAction>> {
        let shown = |path: &Path| path.to_string_lossy().into_owned();
        let (content, position) = match step {
            Step::Keep { with_earlier: false } | Step::Remove => {
                return Ok(Some(UndoAction::Keep { earlier: None }));
            }
            Step::Keep { .. } => {
                let spot = Spot::at(beside(&self.origin(id)?.path));
                self.recreate(id, &spot)?;
                return Ok(Some(UndoAction::Keep { earlier: Some(shown(&spot.path)) }));
            }
            Step::Exchange => {
                let later = Spot::at(aside(last));
                self.writer.rename(&self.spot(id), &later)?;
                self.recreate(id, &self.spot(id))?;
                return Ok(Some(UndoAction::Exchange { later: shown(&later.path) }));
            }
            Step::Recreate => (false, true),
            Step::Revert { content, position } => (content, position),
        };
        let mut action = UndoAction::Restore;
        if position {
            let mut spot = self.origin(id)?;
            let is_back = step == Step::Recreate && has_earlier_content(self.entry, id, &spot);
            action = if step == Step::Recreate {
                UndoAction::Recreate
            } else {
                UndoAction::MoveBack { from: shown(last) }
            };
            if spot.status.is_ok() && !is_back {
                spot = Spot::at(beside(&spot.path));
                action = UndoAction::Keep { earlier: Some(shown(&spot.path)) };
            }
            match step {
                _ if is_back => {}
                Step::Recreate => self.recreate(id, &spot)?,
                _ => self.writer.rename(&self.spot(id), &spot)?,
            }
            let folder = self.entry.tree.items[id].origin.as_ref().ok_or(Errno::NOENT)?.folder;
            self.entry.tree.put(id, Position { folder, name: spot.name().into() });
            if is_back {
                return Ok(None);
            }
        }
        if content {
            self.restore(id)?;
        }
        Ok(Some(action))
    }

    /// An item's old place. The folders above it are made again if something else has removed them.
    fn origin(&mut self, id: ItemId) -> Result<Spot> {
        let Position { folder, name } = self.entry.tree.items[id].origin.clone().ok_or(Errno::NOENT)?;
        let folder = self.entry.tree.path(folder);
        let is_missing = |above: &&Path| Spot::at(above.into()).status == Err(Errno::NOENT);
        let missing: Vec<PathBuf> = folder.ancestors().take_while(is_missing).map(Into::into).collect();
        for path in missing.into_iter().rev() {
            self.writer.create_folder(&Spot::at(path), 0o777)?;
        }
        Ok(Spot::at(folder.join(name)))
    }

    fn recreate(&mut self, id: ItemId, spot: &Spot) -> Result<()> {
        let before = self.before(id)?;
        let linked = self.entry.linked(id);
        let is_untouched = |path: &PathBuf| {
            self.entry.tree.items[id].blocks.is_empty()
                && Spot::find(path).status.is_ok_and(|status| status.size == before.stamp.size)
        };
        match (before.stamp.kind, &before.target) {
            (Kind::Folder, _) => {
                self.writer.create_folder(spot, 0o700)?;
                self.folder_modes.push((id, before.stamp.mode));
            }
            (Kind::Link, Some(target)) => drop(self.writer.create_link(spot, target.as_ref())?),
            (Kind::File, _)
                if linked
                    .clone()
                    .filter(is_untouched)
                    .is_some_and(|file| self.writer.create_from(spot, &file).is_ok()) => {}
            (Kind::File, _) => {
                let linked = linked.map(File::open).transpose().map_err(errno)?;
                let (file, _) = self.writer.create_file(spot, OFlags::WRONLY, 0o600)?;
                if let Err(failure) = self.fill(id, &spot.path, &file, linked.as_ref()) {
                    // Half a file would pass for later work at the next try.
                    let _ = self.writer.remove(&Spot::at(spot.path.clone()));
                    return Err(failure);
                }
            }
            (kind, _) => drop(self.writer.create_special(spot, kind, before.stamp.mode)?),
        }
        // Only root can give a file to another user.
        let (user, group) = (Some(Uid::from_raw(before.owner.0)), Some(Gid::from_raw(before.owner.1)));
        let _ = rustix::fs::chownat(spot.parent()?, spot.name(), user, group, AtFlags::SYMLINK_NOFOLLOW);
        self.set_mode_and_time(&spot.path, &before)
    }

    fn restore(&mut self, id: ItemId) -> Result<()> {
        let (before, path) = (self.before(id)?, self.entry.tree.path(id));
        if before.stamp.kind == Kind::Folder {
            self.folder_modes.push((id, before.stamp.mode));
        } else if !self.entry.tree.items[id].blocks.is_empty() {
            let file = self.open_to_write(id)?;
            self.fill(id, &path, &file, None)?;
        }
        self.set_mode_and_time(&path, &before)
    }

    fn fill(&mut self, id: ItemId, path: &Path, file: &File, rest: Option<&File>) -> Result<()> {
        for block in self.entry.content(id, rest) {
            let (offset, bytes) = block.map_err(errno)?;
            let spot = Spot::at(path.into());
            self.writer.write(Target::Open(file, Status::of(file)?, Some(&spot)), file, &bytes, offset)?;
        }
        Ok(())
    }

    fn open_to_write(&mut self, id: ItemId) -> Result<File> {
        let spot = self.spot(id);
        let mode = spot.status?.mode;
        if mode & 0o200 == 0 {
            self.writer.set_mode(Target::At(&spot), mode | 0o200)?;
        }
        Ok(spot.open(OFlags::WRONLY, 0)?)
    }

    fn set_mode_and_time(&mut self, path: &Path, before: &Before) -> Result<()> {
        let spot = Spot::at(path.into());
        if !matches!(before.stamp.kind, Kind::Folder | Kind::Link) && spot.status?.mode != before.stamp.mode {
            self.writer.set_mode(Target::At(&spot), before.stamp.mode)?;
        }
        let last_access = Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT };
        let times = Timestamps { last_access, last_modification: before.stamp.modified.into() };
        self.writer.set_times(Target::At(&Spot::at(path.into())), &times).map(drop)
    }
}
