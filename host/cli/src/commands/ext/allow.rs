//! `cordon ext allow`.

use anyhow::Result;
use cordon_policy::{ExtensionName, text};
use cordon_protocol::extension::Change;
use cordon_protocol::server::Wanted;

use super::{announce, change};
use crate::connect::owner;
use crate::help::example;
use crate::install::consent;
use crate::output::{self, Format};

/// Go through what an extension was refused in the last week, and grant what you pick
#[derive(clap::Args)]
#[command(after_help = example!("cordon ext allow github"))]
pub struct Args {
    name: ExtensionName,
    /// Grant all of them, without asking
    #[arg(long, short)]
    yes: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(Args { name, yes, format }: Args) -> Result<()> {
    let wanted: Vec<Wanted> = owner()?.get(&format!("/api/extensions/{name}/wanted"))?;
    let is_asking = !yes && !format.json && output::can_ask();
    let mut chosen = Vec::new();
    for Wanted { capability, tried, times } in &wanted {
        let often = if *times > 1 { format!(" ({times} times)") } else { String::new() };
        output::note(format!("{tried}{often}{}\n", consent::entry(capability, None)));
        if yes || is_asking && output::confirm(&format!("Grant {capability}?"), false)? {
            chosen.push(capability.clone());
        }
    }
    if wanted.is_empty() {
        output::note(format!("{name} has not been refused anything lately that a grant would allow."));
    } else if !chosen.is_empty() {
        let granted = format!("Granted to {name}: {}", text::list(&chosen));
        announce(&change(&name, Change::Grant(chosen))?, granted);
    } else if is_asking {
        output::note("Nothing was granted.");
    } else {
        output::note(format!(
            "Nothing was granted. Grant all with --yes, or one with: cordon ext grant {name} CAPABILITY"
        ));
    }
    format.report(&wanted, |_| String::new())
}
