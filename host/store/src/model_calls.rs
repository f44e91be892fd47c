//! How often a model was asked today.

use anyhow::Result;
use rusqlite::params;

use crate::{Store, begin};

const TOTALS: &str =
    "SELECT coalesce(sum(calls), 0), coalesce(sum(calls * is_outsider), 0) FROM model_calls WHERE day = ?";

impl Store {
    pub fn model_calls(&self, day: &str) -> Result<u32> {
        Ok(self.connection.lock().query_row(TOTALS, [day], |row| row.get(0))?)
    }

    /// Counts a call, if `has_room` agrees. That is given the day's calls, and the part of them that wasn't for memory.
    pub fn count_model_call(
        &self,
        day: &str,
        is_outsider: bool,
        has_room: impl FnOnce(u32, u32) -> bool,
    ) -> Result<bool> {
        let mut connection = self.connection.lock();
        let transaction = begin(&mut connection)?;
        let (all, outsiders) = transaction.query_row(TOTALS, [day], |row| row.try_into())?;
        if !has_room(all, outsiders) {
            return Ok(false);
        }
        transaction.execute("DELETE FROM model_calls WHERE day != ?", [day])?;
        let statement =
            "INSERT INTO model_calls VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET calls = calls + 1";
        transaction.execute(statement, params![day, is_outsider])?;
        transaction.commit()?;
        Ok(true)
    }
}
