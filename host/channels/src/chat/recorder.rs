//! Turns what an assistant does into stored messages. The assistant runs in the container, so all of it is bounded.

use std::sync::Arc;
use std::time::Duration;

use cordon_policy::text;
use cordon_protocol::Error;
use cordon_protocol::channel::ChannelId;
use cordon_protocol::chat::{Answer, Author, Card, CardKind, Message, Status};
use tokio::time::Instant;

use crate::{Channels, Result, shortened};

/// A longer answer goes on in another message.
const MAX_TEXT: usize = 256 << 10;
const MAX_DETAIL: usize = 64 << 10;
const MAX_TITLE: usize = 500;

/// A card is shown whole or not at all, so that nobody approves what they can't see.
const MAX_CARD: usize = 2 << 20;

/// How many of a turn's messages may be open to change at once.
const MAX_OPEN: usize = 256;

/// A growing message is saved and sent whole, so a long one is sent less often.
const PAUSE: Duration = Duration::from_millis(40);
const BYTES_A_MILLISECOND: usize = 1000;

pub struct Recorder {
    channels: Arc<Channels>,
    chat: ChannelId,
    /// What an assistant does between two turns belongs to the last.
    pub turn: i64,
    open: Vec<Open>,
    /// When the changes that aren't shown yet will be.
    pub due: Option<Instant>,
}

struct Open {
    /// The assistant's own id for the message.
    id: String,
    message: Message,
    is_changed: bool,
}

impl Open {
    /// Whether it is an answer or a thought, which grows piece by piece.
    fn is_text(&self) -> bool {
        matches!(self.message.author, Author::Assistant | Author::Thinking)
    }
}

impl Recorder {
    pub fn new(channels: Arc<Channels>, chat: ChannelId) -> Self {
        Self { channels, chat, turn: 0, open: Vec::new(), due: None }
    }

    pub fn is_waiting(&self) -> bool {
        self.open.iter().any(|open| open.message.author == Author::Card)
    }

    fn find(&self, id: &str, author: Author) -> Option<usize> {
        self.open.iter().position(|open| open.id == id && open.message.author == author)
    }

    /// Whatever was being written is complete once something follows it.
    fn add(&mut self, id: String, mut message: Message) -> Result<()> {
        self.close(Status::Done, Open::is_text)?;
        if self.open.len() >= MAX_OPEN {
            // A card waits for the user, and there are few of those.
            let rank =
                |open: &&Open| (open.message.author == Author::Card, open.message.status == Status::Running);
            let oldest = self.open.iter().min_by_key(rank).map_or(0, |open| open.message.id);
            self.close(Status::Stopped, |open| open.message.id == oldest)?;
        }
        self.channels.post(self.chat, &mut message)?;
        self.open.push(Open { id, message, is_changed: false });
        Ok(())
    }

    /// Closes the chosen messages with this status. A message that already has its outcome keeps it.
    fn close(&mut self, status: Status, is_chosen: impl Fn(&Open) -> bool) -> Result<()> {
        for Open { mut message, is_changed, .. } in self.open.extract_if(.., |open| is_chosen(open)) {
            if message.status == Status::Running || is_changed {
                message.status = if message.status == Status::Running { status } else { message.status };
                self.channels.post(self.chat, &mut message)?;
            }
        }
        Ok(())
    }

    fn note_change(&mut self, at: usize) {
        let Open { message, is_changed, .. } = &mut self.open[at];
        let size = message.text.len() + message.input.len() + message.output.len();
        *is_changed = true;
        let pause = PAUSE + Duration::from_millis((size / BYTES_A_MILLISECOND) as u64);
        self.due.get_or_insert(Instant::now() + pause);
    }

    pub fn flush(&mut self) -> Result<()> {
        self.due = None;
        for open in self.open.iter_mut().filter(|open| open.is_changed) {
            open.is_changed = false;
            self.channels.post(self.chat, &mut open.message)?;
        }
        Ok(())
    }

    pub fn write(&mut self, author: Author, id: String, more: &str) -> Result<()> {
        let more = shortened(more, MAX_TEXT);
        match self.find(&id, author).filter(|at| self.open[*at].message.text.len() < MAX_TEXT) {
            Some(at) => {
                self.open[at].message.text += &more;
                self.note_change(at);
                Ok(())
            }
            None if more.trim().is_empty() => Ok(()),
            None => self.add(id, Message::new(self.turn, author, Status::Running, more)),
        }
    }

    pub fn tool(&mut self, id: String, texts: [Option<String>; 3], status: Status) -> Result<()> {
        let [title, input, output] = texts;
        let at = self.find(&id, Author::Tool);
        let new = || Message::new(self.turn, Author::Tool, status, "tool");
        let mut message = at.map_or_else(new, |at| self.open[at].message.clone());
        message.status = if status == Status::Queued { Status::Running } else { status };
        message.text = title.map_or(message.text, |title| text::line(&title, MAX_TITLE));
        message.input = input.map_or(message.input, |input| shortened(&input, MAX_DETAIL));
        message.output =
            output.map_or(message.output, |output| text::printable(&shortened(&output, MAX_DETAIL)).into());
        let Some(at) = at else { return self.add(id, message) };
        self.open[at].message = message;
        self.note_change(at);
        Ok(())
    }

    /// Shows a card. If the card is too long to show, gives the answer that refuses it.
    pub fn ask(&mut self, id: String, card: Card) -> Result<Option<Answer>> {
        if serde_json::to_vec(&card).is_ok_and(|json| json.len() > MAX_CARD) {
            let notice = "The assistant asked for something too long to show, which was refused.";
            self.notice(Status::Failed, notice)?;
            let refusal = card.choices.into_iter().find(|choice| !choice.allows);
            return Ok(refusal.map(|choice| Answer { choice: choice.id, answers: Vec::new() }));
        }
        self.withdraw(&id)?;
        let title = text::line(&card.title, MAX_TITLE);
        let message = Message::new(self.turn, Author::Card, Status::Running, title);
        self.add(id, Message { card: Some(card), ..message })?;
        self.flush().map(|()| None)
    }

    pub fn withdraw(&mut self, id: &str) -> Result<()> {
        self.close(Status::Stopped, |open| open.id == id && open.message.author == Author::Card)
    }

    /// Gives the assistant's id for the card, and whether the answer approves a plan.
    pub fn answer(&mut self, message: i64, answer: &Answer) -> Result<(String, bool)> {
        let found = self.open.iter_mut().find(|open| open.message.id == message);
        let Some(Open { id, message: Message { card: Some(card), answer: given, .. }, .. }) = found else {
            return Err(Error::conflict("that card no longer waits for an answer"));
        };
        let choices = || card.choices.iter().map(|choice| choice.id.as_str()).collect::<Vec<_>>().join(", ");
        let choice = card.choices.iter().find(|choice| choice.id == answer.choice);
        let allows =
            choice.ok_or_else(|| Error::invalid(format!("the card's choices are {}", choices())))?.allows;
        let is_blank = |answers: &Vec<String>| answers.iter().all(|one| one.trim().is_empty());
        let count = card.questions.len();
        if allows && (answer.answers.len() != count || answer.answers.iter().any(is_blank)) {
            return Err(Error::invalid(format!("give one answer for each of the card's {count} questions")));
        }
        let answered = (id.clone(), allows && card.kind == CardKind::Plan);
        *given = Some(answer.clone());
        self.close(Status::Done, |open| open.message.id == message).map(|()| answered)
    }

    pub fn notice(&mut self, status: Status, words: &str) -> Result<()> {
        self.close(Status::Done, Open::is_text)?;
        let mut notice = Message::new(self.turn, Author::Cordon, status, shortened(words.trim(), 4000));
        self.channels.post(self.chat, &mut notice)
    }

    /// Closes all that is open.
    pub fn end(&mut self, is_complete: bool) -> Result<()> {
        self.due = None;
        self.close(Status::Done, |open| is_complete && open.is_text())?;
        self.close(Status::Stopped, |_| true)
    }
}
