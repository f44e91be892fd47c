//! The `ui` capability: an extension's requests, as the bridge takes them.

use cordon_bridge::Sender;
use cordon_policy::Caller;
use cordon_protocol::ErrorCode;
use cordon_protocol::ui::TypedCommand;
use cordon_sandbox::Profile;
use cordon_sandbox::capabilities::ui::{Error, Windows};
use futures::future::BoxFuture;
use serde_json::json;

use super::Adapter;

const MAX_STEPS: usize = 256 << 10;

fn sender(user: &Profile, caller: &Caller) -> Sender {
    Sender { caller: caller.clone(), extension: Some(user.gate.extension().clone()), credential: None }
}

impl Windows for Adapter {
    fn state(&self, user: &Profile, caller: &Caller) -> BoxFuture<'_, String> {
        let sender = sender(user, caller);
        Box::pin(async move { json!(self.bridge.state(&sender, None).await).to_string() })
    }

    /// The call's own time limit cancels it.
    fn run(&self, user: &Profile, caller: &Caller, steps: String) -> BoxFuture<'_, Result<String, Error>> {
        let sender = sender(user, caller);
        Box::pin(async move {
            if steps.len() > MAX_STEPS {
                return Err(Error::Invalid("the steps may have at most 256KiB".into()));
            }
            let steps = serde_json::from_str(&steps)
                .map_err(|error| Error::Invalid(format!("the steps must be a JSON array: {error}")))?;
            let ran =
                self.bridge.run_typed(&sender, TypedCommand { steps, client_id: None, timeout: None }).await;
            ran.map(|ran| json!(ran).to_string()).map_err(|error| match error.code {
                ErrorCode::Forbidden => Error::Denied(error.message),
                ErrorCode::Invalid => Error::Invalid(error.message),
                _ => Error::Unavailable(error.message),
            })
        })
    }
}
