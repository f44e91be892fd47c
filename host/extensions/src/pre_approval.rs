//! Which tools an assistant may call without asking the user.
//!
//! That is safe when `cordon undo` can take back all that a tool's grants let it change. For other grants it is the
//! owner's choice, which holds on this machine and for those grants alone.

use std::sync::Arc;

use cordon_policy::{Capability, ToolName};
use cordon_protocol::extension::InstalledSet;
use cordon_protocol::skill::RUN_TOOL;

use crate::change::words;
use crate::installed::{Installed, InstalledExtension};
use crate::{Extensions, Result, built_in};

impl Extensions {
    pub fn installed_set(&self) -> Result<InstalledSet> {
        let installed = self.installed()?;
        let names = installed.tool_list().into_iter().map(|tool| tool.name);
        Ok(InstalledSet {
            pre_approved: names.filter(|name| installed.is_pre_approved(name)).collect(),
            fault: installed.fault.as_ref().map(|fault| fault.message.clone()),
        })
    }

    /// Gives the words for the audit log.
    pub(crate) fn pre_approve(&self, extension: &InstalledExtension, is_approved: bool) -> Result<String> {
        let grants: Vec<Capability> = extension.grants.iter().filter(|_| is_approved).cloned().collect();
        self.store.set_pre_approval(&extension.record.identity, &grants)?;
        Ok(if is_approved {
            format!("pre-approved with {}", words(&grants))
        } else {
            "no longer pre-approved".into()
        })
    }
}

impl Installed {
    /// One of Cordon's own tools counts as each extension that it may run.
    fn is_pre_approved(&self, tool: &ToolName) -> bool {
        let runs = |extension: &&Arc<InstalledExtension>| {
            let replaced = extension.replaces().and_then(|built_in| built_in::tool_of(built_in.as_str()));
            let has_scripts = extension.skill().is_some_and(|skill| !skill.scripts.is_empty());
            replaced.is_some_and(|own| own.name == tool.as_str()) || has_scripts && tool.as_str() == RUN_TOOL
        };
        match self.tools.get(tool) {
            Some((extension, _)) => extension.prompts_for().next().is_none(),
            None => {
                let enabled = self.extensions.values().filter(|extension| extension.record.wish.enabled);
                enabled.filter(runs).all(|extension| extension.prompts_for().next().is_none())
            }
        }
    }
}

impl InstalledExtension {
    /// The grants because of which an assistant asks before each call of its tools.
    pub fn prompts_for(&self) -> impl Iterator<Item = &Capability> {
        self.grants
            .iter()
            .filter(|grant| grant.reaches_past_undo() && !self.record.pre_approved.contains(grant))
    }
}
