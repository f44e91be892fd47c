//! Finds what keeps an assistant from reaching Cordon, and says how to mend it.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, bail, ensure};
use cordon_assistants::Assistant;
use cordon_assistants::setup::{HookTrust, Probe};
use cordon_config::ConfigFile;
use cordon_policy::text;
use cordon_protocol::hook::ProbeReport;
use serde::Serialize;
use serde_json::Value;

use crate::Setup;
use crate::connection::Connection;
use crate::generated::File;
use crate::shared_settings::SharedSettings;
use cordon_library::Library;

#[derive(Debug, Clone, Serialize)]
pub struct Finding {
    pub status: Status,
    pub subject: String,
    pub message: String,
    pub fix: Option<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    Warning,
    Fault,
}

impl Finding {
    pub fn ok(subject: &str, message: impl Into<String>) -> Self {
        Self { status: Status::Ok, subject: subject.into(), message: message.into(), fix: None }
    }

    pub fn warning(subject: &str, message: impl Into<String>) -> Self {
        Self { status: Status::Warning, ..Self::ok(subject, message) }
    }

    pub fn fault(subject: &str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { status: Status::Fault, fix: Some(fix.into()), ..Self::ok(subject, message) }
    }

    /// An error's remedy is on its later lines, if it has one.
    pub fn of_error(subject: &str, error: &anyhow::Error, fix: &str) -> Self {
        let error = format!("{error:#}");
        let (message, fix) = error.split_once("\n  ").unwrap_or((&error, fix));
        Self::fault(subject, message, fix)
    }
}

const RELOAD: &str = "cordon reload";

impl Setup {
    /// `tools` is none if the daemon doesn't answer, and then no probe is sent.
    pub fn examine(&self, tools: Option<&[String]>) -> Vec<Finding> {
        let config = match ConfigFile::read(&self.home) {
            Ok(file) => file.config,
            Err(error) => {
                let fix = "mend the file; until then the defaults hold";
                return vec![Finding::of_error("settings", &error, fix)];
            }
        };
        let mut findings = Vec::new();
        for assistant in cordon_assistants::ALL {
            let name = assistant.name();
            let title = assistant.title();
            let mut connections: Vec<_> =
                self.ledger.connections.iter().filter(|known| known.assistant == name).cloned().collect();
            match (config.is_enabled(name), connections.is_empty()) {
                (true, true) => connections.push(Connection::here(assistant)),
                (false, true) if self.detects(assistant) => findings.push(Finding::warning(
                    title,
                    format!("it is not connected; connect it with: cordon init --{name}"),
                )),
                _ => {}
            }
            for connection in &connections {
                let examined = self.examine_connection(connection, tools.is_some());
                findings.extend(examined.unwrap_or_else(|error| {
                    vec![Finding::of_error(title, &error, "mend the file, and then run: cordon reload")]
                }));
            }
        }
        if !self.is_set_up().unwrap_or(false) {
            findings.push(Finding::fault("assistants", "none is connected", "cordon init"));
            let notes = Library::load(&self.home, &config).notes();
            findings.extend(notes.into_iter().map(|note| Finding::warning("files", note)));
            return findings;
        }
        let approved = self.ledger.connections.first().map_or(&[][..], |first| &first.approved);
        match self.reload(tools.unwrap_or(approved)) {
            Ok(plan) => {
                let changed = plan.changes.iter().map(|change| &change.path);
                let paths = changed.chain(plan.links.iter().map(|link| &link.path));
                let paths: Vec<_> = paths.map(|path| self.home.abbreviate(path)).collect();
                let stale = |list: String| Finding::fault("files", format!("out of date: {list}"), RELOAD);
                findings.push(match paths.len() {
                    0 => {
                        Finding::ok("files", "settings, plugins, commands, agents and skills are up to date")
                    }
                    1..=5 => stale(paths.join(", ")),
                    count => stale(format!("{} and {} more", paths[..4].join(", "), count - 4)),
                });
                findings.extend(plan.notes.into_iter().map(|note| Finding::warning("files", note)));
            }
            Err(error) => findings.push(Finding::of_error("files", &error, RELOAD)),
        }
        findings
    }

    /// Fails unless the guard would judge this assistant's calls, as it is started from here.
    pub fn check_guard(&self, assistant: &'static dyn Assistant) -> Result<()> {
        let findings = self.examine_connection(&Connection::here(assistant), true)?;
        match findings.into_iter().find(|finding| finding.status == Status::Fault) {
            Some(Finding { subject, message, fix, .. }) => {
                bail!("{subject} would run unguarded: {message}\n  fix: {}", fix.unwrap_or_default())
            }
            None => Ok(()),
        }
    }

    fn examine_connection(&self, connection: &Connection, may_probe: bool) -> Result<Vec<Finding>> {
        let adapter = connection.adapter()?;
        let site = connection.site(&self.home);
        let title = adapter.title();
        let wiring = self.wiring(adapter.name())?;
        let shared = SharedSettings::read(connection, &self.home)?;
        let settings = shared.values();
        let mut findings = Vec::new();
        if let Some(fix) = adapter.hooks_switched_off(&site, &settings) {
            findings.push(Finding::fault(title, "its hooks are switched off", fix));
        }
        for (path, cause) in shared.ignored() {
            let path = self.home.abbreviate(path);
            findings.push(Finding::fault(title, format!("it ignores {path}"), format!("remove {cause}")));
        }
        if let Some(plugin) = adapter.plugin(&site, &wiring).map(File::render).transpose()?
            && std::fs::read_to_string(&plugin.path).ok() != Some(plugin.text)
        {
            let path = self.home.abbreviate(&plugin.path);
            let message = format!("{path} is missing or changed, so it may run unguarded");
            findings.push(Finding::fault(title, message, RELOAD));
        } else if may_probe {
            let probes = adapter.probes(&settings, &wiring, &self.home.user.to_string_lossy());
            let mut failed: BTreeMap<String, Vec<&str>> = BTreeMap::new();
            for probe in &probes {
                if let Err(error) = self.probe(probe) {
                    failed.entry(format!("{error:#}")).or_default().push(probe.event);
                }
            }
            if failed.is_empty() {
                findings.push(Finding::ok(title, format!("its {} hooks answer", probes.len())));
            }
            for (why, events) in failed {
                let error = anyhow::anyhow!("the hook for {}: {why}", events.join(", "));
                findings.push(Finding::of_error(title, &error, RELOAD));
            }
        }
        findings.extend(
            adapter.hook_trust().map(|trust| self.examine_trust(connection, title, trust, &settings)),
        );
        Ok(findings)
    }

    fn examine_trust(
        &self,
        connection: &Connection,
        title: &str,
        trust: &dyn HookTrust,
        settings: &[Value],
    ) -> Finding {
        let site = connection.site(&self.home);
        let fix = format!("cordon init --{}, or {} in {title}", connection.assistant, trust.by_hand());
        let skips = |state: &str| {
            Finding::fault(title, format!("hook trust: {state}, so it silently skips the guard"), &fix)
        };
        match trust.ask(&site) {
            Ok(hooks) if hooks.is_empty() => skips("it doesn't list Cordon's hooks"),
            Ok(hooks) => match hooks.iter().find_map(|hook| hook.obstacle.as_ref()) {
                Some(state) => skips(&format!("Cordon's hooks are {}", text::line(state, 40))),
                None => Finding::ok(title, "hook trust: Cordon's hooks are trusted"),
            },
            Err(_) if trust.recorded(&site, settings).contains(&None) => {
                skips("Cordon's hooks are untrusted")
            }
            Err(error) => {
                Finding::warning(title, format!("hook trust is recorded, and can't be confirmed: {error:#}"))
            }
        }
    }

    /// Runs the hook as the assistant would, with none of this shell's variables to help it find the home.
    fn probe(&self, probe: &Probe) -> Result<()> {
        let command = probe.command.as_ref().context("it is not installed")?;
        let mut shell = Command::new("/bin/sh");
        shell.arg("-c").arg(command).current_dir(&self.home.user);
        shell.env_clear().env("HOME", &self.home.user);
        shell.envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let mut child = shell.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // A hook that doesn't read its input is judged by what it prints.
        let _ =
            child.stdin.take().context("it has no input")?.write_all(probe.payload.to_string().as_bytes());
        let output = child.wait_with_output()?;
        let Ok(report) = serde_json::from_slice::<ProbeReport>(&output.stdout) else {
            let said = String::from_utf8_lossy(&output.stderr);
            bail!("it failed: {}", text::line(said.lines().next().unwrap_or("it gave no answer"), 300));
        };
        let reached = report.reached;
        ensure!(reached == self.home.state.to_string_lossy(), "it reaches another home, at {reached}");
        match report.objections.first() {
            Some(objection) => bail!("it objects even to the harmless command `true`, {objection}"),
            None => Ok(()),
        }
    }
}
