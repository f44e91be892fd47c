//! What a snapshot must know of a folder: which checkout it is in, and whether it holds build output.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cordon_home::project;

use crate::git_ignore;
use crate::git_index::GitIndex;

/// Only tools make these, wherever they are.
const GENERATED: &[&str] = &[
    "node_modules",
    "bower_components",
    "__pycache__",
    ".venv",
    ".tox",
    ".nox",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".next",
    ".nuxt",
    ".turbo",
    ".svelte-kit",
    ".parcel-cache",
    ".angular",
    ".dart_tool",
    ".zig-cache",
    ".stack-work",
    ".DS_Store",
];

/// People also keep work under these names, so they are build output only where git ignores them.
const USUALLY_OUTPUT: &[&str] = &[
    "build",
    "_build",
    ".build",
    "dist",
    "dist-newstyle",
    "target",
    "out",
    ".output",
    "obj",
    "bin",
    "coverage",
    "htmlcov",
    ".cache",
    ".gradle",
    "vendor",
    "deps",
    "Pods",
    "DerivedData",
    "zig-out",
    "storybook-static",
];

const COMPILED_ENDINGS: &[&str] = &["pyc", "pyo", "o", "class", "tsbuildinfo"];

/// A program that runs from its build folder may keep its data there.
const DATABASE_ENDINGS: &[&str] =
    &["db", "db-wal", "sqlite", "sqlite-wal", "sqlite3", "sqlite3-wal", "duckdb"];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Contents {
    Work,
    /// Of build output, only settings and databases are kept.
    Output,
    /// Nothing of it is kept, so it is never listed.
    Generated,
}

#[derive(Clone)]
pub struct Folder {
    pub contents: Contents,
    pub checkout: Option<Arc<Checkout>>,
}

pub struct Checkout {
    pub root: PathBuf,
    index: OnceLock<Option<GitIndex>>,
    history_stays: OnceLock<bool>,
}

impl Checkout {
    /// It is read when it is first needed.
    pub fn index(&self) -> Option<&GitIndex> {
        self.index.get_or_init(|| GitIndex::of(&self.root)).as_ref()
    }

    /// Whether the folder with its commits passes a test, which is made once.
    pub fn history_stays(&self, test: impl FnOnce(&Path) -> bool) -> bool {
        let history = || project::git_folder(&self.root).map(|git| project::common_git_folder(&git));
        *self.history_stays.get_or_init(|| history().is_some_and(|history| test(&history)))
    }
}

impl Folder {
    pub fn root() -> Self {
        Self { contents: Contents::Work, checkout: None }
    }

    /// The folder at `path` inside this one. `has` says whether that holds a name.
    pub fn enter(&self, path: &Path, home: &Path, has: impl Fn(&str) -> bool) -> Self {
        let name = path.file_name().unwrap_or_default();
        if !is_generated(name) && has(".git") && project::git_folder(path).is_some() {
            let checkout =
                Checkout { root: path.into(), index: OnceLock::new(), history_stays: OnceLock::new() };
            return Self { contents: Contents::Work, checkout: Some(Arc::new(checkout)) };
        }
        // Some people make a virtual environment of a project's own folder, which its name then tells.
        let is_environment = || name.to_string_lossy().contains("env") && has("pyvenv.cfg");
        let is_ignored =
            || self.checkout.as_ref().is_some_and(|own| git_ignore::names(&own.root, path, true, home));
        let contents = match self.contents {
            _ if is_generated(name) => Contents::Generated,
            Contents::Work if has("CACHEDIR.TAG") || is_environment() => Contents::Generated,
            Contents::Work if is_usually_output(name) && is_ignored() => Contents::Output,
            contents => contents,
        };
        Self { contents, checkout: self.checkout.clone() }
    }

    /// Whether a file of this name in this folder is kept.
    pub fn keeps(&self, name: &OsStr) -> bool {
        match self.contents {
            Contents::Work => !is_generated(name),
            Contents::Output => name.as_bytes().starts_with(b".env") || has_ending(name, DATABASE_ENDINGS),
            Contents::Generated => false,
        }
    }
}

/// Whether the name alone says that a file or a folder can be made again.
pub fn is_generated(name: &OsStr) -> bool {
    is_among(name, GENERATED) || has_ending(name, COMPILED_ENDINGS)
}

fn is_usually_output(name: &OsStr) -> bool {
    is_among(name, USUALLY_OUTPUT)
        || name.as_bytes().starts_with(b"cmake-build-")
        || has_ending(name, &["egg-info"])
}

fn has_ending(name: &OsStr, endings: &[&str]) -> bool {
    Path::new(name).extension().is_some_and(|ending| is_among(ending, endings))
}

fn is_among(name: &OsStr, names: &[&str]) -> bool {
    names.iter().any(|own| name == *own)
}
