//! The channels' own database, whose tables are in `channels-1.sql`.
//!
//! A change survives the daemon's end, but doesn't wait for the disk, since an answer is saved as it streams.

use std::path::Path;

use anyhow::Result;
use cordon_protocol::Object;
use cordon_protocol::automation::Uuid;
use cordon_protocol::channel::ChannelId;
use cordon_protocol::chat::{Explanation, Proposal};
use parking_lot::Mutex;
use rusqlite::{Connection, Params, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::to_string;

use crate::database::CHANNELS;

pub struct ChannelStore {
    pub(crate) connection: Mutex<Connection>,
}

#[derive(Debug, Clone)]
pub struct StoredTerminal {
    pub channel: ChannelId,
    pub pane: String,
    pub lifetime: Uuid,
    /// The one that its container has.
    pub assistant: Option<String>,
}

impl ChannelStore {
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self { connection: Mutex::new(CHANNELS.open(path)?) })
    }

    pub(crate) fn change(&self, statement: &str, values: impl Params) -> Result<usize> {
        Ok(self.connection.lock().prepare_cached(statement)?.execute(values)?)
    }

    pub(crate) fn insert(&self, statement: &str, values: impl Params) -> Result<i64> {
        Ok(self.connection.lock().prepare_cached(statement)?.insert(values)?)
    }

    /// For a query that gives a number and JSON.
    pub(crate) fn rows<T: DeserializeOwned>(
        &self,
        query: &str,
        values: impl Params,
    ) -> Result<Vec<(i64, T)>> {
        let connection = self.connection.lock();
        let mut query = connection.prepare_cached(query)?;
        let rows = query.query_map(values, |row| <(i64, String)>::try_from(row))?;
        rows.map(|row| row.map_err(Into::into).and_then(|(id, json)| Ok((id, serde_json::from_str(&json)?))))
            .collect()
    }

    pub fn channels<T: DeserializeOwned>(&self) -> Result<Vec<(ChannelId, T)>> {
        let rows = self.rows("SELECT id, record FROM channels", [])?;
        Ok(rows.into_iter().map(|(id, record)| (ChannelId(id), record)).collect())
    }

    pub fn add_channel(&self, record: &impl Serialize) -> Result<ChannelId> {
        self.insert("INSERT INTO channels (record) VALUES (?)", [to_string(record)?]).map(ChannelId)
    }

    /// It waits for the disk: a grant that was revoked must stay so.
    pub fn set_channel(&self, id: ChannelId, record: &impl Serialize) -> Result<()> {
        self.change("UPDATE channels SET record = ? WHERE id = ?", params![to_string(record)?, id.0])?;
        Ok(self.connection.lock().execute_batch("PRAGMA wal_checkpoint(FULL)")?)
    }

    /// With all that belongs to it, but for other channels.
    pub fn remove_channel(&self, id: ChannelId) -> Result<()> {
        self.change("DELETE FROM channels WHERE id = ?", [id.0]).map(drop)
    }

    pub fn layout(&self, id: ChannelId) -> Result<Option<Object>> {
        let query = "SELECT id, layout FROM channels WHERE id = ? AND layout IS NOT NULL";
        Ok(self.rows(query, [id.0])?.pop().map(|(_, layout)| layout))
    }

    pub fn set_layout(&self, id: ChannelId, layout: &Object) -> Result<()> {
        self.change("UPDATE channels SET layout = ? WHERE id = ?", params![to_string(layout)?, id.0])
            .map(drop)
    }

    pub fn terminals(&self) -> Result<Vec<StoredTerminal>> {
        let connection = self.connection.lock();
        let mut query =
            connection.prepare_cached("SELECT channel, pane, lifetime, assistant FROM terminals")?;
        let terminal = |row: &rusqlite::Row| {
            let (channel, pane, lifetime, assistant) = row.try_into()?;
            Ok(StoredTerminal { channel: ChannelId(channel), pane, lifetime, assistant })
        };
        Ok(query.query_map([], terminal)?.collect::<Result<_, _>>()?)
    }

    pub fn set_terminal(
        &self,
        StoredTerminal { channel, pane, lifetime, assistant }: &StoredTerminal,
    ) -> Result<()> {
        self.change(
            "REPLACE INTO terminals VALUES (?, ?, ?, ?)",
            params![channel.0, pane, lifetime, assistant],
        )
        .map(drop)
    }

    pub fn remove_terminal(&self, lifetime: Uuid) -> Result<()> {
        self.change("DELETE FROM terminals WHERE lifetime = ?", [lifetime]).map(drop)
    }

    /// The oldest turn first.
    pub fn explanations(&self, id: ChannelId) -> Result<Vec<Explanation>> {
        let rows =
            self.rows("SELECT turn, body FROM explanations WHERE channel = ? ORDER BY turn", [id.0])?;
        Ok(rows.into_iter().map(|(_, explanation)| explanation).collect())
    }

    pub fn set_explanation(&self, id: ChannelId, explanation: &Explanation) -> Result<()> {
        let row = params![id.0, explanation.turn, to_string(explanation)?];
        self.change("REPLACE INTO explanations VALUES (?, ?, ?)", row).map(drop)
    }

    pub fn proposals(&self, id: ChannelId) -> Result<Vec<Proposal>> {
        let rows = self.rows("SELECT id, body FROM proposals WHERE channel = ? ORDER BY id", [id.0])?;
        Ok(rows.into_iter().map(|(id, proposal)| Proposal { id, ..proposal }).collect())
    }

    /// One whose id is zero is new.
    pub fn set_proposal(&self, id: ChannelId, proposal: &Proposal) -> Result<()> {
        let row = params![proposal.id, id.0, to_string(proposal)?];
        self.change("REPLACE INTO proposals VALUES (nullif(?, 0), ?, ?)", row).map(drop)
    }
}
