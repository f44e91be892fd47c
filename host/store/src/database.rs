//! The three databases, and how each is opened.

use std::path::Path;

use anyhow::{Context, Result, bail};
use rusqlite::Connection;

pub struct Database {
    /// In the state folder.
    pub file: &'static str,
    synchronous: &'static str,
    /// Entry `n` takes format `n` to `n + 1`. One that has been released is never edited.
    migrations: &'static [&'static str],
}

pub const MAIN: Database = Database {
    file: "cordon.db",
    synchronous: "FULL",
    migrations: &[include_str!("format-1.sql"), include_str!("format-2.sql")],
};
pub const PANES: Database =
    Database { file: "panes.db", synchronous: "NORMAL", migrations: &[include_str!("panes-1.sql")] };
pub const CHANNELS: Database =
    Database { file: "channels.db", synchronous: "NORMAL", migrations: &[include_str!("channels-1.sql")] };

impl Database {
    pub fn open(&self, path: &Path) -> Result<Connection> {
        self.open_in_format(path, self.migrations.len())
    }

    /// Leaves out the migrations beyond that format.
    pub fn open_in_format(&self, path: &Path, format: usize) -> Result<Connection> {
        cordon_home::files::open_private(path)?;
        let open = || {
            let mut connection = connect(path, self.synchronous)?;
            migrate(&mut connection, &self.migrations[..format.min(self.migrations.len())])
                .map(|()| connection)
        };
        open().with_context(|| format!("can't open the database {}", path.display()))
    }
}

pub fn connect(path: &Path, synchronous: &str) -> Result<Connection> {
    let connection = Connection::open(path)?;
    connection.busy_timeout(std::time::Duration::from_secs(30))?;
    connection.pragma_update(None, "journal_mode", "WAL")?;
    connection.pragma_update(None, "synchronous", synchronous)?;
    // One large value must not leave a large log file behind for good.
    connection.pragma_update(None, "journal_size_limit", 8 << 20)?;
    connection.pragma_update(None, "secure_delete", "FAST")?;
    connection.pragma_update(None, "foreign_keys", true)?;
    Ok(connection)
}

pub fn format(connection: &Connection) -> rusqlite::Result<usize> {
    connection
        .pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))
        .map(|format| format as usize)
}

fn migrate(connection: &mut Connection, migrations: &[&str]) -> Result<()> {
    let format = format(connection)?;
    let Some(pending) = migrations.get(format..) else {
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
