//! Panes in containers: the process that holds one, and the workspace profile.

mod holder;
mod socket;
mod workspace;

pub use self::holder::hold_pane;
pub use self::socket::{Admitted, serve_workspaces};
pub use self::workspace::open_workspace;
