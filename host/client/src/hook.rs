//! The command that an assistant runs on each event.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use cordon_home::{Home, Location};
use cordon_policy::{Principal, text};
use cordon_protocol::hook::{Event, PATIENCE, Refused, Reply, STEP_VARIABLE, Share, VERDICT_PATIENCE};
use cordon_protocol::transcript::INFERENCE_VARIABLE;

use crate::Client;
use crate::http::Request;

/// With text on standard error, this makes an assistant refuse the call.
pub const BLOCK: u8 = 2;

const END_TRIES: u32 = 6;

/// Takes an assistant's name, and perhaps the home's location. Gives the exit code.
///
/// Fails closed: if there is no verdict, a tool call is denied. Any other event goes on without its hooks.
pub fn run(arguments: &[OsString], daemon_program: fn() -> io::Result<PathBuf>) -> u8 {
    let mut awaits_verdict = true;
    let Err(error) = answer(arguments, daemon_program, &mut awaits_verdict) else { return 0 };
    let effect =
        if awaits_verdict { "could not check this call, so it is denied" } else { "could not run its hooks" };
    let message = format!(
        "Cordon {effect}: {error:#}\nThe user can mend that by running, in a terminal: cordon doctor"
    );
    let _ = writeln!(io::stderr(), "{}", text::printable(&message));
    if awaits_verdict { BLOCK } else { 0 }
}

fn answer(
    arguments: &[OsString],
    daemon_program: fn() -> io::Result<PathBuf>,
    awaits_verdict: &mut bool,
) -> Result<()> {
    let (arguments, query) = match arguments {
        [arguments @ .., flag, share] if flag == Share::FLAG => {
            let share = Share::ALL.into_iter().find(|known| share == known.as_str());
            (
                arguments,
                format!("?only={}", share.context("--only takes `components` or `scripts`")?.as_str()),
            )
        }
        arguments => (arguments, String::new()),
    };
    let (name, location) =
        arguments.split_first().context("it takes an assistant's name, as in: cordon-hook claude")?;
    let assistant = cordon_assistants::named(&name.to_string_lossy())?;
    let mut payload = Vec::with_capacity(8 << 10);
    io::stdin().read_to_end(&mut payload)?;
    if str::from_utf8(&payload).is_err() {
        payload = String::from_utf8_lossy(&payload).into_owned().into();
    }
    let payload = text::without_lone_surrogates(&payload).into_owned();
    let parsed = serde_json::from_slice(&payload).context("its input is not JSON")?;
    *awaits_verdict = assistant.awaits_verdict(&parsed);
    // Hooks are switched off there too. If that ever fails, a summary must still not lead to another.
    if std::env::var_os(INFERENCE_VARIABLE).is_some() {
        ensure!(!*awaits_verdict, "a model that Cordon asks has no tools");
        return Ok(());
    }

    let user = cordon_home::user_folder()?;
    let client = Client::new(
        Home::at(Location::from_arguments(location, &user)?, user),
        Principal::Agent,
        daemon_program,
    );
    let route = format!("/api/hooks/{}{query}", assistant.name());
    let request = Request::new("POST", &route, payload).within(if *awaits_verdict {
        VERDICT_PATIENCE
    } else {
        PATIENCE
    });
    let events =
        || assistant.read(&parsed, &client.home().user).map(|(_, events)| events).unwrap_or_default();
    let ends = || matches!(events()[..], [Event::SessionEnd { .. }]);
    let step = std::env::var_os(STEP_VARIABLE);
    if step.is_some() && ends() {
        return Ok(());
    }
    // Nothing else would tell of the conversation, and the daemon takes the same end twice as once.
    let (start, mut tries) = (Instant::now(), 1..END_TRIES);
    let reply: Result<Reply> = loop {
        match client.exchange(&request) {
            Err(_) if tries.next().is_some() && start.elapsed() < PATIENCE && ends() => {}
            response => break response.and_then(|response| response.json()),
        }
    };
    if let Some(file) = step.filter(|_| *awaits_verdict)
        && let Some(why) =
            reply.as_ref().map_or_else(|error| Some(format!("{error:#}")), |own| own.objection.clone())
    {
        let _ = record_refusal(&file, &events(), &why);
    }
    Ok(io::stdout().write_all(reply?.output.as_bytes()).and_then(|()| io::stdout().flush())?)
}

/// Not every assistant reports which call a hook stopped.
fn record_refusal(file: &OsStr, events: &[Event], why: &str) -> Result<()> {
    let refused = Refused::new(events.iter().find_map(Event::call).context("it is no call")?, why);
    Ok(File::options()
        .append(true)
        .open(file)?
        .write_all((serde_json::to_string(&refused)? + "\n").as_bytes())?)
}
