//! The folder that holds a copy. A job may put a link in the place of anything there, even while Cordon works on it, so
//! no operation here can lead out of the folder or wait on a pipe. Paths are those that the job knows.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt};
use cordon_files::{Kind, Time};

use super::Version;

pub struct Tree {
    /// It stands for the host's `/`.
    pub path: PathBuf,
    folder: Dir,
}

/// What is at a path of the copy.
#[derive(Clone, Copy)]
pub struct Found {
    pub version: Version,
    /// When the file came to be, which tells it from a later one with the same inode.
    pub born: Option<Time>,
}

impl From<Metadata> for Found {
    fn from(about: Metadata) -> Self {
        let time = |seconds, nanoseconds: i64| Time { seconds, nanoseconds: nanoseconds as u32 };
        let version = Version {
            kind: rustix::fs::FileType::from_raw_mode(about.mode() as _).into(),
            inode: about.ino(),
            mode: about.mode() & 0o7777,
            size: about.len(),
            modified: time(about.mtime(), about.mtime_nsec()),
            changed: time(about.ctime(), about.ctime_nsec()),
        };
        Self { version, born: about.created().ok().map(|born| born.into_std().into()) }
    }
}

impl Found {
    pub fn is_folder(&self) -> bool {
        self.version.kind == Kind::Folder
    }
}

impl Tree {
    pub fn open(path: PathBuf) -> io::Result<Self> {
        std::fs::create_dir_all(&path)?;
        Ok(Self { folder: Dir::open_ambient_dir(&path, cap_std::ambient_authority())?, path })
    }

    pub fn look(&self, path: &Path) -> io::Result<Found> {
        self.folder.symlink_metadata(relative(path)).map(Into::into)
    }

    /// A folder's entries, whatever its mode. One that has gone meanwhile has none.
    pub fn list(&self, folder: &Path) -> io::Result<Vec<(OsString, Found)>> {
        let listed = self.look(folder).and_then(|found| {
            if found.version.mode & 0o700 != 0o700 {
                self.set_mode(folder, 0o700)?;
            }
            self.folder.read_dir(relative(folder))
        });
        let entries = match listed {
            Err(error) if has_gone(&error) => return Ok(Vec::new()),
            listed => listed?,
        };
        entries
            .map(|entry| entry.and_then(|entry| Ok((entry.file_name(), entry.metadata()?.into()))))
            .filter(|entry| !entry.as_ref().is_err_and(has_gone))
            .collect()
    }

    /// Opens a file whatever its mode.
    pub fn open_to_read(&self, path: &Path) -> io::Result<File> {
        self.open_despite_mode(path, OpenOptions::new().read(true))
    }

    pub fn open_to_write(&self, path: &Path) -> io::Result<File> {
        self.open_despite_mode(path, OpenOptions::new().write(true))
    }

    /// The file has no mode bits, so reading it is refused until it is given some.
    pub fn create_file(&self, path: &Path) -> io::Result<File> {
        self.open_file(path, OpenOptions::new().write(true).create_new(true).mode(0o000))
    }

    pub fn create_folders(&self, path: &Path) -> io::Result<()> {
        self.folder.create_dir_all(relative(path))
    }

    pub fn create_link(&self, path: &Path, target: &Path) -> io::Result<()> {
        self.folder.symlink_contents(target, relative(path))
    }

    pub fn read_link(&self, path: &Path) -> io::Result<PathBuf> {
        self.folder.read_link_contents(relative(path))
    }

    pub fn set_mode(&self, path: &Path, mode: u32) -> io::Result<()> {
        self.folder.set_permissions(relative(path), Permissions::from_mode(mode))
    }

    /// A folder must be empty.
    pub fn remove(&self, path: &Path, found: &Found) -> io::Result<()> {
        match found.is_folder() {
            true => self.folder.remove_dir(relative(path)),
            false => self.folder.remove_file(relative(path)),
        }
    }

    fn open_despite_mode(&self, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
        match self.open_file(path, options) {
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                let mode = self.look(path)?.version.mode;
                self.set_mode(path, mode | 0o600)?;
                let file = self.open_file(path, options)?;
                self.set_mode(path, mode).map(|()| file)
            }
            opened => opened,
        }
    }

    fn open_file(&self, path: &Path, options: &mut OpenOptions) -> io::Result<File> {
        let file = self.folder.open_with(relative(path), options.custom_flags(libc::O_NONBLOCK))?;
        if file.metadata()?.is_file() { Ok(file.into_std()) } else { Err(ErrorKind::NotFound.into()) }
    }
}

/// Whether the job has moved or removed what an operation was about.
pub fn has_gone(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

fn relative(path: &Path) -> PathBuf {
    Path::new(".").iter().chain(path.iter().skip(1)).collect()
}
