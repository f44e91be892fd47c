//! Chats. Each has a stored queue, and one task that takes its turns.

mod program;
mod recorder;
mod talker;

use std::sync::Arc;

use cordon_protocol::Error;
use cordon_protocol::channel::ChannelId;
use cordon_protocol::chat::{Answer, Author, History, Message, Page, Status};
use cordon_protocol::window::Event;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};

use self::program::Doors;
use self::talker::Talker;
use crate::roster::Kind;
use crate::{Channels, Result};

const MAX_TEXT: usize = 256 << 10;
const MAX_QUEUED: usize = 100;
const MAX_PAGE: u32 = 2000;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Activity {
    /// Whether a turn runs or is queued.
    pub is_running: bool,
    /// Whether a card waits for its answer.
    pub is_waiting: bool,
}

/// The handle to a chat's task, which ends when the handle is dropped.
pub struct Chat {
    orders: mpsc::UnboundedSender<(Order, oneshot::Sender<Result<()>>)>,
    activity: Arc<Mutex<Activity>>,
    /// The container's socket, which the chat shares with its side chats.
    doors: Arc<Doors>,
}

enum Order {
    LookAtQueue,
    Answer(i64, Answer),
    Stop,
    Restart,
}

impl Channels {
    fn chat(self: &Arc<Self>, id: ChannelId) -> Result<Arc<Chat>> {
        let place = self.place_of(id)?.0;
        let doors = if place == id { Arc::default() } else { self.chat(place)?.doors.clone() };
        let start = || {
            let (orders, queue) = mpsc::unbounded_channel();
            let chat = Chat { orders, activity: Arc::default(), doors };
            self.runtime.spawn(Talker::new(self.clone(), id, &chat).run(queue));
            Arc::new(chat)
        };
        Ok(self.chats.lock().entry(id).or_insert_with(start).clone())
    }

    /// Sends the order at once. The future only waits for its outcome.
    fn order(
        self: &Arc<Self>,
        id: ChannelId,
        order: Order,
    ) -> Result<impl Future<Output = Result<()>> + use<>> {
        let (done, is_done) = oneshot::channel();
        let _ = self.chat(id)?.orders.send((order, done));
        Ok(async { is_done.await.unwrap_or_else(|_| Err(Error::not_found("this chat was removed"))) })
    }

    pub(crate) fn resume_chat(self: &Arc<Self>, id: ChannelId) -> Result<()> {
        let running = self.store.with_status(id, Status::Running)?;
        for message in &running {
            self.post(id, &mut Message { status: Status::Stopped, ..message.clone() })?;
        }
        if let Some(prompt) = running.iter().find(|message| message.author == Author::User) {
            let notice = "The daemon stopped during this turn. Send a message to go on.";
            self.post(id, &mut Message::new(prompt.turn, Author::Cordon, Status::Stopped, notice))?;
        }
        if !self.store.with_status(id, Status::Queued)?.is_empty() {
            drop(self.order(id, Order::LookAtQueue)?);
        }
        Ok(())
    }

    /// Stores a message or its change, and shows it.
    pub(crate) fn post(&self, id: ChannelId, message: &mut Message) -> Result<()> {
        self.store.save_message(id, message)?;
        self.emit(Event::Message { channel_id: id, message: Box::new(message.clone()) });
        Ok(())
    }

    pub fn activity(&self, id: ChannelId) -> Activity {
        let activity = self.chats.lock().get(&id).map(|chat| *chat.activity.lock()).unwrap_or_default();
        let is_queued = || self.store.with_status(id, Status::Queued).is_ok_and(|queue| !queue.is_empty());
        // The checks are in this order, since a message leaves the queue only once its chat is marked as running.
        Activity { is_running: activity.is_running || is_queued() || self.is_marked_running(id), ..activity }
    }

    pub(crate) fn is_marked_running(&self, id: ChannelId) -> bool {
        self.chats.lock().get(&id).is_some_and(|chat| chat.activity.lock().is_running)
    }

    /// A channel's chat and its side chats.
    fn chats_in(&self, id: ChannelId) -> Vec<ChannelId> {
        let sides = self.children(id).into_iter().filter(|(_, kind)| matches!(kind, Kind::Side(_)));
        sides.map(|(side, _)| side).chain([id]).collect()
    }

    pub(crate) fn activity_within(&self, id: ChannelId) -> Activity {
        let all: Vec<_> = self.chats_in(id).into_iter().map(|chat| self.activity(chat)).collect();
        Activity {
            is_running: all.iter().any(|one| one.is_running),
            is_waiting: all.iter().any(|one| one.is_waiting),
        }
    }

    pub fn history(&self, id: ChannelId, Page { before, limit }: Page) -> Result<History> {
        self.record(id)?;
        let limit = limit.unwrap_or(100).clamp(1, MAX_PAGE);
        let (mut messages, queue) =
            self.store.history_and_queue(id, before.unwrap_or(i64::MAX), limit + 1)?;
        let has_earlier = messages.len() > limit as usize;
        messages.drain(..usize::from(has_earlier));
        Ok(History { messages, has_earlier, queue })
    }

    /// The messages from a turn's prompt on, or only that turn's. The middle of a very long history is left out.
    pub fn history_from(&self, id: ChannelId, turn: i64, is_one_turn: bool) -> Result<Vec<Message>> {
        Ok(self.store.history_from(id, turn, is_one_turn, MAX_PAGE)?)
    }

    /// A message as it is now, by the id that [`Channels::say`] gave it. None if it was taken from the queue.
    pub fn said(&self, id: i64) -> Result<Option<Message>> {
        Ok(self.store.once_queued(id)?)
    }

    pub fn say(self: &Arc<Self>, id: ChannelId, text: String, sender: Option<String>) -> Result<Message> {
        self.enqueue(id, Message { sender, ..Message::new(0, Author::User, Status::Queued, text) })
    }

    pub(crate) fn enqueue(self: &Arc<Self>, id: ChannelId, mut message: Message) -> Result<Message> {
        self.record(id)?;
        if message.text.trim().is_empty() {
            return Err(Error::invalid("the message is blank"));
        } else if message.text.len() > MAX_TEXT {
            return Err(Error::invalid(
                "a message may have at most 256KiB\n  put it in a file, and send its path",
            ));
        } else if self.store.with_status(id, Status::Queued)?.len() >= MAX_QUEUED {
            return Err(Error::conflict(format!(
                "{MAX_QUEUED} messages are queued already\n  wait, or take some out"
            )));
        }
        // The lock keeps the message's turn from starting before the windows have heard of the message.
        let chat = self.chat(id)?;
        let posting = chat.activity.lock();
        self.post(id, &mut message)?;
        drop((posting, self.order(id, Order::LookAtQueue)?));
        Ok(message)
    }

    pub fn unqueue(&self, id: ChannelId, message: i64) -> Result<()> {
        if !self.store.unqueue(id, message)? {
            return Err(Error::conflict("that message is no longer in the queue"));
        }
        self.emit(Event::Unqueued { channel_id: id, id: message });
        Ok(())
    }

    pub async fn answer(self: &Arc<Self>, id: ChannelId, message: i64, answer: Answer) -> Result<()> {
        self.order(id, Order::Answer(message, answer))?.await
    }

    /// Stops the running turn. Queued messages still get their turns.
    pub async fn stop(self: &Arc<Self>, id: ChannelId) -> Result<()> {
        self.order(id, Order::Stop)?.await
    }

    /// Makes the assistant forget the conversation. The chat's history stays.
    pub async fn restart(self: &Arc<Self>, id: ChannelId) -> Result<()> {
        self.order(id, Order::Restart)?.await
    }
}
