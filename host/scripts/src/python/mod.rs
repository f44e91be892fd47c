//! Python in WASM: which of a skill's scripts it can run, running one, and installing packages for it.

mod interpreter;
mod layout;
pub mod wheels;

pub use self::interpreter::{Python, as_script};
pub use self::layout::{Layout, packages_of, runner_file, unfinished_packages_of};
