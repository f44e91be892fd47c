//! The owner's changes to an installed extension.

use std::collections::BTreeMap;

use cordon_policy::{Capability, EnvName, ExtensionName, FileScope, Gate, Protection, ToolName, text};
use cordon_protocol::audit::Entry;
use cordon_protocol::extension::{Change, Extension, Terms};
use cordon_protocol::server::{INSTANCE_SETTING, PER_CHECKOUT, PER_SESSION};
use cordon_protocol::{Error, Result};
use cordon_store::Consent;
use serde_json::Value;

use crate::catalog::Catalog;
use crate::extension::InstalledExtension;
use crate::extensions_file::ExtensionEntry;
use crate::package::manifest;

/// The most bytes that a setting or a variable may have.
const MAX_VALUE: usize = 64 << 10;

impl Catalog {
    /// `protections` are this machine's protected paths, which no grant may name.
    pub fn change(
        &self,
        name: &ExtensionName,
        change: Change,
        protections: Vec<Protection>,
    ) -> Result<Extension> {
        let changed = self.edit(|set| {
            let extension = set.get(name)?;
            let mut entry = extension.entry.clone();
            let message = match change {
                Change::Enabled(enabled) => {
                    entry.enabled = enabled;
                    if enabled { "enabled" } else { "disabled" }.into()
                }
                Change::Grant(grants) => {
                    let grants = self.grantable(grants, protections)?;
                    let mut consent = extension.require_consent()?.clone();
                    add_grants(&mut entry, &mut consent, &grants);
                    self.store.set_consents([(&extension.identity, extension.digest(), &consent)])?;
                    format!("granted {}", text::list(&grants))
                }
                Change::Revoke(grants) => self.revoke(extension, &mut entry, grants)?,
                Change::Limits(amounts) => {
                    entry.limits.set_all(&amounts)?;
                    let amounts = amounts.iter().map(|(limit, amount)| format!("{limit}={amount}"));
                    format!("limited {}", text::list(amounts))
                }
                Change::PreApproved(true) => {
                    entry.asks = false;
                    self.store.set_pre_approval(&extension.identity, &extension.grants)?;
                    format!("pre-approved with {}", text::list(&extension.grants))
                }
                Change::PreApproved(false) => {
                    entry.asks = extension.servers().next().is_some();
                    self.store.set_pre_approval(&extension.identity, &[])?;
                    "no longer pre-approved".into()
                }
                Change::Hide(tools) => {
                    let tools = extension.find_tools(&tools)?;
                    entry.hidden.retain(|hidden| !tools.contains(hidden));
                    entry.hidden.extend(tools.clone());
                    format!("hid {}", text::list(tools))
                }
                Change::Show(tools) => {
                    let tools = extension.find_tools(&tools)?;
                    entry.hidden.retain(|hidden| !tools.contains(hidden));
                    format!("offered again {}", text::list(tools))
                }
                Change::Approve(digest) => {
                    self.approve(extension, digest)?;
                    format!("approved the tools {digest}")
                }
                Change::Offer(terms) => self.offer(&mut entry, terms),
                Change::Config(values) => self.configure(extension, &mut entry, values)?,
            };
            let mut file = set.file.clone();
            file.extensions.insert(name.clone(), entry);
            file.write(&self.home.extensions_file())?;
            self.audit.record_now(Entry::change(Some(name), message));
            Ok(())
        })?;
        Ok(changed.get(name)?.describe())
    }

    /// Gives the grants as they are stored, and fails if one of them could never be used.
    pub(crate) fn grantable(
        &self,
        grants: Vec<Capability>,
        protections: Vec<Protection>,
    ) -> Result<Vec<Capability>> {
        // Any folder stands in for the project, so that `write:.git` is refused now and not at each call.
        let mut scope = FileScope::new(self.home.user.clone(), Some("/project".into()), Vec::new());
        scope.protect(protections);
        grants.iter().try_for_each(|grant| Gate::check_grantable(grant, &scope))?;
        Ok(grants.into_iter().map(|grant| grant.portable(&self.home.user)).collect())
    }

    fn offer(&self, entry: &mut ExtensionEntry, Terms { projects, not_in, hidden }: Terms) -> String {
        let [projects, not_in] = [projects, not_in]
            .map(|roots| Vec::from_iter(roots.iter().map(|root| self.home.abbreviate(root))));
        if !entry.enabled {
            (entry.projects, entry.not_in) = (projects, not_in);
        } else if projects.is_empty() {
            entry.not_in.extend(not_in.into_iter().filter(|root| !entry.projects.contains(root)));
            entry.projects.clear();
        } else {
            entry.not_in.retain(|root| !projects.contains(root));
            let is_limited = !entry.projects.is_empty();
            entry.projects.extend(projects.into_iter().filter(|_| is_limited));
        }
        for roots in [&mut entry.projects, &mut entry.not_in] {
            roots.sort();
            roots.dedup();
        }
        entry.hidden.retain(|known| !hidden.contains(known));
        entry.hidden.extend(hidden);
        entry.enabled = true;
        "offered in the place of its original".into()
    }

    fn revoke(
        &self,
        extension: &InstalledExtension,
        entry: &mut ExtensionEntry,
        grants: Vec<Capability>,
    ) -> Result<String> {
        let grants: Vec<_> = grants.into_iter().map(|grant| grant.portable(&self.home.user)).collect();
        if let Some(unheld) = grants.iter().find(|grant| !entry.grants.contains(grant)) {
            let name = extension.name();
            let held = text::list(&extension.grants);
            return Err(Error::not_found(format!("{name} was not granted `{unheld}`; it has {held}")));
        }
        entry.grants.retain(|grant| !grants.contains(grant));
        if let Some(mut consent) = extension.consent.clone() {
            consent.grants.retain(|grant| !grants.contains(grant));
            self.store.set_consents([(&extension.identity, extension.digest(), &consent)])?;
        }
        Ok(format!("revoked {}", text::list(&grants)))
    }

    /// Variables are kept out of `extensions.json`, which people publish, and values out of the audit log.
    fn configure(
        &self,
        extension: &InstalledExtension,
        entry: &mut ExtensionEntry,
        values: BTreeMap<String, Option<String>>,
    ) -> Result<String> {
        extension.require_consent()?;
        let mut variables: Vec<(EnvName, Option<String>)> = Vec::new();
        for (key, value) in &values {
            if value.as_ref().is_some_and(|value| value.len() > MAX_VALUE || value.contains('\0')) {
                return Err(Error::invalid(format!("`{key}` may have at most 64KiB, and no NUL character")));
            }
            let is_sharing = |value: &String| [PER_CHECKOUT, PER_SESSION].contains(&value.as_str());
            if key == INSTANCE_SETTING
                && extension.servers().next().is_some()
                && !value.as_ref().is_none_or(is_sharing)
            {
                return Err(Error::invalid(format!("`{key}` is `{PER_CHECKOUT}` or `{PER_SESSION}`")));
            }
            match (key.strip_prefix("env:"), value) {
                (Some(variable), _) => {
                    variables.push((variable_of(extension, variable, value.is_some())?, value.clone()))
                }
                (None, Some(value)) => drop(
                    entry.settings.insert(key.clone(), setting(key, value, default_of(extension, key)?)?),
                ),
                (None, None) if entry.settings.shift_remove(key).is_some() => {}
                (None, None) => drop(default_of(extension, key)?),
            }
        }
        self.store.set_variables(&extension.identity, &variables)?;
        Ok(format!("configured {}", text::list(values.keys())))
    }
}

impl InstalledExtension {
    /// Each tool may be named as agents know it, or as its author does.
    fn find_tools(&self, typed: &[String]) -> Result<Vec<ToolName>> {
        let of_server = self.servers().filter_map(|server| server.newest()).flat_map(|offer| &offer.tools);
        let mut known: Vec<(&str, &ToolName)> =
            of_server.map(|tool| (tool.name.as_str(), &tool.listed.name)).collect();
        let others = self.tools().iter().map(|tool| &tool.listed.name).chain(&self.entry.hidden);
        known.extend(
            others
                .map(|name| (name.as_str().get(self.name().as_str().len() + 1..).unwrap_or_default(), name)),
        );
        let find = |typed: &String| {
            let found = known.iter().find(|(_, listed)| listed.as_str() == typed);
            let found = found.or_else(|| known.iter().find(|(own, _)| own == typed));
            found.map(|(_, listed)| ToolName::clone(listed)).ok_or_else(|| {
                let close =
                    text::did_you_mean(typed, known.iter().flat_map(|(own, listed)| [*own, listed.as_str()]));
                let name = self.name();
                let typed = text::line(typed, 80);
                Error::not_found(format!(
                    "{name} has no tool `{typed}`{close}\n  see them with: cordon ext tools {name}"
                ))
            })
        };
        typed.iter().map(find).collect()
    }
}

pub fn add_grants(entry: &mut ExtensionEntry, consent: &mut Consent, grants: &[Capability]) {
    for held in [&mut entry.grants, &mut consent.grants] {
        held.extend_from_slice(grants);
        held.sort();
        held.dedup();
    }
}

/// A value that the extension can neither see nor has asked for is more likely a typing mistake than a plan.
fn variable_of(extension: &InstalledExtension, variable: &str, is_being_set: bool) -> Result<EnvName> {
    let variable: EnvName = variable.parse()?;
    let capability = Capability::Env(variable.clone());
    let is_asked =
        extension.manifest().is_some_and(|manifest| manifest.capabilities.contains_key(&capability));
    if is_being_set && !is_asked && !extension.grants.contains(&capability) {
        let name = extension.name();
        return Err(Error::invalid(format!(
            "{name} could not see {variable}\n  first allow it with: cordon ext grant {name} {capability}"
        )));
    }
    Ok(variable)
}

fn default_of<'a>(extension: &'a InstalledExtension, key: &str) -> Result<&'a Value> {
    extension.manifest().and_then(|manifest| manifest.settings.get(key)).ok_or_else(|| {
        let keys = || extension.default_settings().map(|(key, _)| key.as_str());
        let close = text::did_you_mean(key, keys());
        let known = text::list(keys());
        Error::invalid(format!("{} has no setting `{key}`{close}; it has {known}", extension.name()))
    })
}

/// Reads a typed value as the kind of thing that its default is.
fn setting(key: &str, typed: &str, default: &Value) -> Result<Value> {
    let parsed = serde_json::from_str::<Value>(typed).ok().filter(manifest::is_setting);
    let (value, expected) = match default {
        Value::Bool(_) => (parsed.filter(Value::is_boolean), "true or false"),
        Value::Number(number) if number.is_f64() => (parsed.filter(Value::is_number), "a number"),
        Value::Number(_) => (parsed.filter(Value::is_i64), "a whole number"),
        Value::Array(_) => (parsed.filter(Value::is_array), r#"a list such as ["a", "b"]"#),
        _ => return Ok(typed.into()),
    };
    value.ok_or_else(|| Error::invalid(format!("`{key}` takes {expected}, not `{}`", text::line(typed, 80))))
}
