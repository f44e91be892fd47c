//! Memory as a list of notes that the user looks through, reads and deletes.

use std::path::{Path, PathBuf};

use anyhow::Context;
use cordon_policy::Caller;
use cordon_protocol::Error;
use cordon_protocol::memory::{Note, Search};
use cordon_protocol::project::{Browse, Remembered};

use crate::Memory;
use crate::index::kind_of;
use crate::learnings::{ACTIVE, ARCHIVE};
use crate::page::Page;

const LISTED: u32 = 100;

impl Memory {
    pub fn browse(
        &self,
        caller: &Caller,
        Browse { query, kind, all_projects }: Browse,
    ) -> Result<Vec<Remembered>, Error> {
        let search = Search { query, kind, all_projects, limit: Some(LISTED), ..Search::default() };
        let identify = |note: Note| {
            let file = Path::new(&note.file).strip_prefix(&self.folder).unwrap_or(Path::new(""));
            Remembered { id: note.learning.clone().unwrap_or(file.to_string_lossy().into()), note }
        };
        Ok(self.find(caller, &search)?.into_iter().map(identify).collect())
    }

    pub fn read_note(&self, id: &str) -> Result<String, Error> {
        if let Some(file) = self.page_named(id) {
            return Ok(Page::parse(&crate::salvage(&file).0).body());
        }
        let mut entries = [ACTIVE, ARCHIVE].into_iter().flat_map(|book| self.salvage_book(book).entries);
        entries.find(|entry| entry.id == id).map(|entry| entry.body).ok_or_else(gone)
    }

    /// A learning goes to the archive, and one that is there goes for good.
    pub fn delete_note(&self, id: &str) -> Result<(), Error> {
        if let Some(file) = self.page_named(id) {
            let _writing = self.writing.lock();
            std::fs::remove_file(&file).with_context(|| format!("can't delete {}", file.display()))?;
            self.changes.add(&file);
            return Ok(());
        } else if self.read_book(ACTIVE)?.take(id).is_some() {
            return self.forget(id);
        }
        let _writing = self.writing.lock();
        let mut archive = self.read_book(ARCHIVE)?;
        archive.take(id).ok_or_else(gone)?;
        Ok(self.write(&self.folder.join(ARCHIVE), &archive.render(""))?)
    }

    fn page_named(&self, id: &str) -> Option<PathBuf> {
        let is_page = matches!(kind_of(id), Some("session" | "knowledge")) && !id.contains("/../");
        Some(self.folder.join(id)).filter(|file| is_page && file.is_file())
    }
}

fn gone() -> Error {
    Error::not_found("that note is no longer in memory\n  search again")
}
