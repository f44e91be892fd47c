use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use cordon_policy::text;
use cordon_workflows::optimize::{self, Author, Cleanup, Options, Removal, Status, figure, improvement};
use cordon_workflows::{Session, parse_timeout};

use super::attending::{AgentFlags, attend};
use super::browser;
use crate::help::example;
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Set up a benchmark in a worktree of its own, and begin
    #[command(after_help = example!("cordon optimize start 'cut the test suite to under 20s' --max-iterations 20"))]
    Start {
        /// What should improve
        #[arg(required = true)]
        objective: Vec<String>,
        /// Let the assistant write the harness alone, as it does without a terminal
        #[arg(long)]
        oneshot: bool,
        /// Write the harness from your answers to a few questions, with no assistant
        #[arg(long, conflicts_with = "oneshot")]
        wizard: bool,
        /// Write and try the harness, and stop before anything is committed
        #[arg(long)]
        dry_run: bool,
        #[command(flatten)]
        flags: Flags,
    },
    /// Show how far each experiment has got
    #[command(after_help = example!("cordon optimize status"))]
    Status {
        slug: Option<String>,
        #[command(flatten)]
        format: Format,
    },
    /// Go on with an experiment, with the flags that it had unless you give others
    #[command(after_help = example!("cordon optimize resume", "cordon optimize resume cut-the-test-suite --max-iterations 40"))]
    Resume {
        slug: Option<String>,
        #[command(flatten)]
        flags: Flags,
    },
    /// Write an experiment's report as one page, and open it
    #[command(after_help = example!("cordon optimize html cut-the-test-suite"))]
    Html {
        slug: Option<String>,
        /// Where to write it; by default beside the experiment's logs
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Only print its path
        #[arg(long)]
        no_open: bool,
    },
    /// Remove an experiment's worktree, and perhaps its branch
    #[command(after_help = example!("cordon optimize cleanup cut-the-test-suite --worktree --keep-branch --yes"))]
    Cleanup(Removals),
}

#[derive(clap::Args)]
pub struct Flags {
    /// Stop when this many tries have been made in all; 0 for no limit
    #[arg(long, value_name = "N")]
    max_iterations: Option<u32>,
    /// Stop after this many tries in a row that were not kept; 0 for no limit
    #[arg(long, value_name = "N")]
    stop_after: Option<u32>,
    /// How often to run the benchmark for one measurement; 5 by default
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    repeats: Option<u32>,
    /// How long the assistant has for one try; 30m by default
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    timeout: Option<Duration>,
    #[command(flatten)]
    agent: AgentFlags,
    #[command(flatten)]
    format: Format,
}

#[derive(clap::Args)]
pub struct Removals {
    slug: Option<String>,
    /// Remove the worktree
    #[arg(long)]
    worktree: bool,
    /// Remove the branch too, and with it the experiment's logs
    #[arg(long)]
    branch: bool,
    /// Keep the branch, so that the report and `resume` still work
    #[arg(long, conflicts_with = "branch")]
    keep_branch: bool,
    /// Don't ask
    #[arg(short, long)]
    yes: bool,
    /// Go on even if uncommitted changes or unmerged commits are lost
    #[arg(long)]
    force: bool,
}

impl Flags {
    fn split(self) -> (Options, Format) {
        let Self { max_iterations, stop_after, repeats, timeout, agent, format } = self;
        (Options { agent: agent.into(), max_iterations, stop_after, repeats, timeout }, format)
    }
}

pub fn run(command: Command) -> Result<()> {
    attend(|session| match command {
        Command::Start { objective, oneshot, wizard, dry_run, flags } => {
            ensure!(
                !wizard || output::can_ask(),
                "--wizard asks questions, and there is no terminal\n  use --oneshot"
            );
            let author = match (wizard, oneshot || !output::can_ask()) {
                (true, _) => Author::Wizard,
                (false, true) => Author::Headless,
                (false, false) => Author::Conversation,
            };
            let (options, format) = flags.split();
            let status = optimize::start(session, &objective.join(" "), author, dry_run, &options)?;
            if dry_run {
                output::note(format!(
                    "the harness works, and nothing is committed; begin with: cordon optimize resume {}",
                    status.slug
                ));
            }
            format.report(&status, |status| describe(session, status))
        }
        Command::Resume { slug, flags } => {
            let (options, format) = flags.split();
            let status = optimize::resume(session, slug.as_deref(), &options)?;
            format.report(&status, |status| describe(session, status))
        }
        Command::Status { slug, format } => {
            let all = optimize::status(session, slug.as_deref())?;
            if all.is_empty() {
                output::note("there is no experiment; begin one with: cordon optimize start OBJECTIVE");
            }
            let in_full = |status: &Status| describe(session, status) + &recent(status);
            format.report(&all, |all| all.iter().map(in_full).collect::<Vec<_>>().join("\n"))
        }
        Command::Html { slug, output: path, no_open } => {
            let page = optimize::html(session, slug.as_deref(), path)?;
            output::print(page.to_string_lossy())?;
            if !no_open && browser::has_display() {
                browser::open_file(&page).unwrap_or_else(|error| output::note(format!("note: {error:#}")));
            }
            Ok(())
        }
        Command::Cleanup(flags) => clean_up(session, flags),
    })
}

fn describe(session: &Session, status: &Status) -> String {
    let worktree =
        status.worktree.as_ref().map_or("removed".into(), |folder| session.home.abbreviate(folder));
    let mut rows = vec![
        ["objective", &text::line(&status.objective, 200)].map(String::from),
        ["branch", &status.branch].map(String::from),
        ["worktree".into(), worktree],
    ];
    if let (Some(baseline), Some(best), Some(direction)) = (status.baseline, status.best, status.direction) {
        let change = improvement(baseline, best, direction).filter(|_| status.kept > 0);
        let change = change.map(|change| format!(" ({change})")).unwrap_or_default();
        let [baseline, best] = [baseline, best].map(|value| figure(value, &status.unit));
        rows.push(["metric".into(), format!("{baseline} → {best}{change}")]);
        rows.push(["kept".into(), format!("{} of {}", status.kept, status.iterations)]);
    }
    format!("{} ({})\n{}", status.slug, status.state, output::table("  ", rows))
}

fn recent(status: &Status) -> String {
    let row = |entry: &optimize::Entry| {
        let metric = entry.metric.map(|value| figure(value, &entry.unit)).unwrap_or_default();
        [entry.iter.to_string(), entry.verdict.name().into(), metric, text::line(&entry.hypothesis, 80)]
    };
    output::table("    ", status.recent.iter().map(row))
}

fn clean_up(session: &Session, flags: Removals) -> Result<()> {
    let cleanup = Cleanup::of(session, flags.slug.as_deref())?;
    let describe = |kind, Removal { name, loss }: &Removal| {
        format!("the {kind} {name}{}", loss.as_ref().map(|loss| format!(", with {loss}")).unwrap_or_default())
    };
    let worktree = cleanup.worktree.as_ref().map(|leftover| describe("worktree", leftover));
    let branch = cleanup.branch.as_ref().map(|leftover| describe("branch", leftover));
    let mut with_branch = flags.branch;
    if flags.yes {
        ensure!(
            flags.worktree || flags.branch || flags.keep_branch,
            "--yes needs a flag that says what to remove\n  add `--worktree --keep-branch` or `--worktree --branch`"
        );
    } else {
        ensure!(
            output::can_ask(),
            "there is no terminal to ask on\n  add `--worktree --keep-branch --yes` or `--worktree --branch --yes`"
        );
        output::note(format!("{} has:", cleanup.slug()));
        worktree.iter().chain(&branch).for_each(|part| output::note(format!("  {part}")));
        output::note("  its logs");
        let is_agreed = match (flags.branch || branch.is_none(), &worktree) {
            (true, _) => output::confirm("Remove all of that?", false)?,
            (false, Some(_)) => output::confirm("Remove the worktree?", false)?,
            (false, None) => true,
        };
        ensure!(is_agreed, "nothing was removed");
        if branch.is_some() && !flags.branch && !flags.keep_branch {
            with_branch = output::confirm("Remove the branch and the logs?", false)?;
        }
    }
    cleanup.remove(with_branch, flags.force)?;
    cleanup.worktree.iter().for_each(|leftover| output::note(format!("removed {}", leftover.name)));
    output::note(match &cleanup.branch {
        Some(leftover) if with_branch => format!("removed {} and the logs", leftover.name),
        Some(leftover) => format!("kept {} and the logs", leftover.name),
        None => "removed the logs".into(),
    });
    Ok(())
}
