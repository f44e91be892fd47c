//! The windows that are connected, and what each shows.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cordon_policy::text;
use cordon_protocol::Error;
use cordon_protocol::ui::{Client, State};
use cordon_protocol::window::{FromWindow, ToWindow};
use jiff::Timestamp;
use tokio::sync::mpsc;

use crate::{Bridge, Result, Sender};

const WATCH: Duration = Duration::from_secs(30);
const MAX_ID: usize = 200;

/// For each window.
const MAX_COMMANDS: usize = 64;

#[derive(Default)]
pub struct Windows {
    /// By the number of their connection.
    all: HashMap<u64, Window>,
    connections: u64,
    commands: u64,
}

/// Dropping it fails its commands and ends its connection.
struct Window {
    client: Client,
    outbox: mpsc::UnboundedSender<ToWindow>,
    commands: HashMap<String, mpsc::UnboundedSender<FromWindow>>,
}

/// One window's end of the bridge. Dropping it disconnects that window.
pub struct Connection {
    bridge: Arc<Bridge>,
    number: u64,
    outbox: mpsc::UnboundedReceiver<ToWindow>,
}

/// One command's line to its window. Dropping it cancels a command that has not ended.
pub struct Line<'a> {
    bridge: &'a Bridge,
    connection: u64,
    pub client_id: String,
    pub id: String,
    /// It ends when the window is gone.
    pub inbox: mpsc::UnboundedReceiver<FromWindow>,
}

impl Windows {
    fn in_order(&self) -> Vec<(u64, &Client)> {
        let mut clients: Vec<_> = self.all.iter().map(|(number, window)| (*number, &window.client)).collect();
        clients.sort_by_key(|(_, own)| {
            (Reverse((own.focused, own.focused_at, own.connected_at)), &own.client_id)
        });
        clients
    }
}

impl Bridge {
    /// It takes the place and the state of one with the same id.
    pub fn connect(self: &Arc<Self>, client_id: String) -> Option<Connection> {
        if client_id.is_empty() || client_id.len() > MAX_ID {
            return None;
        }
        let (mut windows, (sender, outbox), connected_at) =
            (self.windows.lock(), mpsc::unbounded_channel(), Timestamp::now());
        let client = match windows.all.extract_if(|_, own| own.client.client_id == client_id).next() {
            Some((_, earlier)) => Client { connected_at, ..earlier.client },
            None => Client { client_id, focused: false, connected_at, focused_at: None, state: None },
        };
        windows.connections += 1;
        let number = windows.connections;
        windows.all.insert(number, Window { client, outbox: sender, commands: HashMap::new() });
        self.version.send_modify(|version| *version += 1);
        Some(Connection { bridge: self.clone(), number, outbox })
    }

    /// With `after`, it waits a while for another version. One from an earlier daemon may be higher than this one's.
    pub async fn state(&self, sender: &Sender, after: Option<u64>) -> State {
        let mut versions = self.version.subscribe();
        let _ = tokio::time::timeout(WATCH, async {
            versions.wait_for(|version| Some(*version) != after).await.is_ok()
        })
        .await;
        let windows = self.windows.lock();
        let visible = |(_, client): (u64, &Client)| {
            let channel =
                client.state.as_ref().and_then(|state| state.get("channel_id")?.as_str()?.parse().ok());
            let is_own = channel
                .and_then(|id| self.channels.place_of(id).ok())
                .is_some_and(|(_, project)| sender.reaches(&project));
            Client { state: client.state.clone().filter(|_| sender.is_owner() || is_own), ..client.clone() }
        };
        State { version: *versions.borrow(), clients: windows.in_order().into_iter().map(visible).collect() }
    }

    /// To the window that is named, or else the one that the user focused last. A missing window is reported first.
    pub(crate) fn line_to(
        &self,
        client_id: Option<&str>,
        check: impl FnOnce() -> Result<()>,
    ) -> Result<Line<'_>> {
        let mut windows = self.windows.lock();
        let clients = windows.in_order();
        let Some((connection, client)) =
            clients.iter().find(|(_, own)| client_id.is_none_or(|id| own.client_id == id))
        else {
            let ids: Vec<_> = clients.iter().map(|(_, own)| own.client_id.as_str()).collect();
            return Err(Error::not_found(match client_id.filter(|_| !ids.is_empty()) {
                Some(id) => format!(
                    "there is no window `{}`\n  the windows are {}",
                    text::line(id, 60),
                    ids.join(", ")
                ),
                None => "no window is connected\n  the user opens one with: cordon open".into(),
            }));
        };
        let (connection, client_id, (sender, inbox)) =
            (*connection, client.client_id.clone(), mpsc::unbounded_channel());
        check()?;
        windows.commands += 1;
        let id = format!("cmd-{}", windows.commands);
        let commands = &mut windows.all.get_mut(&connection).expect("it was just found").commands;
        if commands.len() >= MAX_COMMANDS {
            return Err(Error::conflict(format!(
                "{MAX_COMMANDS} commands are waiting for that window\n  wait for their end"
            )));
        }
        commands.insert(id.clone(), sender);
        Ok(Line { bridge: self, connection, client_id, id, inbox })
    }
}

impl Connection {
    /// None once another connection has taken its place.
    pub async fn next(&mut self) -> Option<ToWindow> {
        self.outbox.recv().await
    }

    pub fn hear(&self, message: FromWindow) {
        let mut windows = self.bridge.windows.lock();
        let Some(Window { client, commands, outbox }) = windows.all.get_mut(&self.number) else { return };
        match message {
            FromWindow::Hello { .. } => {}
            FromWindow::State { state } => {
                let is_focused = state.get("focused").is_some_and(|focused| focused == true);
                if is_focused && !client.focused {
                    client.focused_at = Some(Timestamp::now());
                }
                (client.focused, client.state) = (is_focused, Some(state));
                self.bridge.version.send_modify(|version| *version += 1);
            }
            FromWindow::Result { ref id, .. } => {
                drop(commands.remove(id).map(|command| command.send(message)))
            }
            FromWindow::Step { ref id, .. } | FromWindow::Delegate { ref id, .. } => match commands.get(id) {
                Some(command) => drop(command.send(message)),
                None => drop(outbox.send(ToWindow::Cancel { id: id.clone() })),
            },
        }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.bridge.windows.lock().all.remove(&self.number).is_some() {
            self.bridge.version.send_modify(|version| *version += 1);
        }
    }
}

impl Line<'_> {
    pub fn send(&self, message: ToWindow) {
        if let Some(window) = self.bridge.windows.lock().all.get(&self.connection) {
            let _ = window.outbox.send(message);
        }
    }
}

impl Drop for Line<'_> {
    fn drop(&mut self) {
        if let Some(window) = self.bridge.windows.lock().all.get_mut(&self.connection)
            && window.commands.remove(&self.id).is_some()
        {
            let _ = window.outbox.send(ToWindow::Cancel { id: self.id.clone() });
        }
    }
}
