//! The skills that are part of Cordon. They have no scripts.

use include_dir::{Dir, include_dir};

use crate::tree::{File, Tree};

static SKILLS: Dir = include_dir!("$CARGO_MANIFEST_DIR/../../guests/content/system/skills");

pub fn names() -> impl Iterator<Item = &'static str> {
    SKILLS.dirs().filter_map(|skill| skill.path().to_str())
}

pub fn files(name: &str) -> Tree {
    let files = SKILLS.get_dir(name).into_iter().flat_map(Dir::files);
    files
        .filter_map(|file| Some((file.path().file_name()?.to_str()?.into(), File::plain(file.contents()))))
        .collect()
}
