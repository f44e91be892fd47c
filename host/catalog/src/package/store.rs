//! The files of installed and staged packages, by digest.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use anyhow::{Context, Result, ensure};
use cordon_home::{Home, files};
use cordon_protocol::Digest;
use parking_lot::Mutex;

/// Keeps a package's file from being swept while it is on its way to being installed.
pub type PackageLease = Arc<Digest>;

pub struct PackageStore {
    folder: PathBuf,
    leases: Mutex<Vec<Weak<Digest>>>,
}

impl PackageStore {
    pub fn open(home: &Home) -> Result<Self> {
        let folder = home.components();
        files::create_private_folder(&folder)?;
        files::remove_unfinished(&folder);
        Ok(Self { folder, leases: Mutex::default() })
    }

    pub fn lease(&self, digest: Digest) -> PackageLease {
        let lease = Arc::new(digest);
        self.leases.lock().push(Arc::downgrade(&lease));
        lease
    }

    pub fn add(&self, file: &[u8]) -> Result<PackageLease> {
        let lease = self.lease(Digest::of(file));
        files::replace(&self.path(*lease), file, 0o600)?;
        Ok(lease)
    }

    /// As [`Self::add`], but the file may not outlast a crash until it is flushed. So nothing may list it before that.
    pub(crate) fn add_unflushed(&self, digest: Digest, file: &[u8]) -> Result<PackageLease> {
        let lease = self.lease(digest);
        let path = self.path(digest);
        let created = fs::File::options().write(true).create_new(true).mode(0o600).open(&path);
        let is_whole = match created {
            Ok(mut created) => created.write_all(file).is_ok(),
            Err(_) => fs::read(&path).is_ok_and(|present| present == file),
        };
        if !is_whole {
            files::replace(&path, file, 0o600)?;
        }
        Ok(lease)
    }

    pub(crate) fn flush(&self, packages: impl Iterator<Item = Digest>) -> Result<()> {
        files::flush(&self.folder, &packages.map(|digest| self.path(digest)).collect::<Vec<_>>())
    }

    pub fn path(&self, digest: Digest) -> PathBuf {
        self.folder.join(format!("{}.wasm", digest.hex()))
    }

    pub fn read(&self, digest: Digest) -> Result<Vec<u8>> {
        let path = self.path(digest);
        let file = fs::read(&path).with_context(|| format!("can't read {}", path.display()))?;
        ensure!(Digest::of(&file) == digest, "{} is damaged", path.display());
        Ok(file)
    }

    /// Deletes every package but these and the leased ones. Gives all that are kept.
    pub(crate) fn sweep(&self, mut kept: HashSet<Digest>) -> HashSet<Digest> {
        let mut leases = self.leases.lock();
        leases.retain(|lease| lease.strong_count() > 0);
        kept.extend(leases.iter().filter_map(|lease| Some(*lease.upgrade()?)));
        Self::remove_others(&self.folder, &kept);
        kept
    }

    /// In a folder whose entries are named by digest, deletes those of any other digest.
    pub fn remove_others(folder: &Path, kept: &HashSet<Digest>) {
        for path in files::entries(folder).map(|entry| entry.path()) {
            let digest = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
            if digest.is_some_and(|digest| !kept.contains(&digest)) {
                let _ = if path.is_dir() { files::remove_tree(&path) } else { fs::remove_file(path) };
            }
        }
    }
}
