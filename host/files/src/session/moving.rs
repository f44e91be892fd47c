//! Renaming and removing.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordon_policy::{Access, FileFacts, Made, is_credential_name};
use parking_lot::RwLock;
use rustix::io::Errno;

use super::changing::ENTRY_COST;
use super::{Session, State};
use crate::spot::{Spot, open_folder};
use crate::{Kind, Result, Status};

/// Each entry of a folder is checked before it moves, while nothing else can make files.
const MAX_MOVED_ENTRIES: usize = 200_000;

/// Held for writing by a rename and for reading by whatever makes a name, before the session's own lock. Without it, a
/// second call could swap what is being renamed after the gate has looked at it.
pub(super) static NAMES: RwLock<()> = RwLock::new(());

impl Session {
    pub fn remove(&self, path: &Path, is_folder: bool) -> Result<()> {
        let mut state = self.to_change()?;
        let spot = state.reach(path, false, Access::Move)?;
        if let Err(refusal) = state.check(&spot, Access::Move) {
            // Git and `rmdir -p` try each folder above a removed file. No grant would let a full one go.
            let is_full = is_folder
                && state.may_list(&spot.path)
                && spot.entries().is_ok_and(|entries| !entries.is_empty());
            return Err(if is_full { Errno::NOTEMPTY.into() } else { refusal.into() });
        }
        let status = spot.status?;
        match (is_folder, status.kind == Kind::Folder) {
            (true, false) => return Err(Errno::NOTDIR.into()),
            (false, true) => return Err(Errno::ISDIR.into()),
            _ => {}
        }
        let is_own = state.made_of(&spot) == Made::InThisRun;
        state.write(&spot.path, |writer| writer.remove(&spot))?;
        if is_folder {
            state.forget_folder(&spot.path);
        }
        if is_own { state.refund(&spot.path, &status) } else { Ok(()) }
    }

    /// With `keeps_existing`, it fails rather than replace anything.
    pub fn rename(&self, from: &Path, to: &Path, keeps_existing: bool) -> Result<()> {
        // Asked once before the lock is taken, so that a program with no grant can't hold it.
        self.to_change()?.find(from, false, Access::Move)?;
        let _names = NAMES.write();
        let mut state = self.to_change()?;
        let from = state.find(from, false, Access::Move)?;
        let to = Spot::find(&self.rights.on_host(to));
        let status = from.status?;
        if to.status.is_ok() {
            state.check(&to, Access::Replace)?;
        }
        let facts = state.facts(&from, Access::Move);
        let is_own = facts.made > Made::No
            || from.path.parent().and_then(|above| state.own_folder_on(above)).is_some();
        state.check_arrival(&from, &to.path, facts)?;
        if keeps_existing && to.status.is_ok() {
            return Err(Errno::EXIST.into());
        } else if self.rights.mount_of(&from.path) != self.rights.mount_of(&to.path) {
            return Err(Errno::XDEV.into());
        } else if from.path == to.path {
            return Ok(());
        }
        let executables = match status.kind {
            Kind::Folder => state.check_contents(&from.path, &to.path, is_own)?,
            _ => Vec::new(),
        };
        let replaced_own = to.status.ok().filter(|_| state.made_of(&to) == Made::InThisRun);
        if facts.made == Made::InThisRun && state.is_in_temp(&from.path) && !state.is_in_temp(&to.path) {
            state.charge(&to.path, status.size as i64)?;
        }
        state.write(&from.path, |writer| writer.rename(&from, &to))?;

        if status.kind == Kind::Folder {
            state.forget_folder(&from.path);
            state.forget_folder(&to.path);
        }
        for (path, status) in executables {
            state.made_files().vacate(&path, &status);
        }
        // What it puts in the temp folder it must be able to find there.
        if is_own
            || state.is_in_temp(&to.path) && status.kind != Kind::Folder && !is_credential_name(to.name())
        {
            state.mark(&to.path, &status);
        }
        replaced_own.map_or(Ok(()), |replaced| state.refund(&to.path, &replaced))
    }
}

impl State {
    fn refund(&mut self, path: &Path, removed: &Status) -> Result<()> {
        let content = if removed.kind == Kind::File { removed.size as i64 } else { 0 };
        self.charge(path, -(ENTRY_COST + content))
    }

    /// Checks that what is at a spot may be at another path, and would be no more open to reading there.
    fn check_arrival(&mut self, from: &Spot, to: &Path, facts: FileFacts) -> Result<()> {
        self.ask_to_put(to, facts, from.status.as_ref().ok(), Access::Replace)?;
        if facts.carried_in.is_none() || !is_credential_name(from.name()) {
            return Ok(());
        }
        let there = FileFacts { carried_in: None, ..facts };
        match self.check(from, Access::Read) {
            Err(refusal) if self.ask(to, there, Access::Read).is_ok() => Err(refusal.into()),
            _ => Ok(()),
        }
    }

    /// A folder moves only if each thing in it could. Credentials, executable files and the links that stay inside it
    /// are carried along. Gives the user's executable files among it.
    fn check_contents(&mut self, from: &Path, to: &Path, is_own: bool) -> Result<Vec<(PathBuf, Status)>> {
        let (old_depth, new_depth) = (from.iter().count(), to.iter().count());
        let own_folder =
            to.parent().and_then(|above| self.own_folder_on(above)).or(is_own.then_some(new_depth));
        let mut executables = Vec::new();
        let mut folders = vec![(from.to_owned(), to.to_owned())];
        let mut seen = 0;
        while let Some((old_folder, new_folder)) = folders.pop() {
            let opened = open_folder(&old_folder).map(Arc::new);
            for (name, _) in Spot::at(old_folder.clone()).entries()? {
                seen += 1;
                if seen > MAX_MOVED_ENTRIES {
                    let why =
                        format!("a folder with more than {MAX_MOVED_ENTRIES} entries can't be moved at once");
                    return Err(self.rights.gate.refuse(&format!("move {}", from.display()), &why).into());
                }
                let old = Spot::in_folder(opened.clone(), old_folder.join(&name));
                let new = new_folder.join(&name);
                let Ok(status) = old.status else { continue };
                let facts = self.facts(&old, Access::Move);
                self.ask(&old.path, FileFacts { carried_in: Some(old_depth), ..facts }, Access::Move)?;
                self.check_arrival(
                    &old,
                    &new,
                    FileFacts { carried_in: Some(new_depth), own_folder, ..facts },
                )?;
                if facts.folder {
                    folders.push((old.path, new));
                } else if facts.executable
                    && facts.made < Made::InThisRun
                    && self.own_folder_on(&old_folder).is_none()
                {
                    executables.push((old.path, status));
                }
            }
        }
        Ok(executables)
    }
}
