use anyhow::Result;
use cordon_policy::Principal;

use crate::help::example;

/// Serve the installed tools to an assistant, by MCP on standard input and output
///
/// The project is the one around the working folder. Over HTTP, the same server is at URL/mcp:
/// `cordon daemon status` gives the URL, and `cordon token --project DIR` a token.
#[derive(clap::Args)]
#[command(after_help = example!("claude mcp add --scope user cordon -- cordon mcp"))]
pub struct Args {
    /// The same as leaving it out
    #[arg(value_parser = ["serve"])]
    action: Option<String>,
}

pub fn run(_: Args) -> Result<()> {
    cordon_client::stdio::serve(&crate::connect::client(Principal::Agent)?)
}
