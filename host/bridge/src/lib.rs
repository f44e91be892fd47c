//! Carries commands from scripts, agents and extensions to a window. Nothing here knows HTTP, MCP or the command line.
//!
//! The window runs the steps. It hands back those that read or type, which reach only containers and chats.

mod chats;
mod checks;
mod command;
mod hub;
mod stage;

use std::sync::Arc;

use cordon_channels::Channels;
use cordon_policy::{Caller, ExtensionName, Principal, Project};
use cordon_protocol::Error;
use cordon_protocol::audit::{Entry, Kind};
use cordon_store::AuditLog;
use parking_lot::Mutex;
use tokio::sync::watch;

pub use crate::command::Ending;
pub use crate::hub::Connection;

use crate::hub::Windows;

type Result<T, E = Error> = std::result::Result<T, E>;

pub struct Bridge {
    channels: Arc<Channels>,
    audit: Arc<AuditLog>,
    windows: Mutex<Windows>,
    /// Rises whenever a window connects, leaves or reports.
    version: watch::Sender<u64>,
}

/// Who sends a command.
#[derive(Debug, Clone)]
pub struct Sender {
    pub caller: Caller,
    /// Some if it acts through the `ui` capability, in that caller's project.
    pub extension: Option<ExtensionName>,
    /// That of the pane that it runs in.
    pub credential: Option<String>,
}

impl Sender {
    fn is_owner(&self) -> bool {
        self.caller.principal == Principal::Owner && self.extension.is_none()
    }

    fn reaches(&self, project: &Project) -> bool {
        self.is_owner() || self.caller.project.as_ref().is_some_and(|own| own.root == project.root)
    }
}

impl Bridge {
    pub fn new(channels: Arc<Channels>, audit: Arc<AuditLog>) -> Arc<Self> {
        Arc::new(Self { channels, audit, windows: Mutex::default(), version: watch::Sender::new(0) })
    }

    fn record(&self, sender: &Sender, kind: Kind, message: String) {
        let entry = Entry::new(kind, &sender.caller, message);
        self.audit.record(Entry { extension: sender.extension.clone(), ..entry });
    }
}
