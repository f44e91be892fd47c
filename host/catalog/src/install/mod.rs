//! Installing, updating, restoring and removing extensions.
//!
//! Each of the first three stages its packages, which grants nothing, and the owner's consent then installs them.

mod candidate;
mod commit;
mod host;
mod installer;
mod server_package;
mod servers;
mod skills;
mod stage;
mod update;

pub use self::host::{BuildStep, Host, Inspection, Trial, TrialFailure, Tried};
pub use self::installer::Installer;
