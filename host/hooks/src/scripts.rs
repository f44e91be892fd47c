//! Asks the script hooks, which may take minutes where a component takes microseconds.

use cordon_assistants::Assistant;
use cordon_policy::Caller;
use cordon_protocol::Result;
use cordon_protocol::hook::{Event, HEARTBEAT, Session, Share};
use cordon_protocol::script_hook::ScriptAnswers;
use serde_json::Value;

use crate::Hooks;

/// One run of the hook command.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub caller: &'a Caller,
    pub assistant: &'static dyn Assistant,
    pub payload: &'a Value,
    /// Without one, all hooks are asked.
    pub share: Option<Share>,
    /// Called now and then while script hooks run, so that the hook command can be told to wait.
    pub still_running: &'a (dyn Fn() + Sync),
}

#[async_trait::async_trait]
pub trait ScriptRunner: Send + Sync {
    /// `event` is the first of those that the payload was read as.
    async fn dispatch(&self, request: Request<'_>, session: &Session, event: &Event)
    -> Result<ScriptAnswers>;
}

impl Hooks {
    pub(crate) async fn ask_scripts(
        &self,
        request: Request<'_>,
        session: &Session,
        events: &[Event],
    ) -> Result<ScriptAnswers> {
        let Some(event) = events.first().filter(|_| request.share != Some(Share::Components)) else {
            return Ok(ScriptAnswers::default());
        };
        let mut running = self.scripts.dispatch(request, session, event);
        loop {
            match tokio::time::timeout(HEARTBEAT, &mut running).await {
                Ok(answers) => return answers,
                Err(_) => (request.still_running)(),
            }
        }
    }
}
