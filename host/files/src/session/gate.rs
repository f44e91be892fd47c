//! Gathers the facts about a path, and puts it to the gate.

use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use cordon_home::files::resolve;
use cordon_policy::{Access, FileFacts, LinkTarget, Made, Refusal, is_credential_name};

use super::State;
use crate::made::MadeFiles;
use crate::spot::Spot;
use crate::survey::{ENVIRONMENT_FILE, Survey};
use crate::{Kind, Result, Status};

/// A long run looks at the disk again this often, since the user may have added a hook or a link meanwhile.
const SURVEY_LASTS: Duration = Duration::from_secs(1);

/// What the status alone tells. Where a link leads is not among that.
pub fn facts_of(status: Option<&Status>) -> FileFacts {
    let Some(status) = status else { return FileFacts { missing: true, ..FileFacts::default() } };
    FileFacts {
        folder: status.kind == Kind::Folder,
        link: (status.kind == Kind::Link).then_some(LinkTarget::Anywhere),
        special: matches!(status.kind, Kind::Pipe | Kind::Socket | Kind::Device),
        executable: status.is_executable(),
        hard_linked: status.kind == Kind::File && status.links > 1,
        ..FileFacts::default()
    }
}

impl State {
    pub(super) fn survey(&mut self) -> &mut Survey {
        if self.survey.as_ref().is_none_or(|(_, since)| since.elapsed() > SURVEY_LASTS) {
            self.survey = Some((Survey::new(Arc::clone(&self.disk), &self.rights), Instant::now()));
            self.own_folders.clear();
            self.listable.clear();
        }
        &mut self.survey.as_mut().expect("it was just made").0
    }

    pub(super) fn made_files(&mut self) -> &mut MadeFiles {
        let file = || self.disk.made_file(self.rights.gate.extension(), &self.rights.source);
        self.made.get_or_insert_with(|| MadeFiles::read(file()))
    }

    /// Finds a program's path on the disk, and gives it only if the gate allows that access.
    pub(super) fn find(&mut self, path: &Path, follow: bool, access: Access) -> Result<Spot> {
        let spot = self.reach(path, follow, access)?;
        self.check(&spot, access)?;
        Ok(spot)
    }

    /// As [`State::find`], but the gate is asked only about a link that is followed.
    pub(super) fn reach(&mut self, path: &Path, follow: bool, access: Access) -> Result<Spot> {
        let spot = Spot::find(&self.rights.on_host(path));
        if !follow || spot.kind() != Some(Kind::Link) {
            return Ok(spot);
        }
        // A link named `.env` is as closed as a file of that name.
        self.check(&spot, access.min(Access::Read))?;
        Ok(Spot::find(&resolve(&spot.path)))
    }

    pub(super) fn check(&mut self, spot: &Spot, access: Access) -> std::result::Result<(), Refusal> {
        // Whoever may list a folder knows what is in it, and listing looks at each entry.
        if access == Access::Stat && spot.path.parent().is_some_and(|parent| self.may_list(parent)) {
            return Ok(());
        }
        let facts = self.facts(spot, access);
        self.ask(&spot.path, facts, access)
    }

    pub(super) fn may_list(&mut self, folder: &Path) -> bool {
        // A new survey empties the set.
        self.survey();
        if self.listable.contains(folder.as_os_str()) {
            return true;
        }
        let is_in_temp = self.is_in_temp(folder);
        let made = if is_in_temp { self.made_of(&Spot::at(folder.into())) } else { Made::No };
        let is_allowed = self.ask(folder, FileFacts { made, ..FileFacts::of_folder() }, Access::Read).is_ok();
        self.listable.extend((is_allowed && !is_in_temp).then(|| folder.into()));
        is_allowed
    }

    /// The facts about what is at a spot.
    pub(super) fn facts(&mut self, spot: &Spot, access: Access) -> FileFacts {
        let mut facts = facts_of(spot.status.as_ref().ok());
        if access >= Access::Write || self.depends_on_who_made_it(&spot.path) {
            facts.made = self.made_of(spot);
        }
        if access >= Access::Write && facts.link.is_some() {
            facts.link =
                Some(spot.link_target().map_or(LinkTarget::Anywhere, |target| LinkTarget::of(&target)));
        }
        facts
    }

    /// Adds the facts about the folders above the path.
    pub(super) fn ask(
        &mut self,
        path: &Path,
        mut facts: FileFacts,
        access: Access,
    ) -> std::result::Result<(), Refusal> {
        let rights = Arc::clone(&self.rights);
        if let Some(mount) = rights.mount_of(path) {
            let may_change = mount.writable && facts.link.is_none() && path != mount.real;
            if !facts.special && (access <= Access::Read || may_change) {
                return Ok(());
            }
            let tried = format!("change {}", path.file_name().unwrap_or_default().display());
            let why = "its own files and packages are read-only; run it from the project's folder, or give it a full path there";
            return Err(rights.gate.refuse(&tried, why));
        }
        let (writes, folder) = (access >= Access::Write, path.parent().unwrap_or(path));
        if facts.own_folder.is_none() && (writes || self.is_in_temp(path)) {
            facts.own_folder = self.own_folder_on(folder);
        }
        let survey = self.survey();
        survey.prepare_for(access);
        if writes {
            let layout = survey.layout_of(folder);
            let makes_environment =
                path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(ENVIRONMENT_FILE));
            facts.in_repository = layout.in_repository;
            facts.environment = layout.environment.or(makes_environment.then(|| folder.iter().count()));
        }
        rights.gate.file(&survey.scope, access, path, facts)?;
        if writes && rights.read_only {
            let tried = format!("write {}", path.display());
            return Err(rights.gate.refuse(&tried, "the tool told agents that it only reads"));
        }
        Ok(())
    }

    /// Asks whether something may come to be at a path: a new thing, or else the one that `incoming` is the status of.
    pub(super) fn ask_to_put(
        &mut self,
        path: &Path,
        facts: FileFacts,
        incoming: Option<&Status>,
        access: Access,
    ) -> std::result::Result<(), Refusal> {
        self.ask(path, FileFacts { missing: true, ..facts }, access)?;
        if self.made_files().would_stand_in(path, incoming, facts.link.is_some()) {
            let why = "an executable file was there until the extension moved its folder, and no grant allows replacing one";
            return Err(self.rights.gate.refuse(&format!("write {}", path.display()), why));
        }
        Ok(())
    }

    /// The depth of the outermost folder that the extension made, of this one and those above it. One that has become
    /// the caller's project is the user's.
    pub(super) fn own_folder_on(&mut self, folder: &Path) -> Option<usize> {
        if self.made_files().is_empty()
            || self.rights.checkout.as_ref().is_some_and(|own| own.starts_with(folder))
        {
            return None;
        } else if let Some(known) = self.own_folders.get(folder) {
            return *known;
        }
        let depth = self.own_folder_on(folder.parent()?).or_else(|| {
            let status = Spot::at(folder.into()).status.ok()?;
            self.made_files().last_change(folder, &status).map(|_| folder.iter().count())
        });
        self.own_folders.insert(folder.into(), depth);
        depth
    }

    pub(super) fn made_of(&mut self, spot: &Spot) -> Made {
        let Ok(status) = spot.status else { return Made::InThisRun };
        let item = self.recorder().and_then(|recorder| match status.kind {
            Kind::Folder => recorder.item_at(&spot.path),
            _ => recorder.as_left(&status).map(|id| &recorder.tree.items[id]),
        });
        let unchanged_since = match item {
            Some(item) if item.is_made() => return Made::InThisRun,
            Some(item) => item.before.as_ref().map_or(status.modified, |before| before.stamp.modified),
            None => status.modified,
        };
        match self.made_files().last_change(&spot.path, &status) {
            None => Made::No,
            Some(time) if time == unchanged_since || status.kind == Kind::Folder => Made::Earlier,
            Some(_) => Made::ButChanged,
        }
    }

    /// Remembers something that the extension has just made or moved, if a later run will need to know that it is its own.
    pub(super) fn mark(&mut self, path: &Path, status: &Status) {
        let Some(folder) = path.parent().filter(|_| self.rights.mount_of(path).is_none()) else { return };
        let is_in_git = self.survey().scope.git.as_ref().is_some_and(|git| path.starts_with(&git.common));
        let matters = status.kind == Kind::Folder && !is_in_git || self.is_in_temp(path);
        if matters && self.own_folder_on(folder).is_none() {
            self.made_files().add(path, status);
        }
    }

    /// Remembers the credentials that the extension wrote, which it may read for as long as nothing else changes them.
    pub(super) fn mark_credentials(&mut self) {
        let Some(tree) = self.recorder().map(|recorder| &recorder.tree) else { return };
        let written = (0..tree.items.len()).filter(|id| {
            let item = &tree.items[*id];
            item.is_present && item.differs() && is_credential_name(&item.position.name)
        });
        for spot in written.map(|id| Spot::at(tree.path(id))).collect::<Vec<_>>() {
            if let (Ok(status), true) = (spot.status, self.made_of(&spot) >= Made::Earlier) {
                self.made_files().add(&spot.path, &status);
            }
        }
    }

    /// Forgets what is known of a folder, after it has been made, moved, removed or made a virtual environment.
    pub(super) fn forget_folder(&mut self, folder: &Path) {
        self.survey().forget(folder);
        if self.own_folders.contains_key(folder) {
            self.own_folders.retain(|known, _| !known.starts_with(folder));
        }
    }

    /// Whether the gate must be told who made a file before it is read.
    pub(super) fn depends_on_who_made_it(&mut self, path: &Path) -> bool {
        self.is_in_temp(path) || path.file_name().is_some_and(is_credential_name)
    }

    pub(super) fn is_in_temp(&mut self, path: &Path) -> bool {
        self.rights.temp.is_some() && self.survey().scope.temp_folder_of(path).is_some()
    }
}
