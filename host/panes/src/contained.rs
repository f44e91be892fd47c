//! Panes whose process holds a container, on Cordon's own tmux server.
//!
//! That process is `cordon` itself, and never becomes another program. So a pane is contained for exactly as long as
//! it has the process that it was opened with, and a daemon's end is nothing to it.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use cordon_home::files;
use cordon_policy::{Capability, Opener, PaneKind, Project, Requester, text};
use cordon_protocol::automation::panes::Opened;
use cordon_protocol::automation::{Code, Endpoint};
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use crate::facts::{Facts, label};
use crate::link::{Link, ServerGone};
use crate::pane::{Gone, Known, Pane};
use crate::tmux::{self, quote};
use crate::{Panes, Result, shell};

/// With this and its folder, `cordon` is a contained pane's process.
pub const HOST_FLAG: &str = "--hold-pane";

/// In that folder: what to start, which is deleted as it is read, and the sign that it has started.
pub const LAUNCH_FILE: &str = "launch.json";
pub const READY_FILE: &str = "ready";

/// There too, for as long as the pane's process runs.
pub const CONTAINERS_FOLDER: &str = "containers";

const MAX_PANES: usize = 128;

/// For each extension. Those that have ended make way, the oldest first.
const MAX_FOR_ONE: usize = 8;

/// Copying a large project can take long.
const START_PATIENCE: Duration = Duration::from_secs(120);

/// For a shell's start-up files. What is sent sooner is not known as a command, and its status is lost.
const PROMPT_PATIENCE: Duration = Duration::from_secs(15);

/// For a shell that has shown nothing at all, as when the disk is busy.
const BLANK_PATIENCE: Duration = Duration::from_secs(60);

/// A program in a pane can't set the clipboard or rename its window, a new pane starts no shell, and no log has the
/// commands that carry a window's keys.
const SETTINGS: [[&str; 2]; 9] = [
    ["message-limit", "0"],
    ["remain-on-exit", "on"],
    ["remain-on-exit-format", ""],
    ["set-clipboard", "off"],
    ["automatic-rename", "off"],
    ["default-command", "exit"],
    ["detach-on-destroy", "off"],
    ["history-limit", "10000"],
    ["update-environment", ""],
];

pub(crate) type Preparer = Box<dyn Fn(Arc<Record>) -> anyhow::Result<()> + Send + Sync>;

pub struct Launch {
    pub title: String,
    pub project: Option<Project>,
    /// None for a workspace.
    pub opener: Option<Opener>,
    pub grants: Vec<Capability>,
    /// Whether its program is a shell, which is ready only once it shows its prompt.
    pub is_shell: bool,
    /// The content of [`LAUNCH_FILE`].
    pub instructions: Vec<u8>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Record {
    pub lifetime: Uuid,
    /// Its folder's name.
    pub key: String,
    pub title: String,
    pub project: Option<Project>,
    pub opener: Option<Opener>,
    /// Those that its container has.
    pub grants: Vec<Capability>,
    #[serde(skip)]
    pub forgotten: CancellationToken,
}

impl Record {
    pub(crate) fn kind(&self) -> PaneKind<'_> {
        PaneKind::Contained {
            project: self.project.as_ref().map(|own| own.root.as_path()),
            opener: self.opener.as_ref(),
        }
    }
}

impl Panes {
    pub fn records(&self) -> Vec<Arc<Record>> {
        self.contained.lock().clone()
    }

    pub(crate) fn record(&self, lifetime: Uuid) -> Option<Arc<Record>> {
        self.contained.lock().iter().find(|record| record.lifetime == lifetime).cloned()
    }

    /// For what a new pane's container needs from its start.
    pub fn prepare_with(&self, preparer: impl Fn(Arc<Record>) -> anyhow::Result<()> + Send + Sync + 'static) {
        self.preparer.get_or_init(|| Box::new(preparer));
    }

    /// Returns once a pane has been opened since it last did.
    pub async fn opening(&self) {
        self.opened.notified().await;
    }

    pub fn folder_of(&self, key: &str) -> PathBuf {
        self.home.state.join("panes").join(key)
    }

    pub fn credential_of(&self, record: &Record) -> String {
        self.shared.credential(record.lifetime)
    }

    /// Those that are still there, the oldest first.
    pub(crate) async fn list_contained(&self) -> Result<Vec<(Pane, Facts)>> {
        let records = self.records();
        if records.is_empty() {
            return Ok(Vec::new());
        }
        let listed = self.list_own().await?;
        let pane = |record: Arc<Record>| {
            listed.iter().find(|(pane, _)| pane.known.lifetime == record.lifetime).cloned()
        };
        Ok(records.into_iter().filter_map(pane).collect())
    }

    /// All on Cordon's own server.
    pub(crate) async fn list_own(&self) -> Result<Vec<(Pane, Facts)>> {
        let link = match self.own_server()?.link().await {
            Err(error) if error.is::<ServerGone>() => return Ok(Vec::new()),
            link => link?,
        };
        let listed = match link.list(false).await {
            Err(fault) if fault.code == Code::InvalidTarget => Vec::new(),
            listed => listed?,
        };
        let pane = |(known, facts): (Arc<Known>, Facts)| {
            (Pane { link: link.clone(), record: self.record(known.lifetime), known }, facts)
        };
        Ok(listed.into_iter().map(pane).collect())
    }

    /// Returns once the container runs, or has ended. It goes on even if the caller leaves.
    pub async fn open(self: &Arc<Self>, launch: Launch) -> Result<(Arc<Record>, Opened)> {
        let panes = self.clone();
        let pane = self.shared.runtime.spawn(async move { panes.start(launch).await });
        let pane = pane.await.map_err(anyhow::Error::from)??;
        let (record, endpoint) =
            (pane.record.clone().expect("it is contained"), pane.link.endpoint(&pane.known));
        let socket = pane.link.socket.to_string_lossy();
        let attach = format!("tmux -S {} attach -t {}", text::shell_word(&socket), endpoint.workspace_name);
        Ok((record.clone(), Opened { endpoint, title: record.title.clone(), attach }))
    }

    async fn start(&self, launch: Launch) -> Result<Pane> {
        let key = Uuid::new_v4().simple().to_string();
        let (folder, is_shell) = (self.folder_of(&key), launch.is_shell);
        let pane = {
            let _alone = self.arranging.lock().await;
            self.make_way(launch.opener.as_ref()).await?;
            files::create_private_folder(&folder)?;
            files::replace(&folder.join(LAUNCH_FILE), &launch.instructions, 0o600)?;
            let name = format!(
                "{}-{}",
                launch.opener.as_ref().map_or("workspace", |own| own.name.as_str()),
                &key[..6]
            );
            let command = [self.program.as_os_str(), HOST_FLAG.as_ref(), folder.as_os_str()];
            let (link, process) =
                self.new_session(&name, &command).await.inspect_err(|_| drop(files::remove_tree(&folder)))?;
            let Launch { title, project, opener, grants, .. } = launch;
            let title = label(&title).unwrap_or(name);
            let record = Arc::new(Record {
                lifetime: link.lifetime_of(&process),
                key,
                title,
                project,
                opener,
                grants,
                forgotten: Default::default(),
            });
            self.shared.store.add_contained(
                record.lifetime,
                &serde_json::to_string(&record).map_err(anyhow::Error::from)?,
            )?;
            self.contained.lock().push(record.clone());
            self.opened.notify_one();
            self.preparer.get().iter().try_for_each(|prepare| prepare(record.clone()))?;
            Pane { known: link.find(record.lifetime).await?.ok_or(Gone::Pane)?, record: Some(record), link }
        };
        let (start, mut running_since) = (tokio::time::Instant::now(), None);
        loop {
            let look = pane.look().await??;
            if folder.join(READY_FILE).exists() {
                let patience = if look.is_blank { BLANK_PATIENCE } else { PROMPT_PATIENCE };
                let is_late =
                    running_since.get_or_insert_with(tokio::time::Instant::now).elapsed() > patience;
                if !is_shell || look.facts.is_dead || is_late || shell::has_started(&look) {
                    return Ok(pane);
                }
            } else if look.facts.is_dead || start.elapsed() > START_PATIENCE {
                let said = pane.capture(100, false).await??;
                self.remove(&pane).await?;
                let cause = said
                    .split("Pane is dead")
                    .next()
                    .unwrap_or_default()
                    .trim()
                    .trim_start_matches("error: ");
                return Err(anyhow!("the pane didn't start: {}", text::printable(cause)).into());
            }
            tokio::time::sleep(
                (start.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(200)),
            )
            .await;
        }
    }

    /// Starts the server too if need be. It ends with its last pane.
    pub(crate) async fn new_session(&self, name: &str, words: &[&OsStr]) -> Result<(Arc<Link>, String)> {
        let server = self.own_server()?;
        let mut command = tmux::client(&server.socket)?;
        command.args(["-f", "/dev/null", "start-server", ";"]);
        for setting in SETTINGS {
            command.args(["set-option", "-gq"]).args(setting).arg(";");
        }
        command.args([
            "new-session",
            "-d",
            "-x",
            "160",
            "-y",
            "48",
            "-s",
            name,
            "-P",
            "-F",
            "#{pane_id}.#{pane_pid}",
            "--",
        ]);
        command.args(words.iter().map(tmux::argument));
        let process = tmux::output_of(command).await.context("can't open a pane")?;
        Ok((server.link().await?, process))
    }

    /// Forgets the panes that are gone, and removes ended ones that are in the way.
    async fn make_way(&self, opener: Option<&Opener>) -> Result<()> {
        let panes = self.list_contained().await?;
        for gone in self
            .records()
            .iter()
            .filter(|record| panes.iter().all(|(pane, _)| pane.known.lifetime != record.lifetime))
        {
            self.forget(gone)?;
        }
        let name_of = |pane: &Pane| Some(pane.record.as_ref()?.opener.as_ref()?.name.clone());
        let own: Vec<_> = panes
            .iter()
            .filter(|(pane, _)| opener.is_some_and(|own| name_of(pane).as_ref() == Some(&own.name)))
            .collect();
        let crowd = match (own.len() >= MAX_FOR_ONE, panes.len() >= MAX_PANES) {
            (true, _) => own,
            (_, true) => panes.iter().collect(),
            _ => return Ok(()),
        };
        match crowd.iter().find(|(_, facts)| facts.is_dead) {
            Some((ended, _)) => self.remove(ended).await,
            None => Err(Code::Capacity
                .because(format!("{} panes are open, which is the limit\n  close one first", crowd.len()))),
        }
    }

    /// Its process sees its terminal hang up, and ends the container.
    pub(crate) async fn remove(&self, pane: &Pane) -> Result<()> {
        let target = pane.target();
        let kill = format!("if-shell -F -t {target} {} {{ kill-pane -t {target} }}", quote(&pane.is_same()));
        if let Err(error) = pane.link.query(kill).await
            && !error.is::<ServerGone>()
        {
            return Err(error.into());
        }
        pane.record.iter().try_for_each(|record| self.forget(record))
    }

    /// The pane's process deletes what its container wrote. This deletes the rest.
    fn forget(&self, record: &Record) -> Result<()> {
        self.shared.store.forget_contained(record.lifetime)?;
        self.contained.lock().retain(|own| own.lifetime != record.lifetime);
        record.forgotten.cancel();
        let folder = self.folder_of(&record.key);
        self.shared.runtime.spawn(async move {
            tokio::time::sleep(Duration::from_secs(5)).await;
            tokio::task::spawn_blocking(move || files::remove_tree(&folder));
        });
        Ok(())
    }

    /// A daemon may end before it has deleted a closed pane's folder. No pane may be opening meanwhile.
    pub(crate) fn remove_stray_folders(&self) {
        let records = self.records();
        for folder in files::entries(&self.folder_of("")) {
            let is_known = records.iter().any(|record| folder.file_name() == record.key.as_str());
            if !is_known && !folder.path().join(CONTAINERS_FOLDER).exists() {
                let _ = files::remove_tree(&folder.path());
            }
        }
    }

    pub async fn close(&self, requester: &Requester, endpoint: &Endpoint) -> Result<()> {
        let pane = self.resolve(requester.user(), endpoint).await?;
        if pane.record.is_none() {
            return Err(Code::InvalidTarget
                .because("that is a host pane, and Cordon closes only those that it opened"));
        }
        self.remove(&pane).await
    }

    /// Closes each pane whose container has more than it still may.
    pub async fn close_unless(&self, may_stay: impl Fn(&Record) -> bool) -> Result<()> {
        let _alone = self.arranging.lock().await;
        if self.records().iter().all(|record| may_stay(record)) {
            return Ok(());
        }
        for (pane, _) in self.list_contained().await? {
            if !pane.record.iter().all(|record| may_stay(record)) {
                self.remove(&pane).await?;
            }
        }
        self.records().iter().filter(|record| !may_stay(record)).try_for_each(|record| self.forget(record))
    }
}
