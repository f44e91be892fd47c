//! Which of the host's folders a strict container gets through the gate. The rest of its tree is the system's.

use std::path::{Path, PathBuf};

use cordon_files::Session;
use cordon_home::files::{entries, resolve};

use crate::job::Bind;

/// A container has its own of these, whatever is granted.
const SYSTEM: [&str; 13] =
    ["usr", "etc", "opt", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "proc", "sys", "dev", "cordon"];

/// Programs look in these for the system's own state all the time, and a note for each miss would drown the real ones.
const QUIET: [&str; 7] = ["var", "run", "nix", "boot", "snap", "lost+found", "node_modules"];

/// The folders that are bound into the container, with none inside another. With `is_live` they include those that hold
/// nothing granted, so that an attempt to read there is seen and noted.
pub fn of(session: &Session, user: &Path, is_live: bool) -> Vec<PathBuf> {
    let mut wanted: Vec<PathBuf> = session.with_scope(|scope| {
        scope.granted_paths().map(Into::into).chain(scope.temp_folders.clone()).collect()
    });
    let has_everything = wanted.iter().any(|path| path.parent().is_none());
    wanted.extend(session.rights().mounts.iter().map(|mount| mount.at.clone()));
    wanted.push(user.into());
    if is_live || has_everything {
        let is_plain = |top: &std::fs::DirEntry| {
            top.file_type().is_ok_and(|kind| kind.is_dir())
                && !QUIET.iter().any(|name| top.file_name() == *name)
        };
        wanted.extend(entries(Path::new("/")).filter(is_plain).map(|top| top.path()));
    }
    let root_for = |path: PathBuf| {
        let top = path.iter().nth(1)?;
        let is_among = |names: &[&str]| names.iter().any(|name| top == *name);
        match (is_among(&SYSTEM), is_among(&QUIET)) {
            (false, false) => Some(Path::new("/").join(top)).filter(|top| !top.is_symlink() && top.is_dir()),
            (true, _) if path.iter().count() == 2 || is_among(&["proc", "sys", "dev"]) => None,
            _ => (session.rights().on_host(&path).exists() && resolve(&path) == path).then_some(path),
        }
    };
    let mut roots: Vec<PathBuf> = wanted.into_iter().filter_map(root_for).collect();
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(outer));
    roots
}

/// Binds the roots from a folder that stands for the host's `/`.
pub fn binds(roots: &[PathBuf], tree: &Path) -> Vec<Bind> {
    let bind = |from: &Path, at: &Path| Bind { from: below(tree, from), at: at.into(), writable: true };
    let mut binds: Vec<Bind> = roots.iter().map(|root| bind(root, root)).collect();
    // On macOS the temp folder is a link.
    let temp = resolve("/tmp".as_ref());
    if temp != Path::new("/tmp") && roots.iter().any(|root| temp.starts_with(root)) {
        binds.push(bind(&temp, "/tmp".as_ref()));
    }
    binds
}

pub fn below(tree: &Path, path: &Path) -> PathBuf {
    tree.iter().chain(path.iter().skip(1)).collect()
}

/// Whether a path is in one of the folders that a container has of its own.
pub fn is_system(path: &Path) -> bool {
    path.iter().nth(1).is_some_and(|top| SYSTEM.iter().any(|name| top == *name))
}
