//! Reading memory: a search, a conversation's start, and the figures.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use cordon_policy::{Caller, text};
use cordon_protocol::Error;
use cordon_protocol::memory::{CATEGORIES, Note, Search, Stats};

use crate::Memory;
use crate::index::{Filter, THEIR_SESSIONS, learning_note};
use crate::learnings::ACTIVE;
use crate::scope::Scope;

const MAX_RESULTS: u32 = 100;
const RECENT_SESSIONS: usize = 3;
const MAX_TOPICS: usize = 50;
const MAX_ROLLUP: usize = 4000;

/// A hook has two seconds, and a folder that was just copied in takes longer to index. Its newest files go first.
const PATIENCE: Duration = Duration::from_millis(300);

impl Memory {
    pub fn search(&self, caller: &Caller, search: &Search) -> Result<Vec<Note>, Error> {
        if search.query.trim().is_empty() {
            return Err(Error::invalid("the query is empty; give it some words to look for"));
        }
        self.find(caller, search)
    }

    /// Without a query, the newest.
    pub(crate) fn find(&self, caller: &Caller, search: &Search) -> Result<Vec<Note>, Error> {
        let is_listing = search.query.trim().is_empty();
        let kinds: &[&str] = match search.kind.as_deref() {
            None if is_listing => &["session", "learning", "knowledge"],
            Some("learning") if is_listing => &["learning"],
            None => &["session", "learning", "archived", "knowledge"],
            Some("session") => &["session"],
            Some("learning") => &["learning", "archived"],
            Some("archived") => &["archived"],
            Some("knowledge") => &["knowledge"],
            Some(_) => return Err(Error::invalid("the types are session, learning, archived and knowledge")),
        };
        if search.category.as_ref().is_some_and(|category| !CATEGORIES.contains(&category.as_str())) {
            return Err(Error::invalid(format!("the categories are {}", CATEGORIES.join(", "))));
        } else if search.limit.is_some_and(|limit| !(1..=MAX_RESULTS).contains(&limit)) {
            return Err(Error::invalid(format!("the limit must be from 1 to {MAX_RESULTS}")));
        }
        let filter = Filter {
            scope: (!search.all_projects).then(|| Scope::of(caller.project.as_ref(), &self.user)),
            kinds,
            category: search.category.as_deref(),
            directory: search.directory.as_deref(),
            limit: search.limit.unwrap_or(self.config().unwrap_or_default().memory.search_max_results.get()),
        };
        self.catch_up()?;
        Ok(self.index.lock().with(|index| index.search(&search.query, &filter))?)
    }

    pub fn recall(self: &Arc<Self>, caller: &Caller) -> Result<Vec<Note>> {
        let settings = &self.config().unwrap_or_default().memory;
        if !settings.enabled || !self.folder.exists() {
            return Ok(Vec::new());
        }
        let (scope, file) = (Scope::of(caller.project.as_ref(), &self.user), self.folder.join(ACTIVE));
        let learnings =
            self.learnings_in(self.salvage_book(ACTIVE), &scope, settings.recency_window_days.get());
        let learnings = learnings.iter().map(|entry| learning_note(entry, "learning", &file));
        let mut notes = within(learnings, settings.learnings_budget);

        let (is_current, topics, rollups, sessions) = self.index.lock().within(PATIENCE, |index| {
            let is_current = index.refresh(Instant::now() + PATIENCE)? && !index.is_overdue();
            let topics =
                index.newest("knowledge", &scope, if settings.knowledge_enabled { MAX_TOPICS } else { 0 })?;
            let rollups = index.newest("rollup", &scope, 3)?;
            let mut sessions = index.newest("session", &scope, RECENT_SESSIONS)?;
            sessions.extend(index.newest(THEIR_SESSIONS, &scope, 1)?);
            Ok((is_current, topics, rollups, sessions))
        })?;
        if !is_current {
            let memory = self.clone();
            std::thread::spawn(move || memory.catch_up());
        }
        notes.extend(topics);
        notes.extend(rollups.into_iter().map(|note| shortened(note, MAX_ROLLUP)));
        notes.extend(within(sessions.into_iter().map(gist), settings.sessions_budget));
        Ok(notes)
    }

    /// `waiting` is left to the caller.
    pub fn stats(&self) -> Result<Stats> {
        self.catch_up()?;
        let (counts, mut faults) = self.index.lock().with(|index| Ok((index.counts()?, index.faults()?)))?;
        faults.extend(self.index.lock().fault());
        let (count, entries) =
            (|kind: &str| counts.get(kind).copied().unwrap_or(0), self.salvage_book(ACTIVE).entries);
        let (models, model_calls_today, daily_cap) = self.inference.status()?;
        let mut stats = Stats {
            learnings: entries.len(),
            exposures: entries.iter().map(|entry| entry.exposures().len()).sum(),
            categories: CATEGORIES.map(|category| (category.into(), 0)).into(),
            global: entries.iter().filter(|entry| entry.is_global()).count(),
            archived: count("archived"),
            sessions: count("session"),
            knowledge_pages: count("knowledge"),
            waiting: 0,
            last_maintenance: self.last_maintenance(),
            models,
            model_calls_today,
            daily_cap,
            faults,
        };
        entries
            .iter()
            .for_each(|entry| *stats.categories.entry(text::line(entry.category(), 40)).or_default() += 1);
        Ok(stats)
    }

    /// Oldest first.
    pub(crate) fn summaries_in(&self, caller: &Caller) -> Result<Vec<PathBuf>> {
        self.catch_up()?;
        let scope = Scope::of(caller.project.as_ref(), &self.user);
        self.index.lock().with(|index| index.files("session", &scope))
    }

    /// In slices, between which a conversation's start gets its turn.
    fn catch_up(&self) -> Result<()> {
        loop {
            let mut index = self.index.lock();
            if index.with(|index| Ok(index.is_overdue()))? {
                self.changes.add_any();
            }
            if index.with(|index| index.refresh(Instant::now() + PATIENCE / 2))? {
                return Ok(());
            }
            parking_lot::MutexGuard::unlock_fair(index);
        }
    }
}

/// A summary without its fragments, which are in the knowledge pages.
fn gist(note: Note) -> Note {
    let mut is_knowledge = false;
    let kept = note.text.split_inclusive('\n').filter(|line| {
        if line.starts_with("# ") || line.starts_with("## ") {
            is_knowledge = line.trim_end() == "## Knowledge";
        }
        !is_knowledge
    });
    Note { text: kept.collect::<String>().trim().into(), ..note }
}

/// Up to the first that doesn't fit. The very first is cut to fit, so that there is one.
fn within(notes: impl Iterator<Item = Note>, budget: usize) -> Vec<Note> {
    let (mut kept, mut used) = (Vec::new(), 0);
    for note in notes.take_while(|_| budget > 0) {
        used += note.title.chars().count() + note.text.chars().count();
        if used > budget && !kept.is_empty() {
            break;
        }
        kept.push(shortened(note, budget));
    }
    kept
}

fn shortened(mut note: Note, limit: usize) -> Note {
    if let Some((end, _)) = note.text.char_indices().nth(limit) {
        note.text.replace_range(end.., "…");
    }
    note
}
