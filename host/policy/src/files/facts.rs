//! What is asked about a path, and what the disk says about it.

use std::path::{Component, Path};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Learn that it exists. Also allowed for the folders that lead to a granted one.
    Stat,
    Read,
    Write,
    /// Rename something onto it.
    Replace,
    /// Rename or remove it.
    Move,
}

/// What only the disk can tell about a path. A depth is a number of names, and `/` counts as one.
#[derive(Debug, Clone, Copy, Default)]
pub struct FileFacts {
    /// Nothing is there yet. The other facts are about what would be.
    pub missing: bool,
    pub folder: bool,
    pub link: Option<LinkTarget>,
    /// A device, pipe or socket.
    pub special: bool,
    pub executable: bool,
    /// It has other names, which may be protected.
    pub hard_linked: bool,
    /// A folder above it has the layout of a git repository, whatever its name.
    pub in_repository: bool,
    pub made: Made,
    /// The depth of the outermost folder above it that the extension made.
    pub own_folder: Option<usize>,
    /// The depth of the Python virtual environment that it is, or is in.
    pub environment: Option<usize>,
    /// The depth of the folder above it, if it is only carried along as that folder moves.
    pub carried_in: Option<usize>,
}

/// Whether the extension made a file itself.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Made {
    #[default]
    No,
    /// Something else has changed it since.
    ButChanged,
    Earlier,
    InThisRun,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum LinkTarget {
    /// It leads up this many folders, and from there only down.
    Up(usize),
    /// It is absolute, or has a `..` after a name, which may be another link.
    Anywhere,
}

impl LinkTarget {
    pub fn of(target: &Path) -> Self {
        let mut parts = target.components().filter(|part| *part != Component::CurDir).peekable();
        let up = std::iter::from_fn(|| parts.next_if_eq(&Component::ParentDir)).count();
        if parts.all(|part| matches!(part, Component::Normal(_))) { Self::Up(up) } else { Self::Anywhere }
    }

    /// Whether a link at this depth leads to something in the folder above it that has the depth `folder`.
    pub(super) fn stays_in(self, depth: usize, folder: usize) -> bool {
        matches!(self, Self::Up(up) if folder + up < depth)
    }
}

impl FileFacts {
    pub fn of_folder() -> Self {
        Self { folder: true, ..Self::default() }
    }
}
