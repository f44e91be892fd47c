//! The requests about names: looking up, listing, making, renaming and removing.

use std::ffi::{OsStr, OsString};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use cordon_files::{Error, Kind, Result, Session, Status};
use cordon_policy::{Access, Refusal};
use rustix::io::Errno;

use super::attempt;
use super::nodes::{Listing, NodeId};
use super::state::{Shared, State};

/// How long the kernel may keep what a watched folder's entry was. It is told of a change long before that.
const WATCHED: Duration = Duration::from_secs(600);

/// A change that is made through a file's other name is not reported.
const HARD_LINKED: Duration = Duration::from_secs(1);

/// Past this many in a folder, the kernel is not told to remember that a name is missing.
const MAX_MISSING: usize = 1024;

/// What the kernel is told about a name.
pub struct Entry {
    /// Zero if nothing is there.
    pub id: NodeId,
    pub status: Status,
    pub lasts: Duration,
}

impl Shared {
    pub fn look_up(&self, state: &mut State, parent: NodeId, name: &OsStr, process: u32) -> Result<Entry> {
        let folder = state.nodes.path(parent)?;
        let path = folder.join(name);
        let is_watched = self.watch(state, parent);
        match self.status_at(state, &path) {
            Ok(status) => {
                if is_watched && status.kind == Kind::File {
                    self.count_lookup(state, parent, &folder);
                }
                self.entry(state, parent, &path, status)
            }
            Err(Error::System(Errno::NOENT)) => {
                state.nodes.detach(parent, name);
                let status = state.nodes.get(parent)?.status;
                let missing = &mut state.nodes.folder(parent)?.missing;
                let is_remembered = is_watched && missing.len() < MAX_MISSING;
                missing.extend(is_remembered.then(|| name.to_owned()));
                Ok(Entry { id: 0, status, lasts: if is_remembered { WATCHED } else { Duration::ZERO } })
            }
            // What is hidden and what is missing look the same to the program.
            Err(Error::Refused(_, refusal)) => {
                refusal_to_note(&state.gated.session, &path, *refusal, process).map(&*state.gated.refused);
                Err(Errno::NOENT.into())
            }
            Err(error) => Err(error),
        }
    }

    /// The folders that are bound into the container exist whatever is granted.
    pub fn status_at(&self, state: &State, path: &Path) -> Result<Status> {
        match state.gated.session.look(path, false) {
            Err(Error::Refused(..)) if self.roots.iter().any(|root| root.starts_with(path)) => {
                Ok(rustix::fs::lstat(path)?.into())
            }
            looked => looked,
        }
    }

    pub fn entry(&self, state: &mut State, parent: NodeId, path: &Path, status: Status) -> Result<Entry> {
        let id = state.nodes.found(parent, path.file_name().unwrap_or_default(), status)?;
        let is_top_of_temp = state.gated.session.with_scope(|scope| {
            scope.temp_folder_of(path).is_some()
                && path.parent().is_some_and(|above| scope.temp_folder_of(above).is_none())
        });
        state.nodes.of_this_job.extend(is_top_of_temp.then_some(id));
        // A program may watch a folder that it never looks into.
        if status.kind == Kind::Folder && state.hears_of_changes() {
            self.watch(state, id);
        }
        Ok(Entry { id, status, lasts: self.lifetime(state, Some(parent), &status) })
    }

    pub fn lifetime(&self, state: &mut State, parent: Option<NodeId>, status: &Status) -> Duration {
        match parent.is_some_and(|parent| self.watch(state, parent)) {
            false => Duration::ZERO,
            true if status.kind == Kind::File && status.links > 1 => HARD_LINKED,
            true => WATCHED,
        }
    }

    /// Makes something new with `create`.
    pub fn make(
        &self,
        state: &mut State,
        parent: NodeId,
        name: &OsStr,
        create: impl FnOnce(&Session, &Path) -> Result<Status>,
    ) -> Result<Entry> {
        let path = state.nodes.path(parent)?.join(name);
        self.watch(state, parent);
        let status = create(&state.gated.session, &path)?;
        // An earlier file of that name may have had the same inode.
        state.nodes.detach(parent, name);
        self.entry(state, parent, &path, status)
    }

    /// Gives `add` each entry after a position, with its own, for as long as there is room. There is room for about
    /// `room` bytes of names and attributes.
    pub fn list(
        &self,
        state: &mut State,
        id: NodeId,
        after: u64,
        mut room: usize,
        mut add: impl FnMut(u64, &OsStr, &Entry),
    ) -> Result<()> {
        let path = state.nodes.path(id)?;
        self.watch(state, id);
        let listing = match state.nodes.folder(id)?.listing.clone().filter(|_| after > 0) {
            Some(listing) => listing,
            None => state.list_anew(id, &path, after == 0)?,
        };
        // The size of `fuse_direntplus`, with its name padded to 8 bytes.
        let mut fits = |name: &OsStr| {
            room.checked_sub(152 + name.len().next_multiple_of(8)).map(|left| room = left).is_some()
        };
        let folder = Entry { id, status: state.nodes.get(id)?.status, lasts: Duration::ZERO };
        let mut has_added = false;
        for (position, name) in [(1, "."), (2, "..")].into_iter().filter(|(position, _)| *position > after) {
            has_added = fits(name.as_ref());
            add(position, name.as_ref(), &folder);
        }
        let mut rest =
            &listing.entries[listing.entries.partition_point(|(position, _)| *position <= after)..];
        let session = Arc::clone(&state.gated.session);
        // An empty answer would end the listing, so it goes on past entries that have vanished.
        while let count @ 1.. = rest.iter().take_while(|(_, name)| fits(name)).count() {
            let (next, later) = rest.split_at(count);
            let statuses: Vec<Option<Status>> = match listing.is_whole {
                true => session.look_in(&path, next.iter().map(|(_, name)| name))?.collect(),
                false => next.iter().map(|(_, name)| self.status_at(state, &path.join(name)).ok()).collect(),
            };
            for ((position, name), status) in
                next.iter().zip(statuses).filter_map(|(entry, status)| Some((entry, status?)))
            {
                let entry = match listing.is_whole {
                    true => Entry {
                        id: state.nodes.found(id, name, status)?,
                        status,
                        lasts: self.lifetime(state, Some(id), &status),
                    },
                    false => self.entry(state, id, &path.join(name), status)?,
                };
                add(*position, name, &entry);
                has_added = true;
            }
            rest = later;
        }
        if !has_added && let Some((position, _)) = listing.entries.get(listing.entries.len() - rest.len()) {
            return self.list(state, id, position - 1, 4096, add);
        }
        state.nodes.folder(id)?.listing = has_added.then_some(listing);
        Ok(())
    }
}

impl State {
    /// An entry's position is a hash of its name, so that a listing can go on after the folder has changed.
    fn list_anew(&mut self, id: NodeId, path: &Path, is_first: bool) -> Result<Arc<Listing>> {
        let listing = self.gated.session.list(path)?;
        self.nodes.folder(id)?.was_listed = true;
        listing.refusal.filter(|_| is_first).map(&*self.gated.refused);
        self.nodes.of_this_job.extend((!listing.is_whole).then_some(id));
        let position =
            |name: &OsString| (BuildHasherDefault::<DefaultHasher>::default().hash_one(name) >> 2) + 3;
        let mut entries: Vec<_> =
            listing.entries.into_iter().map(|(name, _)| (position(&name), name)).collect();
        entries.sort_unstable();
        Ok(Arc::new(Listing { entries, is_whole: listing.is_whole }))
    }

    pub fn remove(&mut self, parent: NodeId, name: &OsStr, is_folder: bool) -> Result<()> {
        self.gated.session.remove(&self.nodes.path(parent)?.join(name), is_folder)?;
        self.unlink(parent, name);
        Ok(())
    }

    pub fn rename(
        &mut self,
        from: (NodeId, &OsStr),
        to: (NodeId, &OsStr),
        keeps_existing: bool,
    ) -> Result<()> {
        let path =
            |(parent, name)| self.nodes.path(parent).map(|folder: PathBuf| folder.join::<&OsStr>(name));
        self.gated.session.rename(&path(from)?, &path(to)?, keeps_existing)?;
        self.unlink(to.0, to.1);
        if let Some(id) = self.nodes.detach(from.0, from.1) {
            self.nodes.attach(id, to.0, to.1)?;
            // The kernel remembers that the old name is gone, for as long as it would have remembered the file.
            self.nodes.folder(from.0)?.missing.insert(from.1.into());
        }
        Ok(())
    }

    fn unlink(&mut self, parent: NodeId, name: &OsStr) {
        if let Some(node) = self.nodes.detach(parent, name).and_then(|id| self.nodes.get(id).ok()) {
            node.was_unlinked = true;
        }
    }

    /// What `access(2)` asks.
    pub fn check_access(&mut self, id: NodeId, mask: u32) -> Result<()> {
        let path = self.nodes.path(id)?;
        let Status { kind, mode, owner, .. } = self.nodes.get(id)?.status;
        let session = &self.gated.session;
        let user = rustix::process::getuid();
        let allowed = match (user.is_root(), kind == Kind::Folder || mode & 0o111 != 0) {
            (true, is_executable) => 0o6 | u32::from(is_executable),
            (false, _) if owner.0 == user.as_raw() => mode >> 6,
            (false, _) => mode >> 3 | mode,
        };
        if mask & !allowed & 0o7 != 0 {
            return Err(Errno::ACCESS.into());
        } else if session.with_scope(|scope| scope.is_listed_in_part(&path)) && kind == Kind::Folder {
            return Ok(());
        }
        let mut asked =
            [(0o4, Access::Read), (0o2, Access::Write)].into_iter().filter(|(bit, _)| mask & bit != 0);
        asked.try_for_each(|(_, access)| session.check(&path, access))
    }
}

/// Gives no refusal if the program looked for something that isn't there, since no grant would help with that.
fn refusal_to_note(session: &Session, hidden: &Path, refusal: Refusal, process: u32) -> Option<Refusal> {
    hidden.symlink_metadata().ok()?;
    let Some((path, access)) = attempt::of(process, hidden) else { return Some(refusal) };
    if access == Access::Read && path.symlink_metadata().is_err() {
        return None;
    }
    match session.check(&path, access) {
        Err(Error::Refused(_, exact)) => Some(*exact),
        _ => Some(refusal),
    }
}
