//! The rules for paths. Every path given to this module is absolute and free of links.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use unicode_normalization::UnicodeNormalization;

use crate::{Place, Protection, Why, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Learn that it exists. Also allowed for the folders that lead to a granted one.
    Stat,
    Read,
    Write,
    /// Write, by renaming or removing it, or by renaming something onto it.
    Move,
}

/// What only the disk can tell about a path.
#[derive(Debug, Clone, Copy, Default)]
pub struct FileFacts {
    pub folder: bool,
    pub link: bool,
    /// A device, pipe or socket.
    pub special: bool,
    pub executable: bool,
    /// It has other names, which may be protected.
    pub hard_linked: bool,
    /// A folder above it has the layout of a git repository, whatever its name.
    pub in_repository: bool,
}

/// An extension's folders and the protected paths, located for one call.
#[derive(Debug)]
pub struct FileScope {
    pub(crate) home: PathBuf,
    pub(crate) checkout: Option<PathBuf>,
    /// Each granted path, and whether it may be written.
    grants: Vec<(PathBuf, bool)>,
    /// With paths folded.
    protections: Vec<Protection>,
    /// What links lead to whose names need a grant of their own, folded, each with whether reads need it too.
    link_targets: Vec<(PathBuf, bool)>,
}

/// The names, folded, of all that may be closed to reading inside a folder that is open to it.
pub struct ReadFilter(HashSet<PathBuf>);

impl ReadFilter {
    pub fn may_close(&self, name: &OsStr) -> bool {
        let name = fold(Path::new(name));
        self.0.contains(&name) || holds_variables(&name.to_string_lossy())
    }
}

/// Why a path is closed.
pub(crate) enum Closed {
    /// Granting this path would open it.
    Ungranted(PathBuf),
    Always(String),
}

impl FileScope {
    pub fn new(home: PathBuf, checkout: Option<PathBuf>, grants: Vec<(PathBuf, bool)>) -> Self {
        Self { home, checkout, grants, protections: Vec::new(), link_targets: Vec::new() }
    }

    /// Each granted path, and whether it may be written.
    pub fn grants(&self) -> &[(PathBuf, bool)] {
        &self.grants
    }

    pub fn read_filter(&self) -> ReadFilter {
        let names = self.protections.iter().filter(|protection| protection.why.closes_reads()).filter_map(
            |protection| match &protection.place {
                Place::Path(path) => path.file_name(),
                Place::Name(name) | Place::NameExcept(name, _) => Some(OsStr::new(name)),
            },
        );
        ReadFilter(
            names
                .chain(self.link_targets.iter().filter_map(|(target, _)| target.file_name()))
                .map(Into::into)
                .collect(),
        )
    }

    pub fn granted_paths(&self) -> impl Iterator<Item = &Path> {
        self.grants.iter().map(|(path, _)| path.as_path())
    }

    pub fn protect(&mut self, protections: impl IntoIterator<Item = Protection>) {
        self.protections.extend(protections.into_iter().map(|Protection { place, why }| match place {
            Place::Path(path) => Protection { place: Place::Path(fold(&path)), why },
            place => Protection { place, why },
        }));
    }

    /// Why anything of this name is protected, if it is.
    pub fn protection_of_name(&self, name: &OsStr) -> Option<Why> {
        let folded = fold(Path::new(name));
        self.protections.iter().find_map(|protection| match protection.place {
            Place::Name(own) | Place::NameExcept(own, _) if folded == Path::new(own) => Some(protection.why),
            _ => None,
        })
    }

    /// What a dot-named link or an `.env` link leads to needs its own grant, as the link does.
    pub fn note_link(&mut self, name: &OsStr, target: PathBuf) {
        let (name, target) = (fold_name(name), fold(&target));
        let holds_variables = holds_variables(&name);
        if (name.starts_with('.') || holds_variables)
            && !self.holds_checkout(&target)
            && !self.holds_home(&target)
        {
            self.link_targets.push((target, holds_variables));
        }
    }

    pub(crate) fn check(&self, access: Access, path: &Path, facts: FileFacts) -> Result<(), Closed> {
        let writes = access >= Access::Write;
        if access == Access::Stat
            && self.granted_paths().any(|granted| granted.starts_with(path))
            && facts.folder
        {
            return Ok(());
        }
        let folded = fold(path);
        if let Some(Protection { place, why }) =
            self.protections.iter().find(|p| self.closes(p, access, &folded))
        {
            let place = match place {
                Place::Path(closed) => {
                    path.ancestors().find(|above| fold(above) == *closed).unwrap_or(closed)
                }
                Place::Name(name) | Place::NameExcept(name, _) => Path::new(name),
            };
            return Err(Closed::Always(format!(
                "{} ({})",
                why.in_words(),
                text::line(&place.to_string_lossy(), 300)
            )));
        }
        if writes && let Some(why) = self.never_written(access, &folded, facts) {
            return Err(Closed::Always(why.into()));
        }
        if facts.special && access != Access::Stat {
            return Err(Closed::Always("no grant opens devices, pipes or sockets".into()));
        }
        let narrowest = self.narrowest_grant_needed(writes, path, facts);
        let covers = |(granted, writable): &(PathBuf, bool)| {
            path.starts_with(granted)
                && narrowest.is_none_or(|narrowest| granted.starts_with(narrowest))
                && (!writes || *writable && !self.holds_home(granted))
        };
        if self.grants.iter().any(covers) {
            return Ok(());
        }
        let usual = self.usual_grant(path, facts);
        Err(Closed::Ungranted(
            narrowest.filter(|narrowest| narrowest.starts_with(usual)).unwrap_or(usual).into(),
        ))
    }

    fn closes(&self, protection: &Protection, access: Access, folded: &Path) -> bool {
        if access < Access::Write && !protection.why.closes_reads() {
            return false;
        }
        match &protection.place {
            Place::Name(name) => folded.iter().any(|part| part == *name),
            Place::NameExcept(name, checkouts) => {
                let parts: Vec<&OsStr> = folded.iter().collect();
                let in_a_checkout = |at: usize| parts.len() > at + 3 && parts[at + 1] == *checkouts;
                (0..parts.len()).any(|at| parts[at] == *name && !in_a_checkout(at))
            }
            Place::Path(closed) if access == Access::Move && closed.starts_with(folded) => true,
            // With the checkout itself on PATH, only that folder's own entries can be found as commands.
            Place::Path(closed) if protection.why == Why::OnPath && self.holds_checkout(closed) => {
                folded.parent() == Some(closed)
            }
            Place::Path(closed) => folded.starts_with(closed),
        }
    }

    fn never_written(&self, access: Access, folded: &Path, facts: FileFacts) -> Option<&'static str> {
        // Git takes any folder with a HEAD and two more names for a repository, and obeys its config.
        let makes_repository = !facts.folder && folded.file_name().is_some_and(|name| name == "head");
        if facts.in_repository {
            Some(Why::Git.in_words())
        } else if makes_repository {
            Some("no grant allows a file named HEAD, which would add to git's folders")
        } else if self.holds_home(folded) {
            Some("no grant allows changes to the home folder as a whole")
        } else if facts.link {
            // A link may be one step on the way from a protected path to its content.
            Some("no grant allows making, moving or removing a link")
        } else if facts.executable {
            Some("no grant allows changes to an executable file")
        } else if facts.hard_linked && access == Access::Write {
            Some("the file has other names (hard links), which may be protected; replace it instead")
        } else {
            None
        }
    }

    /// The path at or below which a grant must point, where a wider one is not enough.
    fn narrowest_grant_needed<'a>(&self, writes: bool, path: &'a Path, facts: FileFacts) -> Option<&'a Path> {
        let name = |path: &Path| path.file_name().map(fold_name).unwrap_or_default();
        if !facts.folder && holds_variables(&name(path)) {
            return Some(path);
        }
        let is_linked = |above: &Path| {
            self.link_targets.iter().any(|(target, for_reads)| {
                (writes || *for_reads && !facts.folder && above == path) && *target == fold(above)
            })
        };
        path.ancestors().find(|above| writes && name(above).starts_with('.') || is_linked(above))
    }

    /// What to suggest: the project for a path in it, else the folder, but never the whole home.
    fn usual_grant<'a>(&'a self, path: &'a Path, facts: FileFacts) -> &'a Path {
        match (self.checkout.as_deref(), path.parent()) {
            (Some(checkout), _) if path.starts_with(checkout) => checkout,
            (_, Some(parent)) if !facts.folder && !self.holds_home(parent) => parent,
            _ => path,
        }
    }

    pub(crate) fn holds_home(&self, path: &Path) -> bool {
        fold(&self.home).starts_with(fold(path))
    }

    fn holds_checkout(&self, folded: &Path) -> bool {
        self.checkout.as_deref().is_some_and(|checkout| fold(checkout).starts_with(folded))
    }
}

/// `.env` and the other files of a project that often hold tokens. The templates that it commits are left out.
fn holds_variables(name: &str) -> bool {
    let is_template = [".example", ".sample", ".template"].iter().any(|end| name.ends_with(end));
    let after_env = name.strip_prefix(".envrc").or(name.strip_prefix(".env"));
    let is_variables =
        name.ends_with(".env") || after_env.is_some_and(|rest| !rest.starts_with(char::is_alphabetic));
    let others = [".npmrc", ".dev.vars", ".mcp.json", "settings.local.json"];
    !is_template && (is_variables || others.contains(&name))
}

/// One spelling for all that a case-insensitive or normalising file system takes for the same path.
fn fold(path: &Path) -> PathBuf {
    if path.as_os_str().is_ascii() {
        return path.as_os_str().to_ascii_lowercase().into();
    }
    path.iter().map(fold_name).collect()
}

fn fold_name(name: &OsStr) -> String {
    // HFS+ skips these. Upper case first, so that `ſ` and `ß` meet `s` and `ss`.
    let is_skipped = |c: &char| text::is_invisible(*c) || matches!(c, '\u{200c}' | '\u{200d}');
    let name = name.to_string_lossy();
    name.chars()
        .filter(|c| !is_skipped(c))
        .flat_map(char::to_uppercase)
        .flat_map(char::to_lowercase)
        .nfd()
        .collect()
}
