//! The daemon's SQLite database: what must survive a crash and stay on this machine.

mod audit;
mod channels;
mod consent;
mod endings;
mod held;
mod kv;
mod messages;
mod model_calls;
mod panes;
mod secrets;
mod tokens;

use std::path::Path;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use rusqlite::Connection;

pub use audit::AuditLog;
pub use channels::{ChannelStore, StoredTerminal};
pub use consent::{Consent, Identity};
pub use endings::Queued;
pub use kv::KvFull;
pub use panes::{PaneStore, StoredServer};
pub use tokens::new_token;

/// Entry `n` takes format `n` to `n + 1`. One that has been released is never edited.
const MIGRATIONS: &[&str] = &[include_str!("format-1.sql")];

/// Every change is on disk when its method returns.
pub struct Store {
    connection: Mutex<Connection>,
}

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        cordon_home::files::open_private(path)?;
        let open = || {
            let mut connection = connect(path, "FULL")?;
            migrate(&mut connection, MIGRATIONS)?;
            anyhow::Ok(Self { connection: Mutex::new(connection) })
        };
        open().with_context(|| format!("can't open the database {}", path.display()))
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

fn connect(path: &Path, synchronous: &str) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(std::time::Duration::from_secs(30))?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "synchronous", synchronous)?;
    // One large value must not leave a large log file behind for good.
    connection.pragma_update(None, "journal_size_limit", 8 << 20)?;
    connection.pragma_update(None, "secure_delete", "FAST")?;
    Ok(connection)
}

fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<()> {
    let format: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let Some(pending) = migrations.get(format as usize..) else {
        bail!("it has format {format}, from a newer Cordon; install that version again");
    };
    if pending.is_empty() {
        return Ok(());
    }
    let transaction = connection.transaction()?;
    pending.iter().try_for_each(|migration| transaction.execute_batch(migration))?;
    transaction.pragma_update(None, "user_version", migrations.len() as u32)?;
    Ok(transaction.commit()?)
}

/// Starts a write at once, so that it waits its turn and doesn't fail when it first changes a row.
fn begin(connection: &mut Connection) -> rusqlite::Result<rusqlite::Transaction<'_>> {
    connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)
}
