//! All installed extensions at one moment, and what holds for them together.

use std::collections::BTreeMap;
use std::sync::Arc;

use cordon_home::{Home, files};
use cordon_policy::{Capability, ExtensionName, SecretName, ToolName, text};
use cordon_protocol::extension::{Extension, SetStatus, State};
use cordon_protocol::secret::Secret;
use cordon_protocol::server::Server;
use cordon_protocol::skill::{RUN_TOOL, RunToolArguments};
use cordon_protocol::tool::{Hints, Tool};
use cordon_protocol::{Error, Result};
use cordon_store::{Identity, Store};

use crate::built_in;
use crate::extension::InstalledExtension;
use crate::extensions_file::ExtensionsFile;
use crate::lock::Lock;

pub struct InstalledSet {
    pub(crate) file: ExtensionsFile,
    /// Why `extensions.json` can't be used. The set is then the last that was read, and can't be changed.
    pub fault: Option<Error>,
    pub extensions: BTreeMap<ExtensionName, Arc<InstalledExtension>>,
    /// The tools of every extension with consent, enabled or not, each with its index in its extension.
    pub tools: BTreeMap<ToolName, (Arc<InstalledExtension>, usize)>,
    /// The extension of each tool that an MCP server has listed, approved or not.
    pub server_tools: BTreeMap<ToolName, Arc<InstalledExtension>>,
    pub(crate) secrets: BTreeMap<SecretName, Secret>,
}

impl InstalledSet {
    /// An extension that has not changed since `earlier` stays the same `Arc`, by which it keeps its warm instances.
    pub(crate) fn load(home: &Home, store: &Store, earlier: Option<&Self>) -> Result<Self> {
        let (file, fault) = ExtensionsFile::read_or_recall(&home.extensions_file(), store)?;
        let mut consents = store.consents()?;
        let mut pre_approvals = store.pre_approvals()?;
        let mut variables = store.variables()?;
        let secrets = store.secrets()?;
        let mut extensions = BTreeMap::new();
        let mut tools = BTreeMap::new();
        let mut server_tools = BTreeMap::new();
        for (name, mut entry) in file.extensions.clone() {
            entry.grants = entry.grants.into_iter().map(|grant| grant.portable(&home.user)).collect();
            let identity = Identity { name: name.clone(), source: entry.source.clone() };
            let consent = consents.remove(&(identity.clone(), entry.release.digest));
            let loaded = InstalledExtension {
                variables: variables.remove(&identity).unwrap_or_default(),
                pre_approved: pre_approvals.remove(&identity).unwrap_or_default(),
                projects: entry
                    .projects
                    .iter()
                    .map(|root| files::resolve(&home.expand(root.as_ref())))
                    .collect(),
                ..InstalledExtension::new(name.clone(), entry, consent, &secrets)
            };
            let unchanged =
                earlier.and_then(|set| set.extensions.get(&name)).filter(|known| ***known == loaded);
            let extension = unchanged.cloned().unwrap_or_else(|| Arc::new(loaded));
            for (index, tool) in extension.tools().iter().enumerate() {
                tools.entry(tool.listed.name.clone()).or_insert((Arc::clone(&extension), index));
            }
            for tool in extension.server().and_then(Server::newest).into_iter().flat_map(|offer| &offer.tools)
            {
                server_tools.entry(tool.listed.name.clone()).or_insert(Arc::clone(&extension));
            }
            extensions.insert(name, extension);
        }
        // A server may list any name at any time, and must not take the place of another's tool.
        let is_built_in = |name: &ToolName| built_in::TOOLS.iter().any(|tool| tool.name == name.as_str());
        server_tools.retain(|name, _| !tools.contains_key(name) && !is_built_in(name));
        Ok(Self { file, fault, extensions, tools, server_tools, secrets })
    }

    pub fn owner_of(&self, tool: &str) -> Option<&Arc<InstalledExtension>> {
        self.tools.get(tool).map(|(extension, _)| extension).or_else(|| self.server_tools.get(tool))
    }

    /// What pins the files of an extension's server, if it has any.
    pub(crate) fn lock_of(&self, extension: &InstalledExtension) -> Result<Option<&Lock>> {
        let key = extension.entry.release.server.as_ref().and_then(|server| server.lock);
        let find = |key| {
            self.file.locks.get(&key).ok_or_else(|| {
                let remedy = format!("resolve it anew with: cordon ext update {}", extension.name());
                Error::invalid(format!("its lock is missing from extensions.json\n  {remedy}"))
            })
        };
        key.map(find).transpose()
    }

    /// Fails while `extensions.json` can't be used. Whatever changes the set, or acts on all of it, asks this first.
    pub fn require_readable(self: Arc<Self>) -> Result<Arc<Self>> {
        self.fault.clone().map_or(Ok(self), Err)
    }

    pub fn get(&self, name: &ExtensionName) -> Result<&Arc<InstalledExtension>> {
        self.extensions.get(name).ok_or_else(|| {
            if built_in::named(name.as_str()).is_ok() {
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

    /// The skills, with those that wait for consent on this machine.
    pub(crate) fn skills(&self) -> impl Iterator<Item = &Arc<InstalledExtension>> {
        let all = self.extensions.values();
        all.filter(|extension| extension.skill().is_some() || extension.entry.release.pin.is_some())
    }

    pub fn get_skill(&self, name: &ExtensionName) -> Result<&Arc<InstalledExtension>> {
        self.skills().find(|skill| skill.name() == name).ok_or_else(|| {
            if cordon_skills::shipped::names().any(|shipped| shipped == name.as_str()) {
                return Error::invalid(format!(
                    "{name} is part of Cordon\n  to change it, put your own files in customizations/skills/{name}/ in Cordon's home"
                ));
            }
            let close = text::did_you_mean(name.as_str(), self.skills().map(|skill| skill.name().as_str()));
            Error::not_found(format!("no skill is installed as `{name}`{close}\n  see them with: cordon skill list"))
        })
    }

    pub fn enabled(&self) -> impl Iterator<Item = &Arc<InstalledExtension>> {
        self.extensions.values().filter(|extension| extension.is_enabled())
    }

    /// The built-in runs again whenever its replacement can't, as when that is disabled or lacks a grant.
    pub fn replacement_of(&self, built_in: &InstalledExtension) -> Option<&Arc<InstalledExtension>> {
        let grants = || built_in.subscriptions().iter().map(|hook| Capability::Hook(hook.event));
        let mut replacements = self.enabled().filter(|other| other.replaces() == Some(built_in.name()));
        replacements.find(|other| grants().all(|grant| other.grants.contains(&grant)))
    }

    pub fn describe_built_ins(&self) -> Vec<Extension> {
        let describe = |built_in: &Arc<InstalledExtension>| {
            let replacement = self.replacement_of(built_in);
            Extension {
                state: if replacement.is_some() { State::Disabled } else { State::Enabled },
                notes: Vec::from_iter(replacement.map(|other| format!("{} takes its place", other.name()))),
                tools: Vec::new(),
                ..built_in.describe()
            }
        };
        built_in::ALL.iter().map(describe).collect()
    }

    /// What agents are offered: extensions' tools in the order of their names, and then Cordon's own.
    pub fn tool_list(&self, includes: impl Fn(&InstalledExtension) -> bool) -> Vec<Tool> {
        let mut listed = BTreeMap::new();
        for extension in self.enabled().filter(|extension| includes(extension)) {
            let is_own = |tool: &&Tool| {
                self.owner_of(tool.name.as_str()).is_some_and(|owner| Arc::ptr_eq(owner, extension))
            };
            listed.extend(extension.offered_tools().filter(is_own).map(|tool| (&tool.name, tool)));
        }
        let listed = listed.into_values().cloned();
        let has_scripts = self.enabled().any(|extension| !extension.scripts().is_empty());
        let run_tool = has_scripts.then(|| Tool::taking::<RunToolArguments>(RUN_TOOL, Hints::default()));
        listed.chain(built_in::tools()).chain(run_tool).collect()
    }

    pub fn status(&self) -> SetStatus {
        let names = self.tool_list(|_| true).into_iter().map(|tool| tool.name);
        SetStatus {
            pre_approved: names.filter(|name| self.is_pre_approved(name)).collect(),
            fault: self.fault.as_ref().map(|fault| fault.message.clone()),
        }
    }

    /// An assistant may call a tool unasked if `cordon undo` can take back all that its grants let it change, or if the
    /// owner chose so for those grants. One of Cordon's own tools counts as each extension that it may run.
    fn is_pre_approved(&self, tool: &ToolName) -> bool {
        let needs_no_prompt = |extension: &Arc<InstalledExtension>| extension.prompts_for().next().is_none();
        let is_run_by_tool = |extension: &&Arc<InstalledExtension>| {
            let replaced = extension.replaces().and_then(built_in::tool_of);
            replaced.is_some_and(|replaced| replaced.name == tool.as_str())
                || tool.as_str() == RUN_TOOL && !extension.scripts().is_empty()
        };
        match self.owner_of(tool.as_str()) {
            Some(extension) => needs_no_prompt(extension),
            None => self.enabled().filter(is_run_by_tool).all(needs_no_prompt),
        }
    }
}
