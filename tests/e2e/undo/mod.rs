//! The journal: `cordon undo`, and rolling back what was stopped.

mod assistants;
mod command;
mod full_disk;
mod not_kept;
mod random;
mod stopped;

use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::support::World;

fn journal_files(world: &World) -> impl Iterator<Item = fs::DirEntry> {
    fs::read_dir(world.state().join("journal")).into_iter().flatten().flatten()
}

/// Of the entries themselves, which hold all that was copied.
pub fn journal_size(world: &World) -> u64 {
    journal_files(world).filter_map(|file| file.metadata().ok()).map(|file| file.size()).sum()
}

fn has_open_entry(world: &World) -> bool {
    journal_files(world).any(|file| file.path().extension().is_some_and(|ending| ending == "open"))
}
