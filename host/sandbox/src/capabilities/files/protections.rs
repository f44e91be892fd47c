//! Finds where the protected paths really are. People link their start-up files, skills and keys into a
//! dotfiles repository, and that repository may be the project.

use std::collections::VecDeque;
use std::fs::{self, DirEntry};
use std::path::{Path, PathBuf};

use cordon_home::files::resolve;
use cordon_policy::{FileScope, Place, Protection, Why};

/// For each folder directly inside a protected one, nearest entries first. Each has its own count, so that
/// thousands of transcripts in one can't hide the links in the next.
const MAX_ENTRIES: usize = 2000;

/// Protects each listed path, and where it and the links inside it lead.
pub fn locate(scope: &mut FileScope, listed: Vec<Protection>, home: &Path, checkout: Option<&Path>) {
    for Protection { place, why } in listed {
        let path = match place {
            Place::Path(path) if path.is_absolute() => path,
            Place::Path(path) if let Some(checkout) = checkout => checkout.join(path),
            Place::Path(_) => continue,
            name => {
                scope.protect([Protection { place: name, why }]);
                continue;
            }
        };
        scope.protect([Protection { place: Place::Path(resolve(&path)), why }]);
        // The system's own folders are large, and their links lead nowhere that a user can write.
        // Memory may hold thousands of files, and a call must not pay for them.
        let is_users = path.starts_with(home) || checkout.is_some_and(|checkout| path.starts_with(checkout));
        if is_users && !matches!(why, Why::OnPath | Why::Kernel | Why::Memory) {
            protect_targets(scope, &path, why, home);
        }
    }
}

/// Gives what this folder's links lead to the rules of the links' own names.
pub fn follow_names(scope: &mut FileScope, folder: &Path, home: &Path, for_writes: bool) {
    for entry in entries(folder) {
        let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
        match scope.protection_of_name(&entry.file_name()) {
            Some(why) if for_writes || why.closes_reads() => protect_targets(scope, &entry.path(), why, home),
            _ if is_link => scope.note_link(&entry.file_name(), resolve(&entry.path())),
            _ => {}
        }
    }
}

fn protect_targets(scope: &mut FileScope, path: &Path, why: Why, home: &Path) {
    let targets = linked_from(path, why).into_iter().filter(|target| !home.starts_with(target));
    scope.protect(targets.map(|target| Protection { place: Place::Path(target), why }));
}

/// Where the path leads if it is a link, and where the links inside it do.
pub fn linked_from(path: &Path, why: Why) -> Vec<PathBuf> {
    // Three levels reach `skills/NAME/SKILL.md` inside an assistant's folder.
    let depth = if matches!(why, Why::Credentials | Why::Git) { 2 } else { 3 };
    let mut targets: Vec<PathBuf> = path.is_symlink().then(|| resolve(path)).into_iter().collect();
    // Checkouts kept in an assistant's folder are projects, not settings.
    for top in entries(path).filter(|entry| entry.file_name() != "worktrees") {
        let (mut waiting, mut budget) = (VecDeque::from([(top.path(), top.file_type(), 1)]), MAX_ENTRIES);
        while let Some((path, kind, level)) = waiting.pop_front() {
            let Ok(kind) = kind else { continue };
            targets.extend(kind.is_symlink().then(|| resolve(&path)));
            if level < depth && !kind.is_file() && budget > 0 {
                let before = waiting.len();
                waiting.extend(
                    entries(&path).take(budget).map(|inner| (inner.path(), inner.file_type(), level + 1)),
                );
                budget -= waiting.len() - before;
            }
        }
    }
    targets
}

fn entries(folder: &Path) -> impl Iterator<Item = DirEntry> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten()
}
