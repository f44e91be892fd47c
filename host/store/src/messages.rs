//! A chat's history and its queue. A turn's messages follow its prompt, up to the next one.

use anyhow::Result;
use cordon_protocol::channel::ChannelId;
use cordon_protocol::chat::{Message, Status};
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Params, params};
use serde_json::to_string;

use crate::{ChannelStore, begin};

impl ChannelStore {
    fn messages(&self, condition: &str, values: impl Params) -> Result<Vec<Message>> {
        let rows = self.rows(&format!("SELECT id, body FROM messages WHERE {condition}"), values)?;
        Ok(rows.into_iter().map(|(id, message)| Message { id, ..message }).collect())
    }

    /// Gives a new one its id.
    pub fn save_message(&self, chat: ChannelId, message: &mut Message) -> Result<()> {
        let body = to_string(message)?;
        if message.id == 0 {
            message.id =
                self.insert("INSERT INTO messages (channel, body) VALUES (?, ?)", params![chat.0, body])?;
            return Ok(());
        }
        self.change("UPDATE messages SET body = ? WHERE id = ?", params![body, message.id]).map(drop)
    }

    /// The last ones before an id and the queue, each with the oldest first. One statement reads both, so that a message
    /// whose turn is just beginning is in one of them.
    pub fn history_and_queue(
        &self,
        chat: ChannelId,
        before: i64,
        limit: u32,
    ) -> Result<(Vec<Message>, Vec<Message>)> {
        let condition = "id IN (SELECT id FROM \
             (SELECT id FROM messages WHERE channel = ?1 AND id < ?2 AND +status != 'queued' ORDER BY id DESC LIMIT ?3) \
             UNION ALL SELECT id FROM messages WHERE status = 'queued' AND channel = ?1) ORDER BY id";
        let both = self.messages(condition, params![chat.0, before, limit])?;
        Ok(both.into_iter().partition(|message| message.status != Status::Queued))
    }

    /// From a prompt on, perhaps only to its turn's end, the oldest first. Of more than `limit`, the middle is left out.
    pub fn history_from(
        &self,
        chat: ChannelId,
        first: i64,
        is_one_turn: bool,
        limit: u32,
    ) -> Result<Vec<Message>> {
        let later = "channel = ? AND id > ? AND author = 'user' AND +status != 'queued' ORDER BY id LIMIT 1";
        let next = if is_one_turn { self.messages(later, [chat.0, first])?.pop() } else { None };
        let end = next.map_or(i64::MAX, |prompt| prompt.id);
        let half = |first: i64, order| {
            let condition = format!(
                "channel = ? AND id >= ? AND id < ? AND +status != 'queued' ORDER BY id {order} LIMIT ?"
            );
            self.messages(&condition, params![chat.0, first, end, limit / 2])
        };
        let mut messages = half(first, "ASC")?;
        messages.extend(half(messages.last().map_or(first, |last| last.id + 1), "DESC")?.into_iter().rev());
        Ok(messages)
    }

    /// Those that are queued, or those that run.
    pub fn with_status(&self, chat: ChannelId, status: Status) -> Result<Vec<Message>> {
        self.messages("status = ? ->> '$' AND channel = ? ORDER BY id", params![to_string(&status)?, chat.0])
    }

    /// The prompt of the last turn that has ended.
    pub fn last_prompt(&self, chat: ChannelId) -> Result<Option<Message>> {
        let condition = "channel = ? AND author = 'user' AND +status NOT IN ('queued', 'running') ORDER BY id DESC LIMIT 1";
        Ok(self.messages(condition, [chat.0])?.pop())
    }

    /// A message by the id that it has or had in the queue. None if it was taken out.
    pub fn once_queued(&self, id: i64) -> Result<Option<Message>> {
        Ok(self.messages("id = ?1 OR queued_as = ?1", [id])?.pop())
    }

    /// Says whether it was there.
    pub fn unqueue(&self, chat: ChannelId, id: i64) -> Result<bool> {
        Ok(self.change(
            "DELETE FROM messages WHERE id = ? AND channel = ? AND status = 'queued'",
            [id, chat.0],
        )? > 0)
    }

    /// Moves the first of the queue to the history's end, as a turn that runs. Also gives the id that it had.
    pub fn begin_turn(&self, chat: ChannelId) -> Result<Option<(i64, Message)>> {
        let mut connection = self.connection.lock();
        let transaction = begin(&mut connection)?;
        let take = "DELETE FROM messages WHERE id = \
                    (SELECT min(id) FROM messages WHERE status = 'queued' AND channel = ?) RETURNING id, body";
        let taken: Option<(i64, String)> =
            transaction.query_row(take, [chat.0], |row| row.try_into()).optional()?;
        let Some((queued_as, body)) = taken else { return Ok(None) };
        let add = "INSERT INTO messages (channel, body, queued_as) VALUES (?, '{}', ?)";
        transaction.execute(add, [chat.0, queued_as])?;
        let id = transaction.last_insert_rowid();
        let message = Message {
            id,
            turn: id,
            status: Status::Running,
            time: Timestamp::now(),
            ..serde_json::from_str(&body)?
        };
        transaction
            .execute("UPDATE messages SET body = ? WHERE id = ?", params![to_string(&message)?, id])?;
        transaction.commit()?;
        Ok(Some((queued_as, message)))
    }
}
