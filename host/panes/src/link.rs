//! One tmux process, and the connection that carries every command to it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use cordon_protocol::automation::ServerScope;
use parking_lot::Mutex;
use tokio::sync::{Notify, RwLock};
use uuid::Uuid;

use crate::journal::Journal;
use crate::output::Followers;
use crate::pane::Known;
use crate::tmux::{self, Control, Listener, Reply, quote};
use crate::{Shared, observe};

/// An attached client shows in tmux, so one that only the owner used is let go after this long.
const IDLE: Duration = Duration::from_secs(300);

/// After a detach, as by `tmux attach -d`.
const REATTACH_AFTER: Duration = Duration::from_millis(500);

/// A session may end, or the user may detach its clients, just as Cordon attaches to it.
pub const ATTACH_TRIES: usize = 3;

const PROCESS: &str = "#{pid} #{start_time}";

/// The tmux process has ended, or has no session left.
#[derive(Debug, thiserror::Error)]
#[error("the tmux server is gone")]
pub struct ServerGone;

/// False if the server is gone or stuck, and true if only one connection to it failed.
pub fn is_worth_retrying(error: &anyhow::Error) -> bool {
    !error.is::<ServerGone>() && !error.is::<tokio::time::error::Elapsed>()
}

pub struct Link {
    pub shared: Arc<Shared>,
    pub socket: PathBuf,
    pub scope: ServerScope,
    /// Its id and when it started.
    pub process: String,
    /// Whether the connection stays when it is idle.
    is_kept: Arc<AtomicBool>,
    /// Locked for writing while any client attaches: tmux before 3.7 can crash if it notifies one just then.
    control: RwLock<Option<Arc<Control>>>,
    used: Mutex<Instant>,
    /// Since 3.7, tmux makes control characters visible in a paste unless it is told not to.
    pub escapes_pastes: AtomicBool,
    /// By lifetime, as they were last listed.
    pub known: Mutex<HashMap<Uuid, Arc<Known>>>,
    pub journal: Journal,
    pub followers: Followers,
}

/// The server's process, and the session that a command without a target would get.
async fn probe(socket: &Path) -> Result<(String, String)> {
    if !tmux::is_listening(socket) {
        bail!(ServerGone);
    }
    match tmux::once(socket, &["display-message", "-p", &format!("#{{session_id}}|{PROCESS}")]).await {
        Ok(said) => match said.split_once('|') {
            Some((session, process)) if !session.is_empty() => Ok((process.into(), session.into())),
            _ => bail!(ServerGone),
        },
        Err(error) => {
            // One that is just ending says the same as one of another version.
            tokio::time::sleep(Duration::from_millis(200)).await;
            anyhow::ensure!(tmux::is_listening(socket), ServerGone);
            bail!(
                "can't use the tmux server at {}: {error:#}\n  it needs tmux 3.2 or later, in the version that is on the daemon's PATH",
                socket.display()
            )
        }
    }
}

impl Link {
    pub async fn open(
        shared: &Arc<Shared>,
        id: &str,
        socket: &Path,
        is_kept: Arc<AtomicBool>,
    ) -> Result<Arc<Self>> {
        let (process, _) = probe(socket).await?;
        let generation = shared.id("server", &[id.as_bytes(), process.as_bytes()]);
        let scope = ServerScope { server_id: id.into(), generation };
        let link = Arc::new(Self {
            journal: Journal::new(shared.clone(), scope.clone())?,
            shared: shared.clone(),
            socket: socket.into(),
            control: RwLock::default(),
            used: Mutex::new(Instant::now()),
            escapes_pastes: AtomicBool::new(false),
            known: Mutex::default(),
            followers: Followers::default(),
            scope,
            process,
            is_kept,
        });
        // An earlier daemon may have been killed between filling a buffer and pasting it.
        let buffers = link
            .run("list-buffers -F \"#{buffer_name}\"".into())
            .await?
            .into_iter()
            .flatten()
            .collect::<String>();
        for name in buffers.lines().filter(|name| name.starts_with(&link.buffer_prefix())) {
            link.run(format!("delete-buffer -b {}", quote(name))).await?;
        }
        Ok(link)
    }

    pub fn buffer_prefix(&self) -> String {
        format!("cordon-{:08x}-", self.shared.store.environment.as_fields().0)
    }

    /// Connects again if need be, and only to the same process.
    pub async fn connect(self: &Arc<Self>) -> Result<()> {
        *self.used.lock() = Instant::now();
        let is_open = |control: &Option<Arc<Control>>| {
            control.as_ref().is_some_and(|control| !control.closed.is_cancelled())
        };
        if is_open(&*self.control.read().await) {
            return Ok(());
        }
        let mut slot = self.control.write().await;
        if is_open(&slot) {
            return Ok(());
        }
        let sighted = Arc::new(Notify::new());
        let mut attached = self.attach(&sighted).await;
        for _ in 1..ATTACH_TRIES {
            if !attached.as_ref().is_err_and(is_worth_retrying) {
                break;
            }
            attached = self.attach(&sighted).await;
        }
        let control = attached?;
        observe::install(self, &control).await;
        let control = slot.insert(Arc::new(control)).clone();
        self.shared.runtime.spawn(self.clone().keep(control, sighted));
        Ok(())
    }

    /// Starts the client that carries commands, and checks that it reached the same process.
    async fn attach(&self, sighted: &Arc<Notify>) -> Result<Control> {
        let (_, session) = probe(&self.socket)
            .await
            .ok()
            .filter(|(process, _)| *process == self.process)
            .context(ServerGone)?;
        let listener = observe::Sightings(sighted.clone());
        let control = Control::attach(&self.shared.runtime, &self.socket, &session, listener).await?;
        let replies = control
            .run(format!("display-message -p {} ; list-commands paste-buffer", quote(PROCESS)))
            .await?;
        match replies.as_slice() {
            [Ok(process), Ok(usage)] if *process == self.process => {
                self.escapes_pastes.store(usage.contains('S'), Relaxed)
            }
            _ => bail!(ServerGone),
        }
        Ok(control)
    }

    /// An error leaves open whether the commands ran.
    pub async fn run(self: &Arc<Self>, commands: String) -> Result<Vec<Reply>> {
        self.connect().await?;
        self.control.read().await.as_ref().context("the connection to tmux ended")?.run(commands).await
    }

    /// For commands that may run twice.
    pub async fn query(self: &Arc<Self>, commands: String) -> Result<Vec<Reply>> {
        match self.run(commands.clone()).await {
            Err(error) if is_worth_retrying(&error) => self.run(commands).await,
            answered => answered,
        }
    }

    /// A further client, since tmux gives one only the output of its own session, and holds replies back behind it.
    pub async fn attach_listener(&self, session: &str, listener: impl Listener) -> Result<Control> {
        let control = self.control.write().await;
        let (process, latest) = probe(&self.socket).await?;
        anyhow::ensure!(process == self.process, ServerGone);
        let attached = Control::attach(&self.shared.runtime, &self.socket, session, listener).await?;
        // Attaching has made that session the one for commands without a target.
        if let Some(control) = control.as_ref().filter(|_| latest != session) {
            let _ = control.run(format!("switch-client -E -t {}", quote(&latest))).await;
        }
        Ok(attached)
    }

    /// Leaves the server as it was found. Any later use connects again.
    pub async fn release(&self) {
        if let Some(control) = self.control.write().await.take() {
            observe::uninstall(self, &control).await;
            control.closed.cancel();
        }
        self.followers.clear();
    }

    fn keep(
        self: Arc<Self>,
        control: Arc<Control>,
        sighted: Arc<Notify>,
    ) -> futures::future::BoxFuture<'static, ()> {
        Box::pin(async move {
            let is_wanted = || {
                self.is_kept.load(Relaxed) || self.journal.is_watched() || self.used.lock().elapsed() < IDLE
            };
            loop {
                tokio::select! {
                    () = control.closed.cancelled() => break,
                    () = sighted.notified() => observe::collect(&self, &control).await,
                    () = tokio::time::sleep(IDLE), if !self.is_kept.load(Relaxed) => {
                        if !is_wanted() {
                            return self.release().await;
                        }
                    }
                }
            }
            if self.control.read().await.is_none() {
                return;
            }
            tokio::time::sleep(REATTACH_AFTER).await;
            if self.control.read().await.is_some() && self.connect().await.is_err() {
                self.retire();
            }
        })
    }

    pub fn retire(&self) {
        self.journal.retire();
        self.followers.clear();
    }
}
