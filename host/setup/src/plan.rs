//! The files that an operation would change, and changing them.

use std::collections::BTreeSet;
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use cordon_config::Document;
use cordon_home::{Home, files};

use crate::ledger::{self, Ledger};
use crate::links::Link;
use crate::own_content::OwnContent;
use crate::raw_skills::Move;

/// The end of the note about a thing of Cordon's that has given way.
pub const LEFT_OUT: &str = "is your own, so Cordon's of that name was left out";

pub struct Plan {
    pub changes: Vec<Change>,
    pub links: Vec<Link>,
    pub moves: Vec<Move>,
    /// What was left out or set aside, and why.
    pub notes: Vec<String>,
    /// What keeps an assistant from using its settings.
    pub alarms: Vec<String>,
    pub failures: Vec<String>,
    pub(crate) home: Home,
    /// The ledger as it will be once the plan is applied.
    pub(crate) ledger: Ledger,
    /// The user's own folders to create, which stay when Cordon goes.
    pub(crate) folders: Vec<PathBuf>,
    /// Generated files that are spoken for. Two assistants' folders may be one, by a link.
    pub(crate) claimed: BTreeSet<PathBuf>,
    pub(crate) own: OwnContent,
    /// The files that get back an entry which may have a token in it.
    pub(crate) holding_keys: BTreeSet<PathBuf>,
    /// Private files to write, with entries that can't go back to where they were.
    pub(crate) set_aside: Vec<(PathBuf, String)>,
}

pub struct Change {
    pub path: PathBuf,
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
    /// Whether the file is the user's, with Cordon's entries in it.
    pub is_shared: bool,
    /// Where its present content is kept, if that is someone's work.
    pub(crate) copy: Option<PathBuf>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Create,
    Edit,
    Remove,
}

impl Change {
    pub fn action(&self) -> Action {
        match (&self.before, &self.after) {
            (None, _) => Action::Create,
            (_, None) => Action::Remove,
            _ => Action::Edit,
        }
    }

    /// The diff, without the lines around a change, which may hold secrets.
    fn diff(&self) -> String {
        let [before, after] = [&self.before, &self.after].map(|text| text.as_deref().unwrap_or_default());
        let mut unified =
            similar::TextDiff::from_lines(before, after).unified_diff().context_radius(0).to_string();
        unified.retain(|c| c != '\r');
        unified
    }

    /// Fails if the assistant, or the user, has written the file since it was read.
    fn check(&self) -> Result<()> {
        let now = fs::read(&self.path).ok().map(|bytes| files::decode_text(&bytes).ok());
        let planned = self.before.as_ref().map(|text| files::decode_text(text.as_bytes()).ok());
        if self.is_shared && now != planned {
            bail!("{} was changed meanwhile by another program\n  run this again", self.path.display());
        }
        let target = files::resolve(&self.path);
        let folder = target.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&target);
        if !folder.is_dir() || rustix::fs::access(folder, rustix::fs::Access::WRITE_OK).is_err() {
            let path = self.path.display();
            bail!("can't write {path}: {} is not a folder that you can write", folder.display());
        }
        Ok(())
    }
}

impl Plan {
    pub(crate) fn new(home: &Home, ledger: &Ledger) -> Self {
        Self {
            changes: Vec::new(),
            links: Vec::new(),
            notes: Vec::new(),
            alarms: Vec::new(),
            failures: Vec::new(),
            home: home.clone(),
            ledger: ledger.clone(),
            folders: Vec::new(),
            claimed: BTreeSet::new(),
            moves: Vec::new(),
            own: OwnContent::default(),
            holding_keys: BTreeSet::new(),
            set_aside: Vec::new(),
        }
    }

    /// What a change does to a file of the user's, unless that would show a token.
    pub fn diff(&self, change: &Change) -> String {
        if change.is_shared && !self.holding_keys.contains(&change.path) {
            change.diff()
        } else {
            String::new()
        }
    }

    pub(crate) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub(crate) fn note_left_out(&mut self, own: &Path) {
        let own = self.home.abbreviate(own);
        self.note(format!("{own} {LEFT_OUT}"));
    }

    /// Whether a shipped thing at this place would hide one of the user's, and so is left out.
    pub(crate) fn gives_way(&mut self, place: &Path) -> bool {
        let Some(own) = self.own.hidden_by(place).cloned() else { return false };
        self.note_left_out(&own.path);
        // A later plan is made in another folder, and must still know of this project.
        self.ledger.projects.extend(own.project);
        true
    }

    /// Where a file will be, with every link followed but one that this plan removes.
    pub(crate) fn place_of(&self, path: &Path) -> PathBuf {
        let within = |path: &Path| {
            files::resolve(path.parent().unwrap_or(path)).join(path.file_name().unwrap_or_default())
        };
        let folder = within(path.parent().unwrap_or(path));
        if self.unlinks(&folder) { folder.join(path.file_name().unwrap_or_default()) } else { within(path) }
    }

    pub(crate) fn unlinks(&self, path: &Path) -> bool {
        self.links.iter().any(|link| link.path == path && link.target.is_none())
    }

    /// Whether this folder is moved away, or is one of Cordon's that loses its only file.
    pub(crate) fn vacates(&self, folder: &Path) -> bool {
        let is_removed =
            |path: PathBuf| self.changes.iter().any(|change| change.path == path && change.after.is_none());
        self.moves.iter().any(|moved| moved.from == folder)
            || self.ledger.folders.contains(folder)
                && files::entries(folder).all(|entry| is_removed(entry.path()))
    }

    pub(crate) fn change(&mut self, change: Change) {
        let target = files::resolve(&change.path);
        let is_planned = || {
            self.changes.iter().any(|planned| planned.is_shared && files::resolve(&planned.path) == target)
        };
        if change.before != change.after && !(change.is_shared && is_planned()) {
            self.changes.push(change);
        }
    }

    /// Plans a change to a file that is the user's, with Cordon's entries in it.
    pub(crate) fn change_shared(&mut self, document: &Document, after: Option<String>) {
        let before = document.text.clone();
        self.change(Change { path: document.path.clone(), before, after, is_shared: true, copy: None });
    }

    /// A place for a generated file's hand-made content, which is about to go.
    pub(crate) fn set_aside(&mut self, path: &Path, content: &str) -> PathBuf {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let copy = self.home.state.join("replaced").join(format!("{}-{name}", &ledger::digest(content)[..8]));
        self.notes.push(format!(
            "{} is Cordon's and was changed by hand; that version is kept as {}",
            self.home.abbreviate(path),
            self.home.abbreviate(&copy)
        ));
        copy
    }

    /// Fails if the plan can't be applied.
    pub fn check(&self) -> Result<()> {
        self.changes.iter().try_for_each(Change::check)
    }

    /// In this order, whatever is on disk after a crash or a failed write is either in the ledger or gone.
    pub(crate) fn apply(&self, earlier: &Ledger) -> Result<Ledger> {
        self.check()?;
        let mut ledger = self.ledger.clone();
        let parent = |path: &Path| files::resolve(path).parent().map(Path::to_owned).unwrap_or_default();
        let (writes, removals): (Vec<_>, Vec<_>) =
            self.changes.iter().partition(|change| change.after.is_some());
        for Change { path, copy, .. } in &self.changes {
            if let Some(copy) = copy {
                files::create_private_folder(&parent(copy))?;
                fs::copy(path, copy).with_context(|| format!("can't copy {}", path.display()))?;
            }
        }
        for (path, text) in &self.set_aside {
            files::create_private_folder(&parent(path))?;
            files::replace(path, text.as_bytes(), 0o600)?;
        }
        for Change { path, is_shared, .. } in removals {
            let removed = fs::remove_file(if *is_shared { files::resolve(path) } else { path.clone() });
            if let Some(error) = removed.err().filter(|error| error.kind() != ErrorKind::NotFound) {
                bail!("can't remove {}: {error}", path.display());
            }
        }
        for Link { path, .. } in self.links.iter().filter(|link| link.target.is_none()) {
            fs::remove_file(path).with_context(|| format!("can't remove {}", path.display()))?;
        }
        // The deepest folders go first, since only an empty one can be removed.
        for folder in ledger.folders.clone().iter().rev() {
            if fs::remove_dir(folder).is_ok() || !folder.exists() {
                ledger.folders.remove(folder);
            }
        }
        self.folders.iter().try_for_each(|folder| create_folder(folder))?;
        let links: Vec<_> =
            self.links.iter().filter_map(|link| Some((&link.path, link.target.as_ref()?))).collect();
        for path in writes.iter().map(|change| &change.path).chain(links.iter().map(|(path, _)| *path)) {
            let folder = parent(path);
            ledger.folders.extend(folder.ancestors().take_while(|above| !above.exists()).map(Into::into));
        }
        let meanwhile = earlier.on_the_way_to(&ledger);
        if meanwhile != *earlier {
            meanwhile.write(&self.home)?;
        }
        self.moves.iter().try_for_each(Move::apply)?;
        for change in writes {
            create_folder(&parent(&change.path))?;
            change.check()?;
            // An assistant may later keep a key in its settings.
            let mode =
                if change.is_shared && !change.path.starts_with(&self.home.root) { 0o600 } else { 0o644 };
            files::replace(&change.path, change.after.as_deref().unwrap_or_default().as_bytes(), mode)?;
        }
        for (path, target) in links {
            create_folder(&parent(path))?;
            std::os::unix::fs::symlink(target, path)
                .with_context(|| format!("can't make the link {}", path.display()))?;
        }
        if ledger != meanwhile {
            ledger.write(&self.home)?;
        }
        Ok(ledger)
    }
}

pub fn create_folder(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder).with_context(|| format!("can't create {}", folder.display()))
}
