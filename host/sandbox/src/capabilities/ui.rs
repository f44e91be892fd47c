//! `ui`: the user's window, but for its terminals and chats.

use cordon_policy::{Caller, Capability};
use futures::future::BoxFuture;

use crate::Profile;
use crate::bindings::ui;
pub use crate::bindings::ui::Error;
use crate::instance::State;

/// Both give JSON.
pub trait Windows: Send + Sync {
    fn state(&self, user: &Profile, caller: &Caller) -> BoxFuture<'_, String>;
    fn run(&self, user: &Profile, caller: &Caller, steps: String) -> BoxFuture<'_, Result<String, Error>>;
}

impl ui::Host for State {
    async fn state(&mut self) -> Result<String, Error> {
        self.enter(Capability::Ui, "look at the window").await.map_err(Error::Denied)?;
        let context = self.context().map_err(Error::Denied)?;
        Ok(self.shared.services.windows.state(&self.profile, &context.caller).await)
    }

    async fn run(&mut self, steps: String) -> Result<String, Error> {
        let tried = "arrange the window";
        self.enter_to_change(Capability::Ui, tried).await.map_err(Error::Denied)?;
        let context = self.context().map_err(Error::Denied)?;
        match self.shared.services.windows.run(&self.profile, &context.caller, steps).await {
            // So that the caller learns the cause, whatever the guest makes of it.
            Err(Error::Denied(why)) => Err(Error::Denied(self.refuse(tried, &why))),
            other => other,
        }
    }
}
