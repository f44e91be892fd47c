//! A chat, the Learn view or the Explain view, as steps read it, send to it and wait on it.

use std::sync::Arc;
use std::time::Duration;

use cordon_channels::Channels;
use cordon_protocol::Error;
use cordon_protocol::channel::ChannelId;
use cordon_protocol::chat::{Author, Explanation, Message, Page, Proposal, Status};
use regex::Regex;
use serde::Serialize;
use tokio::time::Instant;

use crate::Result;

/// A streaming answer changes more often than is worth a look.
const LOOK_EVERY: Duration = Duration::from_millis(25);

pub struct Conversation {
    channels: Arc<Channels>,
    /// The chat, or the Learn thread.
    id: ChannelId,
    view: View,
    /// The id in the queue of what this command sent last.
    sent: Option<i64>,
}

#[derive(Clone, Copy, PartialEq)]
enum View {
    Chat,
    /// With its channel.
    Learn(ChannelId),
    Explain,
}

pub struct Terms {
    pub pattern: Option<Regex>,
    pub quiet: Duration,
    pub lines: usize,
}

/// As it is in JSON.
fn word(value: impl Serialize) -> String {
    serde_json::to_value(value).ok().and_then(|word| word.as_str().map(Into::into)).unwrap_or_default()
}

fn last_lines(text: &str, count: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    lines[lines.len().saturating_sub(count)..].join("\n")
}

fn proposal(Proposal { id, status, kind, title, detail, why, .. }: &Proposal) -> String {
    let (kind, detail) = (word(kind), detail.replace('\n', "\n  "));
    let why = if why.is_empty() { String::new() } else { format!("\n  why: {why}") };
    format!(
        "- #{id} [{}] {}{}: {title}\n  {detail}{why}\n",
        word(status),
        kind[..1].to_uppercase(),
        &kind[1..]
    )
}

fn explanation(Explanation { turn, status, prompt, text }: &Explanation) -> String {
    let error = if *status == Status::Failed { "error: " } else { "" };
    format!("## turn #{turn} ({})\nprompt: {prompt}\n{error}{text}", word(status)).trim_end().into()
}

/// One that is still being written could match by its start.
fn replies(messages: &[Message]) -> String {
    let is_reply = |own: &&Message| own.author == Author::Assistant && own.status != Status::Running;
    messages.iter().filter(is_reply).map(|own| own.text.as_str()).collect::<Vec<_>>().join("\n")
}

impl Conversation {
    pub fn chat(channels: Arc<Channels>, id: ChannelId) -> Self {
        Self { channels, id, view: View::Chat, sent: None }
    }

    pub fn learn(channels: Arc<Channels>, channel: ChannelId) -> Result<Self> {
        Ok(Self { id: channels.learned(channel)?.thread, channels, view: View::Learn(channel), sent: None })
    }

    pub fn explain(channels: Arc<Channels>, id: ChannelId) -> Self {
        Self { channels, id, view: View::Explain, sent: None }
    }

    pub fn send(&mut self, text: String, submit: bool, sender: &str) -> Result<()> {
        if self.view == View::Explain {
            return Err(Error::invalid("the Explain view takes no input"));
        } else if !submit {
            return Err(Error::invalid("a chat takes only whole messages\n  leave out `submit`"));
        } else if self.channels.activity(self.id).is_waiting {
            return Err(Error::conflict(
                "the chat is waiting for the user to answer a card\n  send this once they have",
            ));
        }
        self.sent = Some(self.channels.say(self.id, text, Some(sender.into()))?.id);
        Ok(())
    }

    fn latest(&self, count: usize) -> Result<Vec<Message>> {
        Ok(self.channels.history(self.id, Page { before: None, limit: Some(count as u32) })?.messages)
    }

    pub fn read(&self, lines: usize) -> Result<String> {
        let messages = || -> Result<String> {
            let shown = self.latest(lines)?.into_iter().filter(|own| own.author != Author::Thinking);
            Ok(shown
                .map(|own| format!("{}: {}", word(own.author), own.text.trim()))
                .collect::<Vec<_>>()
                .join("\n\n"))
        };
        let text = match self.view {
            View::Chat => messages()?,
            View::Learn(channel) => match (self.channels.learned(channel)?.proposals, messages()?) {
                (proposals, thread) if proposals.is_empty() && thread.is_empty() => {
                    "Nothing has been proposed yet.".into()
                }
                (proposals, thread) => format!(
                    "Proposals:\n{}\nLearn thread:\n{thread}",
                    proposals.iter().map(proposal).collect::<String>()
                ),
            },
            View::Explain => match self.channels.explanations(self.id)? {
                all if all.is_empty() => "No turn has been explained yet.".into(),
                all => all.iter().map(explanation).collect::<Vec<_>>().join("\n\n"),
            },
        };
        Ok(last_lines(&text, lines))
    }

    /// It has no time limit of its own.
    pub async fn wait(&self, Terms { pattern, quiet, lines }: Terms) -> Result<()> {
        let (mut changes, mut idle_since) = (self.channels.changes(), None);
        loop {
            changes.mark_unchanged();
            let is_busy = match self.view {
                View::Explain => {
                    self.channels.explanations(self.id)?.iter().any(|own| own.status == Status::Running)
                }
                _ => self.channels.place_of(self.id).map(|_| self.channels.activity(self.id).is_running)?,
            };
            idle_since = if is_busy { None } else { idle_since.or(Some(Instant::now())) };
            let is_over = match (self.sent, &pattern) {
                (Some(sent), _) => self.is_answered(sent, pattern.as_ref(), is_busy)?,
                (None, Some(pattern)) if self.view == View::Explain => pattern.is_match(&self.read(lines)?),
                (None, Some(pattern)) => Some(replies(&self.latest(lines)?))
                    .is_some_and(|text| !text.is_empty() && pattern.is_match(&last_lines(&text, lines))),
                (None, None) => idle_since.is_some_and(|since| since.elapsed() >= quiet),
            };
            if is_over {
                return Ok(());
            }
            tokio::time::sleep(LOOK_EVERY).await;
            match idle_since.filter(|_| self.sent.is_none() && pattern.is_none()) {
                Some(since) => drop(tokio::time::timeout_at(since + quiet, changes.changed()).await),
                None => drop(changes.changed().await),
            }
        }
    }

    /// It fails once no answer can come.
    fn is_answered(&self, sent: i64, pattern: Option<&Regex>, is_busy: bool) -> Result<bool> {
        let prompt = self
            .channels
            .said(sent)?
            .ok_or_else(|| Error::conflict("the user took the message out of the queue"))?;
        if prompt.status == Status::Queued {
            return Ok(false);
        }
        let since = self.channels.history_from(self.id, prompt.id, false)?;
        let replies = replies(&since);
        match (pattern, prompt.status) {
            (Some(pattern), _) if !replies.is_empty() && pattern.is_match(&replies) => Ok(true),
            (_, Status::Failed) => {
                let notice = since.iter().rfind(|own| own.turn == prompt.id && own.author == Author::Cordon);
                Err(Error::conflict(format!("the turn failed: {}", notice.map_or("", |own| &own.text))))
            }
            (_, Status::Stopped) => Err(Error::conflict("the turn was stopped")),
            (None, Status::Done) => Ok(!is_busy),
            _ => Ok(false),
        }
    }
}
