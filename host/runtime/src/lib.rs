//! Calls the tools and hooks of the installed extensions. It installs nothing, and decides no grant.

mod admit;
mod call;
pub mod compiler;
mod executor;
mod hooks;
mod keys;
mod listing;
mod matcher;
mod notes;
mod programs;
mod recorder;
mod runtime;
mod schema;
mod table;
mod validation;

pub use cordon_sandbox::{
    ENGINE_KEY, Guest, Observer, Obstacle, ObstacleKind, Program, Script, Surroundings, node,
};

pub use crate::listing::{Listing, MAX_LISTED, for_each_text, with_checkout};
pub use crate::notes::Notes;
pub use crate::recorder::{CallOutcome, CallRecorder, NoObserver, ProgressSink, RunningCall};
pub use crate::runtime::Runtime;
