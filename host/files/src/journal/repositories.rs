//! Git's objects are shared. A later commit, branch or stash may need one that an entry made, with no change to its file.

use std::path::Path;

/// Whether it is in a repository's store of objects, from which an undo removes nothing. Git prunes what is unused.
pub fn is_object(path: &Path) -> bool {
    let mut in_git_folder = path.iter().skip_while(|name| !name.as_encoded_bytes().ends_with(b".git"));
    in_git_folder.any(|name| name == "objects")
}
