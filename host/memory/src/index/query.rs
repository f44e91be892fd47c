//! What the index is asked.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use cordon_policy::text;
use cordon_protocol::memory::Note;
use rusqlite::params;
use serde_json::json;

use super::Open;
use super::terms::{self, Attempt, BREAK};
use crate::scope::{Location, Scope};

const MAX_SNIPPET: usize = 300;

/// Each step takes one look in the index, however many documents a place has.
const PLACES: &str = "WITH RECURSIVE next (place) AS (SELECT min(place) FROM places
    UNION ALL SELECT (SELECT min(place) FROM places WHERE place > next.place) FROM next WHERE place IS NOT NULL)
    SELECT place FROM next WHERE place IS NOT NULL";

const FILTERED: &str = "d.kind IN (SELECT value FROM json_each(?2)) AND (?3 IS NULL OR d.category = ?3)
    AND (?4 IS NULL OR EXISTS (SELECT 1 FROM places WHERE document = d.id AND +place IN (SELECT value FROM json_each(?4))))";

pub struct Filter<'a> {
    /// None for every project.
    pub scope: Option<Scope>,
    pub kinds: &'a [&'a str],
    pub category: Option<&'a str>,
    pub directory: Option<&'a str>,
    pub limit: u32,
}

impl Open {
    pub fn search(
        &mut self,
        query: &str,
        Filter { scope, kinds, category, directory, limit }: &Filter,
    ) -> Result<Vec<Note>> {
        let is_wanted = |location: &Location| {
            scope.as_ref().is_none_or(|scope| scope.covers(location))
                && directory.is_none_or(|part| {
                    location.text().contains(part.trim_end_matches('/'))
                        || location.text() == crate::scope::GLOBAL
                })
        };
        let places = if scope.is_some() || directory.is_some() {
            Some(json!(self.places(is_wanted)?).to_string())
        } else {
            None
        };
        let everything = query.trim().is_empty().then(|| vec![Attempt::Substring(String::new())]);
        for attempt in everything.unwrap_or_else(|| terms::attempts(query)) {
            // Scores are negative. A title counts most, and what is archived counts half.
            let (wanted, test, rank, snippet) = match &attempt {
                Attempt::Words(words) => (
                    words,
                    "words MATCH ?1",
                    "bm25(words, 4, 1, 2) * iif(d.kind = 'archived', 0.5, 1),",
                    "snippet(words, 1, '', '', '…', 36)",
                ),
                Attempt::Substring(part) => (
                    part,
                    "instr(lower(title || ' ' || body), lower(?1))",
                    "",
                    "substr(body, max(1, instr(lower(body), lower(?1)) - 80), 240)",
                ),
            };
            // Either way, the table that rules out most for the least work comes first.
            let tables =
                if rank.is_empty() { "documents d CROSS JOIN words" } else { "words CROSS JOIN documents d" };
            let mut find = self.connection.prepare_cached(&format!(
                "SELECT d.id FROM {tables} ON d.id = words.rowid WHERE {FILTERED} AND {test} ORDER BY {rank} d.time DESC LIMIT ?5"
            ))?;
            let found = find
                .query_map(params![wanted, json!(kinds).to_string(), category, places, limit], |row| {
                    row.get(0)
                })?;
            let found: Vec<i64> = found.collect::<Result<_, _>>()?;
            let mut cut = self
                .connection
                .prepare_cached(&format!("SELECT {snippet} FROM words WHERE rowid = ?2 AND {test}"))?;
            let describe = |id: &i64| {
                let snippet: String = cut.query_row(params![wanted, id], |row| row.get(0))?;
                let words: Vec<_> =
                    snippet.split_whitespace().filter(|word| !word.bytes().all(|c| c == b'#')).collect();
                Ok(Note { text: text::line(&words.join(" "), MAX_SNIPPET), ..self.note(*id)? })
            };
            if !found.is_empty() {
                return found.iter().map(describe).collect();
            }
        }
        Ok(Vec::new())
    }

    /// With their whole text.
    pub fn newest(&mut self, kind: &str, scope: &Scope, count: usize) -> Result<Vec<Note>> {
        let ids = self.ids(kind, scope, count)?;
        let mut body = self.connection.prepare_cached("SELECT body FROM words WHERE rowid = ?")?;
        let whole = |id| {
            let mut note = self.note(id)?;
            if note.text.is_empty() {
                note.text = body.query_row([id], |row| row.get::<_, String>(0))?.replace(BREAK, "");
            }
            Ok(note)
        };
        ids.into_iter().map(whole).collect()
    }

    /// Oldest first.
    pub fn files(&mut self, kind: &str, scope: &Scope) -> Result<Vec<PathBuf>> {
        self.ids(kind, scope, i32::MAX as usize)?
            .into_iter()
            .rev()
            .map(|id| Ok(self.note(id)?.file.into()))
            .collect()
    }

    pub fn counts(&self) -> Result<HashMap<String, usize>> {
        let mut query =
            self.connection.prepare_cached("SELECT kind, count(*) FROM documents GROUP BY kind")?;
        Ok(query
            .query_map([], |row| Ok((row.get(0)?, row.get::<_, u32>(1)? as usize)))?
            .collect::<Result<_, _>>()?)
    }

    pub fn faults(&self) -> Result<Vec<String>> {
        let mut query =
            self.connection.prepare_cached("SELECT fault FROM files WHERE fault IS NOT NULL LIMIT 20")?;
        Ok(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?)
    }

    /// Newest first.
    fn ids(&mut self, kind: &str, scope: &Scope, count: usize) -> Result<Vec<i64>> {
        let (places, mut found) =
            (self.places(|location| scope.covers(location))?, Vec::<(String, i64)>::new());
        let mut query = self.connection.prepare_cached(
            "SELECT time, document FROM places WHERE place = ? AND kind = ? ORDER BY time DESC LIMIT ?",
        )?;
        for place in places {
            for row in query.query_map(params![place, kind, count as i64], |row| row.try_into())? {
                found.push(row?);
            }
        }
        found.sort_by(|a, b| b.cmp(a));
        Ok(found.into_iter().take(count).map(|(_, id)| id).collect())
    }

    fn places(&mut self, is_wanted: impl Fn(&Location) -> bool) -> Result<Vec<String>> {
        if self.places.is_none() {
            let mut query = self.connection.prepare_cached(PLACES)?;
            self.places = Some(query.query_map([], |row| row.get(0))?.collect::<Result<_, _>>()?);
        }
        Ok(self.places.iter().flatten().filter(|key| is_wanted(&Location::from_key(key))).cloned().collect())
    }

    /// The home may have been moved since it was indexed.
    fn note(&self, id: i64) -> Result<Note> {
        let mut query = self
            .connection
            .prepare_cached("SELECT note, file FROM notes JOIN documents USING (id) WHERE id = ?")?;
        let (note, file): (String, String) = query.query_row([id], |row| row.try_into())?;
        Ok(Note { file: self.folder.join(file).to_string_lossy().into(), ..serde_json::from_str(&note)? })
    }
}
