//! Every tool that agents are offered: the extensions', and then those of the daemon's own services.

mod tmux;
mod ui;

use cordon_extensions::ProgressSink;
use cordon_panes::Requester;
use cordon_protocol::tool::{Tool, ToolResult};
use cordon_protocol::{Error, Object};

use crate::Daemon;

impl Daemon {
    pub fn tools(&self) -> Result<Vec<Tool>, Error> {
        Ok(self
            .extensions
            .tools()?
            .into_iter()
            .chain(tmux::LISTED.iter().chain(&*ui::LISTED).cloned())
            .collect())
    }

    pub fn tool(&self, name: &str) -> Option<Tool> {
        tmux::named(name).or_else(|| ui::named(name)).cloned().or_else(|| self.extensions.tool(name))
    }

    /// Fails only if there is no such tool.
    pub async fn call(
        &self,
        requester: &Requester,
        name: &str,
        arguments: Object,
        progress: Option<ProgressSink>,
    ) -> Result<ToolResult, Error> {
        match (tmux::named(name), ui::named(name)) {
            (Some(_), _) => Ok(Box::pin(tmux::call(self, requester, name, arguments)).await),
            (_, Some(_)) => Ok(Box::pin(ui::call(self, requester, name, arguments)).await),
            _ => self.extensions.call(&requester.caller, name, arguments, progress).await,
        }
    }
}
