//! Finds where the protected paths really are. People link their start-up files, skills and keys into a
//! dotfiles repository, and that repository may be the project.

use std::collections::VecDeque;
use std::fs::DirEntry;
use std::path::{Path, PathBuf};

use cordon_home::files::{entries, resolve};
use cordon_policy::{FileScope, ProtectedPath, Protection, Why};
use rustix::io::Errno;

/// For each folder directly inside a protected one, nearest entries first. Each has its own count, so that
/// thousands of transcripts in one can't hide the links in the next.
const MAX_ENTRIES: usize = 2000;

/// Protects each listed path, and where it and the links inside it lead.
pub fn locate<'a>(
    scope: &mut FileScope,
    listed: impl Iterator<Item = &'a Protection>,
    home: &Path,
    checkout: Option<&Path>,
) {
    for protection @ Protection { place, why } in listed {
        let path = match place {
            ProtectedPath::Path(path) if path.is_absolute() => path.clone(),
            ProtectedPath::Path(path) if let Some(checkout) = checkout => checkout.join(path),
            ProtectedPath::Path(_) => continue,
            _ => {
                scope.protect([protection.clone()]);
                continue;
            }
        };
        // Most listed paths don't exist, and one call tells that for those with no link on the way.
        let found = crate::spot::find_without_links(&path);
        let real = if matches!(found, Ok(()) | Err(Errno::NOENT)) { path.clone() } else { resolve(&path) };
        scope.protect([Protection { place: ProtectedPath::Path(real), why: *why }]);
        // The system's own folders are large, and their links lead nowhere that a user can write.
        // Memory and histories may hold thousands of files, and a call must not pay for them.
        let is_users = path.starts_with(home) || checkout.is_some_and(|checkout| path.starts_with(checkout));
        let is_large =
            matches!(why, Why::OnPath | Why::CurrentFolderOnPath | Why::Kernel | Why::Memory | Why::History);
        if is_users && !is_large && found != Err(Errno::NOENT) {
            protect_targets(scope, &path, *why, home);
        }
    }
}

/// Gives what a folder's links lead to the rules of the links' own names.
pub fn follow_names(scope: &mut FileScope, entries: &[DirEntry], home: &Path, for_writes: bool) {
    for entry in entries {
        let is_link = entry.file_type().is_ok_and(|kind| kind.is_symlink());
        match scope.protection_of_name(&entry.file_name()) {
            // A virtual environment's packages are too many to look through.
            Some(Why::SitePackages) => {}
            Some(why) if for_writes || why.closes_reads() => protect_targets(scope, &entry.path(), why, home),
            _ if is_link => scope.note_link(&entry.file_name(), &resolve(&entry.path())),
            _ => {}
        }
    }
}

fn protect_targets(scope: &mut FileScope, path: &Path, why: Why, home: &Path) {
    let targets = linked_from(path, why).into_iter().filter(|target| !home.starts_with(target));
    scope.protect(targets.map(|target| Protection { place: ProtectedPath::Path(target), why }));
}

/// Where the path leads if it is a link, and where the links inside it do.
pub fn linked_from(path: &Path, why: Why) -> Vec<PathBuf> {
    // Three levels reach `skills/NAME/SKILL.md` inside an assistant's folder.
    let depth = if matches!(why, Why::Keys | Why::Credentials | Why::History | Why::Git) { 2 } else { 3 };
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
