//! Runs plugins' hook scripts as Claude Code would, but in containers under their grants, whichever assistant runs.

mod answer;
mod command;
mod condition;
mod conversation;
mod route;
mod run;
mod transcript;

use std::sync::Arc;

use cordon_assistants::Assistant;
use cordon_assistants::claude_shape::{Origin, script_event};
use cordon_assistants::transcript::Source;
use cordon_policy::Caller;
use cordon_protocol::Result;
use cordon_protocol::hook::{Event, Session};
use cordon_protocol::script_hook::{ScriptAnswers, ScriptEvent, Timing};
use cordon_runtime::Runtime;
use cordon_scripts::Scripts;
use cordon_store::Store;
use futures::future::join_all;
use serde_json::Value;

use crate::condition::Folders;
use crate::conversation::{Conversation, Conversations};
use crate::route::Routes;
use crate::run::Run;

pub struct ScriptHooks {
    runtime: Arc<Runtime>,
    scripts: Arc<Scripts>,
    store: Arc<Store>,
    routes: Routes,
    conversations: Conversations,
}

/// One of an assistant's payloads.
#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    pub caller: &'a Caller,
    pub assistant: &'static dyn Assistant,
    pub payload: &'a Value,
    pub session: &'a Session,
    /// The first of those that the payload was read as.
    pub event: &'a Event,
    /// Finds the conversation, if this caller's may be read.
    pub transcript: &'a (dyn Fn() -> Option<Source<'a>> + Sync),
}

impl ScriptHooks {
    pub fn new(runtime: Arc<Runtime>, scripts: Arc<Scripts>, store: Arc<Store>) -> Arc<Self> {
        Arc::new(Self {
            runtime,
            scripts,
            store,
            routes: Routes::default(),
            conversations: Conversations::default(),
        })
    }

    /// Runs the hooks that match, side by side. It also gives what those in the background have said since.
    pub async fn dispatch(self: &Arc<Self>, delivery: Delivery<'_>) -> Result<ScriptAnswers> {
        let event = script_event(delivery.event);
        let runs = self.matching(delivery)?;
        let conversation = self.conversations.find(delivery, !runs.is_empty());
        let Some(conversation) = conversation else { return Ok(ScriptAnswers::default()) };
        self.update_transcript(&conversation, delivery, &runs);
        let mut awaited = Vec::new();
        for run in runs {
            // An assistant that is exiting waits only a second or two.
            let timing =
                if event == ScriptEvent::SessionEnd { Timing::Background } else { run.hook().timing };
            let running = Arc::clone(self).run(run, Arc::clone(&conversation));
            match timing {
                Timing::Awaited => awaited.push(running),
                _ => conversation.start_in_background(running, timing),
            }
        }
        let mut all = ScriptAnswers::default();
        join_all(awaited).await.into_iter().for_each(|answers| all.extend(answers));
        all.extend(conversation.collect_background(event).await);
        Ok(all)
    }

    fn origin<'a, 'd: 'a>(&'a self, Delivery { assistant, session, .. }: Delivery<'d>) -> Origin<'a> {
        Origin { assistant, session, user: &self.runtime.catalog.home.user }
    }

    fn matching(&self, delivery: Delivery) -> Result<Vec<Run>> {
        let Delivery { caller, payload, session, event, .. } = delivery;
        let routes = self.routes.of(self.runtime.catalog.installed()?);
        let mut subscribed =
            routes.iter().filter(|route| route.wants(script_event(event), caller)).peekable();
        if subscribed.peek().is_none() {
            return Ok(Vec::new());
        }
        let origin = self.origin(delivery);
        let inputs = origin.inputs(payload, event);
        let directory = session.directory.as_ref();
        let project = caller.project.as_ref().map_or(directory, |project| project.checkout.as_path());
        let folders = Folders { directory, project, user: origin.user };
        let mut runs = Vec::new();
        for route in subscribed {
            for (index, payloads) in route.matching(&inputs, folders) {
                runs.push(Run {
                    route: Arc::clone(route),
                    index,
                    payloads,
                    caller: caller.clone(),
                    session: session.clone(),
                    project: project.into(),
                });
            }
        }
        Ok(runs)
    }

    /// A hook runs all the same if that fails, as it does where Claude Code has not written the file yet.
    fn update_transcript(&self, conversation: &Conversation, delivery: Delivery, runs: &[Run]) {
        let Some(reader) = runs.iter().find(|run| run.route.reads_transcript()) else { return };
        let update = || {
            let source = (delivery.transcript)();
            conversation.transcript.lock().update(source, &self.origin(delivery), &self.scripts, &self.store)
        };
        if let Err(error) = tokio::task::block_in_place(update) {
            self.notes_for(reader).tell(format!("can't copy the transcript for its hooks: {error:#}"));
        }
    }
}
