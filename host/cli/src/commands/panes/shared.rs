//! What the commands for panes have in common.

use std::io::{self, IsTerminal, Read};

use anyhow::Result;
use cordon_client::Client;
use cordon_policy::text;
use cordon_protocol::automation::panes::{Find, Found};
use cordon_protocol::automation::{Code, Fault, Handle, MAX_BODY};
use serde_json::json;

use crate::output::{self, Format};

/// The operation that a failure belongs to.
#[derive(Debug, thiserror::Error)]
#[error("operation {} {}", .0.generation, .0.operation_id)]
pub struct During(pub Handle);

pub fn find(client: &Client, target: String) -> Result<Found> {
    client.automation("POST", "find", &Find { target })
}

/// `what` completes "give … on standard input".
pub fn read_input(what: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if !io::stdin().is_terminal() {
        io::stdin().take(MAX_BODY as u64 + 1).read_to_end(&mut bytes)?;
    }
    if bytes.is_empty() {
        let reason = format!("there is no input\n  give {what} on standard input");
        return Err(Code::InvalidRequest.because(reason).into());
    }
    Ok(bytes)
}

impl Format {
    /// With `--json`, a failure is one line of JSON on standard error.
    pub fn reporting_failure(self, done: Result<()>) -> Result<()> {
        let Err(error) = done else { return Ok(()) };
        if !self.json || error.is::<output::ReaderLeft>() || error.is::<output::Reported>() {
            return Err(error.downcast::<Fault>().map_or_else(|error| error, Into::into));
        }
        let handle = error.downcast_ref::<During>().map(|during| during.0);
        let (message, code) = match error.downcast_ref::<Fault>() {
            Some(fault) => (fault.reason.clone(), fault.code),
            None => (format!("{error:#}"), Code::ServerUnavailable),
        };
        let failure = json!({ "error": message, "code": code, "handle": handle });
        output::note(text::inert_json(failure.to_string()));
        Err(output::Reported(1).into())
    }
}
