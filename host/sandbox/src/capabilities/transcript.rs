//! `transcript`: the conversation that is ending.

use cordon_policy::Capability;

use crate::bindings::transcript::{self, Conversation, Entry};
use crate::instance::State;

impl transcript::Host for State {
    async fn read(&mut self) -> Result<Conversation, String> {
        self.enter(Capability::Transcript, "read the conversation").await?;
        let context = self.context()?;
        let ending = context.ending.as_ref().ok_or("only a session.end hook can read the conversation")?;
        let conversation = &ending.conversation;
        let entries = conversation
            .entries
            .iter()
            .map(|entry| Entry { kind: entry.kind.clone(), text: entry.text.clone() });
        Ok(Conversation { entries: entries.collect(), omitted: conversation.omitted })
    }
}
