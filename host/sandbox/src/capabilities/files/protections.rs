//! Finds where the protected paths really are. People link their start-up files, skills and keys into a
//! dotfiles repository, and that repository may be the project.

use std::collections::VecDeque;
use std::fs;
use std::path::{Path, PathBuf};

use cordon_home::files::resolve;
use cordon_policy::{Place, Protection, Why};

/// Deep enough for `skills/NAME/SKILL.md` inside an assistant's folder.
const DEPTH: usize = 3;

/// For each protected folder, nearest entries first. Some hold many thousands of transcripts.
const MAX_ENTRIES: usize = 2000;

pub fn locate(
    listed: Vec<Protection>,
    home: &Path,
    checkout: Option<&Path>,
    granted: &[&Path],
) -> Vec<Protection> {
    let mut tops: Vec<&Path> = [home].into_iter().chain(checkout).chain(granted.iter().copied()).collect();
    tops.sort();
    tops.dedup();
    let mut located = Vec::new();
    for Protection { place, why } in listed {
        let paths = match place {
            Place::Path(path) if path.is_absolute() => vec![path],
            Place::Path(path) => checkout.map(|checkout| checkout.join(path)).into_iter().collect(),
            Place::Name(name) | Place::NameExcept(name, _) => {
                located.push(Protection { place, why });
                let found =
                    tops.iter().map(|top| top.join(name)).filter(|path| path.symlink_metadata().is_ok());
                // The name covers the path itself, so only where its links lead is news.
                let targets = found.flat_map(|path| linked_from(&path, why));
                located.extend(closed(targets, why, home));
                continue;
            }
        };
        for path in paths {
            let is_users = tops.iter().any(|top| top.parent().is_some() && path.starts_with(top));
            located.push(Protection { place: Place::Path(resolve(&path)), why });
            if is_users && !matches!(why, Why::OnPath | Why::Kernel) {
                located.extend(closed(linked_from(&path, why).into_iter(), why, home));
            }
        }
    }
    located
}

fn closed(targets: impl Iterator<Item = PathBuf>, why: Why, home: &Path) -> impl Iterator<Item = Protection> {
    targets
        .filter(move |target| !home.starts_with(target))
        .map(move |target| Protection { place: Place::Path(target), why })
}

/// Where the path leads if it is a link, and where the links inside it do.
pub fn linked_from(path: &Path, why: Why) -> Vec<PathBuf> {
    let depth = match why {
        Why::Credentials => 1,
        Why::Git => 2,
        _ => DEPTH,
    };
    let mut targets: Vec<PathBuf> = path.is_symlink().then(|| resolve(path)).into_iter().collect();
    let mut folders = VecDeque::from([(path.to_owned(), 1)]);
    let mut budget = MAX_ENTRIES;
    while let Some((folder, level)) = folders.pop_front().filter(|_| budget > 0) {
        for entry in fs::read_dir(folder).into_iter().flatten().flatten().take(budget) {
            budget -= 1;
            match entry.file_type() {
                Ok(kind) if kind.is_symlink() => targets.push(resolve(&entry.path())),
                // Checkouts kept in an assistant's folder are projects, not settings.
                Ok(kind) if kind.is_dir() && level < depth && entry.file_name() != "worktrees" => {
                    folders.push_back((entry.path(), level + 1));
                }
                _ => {}
            }
        }
    }
    targets
}
