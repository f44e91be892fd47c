//! The daemon's SQLite databases: what must survive a crash and stay on this machine.

mod audit;
mod channels;
mod consent;
mod database;
mod endings;
mod held;
mod kv;
mod logins;
mod messages;
mod model_calls;
mod panes;
mod repair;
mod secrets;
mod tokens;

use std::path::Path;

use anyhow::Result;
use parking_lot::Mutex;
use rusqlite::Connection;

pub use audit::AuditLog;
pub use channels::{ChannelStore, StoredTerminal};
pub use consent::{Consent, Identity};
pub use cordon_redaction::Redactor;
pub use endings::Queued;
pub use kv::KvFull;
pub use logins::{ClientAuthentication, Login, OAuthClient, Tokens};
pub use panes::{PaneStore, StoredServer};
pub use repair::{Repaired, remedy, repair};
pub use tokens::new_token;

/// Every change is on disk when its method returns.
pub struct Store {
    connection: Mutex<Connection>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { connection: Mutex::new(database::MAIN.open(path)?) })
    }

    /// A small fact that the daemon remembers between runs.
    pub fn note(&self, name: &str) -> Result<Option<String>> {
        use rusqlite::OptionalExtension;
        let query = "SELECT value FROM notes WHERE name = ?";
        Ok(self.connection.lock().query_row(query, [name], |row| row.get(0)).optional()?)
    }

    pub fn set_note(&self, name: &str, value: &str) -> Result<()> {
        self.connection.lock().execute("REPLACE INTO notes VALUES (?, ?)", [name, value])?;
        Ok(())
    }
}

/// Starts a write at once, so that it waits its turn and doesn't fail when it first changes a row.
fn begin(connection: &mut Connection) -> rusqlite::Result<rusqlite::Transaction<'_>> {
    connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)
}
