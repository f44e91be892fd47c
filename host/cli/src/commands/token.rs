use std::path::PathBuf;

use anyhow::Result;
use cordon_protocol::daemon::{Token, TokenRequest};

use crate::connect::owner;
use crate::help::example;
use crate::output::Format;

/// Print a token for the daemon's HTTP routes: the owner's, or an agent's for one project
#[derive(clap::Args)]
#[command(after_help = example!("cordon token --project ."))]
pub struct Args {
    /// Give a token that can only call tools and hooks, in the project around this folder
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Make a new token, and end the old one
    #[arg(long)]
    rotate: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> Result<()> {
    let request =
        TokenRequest { project: args.project.map(std::path::absolute).transpose()?, rotate: args.rotate };
    args.format.report(&owner()?.send::<Token>("POST", "/api/tokens", &request)?, |token| token.token.clone())
}
