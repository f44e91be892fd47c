//! Moves what can still be read of a damaged database into a new one.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::types::Value;
use rusqlite::{Connection, ErrorCode, params_from_iter};
use serde::Serialize;

use crate::database::{self, CHANNELS, Database, MAIN, PANES};
use crate::kv;

#[derive(Debug, Serialize)]
pub struct Repaired {
    pub database: PathBuf,
    /// The damaged file, which is kept.
    pub copy: PathBuf,
    pub rows: usize,
    /// The tables that may have lost rows.
    pub incomplete: Vec<String>,
}

/// For an error that has crossed a socket as text, by the words that SQLite and the system have for it.
pub fn remedy(error: &str) -> Option<&'static str> {
    let has = |words: &[&str]| words.iter().any(|words| error.contains(words));
    if has(&["database disk image is malformed", "file is not a database", "malformed database schema"]) {
        Some("save what can be read of it with: cordon daemon repair")
    } else {
        has(&["database or disk is full", "No space left on device", "Disk quota exceeded"])
            .then_some("free some space on that disk, and try again")
    }
}

/// No daemon may be running.
pub fn repair(state: &Path) -> Result<Vec<Repaired>> {
    let mend = |database: &Database| {
        let path = state.join(database.file);
        let mended = || (path.exists() && is_damaged(&path)?).then(|| rebuild(database, &path)).transpose();
        mended().with_context(|| format!("can't repair {}", path.display())).transpose()
    };
    [MAIN, PANES, CHANNELS].iter().filter_map(mend).collect()
}

fn is_damaged(path: &Path) -> Result<bool> {
    let checked =
        Connection::open(path)?.pragma_query_value(None, "integrity_check", |row| row.get::<_, String>(0));
    match checked.as_ref().map_err(rusqlite::Error::sqlite_error_code) {
        Err(Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)) => Ok(true),
        _ => Ok(checked? != "ok"),
    }
}

fn rebuild(database: &Database, path: &Path) -> Result<Repaired> {
    let (fresh, copy) = (
        path.with_added_extension("new"),
        path.with_added_extension(format!("damaged-{}", jiff::Timestamp::now().as_millisecond())),
    );
    let beside = |path: &Path, ending: &str| PathBuf::from(format!("{}{ending}", path.display()));
    ["", "-wal", "-shm"].iter().for_each(|ending| drop(fs::remove_file(beside(&fresh, ending))));

    let old = Connection::open(path)?;
    // SQLite then reads on in a file that is shorter than its header says.
    let _ = old.pragma_update(None, "writable_schema", true);
    let mut new = database.open_in_format(
        &fresh,
        database::format(&old).ok().filter(|format| *format > 0).unwrap_or(usize::MAX),
    )?;
    let transaction = new.transaction()?;
    let (mut rows, mut incomplete) = (0, Vec::new());
    // A table comes after those that it refers to.
    for table in names(
        &transaction,
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid",
    )? {
        let columns = names(&transaction, &format!("SELECT name FROM pragma_table_info('{table}')"))?;
        // Reading ends at the first bad page, so what lies beyond that is reached from the other end.
        let mut read = |order| copy_rows(&old, &transaction, &table, &columns, order, &mut rows);
        if !read("")? {
            read("ORDER BY rowid DESC")?;
            incomplete.push(table);
        }
    }
    if incomplete.iter().any(|table| table.starts_with("kv")) {
        kv::count_again(&transaction)?;
    }
    transaction.commit()?;
    drop((old, new));

    // At no moment is there no database, which the next daemon would take for a first start.
    fs::hard_link(path, &copy).or_else(|_| fs::copy(path, &copy).map(drop))?;
    ["-wal", "-shm"].iter().for_each(|ending| drop(fs::rename(beside(path, ending), beside(&copy, ending))));
    fs::rename(&fresh, path)?;
    Ok(Repaired { database: path.into(), copy, rows, incomplete })
}

fn names(connection: &Connection, query: &str) -> rusqlite::Result<Vec<String>> {
    connection.prepare(query)?.query_map([], |row| row.get(0))?.collect()
}

/// Says whether it got them all. Fails only if the new database can't be written.
fn copy_rows(
    old: &Connection,
    new: &Connection,
    table: &str,
    columns: &[String],
    order: &str,
    count: &mut usize,
) -> Result<bool> {
    let (listed, holes) = (columns.join(", "), vec!["?"; columns.len()].join(", "));
    let mut insert = new.prepare(&format!("INSERT OR IGNORE INTO {table} ({listed}) VALUES ({holes})"))?;
    let Ok(mut select) = old.prepare(&format!("SELECT {listed} FROM {table} NOT INDEXED {order}")) else {
        return Ok(false);
    };
    let mut is_whole = true;
    for row in select.query_map([], |row| {
        (0..columns.len()).map(|at| row.get(at)).collect::<rusqlite::Result<Vec<Value>>>()
    })? {
        match row.map(|values| insert.execute(params_from_iter(values))) {
            Ok(Ok(added)) => *count += added,
            Ok(Err(error))
                if matches!(
                    error.sqlite_error_code(),
                    Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure)
                ) =>
            {
                return Err(error.into());
            }
            _ => is_whole = false,
        }
    }
    Ok(is_whole)
}
