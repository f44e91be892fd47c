//! Opens a workspace in a pane.

use std::sync::Arc;

use cordon_assistants::Assistant;
use cordon_panes::{Launch, Record};
use cordon_policy::{Caller, Capability, Project};
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::automation::panes::{Open, Opened};
use cordon_protocol::automation::{Code, Fault};
use cordon_protocol::channel::ChannelId;

use cordon_workspace::{InstalledAssistant, Root, WorkspacePane};

use crate::Channels;

/// A workspace that belongs to a channel.
pub struct ForChannel {
    pub channel: ChannelId,
    pub assistant: Option<&'static dyn Assistant>,
}

pub fn vendor_grants(assistant: Option<&dyn Assistant>) -> impl Iterator<Item = Capability> + use<> {
    let hosts = assistant.map_or(&[][..], |assistant| assistant.descriptor().vendor_hosts);
    hosts.iter().filter_map(|host| format!("net:{host}").parse().ok())
}

impl Channels {
    /// Opens a workspace that belongs to no channel, and has no assistant.
    pub async fn open_workspace(&self, caller: &Caller, open: Open) -> Result<Opened, Fault> {
        Ok(self.launch(caller, open, None).await?.1)
    }

    pub(crate) async fn launch(
        &self,
        caller: &Caller,
        Open { command, title, mut grants }: Open,
        channel: Option<ForChannel>,
    ) -> Result<(Arc<Record>, Opened), Fault> {
        let project = caller.project.clone().ok_or_else(|| {
            Code::InvalidRequest.because("a workspace needs a project, and your home folder or one above it can't be a project\n  run this in a project's folder")
        })?;
        let assistant = channel.as_ref().and_then(|channel| channel.assistant);
        grants.extend(vendor_grants(assistant));
        let pane = WorkspacePane {
            roots: self.roots(&project, &grants)?,
            assistant: assistant.map(InstalledAssistant::of).transpose()?,
            channel: channel.map(|channel| channel.channel),
            project: project.clone(),
            grants: grants.clone(),
            daemon_port: self.services.daemon_port,
            command,
        };
        let launch = Launch {
            title: title.unwrap_or_default(),
            project: Some(project),
            opener: None,
            is_shell: pane.command.is_empty(),
            instructions: serde_json::to_vec(&pane).map_err(anyhow::Error::from)?,
            grants,
        };
        let (record, opened) = self.services.panes.open(launch).await?;
        let note = format!("opened the workspace {}", opened.title);
        self.services.audit.record_now(Entry::new(Kind::Change, caller, note));
        Ok((record, opened))
    }

    pub(crate) fn roots(&self, project: &Project, grants: &[Capability]) -> Result<Vec<Root>, Fault> {
        cordon_workspace::roots(project, grants, &self.services.home.user, &(self.services.protections)())
    }
}
