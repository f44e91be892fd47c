//! Makes this machine what `extensions.json` describes.

use anyhow::Result;
use cordon_protocol::extension::{Extension, State};
use cordon_protocol::install::{STAGE_SYNC_ROUTE, SyncRequest};

use crate::connect::owner;
use crate::help::example;
use crate::install::consent::Answers;
use crate::install::flow;
use crate::output::{self, Format};

/// Install exactly what extensions.json lists, as on a new machine, and say what is still missing
#[derive(clap::Args)]
#[command(after_help = example!("cordon ext sync"))]
pub struct Args {
    /// Agree to the grants that it lists, without asking
    #[arg(long, short)]
    yes: bool,
    /// As --yes, and skip the scan of skills. Scripts still run only in a container
    #[arg(long)]
    yolo: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(Args { yes, yolo, format }: Args) -> Result<()> {
    let client = owner()?;
    let listed: Vec<Extension> = client.get("/api/extensions")?;
    let credentials = flow::credentials(listed.iter().map(|extension| extension.source.as_str()));
    let proposal =
        flow::propose(&client, "fetching", STAGE_SYNC_ROUTE, &SyncRequest { skip_scan: yolo, credentials })?;
    flow::install(&client, &proposal.staged, Answers::for_restoring(yes || yolo), "Installed")?;
    let all: Vec<Extension> = client.get("/api/extensions")?;
    for extension in all.iter().filter(|extension| extension.state != State::NeedsConsent) {
        extension.notes.iter().for_each(|note| output::note(format!("to do for {}: {note}", extension.name)));
    }
    flow::check_no_failures(&proposal.failures)?;
    output::note("All that extensions.json lists is installed.");
    format.report(&all, |_| String::new())
}
