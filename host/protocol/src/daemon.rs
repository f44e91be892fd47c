//! The daemon itself: its status, its tokens and the hand-over of a stdio connection.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// A host caller's working folder, percent-encoded. Its project is found from this.
pub const DIRECTORY_HEADER: &str = "cordon-directory";

/// A host caller's variables that hold paths, form-encoded. The daemon protects what they point to.
pub const PATHS_HEADER: &str = "cordon-paths";

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Status {
    pub running: bool,
    pub pid: Option<u32>,
    pub url: Option<String>,
    pub version: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TokenRequest {
    /// A folder of the project that an agent token is for. Without it, the owner token.
    pub project: Option<PathBuf>,
    /// Makes a new token, and ends the old one.
    pub rotate: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Token {
    pub token: String,
    pub project: Option<PathBuf>,
    /// Where the daemon listens.
    pub url: String,
}

/// `cordon mcp` passes its standard input and output to the daemon, which then talks to the assistant
/// directly. It upgrades a request to this protocol, waits for [`handover::READY`], and sends three
/// descriptors: input, output, and a scratch file in which a daemon leaves what its successor needs.
///
/// A running `cordon mcp` meets newer daemons, so this exchange never changes.
pub mod handover {
    pub const ROUTE: &str = "/api/mcp/stdio";
    /// For a connection that an earlier daemon served.
    pub const RESUME_ROUTE: &str = "/api/mcp/stdio/resume";
    pub const PROTOCOL: &str = "cordon-stdio";

    pub const READY: u8 = b'R';
    /// The assistant closed the connection.
    pub const ENDED: u8 = b'E';
    /// The daemon is stopping and has answered everything that it read.
    pub const STOPPING: u8 = b'S';
}
