//! An installed extension as clients see it, with what the owner still has to do for it.

use std::collections::BTreeSet;

use cordon_policy::{Capability, text};
use cordon_protocol::extension::{CapabilityState, Extension, PartLimits, State};
use cordon_protocol::package::Part;

use crate::extension::InstalledExtension;

impl InstalledExtension {
    pub fn describe(&self) -> Extension {
        let entry = &self.entry;
        let release = entry.release.clone();
        let previous = entry.previous.clone();
        let manifest = self.manifest();
        let kinds = self.package().into_iter().flat_map(|package| &package.parts).map(Part::kind);
        let parts: Vec<_> =
            kinds.map(|kind| PartLimits { kind, limits: self.limits(kind).in_force() }).collect();
        let component = self.package().and_then(|package| package.component());
        Extension {
            name: self.name().clone(),
            version: manifest.map(|manifest| manifest.version.to_string()).or(release.version),
            description: manifest.map(|manifest| manifest.description.clone()).unwrap_or_default(),
            source: entry.source.clone(),
            digest: release.digest,
            signer: release.signer,
            reference: release.reference,
            pin: release.pin,
            previous: previous.map(|previous| previous.version.unwrap_or(previous.digest.to_string())),
            state: match (&self.consent, entry.enabled) {
                (None, _) => State::NeedsConsent,
                (_, true) => State::Enabled,
                (_, false) => State::Disabled,
            },
            instance: manifest.map(|manifest| manifest.instance).unwrap_or_default(),
            replaces: self.replaces().cloned(),
            skill: self.skill().cloned(),
            hooks: self.subscriptions().into(),
            capabilities: self.capabilities(),
            tools: self.tools().iter().map(|tool| tool.listed.clone()).collect(),
            withheld: component.map(|component| component.withheld.clone()).unwrap_or_default(),
            settings: self.settings(),
            variables: self.variables.keys().cloned().collect(),
            limits: parts.first().map_or_else(|| entry.limits.in_force(), |part| part.limits.clone()),
            parts,
            prompts_for: self.prompts_for().cloned().collect(),
            notes: self.to_do(),
        }
    }

    /// What it asks for, then what it was granted beyond that.
    fn capabilities(&self) -> Vec<CapabilityState> {
        let asked = self.manifest().map(|manifest| &manifest.capabilities);
        let unasked = self.grants.iter().filter(|grant| asked.is_none_or(|asked| !asked.contains_key(grant)));
        let with_reasons = asked.into_iter().flatten().map(|(asked, reason)| (asked, Some(reason)));
        let state = |(capability, reason): (&Capability, Option<&String>)| CapabilityState {
            granted: self.grants.contains(capability),
            capability: capability.clone(),
            reason: reason.cloned(),
        };
        with_reasons.chain(unasked.map(|grant| (grant, None))).map(state).collect()
    }

    /// What the owner still has to do for it to work as its entry says.
    fn to_do(&self) -> Vec<String> {
        let name = self.name();
        let entry = &self.entry;
        if self.consent.is_none() {
            let install = self.install_line();
            return vec![format!("you have not agreed to it on this machine: cordon ext sync, or {install}")];
        }
        let mut notes = Vec::new();
        if let Some(built_in) = entry.replaces.as_ref().filter(|_| self.replaces().is_none()) {
            let install = self.install_line();
            notes.push(format!("you have not agreed here that it replaces {built_in}: {install}"));
        }
        let hooks: BTreeSet<_> =
            self.subscriptions().iter().map(|hook| Capability::Hook(hook.event)).collect();
        for hook in hooks.iter().filter(|hook| !entry.grants.contains(hook)) {
            notes.push(format!("its hook is not run without the grant: cordon ext grant {name} {hook}"));
        }
        for grant in &entry.grants {
            match grant {
                _ if !self.grants.contains(grant) => notes.push(format!(
                    "extensions.json lists a grant that you have not agreed to here: cordon ext grant {name} {}",
                    text::shell_word(&grant.to_string())
                )),
                _ if self.package().is_some_and(|package| package.component().is_none()) && !grant.is_for_programs() => {
                    notes.push(format!("{grant} has no effect, since only a component can use it: cordon ext revoke {name} {grant}"));
                }
                _ if let Some(secret) = grant.secret().filter(|secret| !self.secrets.contains_key(*secret)) => {
                    notes.push(format!("the secret `{secret}` is not set: {}", self.gate().secret_set_line(secret)));
                }
                Capability::Env(variable) if !self.variables.contains_key(variable) => {
                    notes.push(format!("{variable} has no value: cordon ext config {name} env:{variable}=VALUE"));
                }
                _ => {}
            }
        }
        let is_unknown = |key: &&String| self.default_settings().all(|(known, _)| known != *key);
        for key in entry.settings.keys().filter(is_unknown) {
            let key = text::line(key, 80);
            let word = text::shell_word(&key);
            notes.push(format!("it has no setting `{key}`: cordon ext config {name} --unset {word}"));
        }
        notes
    }
}
