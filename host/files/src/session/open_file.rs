//! Opening a file, and reading it.

use std::fs::File;
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use cordon_policy::{Access, FileFacts};
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::gate::facts_of;
use super::moving::NAMES;
use super::{Session, State, Subject};
use crate::spot::{Spot, open_without_links};
use crate::writer::Target;
use crate::{Error, Inode, Kind, Result, Status, git_config};

#[derive(Debug, Clone, Copy, Default)]
pub struct OpenOptions {
    pub read: bool,
    pub write: bool,
    /// Whether a missing file is made, with the mode 666 less the umask unless `mode` says otherwise.
    pub create: bool,
    pub mode: Option<u32>,
    pub exclusive: bool,
    pub truncate: bool,
    /// Whether a link at the path's end is followed.
    pub follow: bool,
    /// Whether anything but a folder is an error.
    pub folder: bool,
}

pub enum Opened {
    /// Its path on the host.
    Folder(PathBuf),
    File(OpenFile),
}

/// It is written through a [`Session`], which need not be the one that opened it.
pub struct OpenFile {
    pub(super) file: File,
    /// Where on the host it was opened.
    pub(super) path: PathBuf,
    /// What is read in place of the file's own content.
    masked: Option<Vec<u8>>,
    /// As it was when it was opened.
    pub opened_as: Status,
    pub readable: bool,
    pub writable: bool,
}

impl Session {
    pub fn open(&self, path: &Path, options: OpenOptions) -> Result<Opened> {
        if options.write || options.create || options.truncate {
            return self.open_to_change(path, options).map(Opened::File);
        }
        let mut state = self.state.lock();
        let spot = state.reach(path, options.follow, Access::Read)?;
        // A folder's handle is only its path, and the gate is asked again at each use.
        let is_listed_in_part =
            spot.kind() == Some(Kind::Folder) && state.survey().scope.is_listed_in_part(&spot.path);
        state.check(&spot, if is_listed_in_part { Access::Stat } else { Access::Read })?;
        match spot.status?.kind {
            Kind::Folder => Ok(Opened::Folder(spot.path)),
            _ if options.folder => Err(Errno::NOTDIR.into()),
            _ => state.open_found(spot, OFlags::RDONLY, Access::Read).map(Opened::File),
        }
    }

    /// Opens a regular file to read, in fewer steps than [`Session::open`]. It fails with [`Errno::STALE`] if another
    /// has taken its place.
    pub fn open_known(&self, path: &Path, inode: Inode) -> Result<OpenFile> {
        let real = self.rights.on_host(path);
        let mut state = self.state.lock();
        let quickly = match state.depends_on_who_made_it(&real) {
            true => None,
            false => {
                state.ask(&real, FileFacts::default(), Access::Read)?;
                open_without_links(&real, OFlags::RDONLY).ok().map(File::from)
            }
        };
        let file = match quickly {
            Some(file) => OpenFile::new(Status::of(&file)?, file, real, OFlags::RDONLY)?,
            None => {
                let spot = state.find(path, false, Access::Read)?;
                state.open_found(spot, OFlags::RDONLY, Access::Read)?
            }
        };
        let is_same = file.opened_as.inode == inode && file.opened_as.kind == Kind::File;
        if is_same { Ok(file) } else { Err(Errno::STALE.into()) }
    }

    fn open_to_change(&self, path: &Path, options: OpenOptions) -> Result<OpenFile> {
        let names = NAMES.read();
        let mut state = self.to_change()?;
        // An exclusive create fails on a link, wherever that leads.
        let spot = state.reach(path, options.follow && !options.exclusive, Access::Write)?;
        let flags = if options.read { OFlags::RDWR } else { OFlags::WRONLY };
        if spot.status.is_err() && options.create {
            match state.create_file(&spot, flags, options.mode) {
                // Another has made it since the look.
                Err(Error::System(Errno::EXIST)) if !options.exclusive => {
                    drop((state, names));
                    return self.open_to_change(path, OpenOptions { create: false, ..options });
                }
                created => return created,
            }
        }
        state.check(&spot, Access::Write)?;
        let mut file = match spot.status?.kind {
            _ if options.create && options.exclusive => return Err(Errno::EXIST.into()),
            Kind::Folder => return Err(Errno::ISDIR.into()),
            _ if options.folder => return Err(Errno::NOTDIR.into()),
            _ => state.open_found(spot, flags, Access::Write)?,
        };
        drop((state, names));
        if options.truncate {
            file.opened_as = self.set_size(Subject::Open(&file), 0)?;
        }
        file.writable = options.write;
        Ok(file)
    }
}

impl State {
    fn open_found(&mut self, spot: Spot, flags: OFlags, access: Access) -> Result<OpenFile> {
        let file = spot.open(flags, 0)?;
        let status = Status::of(&file)?;
        // What was opened may not be what was looked at.
        if !spot.status.is_ok_and(|seen| seen.inode == status.inode) {
            self.ask(&spot.path, facts_of(Some(&status)), access)?;
        }
        OpenFile::new(status, file, spot.path, flags)
    }

    fn create_file(&mut self, spot: &Spot, flags: OFlags, mode: Option<u32>) -> Result<OpenFile> {
        let facts =
            FileFacts { executable: mode.is_some_and(|mode| mode & 0o111 != 0), ..FileFacts::default() };
        self.prepare_to_create(spot, facts, mode)?;
        let (file, mut status) =
            self.write(&spot.path, |writer| writer.create_file(spot, flags, mode.unwrap_or(0o666)))?;
        // The program's own umask has been applied, and Cordon's must not be.
        if let Some(mode) = mode.filter(|mode| mode & !status.mode != 0) {
            status = self
                .write(&spot.path, |writer| writer.set_mode(Target::Open(&file, status, None), mode))
                .unwrap_or(status);
        }
        self.created(spot, &status);
        OpenFile::new(status, file, spot.path.clone(), flags)
    }
}

impl OpenFile {
    fn new(status: Status, file: File, path: PathBuf, flags: OFlags) -> Result<Self> {
        let masked = match flags == OFlags::RDONLY && git_config::is_git_config(&path) {
            true if status.size > git_config::MAX_SIZE => return Err(Errno::FBIG.into()),
            true => {
                let mut content = Vec::new();
                (&file).take(git_config::MAX_SIZE).read_to_end(&mut content)?;
                git_config::mask(&mut content);
                Some(content)
            }
            false => None,
        };
        let (readable, writable) = (flags != OFlags::WRONLY, flags != OFlags::RDONLY);
        Ok(Self { file, path, masked, opened_as: status, readable, writable })
    }

    pub fn status(&self) -> Result<Status> {
        Ok(Status::of(&self.file)?)
    }

    /// Fills the buffer, unless the file ends first.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        if let Some(content) = &self.masked {
            return Ok(content.get(offset as usize..).unwrap_or_default().read(buffer)?);
        }
        Ok(self.file.read_at(buffer, offset)?)
    }

    pub fn sync(&self, data_only: bool) -> Result<()> {
        Ok(if data_only { self.file.sync_data() } else { self.file.sync_all() }?)
    }

    /// The same file opened anew, for locks to be taken on. Nothing may be read or written through it.
    #[cfg(target_os = "linux")]
    pub fn reopen_for_locks(&self) -> Result<File> {
        let path = crate::spot::in_proc(&self.file);
        let reopened = File::options().read(self.readable).write(self.writable).open(path);
        Ok(reopened.or_else(|_| self.file.try_clone())?)
    }

    /// Copies the content to a file of Cordon's own.
    pub fn copy_to(&self, copy: &mut File) -> std::io::Result<u64> {
        match &self.masked {
            Some(content) => std::io::copy(&mut content.as_slice(), copy),
            None => std::io::copy(&mut &self.file, copy),
        }
    }
}
