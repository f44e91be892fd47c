//! A conversation with an assistant's program, in lines of JSON on its standard streams. Nothing here does I/O.

mod cards;
mod claude;
mod codex;
pub(crate) mod gate;
mod opencode;
mod pi;
mod reading;
mod rpc;
#[cfg(test)]
mod tests;
mod turn;

use cordon_protocol::chat::{Answer, Card, Mode, Status};
use serde_json::Value;

use crate::json::{each, text};
use crate::plain::words;

/// Which of the assistant's own sessions it starts with.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub enum Begin {
    #[default]
    Fresh,
    Resume(String),
    Fork(String),
}

/// What the host should do, or show. Each `id` is the assistant's own, and names one thing within a turn.
#[derive(Debug, Clone, PartialEq)]
pub enum Step {
    /// A line for the program.
    Send(Value),
    /// The id by which this conversation is resumed or forked.
    Session(String),
    /// The session to resume or fork doesn't exist. The host starts again with a fresh one.
    SessionLost,
    /// More of an answer, in Markdown.
    Text {
        id: String,
        more: String,
    },
    Thought {
        id: String,
        more: String,
    },
    /// A tool call, or news of one. What is none stays as it was.
    Tool {
        id: String,
        title: Option<String>,
        input: Option<String>,
        output: Option<String>,
        status: Status,
    },
    Card {
        id: String,
        card: Card,
    },
    /// The card no longer needs an answer.
    Withdrawn {
        id: String,
    },
    /// With why it failed, in words for the user. An interrupted turn has not failed.
    TurnEnded(Result<(), String>),
}

pub trait Dialogue: Send {
    /// After the program's name.
    fn arguments(&self) -> Vec<String>;

    /// Added to its environment.
    fn variables(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// Begins a turn, which ends with exactly one [`Step::TurnEnded`] or with the program.
    /// The first call greets it too.
    fn prompt(&mut self, text: &str) -> Vec<Step>;

    /// Takes a line that the program printed. It runs in the container, so nothing in it is trusted.
    fn hear(&mut self, line: Value) -> Vec<Step>;

    /// The answer has one of the card's choices, and an entry for each of its questions if that choice allows.
    fn answer(&mut self, id: &str, answer: &Answer) -> Vec<Step>;

    fn interrupt(&mut self) -> Vec<Step>;
}

pub trait Chatting {
    /// An approved plan is carried out as in [`Mode::Ask`], until its turn ends.
    /// `directory` is the one that its program runs in.
    fn dialogue(&self, begin: Begin, mode: Mode, directory: &str) -> Box<dyn Dialogue>;
}
