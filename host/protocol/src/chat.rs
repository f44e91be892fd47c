//! Conversations with an assistant in a channel's container, and what a model makes of their turns.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How much an assistant does without asking.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// It asks before it changes anything.
    #[default]
    Ask,
    /// It changes nothing, and proposes a plan.
    Plan,
    /// It asks only what the guard holds.
    Auto,
}

/// Something that an assistant waits for the user to answer.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Card {
    pub kind: CardKind,
    pub title: String,
    /// Markdown for a plan. For an approval, exactly what would be done, as plain text.
    pub detail: String,
    /// Its buttons. There is always one that doesn't allow.
    pub choices: Vec<Choice>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub questions: Vec<Question>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum CardKind {
    Approval,
    Plan,
    Question,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Choice {
    pub id: String,
    pub label: String,
    /// Whether it approves, or submits the answers.
    pub allows: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub text: String,
    /// The user may write another answer.
    pub options: Vec<Suggestion>,
    pub multiple: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Suggestion {
    pub label: String,
    pub description: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Answer {
    /// The id of one of the card's choices.
    pub choice: String,
    /// For each question, the labels that were picked or what was written.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub answers: Vec<Vec<String>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Author {
    User,
    Assistant,
    Thinking,
    Tool,
    Card,
    /// A notice, such as why a turn failed.
    Cordon,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Queued,
    /// For the user's message, its turn is. A card waits for its answer.
    Running,
    Done,
    Failed,
    Stopped,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Message {
    /// Rises in the order in which messages are shown, so a queued one gets a new id when its turn begins.
    pub id: i64,
    /// The id of the user's message that began its turn.
    pub turn: i64,
    pub author: Author,
    pub status: Status,
    #[schemars(with = "String")]
    pub time: Timestamp,
    /// For a tool, one line that says what it does.
    pub text: String,
    /// What a tool was given, and what it gave.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub input: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub card: Option<Card>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub answer: Option<Answer>,
    /// Who sent the user's message, if it came by the bridge.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sender: Option<String>,
}

impl Message {
    /// Its id is zero until it is stored.
    pub fn new(turn: i64, author: Author, status: Status, text: impl Into<String>) -> Self {
        Self {
            id: 0,
            turn,
            author,
            status,
            time: Timestamp::now(),
            text: text.into(),
            input: String::new(),
            output: String::new(),
            card: None,
            answer: None,
            sender: None,
        }
    }
}

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Page {
    /// Gives the messages below this id. Without it, the newest.
    pub before: Option<i64>,
    pub limit: Option<u32>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct History {
    /// The oldest first.
    pub messages: Vec<Message>,
    pub has_earlier: bool,
    pub queue: Vec<Message>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Say {
    pub text: String,
}

/// Without a turn, the last one that has ended.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OfTurn {
    pub turn: Option<i64>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Explanation {
    pub turn: i64,
    pub status: Status,
    /// The first line of the turn's prompt.
    pub prompt: String,
    /// The account, or why there is none.
    pub text: String,
}

/// Other kinds would widen someone's rights.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProposalKind {
    Memory,
    Rename,
    Description,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ProposalStatus {
    Pending,
    Applied,
    Dismissed,
    Failed,
    Withdrawn,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Proposal {
    pub id: i64,
    pub turn: i64,
    pub kind: ProposalKind,
    pub status: ProposalStatus,
    pub title: String,
    /// The learning's text, the new name or the description.
    pub detail: String,
    /// A learning's.
    pub category: String,
    pub why: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    pub apply: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Learned {
    pub proposals: Vec<Proposal>,
    /// The id under which its messages are read and sent.
    pub thread: crate::channel::ChannelId,
}
