use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use cordon_setup::update::Origin;

use super::setup;
use crate::help::example;
use crate::output;

/// Install the newest release from the git repository that Cordon came from
#[derive(clap::Args)]
#[command(after_help = example!("cordon update"))]
pub struct Args {
    /// Go on to a new major version without asking
    #[arg(long, short)]
    yes: bool,
}

pub fn run(Args { yes }: Args) -> Result<()> {
    let program = std::env::current_exe()?;
    let current = cordon_protocol::version();
    let Some(origin) = Origin::of(&program) else {
        return output::print(format!(
            "{} was not installed from git, so it can't update itself. Unpack a newer archive over it and run `cordon reload`, or in the newer source:\n  \
             cargo install --locked --force --path host/cli\n  cordon reload",
            program.display()
        ));
    };
    let repository = &origin.repository;
    let newest = output::with_progress(format!("looking for releases at {repository}"), || origin.newest())?;
    let Some(release) = newest.filter(|release| release.version > current) else {
        return output::print(format!("Cordon {current} is up to date: {repository} has no newer release."));
    };
    if release.is_major_step_from(&current) && !yes {
        let warning = format!("{} is a new major version, after {current}", release.tag);
        if !output::can_ask() || !output::confirm(&format!("{warning}. Install it?"), false)? {
            bail!("nothing was installed: {warning}\n  accept that with --yes");
        }
    }
    origin.install(&release)?;
    output::print(format!("Updated Cordon from {current} to {}.", release.version))?;
    if setup::look()?.is_set_up()? {
        let reload = Command::new(&program).arg("reload").status().context("can't run the new version")?;
        ensure!(reload.success(), "your assistants were not updated\n  try again with: cordon reload");
    }
    Ok(())
}
