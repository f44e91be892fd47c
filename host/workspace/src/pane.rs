//! A workspace as its pane's process starts it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use cordon_assistants::Assistant;
use cordon_container::{Bind, Files, Job, Lifetime, Network, PROGRAMS};
use cordon_home::{Home, files};
use cordon_policy::{Caller, Capability, Gate, Limits, Principal, Project, Refusal, text};
use cordon_protocol::audit::{Entry, Kind};
use cordon_protocol::channel::ChannelId;
use cordon_store::AuditLog;
use serde::{Deserialize, Serialize};

use crate::git_folder::GitFolder;
use crate::inside::{self, AGENT_HOME};
use crate::private_home::PrivateHome;
use crate::roots::Root;

/// A folder in a pane's own. In the container it is a home that has only the daemon's sockets and a token.
pub const AGENT_FOLDER: &str = "agent";

#[derive(Serialize, Deserialize)]
pub struct WorkspacePane {
    pub project: Project,
    pub command: Vec<String>,
    pub grants: Vec<Capability>,
    pub roots: Vec<Root>,
    pub daemon_port: u16,
    pub channel: Option<ChannelId>,
    pub assistant: Option<InstalledAssistant>,
}

/// The host's installation of an assistant.
#[derive(Serialize, Deserialize)]
pub struct InstalledAssistant {
    name: String,
    paths: Vec<PathBuf>,
    links: Vec<(String, PathBuf)>,
}

/// Keeps a workspace's login the same as every other's.
pub struct Logins {
    home: PrivateHome,
    shared: PathBuf,
    /// Each login file's path in the home, and whether it was there.
    files: Vec<(&'static str, bool)>,
}

impl Logins {
    pub fn sync(&mut self) {
        for (name, was_here) in &mut self.files {
            *was_here =
                self.home.share_login(name.as_ref(), &self.shared.join(*name), *was_here).unwrap_or(false);
        }
    }
}

impl InstalledAssistant {
    pub fn of(assistant: &dyn Assistant) -> Result<Self> {
        let found = files::find_program(assistant.name()).with_context(|| {
            format!("{} is not on the daemon's PATH\n  install it or choose another assistant, then run: cordon daemon stop", assistant.title())
        })?;
        let program = assistant.program(&found)?;
        Ok(Self { name: assistant.name().into(), paths: program.paths, links: program.links })
    }

    /// The mounts for the assistant. Its command leads through `cordon`, which first gives it Cordon's hooks and tools.
    fn binds(self, folder: &Path) -> Result<Vec<Bind>> {
        let mut binds: Vec<_> = self.paths.into_iter().map(|path| bind_in_place((path, false))).collect();
        for (name, file) in self.links {
            let through = if name == self.name {
                inside::command(&[inside::CONNECTED, &name]).join(" ")
            } else {
                String::new()
            };
            let script = folder.join(format!("bin-{name}"));
            let file = file.to_string_lossy();
            let content = format!("#!/bin/sh\nexec {through} {} \"$@\"\n", text::shell_word(&file));
            files::replace(&script, content.as_bytes(), 0o755)?;
            binds.push(Bind { from: script, at: Path::new(PROGRAMS).join(name), writable: false });
        }
        Ok(binds)
    }
}

fn bind_in_place((path, writable): Root) -> Bind {
    Bind { from: path.clone(), at: path, writable }
}

impl WorkspacePane {
    pub fn prepare(
        self,
        home: &Home,
        audit: Arc<AuditLog>,
        folder: &Path,
    ) -> Result<(Job, Option<GitFolder>, Logins)> {
        let git = GitFolder::make(&self.project.checkout, folder)?;
        // A link may have appeared since the folders were checked, and could lead anywhere.
        let mut roots = self.roots;
        roots.retain(|(root, _)| root.exists() && files::resolve(root) == *root);
        roots.sort_by_key(|(root, writable)| (root.clone(), !writable));
        roots.dedup_by_key(|(root, _)| root.clone());
        let mut binds: Vec<Bind> = roots.into_iter().map(bind_in_place).collect();
        binds.extend(git.iter().flat_map(|git| git.binds.clone()));
        let program = std::env::current_exe()?;
        for name in ["cordon", "cordon-hook"] {
            let from = program.with_file_name(name);
            if from.is_file() {
                binds.push(Bind { from, at: Path::new(PROGRAMS).join(name), writable: false });
            }
        }
        let private = PrivateHome::of(home, &self.project.root);
        let agent = folder.join(AGENT_FOLDER);
        [&private.path, &agent].into_iter().try_for_each(|folder| files::create_private_folder(folder))?;
        binds.push(Bind { from: agent, at: AGENT_HOME.into(), writable: false });

        let mut variables = vec![("CORDON_HOME".into(), AGENT_HOME.into())];
        let mut logins = Logins { home: private, shared: home.state.join("logins"), files: Vec::new() };
        if let Some(installed) = self.assistant {
            let assistant = cordon_assistants::named(&installed.name)?;
            binds.extend(installed.binds(folder)?);
            variables.extend(assistant.workspace_variables());
            logins.files.extend(assistant.descriptor().login_files.iter().map(|name| (*name, false)));
            logins.sync();
        }

        let caller = Caller {
            principal: Principal::ContainedAgent,
            project: Some(self.project.clone()),
            is_confined: true,
        };
        let refused = move |refusal: Refusal| {
            let grant =
                refusal.grant().map(|grant| (grant, text::shell_word(&grant.to_string()).into_owned()));
            let message = match (grant, self.channel) {
                (Some((grant, word)), Some(id)) => format!(
                    "this channel was not granted {grant}\n  allow it for the next chat turn and new terminals with: cordon channel grant {id} {word}"
                ),
                (Some((grant, word)), None) => format!(
                    "this workspace was not granted {grant}\n  open one that has it with: cordon automation open --grant {word}"
                ),
                (None, _) => refusal.to_string(),
            };
            audit.record(Entry::new(Kind::Refusal, &caller, &message));
            message
        };
        let job = Job {
            command: self.command,
            variables,
            directory: self.project.checkout,
            home: logins.home.path.clone(),
            limits: Limits::highest(),
            network: Network {
                gate: Gate::new("workspace".parse()?, self.grants),
                secrets: Default::default(),
                daemon_port: self.daemon_port,
                refused: Arc::new(refused),
            },
            files: Files::Direct(binds),
            lifetime: Lifetime::Pane,
            binds: Vec::new(),
            stop: Default::default(),
        };
        Ok((job, git, logins))
    }
}
