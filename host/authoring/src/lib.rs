//! Makes, builds and tests an author's own extension. Building runs the author's code on the host, so nothing that
//! installs may call it.

pub mod cases;
mod embedded;
mod languages;
pub mod runner;
pub mod sources;
pub mod template;
mod toolchain;

use std::path::Path;

use anyhow::{Result, ensure};
use cordon_catalog::pack::{self, Packed};

pub use crate::languages::Language;
pub use crate::toolchain::Toolchains;

/// Builds the source in a folder, and packs it with its manifest and its skill.
pub fn build(folder: &Path, toolchains: &Toolchains) -> Result<Packed> {
    if pack::is_plain_skill(folder) {
        return pack::pack_skill_folder(folder);
    }
    ensure!(
        !folder.join("SKILL.md").exists(),
        "{} has both SKILL.md and an extension's source\n  move the skill's files into skill/",
        folder.display()
    );
    // A fault in the manifest is told before a long build.
    pack::read_manifest(folder)?;
    let folder = folder.canonicalize()?;
    pack::pack(&folder, &Language::of(&folder)?.build(&folder, toolchains)?)
}
