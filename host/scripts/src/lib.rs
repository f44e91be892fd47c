//! Runs skills' scripts: in an interpreter in WASM where that is enough, and else in a container.

mod build;
mod equipment;
mod hints;
mod listening;
mod node;
mod python;
mod relay;
mod run;
pub mod strict;
mod tool;
pub mod toolchain;

pub use cordon_container::Scratch;

pub use crate::equipment::Equipment;
pub use crate::node::{Node, NodeEnding};
pub use crate::python::runner_file as python_runner;
pub use crate::relay::{Frame, Relay};
pub use crate::run::Scripts;
pub use crate::run::hook::{HookEnding, HookFiles, HookJob};
