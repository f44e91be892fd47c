//! The journal of changes to files, and undoing them.

use serde::{Deserialize, Serialize};

pub const JOURNAL_ROUTE: &str = "/api/journal";
pub const UNDO_ROUTE: &str = "/api/journal/undo";

/// One call, one run, one command of an assistant's or one undo that changed files.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JournalEntry {
    pub id: String,
    pub time: jiff::Timestamp,
    /// None for an undo.
    pub extension: Option<String>,
    /// The tool, hook or script, or an assistant's command.
    pub what: String,
    /// The checkout that it was called from.
    pub project: Option<String>,
    pub state: EntryState,
    /// How many files, folders and links it changed.
    pub changed: usize,
    /// The first few of them.
    pub paths: Vec<String>,
    /// How many more files it may have removed or changed, which the journal didn't keep because git has them.
    pub left_to_git: u64,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum EntryState {
    Running,
    Done,
    Undone,
    /// It was stopped, and Cordon undid it.
    RolledBack,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct UndoRequest {
    /// Without one, the newest entry of the caller's project.
    pub id: Option<String>,
    pub dry_run: bool,
}

/// What an undo did, or would do.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Undo {
    pub entry: JournalEntry,
    pub changes: Vec<UndoStep>,
    /// The id of the undo's own entry, if it changed anything.
    pub recorded_as: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct UndoStep {
    pub path: String,
    #[serde(flatten)]
    pub action: UndoAction,
    /// From the file as it is to the file as it was. Only a dry run has it, and only for text.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
pub enum UndoAction {
    /// The entry made it.
    Remove,
    /// It gets its content, mode and time back.
    Restore,
    /// The entry removed it.
    Recreate,
    MoveBack {
        from: String,
    },
    /// Something else has changed it since. `earlier` is where its version from before the entry is put.
    Keep {
        earlier: Option<String>,
    },
    /// It gets its content back. What it holds now may be later work, so that is moved to `later`.
    Exchange {
        later: String,
    },
    Failed {
        error: String,
    },
}
