//! What git would run from a working tree: folders under other names, hooks, and included settings.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use cordon_home::files::{expand_tilde, read_bounded, resolve};
use cordon_home::project::{common_git_folder, git_folder};
use cordon_policy::{ProtectedPath, Protection, Why};

use super::links::linked_from;

/// Bounds a chain or loop of includes.
const MAX_CONFIG_FILES: usize = 64;
const MAX_CONFIG_SIZE: u64 = 4 << 20;

/// Whether git would take this folder for a repository's own, as it does a bare one.
pub fn is_git_folder(folder: &Path) -> bool {
    folder.join("HEAD").is_file() && ["objects", "commondir"].iter().any(|name| folder.join(name).exists())
}

/// Empty unless the folder is a checkout. `listed` has the user's own git settings among it.
pub fn protections(checkout: &Path, listed: &[Protection], home: &Path) -> Vec<Protection> {
    let Some(git) = git_folder(checkout) else { return Vec::new() };
    let common = common_git_folder(&git);
    let mut configs = vec![common.join("config"), git.join("config.worktree"), "/etc/gitconfig".into()];
    for protection in listed {
        if let Protection { place: ProtectedPath::Path(path), why: Why::Git } = protection {
            configs.push(if path.is_dir() { path.join("config") } else { path.clone() });
        }
    }
    let mut folders = vec![common.join("hooks")];
    let mut next = 0;
    while let Some(config) = configs.get(next).filter(|_| next < MAX_CONFIG_FILES).cloned() {
        next += 1;
        let beside = config.parent().unwrap_or(&config);
        for (section, value) in named_paths(&config) {
            let value = expand_tilde(value, home);
            match section {
                Named::Include => configs.push(beside.join(value)),
                Named::Hooks => folders.push(checkout.join(value)),
            }
        }
    }
    let linked: Vec<_> = folders.iter().flat_map(|folder| linked_from(folder, Why::Git)).collect();
    let paths = [git, common].into_iter().chain(configs).chain(folders).chain(linked);
    paths.map(|path| Protection { place: ProtectedPath::Path(resolve(&path)), why: Why::Git }).collect()
}

#[derive(Clone, Copy)]
enum Named {
    Include,
    Hooks,
}

/// Every such path in a config file. An include's condition is not weighed, since it may hold later.
fn named_paths(config: &Path) -> Vec<(Named, PathBuf)> {
    let Ok(bytes) = read_bounded(config, MAX_CONFIG_SIZE) else { return Vec::new() };
    let metadata = gix_config::file::Metadata::api();
    let Ok(config) = gix_config::File::from_bytes_no_includes(&bytes, metadata, Default::default()) else {
        return Vec::new();
    };
    let mut paths = Vec::new();
    for (section, key, named) in [
        ("include", "path", Named::Include),
        ("includeIf", "path", Named::Include),
        ("core", "hooksPath", Named::Hooks),
        ("init", "templateDir", Named::Hooks),
    ] {
        let values =
            config.sections_by_name(section).into_iter().flatten().flat_map(|section| section.values(key));
        paths.extend(
            values.filter(|value| !value.is_empty()).map(|value| (named, OsStr::from_bytes(&value).into())),
        );
    }
    paths
}
