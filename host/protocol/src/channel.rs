//! Channels: a folder, with its conversations, terminals and layout.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use cordon_policy::{Capability, Invalid, serde_as_text, text};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::chat::Mode;

/// Written as `ch-1`. None is ever used again.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChannelId(pub i64);

impl FromStr for ChannelId {
    type Err = Invalid;

    fn from_str(id: &str) -> Result<Self, Invalid> {
        let number = id.strip_prefix("ch-").and_then(|number| number.parse().ok()).map(Self);
        number.filter(|number| number.to_string() == id).ok_or_else(|| {
            Invalid(format!(
                "`{}` is no channel's id, which looks like ch-1\n  list them with: cordon channel list",
                text::line(id, 40)
            ))
        })
    }
}

impl fmt::Display for ChannelId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("ch-{}", self.0))
    }
}

serde_as_text!(ChannelId);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Channel {
    pub channel_id: ChannelId,
    pub name: String,
    pub description: String,
    pub dir_path: PathBuf,
    /// The project's main checkout.
    pub root_dir_path: PathBuf,
    /// Some for a thread.
    pub parent_id: Option<ChannelId>,
    pub worktree: bool,
    pub branch: Option<String>,
    /// The one that its chat and its `docker-agent` panes use. None if none is installed.
    pub assistant: Option<String>,
    pub mode: Mode,
    /// Its own. A thread has its channel's too.
    pub grants: Vec<Capability>,
    /// Whether its chat's container runs.
    pub container_running: bool,
    pub agent_running: bool,
    /// Whether a card waits for its answer.
    pub agent_waiting: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NewChannel {
    /// A folder that has a channel gives that one.
    pub dir_path: Option<PathBuf>,
    /// In place of a folder, for a thread.
    pub parent_id: Option<ChannelId>,
    pub name: Option<String>,
    /// Gives a thread a git worktree, on the branch of its name.
    pub worktree: bool,
    pub assistant: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ChannelChange {
    pub name: Option<String>,
    pub description: Option<String>,
    pub assistant: Option<String>,
    pub mode: Option<Mode>,
    pub grant: Vec<Capability>,
    pub revoke: Vec<Capability>,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Removal {
    /// Removes a worktree even if it has changes that aren't committed.
    pub force: bool,
}

/// Which conversation an assistant's pane starts with: the chat's own, a copy of it, or a new one.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum OpenMode {
    Resume,
    #[default]
    Fork,
    Fresh,
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OpenPane {
    pub open_mode: OpenMode,
}

/// A `chat-side` pane's conversation.
#[derive(Debug, Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct SideChat {
    pub channel_id: ChannelId,
    pub mode: Mode,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct InstalledAssistant {
    pub name: String,
    pub title: String,
}
