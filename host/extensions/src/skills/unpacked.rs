//! A skill's real files, with the user's overrides, as its scripts get them. They are a cache.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use cordon_home::files::{self, Stamp};
use cordon_skills::source::{Contents, Folder};
use cordon_skills::{render, tree};

use super::stamp_of;
use crate::Extensions;
use crate::installed::InstalledExtension;

impl Extensions {
    /// They are unpacked on first need, and again if any has been changed or deleted since.
    pub(super) fn unpacked(&self, extension: &InstalledExtension) -> Result<PathBuf> {
        let name = extension.name().as_str();
        let (versions, overrides) = (self.home.cache.join("skills").join(name), self.overrides(name)?);
        let stamp = stamp_of(&extension.record.wish.digest, &overrides)?;
        let folder = versions.join(stamp.trim_start_matches("sha256:"));
        let record = folder.with_extension("state");
        let is_whole =
            || fs::read_to_string(&record).is_ok_and(|known| state_of(&folder).is_ok_and(|now| now == known));
        if is_whole() {
            return Ok(folder);
        }
        let _syncing = self.syncing.lock();
        if !is_whole() {
            let mut own = self.files_of(extension)?;
            own.extend(overrides);
            let _ = fs::remove_dir_all(&versions);
            files::create_private_folder(&versions)?;
            let scripts = render::scripts(&own);
            for (path, mut file) in own {
                // One script may start another by its name, and an archive often loses that mode.
                file.executable |= scripts.contains(&path);
                tree::write_file(&folder, &path, &file)?;
            }
            files::replace(&record, state_of(&folder)?.as_bytes(), 0o600)?;
        }
        Ok(folder)
    }

    pub(super) fn sweep_unpacked(&self, in_use: &BTreeSet<&str>) {
        let unpacked = fs::read_dir(self.home.cache.join("skills")).into_iter().flatten().flatten();
        for entry in unpacked.filter(|entry| !in_use.contains(&*entry.file_name().to_string_lossy())) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

/// Differs once a file in it does. No file is read.
fn state_of(folder: &Path) -> Result<String> {
    let found = Folder::read(folder)?;
    let stamps: Vec<_> = found.nodes().keys().map(|path| (path, Stamp::of(&folder.join(path)))).collect();
    Ok(tree::digest(format!("{stamps:?}").as_bytes()))
}
