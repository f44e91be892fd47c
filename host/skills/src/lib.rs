//! Skills as files: finding them, scanning them, and the harmless copy that assistants load.
//! Nothing here runs a skill's code.

pub mod contents;
mod diff;
pub mod discover;
pub mod folder;
mod gather;
mod large_files;
pub mod linked;
mod mentions;
pub mod needs;
pub mod plugin;
pub mod render;
pub mod scan;
pub mod shipped;
mod skill_file;
pub mod tree;

pub use crate::diff::{diff, diff_whole};
pub use crate::skill_file::{SKILL_FILE, SkillFile, slug};
