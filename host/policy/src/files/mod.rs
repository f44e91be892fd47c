//! The rules for paths. Every path given to this module is absolute and free of links.

mod closed;
mod facts;
mod git;
mod names;
mod pattern;

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use self::closed::{ClosedPlaces, Hit};
pub use self::facts::{Access, FileFacts, LinkTarget, Made};
pub use self::git::GitFolders;
pub(crate) use self::names::is_inert;
pub use self::names::{EARLIER_VERSION, is_credential_name};
use self::names::{fold, fold_name};
pub(crate) use self::pattern::ANY_FOLDERS;
use self::pattern::Name;
pub use self::pattern::{Granted, matches as matches_stars};
use crate::{Protection, Why, text};

/// An extension's folders and the protected paths, located for one call.
#[derive(Debug)]
pub struct FileScope {
    pub(crate) home: PathBuf,
    pub(crate) checkout: Option<PathBuf>,
    grants: Vec<Granted>,
    pub git: Option<GitFolders>,
    /// The host's temp folders, if the extension may make files there.
    pub temp_folders: Vec<PathBuf>,
    closed: ClosedPlaces,
    /// What links lead to whose names need a grant of their own, folded, each with whether reads need it too.
    link_targets: Vec<(PathBuf, bool)>,
}

/// Why a path is closed.
pub(crate) enum Closed {
    /// Granting this path would open it.
    Ungranted(PathBuf),
    /// The `git` capability opens it.
    GitData,
    Always(String),
}

impl FileScope {
    pub fn new(home: PathBuf, checkout: Option<PathBuf>, grants: Vec<Granted>) -> Self {
        Self {
            home,
            checkout,
            grants,
            git: None,
            temp_folders: Vec::new(),
            closed: ClosedPlaces::default(),
            link_targets: Vec::new(),
        }
    }

    pub fn grants(&self) -> &[Granted] {
        &self.grants
    }

    pub fn grant(&mut self, granted: Granted) {
        self.grants.push(granted);
    }

    /// The part of each grant before its first wildcard.
    pub fn granted_paths(&self) -> impl Iterator<Item = &Path> {
        self.grants.iter().map(|granted| granted.base.as_path())
    }

    pub fn protect(&mut self, protections: impl IntoIterator<Item = Protection>) {
        protections.into_iter().for_each(|protection| self.closed.add(protection));
    }

    /// Why anything of this name is protected, if it is.
    pub fn protection_of_name(&self, name: &OsStr) -> Option<Why> {
        self.closed.of_name(&fold_name(name))
    }

    /// What a link leads to needs its own grant wherever the link's name does.
    pub fn note_link(&mut self, name: &OsStr, target: &Path) {
        let is_credential = is_credential_name(name);
        let name = fold_name(name);
        let is_protected = is_credential
            || name.starts_with('.')
            || names::is_instructions(&name)
            || names::is_dependency_folder(&name);
        if is_protected && !self.holds_checkout(target) && !self.holds_home(target) {
            self.link_targets.push((fold(target), is_credential));
        }
    }

    /// The temp folder that a path is in. A home folder or a project that is kept there is no part of it.
    pub fn temp_folder_of(&self, path: &Path) -> Option<&Path> {
        let folder =
            self.temp_folders.iter().rev().find(|folder| path.starts_with(folder) && path != *folder)?;
        let mut apart = [&self.home]
            .into_iter()
            .chain(&self.checkout)
            .filter(|own| own.starts_with(folder) && *own != folder);
        apart.all(|own| !path.starts_with(own) && !own.starts_with(path)).then_some(folder)
    }

    /// Whether a folder that can't be read may still be listed, with only the entries that can be seen.
    pub fn is_listed_in_part(&self, folder: &Path) -> bool {
        self.temp_folders.iter().any(|temp| temp == folder)
            || self.grants.iter().any(|granted| granted.has_wildcards_in(folder))
    }

    pub(crate) fn check(&self, access: Access, path: &Path, facts: FileFacts) -> Result<(), Closed> {
        let writes = access >= Access::Write;
        let folded: Vec<String> = path.iter().map(fold_name).collect();
        let is_on_the_way = |own: &Path| own.starts_with(path);
        if access == Access::Stat
            && facts.folder
            && self.granted_paths().chain(self.temp_folders.iter().map(PathBuf::as_path)).any(is_on_the_way)
        {
            return Ok(());
        }
        let is_git_data =
            writes && self.git.as_ref().is_some_and(|git| git.is_everyday_change(access, path, facts));
        if is_git_data {
            return Err(Closed::GitData);
        }
        if let Some(hit) = self.protection(access, path, &folded, facts) {
            let place: PathBuf = match hit.is_by_name {
                true => folded[hit.depth - 1].as_str().into(),
                false => path.iter().take(hit.depth).collect(),
            };
            let place = text::line(&place.to_string_lossy(), 300);
            return Err(Closed::Always(format!("{} ({place})", hit.why.in_words())));
        }
        let temp = self.temp_folder_of(path).map(|folder| folder.iter().count());
        let free_below = self.free_below(path, &folded, facts);
        if writes && let Some(why) = self.never_written(access, path, &folded, facts, free_below) {
            return Err(Closed::Always(why.into()));
        }
        // A pipe or socket leads to whoever has it open, so only the extension's own can be made and removed.
        let is_own = facts.missing || facts.made > Made::No || facts.own_folder.is_some();
        let is_own_special = writes && is_own && (temp.is_some() || free_below.is_some());
        if facts.special && access != Access::Stat && !is_own_special {
            return Err(Closed::Always("no grant opens devices, pipes or sockets".into()));
        }

        let must_be_named = |index| self.must_be_named(writes, &folded, index, facts, free_below, temp);
        let names: Vec<Name> =
            path.iter().enumerate().map(|(index, name)| (name, must_be_named(index))).collect();
        let usable = |granted: &&Granted| !writes || granted.writable && !self.holds_home(&granted.base);
        let is_passage = facts.folder && (access == Access::Stat || access == Access::Write && facts.missing);
        let opens = |granted: &Granted| granted.covers(&names) || is_passage && granted.lies_below(&names);
        let is_own_in_temp = temp.is_some_and(|temp| {
            let is_own_entry = names.len() == temp + 1 && (facts.missing || facts.made > Made::No);
            (is_own_entry || facts.own_folder.is_some()) && names[temp..].iter().all(|(_, named)| !named)
        });
        if is_own_in_temp || self.grants.iter().filter(usable).any(opens) {
            return Ok(());
        }
        let usual = self.usual_grant(path, facts);
        let narrowest: Option<PathBuf> =
            names.iter().rposition(|(_, named)| *named).map(|last| path.iter().take(last + 1).collect());
        Err(Closed::Ungranted(narrowest.filter(|named| named.starts_with(usual)).unwrap_or(usual.into())))
    }

    fn protection(&self, access: Access, path: &Path, folded: &[String], facts: FileFacts) -> Option<Hit> {
        let is_new_folder =
            access == Access::Write && facts.folder && facts.missing && facts.environment.is_none();
        let applies = |hit: Hit| match hit.why {
            why if access < Access::Write => why.closes_reads(),
            Why::Assistant
                if hit.is_by_name && self.is_plugin_state(folded, hit.depth, facts, is_new_folder) =>
            {
                false
            }
            // With the checkout itself on PATH, only that folder's own entries can be found as commands.
            Why::OnPath if self.holds_checkout(&path.iter().take(hit.depth).collect::<PathBuf>()) => {
                folded.len() == hit.depth + 1
            }
            Why::CurrentFolderOnPath => facts.executable && facts.own_folder.is_none(),
            // Python makes this folder before the file that marks a virtual environment. Empty, it does nothing.
            Why::SitePackages if is_new_folder && folded.len() == hit.depth => facts.own_folder.is_none(),
            Why::SitePackages => facts.environment.is_none_or(|environment| environment >= hit.depth),
            _ => true,
        };
        // Moving a folder moves all that is below it, and a link in its place would lead that elsewhere.
        let displaces = access > Access::Write || access == Access::Write && facts.link.is_some();
        let below =
            || self.closed.below(folded).map(|why| Hit { why, depth: folded.len(), is_by_name: false });
        self.closed.on(folded, applies).or_else(|| displaces.then(below).flatten())
    }

    /// Whether a path is a plugin's state file in the checkout's `.claude`, which is at `depth`, or is that folder as it
    /// is made. Claude Code loads neither, and a grant must still name them.
    fn is_plugin_state(
        &self,
        folded: &[String],
        depth: usize,
        facts: FileFacts,
        is_new_folder: bool,
    ) -> bool {
        let (above, rest) = folded.split_at(depth - 1);
        let is_in_checkout = self
            .checkout
            .as_deref()
            .is_some_and(|checkout| checkout.iter().map(fold_name).eq(above.iter().cloned()));
        is_in_checkout
            && match rest {
                [folder] => folder == ".claude" && is_new_folder,
                [folder, file] => {
                    folder == ".claude"
                        && names::is_plugin_state(file)
                        && !facts.folder
                        && facts.link.is_none()
                }
                _ => false,
            }
    }

    /// The depth of the folder above a path in which dot-named files, dependencies and links may be written: one that
    /// the extension made, or a dependency folder that a grant names.
    fn free_below(&self, path: &Path, folded: &[String], facts: FileFacts) -> Option<usize> {
        let named = self.grants.iter().filter(|granted| {
            granted.writable
                && granted.wildcards.is_empty()
                && path.starts_with(&granted.base)
                && !self.holds_checkout(&granted.base)
        });
        let holds_dependencies = |depth: &usize| {
            *depth < folded.len()
                && (names::is_dependency_folder(&folded[depth - 1]) || facts.environment == Some(*depth))
        };
        named
            .map(|granted| granted.base.iter().count())
            .filter(holds_dependencies)
            .chain(facts.own_folder)
            .min()
    }

    fn never_written(
        &self,
        access: Access,
        path: &Path,
        folded: &[String],
        facts: FileFacts,
        free_below: Option<usize>,
    ) -> Option<&'static str> {
        // Git takes any folder with a HEAD and two more names for a repository, and obeys its config.
        let makes_repository = !facts.folder && folded.last().is_some_and(|name| name == "head");
        let stays_inside = |target: LinkTarget| {
            free_below.into_iter().chain(facts.carried_in).any(|folder| target.stays_in(folded.len(), folder))
        };
        let may_be_executable = facts.made == Made::InThisRun
            || facts.carried_in.is_some()
            || access > Access::Write && free_below.is_some();
        if facts.in_repository {
            Some(Why::Git.in_words())
        } else if makes_repository {
            Some("no grant allows a file named HEAD, which would add to git's folders")
        } else if self.holds_home(path) {
            Some("no grant allows changes to the home folder as a whole")
        } else if facts.link.is_some_and(|target| !stays_inside(target)) {
            // A link may be one step on the way from a protected path to its content.
            Some(
                "no grant allows making, moving or removing a link, unless it is relative and stays inside a folder that the extension made",
            )
        } else if facts.executable && !may_be_executable {
            Some(
                "no grant allows changes to an executable file, and a file can become one only in the run that made it",
            )
        } else if facts.hard_linked && access == Access::Write {
            Some("the file has other names (hard links), which may be protected; replace it instead")
        } else {
            None
        }
    }

    /// Whether a grant must spell out the name at `index`. `temp` is the depth of the temp folder that the path is in.
    fn must_be_named(
        &self,
        writes: bool,
        folded: &[String],
        index: usize,
        facts: FileFacts,
        free_below: Option<usize>,
        temp: Option<usize>,
    ) -> bool {
        let name = folded[index].as_str();
        let is_file = index + 1 == folded.len() && !facts.folder;
        let is_free = free_below.is_some_and(|folder| index >= folder);
        let is_in_temp = temp.is_some_and(|folder| index >= folder);
        let is_linked = |(target, for_reads): &(PathBuf, bool)| {
            (writes || *for_reads && is_file) && target.iter().eq(folded[..=index].iter().map(OsStr::new))
        };
        if self.link_targets.iter().any(is_linked) {
            return true;
        }
        let is_hidden_from_it = is_file
            && facts.made < Made::Earlier
            && facts.carried_in.is_none()
            && match (names::holds_variables(name), facts.missing) {
                (true, is_missing) => !(is_missing && (is_free || is_in_temp)),
                (false, true) => false,
                (false, false) => {
                    names::holds_keys(name) && !folded.iter().any(|above| names::holds_packages(above))
                }
            };
        if is_hidden_from_it || !writes {
            return is_hidden_from_it;
        }
        let is_dot_named = name.starts_with('.') && !(is_file && is_inert(name));
        let is_environment = facts.environment == Some(index + 1);
        is_file && names::is_instructions(name) && !folded.iter().any(|above| names::holds_packages(above))
            || !is_free
                && (names::is_dependency_folder(name) || !is_in_temp && (is_dot_named || is_environment))
    }

    /// What to suggest: the project for a path in it, else the folder, but never the whole home or temp folder.
    fn usual_grant<'a>(&'a self, path: &'a Path, facts: FileFacts) -> &'a Path {
        let is_too_wide =
            |folder: &Path| self.holds_home(folder) || self.temp_folders.iter().any(|temp| temp == folder);
        match (self.checkout.as_deref(), path.parent()) {
            (Some(checkout), _) if path.starts_with(checkout) => checkout,
            (_, Some(parent)) if !facts.folder && !is_too_wide(parent) => parent,
            _ => path,
        }
    }

    pub(crate) fn holds_home(&self, path: &Path) -> bool {
        holds(path, &self.home)
    }

    fn holds_checkout(&self, path: &Path) -> bool {
        self.checkout.as_deref().is_some_and(|checkout| holds(path, checkout))
    }
}

/// Whether `folder` is `path` or above it, in any spelling.
fn holds(folder: &Path, path: &Path) -> bool {
    let mut names = path.iter();
    folder
        .iter()
        .all(|name| names.next().is_some_and(|other| other == name || fold_name(other) == fold_name(name)))
}
