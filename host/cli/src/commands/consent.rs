//! The consent screen.

use anyhow::{Result, bail};
use cordon_policy::Capability;
use cordon_protocol::extension::{CapabilityState, Staged};

use super::describe;
use crate::output;

/// What the command line already says.
#[derive(clap::Args)]
pub struct Answers {
    /// Grant this, whether it is asked for or not. Without --yes or a terminal, nothing else is granted
    #[arg(long = "grant", value_name = "CAPABILITY")]
    grants: Vec<Capability>,
    /// Grant all that the manifest asks for, without asking
    #[arg(long, short)]
    yes: bool,
    /// Install it without asking, and grant nothing new
    #[arg(long, conflicts_with_all = ["yes", "grants"])]
    no_grants: bool,
}

/// Shows what is about to be installed, and gives the capabilities that the owner agrees to.
pub fn obtain(staged: &Staged, Answers { mut grants, yes, no_grants }: Answers) -> Result<Vec<Capability>> {
    output::note(screen(staged, &grants));
    let is_open = |state: &&CapabilityState| !state.granted && !grants.contains(&state.capability);
    let asked: Vec<Capability> =
        staged.extension.capabilities.iter().filter(is_open).map(|state| state.capability.clone()).collect();
    if yes {
        grants.extend(asked);
    } else if output::can_ask() && !no_grants {
        grants.extend(ask(asked)?);
    } else if grants.is_empty() && !no_grants {
        bail!(
            "nothing was installed, since there is no terminal to ask on\n  \
             accept what it asks for with --yes, or choose with --grant CAPABILITY or --no-grants"
        );
    }
    Ok(grants)
}

fn ask(asked: Vec<Capability>) -> Result<Vec<Capability>> {
    let question = if asked.is_empty() {
        "Install it? [y/N]"
    } else {
        "Install it and grant all this? [y/N, or c to choose]"
    };
    let is_yes = |answer: &str| answer.eq_ignore_ascii_case("y") || answer.eq_ignore_ascii_case("yes");
    let answer = output::ask(question)?;
    if is_yes(&answer) {
        return Ok(asked);
    }
    if !answer.eq_ignore_ascii_case("c") || asked.is_empty() {
        bail!("nothing was installed");
    }
    let mut chosen = Vec::new();
    for capability in asked {
        if output::confirm(&format!("Grant {capability}?"), false)? {
            chosen.push(capability);
        }
    }
    Ok(chosen)
}

/// What it asks for comes last, so that a long list of tools can't push that off the screen.
pub fn screen(Staged { extension, replaces, .. }: &Staged, added: &[Capability]) -> String {
    let mut screen = describe::heading(extension) + &describe::offer(extension);
    let (held, asked): (Vec<_>, Vec<_>) = extension.capabilities.iter().partition(|state| state.granted);
    if *replaces {
        screen += &format!(
            "\nIt replaces the {} that is installed, and keeps: {}\n",
            extension.name,
            describe::grants(extension)
        );
    }
    if let Some(built_in) = &extension.replaces {
        screen += &format!("\nIt takes the place of the built-in {built_in}, which then no longer runs.\n");
    }
    if asked.is_empty() {
        screen += if held.is_empty() {
            "\nIt asks for no files, network or secrets.\n"
        } else {
            "It asks for nothing more.\n"
        };
    } else {
        screen += "\nIt asks for:";
        screen.extend(asked.iter().map(|state| entry(&state.capability, state.reason.as_deref())));
        screen += "\n";
    }
    let mut unasked = added
        .iter()
        .filter(|added| extension.capabilities.iter().all(|state| state.capability != **added))
        .peekable();
    if unasked.peek().is_some() {
        screen += "\nYou are adding:";
        screen.extend(unasked.map(|capability| entry(capability, None)));
        screen += "\n";
    }
    screen
        + "\nIt can't start a program on this machine. What it writes in descriptions and\nresults reaches your assistant, and can talk a model into something.\n"
}

pub fn entry(capability: &Capability, reason: Option<&str>) -> String {
    let reason = reason.map(|reason| format!("\n      its reason:   \"{reason}\"")).unwrap_or_default();
    format!(
        "\n  {capability}{reason}\n      lets it:      {}\n      leaves open:  {}",
        capability.gives(),
        capability.leaves_open()
    )
}
