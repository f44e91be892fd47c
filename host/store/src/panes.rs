//! Pane automation's own database, which never holds a terminal's text.
//!
//! A change survives the daemon's end, but doesn't wait for the disk: what ends the machine ends every pane too.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cordon_protocol::automation::{Progress, Uuid};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};

use crate::database::PANES;

pub struct PaneStore {
    connection: Mutex<Connection>,
    pub environment: Uuid,
    /// Of the table of operations.
    pub generation: Uuid,
    /// Secret. Credentials and digests are made with it.
    pub key: [u8; 32],
}

pub struct StoredServer {
    pub id: String,
    pub socket: PathBuf,
    pub added: bool,
}

impl PaneStore {
    pub fn open(path: &Path) -> Result<Self> {
        let connection = PANES.open(path)?;
        let open = || {
            let mut key = [0; 32];
            getrandom::fill(&mut key).map_err(|error| anyhow::anyhow!("{error}"))?;
            connection.execute(
                "INSERT INTO installation SELECT ?, ?, ? WHERE NOT EXISTS (SELECT 1 FROM installation)",
                params![Uuid::new_v4(), Uuid::new_v4(), key],
            )?;
            let (environment, generation, key) =
                connection.query_row("SELECT * FROM installation", [], |row| row.try_into())?;
            anyhow::Ok(Self { connection: Mutex::new(connection), environment, generation, key })
        };
        open().with_context(|| format!("can't open the database {}", path.display()))
    }

    fn change(&self, statement: &str, values: impl rusqlite::Params) -> Result<usize> {
        Ok(self.connection.lock().prepare_cached(statement)?.execute(values)?)
    }

    /// For what the owner decided, which must survive the machine's end too.
    fn settle(&self) -> Result<()> {
        Ok(self.connection.lock().execute_batch("PRAGMA wal_checkpoint(FULL)")?)
    }

    pub fn servers(&self) -> Result<Vec<StoredServer>> {
        let connection = self.connection.lock();
        let mut query = connection.prepare("SELECT id, socket, added FROM servers ORDER BY rowid")?;
        let server = |row: &rusqlite::Row| {
            Ok(StoredServer {
                id: row.get(0)?,
                socket: OsString::from_vec(row.get(1)?).into(),
                added: row.get(2)?,
            })
        };
        Ok(query.query_map([], server)?.collect::<Result<_, _>>()?)
    }

    /// Gives its id.
    pub fn register_server(&self, socket: &Path) -> Result<String> {
        let id = format!("tmux-server.{}", Uuid::new_v4().simple());
        self.change(
            "INSERT INTO servers (id, socket) VALUES (?, ?)",
            params![id, socket.as_os_str().as_bytes()],
        )?;
        Ok(id)
    }

    pub fn set_added(&self, id: &str, added: bool) -> Result<()> {
        self.change("UPDATE servers SET added = ? WHERE id = ?", params![added, id])?;
        self.settle()
    }

    pub fn forget_server(&self, id: &str) -> Result<()> {
        self.change("DELETE FROM servers WHERE id = ?", [id]).map(drop)
    }

    /// Sets `count` sequence numbers aside for a journal, and gives the last one that was set aside before.
    pub fn take_numbers(&self, id: &str, generation: Uuid, count: u32) -> Result<u64> {
        let statement = "UPDATE servers SET numbered = iif(generation IS ?1, numbered, 0) + ?2, generation = ?1 \
                         WHERE id = ?3 RETURNING numbered - ?2";
        let before: i64 =
            self.connection.lock().query_row(statement, params![generation, count, id], |row| row.get(0))?;
        Ok(before as u64)
    }

    pub fn count_operations(&self) -> Result<usize> {
        let count: i64 =
            self.connection.lock().query_row("SELECT count(*) FROM operations", [], |row| row.get(0))?;
        Ok(count as usize)
    }

    /// Says how many it dropped.
    pub fn drop_operations_before(&self, id: Uuid, at_most: u32) -> Result<usize> {
        let statement = "DELETE FROM operations WHERE id IN (SELECT id FROM operations WHERE id < ? LIMIT ?)";
        self.change(statement, params![id, at_most])
    }

    pub fn reserve(&self, id: Uuid, intent: &[u8; 32]) -> Result<()> {
        let row = params![id, intent, serde_json::to_string(&Progress::Reserved)?];
        self.change("INSERT INTO operations VALUES (?, ?, ?)", row).map(drop)
    }

    pub fn operation(&self, id: Uuid) -> Result<Option<([u8; 32], Progress)>> {
        let connection = self.connection.lock();
        let mut query = connection.prepare_cached("SELECT intent, progress FROM operations WHERE id = ?")?;
        let found: Option<([u8; 32], String)> = query.query_row([id], |row| row.try_into()).optional()?;
        found.map(|(intent, progress)| Ok((intent, serde_json::from_str(&progress)?))).transpose()
    }

    pub fn set_progress(&self, id: Uuid, progress: Progress) -> Result<()> {
        let row = params![serde_json::to_string(&progress)?, id];
        self.change("UPDATE operations SET progress = ? WHERE id = ?", row).map(drop)
    }

    /// The oldest first.
    pub fn contained(&self) -> Result<Vec<String>> {
        let connection = self.connection.lock();
        let mut query = connection.prepare("SELECT record FROM contained ORDER BY id")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    pub fn add_contained(&self, lifetime: Uuid, record: &str) -> Result<()> {
        self.change("INSERT INTO contained (lifetime, record) VALUES (?, ?)", params![lifetime, record])
            .map(drop)
    }

    pub fn forget_contained(&self, lifetime: Uuid) -> Result<()> {
        self.change("DELETE FROM contained WHERE lifetime = ?", [lifetime]).map(drop)
    }
}
