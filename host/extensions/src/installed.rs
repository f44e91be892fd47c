//! The installed set: what `extensions.json` wishes for, as far as the owner agreed to it on this machine.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use anyhow::Context;
use cordon_home::Home;
use cordon_policy::{Capability, EnvName, ExtensionName, Gate, SecretName, ToolName, text};
use cordon_protocol::extension::{CapabilityState, Extension, State};
use cordon_protocol::hook::Subscription;
use cordon_protocol::manifest::Manifest;
use cordon_protocol::secret::Secret;
use cordon_protocol::skill::Skill;
use cordon_protocol::tool::Tool;
use cordon_protocol::{Error, Object};
use cordon_sandbox::{Guest, Profile};
use cordon_store::{Consent, Identity, Store};
use jsonschema::Validator;
use tokio::sync::Semaphore;

use crate::Result;
use crate::contents::{Contents, StoredTool};
use crate::keys::OwnKeys;
use crate::wishes::{Wish, Wishes};

const RUNS_AT_ONCE: usize = 16;

pub struct Installed {
    pub wishes: Wishes,
    /// Why `extensions.json` can't be used. The set is then the last that was read, and can't be changed.
    pub fault: Option<Error>,
    pub extensions: BTreeMap<ExtensionName, Arc<InstalledExtension>>,
    /// The tools of every extension with consent, enabled or not, each with its place in its extension.
    pub tools: BTreeMap<ToolName, (Arc<InstalledExtension>, usize)>,
    pub secrets: BTreeMap<SecretName, Secret>,
}

/// All that is stored about one extension.
#[derive(Clone, PartialEq)]
pub struct Record {
    pub identity: Identity,
    pub wish: Wish,
    pub consent: Option<Consent>,
    pub variables: BTreeMap<EnvName, String>,
    /// The grants despite which the owner lets its tools run without an assistant's prompt.
    pub pre_approved: Vec<Capability>,
}

pub struct InstalledExtension {
    pub record: Record,
    /// None without consent.
    contents: Option<Contents>,
    /// Both wished for and agreed to.
    pub grants: Vec<Capability>,
    secrets: BTreeMap<SecretName, Secret>,
    /// Made on the first call, so that a large set loads quickly.
    guest: OnceLock<Arc<Guest>>,
    pub validators: Vec<OnceLock<Result<Validator, String>>>,
    /// One for each subscription, compiled at the first event.
    pub matchers: OnceLock<Vec<Option<regex::Regex>>>,
    /// Further runs of its scripts wait.
    pub runs: Semaphore,
}

impl Installed {
    /// An extension that has not changed since `earlier` is carried over, with its warm instances.
    pub fn load(home: &Home, store: &Store, earlier: Option<&Self>) -> Result<Self> {
        let (wishes, fault) = Wishes::read_or_recall(&home.extensions_file(), store)?;
        let mut pre_approvals = store.pre_approvals()?;
        let (mut consents, mut variables, secrets) =
            (store.consents()?, store.variables()?, store.secrets()?);
        let (mut extensions, mut tools) = (BTreeMap::new(), BTreeMap::new());
        for (name, wish) in &wishes.extensions {
            let identity = Identity { name: name.clone(), source: wish.source.clone() };
            let mut wish = wish.clone();
            wish.grants = wish.grants.into_iter().map(|grant| grant.portable(&home.user)).collect();
            let record = Record {
                consent: consents.remove(&(identity.clone(), wish.digest.clone())),
                variables: variables.remove(&identity).unwrap_or_default(),
                pre_approved: pre_approvals.remove(&identity).unwrap_or_default(),
                identity,
                wish,
            };
            let extension = match earlier.and_then(|earlier| earlier.extensions.get(name)) {
                Some(same) if same.record == record && same.secrets == same.secrets_among(&secrets) => {
                    same.clone()
                }
                _ => Arc::new(InstalledExtension::new(record, &secrets)?),
            };
            for (index, tool) in extension.tools().iter().enumerate() {
                tools.entry(tool.listed.name.clone()).or_insert((extension.clone(), index));
            }
            extensions.insert(name.clone(), extension);
        }
        Ok(Self { wishes, fault, extensions, tools, secrets })
    }

    /// For what changes the set, or acts on all of it.
    pub fn require_readable(self: Arc<Self>) -> Result<Arc<Self>> {
        self.fault.clone().map_or(Ok(self), Err)
    }

    pub fn get(&self, name: &ExtensionName) -> Result<&Arc<InstalledExtension>> {
        self.extensions.get(name).ok_or_else(|| {
            if crate::built_in::names().contains(&name.as_str()) {
                return Error::not_found(format!(
                    "{name} is a built-in, which `cordon ext list --built-in` shows\n  \
                     put your own in its place with: cordon ext install FILE --replace {name}"
                ));
            }
            if let Some(fault) = &self.fault {
                return fault.clone();
            }
            let close = text::did_you_mean(name.as_str(), self.extensions.keys().map(ExtensionName::as_str));
            Error::not_found(format!(
                "no extension is installed as `{name}`{close}\n  see them with: cordon ext list"
            ))
        })
    }

    /// The built-in runs again whenever its replacement can't, as when that is disabled or lacks a grant.
    pub fn replacement_of(&self, built_in: &InstalledExtension) -> Option<&Arc<InstalledExtension>> {
        self.extensions.values().find(|other| {
            let sees = |own: &Subscription| other.grants.contains(&Capability::Hook(own.event));
            other.replaces() == Some(built_in.name())
                && other.record.wish.enabled
                && built_in.subscriptions().iter().all(sees)
        })
    }

    pub fn tool_list(&self) -> Vec<Tool> {
        let enabled = self.tools.values().filter(|(extension, _)| extension.record.wish.enabled);
        let mut tools: Vec<_> =
            enabled.map(|(extension, index)| extension.tools()[*index].listed.clone()).collect();
        tools.extend(self.own_tools());
        tools
    }

    pub fn own_tools(&self) -> impl Iterator<Item = Tool> + use<> {
        let mut enabled = self.extensions.values().filter(|extension| extension.record.wish.enabled);
        let has_scripts =
            enabled.any(|extension| extension.skill().is_some_and(|skill| !skill.scripts.is_empty()));
        crate::built_in::tools().chain(has_scripts.then(crate::skills::listing))
    }

    /// Writes `extensions.json` with one entry replaced, or removed for none.
    pub fn write_wish(&self, home: &Home, name: &ExtensionName, wish: Option<Wish>) -> Result<()> {
        let mut wishes = self.wishes.clone();
        match wish {
            Some(wish) => wishes.extensions.insert(name.clone(), wish),
            None => wishes.extensions.remove(name),
        };
        wishes.write(&home.extensions_file())
    }
}

impl InstalledExtension {
    pub fn new(record: Record, secrets: &BTreeMap<SecretName, Secret>) -> Result<Self> {
        let contents =
            record.consent.as_ref().map(|consent| serde_json::from_str::<Contents>(&consent.contents));
        let contents = contents
            .transpose()
            .with_context(|| format!("the record of {} is damaged", record.identity.name))?;
        let agreed = record.consent.iter().flat_map(|consent| &consent.grants);
        let mut extension = Self {
            grants: agreed.filter(|grant| record.wish.grants.contains(grant)).cloned().collect(),
            validators: contents
                .iter()
                .flat_map(|contents| &contents.tools)
                .map(|_| OnceLock::new())
                .collect(),
            secrets: BTreeMap::new(),
            guest: OnceLock::new(),
            matchers: OnceLock::new(),
            runs: Semaphore::new(RUNS_AT_ONCE),
            contents,
            record,
        };
        extension.secrets = extension.secrets_among(secrets);
        Ok(extension)
    }

    pub fn name(&self) -> &ExtensionName {
        &self.record.identity.name
    }

    pub fn manifest(&self) -> Option<&Manifest> {
        self.contents.as_ref()?.manifest.as_ref()
    }

    pub fn tools(&self) -> &[StoredTool] {
        self.contents.as_ref().map_or(&[], |contents| &contents.tools)
    }

    pub fn skill(&self) -> Option<&Skill> {
        self.contents.as_ref()?.skill.as_ref()
    }

    pub fn subscriptions(&self) -> &[Subscription] {
        self.contents.as_ref().map_or(&[], |contents| &contents.subscriptions)
    }

    /// Both wished for and agreed to.
    pub fn replaces(&self) -> Option<&ExtensionName> {
        self.record.wish.replaces.as_ref().filter(|wished| {
            self.contents.as_ref().is_some_and(|agreed| agreed.replaces.as_ref() == Some(wished))
        })
    }

    pub fn guest(&self, store: &Arc<Store>) -> Arc<Guest> {
        let guest = self.guest.get_or_init(|| {
            Guest::new(Profile {
                gate: Gate::new(self.name().clone(), self.grants.clone()),
                source: self.record.identity.source.clone(),
                is_built_in: self.record.identity.source == crate::built_in::SOURCE,
                limits: self.record.wish.limits.clone(),
                lifetime: self.manifest().map(|manifest| manifest.instance).unwrap_or_default(),
                settings: self.settings(),
                variables: self.record.variables.clone(),
                secrets: self.secrets.clone(),
                kv: Arc::new(OwnKeys { store: store.clone(), identity: self.record.identity.clone() }),
            })
        });
        guest.clone()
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

    fn secrets_among(&self, all: &BTreeMap<SecretName, Secret>) -> BTreeMap<SecretName, Secret> {
        let asked = self.manifest().into_iter().flat_map(|manifest| manifest.capabilities.keys());
        let found = asked.chain(&self.grants).filter_map(|capability| match capability {
            Capability::Secret(name) => Some((name.clone(), all.get(name)?.clone())),
            _ => None,
        });
        found.collect()
    }

    pub fn default_setting(&self, key: &str) -> Option<&serde_json::Value> {
        self.manifest()?.settings.get(key)
    }

    fn settings(&self) -> Object {
        let defaults = self.manifest().into_iter().flat_map(|manifest| &manifest.settings);
        defaults
            .map(|(key, default)| {
                (key.clone(), self.record.wish.settings.get(key).unwrap_or(default).clone())
            })
            .collect()
    }

    pub fn install_line(&self) -> String {
        if self.record.wish.pin.is_some() {
            return format!("cordon skill update {}", self.name());
        }
        let source =
            &(self.record.wish.source.clone() + self.record.wish.reference.as_deref().unwrap_or_default());
        // The shell expands `~` only outside quotes.
        let source = source
            .strip_prefix("~/")
            .map_or(text::shell_word(source).into(), |below| format!("~/{}", text::shell_word(below)));
        let replace = self.record.wish.replaces.as_ref().map(|built_in| format!(" --replace {built_in}"));
        format!("cordon ext install {source} --name {}{}", self.name(), replace.unwrap_or_default())
    }

    /// What the owner still has to do for it to work as wished.
    fn notes(&self) -> Vec<String> {
        let (name, Record { wish, variables, .. }) = (self.name(), &self.record);
        if self.contents.is_none() {
            return vec![format!(
                "you have not agreed to it on this machine: cordon ext sync, or {}",
                self.install_line()
            )];
        }
        let mut notes = Vec::new();
        if let Some(built_in) = wish.replaces.as_ref().filter(|_| self.replaces().is_none()) {
            notes.push(format!(
                "you have not agreed here that it replaces {built_in}: {}",
                self.install_line()
            ));
        }
        for event in self
            .subscriptions()
            .iter()
            .map(|own| Capability::Hook(own.event))
            .filter(|event| !wish.grants.contains(event))
        {
            let note = format!("its hook is not run without the grant: cordon ext grant {name} {event}");
            notes.extend((!notes.contains(&note)).then_some(note));
        }
        for grant in &wish.grants {
            notes.extend(match grant {
                _ if !self.grants.contains(grant) => Some(format!(
                    "extensions.json lists a grant that you have not agreed to here: cordon ext grant {name} {}",
                    text::shell_word(&grant.to_string())
                )),
                Capability::Secret(secret) if !self.secrets.contains_key(secret) => {
                    let mut hosts = self.grants.iter().filter_map(|grant| match grant {
                        Capability::Net(host) | Capability::NetPrivate(host) if !host.is_wildcard() => Some(host.to_string()),
                        _ => None,
                    });
                    let host = hosts.next().filter(|_| hosts.next().is_none()).unwrap_or("HOST".into());
                    Some(format!("the secret `{secret}` is not set: cordon secret set {secret} --host {}", text::shell_word(&host)))
                }
                Capability::Env(variable) if !variables.contains_key(variable) => {
                    Some(format!("{variable} has no value: cordon ext config {name} env:{variable}=VALUE"))
                }
                _ => None,
            });
        }
        for key in wish.settings.keys().filter(|key| self.default_setting(key).is_none()) {
            let key = text::line(key, 80);
            notes.push(format!(
                "it has no setting `{key}`: cordon ext config {name} --unset {}",
                text::shell_word(&key)
            ));
        }
        notes
    }

    pub fn describe(&self) -> Extension {
        let wish = &self.record.wish;
        Extension {
            name: self.name().clone(),
            version: self.manifest().map(|manifest| manifest.version.to_string()).or(wish.version.clone()),
            description: self.manifest().map(|manifest| manifest.description.clone()).unwrap_or_default(),
            source: wish.source.clone(),
            digest: wish.digest.clone(),
            signer: wish.signer.clone(),
            reference: wish.reference.clone(),
            previous: wish
                .previous
                .as_ref()
                .map(|previous| previous.version.clone().unwrap_or(previous.digest.clone())),
            state: match (&self.contents, wish.enabled) {
                (None, _) => State::NeedsConsent,
                (_, true) => State::Enabled,
                (_, false) => State::Disabled,
            },
            instance: self.manifest().map(|manifest| manifest.instance).unwrap_or_default(),
            replaces: self.replaces().cloned(),
            skill: self.skill().cloned(),
            pin: wish.pin.clone(),
            hooks: self.subscriptions().into(),
            capabilities: self.capabilities(),
            tools: self.tools().iter().map(|tool| tool.listed.clone()).collect(),
            withheld: self.contents.iter().flat_map(|contents| contents.withheld.clone()).collect(),
            settings: self.settings(),
            variables: self.record.variables.keys().cloned().collect(),
            limits: wish.limits.in_force(),
            prompts_for: self.prompts_for().cloned().collect(),
            notes: self.notes(),
        }
    }
}
