//! Finds the project that a folder is in.

use std::path::{Path, PathBuf};

use cordon_policy::Project;

use crate::files;

/// The git repository around `folder`, else the folder itself, but never `user` or a folder above it.
pub fn find(folder: &Path, user: &Path) -> Option<Project> {
    let folder = folder.canonicalize().ok().filter(|folder| folder.is_dir() && !user.starts_with(folder))?;
    let mut candidates = folder.ancestors().take_while(|above| !user.starts_with(above));
    let checkout = candidates.find(|above| is_checkout(above)).unwrap_or(&folder).to_owned();
    Some(Project { root: main_checkout(&checkout).unwrap_or_else(|| checkout.clone()), checkout })
}

/// The project of a checkout that was found earlier. A repository that has since appeared above it doesn't widen it.
pub fn of_checkout(checkout: &Path, user: &Path) -> Project {
    let found = find(checkout, user).filter(|project| project.checkout == checkout);
    found.unwrap_or_else(|| Project { root: checkout.into(), checkout: checkout.into() })
}

/// The nearest checkout that holds a path, wherever that is.
pub fn checkout_around(path: &Path) -> Option<&Path> {
    path.ancestors().find(|above| is_checkout(above))
}

/// A stray `.git` is not enough, or one made in `/tmp` would join every folder there into a project.
fn is_checkout(folder: &Path) -> bool {
    git_folder(folder).is_some_and(|git| git.join("HEAD").is_file())
}

/// Where a checkout's `.git` leads.
pub fn git_folder(checkout: &Path) -> Option<PathBuf> {
    let dot_git = checkout.join(".git");
    if dot_git.is_dir() { Some(files::resolve(&dot_git)) } else { pointer(&dot_git, "gitdir:") }
}

/// The git folder that all worktrees share.
pub fn common_git_folder(git_folder: &Path) -> PathBuf {
    pointer(&git_folder.join("commondir"), "").unwrap_or_else(|| git_folder.into())
}

/// None unless it is a real worktree of another checkout.
pub fn main_checkout(worktree: &Path) -> Option<PathBuf> {
    let git = git_folder(worktree)?;
    let common = common_git_folder(&git);
    // Anyone can ship a `.git` file that points at another project. A real worktree is pointed back at.
    let is_registered = git.parent()? == common.join("worktrees")
        && pointer(&git.join("gitdir"), "")? == worktree.join(".git");
    is_registered
        .then(|| if common.ends_with(".git") { common.parent().unwrap_or(&common).into() } else { common })
}

/// Reads one of git's files that hold a path.
fn pointer(file: &Path, prefix: &str) -> Option<PathBuf> {
    let text = String::from_utf8(files::read_bounded(file, 8192).ok()?).ok()?;
    Some(files::resolve(&file.parent()?.join(text.strip_prefix(prefix)?.trim())))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::process::Command;

    use super::*;

    fn git(folder: &Path, arguments: &str) {
        let mut git = Command::new("git");
        git.env("GIT_CONFIG_GLOBAL", "/dev/null").args([
            "-c",
            "user.name=t",
            "-c",
            "user.email=t@example.com",
        ]);
        assert!(git.args(arguments.split(' ')).current_dir(folder).output().unwrap().status.success());
    }

    #[test]
    fn projects() {
        let scratch = tempfile::tempdir().unwrap();
        let user = scratch.path().canonicalize().unwrap().join("user");
        for folder in ["app/src", "notes", "impostor"] {
            fs::create_dir_all(user.join(folder)).unwrap();
        }
        git(&user, "init");
        git(&user.join("app"), "init");
        git(&user.join("app"), "commit --allow-empty -m first");
        git(&user.join("app"), "worktree add ../fix");
        fs::copy(user.join("fix/.git"), user.join("impostor/.git")).unwrap();

        let project = |root: &str, checkout: &str| {
            Some(Project { root: user.join(root), checkout: user.join(checkout) })
        };
        for (folder, expected) in [
            ("app/src", project("app", "app")),
            ("fix", project("app", "fix")),
            ("impostor", project("impostor", "impostor")),
            ("notes", project("notes", "notes")),
            (".", None),
            ("..", None),
            ("missing", None),
        ] {
            assert_eq!(find(&user.join(folder), &user), expected, "{folder}");
        }
    }
}
