//! `cordon ext tools`.

use anyhow::{Result, bail};
use cordon_policy::ExtensionName;
use cordon_protocol::extension::{Change, Extension};
use cordon_protocol::server::Changes;
use cordon_protocol::skill::Severity;

use super::{change, inspect};
use crate::connect::{owner, post_with_progress};
use crate::help::example;
use crate::install::describe;
use crate::output::{self, Format};

/// Show an extension's tools, approve those that its MCP server has added or changed, or hide some
#[derive(clap::Args)]
#[command(after_help = example!("cordon ext tools github", "cordon ext tools github --hide merge_pull_request"))]
pub struct Args {
    name: ExtensionName,
    /// Keep this tool from assistants
    #[arg(long, value_name = "TOOL")]
    hide: Vec<String>,
    /// Offer a hidden tool again
    #[arg(long, value_name = "TOOL")]
    show: Vec<String>,
    /// Approve the changes that are shown, without asking
    #[arg(long, short)]
    yes: bool,
    /// Approve them even if the scan finds hidden text
    #[arg(long)]
    yolo: bool,
    #[command(flatten)]
    format: Format,
}

pub fn run(Args { name, hide, show, yes, yolo, format }: Args) -> Result<()> {
    let mut extension = inspect(&name)?;
    if hide.is_empty() && show.is_empty() && describe::has_server(&extension) {
        extension = review(&name, yes || yolo, yolo)?;
    }
    if !hide.is_empty() {
        extension = change(&name, Change::Hide(hide))?;
    }
    if !show.is_empty() {
        extension = change(&name, Change::Show(show))?;
    }
    format.report(&extension, |extension| describe::offer(extension).trim_start().into())
}

fn review(name: &ExtensionName, yes: bool, skip_scan: bool) -> Result<Extension> {
    let route = format!("/api/extensions/{name}/changes");
    let changes: Option<Changes> =
        post_with_progress(&owner()?, &format!("asking {name} for its tools"), &route, &())?;
    let Some(Changes { digest, diff, findings }) = changes.filter(|changes| !changes.diff.is_empty()) else {
        return inspect(name);
    };
    output::note(format!("{name} has changed what it offers:\n\n{diff}"));
    output::warnings(&findings);
    if !skip_scan && findings.iter().any(|finding| finding.severity == Severity::Stop) {
        bail!(
            "it has text that is hidden from you, or a disguised download, so the changes stay withheld\n  \
             if you have read it and trust it, pass --yolo"
        );
    }
    if yes || output::can_ask() && output::confirm("Offer these to your assistants?", false)? {
        return change(name, Change::Approve(digest));
    }
    output::note(format!("The changes stay withheld. Approve them with: cordon ext tools {name} --yes"));
    inspect(name)
}
