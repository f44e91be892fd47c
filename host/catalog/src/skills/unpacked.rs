//! A skill's real files, with the user's overrides, as its scripts get them. They are a cache, with a folder for each version.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use anyhow::Result;
use cordon_home::files::{self, Stamp};
use cordon_protocol::Digest;
use cordon_skills::contents::{Contents, Folder};
use cordon_skills::render;
use cordon_skills::tree::{self, Tree};
use parking_lot::Mutex;

/// The folder stays for as long as this does, even if the skill is updated or removed.
pub struct UnpackedSkill {
    pub folder: PathBuf,
}

pub struct UnpackedSkills {
    root: PathBuf,
    /// The versions that scripts are using, by folder. The lock is also held while any is written or deleted.
    in_use: Mutex<HashMap<PathBuf, Weak<UnpackedSkill>>>,
}

impl UnpackedSkills {
    pub fn new(root: PathBuf) -> Self {
        Self { root, in_use: Mutex::default() }
    }

    /// Unpacks the files on first need, and again if any has been changed or deleted since.
    pub fn get(
        &self,
        name: &str,
        version: Digest,
        read: impl FnOnce() -> Result<Tree>,
    ) -> Result<Arc<UnpackedSkill>> {
        let versions = self.root.join(name);
        let folder = versions.join(version.hex());
        let record = folder.with_extension("state");
        let mut in_use = self.in_use.lock();
        let unpacked = in_use.get(&folder).and_then(Weak::upgrade);
        let unpacked = unpacked.unwrap_or_else(|| Arc::new(UnpackedSkill { folder: folder.clone() }));
        in_use.insert(folder.clone(), Arc::downgrade(&unpacked));
        remove_unused(&versions, &mut in_use);
        drop(in_use);
        // This looks at every file, so it is first done without the lock that all skills' runs share.
        let is_whole =
            || fs::read_to_string(&record).is_ok_and(|known| state_of(&folder).is_ok_and(|now| now == known));
        if is_whole() {
            return Ok(unpacked);
        }
        let _writing = self.in_use.lock();
        if !is_whole() {
            let skill = read()?;
            let scripts = render::scripts(&skill);
            let _ = fs::remove_dir_all(&folder);
            files::create_private_folder(&versions)?;
            for (path, mut file) in skill {
                // One script may start another by its name, and an archive often loses that mode.
                file.executable |= scripts.contains(&path);
                tree::write_file(&folder, &path, &file)?;
            }
            files::replace(&record, state_of(&folder)?.as_bytes(), 0o600)?;
        }
        Ok(unpacked)
    }

    /// Deletes the files of all other skills, unless a script is using them.
    pub fn keep_only(&self, names: &BTreeSet<&str>) {
        let mut in_use = self.in_use.lock();
        for skill in files::entries(&self.root) {
            if !names.contains(&*skill.file_name().to_string_lossy()) {
                remove_unused(&skill.path(), &mut in_use);
                let _ = fs::remove_dir(skill.path());
            }
        }
    }
}

/// A version is a folder, and the records beside it that have its name with an ending.
fn remove_unused(versions: &Path, in_use: &mut HashMap<PathBuf, Weak<UnpackedSkill>>) {
    in_use.retain(|_, unpacked| unpacked.strong_count() > 0);
    for path in files::entries(versions).map(|entry| entry.path()) {
        if !in_use.contains_key(&path.with_extension("")) {
            let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
        }
    }
}

/// The result differs once a file in the folder does. No file is read.
fn state_of(folder: &Path) -> Result<String> {
    let found = Folder::read(folder)?;
    let stamps: Vec<_> = found.nodes().keys().map(|path| (path, Stamp::of(&folder.join(path)))).collect();
    Ok(Digest::of(format!("{stamps:?}")).to_string())
}
