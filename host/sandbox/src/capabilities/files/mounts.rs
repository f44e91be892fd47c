//! Folders of a script's own, which it finds under the same paths as in a container.

use std::path::{Component, Path, PathBuf};

use cordon_policy::{Access, FileFacts};

use super::Files;

#[derive(Debug, Clone)]
pub struct Mount {
    pub at: PathBuf,
    /// On the host, free of links.
    pub real: PathBuf,
    pub writable: bool,
}

impl Files {
    pub fn mount(&mut self, mounts: Vec<Mount>) {
        (self.mounts, self.knows_working_folder) = (mounts, true);
    }

    /// Where on the host a guest's absolute path is.
    pub(super) fn unmounted(&mut self, path: PathBuf) -> PathBuf {
        // An open folder is known by its real path.
        if self.mounts.is_empty() || self.mounts.iter().any(|mount| path.starts_with(&mount.real)) {
            return path;
        }
        let plain = path.components().fold(PathBuf::new(), |mut plain, part| {
            if part == Component::ParentDir {
                _ = plain.pop()
            } else {
                plain.push(part)
            }
            plain
        });
        let around = self.mounts.iter().filter(|mount| plain.starts_with(&mount.at));
        let Some(Mount { at, real, .. }) = around.max_by_key(|mount| mount.at.components().count()).cloned()
        else {
            return path;
        };
        let leads_to_another = plain != at && self.leads_to_mount(&plain);
        // A granted folder inside it shows through, as do the folders on the way there.
        let mut granted = self.survey().scope.granted_paths().filter(|granted| granted.starts_with(&at));
        let is_granted =
            granted.any(|granted| plain.starts_with(granted) || granted.starts_with(&plain) && plain != at);
        if is_granted || leads_to_another {
            path
        } else {
            real.join(plain.strip_prefix(at).expect("it starts so"))
        }
    }

    pub(super) fn leads_to_mount(&self, path: &Path) -> bool {
        self.mounts.iter().any(|mount| mount.at.starts_with(path) && mount.at != path)
    }

    /// Whether an access is allowed, if the path is in a mount. The path has no link before its last part.
    pub(super) fn mount_allows(&self, path: &Path, facts: FileFacts, access: Access) -> Option<bool> {
        let mount = self.mounts.iter().find(|mount| path.starts_with(&mount.real))?;
        Some(
            !facts.special && (access <= Access::Read || mount.writable && !facts.link && path != mount.real),
        )
    }
}
