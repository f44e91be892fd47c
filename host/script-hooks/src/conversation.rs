//! What is kept between the events of one conversation.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;

use cordon_policy::Caller;
use cordon_protocol::Digest;
use cordon_protocol::hook::{Event, Verdict};
use cordon_protocol::script_hook::{ScriptAnswers, ScriptEvent, Timing};
use parking_lot::Mutex;
use tokio::task::JoinHandle;

use crate::Delivery;
use crate::transcript::Transcript;

/// A conversation whose assistant was killed never ends, so only the most recent are kept.
const MAX_CONVERSATIONS: usize = 64;

/// The most hooks whose answers wait for a later event.
const MAX_BACKGROUND: usize = 128;

/// After this many different faults, a conversation's user is told of no more.
const MAX_TOLD: usize = 256;

/// The most recently used comes last.
#[derive(Default)]
pub struct Conversations(Mutex<VecDeque<Arc<Conversation>>>);

pub struct Conversation {
    /// Any caller can name any conversation's id, so the caller is part of what tells one from another.
    caller: Caller,
    assistant: &'static str,
    id: String,
    pub transcript: Mutex<Transcript>,
    background: Mutex<VecDeque<(Timing, JoinHandle<ScriptAnswers>)>>,
    told: Mutex<HashSet<Digest>>,
}

impl Conversations {
    /// With `is_needed`, one that is unknown is begun. One that is ending lasts only as long as its hooks run.
    pub fn find(
        &self,
        Delivery { caller, session, event, .. }: Delivery,
        is_needed: bool,
    ) -> Option<Arc<Conversation>> {
        let mut all = self.0.lock();
        let is_it = |known: &Arc<Conversation>| {
            known.id == session.id && known.assistant == session.assistant && known.caller == *caller
        };
        let begin = || {
            Arc::new(Conversation {
                caller: caller.clone(),
                assistant: session.assistant,
                id: session.id.clone(),
                transcript: Mutex::default(),
                background: Mutex::default(),
                told: Mutex::default(),
            })
        };
        let known = all.iter().rposition(is_it).and_then(|index| all.remove(index));
        let conversation = known.or_else(|| is_needed.then(begin))?;
        if !matches!(event, Event::SessionEnd { .. }) {
            all.push_back(Arc::clone(&conversation));
        }
        if all.len() > MAX_CONVERSATIONS {
            all.pop_front();
        }
        Some(conversation)
    }
}

impl Conversation {
    /// A hook that fails on every call would drown the conversation, so the user hears of each fault once.
    pub fn is_news(&self, notice: &str) -> bool {
        let mut told = self.told.lock();
        told.len() < MAX_TOLD && told.insert(Digest::of(notice))
    }

    pub fn start_in_background(
        &self,
        running: impl Future<Output = ScriptAnswers> + Send + 'static,
        timing: Timing,
    ) {
        let mut background = self.background.lock();
        background.push_back((timing, tokio::spawn(running)));
        if background.len() > MAX_BACKGROUND {
            background.pop_front().inspect(|(_, oldest)| oldest.abort());
        }
    }

    /// What hooks in the background have said. Their event is past, so an objection is only something for the model to
    /// read, or at a turn's end a reason to go on.
    pub async fn collect_background(&self, event: ScriptEvent) -> ScriptAnswers {
        let is_due = |(timing, running): &(Timing, JoinHandle<ScriptAnswers>)| match event {
            ScriptEvent::Stop => *timing == Timing::Rewaking,
            ScriptEvent::UserPromptSubmit | ScriptEvent::PostToolUse | ScriptEvent::PostToolUseFailure => {
                running.is_finished()
            }
            // Another hook may stop a call, and then no context reaches the model.
            ScriptEvent::PreToolUse | ScriptEvent::SessionStart | ScriptEvent::SessionEnd => false,
        };
        let due: VecDeque<_> = {
            let mut background = self.background.lock();
            let due;
            (due, *background) = background.drain(..).partition(is_due);
            due
        };
        let mut all = ScriptAnswers::default();
        for (_, running) in due {
            all.extend(ScriptAnswers { halt: None, ..running.await.unwrap_or_default() });
        }
        if event != ScriptEvent::Stop {
            all.answers.iter_mut().for_each(|answer| answer.verdict = Verdict::Allow);
        }
        all
    }
}
