//! The saved heaps of one server, as files. All can be made again from its installed tree.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use cordon_home::files;
use cordon_protocol::Digest;
use cordon_runtime::ENGINE_KEY;
use cordon_runtime::compiler::HEAP_ENDING;
use cordon_runtime::node::Reliance;
use tempfile::NamedTempFile;

use super::BUILD_ID;

/// A server that looks at its folder as it starts has a heap for each checkout, of some tens of MiB.
const KEPT_AHEAD: usize = 4;

/// A draft that is this old was left by a daemon that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

const AHEAD: &str = "ahead-";

/// All that a run ahead is told. What has a value of the owner's in it is left out, so that no heap holds one.
pub struct Start {
    pub command: Option<Vec<String>>,
    pub directory: String,
    pub variables: Vec<(String, Option<String>)>,
}

#[derive(Clone)]
pub struct Heaps {
    /// Another version of Cordon has another, so its heaps are never taken.
    folder: PathBuf,
}

impl Heaps {
    pub fn in_folder(out: &Path) -> Self {
        Self { folder: out.join(format!("heaps-{BUILD_ID}-{ENGINE_KEY}")) }
    }

    /// Where the heap is in which the server is compiled and has not run.
    pub fn loaded(&self) -> PathBuf {
        self.folder.join("loaded")
    }

    /// Where the heap is of a run ahead that looked at this much of its start.
    pub fn ahead(&self, start: &Start, reliance: Reliance) -> PathBuf {
        let command = reliance.command.then_some(&start.command);
        let directory = reliance.directory.then_some(&start.directory);
        let digest = Digest::of(format!("{:?}", (command, directory, &start.variables)));
        self.folder.join(format!("{AHEAD}{}", digest.hex()))
    }

    /// Each place in which a heap would hold for this start.
    pub fn all_ahead(&self, start: &Start) -> [PathBuf; 4] {
        [(false, false), (true, false), (false, true), (true, true)]
            .map(|(command, directory)| self.ahead(start, Reliance { command, directory }))
    }

    /// Gives a file for a run to save its heap in, which is removed when it is dropped.
    pub fn draft(&self) -> Result<NamedTempFile> {
        files::create_private_folder(&self.folder)?;
        Ok(tempfile::Builder::new().suffix(&format!(".{HEAP_ENDING}")).tempfile_in(&self.folder)?)
    }

    /// Removes the heaps of other versions, the oldest of this one, and abandoned drafts. It waits for the disk.
    pub fn make_room(&self) {
        let versions = self.folder.parent().into_iter().flat_map(files::entries);
        for version in versions.filter(|entry| entry.file_name().to_string_lossy().starts_with("heaps-")) {
            if version.path() != self.folder {
                let _ = files::remove_tree(&version.path());
            }
        }
        let is_abandoned = |entry: &fs::DirEntry| {
            let age = entry
                .metadata()
                .and_then(|status| status.modified())
                .ok()
                .and_then(|time| time.elapsed().ok());
            entry.path().extension().is_some_and(|ending| ending == HEAP_ENDING)
                && age > Some(ABANDONED_AFTER)
        };
        for draft in files::entries(&self.folder).filter(is_abandoned) {
            let _ = fs::remove_file(draft.path());
        }
        let mut earlier: Vec<_> = files::entries(&self.folder)
            .filter(|entry| entry.file_name().to_string_lossy().starts_with(AHEAD))
            .collect();
        earlier.sort_by_cached_key(|entry| entry.metadata().and_then(|status| status.modified()).ok());
        for oldest in earlier.iter().rev().skip(KEPT_AHEAD - 1) {
            let _ = fs::remove_file(oldest.path());
        }
    }
}
