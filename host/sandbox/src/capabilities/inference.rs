//! `inference`: a model with no tools.

use std::sync::Arc;

use cordon_policy::Capability;
use cordon_protocol::transcript::CallContext;
use futures::future::BoxFuture;

use crate::Profile;
use crate::bindings::inference;
pub use crate::bindings::inference::Error;
use crate::instance::State;

pub trait Models: Send + Sync {
    fn ask(
        &self,
        user: &Profile,
        context: Arc<CallContext>,
        prompt: String,
        system: Option<String>,
    ) -> BoxFuture<'_, Result<String, Error>>;
}

impl inference::Host for State {
    async fn ask(&mut self, prompt: String, system: Option<String>) -> Result<String, Error> {
        self.enter(Capability::Inference, "ask a model").await.map_err(Error::Denied)?;
        let context = self.context().map_err(Error::Denied)?;
        self.shared.services.models.ask(&self.profile, context, prompt, system).await
    }
}
