//! An extension's pane, as the pane's own process runs it. That process outlives the daemon, so it is told everything.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use cordon_container::{Job, Network, Root};
use cordon_home::files;
use cordon_policy::{Caller, Capability, ExtensionName, Gate, Limits, Place, Why};
use cordon_protocol::audit::{Entry, Kind};
use cordon_sandbox::{FileGate, Guest, Machine, Profile};
use cordon_store::{AuditLog, Identity};
use serde::{Deserialize, Serialize};

use crate::call::Witness;
use crate::keys::NoKeys;
use crate::skills::{Gatekeeper, Notes, home_of};

#[derive(Serialize, Deserialize)]
pub struct StrictPane {
    name: ExtensionName,
    source: String,
    grants: Vec<Capability>,
    limits: Limits,
    variables: Vec<(String, String)>,
    caller: Caller,
    command: Vec<String>,
    pub daemon_port: u16,
    /// With those that the daemon has learned from its clients.
    pub protected: Vec<(PathBuf, Why)>,
}

impl StrictPane {
    pub(super) fn of(profile: &Profile, caller: Caller, command: Vec<String>, machine: &dyn Machine) -> Self {
        let variables = profile.variables.iter().filter(|(name, _)| profile.gate.shows_variable(name));
        let protected = machine.protections().into_iter().filter_map(|protection| match protection.place {
            Place::Path(path) => Some((path, protection.why)),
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

    /// The job, the gate that its changes pass, and what was refused on the way. `folder` is the pane's own.
    pub fn prepare(
        self,
        machine: Arc<dyn Machine>,
        audit: Arc<AuditLog>,
        folder: &Path,
    ) -> Result<(Job, Gatekeeper, Arc<Notes>)> {
        let template =
            Entry { extension: Some(self.name.clone()), ..Entry::new(Kind::Call, &self.caller, "") };
        let witness = Arc::new(Witness { audit, template, progress: None });
        let notes = Notes::new(witness.clone());
        let (gate, checkout) =
            (Gate::new(self.name.clone(), self.grants), self.caller.project.map(|project| project.checkout));
        let home = home_of(machine.cordon(), &Identity { name: self.name, source: self.source.clone() });
        let guest = Guest::new(Profile {
            gate: gate.clone(),
            source: self.source,
            is_built_in: false,
            limits: self.limits.clone(),
            lifetime: Default::default(),
            settings: Default::default(),
            variables: BTreeMap::new(),
            secrets: BTreeMap::new(),
            kv: Arc::new(NoKeys),
        });
        let mut host = Gatekeeper {
            files: FileGate::new(machine, &guest, checkout.clone(), witness),
            notes: notes.clone(),
        };
        let roots: Vec<Root> = host.roots();
        let directory =
            checkout.filter(|folder| host.shows(folder, &roots)).unwrap_or(cordon_container::HOME.into());
        let (nothing, refusals) = (folder.join("files"), notes.clone());
        [&home, &nothing].into_iter().try_for_each(|folder| files::create_private_folder(folder))?;
        let job = Job {
            command: self.command,
            variables: self.variables,
            files: (nothing, "/cordon/pane".into()),
            limits: self.limits,
            network: Network {
                gate,
                daemon_port: self.daemon_port,
                refused: Arc::new(move |refusal| refusals.explain(refusal)),
            },
            profile: cordon_container::Profile::Strict,
            has_terminal: true,
            directory,
            home,
            roots,
        };
        Ok((job, host, notes))
    }
}
