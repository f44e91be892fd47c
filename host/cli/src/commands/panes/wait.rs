use anyhow::{Result, bail, ensure};
use cordon_protocol::automation::Fault;
use cordon_protocol::automation::wait::{
    AgentStatus, DEFAULT_TIMEOUT_MS, Outcome, Since, StatusWait, StatusWaited, Wait, Waited,
};

use crate::connect::owner;
use crate::help::example;
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Wait until a pane prints something that matches, and print that
    ///
    /// Within five minutes of a send to the pane, only what followed the send counts, without its echo. Otherwise the last
    /// 200 lines count too.
    #[command(after_help = example!("cordon wait output Tests --match '^(PASS|FAIL)'"))]
    Output {
        /// As for `cordon send`
        target: String,
        /// A regular expression, in which ^ and $ match at each line
        #[arg(long = "match", value_name = "REGEX", value_parser = pattern, allow_hyphen_values = true)]
        pattern: String,
        /// Start with the last 200 lines, or with what is printed from now on
        #[arg(long, value_parser = ["screen", "now"])]
        since: Option<String>,
        /// In milliseconds
        #[arg(long, value_name = "MS", default_value_t = DEFAULT_TIMEOUT_MS)]
        timeout: u64,
        #[command(flatten)]
        format: Format,
    },
    /// Wait until the assistant in a session or a pane has a status
    #[command(after_help = example!("cordon wait agent-status api --status done"))]
    AgentStatus {
        /// A session's name, or a pane as for `cordon send`
        session: String,
        /// blocked, working, done, idle or unknown
        #[arg(long)]
        status: AgentStatus,
        /// In milliseconds
        #[arg(long, value_name = "MS", default_value_t = DEFAULT_TIMEOUT_MS)]
        timeout: u64,
        #[command(flatten)]
        format: Format,
    },
}

#[derive(clap::Args)]
pub struct Patience {
    /// How long to wait, in milliseconds
    #[arg(long, value_name = "MS", default_value_t = DEFAULT_TIMEOUT_MS)]
    timeout: u64,
    /// How long a program that is no shell must be silent, in milliseconds [default: 800]
    #[arg(long, value_name = "MS")]
    quiet: Option<u64>,
}

impl From<Patience> for Wait {
    fn from(Patience { timeout, quiet }: Patience) -> Self {
        Self { timeout_ms: Some(timeout), quiet_ms: quiet, ..Self::default() }
    }
}

/// A pattern is checked here as well as in the daemon, so that a bad one stops a send before it is typed.
pub fn pattern(pattern: &str) -> Result<String, Fault> {
    cordon_panes::compile_pattern(pattern).map(|_| pattern.into())
}

pub fn run(command: Command) -> Result<()> {
    let (Command::Output { format, .. } | Command::AgentStatus { format, .. }) = command;
    format.reporting_failure(wait(command))
}

fn wait(command: Command) -> Result<()> {
    let client = owner()?;
    match command {
        Command::Output { target, pattern, since, timeout, format } => {
            let since = since.map(|since| if since == "now" { Since::Now } else { Since::Screen });
            let target = Some(super::shared::find(&client, target)?.endpoint);
            let request =
                Wait { target, since, pattern: Some(pattern), timeout_ms: Some(timeout), ..Wait::default() };
            let waited: Waited =
                output::with_progress("waiting", || client.automation("POST", "wait", &request))?;
            if format.json {
                output::print_json_line(&waited)
            } else {
                waited.matched.iter().try_for_each(output::print)
            }?;
            conclude(&request, &waited, format)
        }
        Command::AgentStatus { session, status, timeout, format } => {
            let request = StatusWait { session, status, timeout_ms: Some(timeout) };
            let waiting = || client.automation("POST", "wait/agent-status", &request);
            let waited: StatusWaited = output::with_progress("waiting", waiting)?;
            if format.json {
                output::print_json_line(&waited)?;
                ensure!(waited.ok, output::Reported(1));
            }
            let StatusWaited { ok, session, status: actual, .. } = waited;
            ensure!(
                ok,
                "after {timeout} ms, {session} is {actual} and not {status}\n  wait longer with --timeout"
            );
            Ok(())
        }
    }
}

/// Succeeds on a match. With no pattern, it ends as the pane's command did.
pub fn conclude(request: &Wait, waited: &Waited, format: Format) -> Result<()> {
    if waited.gap && !format.json {
        output::note("note: some of the output was never seen");
    }
    let cause = match (waited.outcome, waited.exit_status) {
        (Outcome::Matched | Outcome::Quiet, _) | (Outcome::Finished, Some(0)) => return Ok(()),
        (Outcome::Finished, Some(status)) => {
            return Err(output::Reported(u8::try_from(status).unwrap_or(1)).into());
        }
        _ if format.json => return Err(output::Reported(1).into()),
        (Outcome::Finished, None) => "the command's exit status is unknown\n  it is known only for one that is sent at an empty prompt, with nothing typed after it".into(),
        (Outcome::TimedOut, None) => {
            format!("{} ms have passed\n  wait longer with --timeout", request.timeout_ms.unwrap_or_default())
        }
        (Outcome::TimedOut, Some(status)) => format!("the command ended with status {status}"),
        (Outcome::ProgramExited, Some(status)) => {
            format!("the pane's program has exited, with status {status}")
        }
        (Outcome::ProgramExited, None) => "the pane's program has exited".into(),
        (Outcome::PaneGone, _) => "the pane is gone".into(),
        (Outcome::ServerGone, _) => "the pane's tmux server is gone".into(),
    };
    bail!("{}{cause}", if request.pattern.is_some() { "nothing matched, and " } else { "" })
}
