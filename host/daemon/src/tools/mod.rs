//! Every tool that agents are offered: the extensions', and then those of the daemon's own services.

mod tmux;
mod ui;

use cordon_policy::Requester;
use cordon_protocol::skill::RUN_TOOL;
use cordon_protocol::tool::{Tool, ToolResult};
use cordon_protocol::{Object, Result};
use cordon_runtime::ProgressSink;

use crate::Daemon;

impl Daemon {
    pub fn tools(&self) -> Result<Vec<Tool>> {
        let services = tmux::LISTED.iter().chain(&*ui::LISTED).cloned();
        Ok(self.catalog.installed()?.tool_list().into_iter().chain(services).collect())
    }

    pub fn tool(&self, name: &str) -> Option<Tool> {
        match self.catalog.installed().ok()?.tools.get(name) {
            Some((extension, index)) => Some(extension.tools()[*index].listed.clone()),
            None => self.tools().ok()?.into_iter().find(|tool| tool.name.as_str() == name),
        }
    }

    /// Fails only if there is no such tool. No extension's tool can have the name of a service's.
    pub async fn call(
        &self,
        requester: &Requester,
        name: &str,
        arguments: Object,
        progress: Option<ProgressSink>,
    ) -> Result<ToolResult> {
        Ok(match name {
            RUN_TOOL => Box::pin(self.scripts.call_tool(&requester.caller, arguments)).await,
            _ if tmux::offers(name) => Box::pin(tmux::call(self, requester, name, arguments)).await,
            _ if ui::offers(name) => Box::pin(ui::call(self, requester, name, arguments)).await,
            _ => self.runtime.call(&requester.caller, name, arguments, progress).await?,
        })
    }
}
