//! Changes to an installed extension.

use std::collections::BTreeMap;
use std::fmt::Display;

use cordon_policy::{Capability, EnvName, ExtensionName, FileScope, Gate, Limit, text};
use cordon_protocol::Error;
use cordon_protocol::audit::Entry;
use cordon_protocol::extension::{Change, Extension};
use cordon_store::Consent;
use serde_json::Value;

use crate::installed::{InstalledExtension, Record};
use crate::wishes::Wish;
use crate::{Extensions, Result, manifest};

/// For a setting or a variable.
const MAX_VALUE: usize = 64 << 10;

/// A script starts interpreters and converters, and installs packages, where a tool answers one question.
pub const SCRIPT_LIMITS: [(Limit, &str); 2] = [(Limit::Time, "10m"), (Limit::Memory, "2GiB")];

impl Extensions {
    pub fn change(&self, name: &ExtensionName, change: Change) -> Result<Extension> {
        let ((), installed) = self.edit(|installed| {
            let extension = installed.get(name)?;
            let mut wish = extension.record.wish.clone();
            let message = match change {
                Change::Enabled(enabled) => {
                    wish.enabled = enabled;
                    if enabled { "enabled" } else { "disabled" }.into()
                }
                Change::Grant(grants) => self.grant(extension, &mut wish, grants)?,
                Change::Revoke(grants) => self.revoke(extension, &mut wish, grants)?,
                Change::Limits(mut amounts) => {
                    if extension.skill().is_some()
                        && extension.tools().is_empty()
                        && extension.subscriptions().is_empty()
                    {
                        use_script_defaults(&mut amounts);
                    }
                    limit(&mut wish, &amounts)?
                }
                Change::PreApproved(is_approved) => self.pre_approve(extension, is_approved)?,
                Change::Config(values) => self.configure(extension, &mut wish, values)?,
            };
            installed.write_wish(&self.home, name, Some(wish))?;
            self.audit.record_now(Entry::change(Some(name), message));
            Ok(())
        })?;
        Ok(installed.get(name)?.describe())
    }

    /// The grants as they are stored, unless one of them could never be used.
    pub(crate) fn grantable(&self, grants: Vec<Capability>) -> Result<Vec<Capability>> {
        // Any folder stands in for the project, so that `write:.git` is refused now and not at each call.
        let mut scope = FileScope::new(self.home.user.clone(), Some("/project".into()), Vec::new());
        scope.protect(self.machine.protections());
        grants.iter().try_for_each(|grant| Gate::check_grantable(grant, &scope))?;
        Ok(grants.into_iter().map(|grant| grant.portable(&self.home.user)).collect())
    }

    fn grant(
        &self,
        extension: &InstalledExtension,
        wish: &mut Wish,
        grants: Vec<Capability>,
    ) -> Result<String> {
        let (grants, mut consent) = (self.grantable(grants)?, consent_of(extension)?);
        add_grants(wish, &mut consent, &grants);
        self.store.set_consent(&extension.record.identity, &wish.digest, &consent)?;
        Ok(format!("granted {}", words(&grants)))
    }

    fn revoke(
        &self,
        extension: &InstalledExtension,
        wish: &mut Wish,
        grants: Vec<Capability>,
    ) -> Result<String> {
        let grants: Vec<_> = grants.into_iter().map(|grant| grant.portable(&self.home.user)).collect();
        if let Some(unheld) = grants.iter().find(|grant| !wish.grants.contains(grant)) {
            let name = extension.name();
            return Err(Error::not_found(format!(
                "{name} was not granted `{unheld}`; it has {}",
                words(&extension.grants)
            )));
        }
        wish.grants.retain(|grant| !grants.contains(grant));
        if let Record { identity, consent: Some(mut consent), .. } = extension.record.clone() {
            consent.grants.retain(|grant| !grants.contains(grant));
            self.store.set_consent(&identity, &wish.digest, &consent)?;
        }
        Ok(format!("revoked {}", words(&grants)))
    }

    /// Variables are kept out of `extensions.json`, which people publish, and values out of the audit log.
    fn configure(
        &self,
        extension: &InstalledExtension,
        wish: &mut Wish,
        values: BTreeMap<String, Option<String>>,
    ) -> Result<String> {
        consent_of(extension)?;
        let mut variables: Vec<(EnvName, Option<String>)> = Vec::new();
        for (key, value) in &values {
            if value.as_ref().is_some_and(|value| value.len() > MAX_VALUE || value.contains('\0')) {
                return Err(Error::invalid(format!("`{key}` may have at most 64KiB, and no NUL character")));
            }
            match (key.strip_prefix("env:"), value) {
                (Some(variable), _) => {
                    variables.push((variable_of(extension, variable, value.is_some())?, value.clone()))
                }
                (None, Some(value)) => {
                    drop(wish.settings.insert(key.clone(), setting(key, value, default_of(extension, key)?)?))
                }
                (None, None) if wish.settings.shift_remove(key).is_some() => {}
                (None, None) => drop(default_of(extension, key)?),
            }
        }
        self.store.set_variables(&extension.record.identity, &variables)?;
        Ok(format!("configured {}", words(values.keys())))
    }
}

pub fn consent_of(extension: &InstalledExtension) -> Result<Consent> {
    extension.record.consent.clone().ok_or_else(|| {
        let (name, line) = (extension.name(), extension.install_line());
        Error::conflict(format!("you have not agreed to {name} on this machine\n  install it with: {line}"))
    })
}

pub fn add_grants(wish: &mut Wish, consent: &mut Consent, grants: &[Capability]) {
    for held in [&mut wish.grants, &mut consent.grants] {
        held.extend_from_slice(grants);
        held.sort();
        held.dedup();
    }
}

/// Puts a script's own defaults in the place of `default`.
pub fn use_script_defaults(amounts: &mut BTreeMap<Limit, String>) {
    for (limit, usual) in SCRIPT_LIMITS {
        if let Some(amount) = amounts.get_mut(&limit).filter(|amount| *amount == "default") {
            *amount = usual.into();
        }
    }
}

fn limit(wish: &mut Wish, amounts: &BTreeMap<Limit, String>) -> Result<String> {
    amounts.iter().try_for_each(|(limit, amount)| wish.limits.set(*limit, amount))?;
    Ok(format!(
        "limited {}",
        words(amounts.keys().map(|&limit| format!("{limit}={}", limit.format(wish.limits.get(limit)))))
    ))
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
    extension.default_setting(key).ok_or_else(|| {
        let keys = || {
            extension.manifest().into_iter().flat_map(|manifest| manifest.settings.keys()).map(String::as_str)
        };
        let (name, close) = (extension.name(), text::did_you_mean(key, keys()));
        Error::invalid(format!("{name} has no setting `{key}`{close}; it has {}", words(keys())))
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

pub fn words(items: impl IntoIterator<Item = impl Display>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "nothing".into() } else { items.join(", ") }
}
