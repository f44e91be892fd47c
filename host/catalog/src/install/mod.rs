//! Installing, updating, restoring and removing extensions.
//!
//! Each of the first three stages its packages, which grants nothing, and the owner's consent then installs them.

mod candidate;
mod commit;
mod host;
mod installer;
mod plugin_names;
mod plugin_package;
mod plugin_servers;
mod plugins;
mod publisher;
mod server_package;
mod servers;
mod skill_package;
mod skills;
mod stage;
mod trials;
mod update;

pub use self::host::{BuildStep, Host, Inspection, Trial, TrialFailure, Tried};
pub use self::installer::Installer;
