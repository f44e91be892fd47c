//! `transcript`: the conversation that is ending.

use cordon_policy::Capability;
use wasmtime::Result;

use crate::bindings::transcript::{self, Conversation, Entry};
use crate::instance::State;

impl transcript::Host for State {
    async fn read(&mut self) -> Result<Result<Conversation, String>> {
        Ok(self.enter(Capability::Transcript, "read the conversation").await.and_then(|()| {
            let context = self.context()?;
            let own = &context
                .ending
                .as_ref()
                .ok_or("only a session.end hook can read the conversation")?
                .conversation;
            let entries =
                own.entries.iter().map(|entry| Entry { kind: entry.kind.clone(), text: entry.text.clone() });
            Ok(Conversation { entries: entries.collect(), omitted: own.omitted })
        }))
    }
}
