//! The `inference` and `memory` capabilities: an extension's requests, as those services take them.

use std::sync::Arc;

use cordon_inference::{Asker, Failure};
use cordon_protocol::memory::Note;
use cordon_protocol::transcript::CallContext;
use cordon_sandbox::Profile;
use cordon_sandbox::capabilities::inference::{Error, Models};
use cordon_sandbox::capabilities::memory::{Memories, Request};
use futures::future::BoxFuture;

use super::Adapter;

fn asker(user: &Profile, context: Arc<CallContext>) -> Asker {
    Asker {
        extension: Some(user.gate.extension().clone()),
        is_third_party: !user.is_built_in,
        ..Asker::own(context)
    }
}

impl Models for Adapter {
    fn ask(
        &self,
        user: &Profile,
        context: Arc<CallContext>,
        prompt: String,
        system: Option<String>,
    ) -> BoxFuture<'_, Result<String, Error>> {
        let asker = asker(user, context);
        Box::pin(async move {
            self.inference.ask(&asker, &prompt, system.as_deref()).await.map_err(|failure| match failure {
                Failure::Unavailable(why) => Error::Unavailable(why),
                Failure::Failed(why) => Error::Failed(why),
            })
        })
    }
}

impl Memories for Adapter {
    fn serve(
        &self,
        user: &Profile,
        context: Arc<CallContext>,
        request: Request,
    ) -> BoxFuture<'_, Result<Vec<Note>, String>> {
        let memory = Arc::clone(&self.memory);
        let asker = asker(user, context);
        let served = tokio::task::spawn_blocking(move || match request {
            Request::Search(search) => Ok(memory.search(&asker.context.caller, &search)?),
            Request::Recall => memory.recall(&asker.context.caller),
            Request::Learn(lesson) => memory.learn(&asker, lesson).map(|()| Vec::new()),
            Request::Save(summary) => memory.save_summary(&asker, summary).map(|()| Vec::new()),
        });
        Box::pin(async {
            served.await.unwrap_or_else(|error| Err(error.into())).map_err(|error| format!("{error:#}"))
        })
    }
}
