//! The host's own folders, as a job gets them.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::Access;

const FOLDERS: [&str; 10] = [
    "/usr",
    "/etc",
    "/opt",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/nix/store",
    "/run/current-system",
];

pub struct SystemFolders {
    mounts: Vec<OsString>,
    hidden: Vec<PathBuf>,
}

impl SystemFolders {
    pub fn survey(user: &Path) -> Self {
        let mut mounts: Vec<OsString> = Vec::new();
        for folder in FOLDERS {
            match fs::read_link(folder) {
                Ok(target) => mounts.extend(["--symlink".into(), target.into(), folder.into()]),
                Err(_) if Path::new(folder).is_dir() => {
                    mounts.extend(["--ro-bind", folder, folder].map(Into::into))
                }
                Err(_) => {}
            }
        }
        mounts.extend(["--proc", "/proc", "--dev", "/dev"].map(Into::into));
        let mut hidden =
            Vec::from_iter(FOLDERS.iter().any(|folder| user.starts_with(folder)).then(|| user.to_owned()));
        find_private(Path::new("/etc"), &mut hidden);
        Self { mounts, hidden }
    }

    pub fn arguments(&self) -> Vec<OsString> {
        let mut words = self.mounts.clone();
        for path in &self.hidden {
            match path.symlink_metadata() {
                Ok(found) if found.is_dir() => words.extend(["--tmpfs".into(), path.into()]),
                Ok(_) => words.extend(["--ro-bind".into(), "/dev/null".into(), path.into()]),
                Err(_) => {}
            }
        }
        words
    }
}

/// What isn't for everyone to read, and this user can. That is little or nothing, except for root.
fn find_private(folder: &Path, found: &mut Vec<PathBuf>) {
    for entry in cordon_home::files::entries(folder) {
        let kind = entry.file_type().ok().filter(|kind| !kind.is_symlink());
        let Some(facts) = kind.and_then(|_| entry.metadata().ok()) else { continue };
        if facts.mode() & 0o004 == 0 {
            let is_readable = facts.len() > 0 && rustix::fs::access(entry.path(), Access::READ_OK).is_ok();
            found.extend(is_readable.then(|| entry.path()));
        } else if facts.is_dir() {
            find_private(&entry.path(), found);
        }
    }
}
