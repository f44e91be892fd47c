//! The one write path. Every change to a host file is made here, after the journal has what it takes to undo it.
//! Nothing here asks the gate.

use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;

use rustix::fs::{AtFlags, CWD, OFlags, Timestamps};
use rustix::io::Errno;

use crate::journal::{ItemId, Record, Recorder};
use crate::spot::{Spot, errno, to_mode};
use crate::{Kind, Status};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Failure {
    Disk(Errno),
    /// The change was not made, because it could not have been undone.
    Journal(Errno),
}

impl From<Errno> for Failure {
    fn from(error: Errno) -> Self {
        Self::Disk(error)
    }
}

type Result<T> = std::result::Result<T, Failure>;

/// What is changed.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    At(&'a Spot),
    /// An open file as it is now. It comes with its spot, unless the entry knows it as it is or it has no name left.
    Open(&'a File, Status, Option<&'a Spot>),
}

#[derive(Default)]
pub struct Writer {
    /// None for files that are Cordon's or the extension's own, which no undo concerns.
    pub recorder: Option<Recorder>,
    /// Whether a change is made even if the journal can't take it. A rollback on a full disk needs that.
    pub goes_on_unrecorded: bool,
    /// Whether it did.
    pub has_gap: bool,
}

impl Writer {
    pub fn recording(recorder: Recorder) -> Self {
        Self { recorder: Some(recorder), ..Self::default() }
    }

    pub fn create_file(&mut self, spot: &Spot, flags: OFlags, mode: u32) -> Result<(File, Status)> {
        let create = || spot.open(flags | OFlags::CREATE | OFlags::EXCL, mode);
        self.create(spot, create, |file| Status::of(file))
    }

    pub fn create_folder(&mut self, spot: &Spot, mode: u32) -> Result<Status> {
        self.create_by_name(spot, || rustix::fs::mkdirat(spot.parent()?, spot.name(), to_mode(mode)))
    }

    pub fn create_link(&mut self, spot: &Spot, target: &Path) -> Result<Status> {
        self.create_by_name(spot, || rustix::fs::symlinkat(target, spot.parent()?, spot.name()))
    }

    /// Gives a file of the journal's another name.
    pub fn create_from(&mut self, spot: &Spot, file: &Path) -> Result<Status> {
        self.create_by_name(spot, || {
            rustix::fs::linkat(CWD, file, spot.parent()?, spot.name(), AtFlags::empty())
        })
    }

    /// Makes the name of a pipe or a socket.
    #[cfg(target_os = "linux")]
    pub fn create_special(&mut self, spot: &Spot, kind: Kind, mode: u32) -> Result<Status> {
        let kind = match kind {
            Kind::Pipe => rustix::fs::FileType::Fifo,
            Kind::Socket => rustix::fs::FileType::Socket,
            _ => return Err(Errno::PERM.into()),
        };
        self.create_by_name(spot, || rustix::fs::mknodat(spot.parent()?, spot.name(), kind, to_mode(mode), 0))
    }

    #[cfg(not(target_os = "linux"))]
    pub fn create_special(&mut self, _: &Spot, _: Kind, _: u32) -> Result<Status> {
        Err(Errno::NOTSUP.into())
    }

    pub fn write(&mut self, target: Target, file: &File, bytes: &[u8], offset: u64) -> Result<Status> {
        let end = offset.saturating_add(bytes.len() as u64);
        self.change(target, offset..end, None, || file.write_all_at(bytes, offset).map_err(errno))
    }

    /// Lets the system find the end, so that programs which append side by side lose nothing.
    pub fn append(&mut self, target: Target, mut file: &File, bytes: &[u8]) -> Result<Status> {
        let size = target.status()?.size;
        self.change(target, size..size, Some(size + bytes.len() as u64), || {
            rustix::fs::fcntl_setfl(file, OFlags::APPEND)?;
            let written = std::io::Write::write_all(&mut file, bytes);
            rustix::fs::fcntl_setfl(file, OFlags::empty())?;
            written.map_err(errno)
        })
    }

    pub fn set_size(&mut self, target: Target, file: &File, size: u64) -> Result<Status> {
        self.change(target, size..u64::MAX, None, || rustix::fs::ftruncate(file, size))
    }

    pub fn set_mode(&mut self, target: Target, mode: u32) -> Result<Status> {
        self.change(target, 0..0, None, || match target {
            Target::At(spot) => spot.set_mode(mode),
            Target::Open(file, ..) => rustix::fs::fchmod(file, to_mode(mode)),
        })
    }

    pub fn set_times(&mut self, target: Target, times: &Timestamps) -> Result<Status> {
        self.change(target, 0..0, None, || match target {
            Target::At(spot) => {
                rustix::fs::utimensat(spot.parent()?, spot.name(), times, AtFlags::SYMLINK_NOFOLLOW)
            }
            Target::Open(file, ..) => rustix::fs::futimens(file, times),
        })
    }

    pub fn remove(&mut self, spot: &Spot) -> Result<()> {
        let status = spot.status?;
        let flags = if status.kind == Kind::Folder { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        let remove = || rustix::fs::unlinkat(spot.parent()?, spot.name(), flags);
        let announced = self.record(|recorder| {
            let item = recorder.keep_whole(spot)?;
            recorder.announce(&Record::Remove { item }).map(|()| item)
        })?;
        let (Some(item), Some(recorder)) = (announced, &mut self.recorder) else { return Ok(remove()?) };
        remove().inspect_err(|_| recorder.withdraw(Some(item)))?;
        recorder.confirm(&Record::Remove { item });
        recorder.left(item, None);
        recorder.gone(item, &status);
        Ok(())
    }

    pub fn rename(&mut self, from: &Spot, to: &Spot) -> Result<()> {
        let rename = || match to.status {
            Ok(_) => rustix::fs::renameat(from.parent()?, from.name(), to.parent()?, to.name()),
            Err(_) => rename_to_free_name(from, to),
        };
        // Where letter case doesn't count, a file may be renamed to another spelling of its own name.
        let replaced = to.status.ok().filter(|old| from.status.is_ok_and(|new| new.inode != old.inode));
        let announced = self.record(|recorder| {
            let item = recorder.keep(from)?;
            let replaced = replaced.map(|_| recorder.keep_whole(to)).transpose()?;
            let record = Record::Rename { item, to: to.path.clone().into() };
            recorder.announce(&record).map(|()| (record, replaced))
        })?;
        let (Some((record, kept)), Some(recorder)) = (announced, &mut self.recorder) else {
            return Ok(rename()?);
        };
        rename().inspect_err(|_| recorder.withdraw(kept))?;
        let item = recorder.confirm(&record);
        kept.zip(replaced).inspect(|(kept, status)| recorder.gone(*kept, status));
        recorder.left(item, to.look_again().ok());
        recorder.note_staged(item);
        Ok(())
    }

    /// Writes the record that the last operation left waiting.
    pub fn settle(&mut self) {
        self.recorder.iter_mut().for_each(Recorder::settle);
    }

    fn create_by_name(
        &mut self,
        spot: &Spot,
        create: impl FnOnce() -> rustix::io::Result<()>,
    ) -> Result<Status> {
        Ok(self.create(spot, create, |()| spot.look_again())?.1)
    }

    fn create<T>(
        &mut self,
        spot: &Spot,
        create: impl FnOnce() -> rustix::io::Result<T>,
        look: impl FnOnce(&T) -> rustix::io::Result<Status>,
    ) -> Result<(T, Status)> {
        match spot.status {
            Ok(_) => return Err(Errno::EXIST.into()),
            Err(_) => drop(spot.parent()?),
        }
        let record = Record::Create { path: spot.path.clone().into() };
        let announced = self.record(|recorder| {
            // Whatever the entry had there, something else has removed.
            if let Some(item) = recorder.tree.find(&spot.path) {
                recorder.announce(&Record::Remove { item })?;
                recorder.confirm(&Record::Remove { item });
            }
            recorder.announce(&record)
        })?;
        let mut recorder = announced.and(self.recorder.as_mut());
        let made =
            create().inspect_err(|_| recorder.iter_mut().for_each(|recorder| recorder.withdraw(None)))?;
        let status = look(&made);
        if let Some(recorder) = recorder {
            let item = recorder.confirm(&record);
            recorder.left(item, status.ok());
        }
        Ok((made, status?))
    }

    /// `lost` is the part of the content that the change destroys. If the size is then not `expected_size`, something
    /// else has written at the same moment.
    fn change(
        &mut self,
        target: Target,
        lost: Range<u64>,
        expected_size: Option<u64>,
        change: impl FnOnce() -> rustix::io::Result<()>,
    ) -> Result<Status> {
        let announced = self.record(|recorder| {
            let item = match target {
                Target::At(spot) | Target::Open(_, _, Some(spot)) => Some(recorder.keep(spot)?),
                Target::Open(_, status, None) => recorder.as_left(&status),
            };
            let announce = |item: ItemId| {
                recorder.keep_content(item, lost)?;
                recorder.announce_change(item).map(|()| item)
            };
            item.map(announce).transpose()
        })?;
        let changed = change();
        let status = match target {
            Target::At(spot) => spot.look_again(),
            Target::Open(file, ..) => Status::of(file),
        };
        if let Some((item, recorder)) = announced.flatten().zip(self.recorder.as_mut()) {
            let is_own = |status: &Status| expected_size.is_none_or(|size| status.size <= size);
            recorder.left(item, status.ok().filter(is_own));
        }
        Ok(changed.and(status)?)
    }

    /// Gives none if the change goes unrecorded.
    fn record<T>(&mut self, keep: impl FnOnce(&mut Recorder) -> rustix::io::Result<T>) -> Result<Option<T>> {
        match self.recorder.as_mut().filter(|_| !self.has_gap).map(keep).transpose() {
            Err(_) if self.goes_on_unrecorded => {
                self.has_gap = true;
                Ok(None)
            }
            kept => kept.map_err(Failure::Journal),
        }
    }
}

impl Target<'_> {
    pub fn status(self) -> rustix::io::Result<Status> {
        match self {
            Self::At(spot) => spot.status,
            Self::Open(_, status, _) => Ok(status),
        }
    }
}

/// A file that has appeared there since the look was not kept, so it must not be replaced.
fn rename_to_free_name(from: &Spot, to: &Spot) -> rustix::io::Result<()> {
    let (old, new) = (from.parent()?, to.parent()?);
    match rustix::fs::renameat_with(old, from.name(), new, to.name(), rustix::fs::RenameFlags::NOREPLACE) {
        // Some file systems, such as NFS, lack the flag.
        Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {
            rustix::fs::renameat(old, from.name(), new, to.name())
        }
        renamed => renamed,
    }
}
