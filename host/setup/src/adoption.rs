//! The edits that switch an adopted server or plugin off in an assistant's settings, and undoing them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use cordon_assistants::inventory::{Edit, Operation};
use cordon_assistants::setup::Misshapen;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::Setup;
use crate::connection::Connection;
use crate::ledger::digest;
use crate::plan::Plan;
use crate::shared_settings::SharedSettings;
use crate::survey::Installation;

/// What `cordon adopt` has installed, or has begun to. By it, a later run carries on with the same extension.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Adoption {
    /// The digest of the original's definition.
    pub fingerprint: String,
    pub source: String,
    /// Until it is finished, the secrets that were made for it.
    pub secrets: Vec<String>,
    pub is_finished: bool,
}

/// An edit that holds for as long as an extension is installed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Adopted {
    pub extension: String,
    pub edit: Edit,
}

impl Setup {
    /// By the names of their extensions.
    pub fn adoptions(&self) -> &BTreeMap<String, Adoption> {
        &self.ledger.adoptions
    }

    pub fn record_adoption(&self, extension: &str, adoption: Option<Adoption>) -> Plan {
        let mut plan = Plan::new(&self.home, &self.ledger);
        plan.ledger.adoptions.remove(extension);
        plan.ledger.adoptions.extend(adoption.map(|adoption| (extension.into(), adoption)));
        plan
    }

    /// Plans edits to an installation's settings, which are undone when the extension or the connection goes.
    pub fn edit_for(&self, extension: &str, installation: &Installation, edits: &[Edit]) -> Result<Plan> {
        let mut plan = Plan::new(&self.home, &self.ledger);
        let at = self.ledger.connections.iter().position(|known| known.is_same(&installation.connection));
        let at = at.with_context(|| format!("{} is no longer connected", installation.adapter.title()))?;
        let connection = &self.ledger.connections[at];
        let settings = SharedSettings::read_with(connection, &self.home, edits)?;
        let mut applied = Vec::new();
        settings.edit(&mut plan, connection, |values| {
            for edit in edits {
                let Some(file) = settings.position(edit) else { continue };
                if edit.apply(&mut values[file]).map_err(|why| Misshapen { file, why })? {
                    applied.push(Adopted { extension: extension.into(), edit: edit.clone() });
                }
            }
            Ok(())
        })?;
        let adopted = &mut plan.ledger.connections[at].adopted;
        // A run that was killed may have recorded an edit, and not made it.
        adopted.retain(|earlier| !applied.contains(earlier));
        adopted.extend(applied);
        Ok(plan)
    }
}

impl Connection {
    /// The edits that are still in force, and whose files are still there.
    pub(crate) fn edits(&self, is_meant: impl Fn(&str) -> bool) -> Vec<Edit> {
        let meant = self.adopted.iter().filter(|adopted| is_meant(&adopted.extension));
        meant.map(|adopted| adopted.edit.clone()).filter(|edit| edit.file.path.exists()).collect()
    }
}

/// Undoes these edits, the last one first. Gives for each whether that could be done.
pub fn undo(settings: &SharedSettings, values: &mut [Value], adopted: &[Adopted]) -> Vec<bool> {
    let undo = |Adopted { edit, .. }: &Adopted| {
        edit.file.path.exists() && settings.position(edit).is_some_and(|file| edit.undo(&mut values[file]))
    };
    let mut undone: Vec<_> = adopted.iter().rev().map(undo).collect();
    undone.reverse();
    undone
}

/// Tells of each entry that comes back. One whose place is taken or gone is kept in a file of its own.
pub fn report(plan: &mut Plan, adopted: &[Adopted], undone: &[bool]) {
    for (Adopted { edit, .. }, is_undone) in adopted.iter().zip(undone) {
        plan.holding_keys.insert(edit.file.path.clone());
        let Operation::Set { before: Some(before), .. } = &edit.operation else { continue };
        let place = format!("`{}` in {}", edit.place(), plan.home.abbreviate(&edit.file.path));
        if *is_undone {
            plan.note(format!("{place} is as it was before `cordon adopt`"));
        } else if before.is_object() {
            let text = format!("{before:#}\n");
            let kept: PathBuf = plan.home.state.join(format!("replaced/{}-server.json", &digest(&text)[..8]));
            plan.note(format!(
                "{place} has changed since `cordon adopt`, so what it was is kept as {}",
                plan.home.abbreviate(&kept)
            ));
            plan.set_aside.push((kept, text));
        }
    }
}
