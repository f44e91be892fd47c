//! One extension: what `extensions.json` lists for it, as far as the owner agreed to that on this machine.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use cordon_policy::{Capability, EnvName, ExtensionName, Gate, Limits, Project, SecretName, ToolName, text};
use cordon_protocol::hook::Subscription;
use cordon_protocol::manifest::{Manifest, Packages};
use cordon_protocol::package::{ComponentTool, Package, Part, PartKind};
use cordon_protocol::plugin::Plugin;
use cordon_protocol::script_hook::ScriptHook;
use cordon_protocol::secret::Secret;
use cordon_protocol::server::{INSTANCE_SETTING, PER_SESSION, RunsIn, Server};
use cordon_protocol::skill::Skill;
use cordon_protocol::tool::Tool;
use cordon_protocol::{Digest, Error, Object, Result};
use cordon_store::{Consent, Identity};

use crate::extensions_file::ExtensionEntry;

#[derive(Clone, PartialEq)]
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
    /// The roots of the projects that its entry names.
    pub(crate) projects: Vec<PathBuf>,
    pub(crate) not_in: Vec<PathBuf>,
    /// It has this if it stands for one of a plugin's servers: that server's name in the plugin, and its label.
    pub(crate) member: Option<(String, ExtensionName)>,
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
            projects: Vec::new(),
            not_in: Vec::new(),
            member: None,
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

    /// The packages that the owner agreed to for its scripts, if there are any.
    pub fn packages(&self) -> Option<&Packages> {
        Some(&self.manifest()?.packages).filter(|packages| !packages.is_empty())
    }

    pub fn tools(&self) -> &[ComponentTool] {
        self.package().and_then(Package::component).map_or(&[], |component| &component.tools)
    }

    pub fn server(&self) -> Option<&Server> {
        self.package()?.server()
    }

    pub fn plugin(&self) -> Option<&Plugin> {
        self.package()?.plugin()
    }

    /// Its own server, or those of its plugin.
    pub fn servers(&self) -> impl Iterator<Item = &Server> {
        self.package().into_iter().flat_map(Package::servers)
    }

    /// Each of its plugin's servers, as an extension that has the plugin's name and grants, and no other part.
    pub(crate) fn members(&self) -> Vec<Self> {
        let Some((plugin, consent)) = self.plugin().zip(self.consent.as_ref()) else { return Vec::new() };
        let mut members = Vec::new();
        for (key, member) in &plugin.servers {
            let parts = vec![Part::Server(member.server.clone().into())];
            let package = Arc::new(Package { manifest: consent.package.manifest.clone(), parts });
            let consent = Some(Consent { package, ..consent.clone() });
            members.push(Self { consent, member: Some((key.clone(), member.label.clone())), ..self.clone() });
        }
        members
    }

    /// Its server's name in its plugin.
    pub fn member(&self) -> Option<&str> {
        self.member.as_ref().map(|(key, _)| key.as_str())
    }

    /// What the names of its server's tools start with.
    pub fn label(&self) -> &ExtensionName {
        self.member.as_ref().map_or(self.name(), |(_, label)| label)
    }

    pub fn is_same_server(&self, other: &Self) -> bool {
        (self.name(), self.member()) == (other.name(), other.member())
    }

    /// The tools of all its parts that agents may have: those that are approved, and not hidden.
    pub fn offered_tools(&self) -> impl Iterator<Item = &Tool> {
        let of_server = self.servers().flat_map(Server::tools).map(|tool| &tool.listed);
        self.tools().iter().map(|tool| &tool.listed).chain(of_server).filter(|tool| !self.hides(&tool.name))
    }

    pub fn hides(&self, tool: &ToolName) -> bool {
        self.entry.hidden.contains(tool)
    }

    pub fn is_offered_in(&self, project: Option<&Project>) -> bool {
        let is_among = |roots: &[PathBuf]| project.is_some_and(|project| roots.contains(&project.root));
        (self.entry.projects.is_empty() || is_among(&self.projects)) && !is_among(&self.not_in)
    }

    /// Fails with the reason unless a caller in this project may use the tool.
    pub fn require_offers(&self, tool: &ToolName, project: Option<&Project>) -> Result<()> {
        let name = self.name();
        let why = if !self.is_enabled() {
            format!("belongs to {name}, which is disabled\n  turn it on with: cordon ext enable {name}")
        } else if project.is_some_and(|project| self.not_in.contains(&project.root)) {
            format!(
                "belongs to {name}, which is off in this project\n  take the project out of its `not_in` in extensions.json"
            )
        } else if !self.is_offered_in(project) {
            format!("belongs to {name}, which is offered only in {}", text::list(&self.entry.projects))
        } else if self.hides(tool) {
            format!("is hidden\n  offer it again with: cordon ext tools {name} --show {tool}")
        } else {
            return Ok(());
        };
        Err(Error::not_found(format!("`{tool}` {why}")))
    }

    /// Whether each session has a server of its own.
    pub fn is_per_session(&self) -> bool {
        let default = || self.manifest()?.settings.get(INSTANCE_SETTING);
        self.entry.settings.get(INSTANCE_SETTING).or_else(default).is_some_and(|value| value == PER_SESSION)
    }

    /// Whether the owner has said that its server must run in WASM.
    pub fn is_kept_in_wasm(&self) -> bool {
        self.entry.release.server.as_ref().is_some_and(|server| server.runtime == Some(RunsIn::Wasm))
    }

    /// The same extension, with its server in another place.
    pub fn with_server_in(&self, runs_in: RunsIn) -> Self {
        let mut moved = self.clone();
        let server =
            moved.consent.as_mut().and_then(|consent| Arc::make_mut(&mut consent.package).server_mut(None));
        server.into_iter().for_each(|server| server.runs_in = runs_in);
        moved
    }

    /// For each granted secret or variable that has no value, a note with the command that sets it.
    pub fn missing_values(&self) -> Vec<String> {
        let name = self.name();
        let note = |grant: &Capability| match (grant, grant.secret()) {
            (Capability::Env(variable), _) if !self.variables.contains_key(variable) => {
                Some(format!("{variable} has no value: cordon ext config {name} env:{variable}=VALUE"))
            }
            (_, Some(secret)) if !self.secrets.contains_key(secret) => {
                Some(format!("the secret `{secret}` is not set: {}", self.gate().secret_set_line(secret)))
            }
            _ => None,
        };
        let mut notes: Vec<_> = self.grants.iter().filter_map(note).collect();
        notes.dedup();
        notes
    }

    pub fn subscriptions(&self) -> &[Subscription] {
        self.package().and_then(Package::component).map_or(&[], |component| &component.subscriptions)
    }

    pub fn script_hooks(&self) -> &[ScriptHook] {
        self.package().map_or(&[], Package::script_hooks)
    }

    pub fn skill(&self) -> Option<&Skill> {
        self.package()?.skill()
    }

    pub fn scripts(&self) -> &[String] {
        let of_plugin = || self.plugin().map(|plugin| &plugin.scripts);
        self.skill().map(|skill| &skill.scripts).or_else(of_plugin).map_or(&[], Vec::as_slice)
    }

    /// Whether it has anything to do in a container. A skill without scripts has if the owner has equipped it for that.
    pub fn has_jobs(&self) -> bool {
        let is_skill_alone = self.skill().is_some() && self.package().and_then(Package::component).is_none();
        !self.scripts().is_empty() || self.packages().is_some() || is_skill_alone && !self.grants.is_empty()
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
            let kind = if release.plugin.is_some() { "plugin" } else { "skill" };
            return format!("cordon {kind} update {}", self.name());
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
