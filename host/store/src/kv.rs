//! Each extension's keys and values.

use anyhow::Result;
use rusqlite::{Connection, OptionalExtension, params};

use crate::{Identity, Store, begin};

/// Counted for each key beside its own bytes, so that many tiny keys can't fill the disk.
const ROW_COST: i64 = 64;

/// For a database that has lost rows.
pub(crate) fn count_again(connection: &Connection) -> rusqlite::Result<()> {
    connection.execute_batch(&format!(
        "DELETE FROM kv_usage; \
         INSERT INTO kv_usage SELECT name, source, sum({ROW_COST} + length(key) + length(value)) FROM kv GROUP BY name, source"
    ))
}

/// The change would take the extension past its limit.
#[derive(Debug, thiserror::Error)]
#[error("the store is full")]
pub struct KvFull;

impl Store {
    pub fn kv_get(&self, identity: &Identity, key: &str) -> Result<Option<Vec<u8>>> {
        get(&self.connection.lock(), identity, key)
    }

    pub fn kv_keys(&self, identity: &Identity, prefix: &str) -> Result<Vec<String>> {
        let [name, source] = identity.columns();
        // No UTF-8 text holds this byte, so it sorts after every key with the prefix.
        let end = [prefix.as_bytes(), &[0xff]].concat();
        let connection = self.connection.lock();
        let mut query = connection.prepare_cached(
            "SELECT key FROM kv WHERE name = ? AND source = ? AND key >= ? AND key < ? ORDER BY key",
        )?;
        let keys = query.query_and_then(params![name, source, prefix.as_bytes(), end], |row| {
            anyhow::Ok(String::from_utf8(row.get(0)?)?)
        });
        keys?.collect()
    }

    /// Stores `value`, or deletes the key for none, if `only_if` accepts what the key holds now.
    /// Says whether it did, or fails with [`KvFull`].
    pub fn kv_put(
        &self,
        identity: &Identity,
        key: &str,
        value: Option<&[u8]>,
        only_if: &dyn Fn(Option<&[u8]>) -> bool,
        limit: u64,
    ) -> Result<bool> {
        let [name, source] = identity.columns();
        let mut connection = self.connection.lock();
        let transaction = begin(&mut connection)?;
        let old = get(&transaction, identity, key)?;
        if !only_if(old.as_deref()) {
            return Ok(false);
        }
        let cost =
            |value: Option<&[u8]>| value.map_or(0, |value| ROW_COST + (key.len() + value.len()) as i64);
        let growth = cost(value) - cost(old.as_deref());
        let used: i64 = transaction
            .prepare_cached(
                "INSERT INTO kv_usage VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET bytes = bytes + ?3 RETURNING bytes",
            )?
            .query_row(params![name, source, growth], |row| row.get(0))?;
        // Shrinking is always allowed, since the owner may have lowered the limit.
        if growth > 0 && used as u64 > limit {
            return Err(KvFull.into());
        }
        match value {
            Some(value) => transaction
                .prepare_cached("REPLACE INTO kv VALUES (?, ?, ?, ?)")?
                .execute(params![name, source, key.as_bytes(), value])?,
            None => transaction
                .prepare_cached("DELETE FROM kv WHERE name = ? AND source = ? AND key = ?")?
                .execute(params![name, source, key.as_bytes()])?,
        };
        transaction.commit()?;
        Ok(true)
    }
}

fn get(connection: &Connection, identity: &Identity, key: &str) -> Result<Option<Vec<u8>>> {
    let [name, source] = identity.columns();
    let mut query =
        connection.prepare_cached("SELECT value FROM kv WHERE name = ? AND source = ? AND key = ?")?;
    Ok(query.query_row(params![name, source, key.as_bytes()], |row| row.get(0)).optional()?)
}
