//! Which files are indexed, and what is found in each.

use std::path::Path;

use cordon_home::files::{self, Stamp};
use cordon_policy::text;
use cordon_protocol::memory::Note;

use crate::learnings::{ACTIVE, ARCHIVE, Book, Entry};
use crate::page::Page;
use crate::scope::Location;
use crate::{knowledge, rollups};

pub struct Document {
    /// Its text is empty where that is the body.
    pub note: Note,
    pub body: String,
    pub tags: String,
    pub time: String,
    pub places: Vec<String>,
}

pub fn kind_of(path: &str) -> Option<&'static str> {
    Some(match path.split('/').collect::<Vec<_>>()[..] {
        [ACTIVE] => "learning",
        [ARCHIVE] => "archived",
        ["sessions", name] if name.ends_with(".md") && !name.starts_with('.') => "session",
        ["knowledge", _, name] if knowledge::is_topic(name) => "knowledge",
        ["rollups", _, name] if rollups::PERIODS.contains(&name.strip_suffix(".md")?) => "rollup",
        _ => return None,
    })
}

/// Each path in the folder, and whether it is a link.
pub fn list(folder: &Path) -> Vec<(String, bool)> {
    let within = |below: &str| {
        let named = files::entries(&folder.join(below)).filter_map(|entry| {
            Some((format!("{below}{}", entry.file_name().to_str()?), entry.file_type().ok()?.is_symlink()))
        });
        named.collect::<Vec<_>>()
    };
    let projects = [within("knowledge/"), within("rollups/")]
        .concat()
        .into_iter()
        .flat_map(|(path, _)| within(&format!("{path}/")));
    projects
        .chain(within(""))
        .chain(within("sessions/"))
        .filter(|(path, _)| kind_of(path).is_some())
        .collect()
}

/// A topic's page changes with the file that says whose it is.
pub fn stamp(folder: &Path, path: &str) -> String {
    let file = folder.join(path);
    let project = path.starts_with("knowledge/").then(|| Stamp::of(&file.with_file_name(knowledge::PROJECT)));
    format!("{:?}{project:?}", Stamp::of(&file))
}

pub fn learning_note(entry: &Entry, kind: &str, file: &Path) -> Note {
    Note {
        kind: kind.into(),
        title: text::line(&entry.title, 300),
        text: text::visible(&entry.body),
        date: entry.last_seen().map(|date| date.to_string()).unwrap_or_default(),
        category: Some(entry.category().into()),
        directories: entry.directories(),
        file: file.to_string_lossy().into(),
        source: entry.source().map(Into::into),
        learning: Some(entry.id.clone()),
    }
}

/// Also gives what is wrong with the file.
pub fn read(folder: &Path, path: &str) -> (Vec<Document>, Option<String>) {
    let (file, kind) = (folder.join(path), kind_of(path).unwrap_or_default());
    let (content, fault) = crate::salvage(&file);
    if [ACTIVE, ARCHIVE].contains(&path) {
        let book = Book::parse(&content);
        let document = |entry| {
            let mut note = learning_note(entry, kind, &file);
            let places = note.directories.iter().map(|folder| Location::Inherited(folder).key()).collect();
            Document {
                body: std::mem::take(&mut note.text),
                tags: String::new(),
                time: note.date.clone(),
                places,
                note,
            }
        };
        let damaged = book.damaged.first().map(|line| {
            format!("{}, line {line}: a learning needs a comment with `cwd:`, and a `###` title; it is kept, and not used", file.display())
        });
        return (book.entries.iter().map(document).collect(), fault.or(damaged));
    }
    let (page, parent) = (Page::parse(&content), file.parent().unwrap_or(folder));
    let (stem, slug) = (
        file.file_stem().unwrap_or_default().to_string_lossy(),
        parent.file_name().unwrap_or_default().to_string_lossy(),
    );
    let directory = if kind == "knowledge" { knowledge::owner(parent) } else { page.text("cwd") };
    let place = directory.as_deref().map_or(Location::Slug(&slug), Location::Folder).key();
    let named = stem.get(..10).filter(|start| start.parse::<jiff::civil::Date>().is_ok()).map(Into::into);
    let date: String =
        page.text("updated").or(page.text("date")).or(named).unwrap_or_default().chars().take(10).collect();
    let modified = || {
        jiff::Timestamp::try_from(file.metadata().ok()?.modified().ok()?)
            .ok()
            .map(|time| format!("{time:.3}"))
    };
    let time = match rollups::PERIODS.iter().rev().position(|period| kind == "rollup" && *period == stem) {
        Some(shortness) => shortness.to_string(),
        None => format!("{date} {}", page.text("ended").or_else(modified).unwrap_or_default()),
    };
    let title = page.title().filter(|_| kind != "rollup").unwrap_or(stem.into());
    let body = text::visible(&page.body()).replace('\r', "");
    let body = body.trim().strip_prefix(&format!("# {title}\n")).unwrap_or(&body).trim().to_owned();
    let summary = page.text("summary").map(|summary| text::line(&summary, 300));
    let note = Note {
        kind: kind.into(),
        title: text::line(&title, 300),
        text: if kind == "knowledge" {
            summary.clone().unwrap_or_else(|| text::line(&body, 200))
        } else {
            String::new()
        },
        date,
        category: None,
        directories: Vec::from_iter(directory),
        file: file.to_string_lossy().into(),
        source: page.text("source").map(|source| text::line(&source, 64)),
        learning: None,
    };
    let tags = [page.list("tags"), Vec::from_iter(summary)].concat().join(", ");
    let document = Document { note, body, tags, time, places: vec![place] };
    (if page.is_empty() { Vec::new() } else { vec![document] }, fault)
}
