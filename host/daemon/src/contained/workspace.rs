//! The workspace profile: the project as it is, with a git folder of its own and an agent's way to the daemon.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use cordon_container::{Bind, GitFolder, Job, Network, Profile, Root};
use cordon_home::{Home, files};
use cordon_panes::Launch;
use cordon_policy::{Caller, Capability, Gate, Limits, Place, Principal, Project, Refusal, Why, text};
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::automation::panes::{Open, Opened};
use cordon_protocol::automation::{Code, Fault};
use cordon_sandbox::Machine;
use cordon_skills::tree;
use cordon_store::AuditLog;
use serde::{Deserialize, Serialize};

use super::socket::{self, AGENT_FOLDER};
use crate::Daemon;

/// `CORDON_HOME`, inside.
const AGENT_HOME: &str = "/cordon/agent";

#[derive(Serialize, Deserialize)]
pub struct WorkspacePane {
    project: Project,
    command: Vec<String>,
    grants: Vec<Capability>,
    /// Each folder, and whether it may be written.
    roots: Vec<(PathBuf, bool)>,
    daemon_port: u16,
}

pub async fn open_workspace(
    daemon: &Arc<Daemon>,
    caller: &Caller,
    Open { command, title, grants }: Open,
) -> Result<Opened, Fault> {
    let invalid = |reason: String| Code::InvalidRequest.because(reason);
    let project = caller.project.clone().ok_or_else(|| {
        invalid("a workspace needs a project, and your home folder and those above it are none\n  run this in a project's folder".into())
    })?;
    let mut roots = vec![(project.checkout.clone(), true)];
    for grant in &grants {
        match grant {
            Capability::Net(_) | Capability::NetPrivate(_) | Capability::Packages => {}
            Capability::Read(path) | Capability::Write(path) => {
                let path =
                    path.locate(&daemon.home.user, Some(&project.checkout)).filter(|path| path.exists());
                let path = path.ok_or_else(|| invalid(format!("`{grant}` names nothing that exists")))?;
                roots.push((files::resolve(&path), matches!(grant, Capability::Write(_))));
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
        .try_for_each(|(root, writable)| {
            check_root(&*daemon.machine, root, *writable, *root == project.checkout)
        })
        .map_err(invalid)?;

    let pane = WorkspacePane {
        project: project.clone(),
        command,
        grants: grants.clone(),
        roots,
        daemon_port: daemon.machine.daemon_port(),
    };
    let instructions = serde_json::to_vec(&pane).map_err(anyhow::Error::from)?;
    let launch = Launch {
        title: title.unwrap_or_default(),
        project: Some(project),
        opener: None,
        grants,
        instructions,
    };
    let (record, opened) = daemon.panes.open(launch).await?;
    socket::listen(daemon, record)?;
    daemon.audit.record_now(Entry::new(
        Kind::Change,
        caller,
        format!("opened the workspace {}", opened.title),
    ));
    Ok(opened)
}

/// Nothing stands between a workspace and its folders, so one that holds or is in a protected path is refused whole.
fn check_root(machine: &dyn Machine, root: &Path, writable: bool, is_project: bool) -> Result<(), String> {
    for protection in machine.protections() {
        let Place::Path(path) = &protection.place else { continue };
        let is_closed =
            protection.why.closes_reads() || writable && (protection.why == Why::Cordon || !is_project);
        let resolved = files::resolve(path);
        if is_closed && path.is_absolute() && (resolved.starts_with(root) || root.starts_with(&resolved)) {
            return Err(format!(
                "a workspace can't have {}, because {} is protected\n  choose a folder that leaves it out",
                root.display(),
                path.display()
            ));
        }
    }
    Ok(())
}

impl WorkspacePane {
    pub fn prepare(
        self,
        home: &Home,
        audit: Arc<AuditLog>,
        folder: &Path,
    ) -> Result<(Job, Option<GitFolder>)> {
        let git = GitFolder::make(&self.project.checkout, folder)?;
        let mut binds = git.as_ref().map(|git| git.binds.clone()).unwrap_or_default();
        let program = std::env::current_exe()?;
        for name in
            ["cordon", "cordon-hook"].into_iter().filter(|name| program.with_file_name(name).is_file())
        {
            binds.push(Bind {
                from: program.with_file_name(name),
                at: Path::new(cordon_container::PROGRAMS).join(name),
                writable: false,
            });
        }
        let digest = tree::digest(self.project.root.as_os_str().as_encoded_bytes());
        let (private, agent) =
            (home.state.join("workspaces").join(&digest[7..23]), folder.join(AGENT_FOLDER));
        [&private, &agent].into_iter().try_for_each(|folder| files::create_private_folder(folder))?;

        let caller = Caller {
            principal: Principal::ContainedAgent,
            project: Some(self.project.clone()),
            is_confined: true,
        };
        let refused = move |refusal: Refusal| {
            let message = match refusal.grant() {
                Some(grant) => format!(
                    "this workspace was not granted {grant}\n  open one that has it with: cordon automation open --grant {}",
                    text::shell_word(&grant.to_string())
                ),
                None => refusal.to_string(),
            };
            audit.record(Entry::new(Kind::Refusal, &caller, &message));
            message
        };
        let job = Job {
            command: self.command,
            variables: vec![("CORDON_HOME".into(), AGENT_HOME.into())],
            directory: self.project.checkout,
            home: private,
            files: (agent, AGENT_HOME.into()),
            roots: self.roots.into_iter().map(|(path, writable)| Root { path, writable }).collect(),
            limits: Limits::highest(),
            network: Network {
                gate: Gate::new("workspace".parse()?, self.grants),
                daemon_port: self.daemon_port,
                refused: Arc::new(refused),
            },
            profile: Profile::Workspace(binds),
            has_terminal: true,
        };
        Ok((job, git))
    }
}
