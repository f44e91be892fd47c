//! All installed extensions at one moment, and what holds for them together.

use std::collections::BTreeMap;
use std::sync::Arc;

use cordon_home::{Home, files};
use cordon_policy::{Capability, ExtensionName, SecretName, ToolName, text};
use cordon_protocol::extension::{Extension, SetStatus, State};
use cordon_protocol::plugin::{Member, MemberKind};
use cordon_protocol::secret::Secret;
use cordon_protocol::server::Server;
use cordon_protocol::skill::{RUN_TOOL, RunToolArguments};
use cordon_protocol::tool::{Hints, Tool};
use cordon_protocol::{Digest, Error, Result};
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
    /// Each MCP server, as its extension or as [one that stands for it](InstalledExtension::members).
    pub servers: Vec<Arc<InstalledExtension>>,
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
        let mut servers = Vec::new();
        let mut server_tools = BTreeMap::new();
        let roots =
            |named: &[String]| named.iter().map(|root| files::resolve(&home.expand(root.as_ref()))).collect();
        for (name, mut entry) in file.extensions.clone() {
            entry.grants = entry.grants.into_iter().map(|grant| grant.portable(&home.user)).collect();
            let identity = Identity { name: name.clone(), source: entry.source.clone() };
            let consent = consents.remove(&(identity.clone(), entry.release.digest));
            let loaded = InstalledExtension {
                variables: variables.remove(&identity).unwrap_or_default(),
                pre_approved: pre_approvals.remove(&identity).unwrap_or_default(),
                projects: roots(&entry.projects),
                not_in: roots(&entry.not_in),
                ..InstalledExtension::new(name.clone(), entry, consent, &secrets)
            };
            let unchanged =
                earlier.and_then(|set| set.extensions.get(&name)).filter(|known| ***known == loaded);
            let extension = unchanged.cloned().unwrap_or_else(|| Arc::new(loaded));
            for (index, tool) in extension.tools().iter().enumerate() {
                tools.entry(tool.listed.name.clone()).or_insert((Arc::clone(&extension), index));
            }
            servers.extend(extension.server().map(|_| Arc::clone(&extension)));
            servers.extend(extension.members().into_iter().map(Arc::new));
            extensions.insert(name, extension);
        }
        for server in &servers {
            for tool in server.server().and_then(Server::newest).into_iter().flat_map(|offer| &offer.tools) {
                server_tools.entry(tool.listed.name.clone()).or_insert(Arc::clone(server));
            }
        }
        // A server may list any name at any time, and must not take the place of another's tool.
        let is_built_in = |name: &ToolName| built_in::TOOLS.iter().any(|tool| tool.name == name.as_str());
        server_tools.retain(|name, _| !tools.contains_key(name) && !is_built_in(name));
        Ok(Self { file, fault, extensions, tools, servers, server_tools, secrets })
    }

    pub fn owner_of(&self, tool: &str) -> Option<&Arc<InstalledExtension>> {
        self.tools.get(tool).map(|(extension, _)| extension).or_else(|| self.server_tools.get(tool))
    }

    /// What pins the files of an extension's server, if it has any.
    pub(crate) fn lock_of(&self, extension: &InstalledExtension) -> Result<Option<&Lock>> {
        let key = extension.entry.release.server.as_ref().and_then(|server| server.lock);
        key.map(|key| self.lock(key, extension.name())).transpose()
    }

    pub(crate) fn lock(&self, key: Digest, name: &ExtensionName) -> Result<&Lock> {
        self.file.locks.get(&key).ok_or_else(|| {
            Error::invalid(format!(
                "its lock is missing from extensions.json\n  resolve it anew with: cordon ext update {name}"
            ))
        })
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
        all.filter(|extension| {
            let release = &extension.entry.release;
            extension.skill().is_some() || release.pin.is_some() && release.plugin.is_none()
        })
    }

    /// The plugins, likewise.
    pub(crate) fn plugins(&self) -> impl Iterator<Item = &Arc<InstalledExtension>> {
        self.extensions.values().filter(|extension| extension.entry.release.plugin.is_some())
    }

    pub fn get_plugin(&self, name: &ExtensionName) -> Result<&Arc<InstalledExtension>> {
        self.plugins().find(|plugin| plugin.name() == name).ok_or_else(|| {
            let close =
                text::did_you_mean(name.as_str(), self.plugins().map(|plugin| plugin.name().as_str()));
            Error::not_found(format!(
                "no plugin is installed as `{name}`{close}\n  see them with: cordon plugin list"
            ))
        })
    }

    /// The plugin that has a member of this name, among those that share their names with `kind`.
    pub fn plugin_with(&self, kind: MemberKind, name: &str) -> Option<&Arc<InstalledExtension>> {
        let is_it = |member: &Member| member.name == name && member.kind.shares_names_with(kind);
        self.plugins()
            .find(|extension| extension.plugin().is_some_and(|plugin| plugin.members.iter().any(is_it)))
    }

    /// The servers of the extension with this name.
    pub fn servers_of(&self, name: &ExtensionName) -> Result<Vec<Arc<InstalledExtension>>> {
        let servers: Vec<_> = self.servers.iter().filter(|server| server.name() == name).cloned().collect();
        if servers.is_empty() {
            self.get(name)?.require_server()?;
        }
        Ok(servers)
    }

    /// A server as it is now, if it is still installed.
    pub fn server_like(&self, earlier: &InstalledExtension) -> Option<&Arc<InstalledExtension>> {
        self.servers.iter().find(|server| server.is_same_server(earlier))
    }

    pub fn get_skill(&self, name: &ExtensionName) -> Result<&Arc<InstalledExtension>> {
        self.skills().find(|skill| skill.name() == name).ok_or_else(|| {
            if cordon_skills::shipped::names().any(|shipped| shipped == name.as_str()) {
                return Error::invalid(format!(
                    "{name} is part of Cordon\n  switch it off with `cordon shipped disable {name}`, or put your own files in customizations/skills/{name}/ in Cordon's home"
                ));
            }
            if let Some(plugin) = self.plugin_with(MemberKind::Skill, name.as_str()) {
                return Error::invalid(format!("{name} is part of the plugin {}\n  see: cordon plugin --help", plugin.name()));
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
                self.owner_of(tool.name.as_str()).is_some_and(|owner| owner.name() == extension.name())
            };
            listed.extend(extension.offered_tools().filter(is_own).map(|tool| (&tool.name, tool)));
        }
        let listed = listed.into_values().cloned();
        let has_jobs = self.enabled().any(|extension| extension.has_jobs());
        let run_tool = has_jobs.then(|| Tool::taking::<RunToolArguments>(RUN_TOOL, Hints::default()));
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
                || tool.as_str() == RUN_TOOL && extension.has_jobs()
        };
        match self.owner_of(tool.as_str()) {
            Some(extension) => !extension.entry.asks && needs_no_prompt(extension),
            None => self.enabled().filter(is_run_by_tool).all(needs_no_prompt),
        }
    }
}
