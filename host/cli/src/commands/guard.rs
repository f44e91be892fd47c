use anyhow::{Context, Result};
use cordon_policy::{Invalid, Principal, text};
use cordon_protocol::hook::{Check, CheckRequest, Held, Rule, RuleChange, Rules, Verdict};

use crate::connect::{self, owner};
use crate::help::example;
use crate::output::{self, Format};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Say what would come of a shell command in this folder, without running it
    #[command(after_help = example!("cordon guard check 'git push --force'"))]
    Check {
        command: String,
        #[command(flatten)]
        format: Format,
    },
    /// List the built-in rules and your own
    #[command(after_help = example!("cordon guard rules"))]
    Rules(Format),
    /// Switch one of the guard's rules off
    #[command(after_help = example!("cordon guard disable force-push"))]
    Disable {
        #[arg(value_parser = word)]
        rule: String,
    },
    /// Switch a rule on again
    #[command(after_help = example!("cordon guard enable force-push"))]
    Enable {
        #[arg(value_parser = word)]
        rule: String,
    },
}

/// Let one held call through, once, in the folder where it was made
#[derive(clap::Args)]
#[command(after_help = example!("cordon approve 3f9c1b2a7d"))]
pub struct Approve {
    #[arg(value_parser = word)]
    id: String,
}

/// Parses an argument that becomes part of a route, and so may have no `/` or `?`.
pub fn word(argument: &str) -> Result<String, Invalid> {
    let is_word = !argument.is_empty() && argument.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    is_word.then(|| argument.into()).ok_or_else(|| Invalid("use only letters, digits and `-`".into()))
}

pub fn run(command: Command) -> Result<()> {
    let (rule, enabled) = match command {
        Command::Check { command, format } => return check(command, format),
        Command::Rules(format) => return list(format),
        Command::Disable { rule } => (rule, false),
        Command::Enable { rule } => (rule, true),
    };
    owner()?.send::<()>("PUT", &format!("/api/guard/rules/{rule}"), &RuleChange { enabled })?;
    output::note(format!("The rule {rule} is {}.", if enabled { "on" } else { "off" }));
    Ok(())
}

fn list(format: Format) -> Result<()> {
    let listed: Rules = owner()?.get("/api/guard/rules")?;
    let row = |rule: &Rule| {
        let level = if rule.enabled { &rule.level } else { "off" };
        [rule.name.clone(), level.into(), text::line(&rule.about, 100)]
    };
    output::warnings(&listed.fault);
    format.report(&listed, |listed| output::table("", listed.rules.iter().map(row)))
}

fn check(command: String, format: Format) -> Result<()> {
    let directory =
        std::env::current_dir().context("can't tell the working folder")?.to_string_lossy().into();
    let request = CheckRequest { command, directory };
    let check: Check = connect::client(Principal::Agent)?.send("POST", "/api/guard/check", &request)?;
    format.report(&check, |check| {
        let verdict = match check.verdict {
            Verdict::Allow => "allow",
            Verdict::Ask => "ask",
            Verdict::Deny => "deny",
        };
        let (Some(rule), Some(reason)) = (&check.rule, &check.reason) else { return verdict.into() };
        match check.verdict {
            Verdict::Allow => format!("allow, with a warning from {rule}: {reason}"),
            _ => format!("{verdict}, by the rule {rule}: {reason}"),
        }
    })
}

pub fn approve(Approve { id }: Approve) -> Result<()> {
    let Held { directory, summary, .. } = owner()?.send("POST", &format!("/api/approvals/{id}"), &())?;
    output::note(format!("Approved once, in {directory}: {summary}"));
    output::note("Tell the assistant to make the same call again.");
    Ok(())
}
