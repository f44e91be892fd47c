//! Reaching a path without following a link.

use std::ffi::OsStr;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::{Component, Path, PathBuf};

use cordon_home::files::resolve;
use cordon_policy::FileFacts;
use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;
use wasmtime_wasi::p2::FsError;

/// A name in a folder that is held open.
pub struct Spot {
    /// Absolute, with no link before its last part.
    pub path: PathBuf,
    /// An error here is told only after the gate has spoken, or it would show what exists elsewhere.
    parent: Result<OwnedFd, Errno>,
    pub stat: Result<Stat, Errno>,
}

impl Spot {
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

    fn at(path: PathBuf) -> Self {
        let parent = open_folder(path.parent().unwrap_or(&path));
        let name = path.file_name().unwrap_or(OsStr::new("."));
        let stat = parent
            .as_ref()
            .map_err(|&error| error)
            .and_then(|parent| rustix::fs::statat(parent, name, AtFlags::SYMLINK_NOFOLLOW));
        Self { path, parent, stat }
    }

    pub fn parent(&self) -> Result<BorrowedFd<'_>, Errno> {
        self.parent.as_ref().map(AsFd::as_fd).map_err(|&error| error)
    }

    pub fn name(&self) -> &OsStr {
        self.path.file_name().unwrap_or(OsStr::new("."))
    }

    pub fn facts(&self) -> FileFacts {
        self.stat.as_ref().map(facts).unwrap_or_default()
    }

    /// Never waits, so a pipe put in the file's place can't hold the thread.
    pub fn open(&self, flags: OFlags) -> Result<OwnedFd, Errno> {
        let safe = OFlags::NOFOLLOW | OFlags::CLOEXEC | OFlags::NONBLOCK | OFlags::NOCTTY;
        rustix::fs::openat(self.parent()?, self.name(), flags | safe, Mode::from_raw_mode(0o666))
    }
}

pub fn facts(stat: &Stat) -> FileFacts {
    let kind = FileType::from_raw_mode(stat.st_mode);
    let is_file = kind == FileType::RegularFile;
    FileFacts {
        folder: kind == FileType::Directory,
        link: kind == FileType::Symlink,
        special: !matches!(kind, FileType::RegularFile | FileType::Directory | FileType::Symlink),
        executable: is_file && stat.st_mode & 0o111 != 0,
        hard_linked: is_file && stat.st_nlink > 1,
        in_repository: false,
    }
}

fn open_folder(path: &Path) -> Result<OwnedFd, Errno> {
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

/// The code that a guest gets for a failed system call.
pub fn failed(error: Errno) -> FsError {
    std::io::Error::from(error).into()
}
