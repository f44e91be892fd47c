//! Panes in containers: the process that holds one, and a workspace's socket.

mod holder;
mod socket;

pub use self::holder::hold_pane;
pub use self::socket::{Admitted, serve_workspaces};
