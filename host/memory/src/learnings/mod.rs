//! `learnings.md` and its archive. Nothing leaves the first before it is in the second.

mod book;

use anyhow::{Result, ensure};
use cordon_inference::Asker;
use cordon_policy::text;
use cordon_protocol::Error;
use cordon_protocol::memory::{CATEGORIES, Learning, Lesson, Shelf};

pub use self::book::{Book, Entry, days_between};
use crate::scope::{Location, Scope};
use crate::{Memory, date_of, digest, source_of, summaries, today};

pub const ACTIVE: &str = "learnings.md";
pub const ARCHIVE: &str = "learnings-archive.md";

const ACTIVE_OPENING: &str = "# Learnings\n\nWhat your assistants have learned. You can edit this file.\n";
const ARCHIVE_OPENING: &str =
    "# Archived learnings\n\nSearches find these. `cordon memory restore ID` brings one back.\n";

const MAX_TITLE: usize = 200;
const MAX_BODY: usize = 4000;

/// For each third party, so that none can fill the file.
const MAX_FROM_SOURCE: usize = 200;

/// The active learnings, and those that a change takes out of them.
#[derive(Clone)]
pub struct Change {
    pub book: Book,
    retired: Vec<Entry>,
}

impl Change {
    pub fn of(book: Book) -> Self {
        Self { book, retired: Vec::new() }
    }

    /// Moves an entry to the archive.
    pub fn retire(&mut self, id: &str, why: &str) -> Option<Entry> {
        let mut entry = self.book.take(id)?;
        entry.set("archived", Some(&format!("{} {why}", today())));
        self.retired.push(entry.clone());
        Some(entry)
    }

    /// Finds or makes the entry for what was learned in this folder. With no body, it bears out any of its title.
    fn place(&mut self, fresh: Entry, directory: &str) -> Result<usize> {
        let (source, is) =
            (fresh.source(), |one: &str, other: &str| one.to_lowercase() == other.to_lowercase());
        let entries = &self.book.entries;
        let find = |test: &dyn Fn(&Entry) -> bool| {
            entries.iter().position(|own| own.source() == source && is(&own.title, &fresh.title) && test(own))
        };
        let here =
            find(&|own| own.holds_in(directory) && (fresh.body.is_empty() || is(&own.body, &fresh.body)));
        // One title may mean another thing in each project. A third party's text stays where it was written.
        let elsewhere = || find(&|own| source.is_none() && own.can_widen() && is(&own.body, &fresh.body));
        if let Some(at) = here.or_else(elsewhere) {
            return Ok(at);
        }
        let written = entries.iter().filter(|own| source.is_some() && own.source() == source).count();
        ensure!(
            written < MAX_FROM_SOURCE,
            "an extension may keep {MAX_FROM_SOURCE} learnings; the user can make room with: cordon memory review"
        );
        let outdated =
            find(&|own| source.is_none() && own.directories() == [directory]).map(|at| entries[at].clone());
        if let Some(outdated) = &outdated {
            self.retire(&outdated.id, "as reworded");
        }
        self.book.add(outdated.map_or(fresh.clone(), |outdated| outdated.reworded(&fresh.body)));
        Ok(self.book.entries.len() - 1)
    }
}

impl Memory {
    pub fn learn(&self, asker: &Asker, Lesson { category, title, body }: Lesson) -> Result<()> {
        let close = text::did_you_mean(&category, CATEGORIES);
        ensure!(
            CATEGORIES.contains(&category.as_str()),
            "there is no such category{close}; there are {}",
            CATEGORIES.join(", ")
        );
        ensure!(title.len() + body.len() <= MAX_BODY, "a learning may have at most {MAX_BODY} bytes");
        let (title, body) = (self.clean_line(asker, &title, MAX_TITLE)?, self.clean(asker, &body)?);
        ensure!(!title.is_empty(), "a learning needs a title");
        let (directory, source) = (self.directory_of(asker)?.to_string_lossy(), source_of(asker));
        let exposure = match &asker.context.ending {
            Some(ending) => format!("{}@{}", date_of(ending.time), summaries::hash(ending, None)),
            // Outside a conversation's end, it counts once a day.
            None => format!("{}@{}", today(), digest(&today().to_string(), 8)),
        };
        let fresh = Entry::new(&category, &title, &body, source);
        self.change_learnings(|change| {
            let at = change.place(fresh, &directory)?;
            change.book.entries[at].add_directory(&directory);
            change.book.entries[at].expose(&exposure);
            Ok(())
        })
    }

    /// The best come first.
    pub fn learnings(&self, Shelf { archived }: Shelf) -> Result<Vec<Learning>> {
        let (window, today) = (self.config()?.memory.recency_window_days.get(), today());
        let describe = |entry: Entry| Learning {
            category: entry.category().into(),
            directories: entry.directories(),
            exposures: entry.exposures().len(),
            last_seen: entry.last_seen().map(|date| date.to_string()),
            score: entry.score(today, window),
            source: entry.source().map(Into::into),
            flagged: None,
            id: entry.id,
            title: entry.title,
            body: entry.body,
        };
        let mut all: Vec<_> = self
            .salvage_book(if archived { ARCHIVE } else { ACTIVE })
            .entries
            .into_iter()
            .rev()
            .map(describe)
            .collect();
        all.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(all)
    }

    /// Those that hold in a project, with the best first and third parties' last.
    pub(crate) fn learnings_in(&self, book: Book, scope: &Scope, window: u32) -> Vec<Entry> {
        let holds = |entry: &Entry| {
            entry.directories().iter().any(|folder| scope.covers(&Location::Inherited(folder)))
        };
        let (mut found, today): (Vec<_>, _) =
            (book.entries.into_iter().rev().filter(holds).collect(), today());
        // The bits of a number that isn't negative are in its order.
        found.sort_by_cached_key(|entry| (entry.source().is_some(), !entry.score(today, window).to_bits()));
        found
    }

    pub fn forget(&self, id: &str) -> Result<(), Error> {
        let retired = self.change_learnings(|change| Ok(change.retire(id, "by the user")))?;
        retired.map(drop).ok_or_else(|| missing(id, ""))
    }

    pub fn restore(&self, id: &str) -> Result<(), Error> {
        let _writing = self.writing.lock();
        let (mut active, mut archive) = (self.read_book(ACTIVE)?, self.read_book(ARCHIVE)?);
        let mut entry = archive.take(id).ok_or_else(|| missing(id, " --archived"))?;
        entry.set("archived", None);
        active.add_once(entry);
        self.write(&self.folder.join(ACTIVE), &active.render(ACTIVE_OPENING))?;
        Ok(self.write(&self.folder.join(ARCHIVE), &archive.render(ARCHIVE_OPENING))?)
    }

    pub(crate) fn read_book(&self, name: &str) -> Result<Book> {
        Ok(Book::parse(&crate::read(&self.folder.join(name))?))
    }

    pub(crate) fn salvage_book(&self, name: &str) -> Book {
        Book::parse(&crate::salvage(&self.folder.join(name)).0)
    }

    pub(crate) fn change_learnings<T>(&self, edit: impl FnOnce(&mut Change) -> Result<T>) -> Result<T> {
        let _writing = self.writing.lock();
        let mut change = Change::of(self.read_book(ACTIVE)?);
        let before = change.book.render(ACTIVE_OPENING);
        let done = edit(&mut change)?;
        if !change.retired.is_empty() {
            let mut archive = self.read_book(ARCHIVE)?;
            change.retired.into_iter().for_each(|entry| archive.add_once(entry));
            self.write(&self.folder.join(ARCHIVE), &archive.render(ARCHIVE_OPENING))?;
            self.write(&self.folder.join("learnings.backup.md"), &before)?;
        }
        let after = change.book.render(ACTIVE_OPENING);
        if after != before {
            self.write(&self.folder.join(ACTIVE), &after)?;
        }
        Ok(done)
    }
}

fn missing(id: &str, flag: &str) -> Error {
    Error::not_found(format!(
        "there is no learning `{}` in that list\n  see the list with: cordon memory list{flag}",
        text::line(id, 40)
    ))
}
