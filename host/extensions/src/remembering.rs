//! The `inference` and `memory` capabilities: an extension's requests, as those services take them.

use std::sync::Arc;

use cordon_inference::{Asker, Failure, Inference};
use cordon_memory::Memory;
use cordon_protocol::memory::Note;
use cordon_protocol::transcript::Occasion;
use cordon_sandbox::Profile;
use cordon_sandbox::inference::{Error, Models};
use cordon_sandbox::memory::{Memories, Request};
use futures::future::BoxFuture;

pub struct Service {
    pub inference: Arc<Inference>,
    pub memory: Arc<Memory>,
}

fn asker(user: &Profile, occasion: Arc<Occasion>) -> Asker {
    Asker {
        extension: Some(user.gate.extension().clone()),
        is_third_party: !user.is_built_in,
        ..Asker::own(occasion)
    }
}

impl Models for Service {
    fn ask(
        &self,
        user: &Profile,
        occasion: Arc<Occasion>,
        prompt: String,
        system: Option<String>,
    ) -> BoxFuture<'_, Result<String, Error>> {
        let asker = asker(user, occasion);
        Box::pin(async move {
            self.inference.ask(&asker, &prompt, system.as_deref()).await.map_err(|failure| match failure {
                Failure::Unavailable(why) => Error::Unavailable(why),
                Failure::Failed(why) => Error::Failed(why),
            })
        })
    }
}

impl Memories for Service {
    fn serve(
        &self,
        user: &Profile,
        occasion: Arc<Occasion>,
        request: Request,
    ) -> BoxFuture<'_, Result<Vec<Note>, String>> {
        let (memory, asker) = (self.memory.clone(), asker(user, occasion));
        let served = tokio::task::spawn_blocking(move || match request {
            Request::Search(search) => Ok(memory.search(&asker.occasion.caller, &search)?),
            Request::Recall => memory.recall(&asker.occasion.caller),
            Request::Learn(lesson) => memory.learn(&asker, lesson).map(|()| Vec::new()),
            Request::Save(summary) => memory.save_summary(&asker, summary).map(|()| Vec::new()),
        });
        Box::pin(async {
            served.await.unwrap_or_else(|error| Err(error.into())).map_err(|error| format!("{error:#}"))
        })
    }
}
