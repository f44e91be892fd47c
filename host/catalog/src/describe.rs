//! An installed extension as clients see it, with what the owner still has to do for it.

use std::collections::BTreeSet;

use cordon_policy::{Capability, SecretName, text};
use cordon_protocol::extension::{CapabilityState, Extension, PartLimits, State};
use cordon_protocol::package::Part;

use crate::extension::InstalledExtension;

impl InstalledExtension {
    pub fn describe(&self) -> Extension {
        let entry = &self.entry;
        let release = entry.release.clone();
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
            previous: entry
                .previous
                .clone()
                .map(|previous| previous.version.unwrap_or(previous.digest.to_string())),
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
        let all = asked
            .into_iter()
            .flatten()
            .map(|(asked, reason)| (asked, Some(reason)))
            .chain(unasked.map(|grant| (grant, None)));
        let state = |(capability, reason): (&Capability, Option<&String>)| CapabilityState {
            granted: self.grants.contains(capability),
            capability: capability.clone(),
            reason: reason.cloned(),
        };
        all.map(state).collect()
    }

    /// What the owner still has to do for it to work as its entry says.
    fn to_do(&self) -> Vec<String> {
        let name = self.name();
        let entry = &self.entry;
        if self.consent.is_none() {
            return vec![format!(
                "you have not agreed to it on this machine: cordon ext sync, or {}",
                self.install_line()
            )];
        }
        let mut notes = Vec::new();
        if let Some(built_in) = entry.replaces.as_ref().filter(|_| self.replaces().is_none()) {
            notes.push(format!(
                "you have not agreed here that it replaces {built_in}: {}",
                self.install_line()
            ));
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
                Capability::Secret(secret) if !self.secrets.contains_key(secret) => {
                    notes.push(self.missing_secret(secret));
                }
                Capability::Env(variable) if !self.variables.contains_key(variable) => {
                    notes.push(format!("{variable} has no value: cordon ext config {name} env:{variable}=VALUE"));
                }
                _ => {}
            }
        }
        for key in entry.settings.keys().filter(|key| self.default_settings().all(|(known, _)| known != *key))
        {
            let key = text::line(key, 80);
            notes.push(format!(
                "it has no setting `{key}`: cordon ext config {name} --unset {}",
                text::shell_word(&key)
            ));
        }
        notes
    }

    /// The command names the secret's host if the extension may reach only one.
    fn missing_secret(&self, secret: &SecretName) -> String {
        let mut hosts = self.grants.iter().filter_map(|grant| match grant {
            Capability::Net(host) | Capability::NetPrivate(host) if !host.is_wildcard() => {
                Some(host.to_string())
            }
            _ => None,
        });
        let host = hosts.next().filter(|_| hosts.next().is_none()).unwrap_or("HOST".into());
        format!(
            "the secret `{secret}` is not set: cordon secret set {secret} --host {}",
            text::shell_word(&host)
        )
    }
}
