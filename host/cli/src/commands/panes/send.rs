use anyhow::{Context, Result};
use cordon_protocol::automation::panes::Class;
use cordon_protocol::automation::wait::{Outcome, Wait, Waited};
use cordon_protocol::automation::{Code, Done, Intent, Source};
use serde_json::json;

use super::shared::{During, read_input};
use super::wait::{Patience, conclude, pattern};
use crate::connect::owner;
use crate::help::example;
use crate::output::{self, Format};

/// Type a message into a tmux pane, and press Enter
///
/// TARGET is a pane's id (`%3`, `pane.1a2b3c4d`), its `@ide_name`, title or `@ide_role`, `SESSION[:WINDOW[.PANE]]`, its
/// window's name, or a part of its title. With no message, standard input is sent. Put `--` before a message that has a word
/// starting with `-`.
#[derive(clap::Args)]
#[command(after_help = example!("cordon send Tests 'npm test' --wait", "cordon send %3 --no-enter < prompt.md"))]
pub struct Args {
    #[arg(value_name = "TARGET MESSAGE", required_unless_present = "to")]
    words: Vec<String>,
    /// The target, so that every other word is the message
    #[arg(long, value_name = "TARGET")]
    to: Option<String>,
    /// Don't press Enter
    #[arg(long)]
    no_enter: bool,
    /// Print the output, until a shell's command ends or another program falls silent, and exit with the command's status
    #[arg(long)]
    wait: bool,
    /// Wait until the output matches this regular expression
    #[arg(long = "match", value_name = "REGEX", value_parser = pattern, allow_hyphen_values = true)]
    pattern: Option<String>,
    #[command(flatten)]
    patience: Patience,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> Result<()> {
    args.format.reporting_failure(send(args))
}

fn send(Args { mut words, to, no_enter, wait, pattern, patience, format }: Args) -> Result<()> {
    let client = owner()?;
    let target = to.unwrap_or_else(|| words.remove(0));
    let text = if words.is_empty() { from_input(no_enter)? } else { words.join(" ") };
    let found = super::shared::find(&client, target)?;
    let source = client.automation::<Source>("GET", "source", &())?.source;
    let intent =
        Intent::Send { target: found.endpoint.clone(), source, text: text.clone(), enter: !no_enter };
    let handle = client.reserve(&intent)?;
    let submitted =
        client.execute(handle, intent).context(During(handle))?.result == Done::Send { submitted: true };
    if !submitted && !no_enter {
        let reason = "the text was typed, but the pane's program ended before Enter";
        return Err(Code::InvalidTarget.because(reason)).context(During(handle));
    }

    let mut report = json!({
        "ok": true,
        "session": found.endpoint.workspace_name,
        "target": { "paneId": found.pane_id, "name": found.name, "title": found.title, "role": found.role },
        "message": text,
        "busyStatus": found.class,
        "sentViaFile": false,
        "submitted": submitted,
        "handle": handle,
    });
    if found.class == Class::Agent && found.is_working {
        report["warning"] = "agent_busy".into();
        if !format.json {
            output::note("note: the assistant there is working, and may read this only later");
        }
    }
    if !wait && pattern.is_none() {
        return if format.json { output::print_json_line(&report) } else { Ok(()) };
    }
    let request = Wait { handle: Some(handle), pattern, ..patience.into() };
    let waiting = || client.automation("POST", "wait", &request).context(During(handle));
    let waited: Waited = output::with_progress("waiting", waiting)?;
    report["wait"] = json!(waited);
    if format.json {
        output::print_json_line(&report)?;
    } else if !waited.output.is_empty() {
        output::print(&waited.output)?;
    }
    // A shell that falls silent may still be at work, and must not pass for one that succeeded.
    let is_unknown = waited.outcome == Outcome::Quiet && found.class == Class::Idle && !no_enter;
    let outcome = if is_unknown { Outcome::Finished } else { waited.outcome };
    conclude(&request, &Waited { outcome, ..waited }, format)
}

/// Enter takes the place of the line ending with which a file or `echo` ends.
fn from_input(keeps_ending: bool) -> Result<String> {
    let mut bytes = read_input("the message as words after the target, or")?;
    if !keeps_ending && bytes.len() > 1 && bytes.pop_if(|last| *last == b'\n').is_some() {
        bytes.pop_if(|last| *last == b'\r');
    }
    let reason = "the message is not UTF-8, or has more than 16 KiB\n  put it in a file, and send its path";
    Ok(String::from_utf8(bytes).map_err(|_| Code::InvalidRequest.because(reason))?)
}
