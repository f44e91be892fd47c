//! The audit log, written in batches away from the path of a reply.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use cordon_protocol::audit::{Entry, Kind, Query};
use parking_lot::{Condvar, Mutex};
use rusqlite::{Connection, params};
use tokio::sync::watch;

use crate::database::connect;
use crate::{Store, begin, secrets};

/// How long an entry waits for others. A crash loses at most this much of calls, refusals and logs.
const BATCH_DELAY: Duration = Duration::from_millis(100);

/// Bounds memory while the disk is stalled or full.
const MAX_WAITING: usize = 100_000;

/// Kept of each kind, and within that for each extension, so that a flood from one can't push out the others.
const KEPT: i64 = 100_000;
const KEPT_FOR_ONE: i64 = 20_000;

/// A kind is trimmed after this many new entries, since counting takes a few milliseconds.
const TRIM_AFTER: usize = 5_000;

const DEFAULT_PAGE: u32 = 50;

/// The store's note of which rules the stored entries were redacted by.
const REDACTED_BY: &str = "audit-redacted-by";

pub struct AuditLog {
    waiting: Mutex<Vec<Entry>>,
    has_work: Condvar,
    writer: Mutex<Writer>,
    written: watch::Sender<()>,
}

struct Writer {
    connection: Connection,
    /// For each kind, how many entries it got since it was trimmed.
    untrimmed: [usize; Kind::ALL.len()],
}

impl AuditLog {
    /// Opens the log in a database that [`crate::Store::open`] has prepared.
    pub fn open(path: &Path) -> Result<Arc<Self>> {
        // Full at first, or a daemon that never lives long would never trim.
        let writer =
            Writer { connection: connect(path, "NORMAL")?, untrimmed: [TRIM_AFTER; Kind::ALL.len()] };
        let log = Arc::new(Self {
            waiting: Mutex::default(),
            has_work: Condvar::new(),
            writer: Mutex::new(writer),
            written: watch::Sender::new(()),
        });
        let own = log.clone();
        std::thread::Builder::new().name("audit".into()).spawn(move || {
            loop {
                own.has_work.wait_while(&mut own.waiting.lock(), |waiting| waiting.is_empty());
                std::thread::sleep(BATCH_DELAY);
                own.flush();
            }
        })?;
        Ok(log)
    }

    pub fn record(&self, entry: Entry) {
        let mut waiting = self.waiting.lock();
        if waiting.is_empty() {
            self.has_work.notify_one();
        }
        if waiting.len() < MAX_WAITING {
            waiting.push(entry);
        }
    }

    /// For the owner's changes, which are in the log before they are acknowledged.
    pub fn record_now(&self, entry: Entry) {
        self.record(entry);
        self.flush();
    }

    pub fn flush(&self) {
        let mut writer = self.writer.lock();
        let mut entries = std::mem::take(&mut *self.waiting.lock());
        if entries.is_empty() {
            return;
        }
        match writer.write(&mut entries) {
            Ok(()) => self.written.send_replace(()),
            Err(error) => tracing::error!("{} audit entries were lost: {error:#}", entries.len()),
        }
    }

    /// Changes whenever entries have been written.
    pub fn subscribe(&self) -> watch::Receiver<()> {
        self.written.subscribe()
    }

    /// The matching entries, oldest first.
    pub fn read(&self, query: &Query) -> Result<Vec<Entry>> {
        self.flush();
        let order = if query.after.is_some() { "ASC" } else { "DESC" };
        let writer = self.writer.lock();
        let mut statement = writer.connection.prepare_cached(&format!(
            "SELECT id, entry FROM audit WHERE id > ?1 AND (?2 IS NULL OR extension = ?2) \
             AND (?3 IS NULL OR kind = ?3) ORDER BY id {order} LIMIT ?4"
        ))?;
        let filter = params![
            query.after.unwrap_or(0),
            query.extension.as_ref().map(|name| name.as_str()),
            query.kind.map(Kind::as_str),
            query.limit.unwrap_or(DEFAULT_PAGE)
        ];
        let rows = statement.query_and_then(filter, |row| {
            anyhow::Ok(Entry { id: row.get(0)?, ..serde_json::from_str(row.get_ref(1)?.as_str()?)? })
        });
        let mut entries = rows?.collect::<Result<Vec<_>>>()?;
        entries.sort_by_key(|entry| entry.id);
        Ok(entries)
    }
}

impl Store {
    /// Redacts the audit log and the held calls that a Cordon with other rules for that has stored.
    pub fn redact_stored(&self) -> Result<()> {
        if self.note(REDACTED_BY)?.as_deref() == Some(cordon_redaction::RULES_VERSION) {
            return Ok(());
        }
        let (redactor, mut connection) = (self.redactor()?, self.connection.lock());
        let (transaction, mut has_changed) = (begin(&mut connection)?, false);
        for (select, update) in [
            (
                "SELECT id, entry ->> 'message' FROM audit WHERE kind != 'call' AND json_valid(entry)",
                "UPDATE audit SET entry = json_set(entry, '$.message', ?) WHERE id = ?",
            ),
            ("SELECT rowid, summary FROM held", "UPDATE held SET summary = ? WHERE rowid = ?"),
        ] {
            let mut rows = transaction.prepare(select)?;
            for row in rows.query_map([], |row| Ok((row.get::<_, i64>(0)?, row.get::<_, String>(1)?)))? {
                let (id, text) = row?;
                let redacted = redactor.redact(&text);
                has_changed |= redacted != text && transaction.execute(update, params![redacted, id])? > 0;
            }
        }
        transaction.commit()?;
        // The old text is still in free pages and in the write-ahead log.
        if has_changed {
            connection.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?;
        }
        drop(connection);
        self.set_note(REDACTED_BY, cordon_redaction::RULES_VERSION)
    }
}

impl Writer {
    fn write(&mut self, entries: &mut [Entry]) -> Result<()> {
        let redactor = secrets::redactor(&self.connection).unwrap_or_default();
        // A call's message is one of a few words.
        for entry in entries.iter_mut().filter(|entry| entry.kind != Kind::Call) {
            entry.message = redactor.redact(&entry.message);
        }
        let transaction = begin(&mut self.connection)?;
        let mut insert =
            transaction.prepare_cached("INSERT INTO audit (kind, extension, entry) VALUES (?, ?, ?)")?;
        for entry in entries {
            let extension = entry.extension.as_ref().map(|name| name.as_str());
            insert.execute(params![entry.kind.as_str(), extension, serde_json::to_string(entry)?])?;
            self.untrimmed[entry.kind as usize] += 1;
        }
        drop(insert);
        for kind in Kind::ALL {
            if self.untrimmed[kind as usize] > TRIM_AFTER {
                self.untrimmed[kind as usize] = 0;
                let mut crowded = transaction.prepare_cached(
                    "SELECT extension FROM audit WHERE kind = ? GROUP BY extension HAVING count(*) > ?",
                )?;
                let crowded = crowded.query_map(params![kind.as_str(), KEPT_FOR_ONE], |row| row.get(0))?;
                for extension in crowded.collect::<rusqlite::Result<Vec<Option<String>>>>()? {
                    transaction.execute(
                        "DELETE FROM audit WHERE kind = ?1 AND extension IS ?2 AND id <= \
                         (SELECT id FROM audit WHERE kind = ?1 AND extension IS ?2 ORDER BY id DESC LIMIT 1 OFFSET ?3)",
                        params![kind.as_str(), extension, KEPT_FOR_ONE],
                    )?;
                }
                transaction.execute(
                    "DELETE FROM audit WHERE kind = ?1 \
                     AND id <= (SELECT id FROM audit WHERE kind = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?2)",
                    params![kind.as_str(), KEPT],
                )?;
            }
        }
        Ok(transaction.commit()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_is_bounded_and_spares_other_kinds_and_extensions() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("db");
        Store::open(&path).unwrap();
        let log = AuditLog::open(&path).unwrap();
        let call = |extension: &str| Entry {
            kind: Kind::Call,
            ..Entry::change(extension.parse().ok().as_ref(), extension)
        };
        log.record(Entry::change(None, "change"));
        log.record(call("quiet"));
        (0..KEPT + 1000).for_each(|number| {
            log.record(call("noisy"));
            (number % 10_000 == 0).then(|| log.flush());
        });
        let all = log.read(&Query { limit: Some(u32::MAX), ..Query::default() }).unwrap();
        assert_eq!((&*all[0].message, &*all[1].message), ("change", "quiet"));
        assert!(
            (KEPT_FOR_ONE as usize..=KEPT_FOR_ONE as usize + TRIM_AFTER + 2).contains(&all.len()),
            "{}",
            all.len()
        );
    }
}
