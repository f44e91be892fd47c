//! What assistants have learned. The Markdown files in `memory/` are the truth, and the index is rebuilt from them.

mod browse;
mod consolidate;
mod index;
mod knowledge;
mod learnings;
mod maintenance;
mod page;
mod recall;
mod rollups;
mod scope;
mod summaries;

use std::collections::HashSet;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use cordon_config::{Config, Watched};
use cordon_home::{Home, files};
use cordon_inference::{Asker, Failure, Inference};
use cordon_policy::text;
use cordon_protocol::Digest;
use cordon_protocol::transcript::CallContext;
use jiff::Timestamp;
use jiff::civil::Date;
use parking_lot::Mutex;

use crate::index::Index;

/// Years of learnings come to a tenth of this.
const MAX_FILE: u64 = 32 << 20;

/// Methods that are not `async` may wait for the disk.
pub struct Memory {
    folder: PathBuf,
    user: PathBuf,
    config: Watched,
    inference: Arc<Inference>,
    index: Mutex<Index>,
    /// What Cordon has written since the index last looked, which so needn't wait for the system's notice.
    changes: index::Changes,
    /// Held from reading a file to writing it, and never while a model is asked.
    writing: Mutex<()>,
    /// The folders that have been cleared of what a killed daemon was writing.
    swept: Mutex<HashSet<PathBuf>>,
    /// Held through each piece of work that asks a model.
    tending: tokio::sync::Mutex<()>,
}

impl Memory {
    pub fn new(home: &Home, inference: Arc<Inference>) -> Arc<Self> {
        let (folder, changes) = (home.root.join("memory"), index::Changes::default());
        Arc::new(Self {
            index: Mutex::new(Index::new(&folder, &home.cache.join("memory"), changes.clone())),
            user: home.user.clone(),
            config: Watched::new(home),
            writing: Mutex::default(),
            swept: Mutex::default(),
            tending: Default::default(),
            folder,
            changes,
            inference,
        })
    }

    pub fn config(&self) -> Result<Arc<Config>> {
        self.config.get().map_err(anyhow::Error::msg)
    }

    /// The rollups, knowledge and maintenance that follow a conversation's summary. Doing it twice does it once.
    pub async fn follow_up(&self, context: Arc<CallContext>) -> Result<()> {
        let asker = &Asker::own(context);
        let config = self.config()?;
        let _tending = self.tending.lock().await;
        let ending = asker.context.ending.as_ref().context("no conversation is ending")?;
        let Some((_, summary)) = self.summary_of(ending, self.directory_of(asker)?, None) else {
            return Ok(());
        };
        // A damaged file of one kind must not hold up the others.
        let mut outcome = self.roll_up(asker, &summary).await;
        if config.memory.knowledge_enabled {
            outcome = outcome.and(self.compile_from(asker, &[summary]).await.map(drop));
        }
        if config.memory.maintenance.enabled {
            outcome = outcome.and(self.maintain(asker, &summaries::hash(ending, None), &config).await);
        }
        outcome
    }

    /// The folder under which the asker's memories are filed, which is the same for all of a repository's worktrees.
    fn directory_of<'a>(&'a self, asker: &'a Asker) -> Result<&'a Path> {
        match &asker.context.caller.project {
            Some(project) => Ok(&project.root),
            // What is learned there holds for every project below.
            None if asker.is_third_party => {
                bail!(
                    "the caller has no project: the home folder and the folders above it don't count as one"
                )
            }
            None => Ok(&self.user),
        }
    }

    /// As it may be stored: with no secret, and nothing that shows as nothing.
    fn clean(&self, asker: &Asker, given: &str) -> Result<String> {
        Ok(self
            .inference
            .redactor(asker.is_third_party)?
            .redact(text::visible(given).replace('\r', "").trim()))
    }

    /// As [`Memory::clean`], cut to one line of at most `max` characters.
    fn clean_line(&self, asker: &Asker, given: &str, max: usize) -> Result<String> {
        Ok(text::line(&self.clean(asker, given)?, max))
    }

    fn write(&self, path: &Path, content: &str) -> Result<()> {
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder).with_context(|| format!("can't create {}", folder.display()))?;
        self.sweep(folder);
        files::replace(path, content.as_bytes(), 0o600)?;
        self.changes.add(path);
        Ok(())
    }

    fn sweep(&self, folder: &Path) {
        let mut swept = self.swept.lock();
        if swept.insert(folder.into()) {
            files::remove_unfinished(folder);
        }
    }

    /// A full disk leaves no part of a line, which the next one would run into.
    fn append(&self, path: &Path, line: &str) -> Result<()> {
        let mut file = files::open_private(path)?;
        let length = file.metadata()?.len();
        let written = file.write_all(format!("{line}\n").as_bytes());
        if written.is_err() {
            let _ = file.set_len(length);
        }
        written.with_context(|| format!("can't write {}", path.display()))
    }
}

fn source_of(asker: &Asker) -> Option<&str> {
    asker.extension.as_ref().filter(|_| asker.is_third_party).map(|name| name.as_str())
}

/// For a file that will be written again, so it fails unless all of it can be read. A missing one is empty.
fn read(path: &Path) -> Result<String> {
    let text = match files::read_bounded(path, MAX_FILE) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(String::new()),
        read => read.map_err(anyhow::Error::from).and_then(|bytes| files::decode_text(&bytes)),
    };
    text.with_context(|| format!("can't read {}, which is left as it is", path.display()))
}

/// What can be made of a file, and what is wrong with it.
fn salvage(path: &Path) -> (String, Option<String>) {
    match read(path) {
        Ok(text) => (text, None),
        Err(error) => {
            let bytes = files::read_bounded(path, MAX_FILE).unwrap_or_default();
            (String::from_utf8_lossy(&bytes).into_owned(), Some(format!("{error:#}")))
        }
    }
}

/// A JSON object that Cordon keeps for itself. One that is damaged is set aside.
fn read_record(path: &Path) -> Result<serde_json::Value> {
    let (text, fault) = salvage(path);
    match serde_json::from_str(&text) {
        Ok(record @ serde_json::Value::Object(_)) => return Ok(record),
        _ if text.trim().is_empty() && fault.is_none() => {}
        _ => std::fs::rename(path, unused(&path.with_added_extension("damaged")))
            .with_context(|| format!("{} is damaged, and can't be set aside", path.display()))?,
    }
    Ok(serde_json::json!({}))
}

/// The path, with a number before its extension if it is taken.
fn unused(path: &Path) -> PathBuf {
    let extension = path.extension().unwrap_or_default().to_string_lossy();
    let numbered = (2..).map(|number| path.with_extension(format!("{number}.{extension}")));
    [path.to_owned()]
        .into_iter()
        .chain(numbered)
        .find(|path| path.symlink_metadata().is_err())
        .expect("there is no last number")
}

/// None where there is no model at hand.
fn if_at_hand<T>(answer: Result<T, Failure>) -> Result<Option<T>> {
    match answer {
        Err(Failure::Unavailable(_)) => Ok(None),
        answer => Ok(Some(answer?)),
    }
}

fn has_words(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
}

/// The first hex digits of its SHA-256.
fn digest(text: &str, digits: usize) -> String {
    Digest::of(text).hex()[..digits].into()
}

/// In UTC, as are all dates in memory.
fn date_of(time: Timestamp) -> Date {
    jiff::tz::Offset::UTC.to_datetime(time).date()
}

fn today() -> Date {
    date_of(Timestamp::now())
}
