//! The folder or file in a `read:` or `write:` capability.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use crate::files::ANY_FOLDERS;
use crate::{Granted, Invalid, text};

/// The longest path that Linux takes.
pub const MAX_PATH: usize = 4096;

/// Each `**` multiplies the work of matching a path by its depth.
const MAX_ANY_FOLDERS: usize = 3;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Base {
    Project,
    Home,
    Root,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PathGrant {
    base: Base,
    /// Relative, with no `.` or `..`. It may have wildcards.
    below: PathBuf,
}

impl PathGrant {
    pub fn is_in_project(&self) -> bool {
        self.base == Base::Project
    }

    pub fn has_wildcards(&self) -> bool {
        self.below.to_string_lossy().contains('*')
    }

    /// Where it is on the host, or none for a path in the project when the caller has no project.
    pub fn locate(&self, home: &Path, checkout: Option<&Path>, writable: bool) -> Option<Granted> {
        let mut base = match self.base {
            Base::Project => checkout?,
            Base::Home => home,
            Base::Root => Path::new("/"),
        }
        .to_owned();
        let mut names = self.below.iter().map(|name| name.to_string_lossy().into_owned()).peekable();
        base.extend(std::iter::from_fn(|| names.next_if(|name| !name.contains('*'))));
        Some(Granted { base, wildcards: names.collect(), writable })
    }

    /// The same path, written with `~` if it is in the home folder.
    pub(crate) fn portable(self, home: &Path) -> Self {
        match Path::new("/").join(&self.below).strip_prefix(home) {
            Ok(below) if self.base == Base::Root => Self { base: Base::Home, below: below.into() },
            _ => self,
        }
    }

    /// The grant that names a host path, relative to the project where it can be.
    pub(crate) fn naming(path: &Path, checkout: Option<&Path>) -> Option<Self> {
        let named: Self = match checkout.and_then(|checkout| path.strip_prefix(checkout).ok()) {
            Some(below) => format!("project/{}", below.to_str()?).parse().ok()?,
            None => path.to_str()?.parse().ok()?,
        };
        (!named.has_wildcards()).then_some(named)
    }

    pub(crate) fn in_words(&self) -> String {
        match (self.base, self.below.as_os_str().is_empty()) {
            (Base::Project, true) => "the files of the project that it is called from".into(),
            (Base::Project, false) => {
                format!("{} in the project that it is called from", self.below.display())
            }
            (Base::Home, true) => "your whole home folder".into(),
            (Base::Root, true) => "every folder on this machine".into(),
            _ if self.has_wildcards() => format!("everything that matches {self}"),
            _ => format!("{self} and everything in it"),
        }
    }
}

impl FromStr for PathGrant {
    type Err = Invalid;

    fn from_str(path: &str) -> Result<Self, Invalid> {
        let refuse = |why: &str| Err(Invalid(why.into()));
        if path.is_empty() {
            return refuse("it needs a path, such as `project`, `project/docs`, `~/notes` or `/srv/data`");
        }
        if !text::is_plain(path) {
            return refuse("the path holds invisible characters");
        }
        let (base, rest) = match path.split_once('/').unwrap_or((path, "")) {
            ("", rest) => (Base::Root, rest),
            ("~", rest) => (Base::Home, rest),
            ("project", rest) => (Base::Project, rest),
            (first, _) if first.starts_with(['~', '$']) => {
                return refuse("write `~/` for your home folder; nothing else is expanded");
            }
            _ => (Base::Project, path),
        };
        let parts = rest.split('/').filter(|part| !part.is_empty() && *part != ".");
        if parts.clone().any(|part| part == "..") {
            return refuse("a path may not hold `..`; write it out from `/` or `~/`");
        }
        if parts.clone().any(|part| part != ANY_FOLDERS && part.contains(ANY_FOLDERS)) {
            return refuse("`**` stands alone between slashes, as in `docs/**/*.md`");
        }
        if parts.clone().filter(|part| *part == ANY_FOLDERS).count() > MAX_ANY_FOLDERS {
            return refuse("a path may have `**` at most three times");
        }
        let grant = Self { base, below: parts.collect() };
        // This is the form that is stored and read again. Trimmed, `/ ` would become every folder.
        match grant.to_string() {
            stored if stored.len() > MAX_PATH => refuse("the path is too long"),
            stored if stored.ends_with(char::is_whitespace) => refuse("a path may not end in a space"),
            _ => Ok(grant),
        }
    }
}

impl fmt::Display for PathGrant {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let base = match self.base {
            Base::Project => "project",
            Base::Home => "~",
            Base::Root => return write!(f, "/{}", self.below.display()),
        };
        let separator = if self.below.as_os_str().is_empty() { "" } else { "/" };
        write!(f, "{base}{separator}{}", self.below.display())
    }
}
