//! The workspace profile: a container that has the project as it is, a git folder of its own, and an agent's way to the daemon.

mod git_folder;
pub mod inside;
mod pane;
mod private_home;
mod roots;

pub use crate::pane::{AGENT_FOLDER, InstalledAssistant, WorkspacePane};
pub use crate::private_home::PrivateHome;
pub use crate::roots::{Root, roots};
