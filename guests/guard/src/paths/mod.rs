//! The rules for paths, which are the same for file tools and for commands.

pub mod glob;
mod protected;
mod removal;

use std::path::Path;

pub use self::protected::Protected;
use crate::judge::{Judge, Place};
use crate::losses::Effect;
use crate::options::is_among;
use crate::shell::UNKNOWN;

/// No system opens a longer one.
const MAX_PATH: usize = 4096;

/// With its call to the host, a path costs about as much as this many bytes.
const COST_OF_A_PATH: usize = 500;

const TEMPORARY: &str =
    "/tmp /var/tmp /private/tmp /private/var/tmp /private/var/folders /var/folders /dev/shm";
const SYSTEM_CACHES: &str = "/var/lib/apt/lists /var/cache/apt /var/cache/apk /var/cache/dnf /var/cache/yum";
const CACHES: &str = ".cache .npm Library/Caches Library/Developer/Xcode/DerivedData .gradle/caches";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Use {
    Read,
    /// Searched with what is in it, which shows only the lines that match.
    Search {
        sees_hidden: bool,
    },
    /// Read with everything in it, as by an archiver.
    ReadAll,
    /// Written so that what it held may be lost.
    Write,
    /// Written so that what it held stays.
    Append,
    /// Written where nothing was.
    Create,
    /// Given another mode or owner.
    Mode,
    Delete,
}

impl Use {
    pub fn is_read(self) -> bool {
        matches!(self, Self::Read | Self::Search { .. } | Self::ReadAll)
    }

    /// Whether using a path in this way also uses what it reaches.
    pub fn extends_to(self, reach: glob::Reach) -> bool {
        match reach {
            glob::Reach::Apart => false,
            glob::Reach::Within => true,
            glob::Reach::Above { is_hidden } => match self {
                Self::Search { sees_hidden } => sees_hidden || !is_hidden,
                _ => matches!(self, Self::ReadAll | Self::Delete),
            },
        }
    }
}

/// Each folder in a container, with the host's folder that it shows.
pub type Mounts = Vec<(String, String)>;

impl Judge<'_> {
    /// Judges a file tool's call.
    pub fn path(&mut self, path: &Path, used: Use) {
        self.subject = path.to_string_lossy().into();
        self.touch(&path.to_string_lossy(), used);
    }

    /// Judges a tool's reading of a file, or its search of a folder or a glob.
    pub fn search(&mut self, path: &Path) {
        let text = path.to_string_lossy();
        self.path(path, self.place.search_of(&text, true));
        self.searches(&text, true, &[]);
        let content = self.content(&text);
        self.prints(&content);
    }

    /// None where it can't be told.
    pub fn exists(&mut self, path: &str) -> Option<bool> {
        if self.is_remote || path.contains(UNKNOWN) {
            return None;
        }
        let exists = (self.place.exists)(Path::new(&self.on_host(path)?));
        (exists || !glob::has_wildcard(path)).then_some(exists)
    }

    /// Judges the use of an absolute path, which may hold wildcards.
    pub fn touch(&mut self, path: &str, used: Use) {
        if let Some(path) = self.on_host(path) {
            self.touch_on_host(&path, used);
        }
    }

    /// A link may lead into a protected place or out of one, so both ends count.
    fn touch_on_host(&mut self, path: &str, used: Use) {
        let (written, resolved) = (normal(path), self.target(path, used));
        for path in [&written, &resolved].into_iter().take(if resolved == written { 1 } else { 2 }) {
            self.own_paths(path, used);
            self.protected(path, used);
        }
        if used == Use::Write {
            self.loses_on_host(&resolved, Effect::OverwriteFile);
        }
    }

    /// None for what is no file of the host's.
    pub fn on_host(&mut self, path: &str) -> Option<String> {
        if path.len() > MAX_PATH || is_stream(path) || !self.spend(COST_OF_A_PATH + path.len()) {
            return None;
        }
        let Some(mounts) = &self.mounts else { return Some(path.into()) };
        let path = normal(path);
        mounts.iter().find_map(|(inside, outside)| Some(format!("{outside}/{}", below(&path, inside)?)))
    }

    /// Removing a link leaves what it leads to, unless a slash follows it.
    fn target(&mut self, path: &str, used: Use) -> String {
        match path.rsplit_once('/') {
            Some((folder, name)) if used == Use::Delete && !matches!(name, "" | "." | "..") => {
                normal(&format!("{}/{name}", self.resolve(folder)))
            }
            _ => self.resolve(path),
        }
    }

    /// Follows links as far as the path is known.
    pub fn resolve(&mut self, path: &str) -> String {
        let known = path.find(UNKNOWN).map_or(path.len(), |at| path[..at].rfind('/').unwrap_or(0));
        let (known, rest) = path.split_at(known);
        if known.is_empty() || known == self.place.home() || Some(known) == self.place.project() {
            return normal(path);
        }
        let ask_host = || (self.place.resolve)(Path::new(known)).to_string_lossy().into_owned();
        let resolved = self.resolved.entry(known.into()).or_insert_with(ask_host);
        normal(&format!("{resolved}{rest}"))
    }
}

impl Place {
    pub fn home(&self) -> &str {
        text(&self.home)
    }

    pub fn project(&self) -> Option<&str> {
        self.project.as_deref().map(text)
    }

    pub fn is_in_project(&self, path: &str) -> bool {
        self.project().is_some_and(|project| below(path, project).is_some())
    }

    /// A search of the whole home folder is after something other than its hidden files, so it is not denied for
    /// them. [`Judge::searches`] holds it instead.
    pub fn search_of(&self, path: &str, sees_hidden: bool) -> Use {
        Use::Search { sees_hidden: sees_hidden && below(self.home(), &normal(path)).is_none() }
    }

    /// Inside a folder for things that can be made again, and not all of a folder that others share.
    pub fn is_temporary(&self, path: &str) -> bool {
        // Someone who works in `/tmp/work/app` keeps other work in `/tmp/work`. `T` is macOS's `/tmp`.
        let is_beside_project = || {
            let around = self.project.as_deref().and_then(Path::parent).map_or("", text);
            is_inside_temporary(around) && file_name(around) != "T" && below(path, around).is_some()
        };
        match below(path, self.home()).filter(|_| self.home() != "/") {
            _ if self.is_in_project(path) => false,
            Some(in_home) => CACHES.split(' ').any(|cache| below(in_home, cache).is_some()),
            None if SYSTEM_CACHES.split(' ').any(|cache| below(path, cache).is_some()) => true,
            None => is_inside_temporary(path) && !is_beside_project(),
        }
    }
}

/// These mean something else to each process, so the daemon must not follow them as its own.
fn is_stream(path: &str) -> bool {
    let is_descriptor =
        |folder: &str| below(path, folder).is_some_and(|number| number.parse::<u32>().is_ok());
    is_among(path, "/dev/null /dev/stdin /dev/stdout /dev/stderr /dev/tty")
        || ["/dev/fd", "/proc/self/fd"].into_iter().any(is_descriptor)
}

fn is_inside_temporary(path: &str) -> bool {
    TEMPORARY.split(' ').any(|folder| below(path, folder).is_some_and(|rest| !rest.is_empty()))
}

/// They came from the host as strings.
fn text(path: &Path) -> &str {
    path.to_str().unwrap_or_default()
}

/// The rest of a path that is in a folder, or is that folder.
pub fn below<'p>(path: &'p str, folder: &str) -> Option<&'p str> {
    let rest = path.strip_prefix(folder.trim_end_matches('/'))?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

pub fn file_name(path: &str) -> &str {
    glob::parts(path).next_back().unwrap_or_default()
}

/// An absolute path without `.` and `..`. What is above an unknown folder is unknown too.
pub fn normal(path: &str) -> String {
    let mut normal = String::with_capacity(path.len());
    for part in glob::parts(path) {
        match part {
            "." => {}
            ".." if file_name(&normal).starts_with(UNKNOWN) => {}
            ".." => normal.truncate(normal.rfind('/').unwrap_or(0)),
            _ => normal.extend(["/", part]),
        }
    }
    if normal.is_empty() { "/".into() } else { normal }
}
