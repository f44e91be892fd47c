//! Calls that wait for the owner's approval.

use anyhow::Result;
use cordon_protocol::hook::Held;
use rusqlite::{OptionalExtension, params};

use crate::{Store, begin, new_token};

/// In seconds. An approval that was never used must not let the same command through next week.
const LIFETIME: i64 = 3600;

/// Of the calls that wait. More than a user will ever look at.
const KEPT: i64 = 1000;

impl Store {
    /// Uses up the call's approval and gives none, or else gives the id under which it is held.
    pub fn hold_unless_approved(&self, call: &str, held: &Held) -> Result<Option<String>> {
        let mut connection = self.connection.lock();
        let transaction = begin(&mut connection)?;
        let old = "DELETE FROM held WHERE since < unixepoch() - ? OR NOT approved AND rowid <= (SELECT max(rowid) FROM held) - ?";
        transaction.execute(old, [LIFETIME, KEPT])?;
        let mut id = None;
        if transaction.execute("DELETE FROM held WHERE call = ? AND approved", [call])? == 0 {
            let token = new_token()?;
            id = Some(transaction.query_row(
                "INSERT INTO held VALUES (?, ?, ?, ?, unixepoch(), 0) ON CONFLICT (call) DO UPDATE SET since = unixepoch() RETURNING id",
                params![&token[token.len() - 10..], call, held.directory, held.summary],
                |row| row.get(0),
            )?);
        }
        transaction.commit()?;
        Ok(id)
    }

    pub fn approve(&self, id: &str) -> Result<Option<Held>> {
        let statement = "UPDATE held SET approved = 1, since = unixepoch() WHERE id = ? AND since >= unixepoch() - ? RETURNING directory, summary";
        let held = |row: &rusqlite::Row| Ok(Held { directory: row.get(0)?, summary: row.get(1)? });
        Ok(self.connection.lock().query_row(statement, params![id, LIFETIME], held).optional()?)
    }
}
