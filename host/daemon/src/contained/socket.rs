//! Each workspace's own socket. Whatever comes by it is an agent in that project, whichever token it has.

use std::sync::Arc;

use anyhow::Result;
use cordon_home::{Home, files};
use cordon_panes::Record;
use cordon_policy::Project;
use tokio::net::UnixListener;

use crate::Daemon;
use crate::listen::{self, Door};

/// In a pane's folder. Inside, it is a home that has only the socket and its token.
pub const AGENT_FOLDER: &str = "agent";

#[derive(Debug, PartialEq, Eq)]
pub struct Admitted {
    pub project: Project,
    /// The pane's credential, which is also its token.
    pub credential: String,
}

/// For those that were opened by an earlier daemon.
pub fn serve_workspaces(daemon: &Arc<Daemon>) {
    for record in daemon.panes.records() {
        if let Err(error) = listen(daemon, record) {
            tracing::warn!("a workspace can't reach the daemon: {error:#}");
        }
    }
}

pub fn listen(daemon: &Arc<Daemon>, record: Arc<Record>) -> Result<()> {
    let Some(project) = record.project.clone().filter(|_| record.opener.is_none()) else { return Ok(()) };
    let home = Home::inside(daemon.panes.folder_of(&record.key).join(AGENT_FOLDER), daemon.home.user.clone());
    let admitted = Admitted { project, credential: daemon.panes.credential_of(&record) };
    files::create_private_folder(&home.state)?;
    files::replace(&home.agent_token(), admitted.credential.as_bytes(), 0o600)?;
    let _ = std::fs::remove_file(home.socket());
    let socket = cordon_home::socket::listen(&home.socket())?;
    socket.set_nonblocking(true)?;
    let serving = listen::serve_socket(
        daemon.clone(),
        UnixListener::from_std(socket)?,
        Door::Workspace(Arc::new(admitted)),
    );
    tokio::spawn(record.forgotten.clone().run_until_cancelled_owned(serving));
    Ok(())
}
