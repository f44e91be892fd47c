use std::io::{self, IsTerminal};

use anyhow::{Result, bail};
use cordon_policy::text;
use cordon_workflows::Session;
use cordon_workflows::workflow::{self, Ended, Listed, MAX_LOOP, Options, Status};

use super::attending::{AgentFlags, INTERRUPTED, attend};
use crate::help::example;
use crate::output::{self, Format, ReaderLeft, Reported};

/// Run a workflow: commands, prompts, scripts and tools, one after another
#[derive(clap::Args)]
#[command(after_help = example!("cordon run review-and-fix", "cordon run plan-feature 'export to CSV'", "cordon run --resume"))]
pub struct Args {
    /// Its name; with --resume, also a run's
    #[arg(required_unless_present_any = ["list", "resume"])]
    workflow: Option<String>,
    /// The value of {input}
    #[arg(conflicts_with = "resume")]
    input: Vec<String>,
    /// Repeat all steps this many times, whatever the workflow says
    #[arg(long = "loop", value_name = "N", value_parser = clap::value_parser!(u32).range(1..=i64::from(MAX_LOOP)))]
    loops: Option<u32>,
    /// Check it and show its steps, and run nothing
    #[arg(long)]
    dry_run: bool,
    /// Go on with this project's last run, from its first unfinished step
    #[arg(long, conflicts_with = "dry_run")]
    resume: bool,
    /// List the workflows instead
    #[arg(long, conflicts_with_all = ["workflow", "resume", "dry_run", "loops"])]
    list: bool,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    format: Format,
}

pub fn run(Args { workflow, input, loops, dry_run, resume, list, agent, format }: Args) -> Result<()> {
    let options = Options { loops, agent: agent.into() };
    attend(|session| match workflow.as_deref() {
        _ if list => show_all(&workflow::list(session), format),
        Some(name) if dry_run => {
            format.report(&workflow::outline(session, name, &options)?, ToString::to_string)
        }
        Some(name) if !resume => {
            conclude(session, workflow::start(session, name, input.join(" "), &options)?, format)
        }
        name => conclude(session, workflow::resume(session, name, &options)?, format),
    })
}

fn show_all(listed: &[Listed], format: Format) -> Result<()> {
    format.report(&listed, |listed| {
        let row = |one: &Listed| {
            let about = if one.fault.is_some() { "(can't run here)" } else { &one.description };
            [&one.name, one.source, about].map(|cell| text::line(cell, 90))
        };
        output::headed_table(["NAME", "FROM", "DESCRIPTION"], listed.iter().map(row))
    })?;
    output::notes(listed.iter().filter_map(|one| one.fault.as_ref()));
    Ok(())
}

fn conclude(session: &Session, ended: Ended, format: Format) -> Result<()> {
    let Ended { status, name, record, branch, output: last, failure } = ended;
    let printed = match last.filter(|_| status == Status::Completed) {
        _ if format.json => print_file(&record),
        last => last.map_or(Ok(()), |last| print_file(&last)),
    };
    let remedy = format!("go on with: cordon run --resume {name}");
    match status {
        Status::Completed => {
            let changes = branch.map(|branch| format!("; its changes are on {branch}")).unwrap_or_default();
            let folder = session.home.abbreviate(record.parent().unwrap_or(&record));
            output::note(format!("completed{changes}\nits files are in {folder}"));
            printed
        }
        Status::Interrupted | Status::Running => {
            output::note(format!("interrupted; {remedy}"));
            Err(Reported(INTERRUPTED).into())
        }
        Status::Failed => bail!("{}\n  {remedy}", failure.unwrap_or_default()),
    }
}

/// A pipe gets the bytes as they are.
fn print_file(path: &std::path::Path) -> Result<()> {
    if io::stdout().is_terminal() {
        let bytes = std::fs::read(path)?;
        return if bytes.is_empty() { Ok(()) } else { output::print(String::from_utf8_lossy(&bytes)) };
    }
    match io::copy(&mut std::fs::File::open(path)?, &mut io::stdout()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(ReaderLeft.into()),
        copied => Ok(copied.map(drop)?),
    }
}
