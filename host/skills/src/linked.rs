//! Brings the files that a skill's documents point to elsewhere in its source, and names those that it can't bring.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use cordon_policy::text;
use regex::Regex;

use crate::contents::{Contents, Node};
use crate::discover::{follow, is_within, join, parent_of};
use crate::large_files;
use crate::mentions::{self, Form, Mention};
use crate::render::{Kind, kind_of};
use crate::skill_file::SKILL_FILE;
use crate::tree::{self, File, Tree, name_of};

/// The folder in a skill that has the files from outside it, at their paths in the source.
const LINKED: &str = "_linked";

/// A skill points to a few documents. More than this is a repository's whole manual.
const MAX_FILES: usize = 200;
const MAX_SIZE: u64 = 8 << 20;

/// Of each kind of note, for one skill.
const MAX_NAMED: usize = 8;

static PLUGIN_ROOT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\$\{?CLAUDE_PLUGIN_ROOT\}?/[0-9A-Za-z_./-]*[0-9A-Za-z]").expect("it is valid")
});

struct Linker<'a> {
    contents: &'a dyn Contents,
    /// The skill's folder in the source.
    folder: &'a str,
    tree: &'a mut Tree,
    /// Documents whose mentions are still to be followed: their paths in the skill, and in the source.
    waiting: Vec<(String, String)>,
    /// The paths in the source of what was brought.
    brought: Vec<String>,
    room: u64,
    /// By the reason, what was not brought.
    missing: BTreeMap<String, BTreeSet<String>>,
}

/// Adds them to the files of the skill in `folder`, and has its documents point to them there. Gives notes on both.
pub fn bring(contents: &dyn Contents, folder: &str, tree: &mut Tree) -> Vec<String> {
    let documents = tree.iter().filter(|(path, file)| kind_of(path, file) == Kind::Markdown);
    let waiting = documents.filter_map(|(path, _)| Some((path.clone(), join(folder, path)?))).collect();
    let size: u64 = tree.values().map(|file| file.content.len() as u64).sum();
    let room = MAX_SIZE.min(tree::MAX_SIZE.saturating_sub(size));
    let mut linker =
        Linker { contents, folder, tree, waiting, brought: Vec::new(), room, missing: BTreeMap::new() };
    while let Some((place, origin)) = linker.waiting.pop() {
        linker.follow_mentions(&place, &origin);
    }
    linker.notes()
}

impl Linker<'_> {
    fn follow_mentions(&mut self, place: &str, origin: &str) {
        let Some(text) = self.tree[place].text() else { return };
        let is_own = is_within(origin, self.folder);
        for path in PLUGIN_ROOT.find_iter(&text) {
            self.name(
                path.as_str(),
                "only a plugin has that folder; install it with `cordon plugin install`",
            );
        }
        let mentions = mentions::in_document(&text, !is_own);
        let edits: Vec<(Range<usize>, String)> = mentions
            .into_iter()
            .filter_map(|mention| Some((mention.range.clone(), self.follow_one(&mention, place, origin)?)))
            .collect();
        if !edits.is_empty() {
            let mut edited = String::new();
            let mut from = 0;
            for (range, path) in edits {
                edited.extend([&text[from..range.start], path.as_str()]);
                from = range.end;
            }
            edited += &text[from..];
            self.tree.entry(place.into()).and_modify(|file| file.content = edited.into());
        }
    }

    /// Gives the path that is to take the mention's place, if it needs another.
    fn follow_one(&mut self, mention: &Mention, place: &str, origin: &str) -> Option<String> {
        let (from_place, from_origin) = match mention.form {
            Form::Shared => return self.bring_shared(&mention.path).and(None),
            Form::FromSkill => ("", self.folder),
            Form::Link | Form::Plain => (parent_of(place), parent_of(origin)),
        };
        let Some(target) = join(from_origin, &mention.path) else {
            // Code samples are full of such paths, which are in the user's project.
            if mention.form != Form::Plain {
                self.name(
                    &mention.path,
                    "that is outside the source; install from a folder or repository that has both",
                );
            }
            return None;
        };
        let new_place = if is_within(&target, self.folder) {
            target[self.folder.len()..].trim_start_matches('/').to_owned()
        } else {
            // A document that was brought is followed only within its own folder, or a README would bring everything.
            let is_near = !from_origin.is_empty() && is_within(&target, from_origin);
            (is_within(origin, self.folder) || is_near).then_some(())?;
            self.bring_outside(&target)?
        };
        let slash = if mention.path.ends_with('/') { "/" } else { "" };
        let has_moved = join(from_place, &mention.path).as_ref() != Some(&new_place);
        has_moved.then(|| relative(from_place, &new_place).replace(' ', "%20") + slash)
    }

    /// A collection may keep one `references` folder for all its skills, which name it as if it were their own.
    fn bring_shared(&mut self, path: &str) -> Option<()> {
        (!self.tree.contains_key(path) && tree::check_path(path).is_ok()).then_some(())?;
        let above = self.folder.rmatch_indices('/').map(|(at, _)| &self.folder[..at]).chain([""]);
        let target =
            above.filter_map(|above| join(above, path)).find(|target| self.file_at(target).is_some())?;
        self.add(&[(path.into(), target.clone())])
            .inspect_err(|why| self.name(&target, &why.to_string()))
            .ok()
    }

    /// Brings a file or a folder, and gives its place in the skill.
    fn bring_outside(&mut self, target: &str) -> Option<String> {
        (!is_within(self.folder, target)).then_some(())?;
        let is_file = self.file_at(target).is_some();
        let files = if is_file { vec![target.to_owned()] } else { self.files_in(target) };
        if files.is_empty() {
            if let Some(Node::Other(what)) = self.contents.nodes().get(target) {
                self.name(target, &format!("that is {what}"));
            }
            return None;
        }
        let mut bring = || {
            if files.iter().any(|file| name_of(file).eq_ignore_ascii_case(SKILL_FILE)) {
                bail!("another skill has to be installed by itself");
            }
            ensure!(!self.is_hidden(target), "a hidden file may be private");
            let visible = files.iter().filter(|file| !self.is_hidden(file));
            self.add(&visible.map(|file| (place_of(file), file.clone())).collect::<Vec<_>>())
        };
        bring().inspect_err(|why| self.name(target, &why.to_string())).ok()?;
        let place = place_of(target);
        if self.tree.get(&place).is_some_and(|file| matches!(kind_of(&place, file), Kind::Script(_))) {
            // A script may import those beside it.
            self.bring_neighbours(parent_of(target));
        }
        Some(place)
    }

    fn bring_neighbours(&mut self, folder: &str) {
        let files = if is_within(self.folder, folder) { Vec::new() } else { self.files_in(folder) };
        let is_wanted =
            |file: &&String| !self.is_hidden(file) && !name_of(file).eq_ignore_ascii_case(SKILL_FILE);
        let files: Vec<_> =
            files.iter().filter(is_wanted).map(|file| (place_of(file), file.clone())).collect();
        if let Err(why) = self.add(&files) {
            self.name(&format!("the rest of {folder}"), &why.to_string());
        }
    }

    /// Adds all or none. Each comes with its place in the skill, and its path in the source.
    fn add(&mut self, files: &[(String, String)]) -> Result<()> {
        let new = files.iter().filter(|(place, _)| !self.tree.contains_key(place));
        let new: Vec<_> =
            new.filter_map(|(place, origin)| Some((place, origin, self.file_at(origin)?))).collect();
        let size: u64 = new.iter().map(|(.., file)| file.size).sum();
        let count = new.len();
        let fits = self.brought.len() + count <= MAX_FILES && self.tree.len() + count <= tree::MAX_FILES;
        ensure!(
            fits && size <= self.room,
            "a skill gets at most {MAX_FILES} files and {}MiB from outside",
            MAX_SIZE >> 20
        );
        for (place, ..) in &new {
            tree::check_path(place)?;
            let clashes = |own: &String| is_within(place, own) || is_within(own, place);
            ensure!(!self.tree.keys().any(clashes), "a file of the skill's own is in the way");
        }
        let read =
            self.contents.read(&new.iter().map(|(.., file)| file.path.as_str()).collect::<Vec<_>>())?;
        self.room -= size;
        for ((place, origin, source), mut content) in new.into_iter().zip(read) {
            match large_files::resolve(self.contents, &source.path, &mut content, self.room) {
                Ok(added) => self.room -= added,
                Err(why) => self.name(origin, &format!("it {why}")),
            }
            let file = File { content, executable: source.executable };
            if kind_of(place, &file) == Kind::Markdown {
                self.waiting.push((place.clone(), origin.clone()));
            }
            self.brought.push(origin.clone());
            self.tree.insert(place.clone(), file);
        }
        Ok(())
    }

    fn file_at(&self, path: &str) -> Option<SourceFile> {
        let path = follow(self.contents, path).ok()?;
        match *self.contents.nodes().get(&path)? {
            Node::File { size, executable } => Some(SourceFile { path, size, executable }),
            _ => None,
        }
    }

    /// One more than can be brought is enough to refuse them.
    fn files_in(&self, folder: &str) -> Vec<String> {
        let start = format!("{folder}/");
        let from_start = self.contents.nodes().range(start.clone()..).map(|(path, _)| path);
        let inside = from_start.take_while(|path| path.starts_with(&start));
        inside.filter(|path| self.file_at(path).is_some()).take(MAX_FILES + 1).cloned().collect()
    }

    /// The hidden folders that the skill itself is in, such as `.claude`, don't count.
    fn is_hidden(&self, path: &str) -> bool {
        path.split('/').skip(shared_parts(self.folder, path)).any(|part| part.starts_with('.'))
    }

    fn name(&mut self, path: &str, why: &str) {
        self.missing.entry(why.into()).or_default().insert(path.into());
    }

    fn notes(mut self) -> Vec<String> {
        self.brought.sort();
        let brought = (!self.brought.is_empty()).then(|| {
            format!(
                "it points to files outside its folder, which were added to it: {}",
                some_of(&self.brought)
            )
        });
        let missing = self.missing.into_iter().map(|(why, paths)| {
            format!("it points to {}, which it doesn't get: {why}", some_of(&Vec::from_iter(paths)))
        });
        brought.into_iter().chain(missing).collect()
    }
}

struct SourceFile {
    /// It has no links in it.
    path: String,
    size: u64,
    executable: bool,
}

/// No part of the result is hidden, since assistants get no hidden files.
fn place_of(path: &str) -> String {
    format!("{LINKED}/{path}").replace("/.", "/_")
}

fn shared_parts(one: &str, other: &str) -> usize {
    one.split('/').zip(other.split('/')).take_while(|(a, b)| a == b && !a.is_empty()).count()
}

/// The path that leads from a folder to `path`.
fn relative(folder: &str, path: &str) -> String {
    let shared = shared_parts(folder, path);
    let up = folder.split('/').filter(|part| !part.is_empty()).skip(shared).map(|_| "..");
    let parts: Vec<_> = up.chain(path.split('/').skip(shared).filter(|part| !part.is_empty())).collect();
    if parts.is_empty() { ".".into() } else { parts.join("/") }
}

fn some_of(paths: &[String]) -> String {
    let named = text::list(paths.iter().take(MAX_NAMED).map(|path| text::line(path, 100)));
    match paths.len().saturating_sub(MAX_NAMED) {
        0 => named,
        more => format!("{named} and {more} more"),
    }
}
