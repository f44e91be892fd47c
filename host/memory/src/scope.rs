//! Which memories belong to a project.

use std::fs;
use std::path::{Path, PathBuf};

use cordon_home::{files, project};
use cordon_policy::Project;

pub const GLOBAL: &str = "*";

/// The folder that a memory is about.
#[derive(Debug, Clone, PartialEq)]
pub enum Location<'a> {
    Folder(&'a str),
    /// A learning's folder. It holds below there even if that is the home folder.
    Inherited(&'a str),
    /// All that is known of the folder.
    Slug(&'a str),
}

impl<'a> Location<'a> {
    pub fn key(&self) -> String {
        match self {
            Self::Folder(path) => format!("={path}"),
            Self::Inherited(path) => format!("+{path}"),
            Self::Slug(slug) => format!("-{slug}"),
        }
    }

    pub fn from_key(key: &'a str) -> Self {
        match key.split_at_checked(1).unwrap_or_default() {
            ("+", path) => Self::Inherited(path),
            ("-", slug) => Self::Slug(slug),
            (_, path) => Self::Folder(path),
        }
    }

    pub fn text(&self) -> &'a str {
        let (Self::Folder(text) | Self::Inherited(text) | Self::Slug(text)) = self;
        text
    }
}

pub struct Scope {
    user: PathBuf,
    /// Empty for a caller with no project.
    checkouts: Vec<PathBuf>,
}

impl Scope {
    pub fn of(project: Option<&Project>, user: &Path) -> Self {
        let checkouts = project
            .into_iter()
            .flat_map(|own| worktrees(&own.root).chain([own.root.clone(), own.checkout.clone()]));
        Self { user: user.into(), checkouts: checkouts.collect() }
    }

    /// Two folders are related if either holds the other. The home folder holds nearly all, so it stands apart.
    pub fn covers(&self, location: &Location) -> bool {
        let folder = files::expand_tilde(location.text(), &self.user);
        let is_related = |checkout: &PathBuf| folder.starts_with(checkout) || checkout.starts_with(&folder);
        match location {
            Location::Slug(name) => self.checkouts.iter().any(|checkout| slug(checkout) == *name),
            Location::Inherited(GLOBAL) => true,
            _ if !folder.is_absolute() => false,
            _ if self.checkouts.is_empty() => self.user.starts_with(&folder),
            Location::Folder(_) if self.user.starts_with(&folder) => false,
            _ => self.checkouts.iter().any(is_related),
        }
    }
}

/// Cordon files a worktree's memories under the main checkout. Those that were copied in may name the worktree.
fn worktrees(root: &Path) -> impl Iterator<Item = PathBuf> {
    let listed = project::git_folder(root).and_then(|git| fs::read_dir(git.join("worktrees")).ok());
    listed.into_iter().flatten().flatten().filter_map(move |entry| {
        let pointer =
            String::from_utf8(files::read_bounded(&entry.path().join("gitdir"), 8192).ok()?).ok()?;
        let worktree = files::resolve(entry.path().join(pointer.trim()).parent()?);
        (project::main_checkout(&worktree)? == root).then_some(worktree)
    })
}

pub fn slug(folder: &Path) -> String {
    folder.to_string_lossy().replace(':', "").replace('/', "-")
}

/// The project's folder in `rollups/` or `knowledge/`. Two paths can have one slug, and `owner` says whose a folder is.
pub fn own_folder(parent: &Path, directory: &Path, owner: impl Fn(&Path) -> Option<String>) -> PathBuf {
    let slug = slug(directory);
    let usual = parent.join(&slug);
    let apart = parent.join(format!(
        "{}-{}",
        &slug[..slug.floor_char_boundary(200)],
        crate::digest(&directory.to_string_lossy(), 8)
    ));
    let is_usable = slug.len() <= 255
        && !apart.exists()
        && owner(&usual).is_none_or(|owner| Path::new(&owner) == directory);
    if is_usable { usual } else { apart }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn related_folders() {
        let scope = |checkouts: &[&str]| Scope {
            user: "/home/ada".into(),
            checkouts: checkouts.iter().map(Into::into).collect(),
        };
        let (app, none) = (scope(&["/home/ada/code/app", "/srv/fix"]), scope(&[]));
        for (location, in_app, in_none) in [
            (Location::Folder("/home/ada/code/app/src"), true, false),
            (Location::Folder("/home/ada/code"), true, false),
            (Location::Folder("~/code/app/"), true, false),
            (Location::Folder("/srv/fix"), true, false),
            (Location::Folder("/home/ada/code/app2"), false, false),
            (Location::Folder("/home/ada"), false, true),
            (Location::Folder(""), false, false),
            (Location::Inherited("/home/ada"), true, true),
            (Location::Inherited("*"), true, true),
            (Location::Inherited("/home/ada/other"), false, false),
            (Location::Slug("-home-ada-code-app"), true, false),
        ] {
            assert_eq!((app.covers(&location), none.covers(&location)), (in_app, in_none), "{location:?}");
            assert_eq!(Location::from_key(&location.key()), location);
        }
    }
}
