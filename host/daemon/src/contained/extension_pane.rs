//! An extension's pane, as the pane's own process runs it. That process outlives the daemon, so it is told everything.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use cordon_container::{Job, Lifetime};
use cordon_files::{Disk, Rights};
use cordon_home::Home;
use cordon_policy::{Caller, Capability, ExtensionName, Gate, Limits, ProtectedPath, Why};
use cordon_runtime::{CallRecorder, Notes};
use cordon_sandbox::{Machine, Profile};
use cordon_scripts::strict::{StrictProgram, StrictRun};
use cordon_store::{AuditLog, Store};
use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub struct ExtensionPane {
    name: ExtensionName,
    source: String,
    grants: Vec<Capability>,
    limits: Limits,
    variables: Vec<(String, String)>,
    caller: Caller,
    command: Vec<String>,
    pub daemon_port: u16,
    /// The protected paths, with those that the daemon has learned from its clients.
    pub protected: Vec<(PathBuf, Why)>,
}

impl ExtensionPane {
    pub fn of(profile: &Profile, caller: Caller, command: Vec<String>, machine: &dyn Machine) -> Self {
        let variables = profile.variables.iter().filter(|(name, _)| profile.gate.shows_variable(name));
        let protected = machine.protections().into_iter().filter_map(|protection| match protection.place {
            ProtectedPath::Path(path) => Some((path, protection.why)),
            _ => None,
        });
        Self {
            name: profile.gate.extension().clone(),
            source: profile.source.clone(),
            grants: profile.gate.grants().into(),
            limits: profile.limits.clone(),
            variables: variables.map(|(name, value)| (name.to_string(), value.clone())).collect(),
            daemon_port: machine.daemon_port(),
            protected: protected.collect(),
            caller,
            command,
        }
    }

    pub fn prepare(self, home: &Home, disk: &Arc<Disk>, audit: Arc<AuditLog>) -> Result<(Job, StrictRun)> {
        let notes = Notes::new(Arc::new(CallRecorder::new(audit, &self.caller, &self.name)));
        let rights = Rights {
            gate: Gate::new(self.name, self.grants),
            source: self.source,
            what: "pane".into(),
            checkout: self.caller.project.map(|project| project.checkout),
            limits: self.limits,
            read_only: false,
            mounts: Vec::new(),
            // The extension wrote this command itself, so its arguments open nothing.
            temp: Some(Vec::new()),
        };
        // The instructions pass through a file, so the secrets come straight from the store.
        let mut secrets = Store::open(&home.database())?.secrets()?;
        secrets.retain(|name, _| rights.gate.holds_secret(name));
        let Self { command, variables, daemon_port, .. } = self;
        StrictProgram {
            rights,
            command,
            variables,
            secrets,
            directory: None,
            lifetime: Lifetime::Pane,
            daemon_port,
            scratch_home: None,
        }
        .prepare(home, disk, notes)
    }
}
