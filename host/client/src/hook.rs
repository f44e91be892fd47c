//! The command that an assistant runs on each event.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use cordon_home::Home;
use cordon_policy::{Principal, text};
use cordon_protocol::hook::Reply;

use crate::Client;
use crate::http::Request;

/// With text on standard error, this makes an assistant refuse the call.
const BLOCK: u8 = 2;

/// Fails closed: if there is no verdict, a tool call is denied. Any other event goes on without its hooks.
pub fn run(assistant: &str, daemon_program: io::Result<PathBuf>) -> ExitCode {
    let mut payload = Vec::new();
    let Err(error) = answer(assistant, daemon_program, &mut payload) else { return ExitCode::SUCCESS };
    let parsed = serde_json::from_slice(&payload).unwrap_or_default();
    let must_block =
        cordon_assistants::named(assistant).map_or(true, |assistant| assistant.awaits_verdict(&parsed));
    let effect =
        if must_block { "could not check this call, so it is denied" } else { "could not run its hooks" };
    let message = format!(
        "Cordon {effect}: {error:#}\nThe user can find the cause by running, in a terminal: cordon guard check true"
    );
    let _ = writeln!(io::stderr(), "{}", text::printable(&message));
    if must_block { ExitCode::from(BLOCK) } else { ExitCode::SUCCESS }
}

fn answer(assistant: &str, daemon_program: io::Result<PathBuf>, payload: &mut Vec<u8>) -> Result<()> {
    let route = format!("/api/hooks/{}", cordon_assistants::named(assistant)?.name());
    io::stdin().read_to_end(payload)?;
    let client = Client::new(Home::from_env()?, Principal::Agent, daemon_program?);
    let reply: Reply = client.exchange(&Request::new("POST", &route, payload.clone()))?.json()?;
    Ok(io::stdout().write_all(reply.output.as_bytes()).and_then(|()| io::stdout().flush())?)
}
