//! Panes in containers: the process that holds one, and a workspace's socket.

mod extension_pane;
mod holder;
mod socket;

pub use self::extension_pane::ExtensionPane;
pub use self::holder::hold_pane;
pub use self::socket::{Admitted, serve_workspaces};
