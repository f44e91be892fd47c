//! A full-text index of the files, in the cache. It is rebuilt if it is missing or damaged, and held in
//! RAM if that doesn't help, as on a full disk.

mod documents;
mod query;
mod terms;
mod watch;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rusqlite::{Connection, params};

pub use self::documents::{kind_of, learning_note};
pub use self::query::Filter;
pub use self::watch::Changes;
use self::watch::{Changed, Watch};

/// Its format is in its name, so another version of Cordon makes its own.
const NAME: &str = "index-1.db";

/// The kind under which third parties' summaries are listed, so that they can't crowd out the user's.
pub const THEIR_SESSIONS: &str = "third-party session";

/// Opened on first use.
#[derive(Default)]
pub struct Index {
    folder: PathBuf,
    cache: PathBuf,
    changes: Changes,
    open: Option<Open>,
    was_rebuilt: bool,
    /// Why it is held in RAM.
    fault: Option<String>,
}

pub struct Open {
    connection: Connection,
    folder: PathBuf,
    watch: Watch,
    /// By path in the folder. The last is read first, and summaries come before the rest.
    waiting: BTreeSet<(bool, String)>,
    /// No notice comes of a change to what these lead to.
    links: HashMap<String, String>,
    /// The keys in `places`, until that changes.
    places: Option<Vec<String>>,
}

impl Index {
    pub fn new(folder: &Path, cache: &Path, changes: Changes) -> Self {
        Self { folder: folder.into(), cache: cache.into(), changes, ..Self::default() }
    }

    pub fn with<T>(&mut self, work: impl Fn(&mut Open) -> Result<T>) -> Result<T> {
        self.within(Duration::from_secs(60), work)
    }

    /// A damaged index is rebuilt for at most this long before the work is done again.
    pub fn within<T>(&mut self, patience: Duration, work: impl Fn(&mut Open) -> Result<T>) -> Result<T> {
        let mut outcome = self.open().and_then(&work);
        // Once for the cache, and once for RAM.
        for _ in 0..2 {
            let Err(error) = &outcome else { break };
            self.discard(error);
            outcome = self.open().and_then(|open| {
                open.refresh(Instant::now() + patience)?;
                work(open)
            });
        }
        outcome.context("can't use the index of memory")
    }

    pub fn fault(&self) -> Option<String> {
        self.fault.clone()
    }

    fn discard(&mut self, error: &anyhow::Error) {
        self.open = None;
        for ending in ["", "-wal", "-shm"] {
            let _ = std::fs::remove_file(self.cache.join(format!("{NAME}{ending}")));
        }
        if self.was_rebuilt && self.fault.is_none() {
            let cache = self.cache.display();
            self.fault = Some(format!(
                "the index is held in RAM until the daemon stops, since {cache} can't keep it: {error:#}"
            ));
        }
        self.was_rebuilt = true;
    }

    fn open(&mut self) -> Result<&mut Open> {
        if self.open.is_none() {
            let connection = if self.fault.is_some() {
                Connection::open_in_memory()?
            } else {
                cordon_home::files::create_private_folder(&self.cache)?;
                Connection::open(self.cache.join(NAME))?
            };
            connection.pragma_update(None, "journal_mode", "WAL")?;
            connection.pragma_update(None, "synchronous", "NORMAL")?;
            connection.pragma_update(None, "journal_size_limit", 8 << 20)?;
            if connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? == 0 {
                connection.execute_batch(concat!("BEGIN;", include_str!("schema.sql"), "COMMIT;"))?;
            }
            let (folder, watch) = (self.folder.clone(), Watch::new(&self.folder, self.changes.clone()));
            self.open = Some(Open {
                connection,
                folder,
                watch,
                waiting: BTreeSet::new(),
                links: HashMap::new(),
                places: None,
            });
        }
        Ok(self.open.as_mut().expect("it was just opened"))
    }
}

impl Open {
    /// Reads the files that have changed until the deadline, and says whether that was all of them.
    pub fn refresh(&mut self, deadline: Instant) -> Result<bool> {
        let Changed { mut files, is_unknown } = self.watch.take();
        if is_unknown {
            files.extend(self.compare()?);
        }
        let moved = self.links.iter().filter(|(path, stamp)| documents::stamp(&self.folder, path) != **stamp);
        files.extend(moved.map(|(path, _)| path.clone()));
        self.waiting.extend(files.into_iter().map(|path| (!path.starts_with("sessions/"), path)));
        if self.waiting.is_empty() {
            return Ok(true);
        }
        self.places = None;
        self.connection.execute_batch("BEGIN")?;
        // Listing a large folder may have taken all the time, and a conversation's start needs a few files.
        let mut least = 0..100;
        while let Some((_, path)) = self.waiting.pop_last() {
            self.read(&path)?;
            if least.next().is_none() && Instant::now() > deadline {
                break;
            }
        }
        self.connection.execute_batch("COMMIT")?;
        Ok(self.waiting.is_empty())
    }

    /// Whether it is time to look for the changes of which no notice came.
    pub fn is_overdue(&self) -> bool {
        self.watch.is_overdue()
    }

    /// The files that are new, changed or gone.
    fn compare(&mut self) -> Result<Vec<String>> {
        let mut query = self.connection.prepare_cached("SELECT path, stamp FROM files")?;
        let mut known: HashMap<String, String> =
            query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        let mut changed = Vec::new();
        self.links.clear();
        for (path, is_link) in documents::list(&self.folder) {
            let stamp = documents::stamp(&self.folder, &path);
            changed.extend((known.remove(&path).as_ref() != Some(&stamp)).then(|| path.clone()));
            self.links.extend(is_link.then_some((path, stamp)));
        }
        changed.extend(known.into_keys());
        Ok(changed)
    }

    fn read(&mut self, path: &str) -> Result<()> {
        let run = |statement: &str, values: &[&dyn rusqlite::ToSql]| {
            self.connection.prepare_cached(statement)?.execute(values)
        };
        let mut earlier =
            self.connection.prepare_cached("DELETE FROM documents WHERE file = ? RETURNING id")?;
        for id in earlier.query_map([path], |row| row.get(0))?.collect::<Result<Vec<i64>, _>>()? {
            for statement in [
                "DELETE FROM words WHERE rowid = ?",
                "DELETE FROM places WHERE document = ?",
                "DELETE FROM notes WHERE id = ?",
            ] {
                run(statement, params![id])?;
            }
        }
        // Taken first, so that a change during the reading is seen as one.
        let (stamp, file) = (documents::stamp(&self.folder, path), self.folder.join(path));
        match file.is_symlink() {
            true => self.links.insert(path.into(), stamp.clone()),
            false => self.links.remove(path),
        };
        if !file.exists() {
            run("DELETE FROM files WHERE path = ?", params![path])?;
            return Ok(());
        }
        let (found, fault) = documents::read(&self.folder, path);
        run("REPLACE INTO files VALUES (?, ?, ?)", params![path, stamp, fault])?;
        for documents::Document { note, body, tags, time, places } in found {
            run(
                "INSERT INTO documents VALUES (NULL, ?, ?, ?, ?)",
                params![path, note.kind, note.category, time],
            )?;
            let id = self.connection.last_insert_rowid();
            run("INSERT INTO notes VALUES (?, ?)", params![id, serde_json::to_string(&note)?])?;
            let [title, body, tags] = [&note.title, &body, &tags].map(|text| terms::spaced(text));
            run(
                "INSERT INTO words (rowid, title, body, tags) VALUES (?, ?, ?, ?)",
                params![id, title, body, tags],
            )?;
            let shelf =
                if note.kind == "session" && note.source.is_some() { THEIR_SESSIONS } else { &note.kind };
            for place in places {
                run("REPLACE INTO places VALUES (?, ?, ?, ?)", params![id, place, shelf, time])?;
            }
        }
        Ok(())
    }
}
