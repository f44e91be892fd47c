//! Each workspace's own socket. Whatever comes by it is an agent in that project, whichever token it has.

use std::sync::Arc;

use anyhow::Result;
use cordon_home::{Home, files};
use cordon_panes::Record;
use cordon_policy::Project;
use cordon_workspace::AGENT_FOLDER;
use tokio::net::UnixListener;

use crate::Daemon;
use crate::listen::{self, Listener};

#[derive(Debug, PartialEq, Eq)]
pub struct Admitted {
    pub project: Project,
    /// The pane's credential, which is also its token.
    pub credential: String,
}

/// Serves the workspaces that an earlier daemon opened, and each new one.
pub fn serve_workspaces(daemon: &Arc<Daemon>) {
    let weak = Arc::downgrade(daemon);
    daemon.panes.prepare_with(move |record| weak.upgrade().map_or(Ok(()), |daemon| listen(&daemon, record)));
    for record in daemon.panes.records() {
        if let Err(error) = listen(daemon, record) {
            tracing::warn!("a workspace can't reach the daemon: {error:#}");
        }
    }
}

fn listen(daemon: &Arc<Daemon>, record: Arc<Record>) -> Result<()> {
    let Some(project) = record.project.clone().filter(|_| record.opener.is_none()) else { return Ok(()) };
    let home = Home::inside(daemon.panes.folder_of(&record.key).join(AGENT_FOLDER), daemon.home.user.clone());
    let admitted = Admitted { project, credential: daemon.panes.credential_of(&record) };
    files::create_private_folder(&home.state)?;
    files::replace(&home.agent_token(), admitted.credential.as_bytes(), 0o600)?;
    let _ = std::fs::remove_file(home.socket());
    let socket = cordon_home::socket::listen(&home.socket())?;
    socket.set_nonblocking(true)?;
    let listener = Listener::Workspace(Arc::new(admitted));
    let serving = listen::serve_socket(daemon.clone(), UnixListener::from_std(socket)?, listener);
    tokio::spawn(record.forgotten.clone().run_until_cancelled_owned(serving));
    Ok(())
}
