//! `ui:state` and `ui:run`.

use std::io::IsTerminal;

use anyhow::{Context, Result, anyhow, bail, ensure};
use cordon_client::{Client, Refused};
use cordon_home::Home;
use cordon_policy::Principal;
use cordon_protocol::ui::{self, COMMANDS_ROUTE, Command, Ran, STATE_ROUTE};

use crate::help::example;
use crate::output;

/// Print the windows, and what each shows, as JSON
#[derive(clap::Args)]
#[command(after_help = example!("cordon ui:state --watch"))]
pub struct State {
    /// Go on, with one line for each change
    #[arg(long)]
    watch: bool,
}

/// Run steps in the window, and print their results as JSON
#[derive(clap::Args)]
#[command(after_help = example!(r#"cordon ui:run '[{"op": "open_file", "path": "README.md", "line": 12}]'"#))]
pub struct Run {
    /// A JSON array; without it, or with -, it is read from standard input
    steps: Option<String>,
    /// The window's id; the one that was focused last by default
    #[arg(long, value_name = "ID")]
    client: Option<String>,
    /// How long to wait, as in 90s; 1m by default, and at most 10m
    #[arg(long, value_name = "DURATION")]
    timeout: Option<String>,
}

/// A workspace has only an agent's token, which the bridge takes too.
fn client() -> Result<Client> {
    let is_in_workspace = Home::from_env()?.is_in_workspace();
    crate::connect::client(if is_in_workspace { Principal::Agent } else { Principal::Owner })
}

fn in_words(error: anyhow::Error) -> anyhow::Error {
    error.downcast::<Refused>().map_or_else(|error| error, |refused| anyhow!("{}", refused.body.trim_end()))
}

pub fn state(State { watch }: State) -> Result<()> {
    let client = client()?;
    let mut state: ui::State = client.get(STATE_ROUTE).map_err(in_words)?;
    if !watch {
        return output::print_json(&state);
    }
    loop {
        output::print_json_line(&state)?;
        let shown = state.version;
        while state.version == shown {
            // Asking would start a daemon that the user has just stopped.
            ensure!(client.status()?.running, "the daemon has stopped");
            state = client.get(&format!("{STATE_ROUTE}?after={shown}")).map_err(in_words)?;
        }
    }
}

pub fn run(Run { steps, client: client_id, timeout }: Run) -> Result<()> {
    let json = match steps {
        Some(json) if json != "-" => json,
        None if std::io::stdin().is_terminal() => {
            bail!("there are no steps\n  give a JSON array, as an argument or on standard input")
        }
        _ => cordon_home::files::decode_text(
            &std::io::Read::bytes(std::io::stdin().lock()).collect::<Result<Vec<_>, _>>()?,
        )?,
    };
    let steps = serde_json::from_str(&json)
        .context(r#"the steps must be a JSON array, as in [{"op": "restore_pane"}]"#)?;
    let ran: Ran =
        client()?.send("POST", COMMANDS_ROUTE, &Command { client_id, timeout, steps }).or_else(|error| {
            // A command that timed out, or whose window closed, says how far it got.
            let partial =
                error.downcast_ref::<Refused>().and_then(|refused| serde_json::from_str(&refused.body).ok());
            partial.ok_or_else(|| in_words(error))
        })?;
    output::print_json(&ran)?;
    ran.failure().map_or(Ok(()), |failure| Err(anyhow!(failure)))
}
