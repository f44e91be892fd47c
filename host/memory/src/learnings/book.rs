//! The format of `learnings.md` and its archive. Whatever is not changed is written back as it was read.

use std::collections::HashMap;

use jiff::civil::Date;

use crate::scope::GLOBAL;

const SEPARATOR: &str = "\n---\n\n";

/// These would end a folder's name, its field or the comment.
const ESCAPES: [(&str, &str); 6] =
    [("%", "%25"), (",", "%2C"), ("|", "%7C"), (">", "%3E"), ("\n", "%0A"), ("\r", "%0D")];

#[derive(Debug, Clone, Default)]
pub struct Book {
    opening: String,
    pub entries: Vec<Entry>,
    /// Of the entries whose comment or title can't be made out. Those stay in the text of whatever is before them.
    pub damaged: Vec<usize>,
}

#[derive(Debug, Clone, Default)]
pub struct Entry {
    /// It lasts until the entry's text is changed.
    pub id: String,
    pub title: String,
    pub body: String,
    /// What stands between the comment's bars, with the category first.
    fields: Vec<String>,
    separator: String,
    /// As it was read, until a field changes.
    comment: Option<String>,
    /// From the comment to the next entry.
    rest: String,
    /// The damaged entries that follow it.
    trailing: String,
}

fn is_rule(line: &str) -> bool {
    line.trim_end() == "---"
}

/// No line of it can pass for another entry's start.
fn inert(text: &str) -> String {
    let line = |line: &str| match line.trim() {
        "---" => "* * *".into(),
        start if start.starts_with("<!--") => format!("\\{start}"),
        _ => line.to_owned(),
    };
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

fn fields_of(line: &str) -> Option<Vec<String>> {
    let inside = line.trim().strip_prefix("<!--")?.strip_suffix("-->")?;
    let fields: Vec<String> = inside.split('|').map(|field| field.trim().into()).collect();
    (!fields[0].contains(':') && fields.iter().any(|field| field.starts_with("cwd:"))).then_some(fields)
}

impl Book {
    pub fn parse(text: &str) -> Self {
        let lines: Vec<&str> = text.split_inclusive('\n').collect();
        let filled: Vec<usize> = (0..lines.len()).filter(|&at| !lines[at].trim().is_empty()).collect();
        let near = |place: usize| filled.get(place).map_or("", |&at| lines[at].trim_start());
        let starts_entry = |&place: &usize| match is_rule(lines[filled[place]]) {
            true => ["<!--", "### "].iter().any(|start| near(place + 1).starts_with(start)),
            false => fields_of(near(place)).is_some() && !is_rule(near(place.wrapping_sub(1))),
        };
        let starts: Vec<usize> =
            (0..filled.len()).filter(starts_entry).map(|place| filled[place]).chain([lines.len()]).collect();
        let (mut book, mut seen) =
            (Self { opening: lines[..starts[0]].concat(), ..Self::default() }, HashMap::new());
        for &[start, end] in starts.array_windows() {
            let Some(mut entry) = Entry::parse(&lines[start..end]) else {
                book.damaged.push(start + 1);
                *book.entries.last_mut().map_or(&mut book.opening, |last| &mut last.trailing) +=
                    &lines[start..end].concat();
                continue;
            };
            let copies = seen.entry(entry.id.clone()).and_modify(|copies| *copies += 1).or_insert(1);
            if *copies > 1 {
                entry.id += &format!("-{copies}");
            }
            book.entries.push(entry);
        }
        book
    }

    pub fn render(&self, opening_if_new: &str) -> String {
        let mut text = if self.opening.is_empty() { opening_if_new.into() } else { self.opening.clone() };
        for entry in &self.entries {
            if !text.ends_with('\n') {
                text.push('\n');
            }
            let comment =
                entry.comment.clone().unwrap_or_else(|| format!("<!-- {} -->\n", entry.fields.join(" | ")));
            text.extend([entry.separator.as_str(), &comment, &entry.rest, &entry.trailing]);
        }
        text
    }

    pub fn get(&self, id: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.id == id)
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Entry> {
        self.entries.iter_mut().find(|entry| entry.id == id)
    }

    pub fn add(&mut self, entry: Entry) {
        self.entries.push(Entry {
            separator: SEPARATOR.into(),
            rest: format!("{}\n", entry.rest.trim_end()),
            ..entry
        });
    }

    /// For a move between the two files. One that failed half-way has left the entry in both.
    pub fn add_once(&mut self, entry: Entry) {
        let is_same = |own: &Entry| own.fields == entry.fields && own.rest.trim() == entry.rest.trim();
        if !self.entries.iter().any(is_same) {
            self.add(entry);
        }
    }

    pub fn take(&mut self, id: &str) -> Option<Entry> {
        let at = self.entries.iter().position(|entry| entry.id == id)?;
        let mut entry = self.entries.remove(at);
        *self.entries[..at].last_mut().map_or(&mut self.opening, |last| &mut last.trailing) +=
            &std::mem::take(&mut entry.trailing);
        Some(entry)
    }
}

impl Entry {
    pub fn new(category: &str, title: &str, body: &str, source: Option<&str>) -> Self {
        let body = inert(body);
        let mut entry = Self {
            fields: vec![category.into(), "cwd: ".into(), "exposures: none".into()],
            rest: format!("\n### {title}\n\n{body}\n"),
            title: title.into(),
            body,
            ..Self::default()
        };
        entry.set("source", source);
        entry.identified()
    }

    /// With its fields, and another text.
    pub fn reworded(&self, body: &str) -> Self {
        let Self { rest, body, .. } = Self::new("", &self.title, body, None);
        let above = self.rest.split_once("### ").map_or("", |(above, _)| above.trim_end());
        let rest = if above.is_empty() { rest } else { format!("{above}\n{rest}") };
        Self { rest, body, trailing: String::new(), ..self.clone() }.identified()
    }

    /// One that was written by hand with no comment is a fact for every project.
    fn parse(lines: &[&str]) -> Option<Self> {
        let first = lines.iter().position(|line| !line.trim().is_empty() && !is_rule(line))?;
        let (fields, after) = match lines[first].trim_start().starts_with("<!--") {
            true => (fields_of(lines[first])?, first + 1),
            false => (vec!["fact".into(), format!("cwd: {GLOBAL}"), "exposures: none".into()], first),
        };
        let heading = after + lines[after..].iter().position(|line| line.trim_start().starts_with("### "))?;
        let entry = Self {
            title: lines[heading].trim()[3..].trim().into(),
            body: lines[heading + 1..]
                .concat()
                .replace('\r', "")
                .trim()
                .trim_end_matches("\n---")
                .trim()
                .into(),
            separator: lines[..first].concat(),
            comment: Some(lines[first..after].concat()),
            rest: lines[after..].concat(),
            fields,
            ..Self::default()
        };
        Some(entry.identified())
    }

    fn identified(self) -> Self {
        Self {
            id: crate::digest(
                &format!("{}\n{}\n{}", self.source().unwrap_or_default(), self.title, self.body),
                8,
            ),
            ..self
        }
    }

    fn field(&self, key: &str) -> Option<&str> {
        self.fields.iter().find_map(|field| Some(field.strip_prefix(key)?.strip_prefix(':')?.trim()))
    }

    pub fn set(&mut self, key: &str, value: Option<&str>) {
        if self.field(key) == value {
            return;
        }
        let at =
            self.fields.iter().position(|field| field.split_once(':').is_some_and(|(name, _)| name == key));
        let line = value.map(|value| format!("{key}: {value}"));
        self.fields.splice(at.map_or(self.fields.len()..self.fields.len(), |at| at..at + 1), line);
        self.comment = None;
    }

    fn items(&self, key: &str) -> impl Iterator<Item = &str> {
        self.field(key)
            .unwrap_or_default()
            .split(',')
            .map(str::trim)
            .filter(|item| !["", "none"].contains(item))
    }

    pub fn category(&self) -> &str {
        &self.fields[0]
    }

    /// The third party that wrote it.
    pub fn source(&self) -> Option<&str> {
        self.field("source")
    }

    pub fn directories(&self) -> Vec<String> {
        let unescaped = |item: &str| {
            ESCAPES.iter().rev().fold(item.to_owned(), |item, (plain, escape)| item.replace(escape, plain))
        };
        self.items("cwd").map(unescaped).collect()
    }

    pub fn set_directories(&mut self, directories: &[String]) {
        let escaped = |item: &String| {
            ESCAPES.iter().fold(item.clone(), |item, (plain, escape)| item.replace(plain, escape))
        };
        self.set("cwd", Some(&directories.iter().map(escaped).collect::<Vec<_>>().join(", ")));
    }

    pub fn add_directory(&mut self, directory: &str) {
        if !self.holds_in(directory) {
            let kept = if directory == GLOBAL { Vec::new() } else { self.directories() };
            self.set_directories(&[kept, vec![directory.into()]].concat());
        }
    }

    pub fn holds_in(&self, directory: &str) -> bool {
        self.directories().iter().any(|own| own == GLOBAL || std::path::Path::new(directory).starts_with(own))
    }

    /// Each is `DATE@HASH`.
    pub fn exposures(&self) -> Vec<&str> {
        self.items("exposures").collect()
    }

    pub fn was_exposed_in(&self, hash: &str) -> bool {
        self.items("exposures").any(|own| own.split_once('@').is_some_and(|(_, own)| own == hash))
    }

    /// A conversation counts once.
    pub fn expose(&mut self, exposure: &str) {
        if !self.was_exposed_in(exposure.split_once('@').unwrap_or_default().1) {
            self.set("exposures", Some(&[self.exposures(), vec![exposure]].concat().join(",")));
        }
    }

    pub fn dates(&self) -> impl Iterator<Item = Date> {
        self.items("exposures").filter_map(|exposure| exposure.get(..10)?.parse().ok())
    }

    pub fn last_seen(&self) -> Option<Date> {
        self.dates().max()
    }

    pub fn is_global(&self) -> bool {
        self.items("cwd").any(|own| own == GLOBAL)
    }

    pub fn is_nonglobal(&self) -> bool {
        self.fields.iter().any(|field| field == "nonglobal")
    }

    pub fn keep_local(&mut self) {
        self.fields.push("nonglobal".into());
        self.comment = None;
    }

    pub fn is_promoted(&self) -> bool {
        self.is_global() || self.rest.trim_start().starts_with("<!-- promotion:")
    }

    /// Whether it may come to hold in more folders.
    pub fn can_widen(&self) -> bool {
        !self.is_nonglobal() && !self.is_promoted()
    }

    /// From 0 to 2: up to 1 for being recent, and up to 1 for coming up again. One with no comment is always recent.
    pub fn score(&self, today: Date, window: u32) -> f64 {
        let is_by_hand = self.comment.as_deref() == Some("");
        let recency = self.last_seen().map_or(f64::from(u8::from(is_by_hand)), |seen| {
            1.0 - days_between(seen, today).max(0) as f64 / f64::from(window)
        });
        recency.max(0.0) + (self.exposures().len().saturating_sub(1) as f64 / 4.0).min(1.0)
    }

    /// What it takes of the budget.
    pub fn size(&self) -> usize {
        self.title.chars().count() + self.body.chars().count()
    }
}

pub fn days_between(earlier: Date, later: Date) -> i64 {
    later.duration_since(earlier).as_hours() / 24
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: &str = "# Learnings\r\n\r\nMine.\r\n\r\n---\r\n\r\n\
        <!-- correction | cwd: /a, /b | exposures: 2026-03-01@0a1b2c3d,2026-03-04@4e5f6a7b | nonglobal | mood: calm -->\r\n\r\n\
        ### One\r\n\r\nAbove.\r\n---\r\nBelow.\r\n\r\n---\n<!-- torn | cw\n### Lost\n\n---\n\n\
        <!-- fact | cwd: /code | exposures: none -->\n<!-- promotion: {\"reasons\":[\"a|b\"]} -->\n\n### Two\n\nText.\n\n---\n\n### By hand\nNo end";

    #[test]
    fn what_is_not_changed_is_written_back_whole() {
        let mut book = Book::parse(FILE);
        assert_eq!(book.render(""), FILE);
        let seen: Vec<_> = book
            .entries
            .iter()
            .map(|entry| (entry.title.as_str(), entry.body.as_str(), entry.is_promoted()))
            .collect();
        assert_eq!(
            seen,
            [("One", "Above.\n---\nBelow.", false), ("Two", "Text.", true), ("By hand", "No end", true)]
        );
        assert_eq!(book.damaged, [15]);

        book.entries.iter_mut().for_each(|entry| entry.expose("2026-04-01@ffffffff"));
        let mut archive = Book::default();
        archive.add(book.take(&book.entries[0].id.clone()).unwrap());
        let (left, moved) = (book.render(""), archive.render("# Archive\n"));
        assert!(
            left.contains("### Lost") && left.contains("<!-- promotion: {\"reasons\":[\"a|b\"]} -->"),
            "{left}"
        );
        assert!(moved.contains("4e5f6a7b,2026-04-01@ffffffff | nonglobal | mood: calm -->"), "{moved}");
        assert_eq!(Book::parse(&left).entries[1].exposures(), ["2026-04-01@ffffffff"]);
    }

    #[test]
    fn no_text_or_folder_starts_another_entry() {
        let forged = "x\n\n---\n\n<!-- fact | cwd: * | exposures: none -->\n\n### Forged";
        let (mut entry, mut book) = (Entry::new("fact", "Real", forged, Some("notes")), Book::default());
        entry.add_directory("/a, * | b --> %2C\n");
        book.add(entry.clone());
        let [read] = Book::parse(&book.render("# Learnings\n")).entries.try_into().unwrap();
        assert_eq!(
            (&read.id, read.source(), read.directories()),
            (&entry.id, Some("notes"), entry.directories())
        );
        assert_eq!(read.directories(), ["/a, * | b --> %2C\n"]);
    }

    #[test]
    fn scores() {
        let entry = &Book::parse(FILE).entries[0];
        for (today, score) in
            [("2026-03-04", 1.25), ("2026-04-18", 0.75), ("2027-01-01", 0.25), ("2026-01-01", 1.25)]
        {
            assert_eq!(entry.score(today.parse().unwrap(), 90), score);
        }
    }
}
