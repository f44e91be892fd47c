//! The commands and agents: those that ship with Cordon, and the user's, which override them by name.

mod agent;
mod command;
mod fields;
mod files;
mod library;
mod manifest;
mod scripts;

pub use crate::command::{CommandFile, check_name, create, projects};
pub use crate::files::{instructions, read_text, shipped, visible_entries};
pub use crate::library::{Entry, Library};
pub use crate::manifest::Manifest;
