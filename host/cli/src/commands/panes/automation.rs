use anyhow::{Context, Result};
use cordon_client::Client;
use cordon_policy::Capability;
use cordon_protocol::automation::events::{Poll, Resume};
use cordon_protocol::automation::panes::{Close, Open, Opened};
use cordon_protocol::automation::{
    Discovery, Execute, Executed, Handle, Intent, Read, Source, Status, Uuid, Version, parse, unreadable,
};
use serde_json::{Value, json};

use super::servers;
use super::shared::{During, find, read_input};
use crate::connect::owner;
use crate::help::example;
use crate::output::{self, Format};

/// Read and type into tmux panes exactly, at most once, with receipts
#[derive(clap::Args)]
#[command(after_help = example!("cordon automation panes", "cordon automation servers add"))]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    /// Print one line of JSON, and a failure as JSON on standard error
    #[arg(long, global = true)]
    json: bool,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the panes, each with its endpoint
    #[command(after_help = example!("cordon automation panes --json > panes.json"))]
    Panes,
    /// Read a pane, by an intent on standard input
    #[command(after_help = example!(r#"jq '{kind: "read", target: .panes[0].endpoint}' panes.json | cordon automation read"#))]
    Read,
    /// Type into a pane, by an intent on standard input
    #[command(after_help = example!(
        r#"jq '{kind: "send", target: .panes[0].endpoint, text: "ls", enter: true}' panes.json | cordon automation send"#
    ))]
    Send,
    /// Get a handle for an intent on standard input, and do nothing yet
    #[command(after_help = example!("cordon automation reserve < intent.json > reservation.json"))]
    Reserve,
    /// Carry out a reservation on standard input; doing so again repeats nothing
    #[command(after_help = example!("cordon automation execute < reservation.json"))]
    Execute,
    /// Say whether an operation has run
    #[command(after_help = example!("cordon automation status $(jq -r '.handle[]' reservation.json)"))]
    Status { generation: Uuid, operation_id: Uuid },
    /// Follow who reads and types into a server's panes, from a cursor on standard input
    #[command(after_help = example!("jq '{server: .panes[0].endpoint.serverScope, cursor: 0}' panes.json | cordon automation events"))]
    Events,
    /// Choose the tmux servers that agents reach
    #[command(subcommand, after_help = example!("cordon automation servers add"))]
    Servers(servers::Command),
    /// Open a pane in a container that has this project, and no network unless you grant it
    #[command(after_help = example!("cordon automation open --title Tests --grant packages"))]
    Open {
        #[arg(long)]
        title: Option<String>,
        /// One of read:PATH, write:PATH, net:HOST, net-private:HOST, web and packages
        #[arg(long = "grant", value_name = "CAPABILITY")]
        grants: Vec<Capability>,
        /// A shell by default
        #[arg(last = true)]
        command: Vec<String>,
    },
    /// Close a pane that is in a container
    #[command(after_help = example!("cordon automation close Tests"))]
    Close { target: String },
}

pub fn run(Args { command, json }: Args) -> Result<()> {
    let format = Format { json };
    format.reporting_failure(owner().and_then(|client| carry_out(&client, command, format)))
}

fn carry_out(client: &Client, command: Command, format: Format) -> Result<()> {
    match command {
        Command::Panes => list(client.automation("GET", "panes", &())?, format),
        Command::Read | Command::Send => {
            let intent = read_intent(client)?;
            if matches!(intent, Intent::Read { .. }) != matches!(command, Command::Read) {
                let wrong = "the intent's `kind` does not match this command\n  use `read` for a read and `send` for a send";
                return Err(cordon_protocol::automation::Code::InvalidRequest.because(wrong).into());
            }
            execute(client, client.reserve(&intent)?, intent, format)
        }
        Command::Reserve => {
            let intent = read_intent(client)?;
            output::print_json_line(
                &json!({ "version": Version, "handle": client.reserve(&intent)?, "intent": intent }),
            )
        }
        Command::Execute => {
            let Execute { handle, intent, .. } = parse(&json_input("what `reserve` printed")?)?;
            execute(client, handle, intent, format)
        }
        Command::Status { generation, operation_id } => {
            let route = format!("operations/{generation}/{operation_id}");
            output::print_json_line(&client.automation::<Status>("GET", &route, &())?)
        }
        Command::Events => follow(client, parse(&json_input(r#"{"server": SERVER_SCOPE, "cursor": 0}"#)?)?),
        Command::Servers(command) => servers::run(client, command, format),
        Command::Open { title, grants, command } => {
            let open = || client.automation("POST", "open", &Open { command, title, grants });
            let opened: Opened = output::with_progress("starting the container", open)?;
            if format.json {
                return output::print_json_line(&opened);
            }
            output::note(format!("Opened {}. Show it with: {}", opened.title, opened.attach));
            output::print(opened.endpoint.semantic_pane_id)
        }
        Command::Close { target } => {
            client.automation("POST", "close", &Close { target: find(client, target)?.endpoint })
        }
    }
}

fn list(found: Discovery, format: Format) -> Result<()> {
    if format.json {
        return output::print_json_line(&found);
    } else if found.panes.is_empty() {
        output::note("There is no pane: no tmux server is running.");
        return Ok(());
    }
    let rows = found.panes.into_iter().map(|pane| {
        let mark = if found.source.as_ref() == Some(&pane.endpoint) { "(this one)" } else { "" };
        [pane.endpoint.semantic_pane_id, pane.session_name, pane.title.unwrap_or_default(), mark.into()]
    });
    output::print(output::table("", rows))
}

/// Reads standard input, in any of the encodings in which editors and shells save text.
fn json_input(what: &str) -> Result<Vec<u8>> {
    let bytes = read_input(what)?;
    Ok(cordon_home::files::decode_text(&bytes).map_or(bytes, String::into_bytes))
}

/// An intent that names no source gets the pane that this runs in.
fn read_intent(client: &Client) -> Result<Intent> {
    let mut intent: Value = parse(&json_input(r#"an intent such as {"kind": "read", "target": ENDPOINT}"#)?)?;
    if let Some(intent) = intent.as_object_mut().filter(|intent| !intent.contains_key("source")) {
        intent.insert("source".into(), json!(client.automation::<Source>("GET", "source", &())?.source));
    }
    Ok(serde_json::from_value(intent).map_err(unreadable)?)
}

fn execute(client: &Client, handle: Handle, intent: Intent, format: Format) -> Result<()> {
    match client.execute(handle, intent).context(During(handle))? {
        Executed { read: Some(Read::Available { text }), .. } if !format.json => {
            output::print(text.trim_end())
        }
        executed => output::print_json_line(&executed),
    }
}

fn follow(client: &Client, mut resume: Resume) -> Result<()> {
    loop {
        let mut polled: Value =
            client.automation("POST", "interactions", &Poll { resume, wait_ms: Some(30_000) })?;
        if !polled["batch"].is_null() {
            output::print_json_line(&polled["batch"])?;
        }
        resume = serde_json::from_value(polled["cursor"].take())?;
    }
}
