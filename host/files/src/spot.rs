//! Reaching a path without following a link.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStringExt;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use cordon_home::files::resolve;
use rustix::fs::{AtFlags, CWD, Dir, FileType, Mode, OFlags};
use rustix::io::Errno;

use crate::{Kind, Status};

/// Opening with these never waits, so a pipe that is put in a file's place can't hold the thread.
const SAFE: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC).union(OFlags::NONBLOCK).union(OFlags::NOCTTY);

/// A name in a folder that is held open, so that no link which appears later can lead an operation elsewhere.
pub struct Spot {
    /// Absolute, with no link before its last part.
    pub path: PathBuf,
    /// An error here is told only after the gate has spoken, or it would show what exists elsewhere.
    parent: Result<Arc<OwnedFd>, Errno>,
    pub status: Result<Status, Errno>,
}

impl Spot {
    /// Follows the links before the path's last part.
    pub fn find(path: &Path) -> Self {
        let is_plain = path.components().all(|part| part != Component::ParentDir);
        if is_plain && let spot @ Self { parent: Ok(_), .. } = Self::at(path.components().collect()) {
            return spot;
        }
        Self::at(match (path.parent(), path.file_name()) {
            (Some(parent), Some(name)) => resolve(parent).join(name),
            _ => resolve(path),
        })
    }

    /// Finds nothing if a link is on the way.
    pub fn at(path: PathBuf) -> Self {
        let parent = open_folder(path.parent().unwrap_or(&path)).map(Arc::new);
        Self::in_folder(parent, path)
    }

    /// For the next name in a folder that is already open.
    pub fn in_folder(parent: Result<Arc<OwnedFd>, Errno>, path: PathBuf) -> Self {
        let mut spot = Self { path, parent, status: Err(Errno::NOENT) };
        spot.status = spot.look_again();
        spot
    }

    pub fn look_again(&self) -> Result<Status, Errno> {
        rustix::fs::statat(self.parent()?, self.name(), AtFlags::SYMLINK_NOFOLLOW).map(Status::from)
    }

    pub fn parent(&self) -> Result<BorrowedFd<'_>, Errno> {
        self.parent.as_ref().map(AsFd::as_fd).map_err(|&error| error)
    }

    pub fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or(OsStr::new("."))
    }

    pub fn kind(&self) -> Option<Kind> {
        self.status.ok().map(|status| status.kind)
    }

    pub fn open(&self, flags: OFlags, mode: u32) -> Result<File, Errno> {
        rustix::fs::openat(self.parent()?, self.name(), flags | SAFE, to_mode(mode)).map(File::from)
    }

    pub fn link_target(&self) -> Result<PathBuf, Errno> {
        let target = rustix::fs::readlinkat(self.parent()?, self.name(), Vec::new())?;
        Ok(OsString::from_vec(target.into_bytes()).into())
    }

    /// The names in this folder, each with its kind.
    pub fn entries(&self) -> Result<Vec<(OsString, Kind)>, Errno> {
        let mut folder = Dir::new(self.open(OFlags::RDONLY | OFlags::DIRECTORY, 0)?)?;
        let mut entries = Vec::new();
        while let Some(entry) = folder.read().transpose()? {
            let name = entry.file_name();
            let kind = match entry.file_type() {
                _ if matches!(name.to_bytes(), b"." | b"..") => continue,
                FileType::Unknown => {
                    match rustix::fs::statat(folder.fd()?, name, AtFlags::SYMLINK_NOFOLLOW) {
                        Ok(stat) => Status::from(stat).kind,
                        Err(_) => continue,
                    }
                }
                kind => kind.into(),
            };
            entries.push((OsString::from_vec(name.to_bytes().into()), kind));
        }
        Ok(entries)
    }

    /// Changes the mode of the very file that was looked at, which need not be readable.
    #[cfg(target_os = "linux")]
    pub fn set_mode(&self, mode: u32) -> Result<(), Errno> {
        // Linux has had no call that does this without following a link until lately.
        let file = self.open(OFlags::PATH, 0)?;
        match Status::of(&file)? {
            now if now.inode != self.status?.inode => Err(Errno::STALE),
            now if now.kind == Kind::Link => Err(Errno::OPNOTSUPP),
            _ => rustix::fs::chmod(in_proc(&file), to_mode(mode)),
        }
    }

    #[cfg(not(target_os = "linux"))]
    pub fn set_mode(&self, mode: u32) -> Result<(), Errno> {
        rustix::fs::chmodat(self.parent()?, self.name(), to_mode(mode), AtFlags::SYMLINK_NOFOLLOW)
    }
}

pub fn to_mode(mode: u32) -> Mode {
    Mode::from_raw_mode(mode as _)
}

/// Where an open file is now.
#[cfg(target_os = "linux")]
pub fn path_of(file: &File) -> Option<PathBuf> {
    std::fs::read_link(in_proc(file)).ok()
}

#[cfg(not(target_os = "linux"))]
pub fn path_of(file: &File) -> Option<PathBuf> {
    Some(OsString::from_vec(rustix::fs::getpath(file).ok()?.into_bytes()).into())
}

#[cfg(target_os = "linux")]
pub fn in_proc(file: &File) -> String {
    format!("/proc/self/fd/{}", std::os::fd::AsRawFd::as_raw_fd(file))
}

/// Fails with [`Errno::LOOP`] if the path has a link in it, or if that can't be told in one call.
pub fn find_without_links(path: &Path) -> Result<(), Errno> {
    #[cfg(target_os = "linux")]
    return open_without_links(path, OFlags::PATH).map(drop);
    #[cfg(not(target_os = "linux"))]
    return open_without_links(path, OFlags::RDONLY).map(drop);
}

/// Opens a path in one call. It fails with [`Errno::LOOP`] if the path has a link in it, or the system has no such call.
#[cfg(target_os = "linux")]
pub fn open_without_links(path: &Path, flags: OFlags) -> Result<OwnedFd, Errno> {
    let flags = flags | if flags.contains(OFlags::PATH) { OFlags::CLOEXEC } else { SAFE };
    match rustix::fs::openat2(CWD, path, flags, Mode::empty(), rustix::fs::ResolveFlags::NO_SYMLINKS) {
        Err(Errno::NOSYS | Errno::PERM) => Err(Errno::LOOP),
        opened => opened,
    }
}

#[cfg(not(target_os = "linux"))]
pub fn open_without_links(_: &Path, _: OFlags) -> Result<OwnedFd, Errno> {
    Err(Errno::LOOP)
}

pub fn open_folder(path: &Path) -> Result<OwnedFd, Errno> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    #[cfg(target_os = "linux")]
    let flags = flags | OFlags::PATH;
    #[cfg(target_os = "linux")]
    match rustix::fs::openat2(CWD, path, flags, Mode::empty(), rustix::fs::ResolveFlags::NO_SYMLINKS) {
        // Old kernels and some container filters lack the call.
        Err(Errno::NOSYS | Errno::PERM) => {}
        opened => return opened,
    }
    let root = rustix::fs::openat(CWD, "/", flags, Mode::empty())?;
    path.iter().skip(1).try_fold(root, |folder, name| rustix::fs::openat(folder, name, flags, Mode::empty()))
}

/// The system's number for an error of the standard library.
pub fn errno(error: std::io::Error) -> Errno {
    Errno::from_io_error(&error).unwrap_or(Errno::IO)
}
