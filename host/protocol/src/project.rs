//! A channel's files, its repository and what is remembered about it, as the window shows them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::memory::Note;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FileQuery {
    pub path: String,
    /// The one that the caller has.
    pub version: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Listing {
    /// Folders first.
    pub entries: Vec<Listed>,
    pub truncated: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    pub name: String,
    pub is_folder: bool,
    pub is_link: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Paths {
    pub paths: Vec<String>,
    pub truncated: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "DiskFile")]
pub struct File {
    /// With its links resolved, and relative if it is in the channel's own folder.
    pub path: String,
    pub version: String,
    pub writable: bool,
    /// With its own line endings and byte order mark.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Save {
    pub path: String,
    pub text: String,
    /// The one that was edited. None makes a new file.
    pub version: Option<String>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GitStatus {
    /// None while the head is detached.
    pub branch: Option<String>,
    pub upstream: Option<String>,
    pub ahead: u32,
    pub behind: u32,
    pub files: Vec<Changed>,
    pub truncated: bool,
    /// The latest first.
    pub commits: Vec<Commit>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Changed {
    /// Relative to the channel's folder.
    pub path: String,
    /// Its name before it was renamed.
    pub from: Option<String>,
    /// Git's letters. An untracked file is `?` and a conflict `U`, both unstaged.
    pub staged: Option<char>,
    pub unstaged: Option<char>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    pub author: String,
    #[schemars(with = "String")]
    pub time: Timestamp,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DiffQuery {
    pub path: String,
    pub staged: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    /// In git's unified form.
    pub diff: String,
    pub truncated: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Browse {
    pub query: String,
    /// `session`, `learning`, `archived` or `knowledge`.
    #[serde(rename = "type")]
    pub kind: Option<String>,
    pub all_projects: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Remembered {
    /// A learning's id, or a file's path in the memory folder.
    pub id: String,
    #[serde(flatten)]
    pub note: Note,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoteQuery {
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct NoteText {
    pub text: String,
}
