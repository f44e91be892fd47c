//! Every tool that agents are offered: the extensions', and then those of the daemon's own services.

mod server;
mod tmux;
mod ui;

use cordon_policy::{Caller, Requester};
use cordon_protocol::skill::RUN_TOOL;
use cordon_protocol::tool::{Tool, ToolResult};
use cordon_protocol::{Object, Result};
use cordon_runtime::ProgressSink;

pub use self::server::sample;
use crate::Daemon;

impl Daemon {
    pub fn tools(&self, caller: &Caller) -> Result<Vec<Tool>> {
        let services = tmux::LISTED.iter().chain(&*ui::LISTED).cloned();
        let set = self.catalog.installed()?;
        let project = caller.project.as_ref();
        let in_project = |tool: Tool| match project.filter(|_| set.server_tools.contains_key(&tool.name)) {
            Some(project) => cordon_runtime::with_checkout(tool, &project.checkout),
            None => tool,
        };
        let listed = set.tool_list(|extension| extension.is_offered_in(project));
        Ok(listed.into_iter().map(in_project).chain(services).collect())
    }

    pub fn tool(&self, name: &str) -> Option<Tool> {
        let set = self.catalog.installed().ok()?;
        let is_wanted = |tool: &&Tool| tool.name.as_str() == name;
        match set.owner_of(name) {
            Some(extension) => extension.offered_tools().find(is_wanted).cloned(),
            None => set
                .tool_list(|_| false)
                .iter()
                .chain(&*tmux::LISTED)
                .chain(&*ui::LISTED)
                .find(is_wanted)
                .cloned(),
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
            _ if self.catalog.installed()?.server_tools.contains_key(name) => {
                Box::pin(server::call(self, &requester.caller, name, arguments)).await?
            }
            _ => self.runtime.call(&requester.caller, name, arguments, progress).await?,
        })
    }
}
