//! What a guest can do to a path.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordon_policy::{Access, FileFacts};
use parking_lot::RwLock;
use rustix::fs::{AtFlags, Dir, Mode, OFlags, Stat, Timestamps};
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorFlags, ErrorCode, OpenFlags};
use wasmtime_wasi::p2::{FsError, FsResult};

use super::Files;
use super::disk::{self, Spot, failed};
use crate::meter::Meter;

/// Counted against the write limit for each new file or folder: a block, which it takes at the least.
const ENTRY_COST: u64 = 4096;

/// Each entry of a folder is checked before it moves, while no guest can make files.
const MAX_MOVED_ENTRIES: usize = 10_000;

/// Held for writing by a rename and for reading by whatever makes a name. Without it, a second call could
/// swap what is being renamed after the gate has looked at it.
pub(super) static NAMES: RwLock<()> = RwLock::new(());

pub enum Handle {
    Folder(PathBuf),
    File(Arc<OpenFile>),
}

pub struct OpenFile {
    pub file: File,
    pub readable: bool,
    pub writable: bool,
    _counted: Arc<()>,
}

impl OpenFile {
    /// Allows and counts a write. A warm instance may hold a file that an earlier call opened.
    pub fn charge(&self, meter: &Meter, bytes: u64) -> FsResult<()> {
        if !self.writable || meter.read_only {
            return Err(ErrorCode::NotPermitted.into());
        }
        meter.charge_write(bytes).map_err(FsError::trap)
    }

    /// As [`OpenFile::charge`], for the zeroes between the file's end and `offset`.
    pub fn charge_up_to(&self, meter: &Meter, offset: u64) -> FsResult<()> {
        self.charge(meter, offset.saturating_sub(self.file.metadata()?.len()))
    }
}

pub struct Listing {
    pub entries: Dir,
    _counted: Arc<()>,
}

impl Files {
    pub(super) fn open(
        &mut self,
        path: &Path,
        follow: bool,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> FsResult<Handle> {
        let writable = flags.contains(DescriptorFlags::WRITE);
        let changes = writable || how.intersects(OpenFlags::CREATE | OpenFlags::TRUNCATE);
        let access = if changes { Access::Write } else { Access::Read };
        // An exclusive create fails on a link, wherever that leads.
        let spot = self.find(path, follow && !how.contains(OpenFlags::EXCLUSIVE), access)?;
        if spot.facts().folder {
            return if changes { Err(ErrorCode::IsDirectory.into()) } else { Ok(Handle::Folder(spot.path)) };
        }
        if how.contains(OpenFlags::DIRECTORY) {
            return Err(spot.stat.map_or_else(failed, |_| ErrorCode::NotDirectory.into()));
        }
        let counted = self.reserve_descriptor()?;
        if how.contains(OpenFlags::CREATE) && spot.stat.is_err() {
            self.meter.get().charge_write(ENTRY_COST).map_err(FsError::trap)?;
        }
        let readable = flags.contains(DescriptorFlags::READ) || !writable;
        let mut mode = match (readable, changes) {
            (_, false) => OFlags::RDONLY,
            (false, true) => OFlags::WRONLY,
            (true, true) => OFlags::RDWR,
        };
        mode.set(OFlags::CREATE, how.contains(OpenFlags::CREATE));
        mode.set(OFlags::EXCL, how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE));
        let opened = {
            let _names = changes.then(|| NAMES.read());
            spot.open(mode).map_err(failed)?
        };
        // What was opened may not be what was looked at, so nothing is cut short before this.
        let stat = rustix::fs::fstat(&opened).map_err(failed)?;
        if !spot.stat.is_ok_and(|seen| (seen.st_dev, seen.st_ino) == (stat.st_dev, stat.st_ino)) {
            self.check(&spot.path, disk::facts(&stat), access)?;
        }
        let file = File::from(opened);
        if how.contains(OpenFlags::TRUNCATE) {
            file.set_len(0)?;
        }
        Ok(Handle::File(Arc::new(OpenFile { file, readable, writable, _counted: counted })))
    }

    pub(super) fn list(&mut self, folder: &Path) -> FsResult<Listing> {
        let opened = self
            .find(folder, false, Access::Read)?
            .open(OFlags::RDONLY | OFlags::DIRECTORY)
            .map_err(failed)?;
        Ok(Listing { entries: Dir::new(opened).map_err(failed)?, _counted: self.reserve_descriptor()? })
    }

    pub(super) fn stat(&mut self, path: &Path, follow: bool) -> FsResult<Stat> {
        if self.leads_to_mount(path) {
            return rustix::fs::stat("/").map_err(failed);
        }
        self.find(path, follow, Access::Stat)?.stat.map_err(failed)
    }

    pub(super) fn read_link(&mut self, path: &Path) -> FsResult<String> {
        let spot = self.find(path, false, Access::Stat)?;
        let target = rustix::fs::readlinkat(spot.parent().map_err(failed)?, spot.name(), Vec::new())
            .map_err(failed)?;
        target.into_string().map_err(|_| ErrorCode::IllegalByteSequence.into())
    }

    pub(super) fn set_times(&mut self, path: &Path, follow: bool, times: &Timestamps) -> FsResult<()> {
        let spot = self.find(path, follow, Access::Write)?;
        rustix::fs::utimensat(spot.parent().map_err(failed)?, spot.name(), times, AtFlags::SYMLINK_NOFOLLOW)
            .map_err(failed)
    }

    pub(super) fn create_folder(&mut self, path: &Path) -> FsResult<()> {
        let spot = Spot::find(path);
        let folder = FileFacts { folder: true, ..FileFacts::default() };
        // Making every folder on the way to a granted one is common, and no fault.
        if self.leads_to_mount(path)
            || spot.stat.is_ok() && self.ask(&spot.path, spot.facts(), Access::Stat).is_ok()
        {
            return Err(ErrorCode::Exist.into());
        }
        self.check(&spot.path, folder, Access::Write)?;
        self.meter.get().charge_write(ENTRY_COST).map_err(FsError::trap)?;
        let _names = NAMES.read();
        rustix::fs::mkdirat(spot.parent().map_err(failed)?, spot.name(), Mode::from_raw_mode(0o777))
            .map_err(failed)
    }

    pub(super) fn remove(&mut self, path: &Path, flags: AtFlags) -> FsResult<()> {
        let spot = self.find(path, false, Access::Move)?;
        rustix::fs::unlinkat(spot.parent().map_err(failed)?, spot.name(), flags).map_err(failed)
    }

    pub(super) fn rename(&mut self, from: &Path, to: &Path) -> FsResult<()> {
        // Asked once before the lock is taken, so that a guest with no grant can't hold it.
        self.find(from, false, Access::Move)?;
        let _names = NAMES.write();
        let (from, to) = (self.find(from, false, Access::Move)?, Spot::find(to));
        self.check(&to.path, FileFacts { folder: from.facts().folder, ..to.facts() }, Access::Move)?;
        if from.facts().folder {
            self.check_contents(&from.path, &to.path)?;
        }
        let (from_parent, to_parent) = (from.parent().map_err(failed)?, to.parent().map_err(failed)?);
        rustix::fs::renameat(from_parent, from.name(), to_parent, to.name()).map_err(failed)
    }

    /// A folder moves only if each thing in it could have been moved by itself.
    fn check_contents(&mut self, from: &Path, to: &Path) -> FsResult<()> {
        let mut folders = vec![(from.to_owned(), to.to_owned())];
        let mut seen = 0;
        while let Some((old_folder, new_folder)) = folders.pop() {
            for entry in std::fs::read_dir(old_folder)? {
                seen += 1;
                if seen > MAX_MOVED_ENTRIES {
                    let why =
                        format!("a folder with more than {MAX_MOVED_ENTRIES} entries can't be moved at once");
                    return Err(self.refuse(
                        self.meter.get().profile.gate.refuse(&format!("move {}", from.display()), &why),
                    ));
                }
                let entry = entry?;
                let (old, new) = (entry.path(), new_folder.join(entry.file_name()));
                let facts = disk::facts(&rustix::fs::lstat(&old).map_err(failed)?);
                self.check(&old, facts, Access::Move)?;
                self.check(&new, facts, Access::Move)?;
                folders.extend(facts.folder.then_some((old, new)));
            }
        }
        Ok(())
    }

    pub(super) fn make_link(&mut self, path: &Path) -> FsResult<()> {
        self.check(&Spot::find(path).path, FileFacts { link: true, ..FileFacts::default() }, Access::Write)?;
        Err(ErrorCode::NotPermitted.into())
    }
}
