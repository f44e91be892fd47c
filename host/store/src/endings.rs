//! The queue of conversations that have ended.

use anyhow::Result;
use rusqlite::params;

use crate::Store;

/// In milliseconds. For this long, a conversation that ends again unchanged is not worked on again.
const REMEMBERED: i64 = 90 * 86_400_000;

#[derive(Debug, Clone)]
pub struct Queued {
    pub conversation: String,
    /// Rises with each end, so that work on an earlier one can't close a later one.
    pub turn: i64,
    pub job: String,
    /// In milliseconds since 1970.
    pub due: i64,
    /// Of the conversation as it was when it was last finished.
    pub digest: Option<String>,
}

impl Store {
    /// It takes the place of any job that waits for the same conversation.
    pub fn queue_ending(&self, conversation: &str, job: &str, due: i64) -> Result<()> {
        let statement = "INSERT INTO endings VALUES (?1, 0, ?2, ?3, NULL) ON CONFLICT DO UPDATE SET turn = turn + 1, job = ?2, due = ?3";
        self.connection.lock().execute(statement, params![conversation, job, due])?;
        Ok(())
    }

    /// Those that are due first.
    pub fn next_endings(&self, limit: usize) -> Result<Vec<Queued>> {
        let connection = self.connection.lock();
        let mut query =
            connection.prepare_cached("SELECT * FROM endings WHERE job IS NOT NULL ORDER BY due LIMIT ?")?;
        let rows = query.query_map([limit as i64], |row| {
            let (conversation, turn, job, due, digest) = row.try_into()?;
            Ok(Queued { conversation, turn, job, due, digest })
        });
        Ok(rows?.collect::<Result<_, _>>()?)
    }

    pub fn count_endings(&self) -> Result<usize> {
        let query = "SELECT count(*) FROM endings WHERE job IS NOT NULL";
        Ok(self.connection.lock().query_row(query, [], |row| row.get::<_, u32>(0))? as usize)
    }

    pub fn update_ending(&self, queued: &Queued) -> Result<()> {
        let statement = "UPDATE endings SET job = ?, due = ? WHERE conversation = ? AND turn = ?";
        self.connection
            .lock()
            .execute(statement, params![queued.job, queued.due, queued.conversation, queued.turn])?;
        Ok(())
    }

    pub fn finish_ending(&self, queued: &Queued) -> Result<()> {
        let mut connection = self.connection.lock();
        let transaction = crate::begin(&mut connection)?;
        let statement =
            "UPDATE endings SET digest = ?, job = iif(turn = ?, NULL, job) WHERE conversation = ?";
        transaction.execute(statement, params![queued.digest, queued.turn, queued.conversation])?;
        transaction
            .execute("DELETE FROM endings WHERE job IS NULL AND due < ?", [queued.due - REMEMBERED])?;
        Ok(transaction.commit()?)
    }
}
