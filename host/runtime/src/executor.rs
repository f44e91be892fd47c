//! Runs one extension's component part, and keeps what its calls have in common.

use std::sync::{Arc, OnceLock};

use cordon_catalog::InstalledExtension;
use cordon_policy::Capability;
use cordon_protocol::Object;
use cordon_protocol::hook::{Event, Subscription};
use cordon_protocol::package::PartKind;
use cordon_sandbox::{Guest, Profile};
use cordon_store::Store;
use jsonschema::Validator;
use regex::Regex;
use serde_json::Value;

use crate::keys::ExtensionKeys;
use crate::{matcher, validation};

/// Each field is made at its first use, so that a large set loads quickly.
pub struct ComponentExecutor {
    pub extension: Arc<InstalledExtension>,
    guest: OnceLock<Arc<Guest>>,
    /// Each tool has one validator.
    validators: Vec<OnceLock<Result<Validator, String>>>,
    /// Each subscription has one matcher, or none.
    matchers: OnceLock<Vec<Option<Regex>>>,
}

impl ComponentExecutor {
    pub fn new(extension: &Arc<InstalledExtension>) -> Arc<Self> {
        Arc::new(Self {
            extension: Arc::clone(extension),
            guest: OnceLock::new(),
            validators: extension.tools().iter().map(|_| OnceLock::new()).collect(),
            matchers: OnceLock::new(),
        })
    }

    pub fn guest(&self, store: &Arc<Store>) -> Arc<Guest> {
        Arc::clone(self.guest.get_or_init(|| guest_for(&self.extension, PartKind::Component, store)))
    }

    /// Gives the arguments back if they pass the schema of the tool with this index.
    pub fn validate(&self, index: usize, arguments: Object) -> Result<Object, String> {
        let validator = self.validators[index].get_or_init(|| {
            let schema = serde_json::from_str(self.extension.tools()[index].schema.0.get());
            validation::compile(&schema.map_err(|error| error.to_string())?)
        });
        let arguments = Value::Object(arguments);
        validation::check(validator.as_ref()?, &arguments)?;
        match arguments {
            Value::Object(arguments) => Ok(arguments),
            _ => unreachable!("it was made an object above"),
        }
    }

    /// Whether it subscribed to this event, and was granted it.
    pub fn wants(&self, event: &Event) -> bool {
        if !self.extension.grants.contains(&Capability::Hook(event.kind())) {
            return false;
        }
        let subscriptions = self.extension.subscriptions();
        let compile = |hook: &Subscription| matcher::compile(hook.matcher.as_deref()?).ok();
        let matchers = self.matchers.get_or_init(|| subscriptions.iter().map(compile).collect());
        subscriptions.iter().zip(matchers).any(|(hook, matcher)| {
            let tool = matcher.as_ref().zip(event.call());
            hook.event == event.kind()
                && tool.is_none_or(|(matcher, call)| {
                    matcher.is_match(call.action.parts().0) || matcher.is_match(&call.name)
                })
        })
    }
}

/// The extension as the sandbox sees it, with the limits of one of its parts.
pub fn guest_for(extension: &InstalledExtension, part: PartKind, store: &Arc<Store>) -> Arc<Guest> {
    Guest::new(Profile {
        gate: extension.gate(),
        source: extension.identity.source.clone(),
        is_built_in: extension.is_built_in,
        is_installed: true,
        limits: extension.limits(part),
        lifetime: extension.manifest().map(|manifest| manifest.instance).unwrap_or_default(),
        settings: extension.settings(),
        variables: extension.variables.clone(),
        secrets: extension.secrets.clone(),
        kv: Arc::new(ExtensionKeys { store: Arc::clone(store), identity: extension.identity.clone() }),
    })
}
