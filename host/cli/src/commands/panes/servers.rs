use std::path::PathBuf;

use anyhow::Result;
use cordon_client::Client;
use cordon_protocol::automation::panes::{Server, ServerChange};

use crate::help::example;
use crate::output::{self, Format};

const RISK: &str = "can then read every pane there and type into it, behind the guard";

#[derive(clap::Subcommand)]
pub enum Command {
    /// Let agents read and type into every pane of a tmux server
    #[command(after_help = example!("cordon automation servers add", "cordon automation servers add ~/work.sock"))]
    Add {
        /// By default the server that this runs in, and else tmux's default one
        socket: Option<PathBuf>,
    },
    /// List the servers, and which of them agents reach
    #[command(after_help = example!("cordon automation servers list"))]
    List,
    /// Close a server to agents again
    #[command(after_help = example!("cordon automation servers remove"))]
    Remove {
        /// Its socket or its id; by default as for `add`
        socket: Option<PathBuf>,
    },
}

pub fn run(client: &Client, command: Command, format: Format) -> Result<()> {
    let change = |socket: Option<PathBuf>| {
        anyhow::Ok(ServerChange { socket: socket.map(std::path::absolute).transpose()? })
    };
    match command {
        Command::Add { socket } => {
            let server: Server = client.automation("POST", "servers", &change(socket)?)?;
            let socket = server.socket.display();
            output::note(format!(
                "Agents can now read and type into every pane of the tmux server at {socket}."
            ));
            if format.json { output::print_json_line(&server) } else { Ok(()) }
        }
        Command::Remove { socket } => {
            let removed: ServerChange = client.automation("DELETE", "servers", &change(socket)?)?;
            let socket = removed.socket.clone().unwrap_or_default();
            output::note(format!("Agents no longer reach {}.", socket.display()));
            if format.json { output::print_json_line(&removed) } else { Ok(()) }
        }
        Command::List => {
            let servers: Vec<Server> = client.automation("GET", "servers", &())?;
            let row = |server: &Server| {
                let reach = if server.added { "agents reach it" } else { "yours alone" };
                let state = if server.running { "running" } else { "not running" };
                [server.socket.display().to_string(), reach.into(), state.into()]
            };
            match format.json {
                true => output::print_json_line(&servers),
                false => format.report(&servers, |servers| output::table("", servers.iter().map(row))),
            }
        }
    }
}

/// Offers, during `init`, to add the tmux server. That gives agents a host shell, so `--yes` doesn't stand for an answer.
pub fn offer(client: &Client, may_ask: bool) -> Result<()> {
    if cordon_home::files::find_program("tmux").is_none()
        || client.automation::<bool>("GET", "servers/any", &())?
    {
        return Ok(());
    }
    if may_ask && output::confirm(&format!("Open your tmux server to your assistants? They {RISK}."), false)?
    {
        return run(client, Command::Add { socket: None }, Format { json: false });
    }
    output::note("To let your assistants use your tmux panes: cordon automation servers add");
    Ok(())
}
