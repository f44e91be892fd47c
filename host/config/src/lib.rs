//! Reads and edits the files that people write: settings in JSON or TOML, and Markdown with front matter.

mod document;
pub mod front_matter;
mod memory;
#[cfg(any(test, fuzzing))]
pub mod properties;
mod settings;

pub use crate::document::{Document, Syntax};
pub use crate::memory::{InferenceSettings, MemorySettings};
pub use crate::settings::{Backend, Config, ConfigFile, ContainerSettings, Watched};
