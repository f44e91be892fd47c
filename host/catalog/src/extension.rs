//! One extension: what `extensions.json` lists for it, as far as the owner agreed to that on this machine.

use std::collections::BTreeMap;

use cordon_policy::{Capability, EnvName, ExtensionName, Gate, Limits, SecretName, text};
use cordon_protocol::hook::Subscription;
use cordon_protocol::manifest::Manifest;
use cordon_protocol::package::{ComponentTool, Package, PartKind};
use cordon_protocol::secret::Secret;
use cordon_protocol::skill::Skill;
use cordon_protocol::{Digest, Error, Object, Result};
use cordon_store::{Consent, Identity};

use crate::extensions_file::ExtensionEntry;

#[derive(PartialEq)]
pub struct InstalledExtension {
    pub identity: Identity,
    pub(crate) entry: ExtensionEntry,
    pub(crate) consent: Option<Consent>,
    /// The grants that are both listed and agreed to.
    pub grants: Vec<Capability>,
    /// The grants despite which the owner lets its tools run without an assistant's prompt.
    pub(crate) pre_approved: Vec<Capability>,
    pub variables: BTreeMap<EnvName, String>,
    /// The secrets that it asks for or was granted. The gate decides which are sent.
    pub secrets: BTreeMap<SecretName, Secret>,
    pub is_built_in: bool,
}

impl InstalledExtension {
    pub(crate) fn new(
        name: ExtensionName,
        entry: ExtensionEntry,
        consent: Option<Consent>,
        all_secrets: &BTreeMap<SecretName, Secret>,
    ) -> Self {
        let agreed = consent.iter().flat_map(|consent| &consent.grants);
        let grants: Vec<_> = agreed.filter(|grant| entry.grants.contains(grant)).cloned().collect();
        let manifest = consent.iter().flat_map(|consent| &consent.package.manifest);
        let asked = manifest.flat_map(|manifest| manifest.capabilities.keys());
        // A request that goes without an ungranted header is noted. An ungranted placeholder is in no request.
        let asked = asked.filter(|capability| matches!(capability, Capability::Secret(_)));
        let names = asked.chain(&grants).filter_map(Capability::secret);
        let secrets = names.filter_map(|name| Some((name.clone(), all_secrets.get(name)?.clone())));
        Self {
            identity: Identity { name, source: entry.source.clone() },
            secrets: secrets.collect(),
            pre_approved: Vec::new(),
            variables: BTreeMap::new(),
            is_built_in: false,
            entry,
            consent,
            grants,
        }
    }

    pub fn name(&self) -> &ExtensionName {
        &self.identity.name
    }

    pub fn digest(&self) -> Digest {
        self.entry.release.digest
    }

    pub fn is_enabled(&self) -> bool {
        self.entry.enabled
    }

    pub fn gate(&self) -> Gate {
        Gate::new(self.name().clone(), self.grants.clone())
    }

    pub fn limits(&self, part: PartKind) -> Limits {
        part.limits(&self.entry.limits)
    }

    /// An extension has no package until the owner agrees to it.
    pub fn package(&self) -> Option<&Package> {
        Some(&self.consent.as_ref()?.package)
    }

    pub fn require_consent(&self) -> Result<&Consent> {
        self.consent.as_ref().ok_or_else(|| {
            let problem = format!("you have not agreed to {} on this machine", self.name());
            Error::conflict(format!("{problem}\n  install it with: {}", self.install_line()))
        })
    }

    pub fn manifest(&self) -> Option<&Manifest> {
        self.package()?.manifest.as_ref()
    }

    pub fn tools(&self) -> &[ComponentTool] {
        self.package().and_then(Package::component).map_or(&[], |component| &component.tools)
    }

    pub fn subscriptions(&self) -> &[Subscription] {
        self.package().and_then(Package::component).map_or(&[], |component| &component.subscriptions)
    }

    pub fn skill(&self) -> Option<&Skill> {
        self.package()?.skill()
    }

    pub fn scripts(&self) -> &[String] {
        self.skill().map_or(&[], |skill| &skill.scripts)
    }

    /// The built-in whose place it takes, if that is both listed and agreed to.
    pub fn replaces(&self) -> Option<&ExtensionName> {
        self.consent.as_ref()?.replaces.as_ref().filter(|agreed| self.entry.replaces.as_ref() == Some(agreed))
    }

    /// The grants because of which an assistant asks before each call of its tools.
    pub fn prompts_for(&self) -> impl Iterator<Item = &Capability> {
        self.grants.iter().filter(|grant| grant.reaches_past_undo() && !self.pre_approved.contains(grant))
    }

    pub(crate) fn default_settings(&self) -> impl Iterator<Item = (&String, &serde_json::Value)> {
        self.manifest().into_iter().flat_map(|manifest| &manifest.settings)
    }

    pub fn settings(&self) -> Object {
        let in_force =
            |(key, default)| (String::clone(key), self.entry.settings.get(key).unwrap_or(default).clone());
        self.default_settings().map(in_force).collect()
    }

    /// The command that installs it again.
    pub fn install_line(&self) -> String {
        let ExtensionEntry { source, release, replaces, .. } = &self.entry;
        if release.pin.is_some() {
            return format!("cordon skill update {}", self.name());
        }
        let source = source.clone() + release.reference.as_deref().unwrap_or_default();
        // The shell expands `~` only outside quotes.
        let source = match source.strip_prefix("~/") {
            Some(below) => format!("~/{}", text::shell_word(below)),
            None => text::shell_word(&source).into(),
        };
        let replace = replaces.as_ref().map(|built_in| format!(" --replace {built_in}"));
        format!("cordon ext install {source} --name {}{}", self.name(), replace.unwrap_or_default())
    }
}
