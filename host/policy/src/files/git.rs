//! What the `git` capability may change in a repository's own folders.

use std::path::{Path, PathBuf};

use super::{Access, FileFacts, Made};

/// Git takes no command and no setting from these. The folders of an unfinished rebase are missing, since they list
/// commands to run.
#[rustfmt::skip]
const STATE_FILES: [&str; 17] = [
    "HEAD", "ORIG_HEAD", "FETCH_HEAD", "MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "REBASE_HEAD", "AUTO_MERGE",
    "MERGE_MSG", "MERGE_MODE", "MERGE_RR", "SQUASH_MSG", "COMMIT_EDITMSG", "TAG_EDITMSG", "index", "packed-refs",
    "packed-refs.new",
];

/// Git's temporary indexes start with these.
const OTHER_INDEXES: [&str; 4] = ["index.stash.", "next-index-", "sharedindex.", "sharedindex_"];

/// The git folders of the caller's checkout.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct GitFolders {
    pub own: PathBuf,
    /// The one that all worktrees share.
    pub common: PathBuf,
}

impl GitFolders {
    /// Whether staging, committing, stashing or branching could need this change.
    pub(super) fn is_everyday_change(&self, access: Access, path: &Path, facts: FileFacts) -> bool {
        let (below, is_own) = match (path.strip_prefix(&self.own), path.strip_prefix(&self.common)) {
            (Ok(below), _) => (below, true),
            (_, Ok(below)) => (below, false),
            _ => return false,
        };
        let Some(names) = below.iter().map(|name| name.to_str()).collect::<Option<Vec<_>>>() else {
            return false;
        };
        let is_plain = facts.link.is_none() && !facts.special && !facts.executable;
        let is_shared = facts.hard_linked && access == Access::Write;
        // With a `HEAD` in it, a folder could pass for a repository that has settings of its own.
        let has_no_head = |names: &[&str]| !names.iter().any(|name| name.eq_ignore_ascii_case("head"));
        let is_allowed = match names.as_slice() {
            // GitPython and libgit2 write an object here before they move it to its folder.
            ["objects", name] if name.starts_with("obj") || name.starts_with("tmp_obj") => !facts.folder,
            ["objects", folder, rest @ ..] => {
                let is_for_objects = *folder == "pack" || folder.len() == 2;
                let destroys = !facts.missing && facts.made == Made::No && access == Access::Move;
                is_for_objects && rest.len() <= 1 && has_no_head(rest) && !destroys
            }
            ["refs", kind, ..] => !kind.eq_ignore_ascii_case("replace") && has_no_head(&names),
            ["logs"] => facts.folder && access == Access::Write,
            ["logs", "refs", ..] | ["reftable", _] => has_no_head(&names),
            ["logs", "HEAD" | "HEAD.lock"] => is_own,
            ["HEAD"] => is_own && access != Access::Move && !facts.folder,
            [name] => {
                let name = name.strip_suffix(".lock").unwrap_or(name);
                let is_state =
                    STATE_FILES.contains(&name) || OTHER_INDEXES.iter().any(|start| name.starts_with(start));
                is_state && !facts.folder && (is_own || name.starts_with("packed-refs"))
            }
            _ => false,
        };
        is_allowed && is_plain && !is_shared
    }
}
