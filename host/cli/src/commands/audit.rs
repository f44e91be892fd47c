use std::fmt::Write;
use std::time::Duration;

use anyhow::Result;
use cordon_client::Client;
use cordon_policy::{ExtensionName, text};
use cordon_protocol::audit::{Entry, Kind};
use jiff::tz::TimeZone;

use crate::connect::owner;
use crate::help::example;
use crate::output::{self, Format};

/// Show calls, refusals, extensions' logs and your own changes
#[derive(clap::Args)]
#[command(after_help = example!("cordon audit --follow", "cordon audit --extension search --kind refusal"))]
pub struct Args {
    /// Keep showing new entries; with --json, each is one line
    #[arg(long, short)]
    follow: bool,
    /// How many of the newest entries to show
    #[arg(long, short = 'n', default_value_t = 50)]
    limit: u32,
    /// Only this extension's
    #[arg(long, value_name = "NAME")]
    extension: Option<ExtensionName>,
    /// Only this kind: call, refusal, log, change or pane
    #[arg(long)]
    kind: Option<Kind>,
    #[command(flatten)]
    format: Format,
}

pub fn run(args: Args) -> Result<()> {
    let client = owner()?;
    let extension = args.extension.map(|name| format!("extension={name}&")).unwrap_or_default();
    let kind = args.kind.map(|kind| format!("kind={kind}&")).unwrap_or_default();
    let route = format!("/api/audit?{extension}{kind}");
    let latest = || client.get::<Vec<Entry>>(&format!("{route}limit={}", args.limit));
    if !args.follow {
        return args.format.report(&latest()?, |entries| lines(entries));
    }
    let after = newest(&client)?;
    follow(&client, &route, after, latest()?, args.format)
}

/// The id of the newest entry.
pub fn newest(client: &Client) -> Result<i64> {
    Ok(client.get::<Vec<Entry>>("/api/audit?limit=1")?.last().map_or(0, |entry| entry.id))
}

pub fn follow_extension(name: &ExtensionName, after: i64) -> Result<()> {
    follow(&owner()?, &format!("/api/audit?extension={name}&"), after, Vec::new(), Format { json: false })
}

/// Prints these entries, and then those that come after.
fn follow(
    client: &Client,
    route: &str,
    mut after: i64,
    mut entries: Vec<Entry>,
    format: Format,
) -> Result<()> {
    loop {
        for entry in entries {
            after = after.max(entry.id);
            if format.json { output::print_json_line(&entry) } else { output::print(lines(&[entry])) }?;
        }
        entries = match client.get::<Vec<Entry>>(&format!("{route}after={after}&limit=1000&wait=true")) {
            Ok(entries) if !entries.is_empty() => entries,
            Err(error) if error.is::<cordon_protocol::Error>() => return Err(error),
            // The daemon has ended. Watching is no reason to start another.
            _ => loop {
                std::thread::sleep(Duration::from_millis(500));
                if client.status().is_ok_and(|status| status.running) {
                    break Vec::new();
                }
            },
        };
    }
}

pub fn lines(entries: &[Entry]) -> String {
    let zone = TimeZone::system();
    let line = |entry: &Entry| {
        let extension = entry.extension.as_ref().map(|name| name.as_str());
        let subject = entry.tool.as_ref().map(|tool| tool.as_str()).or(extension);
        let mut line = format!(
            "{}  {:7}  {}  {}",
            entry.time.to_zoned_datetime(zone.clone()).strftime("%F %T"),
            entry.kind,
            subject.unwrap_or("cordon"),
            entry.message.replace('\n', "\n  ")
        );
        if let Some(micros) = entry.micros {
            let _ = write!(line, " in {:.1} ms, by the {}", micros as f64 / 1000.0, entry.caller.as_str());
            line.extend(entry.project.iter().map(|project| format!(" in {}", text::line(project, 200))));
        }
        line + "\n"
    };
    entries.iter().map(line).collect()
}
