//! Folders of a script's own, which it finds under the same paths in WASM and in a container.

use std::path::{Component, Path, PathBuf};

use crate::{Mount, Rights};

impl Rights {
    /// Where on the host a program's absolute path is.
    pub fn on_host(&self, path: &Path) -> PathBuf {
        if self.mounts.is_empty() {
            return path.into();
        }
        let mut plain = PathBuf::new();
        for part in path.components() {
            if part == Component::ParentDir { _ = plain.pop() } else { plain.push(part) }
        }
        let around =
            self.mounts.iter().filter_map(|mount| Some((mount, plain.strip_prefix(&mount.at).ok()?)));
        match around.max_by_key(|(mount, _)| mount.at.as_os_str().len()) {
            Some((mount, below)) => mount.real.iter().chain(below).collect(),
            None => path.into(),
        }
    }

    /// Whether a program's path is a folder on the way to a mount. It need not exist on the host.
    pub fn leads_to_mount(&self, path: &Path) -> bool {
        self.mounts.iter().any(|mount| mount.at.starts_with(path) && mount.at != path)
    }

    /// The mount that a host path is in.
    pub(super) fn mount_of(&self, path: &Path) -> Option<&Mount> {
        self.mounts.iter().find(|mount| path.starts_with(&mount.real))
    }
}
