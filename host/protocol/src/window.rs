//! What only the window and the daemon say to each other. `docs/window-api.md` has the order of it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Object;
use crate::channel::ChannelId;
use crate::chat::Message;
use crate::ui::{SideView, StepResult};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct NewLink {
    pub channel_id: Option<ChannelId>,
    /// The link will be on a command line, which other users can read. So only this user's programs may use it.
    pub is_launched: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Link {
    pub url: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignIn {
    pub link: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Session {
    pub token: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedLayout {
    /// The daemon only keeps it.
    pub layout: Object,
    pub by: String,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
#[schemars(rename = "DaemonEvent")]
pub enum Event {
    Ready,
    Channels,
    Layout { channel_id: ChannelId, layout: Object, by: String },
    Message { channel_id: ChannelId, message: Box<Message> },
    Unqueued { channel_id: ChannelId, id: i64 },
    Explanations { channel_id: ChannelId },
    Proposals { channel_id: ChannelId },
    Audit,
}

#[derive(Debug, Clone, Deserialize)]
pub struct TerminalQuery {
    pub channel: ChannelId,
    pub pane: String,
    pub cols: Option<u16>,
    pub rows: Option<u16>,
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromTerminal {
    Screen { cols: u16, rows: u16 },
    Ended { code: Option<i32> },
    Gone { reason: String },
}

#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToTerminal {
    Paste { text: String },
    Resize { cols: u16, rows: u16 },
    Shown { bytes: usize },
}

#[derive(Debug, Clone, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum FromWindow {
    Hello { client_id: String },
    State { state: Object },
    Step { id: String, results: Vec<StepResult> },
    Delegate { id: String, step: usize, channel_id: ChannelId, pane: String, view: Option<SideView> },
    Result { id: String, results: Vec<StepResult>, error: Option<String> },
}

#[derive(Debug, Clone, Serialize, JsonSchema)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum ToWindow {
    Command { id: String, steps: Vec<Value>, timeout_ms: u64, restricted: bool },
    Go { id: String },
    Cancel { id: String },
    Done { id: String, result: StepResult },
}
