//! Which terminal each of a channel's panes has. They live in tmux, and so outlast the window and the daemon.

use std::sync::Arc;
use std::time::Duration;

use cordon_assistants::Assistant;
use cordon_assistants::chat::Begin;
use cordon_panes::{READY_FILE, Terminal};
use cordon_policy::{Capability, text};
use cordon_protocol::Error;
use cordon_protocol::automation::panes::Open;
use cordon_protocol::channel::{ChannelId, OpenMode, SideChat};
use cordon_protocol::ui::Panel;
use cordon_protocol::window::Event;
use cordon_store::StoredTerminal;
use cordon_workspace::inside;
use tokio::sync::OwnedMutexGuard;
use uuid::Uuid;

use crate::roster::{Kind, Record, Session};
use crate::workspace::{ForChannel, vendor_grants};
use crate::{Channels, Result};

/// The pane whose terminal is the chat's container.
pub const SIDE: &str = "side";

impl Channels {
    /// Gives the conversation of a `chat-side` pane.
    pub async fn open_pane(
        self: &Arc<Self>,
        id: ChannelId,
        pane: String,
        mode: OpenMode,
    ) -> Result<Option<SideChat>> {
        let channels = self.clone();
        let record = self.record(id)?;
        match Panel::of(&pane).filter(|_| record.is_listed()) {
            Some(Panel::ChatSide) if mode == OpenMode::Resume => {
                Err(Error::invalid("a side chat can't be resumed\n  open it as a fork or fresh"))
            }
            Some(Panel::ChatSide) => {
                let forked = record.session.filter(|_| mode == OpenMode::Fork);
                let session = forked.map(|session| Session { is_borrowed: true, ..session });
                let channel_id = self.hidden_child(id, Kind::Side(pane), session)?;
                Ok(Some(SideChat { channel_id, mode: self.record(channel_id)?.mode }))
            }
            Some(panel) if panel.is_terminal() => self
                .detached(async move { channels.start_terminal(id, &pane, panel, mode).await })
                .await
                .map(|()| None),
            _ => Err(Error::invalid(format!(
                "`{}` is neither a terminal nor a side chat",
                text::line(&pane, 60)
            ))),
        }
    }

    pub async fn close_pane(self: &Arc<Self>, id: ChannelId, pane: String) -> Result<()> {
        if let Some(side) = self.side_chat(id, &pane) {
            return self.remove(side, false).await;
        }
        let channels = self.clone();
        self.detached(async move {
            let _alone = channels.lock_pane(id, &pane).await;
            channels.close_terminals(|terminal| terminal.channel == id && terminal.pane == pane).await
        })
        .await
    }

    pub fn side_chat(&self, id: ChannelId, pane: &str) -> Option<ChannelId> {
        let wanted = Kind::Side(pane.into());
        self.children(id).into_iter().find(|(_, kind)| *kind == wanted).map(|(id, _)| id)
    }

    /// A pane's terminal. If that is being started, this waits for it.
    pub async fn terminal(&self, id: ChannelId, pane: &str) -> Result<Terminal> {
        let _alone = self.lock_pane(id, pane).await;
        let found = match self.stored(id, pane)? {
            Some(stored) => self.services.panes.terminal(stored.lifetime).await?,
            None => None,
        };
        let absence = || match pane {
            SIDE => "the chat's container isn't running\n  it starts with the chat's next message".into(),
            _ => format!("{} has no terminal any more\n  start it again", text::line(pane, 60)),
        };
        found.ok_or_else(|| Error::not_found(absence()))
    }

    /// How long a pane's container has run.
    pub fn age_of(&self, id: ChannelId, pane: &str) -> Option<Duration> {
        let record = self.container_of(&self.stored(id, pane).ok()??)?;
        let ready = self.services.panes.folder_of(&record.key).join(READY_FILE);
        ready.metadata().ok()?.modified().ok()?.elapsed().ok()
    }

    /// The channel of the workspace that has this credential.
    pub fn channel_holding(&self, credential: &str) -> Option<ChannelId> {
        let holds = |terminal: &StoredTerminal| {
            self.container_of(terminal)
                .is_some_and(|record| self.services.panes.credential_of(&record) == credential)
        };
        self.store.terminals().ok()?.into_iter().find(holds).map(|terminal| terminal.channel)
    }

    pub(crate) async fn lock_pane(&self, id: ChannelId, pane: &str) -> OwnedMutexGuard<()> {
        let lock = {
            let mut locks = self.pane_locks.lock();
            locks.retain(|_, lock| Arc::strong_count(lock) > 1);
            locks.entry((id, pane.into())).or_default().clone()
        };
        lock.lock_owned().await
    }

    fn stored(&self, id: ChannelId, pane: &str) -> Result<Option<StoredTerminal>> {
        let terminals = self.store.terminals()?;
        Ok(terminals.into_iter().find(|terminal| terminal.channel == id && terminal.pane == pane))
    }

    fn container_of(&self, terminal: &StoredTerminal) -> Option<Arc<cordon_panes::Record>> {
        self.services.panes.records().into_iter().find(|record| record.lifetime == terminal.lifetime)
    }

    pub(crate) fn required_assistant(&self, id: ChannelId) -> Result<&'static dyn Assistant> {
        self.assistant_of(id).ok_or_else(|| {
            let titles = cordon_assistants::ALL.map(Assistant::title).join(", ");
            Error::conflict(format!("no assistant is on the daemon's PATH\n  install one of {titles}, then run: cordon daemon stop"))
        })
    }

    async fn start_terminal(&self, id: ChannelId, pane: &str, panel: Panel, mode: OpenMode) -> Result<()> {
        let _alone = self.lock_pane(id, pane).await;
        let record = self.record(id)?;
        if let Some(stored) = self.stored(id, pane)?
            && self.services.panes.terminal(stored.lifetime).await?.is_some()
        {
            return Ok(());
        }
        match panel {
            Panel::DockerAgent => {
                let assistant = self.required_assistant(id)?;
                let session = record.session.clone().filter(|session| session.assistant == assistant.name());
                let begin = match (session, mode) {
                    (Some(session), OpenMode::Resume) => Begin::Resume(session.id),
                    (Some(session), OpenMode::Fork) => Begin::Fork(session.id),
                    _ => Begin::Fresh,
                };
                let command = [vec![assistant.name().into()], assistant.terminal_arguments(&begin)].concat();
                self.start_container(id, &record, pane, command, Some(assistant)).await.map(drop)
            }
            Panel::DockerShell => {
                // A shell is of use even without an assistant.
                let is_usable = |assistant: &&dyn Assistant| {
                    cordon_home::files::find_program(assistant.name())
                        .is_some_and(|found| assistant.program(&found).is_ok())
                };
                let assistant = self.assistant_of(id).filter(is_usable);
                self.start_container(id, &record, pane, Vec::new(), assistant).await.map(drop)
            }
            _ => {
                let lifetime = self.services.panes.open_host_shell(&record.project.checkout).await?;
                self.keep(StoredTerminal { channel: id, pane: pane.into(), lifetime, assistant: None }).await
            }
        }
    }

    async fn start_container(
        &self,
        id: ChannelId,
        record: &Record,
        pane: &str,
        command: Vec<String>,
        assistant: Option<&'static dyn Assistant>,
    ) -> Result<Arc<cordon_panes::Record>> {
        let open = Open { command, title: Some(format!("{id}/{pane}")), grants: self.grants_of(id) };
        let (container, _) =
            self.launch(&record.owner(), open, Some(ForChannel { channel: id, assistant })).await?;
        let assistant = assistant.map(|assistant| assistant.name().into());
        self.keep(StoredTerminal { channel: id, pane: pane.into(), lifetime: container.lifetime, assistant })
            .await?;
        // A grant may have been revoked while it started.
        self.close_overgranted().await?;
        Ok(container)
    }

    /// Stores a terminal. If its channel was removed meanwhile, closes the terminal and fails.
    async fn keep(&self, terminal: StoredTerminal) -> Result<()> {
        let kept = self.store.set_terminal(&terminal);
        if kept.is_err() {
            self.services.panes.close_terminal(terminal.lifetime).await?;
        }
        Ok(kept?)
    }

    /// The running container of a channel's chats. One with other grants or another assistant is replaced, unless
    /// another of those chats is in mid-turn there.
    pub(crate) async fn chat_container(
        self: &Arc<Self>,
        id: ChannelId,
        is_shared: bool,
    ) -> Result<Arc<cordon_panes::Record>> {
        let channels = self.clone();
        self.detached(async move {
            let _alone = channels.lock_pane(id, SIDE).await;
            let assistant = channels.required_assistant(id)?;
            if let Some(stored) = channels.stored(id, SIDE)?
                && let Some(container) = channels.container_of(&stored)
                && channels.services.panes.running().await?.contains(&stored.lifetime)
            {
                let has_assistant = stored.assistant.as_deref() == Some(assistant.name());
                if has_assistant && (is_shared || container.grants == channels.due_to(&stored)) {
                    return Ok(container);
                } else if is_shared {
                    let why = "another of this channel's chats is in mid-turn with the earlier assistant";
                    return Err(Error::conflict(format!("{why}\n  send this again when it has ended")));
                }
            }
            channels.close_terminals(|terminal| terminal.channel == id && terminal.pane == SIDE).await?;
            let command = inside::command(&[inside::CHAT]);
            let container =
                channels.start_container(id, &channels.record(id)?, SIDE, command, Some(assistant)).await;
            channels.emit(Event::Channels);
            container
        })
        .await
    }

    /// Returns once a container has ended, with its last words.
    pub(crate) async fn await_end(&self, container: Uuid) -> Result<String> {
        loop {
            tokio::time::sleep(Duration::from_millis(500)).await;
            match self.services.panes.terminal(container).await?.and_then(|terminal| terminal.workspace()) {
                None => return Ok("it was closed".into()),
                Some(pane) if pane.has_ended().await? => return Ok(pane.read(5).await?),
                Some(_) => {}
            }
        }
    }

    /// The grants that a terminal's container would get now.
    fn due_to(&self, terminal: &StoredTerminal) -> Vec<Capability> {
        let assistant = terminal.assistant.as_deref().and_then(|name| cordon_assistants::named(name).ok());
        self.grants_of(terminal.channel).into_iter().chain(vendor_grants(assistant)).collect()
    }

    pub(crate) async fn close_overgranted(&self) -> Result<()> {
        self.close_terminals(|terminal| {
            let due = self.due_to(terminal);
            self.container_of(terminal)
                .is_some_and(|container| container.grants.iter().any(|grant| !due.contains(grant)))
        })
        .await
    }

    pub(crate) async fn close_terminals(&self, is_chosen: impl Fn(&StoredTerminal) -> bool) -> Result<()> {
        let chosen: Vec<_> = self.store.terminals()?.into_iter().filter(is_chosen).collect();
        for terminal in chosen {
            self.services.panes.close_terminal(terminal.lifetime).await?;
            self.store.remove_terminal(terminal.lifetime)?;
            if terminal.pane == SIDE {
                self.emit(Event::Channels);
            }
        }
        Ok(())
    }
}
