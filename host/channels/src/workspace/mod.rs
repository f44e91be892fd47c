//! The workspace profile: the project as it is, with a git folder of its own and an agent's way to the daemon.

mod job;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use cordon_assistants::Assistant;
use cordon_home::files;
use cordon_panes::{Launch, Record};
use cordon_policy::{Caller, Capability, Place, Project, Why, text};
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::automation::panes::{Open, Opened};
use cordon_protocol::automation::{Code, Fault};
use cordon_protocol::channel::ChannelId;

use self::job::Guest;
pub use self::job::{AGENT_FOLDER, AGENT_HOME, Logins, WorkspacePane};
use crate::Channels;

/// A workspace that belongs to a channel.
pub struct Placed {
    pub channel: ChannelId,
    pub assistant: Option<&'static dyn Assistant>,
}

pub fn vendor_grants(assistant: Option<&dyn Assistant>) -> impl Iterator<Item = Capability> + use<> {
    assistant
        .map_or(&[][..], |own| own.vendor_hosts())
        .iter()
        .filter_map(|host| format!("net:{host}").parse().ok())
}

fn invalid(reason: String) -> Fault {
    Code::InvalidRequest.because(reason)
}

impl Channels {
    /// One that belongs to no channel, and has no assistant.
    pub async fn open_workspace(&self, caller: &Caller, open: Open) -> Result<Opened, Fault> {
        Ok(self.launch(caller, open, None).await?.1)
    }

    pub(crate) async fn launch(
        &self,
        caller: &Caller,
        Open { command, title, mut grants }: Open,
        placed: Option<Placed>,
    ) -> Result<(Arc<Record>, Opened), Fault> {
        let project = caller.project.clone().ok_or_else(|| {
            invalid("a workspace needs a project, and your home folder and those above it are none\n  run this in a project's folder".into())
        })?;
        let assistant = placed.as_ref().and_then(|placed| placed.assistant);
        grants.extend(vendor_grants(assistant));
        let pane = WorkspacePane {
            roots: self.roots(&project, &grants)?,
            guest: assistant.map(Guest::of).transpose()?,
            channel: placed.map(|placed| placed.channel),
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
        self.services.audit.record_now(Entry::new(
            Kind::Change,
            caller,
            format!("opened the workspace {}", opened.title),
        ));
        Ok((record, opened))
    }

    /// Each folder that a workspace with these grants has, and whether it may be written. The project's is the first.
    pub(crate) fn roots(
        &self,
        project: &Project,
        grants: &[Capability],
    ) -> Result<Vec<(PathBuf, bool)>, Fault> {
        if !project.checkout.is_dir() {
            return Err(invalid(format!(
                "{} no longer exists\n  bring it back, or remove its channel",
                project.checkout.display()
            )));
        }
        let mut roots = vec![(project.checkout.clone(), true)];
        for grant in grants {
            match grant {
                Capability::Net(_) | Capability::NetPrivate(_) | Capability::Packages => {}
                Capability::Read(path) | Capability::Write(path) if path.has_wildcards() => {
                    return Err(invalid(format!(
                        "a workspace gets whole folders, and `{grant}` has a wildcard\n  grant the folder in its place"
                    )));
                }
                Capability::Read(path) | Capability::Write(path) => {
                    let path = path
                        .locate(&self.services.home.user, Some(&project.checkout), false)
                        .map(|granted| granted.base)
                        .filter(|path| path.exists());
                    let path = path.ok_or_else(|| {
                        invalid(format!(
                            "`{grant}` names nothing that exists\n  make it, or do without that grant"
                        ))
                    })?;
                    // A container that can write where a link is could point it anywhere.
                    let target = files::resolve(&path);
                    if target != path {
                        return Err(invalid(format!(
                            "`{grant}` leads through a link, to {}\n  grant that path in its place",
                            text::line(&target.to_string_lossy(), 300)
                        )));
                    }
                    roots.push((path, matches!(grant, Capability::Write(_))));
                }
                _ => {
                    return Err(invalid(format!(
                        "a workspace can't have `{grant}`\n  it takes read, write, net, net-private and packages"
                    )));
                }
            }
        }
        roots
            .iter()
            .try_for_each(|(root, writable)| self.check_root(root, *writable, *root == project.checkout))?;
        // Below a folder that can be written, a link could still appear before the mount is made.
        let all = roots.clone();
        roots.retain(|(root, _)| {
            *root == project.checkout
                || !all.iter().any(|(outer, writable)| *writable && root != outer && root.starts_with(outer))
        });
        Ok(roots)
    }

    /// Nothing stands between a workspace and its folders, so one that holds or is in a protected path is refused whole.
    fn check_root(&self, root: &Path, writable: bool, is_project: bool) -> Result<(), Fault> {
        for protection in (self.services.protections)() {
            let Place::Path(path) = &protection.place else { continue };
            let is_closed =
                protection.why.closes_reads() || writable && (protection.why == Why::Cordon || !is_project);
            let resolved = files::resolve(path);
            if is_closed && path.is_absolute() && (resolved.starts_with(root) || root.starts_with(&resolved))
            {
                return Err(invalid(format!(
                    "a workspace can't have {}, because {} is protected\n  choose a folder that leaves it out",
                    root.display(),
                    path.display()
                )));
            }
        }
        Ok(())
    }
}
