//! Every tool that agents are offered: the extensions', and then those of the daemon's own services.

mod tmux;

use cordon_extensions::ProgressSink;
use cordon_panes::Requester;
use cordon_protocol::tool::{Tool, ToolResult};
use cordon_protocol::{Error, Object};

use crate::Daemon;

impl Daemon {
    pub fn tools(&self) -> Result<Vec<Tool>, Error> {
        Ok(self.extensions.tools()?.into_iter().chain(tmux::LISTED.iter().cloned()).collect())
    }

    pub fn tool(&self, name: &str) -> Option<Tool> {
        tmux::named(name).cloned().or_else(|| self.extensions.tool(name))
    }

    /// Fails only if there is no such tool.
    pub async fn call(
        &self,
        requester: &Requester,
        name: &str,
        arguments: Object,
        progress: Option<ProgressSink>,
    ) -> Result<ToolResult, Error> {
        match tmux::named(name) {
            Some(_) => Ok(Box::pin(tmux::call(self, requester, name, arguments)).await),
            None => self.extensions.call(&requester.caller, name, arguments, progress).await,
        }
    }
}
