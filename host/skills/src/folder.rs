//! A generated folder in `skills/`. It records what was written, by which a change made by hand is noticed and kept.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cordon_home::files::{self, UNFINISHED};
use cordon_protocol::Digest;
use serde::{Deserialize, Serialize};

use crate::contents::{Contents, Folder, Node};
use crate::tree::{self, Tree};

const RECORD: &str = ".cordon.json";
const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
struct Record {
    format: u32,
    /// Differs whenever what should be written does.
    stamp: Option<Digest>,
    files: BTreeMap<String, Digest>,
}

pub struct Generated {
    path: PathBuf,
    record: Option<Record>,
}

impl Generated {
    /// A damaged record counts as an empty one, so the next write sets aside whatever differs.
    pub fn at(path: PathBuf) -> Self {
        let stored = fs::read(path.join(RECORD)).ok();
        let record = stored.map(|bytes| serde_json::from_slice::<Record>(&bytes).unwrap_or_default());
        Self { path, record }
    }

    /// The names of the generated folders in this one, in order.
    pub fn names_in(skills: &Path) -> Vec<String> {
        let generated = files::entries(skills).filter(|entry| entry.path().join(RECORD).is_file());
        let names = generated.filter_map(|entry| entry.file_name().into_string().ok());
        let mut names: Vec<_> = names.filter(|name| !name.starts_with('.')).collect();
        names.sort();
        names
    }

    /// Deletes what a write or a removal left in this folder when it failed or was killed.
    pub fn remove_unfinished(skills: &Path) {
        for entry in files::entries(skills) {
            if entry.file_name().to_string_lossy().starts_with(UNFINISHED) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
    }

    pub fn is_ours(&self) -> bool {
        self.record.is_some()
    }

    /// Whether something of the user's has its name.
    pub fn is_taken(&self) -> bool {
        !self.is_ours() && self.path.symlink_metadata().is_ok()
    }

    pub fn has_stamp(&self, stamp: Digest) -> bool {
        self.record.as_ref().is_some_and(|record| record.stamp == Some(stamp))
    }

    pub fn files(&self) -> impl Iterator<Item = &str> {
        let recorded = self.record.iter().flat_map(|record| record.files.keys());
        recorded.map(String::as_str).filter(|path| !tree::leaves_folder(path))
    }

    pub fn read(&self, path: &str) -> Option<Vec<u8>> {
        files::read_bounded(&self.path.join(path), tree::MAX_SIZE).ok()
    }

    fn recorded(&self, path: &str) -> Option<&Digest> {
        self.record.as_ref()?.files.get(path)
    }

    /// Whether it holds something other than what was written.
    fn is_edited(&self, path: &str) -> bool {
        self.read(path).is_some_and(|content| Some(&Digest::of(&content)) != self.recorded(path))
    }

    /// The files that were changed by hand and that `wanted` changes too.
    pub fn conflicts(&self, wanted: &Tree) -> Vec<String> {
        let differs = |path: &str| {
            wanted.get(path).map(|file| Digest::of(&file.content)).as_ref() != self.recorded(path)
        };
        let is_as_wanted =
            |path: &str| self.read(path).as_ref() == wanted.get(path).map(|file| &file.content);
        let added =
            wanted.keys().map(String::as_str).filter(|path| self.is_ours() && self.recorded(path).is_none());
        self.files()
            .chain(added)
            .filter(|path| differs(path) && self.is_edited(path) && !is_as_wanted(path))
            .map(Into::into)
            .collect()
    }

    /// A file in conflict is first copied to below `aside`. Gives those copies.
    pub fn write(&self, wanted: &Tree, stamp: Digest, aside: &Path) -> Result<Vec<PathBuf>> {
        let digests = wanted.iter().map(|(path, file)| (path.clone(), Digest::of(&file.content))).collect();
        let record = Record { format: FORMAT, stamp: Some(stamp), files: digests };
        let encoded = tree::File::plain(serde_json::to_vec(&record)?);
        if !self.is_ours() {
            // Made whole beside its place, so that an assistant never finds half of it.
            let building = self.spare_place();
            wanted.iter().try_for_each(|(path, file)| write_unless_alike(&building, path, file))?;
            tree::write_file(&building, RECORD, &encoded)?;
            fs::rename(&building, &self.path)
                .with_context(|| format!("can't create {}", self.path.display()))?;
            return Ok(Vec::new());
        }
        let copies =
            self.conflicts(wanted).iter().map(|path| self.set_aside(path, aside)).collect::<Result<_>>()?;
        for path in self.files().filter(|path| self.recorded(path) != record.files.get(*path)) {
            let _ = fs::remove_file(self.path.join(path));
            let mut above = Path::new(path).ancestors().skip(1).filter(|above| *above != Path::new(""));
            let _ = above.try_for_each(|above| fs::remove_dir(self.path.join(above)));
        }
        for (path, file) in wanted {
            if self.recorded(path).is_none() {
                let _ = fs::remove_file(self.path.join(path));
            }
            write_unless_alike(&self.path, path, file)?;
        }
        if self.read(RECORD).as_ref() != Some(&encoded.content) {
            files::replace(&self.path.join(RECORD), &encoded.content, 0o644)?;
        }
        Ok(copies)
    }

    /// Whatever was changed or added by hand is first copied to below `aside`. Gives those copies.
    pub fn remove(&self, aside: &Path) -> Result<Vec<PathBuf>> {
        let present = Folder::read(&self.path)?;
        let files = present.nodes().iter().filter(|(_, node)| matches!(node, Node::File { .. }));
        let edited = files.map(|(path, _)| path).filter(|path| *path != RECORD && self.is_edited(path));
        let copies = edited.map(|path| self.set_aside(path, aside)).collect::<Result<_>>()?;
        // Half of it, without its record, would pass for a folder of the user's.
        let leaving = self.spare_place();
        fs::rename(&self.path, &leaving)
            .and_then(|()| fs::remove_dir_all(&leaving))
            .with_context(|| format!("can't remove {}", self.path.display()))?;
        Ok(copies)
    }

    /// A path beside it, with nothing there.
    fn spare_place(&self) -> PathBuf {
        let spare = self.path.with_file_name(format!("{UNFINISHED}{}", self.name()));
        let _ = fs::remove_dir_all(&spare);
        spare
    }

    fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into()
    }

    fn set_aside(&self, path: &str, aside: &Path) -> Result<PathBuf> {
        let content = self.read(path).unwrap_or_default();
        let name = format!("{}-{}-{}", &Digest::of(&content).hex()[..8], self.name(), tree::name_of(path));
        files::create_private_folder(aside)?;
        files::replace(&aside.join(&name), &content, 0o600)?;
        Ok(aside.join(name))
    }
}

/// Leaves what is there: a file that was kept, or one whose name differs only in case where that doesn't count.
fn write_unless_alike(folder: &Path, path: &str, file: &tree::File) -> Result<()> {
    tree::write_file(folder, path, file)
        .or_else(|error| folder.join(path).symlink_metadata().map(drop).map_err(|_| error))
}
