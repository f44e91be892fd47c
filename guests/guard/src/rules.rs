//! The built-in rules. `docs/guard.md` lists the same names.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Alert,
    Ask,
    Deny,
}

pub struct Rule {
    pub name: &'static str,
    pub level: Level,
    /// Follows what was found, as in "`git reset --hard` discards uncommitted work".
    pub effect: &'static str,
}

macro_rules! rules {
    ($($constant:ident $name:literal $level:ident $effect:literal;)*) => {
        $(pub const $constant: &Rule = &Rule { name: $name, level: Level::$level, effect: $effect };)*
        pub const ALL: &[&Rule] = &[$($constant),*];
    };
}

rules! {
    WIPE_SYSTEM "wipe-system" Deny "would destroy the system's files";
    WIPE_HOME "wipe-home" Deny "would destroy the home folder";
    DISK_FORMAT "disk-format" Deny "would erase a disk";
    FORK_BOMB "fork-bomb" Deny "would start processes until the machine stops";
    PRIVATE_KEY "private-key" Deny "would expose a private key or stored credentials";
    SYSTEM_FILES "system-files" Deny "would change the system's own files";
    CORDON_TOKENS "cordon-tokens" Deny "would reach Cordon's tokens, secrets or consent";
    CORDON_APPROVE "cordon-approve" Deny "is for the user alone to run";
    CORDON_OWNER "cordon-owner" Ask "acts as Cordon's owner";
    CORDON_SETTINGS "cordon-settings" Ask "would change Cordon's settings, or those that install its hooks";
    REMOVE_OUTSIDE "remove-outside-project" Ask "would delete files outside the project";
    REMOVE_PROJECT "remove-project" Ask "would delete the whole project or its git history";
    REMOVE_UNKNOWN "remove-unknown" Ask "would delete a folder whose path is not known until it runs";
    REMOVE_WORKTREE "remove-worktree" Ask "would remove a worktree that has uncommitted work";
    NOT_KEPT "not-kept" Ask "would destroy what the journal can't keep, so that it can't be undone";
    SENSITIVE_FILE "sensitive-file" Ask "would change secrets or a start-up file";
    FORCE_PUSH "force-push" Ask "can overwrite commits on the remote";
    HARD_RESET "hard-reset" Ask "discards uncommitted work";
    GIT_CLEAN "git-clean" Ask "deletes untracked files, which git can't bring back";
    DISCARD_EDITS "discard-edits" Ask "discards uncommitted edits";
    DROP_HISTORY "drop-git-history" Ask "deletes branches, stashes or history";
    SQL_DESTROY "sql-destroy" Ask "destroys data in a database";
    DATABASE_RESET "database-reset" Ask "empties or drops a database";
    INFRA_DESTROY "infra-destroy" Ask "destroys deployed resources";
    VOLUME_REMOVAL "volume-removal" Ask "deletes container volumes with their data";
    MIRROR_DELETE "mirror-delete" Ask "deletes from the other side whatever its source lacks";
    DATASTORE_DELETE "datastore-delete" Ask "destroys data through a data store's HTTP API";
    FORGE_DELETE "forge-delete" Ask "deletes or gives up something on a forge such as GitHub";
    UNPUBLISH "unpublish" Ask "withdraws a published package, or someone's access to it";
    HOSTING_DELETE "hosting-delete" Ask "takes down a hosted site, or deletes its settings";
    MAKE_PUBLIC "make-public" Ask "opens something private to everyone";
    PRINT_SECRET "print-secret" Ask "would print credentials into the transcript";
    SEND_SECRET "send-secret" Ask "would send credentials or the environment off this machine";
    COMMIT_SECRET "commit-secret" Ask "would put secrets under version control";
    SEARCH_SECRETS "search-secrets" Ask "searches a folder that holds credentials, and could print them";
    MACHINE_STATE "machine-state" Ask "removes, disables or locks out something that is set up on the machine";
    BROAD_KILL "broad-kill" Ask "would also end processes that belong to other work";
    KILL_TMUX "kill-tmux" Ask "would end the user's tmux sessions, with all that runs in them";
    ASSISTANT_DELETE "assistant-delete" Ask "discards work through one of the assistant's own tools";
    POWER "power" Ask "stops the machine, or all of the user's processes or scheduled jobs";
    RUN_DOWNLOAD "run-download" Ask "runs a download that nobody has read";
    UNDECIDED "undecided" Ask "could not be judged";
}
