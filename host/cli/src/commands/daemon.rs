use std::path::PathBuf;

use anyhow::Result;
use cordon_daemon::{Repaired, Start};
use cordon_home::Home;
use cordon_protocol::daemon::Status;

use crate::connect::owner;
use crate::help::example;
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start the daemon in the background, unless it is running
    #[command(after_help = example!("cordon daemon start"))]
    Start(Format),
    /// Stop the daemon
    #[command(after_help = example!("cordon daemon stop"))]
    Stop,
    /// Say whether the daemon is running, and where it listens
    #[command(after_help = example!("cordon daemon status --json"))]
    Status(Format),
    /// Run the daemon in the foreground, as a service manager would
    #[command(after_help = example!("cordon daemon run"))]
    Run {
        #[arg(long, hide = true)]
        detached: bool,
    },
    /// Stop the daemon, check its databases, and move what can be read of a damaged one into a new one
    #[command(after_help = example!("cordon daemon repair"))]
    Repair(Format),
    /// What the daemon starts to compile a component
    #[command(hide = true)]
    Compile { component: PathBuf, compiled: PathBuf },
    /// What `guests/build` runs to record the parts of the built-ins
    #[command(hide = true)]
    Describe { packages: Vec<PathBuf> },
}

pub fn run(command: Command) -> Result<()> {
    match command {
        Command::Start(format) => format.report(&owner()?.start()?, in_words),
        Command::Status(format) => format.report(&owner()?.status()?, in_words),
        Command::Stop => {
            output::note(if owner()?.stop()? { "Stopped the daemon." } else { "The daemon is not running." });
            Ok(())
        }
        Command::Run { detached } => {
            cordon_daemon::run(Home::from_env()?, if detached { Start::Detached } else { Start::Foreground })
        }
        Command::Repair(format) => {
            let client = owner()?;
            format.report(&cordon_daemon::repair(client.home(), || client.stop())?, |all| match &all[..] {
                [] => "No database is damaged.".into(),
                all => {
                    all.iter().map(describe).collect::<String>()
                        + "If an extension now lacks its consent, run: cordon ext sync"
                }
            })
        }
        Command::Compile { component, compiled } => cordon_runtime::compiler::run(&component, &compiled),
        Command::Describe { packages } => output::print(cordon_daemon::describe_packages(&packages)?),
    }
}

fn in_words(status: &Status) -> String {
    match status {
        Status { pid: Some(pid), url: Some(url), version: Some(version), .. } => {
            format!("running: version {version}, process {pid}, at {url}")
        }
        _ => "not running".into(),
    }
}

fn describe(Repaired { database, copy, rows, incomplete }: &Repaired) -> String {
    let lost = match &incomplete[..] {
        [] => "none was lost".into(),
        tables => format!("some may be lost from {}", tables.join(", ")),
    };
    let database = database.display();
    format!("Rebuilt {database} with {rows} rows; {lost}.\n  The damaged file is {}\n", copy.display())
}
