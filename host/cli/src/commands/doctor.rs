use anyhow::{Result, bail};
use cordon_client::Client;
use cordon_config::ConfigFile;
use cordon_home::Home;
use cordon_policy::text;
use cordon_protocol::container::{Backend, FileAccess};
use cordon_protocol::extension::{Extension, INSTALLED_SET_ROUTE, SetStatus, State};
use cordon_protocol::hook::Rules;
use cordon_protocol::memory::Stats;
use cordon_protocol::skill::Runtime;
use cordon_setup::doctor::{Finding, Status};
use serde_json::json;

use super::setup;
use crate::connect::owner;
use crate::help::example;
use crate::install::scripts;
use crate::output::{self, Format};

/// Check the daemon, the guard and each connected assistant, and say how to mend each fault
///
/// It sends a harmless event through every installed hook, and exits with 1 if it finds a fault.
#[derive(clap::Args)]
#[command(after_help = example!("cordon doctor"))]
pub struct Args {
    #[command(flatten)]
    format: Format,
}

pub fn run(Args { format }: Args) -> Result<()> {
    let client = owner()?;
    let findings = output::with_progress("checking", || {
        let (mut findings, tools) = match examine_daemon(&client) {
            Ok((findings, tools)) => (findings, Some(tools)),
            Err(error) => {
                let log = client.home().daemon_log();
                let fix = format!("cordon daemon stop; if this stays, read {}", log.display());
                let fix = cordon_daemon::remedy(&format!("{error:#}")).unwrap_or(&fix);
                (vec![Finding::of_error("daemon", &error, fix)], None)
            }
        };
        findings.extend(setup::look().map_or_else(
            |error| vec![Finding::of_error("set-up", &error, "cordon init")],
            |setup| setup.examine(tools.as_deref()),
        ));
        findings.extend(super::adopt::findings(&client));
        findings
    });
    let faults = findings.iter().filter(|finding| finding.status == Status::Fault).count();
    format.report(&json!({ "ok": faults == 0, "checks": findings }), |_| {
        findings.iter().map(in_words).collect()
    })?;
    match faults {
        0 => Ok(()),
        1 => bail!("there is 1 fault"),
        _ => bail!("there are {faults} faults"),
    }
}

/// Gives the findings, and the tools that need no prompt.
fn examine_daemon(client: &Client) -> Result<(Vec<Finding>, Vec<String>)> {
    let status = client.start()?;
    let version = status.version.unwrap_or_default();
    let pid = status.pid.unwrap_or_default();
    let running = Finding::ok("daemon", format!("version {version} is running, as process {pid}"));
    let rules = client.get("/api/guard/rules")?;
    let mut findings = vec![running, examine_guard(client.home(), &rules)];
    let installed = client.get::<Vec<Extension>>("/api/extensions")?;
    findings.push(examine_containers(client, &installed)?);
    findings.extend(examine_memory(client));
    let unused = examine_settings(client.home(), &rules);
    findings.extend(unused.iter().map(|note| Finding::warning("settings", note)));
    let built_ins = client.get::<Vec<Extension>>("/api/built-ins")?;
    let enabled = installed.iter().filter(|extension| extension.state != State::Disabled);
    for extension in built_ins.iter().chain(enabled) {
        findings.extend(extension.notes.iter().map(|note| Finding::warning(extension.name.as_str(), note)));
    }
    let SetStatus { pre_approved, fault } = client.get(INSTALLED_SET_ROUTE)?;
    let mend = format!("mend {}", client.home().abbreviate(&client.home().extensions_file()));
    findings.extend(fault.map(|fault| Finding::fault("extensions", text::line(&fault, 1000), mend)));
    Ok((findings, pre_approved.iter().map(ToString::to_string).collect()))
}

fn examine_guard(home: &Home, Rules { rules, fault }: &Rules) -> Finding {
    let off: Vec<&str> = rules.iter().filter(|rule| !rule.enabled).map(|rule| rule.name.as_str()).collect();
    let patterns = home.abbreviate(&home.root.join("customizations/security/patterns.yaml"));
    let on = format!("{} rules are on", rules.len() - off.len());
    match fault {
        Some(fault) => Finding::fault("guard", fault, format!("mend {patterns}")),
        None if off.is_empty() => Finding::ok("guard", on),
        None => Finding::ok("guard", format!("{on}, and these are off: {}", off.join(", "))),
    }
}

/// Names the settings that have no effect. The set-up's own check reports a file that can't be read.
fn examine_settings(home: &Home, Rules { rules, .. }: &Rules) -> Vec<String> {
    let Ok(file) = ConfigFile::read(home) else { return Vec::new() };
    let unknown =
        file.config.guard.disabled.iter().filter(|name| rules.iter().all(|rule| rule.name != **name));
    let note = |name: &String| {
        let name = text::line(name, 80);
        format!("guard.disabled has `{name}`, which is no rule; see them with: cordon guard rules")
    };
    file.notes().into_iter().chain(unknown.map(note)).collect()
}

/// Having no back end is a fault only if a skill's script needs one.
fn examine_containers(client: &Client, installed: &[Extension]) -> Result<Finding> {
    let places = installed.iter().map(scripts::placements).collect::<Result<Vec<_>>>()?;
    let needs_one = places.iter().flatten().any(|(_, place)| place.runtime == Runtime::Container);
    Ok(match client.send::<Backend>("POST", "/api/containers/probe?afresh=true", &()) {
        Ok(Backend { name, files: FileAccess::Live }) => {
            Finding::ok("containers", format!("skills' scripts run in {name}, on a live view of your files"))
        }
        Ok(Backend { name, files: FileAccess::Copy { why, remedy } }) => {
            let message = format!(
                "skills' scripts run in {name}, on a copy of your files, since there is no live view: {why}"
            );
            Finding { fix: Some(remedy), ..Finding::warning("containers", message) }
        }
        Err(error) => Finding {
            status: if needs_one { Status::Fault } else { Status::Warning },
            ..Finding::of_error("containers", &error, "install bubblewrap, Podman or Docker")
        },
    })
}

/// Nothing here is a fault, since no turn depends on memory.
fn examine_memory(client: &Client) -> Vec<Finding> {
    let Stats { sessions, learnings, models, faults, .. } = match client.get("/api/memory/stats") {
        Ok(stats) => stats,
        Err(error) => return vec![Finding::warning("memory", format!("{error:#}"))],
    };
    let is_off = ConfigFile::read(client.home()).is_ok_and(|file| !file.config.memory.enabled);
    let writer = match models.first() {
        _ if is_off => "no more are made, since memory.enabled is false".into(),
        Some(model) => format!("it asks {model}"),
        None => "with no model, summaries are plain".into(),
    };
    let state = Finding::ok("memory", format!("summaries: {sessions}, learnings: {learnings}; {writer}"));
    [state].into_iter().chain(faults.iter().map(|fault| Finding::warning("memory", fault))).collect()
}

fn in_words(Finding { status, subject, message, fix }: &Finding) -> String {
    let status = match status {
        Status::Ok => "ok",
        Status::Warning => "note",
        Status::Fault => "FAULT",
    };
    let fix = fix.as_ref().map(|fix| format!("       fix: {fix}\n")).unwrap_or_default();
    format!("{status:<6} {subject}: {message}\n{fix}")
}
