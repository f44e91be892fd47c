//! `cordon ext update`, `cordon skill update` and `cordon plugin update`.

use anyhow::Result;
use cordon_policy::ExtensionName;
use cordon_protocol::extension::Extension;
use cordon_protocol::install::{STAGE_UPDATES_ROUTE, UpdateRequest};

use crate::connect::owner;
use crate::help::example;
use crate::install::consent::Terms;
use crate::install::{describe, flow};
use crate::output::{self, Format};

/// Fetch extensions again from their sources, and ask about anything more that they want
#[derive(clap::Args)]
#[command(after_help = example!("cordon ext update", "cordon ext update notes --yes"))]
pub struct Args {
    /// Without one, all of them
    name: Option<ExtensionName>,
    /// Accept this key in the place of the one that is pinned, or `none` for no signature
    #[arg(long, value_name = "FINGERPRINT", requires = "name")]
    signer: Option<String>,
    #[command(flatten)]
    terms: Terms,
    #[command(flatten)]
    format: Format,
}

#[derive(PartialEq)]
pub enum Which {
    All,
    Skills,
    Plugins,
}

pub fn run(Args { name, signer, terms, format }: Args, which: Which) -> Result<()> {
    let client = owner()?;
    let mut chosen: Vec<Extension> = client.get("/api/extensions")?;
    chosen.retain(|extension| name.as_ref().is_none_or(|name| *name == extension.name));
    let credentials = flow::credentials(chosen.iter().map(|extension| extension.source.as_str()));
    let request = UpdateRequest {
        name,
        only_skills: which == Which::Skills,
        only_plugins: which == Which::Plugins,
        signer,
        skip_scan: terms.yolo,
        credentials,
    };
    let proposal = flow::propose(&client, "fetching", STAGE_UPDATES_ROUTE, &request)?;
    proposal.up_to_date.iter().for_each(|name| output::note(format!("{name} is up to date.")));
    if proposal.staged.is_empty() && proposal.up_to_date.is_empty() && proposal.failures.is_empty() {
        output::note("There is nothing to update.");
    }
    let updated = flow::install(&client, &proposal.staged, terms.answers(), "Updated")?;
    let report = |extension| {
        if which == Which::Plugins { serde_json::json!(extension) } else { describe::skill(extension) }
    };
    format.report(&updated.iter().map(report).collect::<Vec<_>>(), |_| String::new())?;
    flow::check_no_failures(&proposal.failures)
}
