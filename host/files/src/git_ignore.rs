//! Whether git ignores a path.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use cordon_git::{Repository, Unsaved};
use cordon_home::{files, project};
use gix_glob::pattern::Case;

use crate::Disk;
use crate::spot::Spot;

const MAX_IGNORE_FILE: u64 = 1 << 20;

impl Disk {
    /// Whether a file is in a checkout that neither tracks nor ignores it.
    pub fn is_new_to_git(&self, path: &Path) -> anyhow::Result<bool> {
        let spot = Spot::find(path);
        let Some(root) = project::checkout_around(&spot.path).filter(|_| spot.status.is_ok()) else {
            return Ok(false);
        };
        // A file that is asked about is mostly ignored, and that can be told without starting git.
        if names(root, &spot.path, false, self.machine.home()) {
            return Ok(false);
        }
        let Some(repository) = Repository::at(root)? else { return Ok(false) };
        Ok(!repository.unsaved(&spot.path, Unsaved::Untracked)?.is_empty())
    }
}

/// Whether a rule of the usual ignore files names this path. Git may also ignore it for a folder above it, or by a file
/// that `core.excludesFile` names.
pub fn names(checkout: &Path, path: &Path, is_folder: bool, home: &Path) -> bool {
    let Ok(inside) = path.strip_prefix(checkout) else { return false };
    let exclude =
        project::git_folder(checkout).map(|git| project::common_git_folder(&git).join("info/exclude"));
    let for_all = [home.join(".config/git/ignore")].into_iter().chain(exclude).map(|file| (file, None));
    let above: Vec<&Path> = inside.ancestors().skip(1).collect();
    let nested = above.iter().rev().map(|above| (checkout.join(above).join(".gitignore"), Some(checkout)));
    let mut rules = gix_ignore::Search::default();
    for (file, root) in for_all.chain(nested) {
        if let Ok(text) = files::read_bounded(&file, MAX_IGNORE_FILE) {
            let _ = rules.add_patterns_buffer(&text, file, root, Default::default());
        }
    }
    let path = inside.as_os_str().as_bytes().into();
    let rule = rules.pattern_matching_relative_path(path, Some(is_folder), Case::Sensitive);
    rule.is_some_and(|rule| !rule.pattern.is_negative())
}
