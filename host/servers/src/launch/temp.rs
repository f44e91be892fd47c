//! The folder that a server's `TMPDIR` names.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use cordon_policy::ExtensionName;
use cordon_protocol::Digest;

pub fn drives_a_browser(tree: &Path) -> bool {
    let pythons = tree.join("lib").read_dir().into_iter().flatten().flatten();
    let mut folders =
        pythons.map(|python| python.path().join("site-packages")).chain([tree.join("node_modules")]);
    folders.any(|packages| cordon_scripts::toolchain::has_browser_driver(&packages))
}

/// A folder of the server's own in the host's temp folder, where an assistant can read what it leaves. In the temp
/// folder itself, the names that it used before it was confined would be taken.
pub struct OwnTemp {
    pub path: PathBuf,
    /// Each running copy of the server holds a shared lock on it.
    folder: File,
}

impl OwnTemp {
    /// `install` names the server's `tree`. No other extension knows it, so none can make this folder first. Gives none
    /// if another user has.
    pub fn open(name: &ExtensionName, install: Digest, tree: &Path) -> Option<Self> {
        let path =
            std::env::temp_dir().canonicalize().ok()?.join(format!("cordon-{name}-{}", install.short()));
        let user = tree.metadata().ok()?.uid();
        let attempt = || {
            let _ = DirBuilder::new().mode(0o700).create(&path);
            let found = path.symlink_metadata().ok().filter(|found| found.is_dir() && found.uid() == user)?;
            let folder = File::open(&path).ok()?;
            folder.try_lock_shared().ok()?;
            (path.symlink_metadata().ok()?.ino() == found.ino()).then_some(folder)
        };
        // A copy that is ending may remove the folder meanwhile.
        let folder = attempt().or_else(attempt)?;
        Some(Self { path, folder })
    }
}

impl Drop for OwnTemp {
    /// The last copy to end removes the folder, if that is empty.
    fn drop(&mut self) {
        let _ = self.folder.try_lock().map(|()| std::fs::remove_dir(&self.path));
    }
}
